//! Files that are not read: relatives of Pi's format, and JSONL of any other kind.

use memchr::memmem;
use serde_json::Value;

use crate::json;
use crate::read::lines::Lines;
use crate::read::row::{Clues, Defects, Key, Kind, Row, RowId};

/// What the file is, if its first line shows it to be a format that is known and not read.
pub(super) fn identify(first: &Value) -> Option<String> {
    let has = |key: &str| first.get(key).is_some();
    let what = if first["kind"] == "header" && first["version"] == 4 {
        "an AgentHarness version 4 lanes file (pi-agent-core 0.84)"
    } else if first["type"] == "commit" && first["format"] == 1 {
        "the main file of a pi-durable session"
    } else if first["type"] == "record" && first["format"] == 1 {
        "a side file of a pi-durable session"
    } else if !has("type") && has("seq") && has("maxId") && has("writes") {
        "a pico3 session file"
    } else if first[0]["type"] == "session" {
        return Some("a session as one JSON array; `jq -c '.[]'` turns it back into lines".to_owned());
    } else if first["traceSchema"] == "openclaw-trajectory" {
        "an OpenClaw trajectory trace"
    } else {
        return None;
    };
    Some(format!("{what}, which pisess does not read"))
}

/// What a file's own lines say about whether it is a session.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Signs {
    Session,
    /// Too little of it is whole to tell, until it has been salvaged.
    Unclear,
    Foreign,
}

/// How many entries are read for a sign in a file that has no header.
const MOST_ENTRIES_READ: usize = 1000;

/// Many programs write `"type":"session"` or `"type":"message"`, so those alone are no sign.
pub(super) fn signs_in(lines: &Lines) -> Signs {
    let table = &lines.table;
    let is_linked = |row: &Row| row.id.is_id() && row.parent != Key::MISSING;
    let is_entry =
        |row: &Row| row.kind.is_entry() && row.kind != Kind::Unknown && !row.defects.contains(Defects::UNUSABLE);
    let has_entries =
        || table.clues.contains(Clues::MESSAGE) || table.rows.iter().any(|row| is_entry(row) && is_linked(row));
    let header_row = table.iter().find(|(_, row)| row.kind == Kind::Header).map(|(at, _)| at);
    let is_foreign = |(at, row): (RowId, &Row)| match row.kind {
        Kind::Blank | Kind::Unparsed | Kind::Bookkeeping => false,
        Kind::Stray => matches!(lines.bytes(at).trim_ascii_start().first(), Some(b'{' | b'[')),
        Kind::Header => header_row.is_some_and(|header| table[header].id != row.id),
        _ if is_linked(row) => false,
        _ => !is_entry(row) || !table.clues.contains(Clues::MESSAGE),
    };
    let has_foreign_lines = || table.iter().any(is_foreign);

    let header = header_row.map_or(Value::Null, |row| lines.value(row));
    let is_versioned = header["version"].as_u64().is_some_and(|version| version >= 2);
    let has_folder = header["cwd"].is_string() && !header["timestamp"].is_null();
    let has_other_headers = || table.iter().any(|(at, row)| row.kind == Kind::Header && is_foreign((at, row)));
    if is_versioned && has_folder && (has_entries() || !has_other_headers()) {
        return Signs::Session;
    }
    let has_header = header["cwd"].is_string() || is_versioned || starts_with_a_torn_header(lines);
    if has_header && has_entries() {
        return Signs::Session;
    }
    let is_bare_header = has_folder || (is_versioned && header.as_object().is_some_and(|fields| fields.len() <= 4));
    if is_bare_header && !has_foreign_lines() {
        return Signs::Session;
    }
    let mut is_like_pis = false;
    for (at, _) in table.iter().filter(|(_, row)| is_entry(row)).take(MOST_ENTRIES_READ) {
        let entry = lines.value(at);
        if is_only_pis(&entry) {
            return Signs::Session;
        }
        is_like_pis |= is_like_pis_entry(&entry);
    }
    if is_like_pis && !has_foreign_lines() {
        return Signs::Session;
    }
    let mut unparsed =
        table.iter().filter(|(_, row)| row.kind == Kind::Unparsed).map(|(at, _)| lines.bytes(at)).peekable();
    let is_empty = table.rows.iter().all(|row| row.kind == Kind::Blank);
    let could_hold_an_entry = |bytes: &[u8]| {
        [&br#""session""#[..], br#""parentId""#, br#""role""#].iter().any(|word| memmem::find(bytes, word).is_some())
    };
    let has_whole_objects = header_row.is_some() || table.entries().next().is_some() || has_foreign_lines();
    if is_empty || (unparsed.peek().is_some() && !has_whole_objects) || unparsed.any(could_hold_an_entry) {
        return Signs::Unclear;
    }
    Signs::Foreign
}

fn starts_with_a_torn_header(lines: &Lines) -> bool {
    let Some((first, _)) = lines.table.iter().next().filter(|(_, row)| row.kind == Kind::Unparsed) else {
        return false;
    };
    let bytes = lines.bytes(first);
    bytes.starts_with(br#"{"type":"session","version":"#)
        || (bytes.starts_with(br#"{"type":"session","#) && memmem::find(bytes, br#""cwd":"#).is_some())
}

/// Whether an entry has a spelling that only Pi and its relatives use.
fn is_only_pis(entry: &Value) -> bool {
    let message = &entry["message"];
    let is_pis_reply = message["api"].is_string() && message["stopReason"].is_string();
    let is_pis_result = message["role"] == "toolResult" && message["toolName"].is_string();
    let has_call = json::items(&message["content"]).iter().any(|block| block["type"] == "toolCall");
    let has_setting = entry["type"] == "thinking_level_change" && entry["thinkingLevel"].is_string();
    let is_from_a_repair = json::text(&entry["customType"]).starts_with("pisess.");
    is_pis_reply
        || is_pis_result
        || has_call
        || has_setting
        || is_from_a_repair
        || entry["firstKeptEntryId"].is_string()
}

/// Whether an entry is as Pi writes it, in ways that another program's could be by chance.
fn is_like_pis_entry(entry: &Value) -> bool {
    let id = json::text(&entry["id"]);
    let has_pis_id = id.len() == 8 && id.bytes().all(|byte| byte.is_ascii_hexdigit()) && entry["parentId"].is_string();
    let is_root = !id.is_empty() && entry.get("parentId") == Some(&Value::Null);
    let has_pis_message = entry["message"]["role"].is_string() && entry["message"]["timestamp"].is_u64();
    let has_pis_fields =
        entry["modelId"].is_string() || entry["customType"].is_string() || entry["message"]["role"].is_string();
    !entry["timestamp"].is_null() && (has_pis_message || (has_pis_fields && (has_pis_id || is_root)))
}
