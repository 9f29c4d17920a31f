//! Files that are not read: relatives of Pi's format, and JSONL of any other kind.

use memchr::memmem;
use serde_json::Value;

use crate::message::{Entry, EntryType};
use crate::read::lines::Lines;
use crate::read::row::{Clues, Defects, Kind, Row, RowId};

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

/// A header with no more fields than this has nothing but what Pi's first ones had.
const FIELDS_OF_A_BARE_HEADER: usize = 4;

/// Many programs write `"type":"session"` or `"type":"message"`, so those alone are no sign.
pub(super) fn signs_in(lines: &Lines) -> Signs {
    let file = Candidate { lines, header_row: lines.table.find(|row| row.kind == Kind::Header) };
    if file.header_shows_a_session() || file.entries_show_a_session() {
        Signs::Session
    } else if file.may_be_a_damaged_session() {
        Signs::Unclear
    } else {
        Signs::Foreign
    }
}

/// A file that may or may not be a session.
struct Candidate<'a> {
    lines: &'a Lines,
    header_row: Option<RowId>,
}

impl Candidate<'_> {
    /// The more of Pi's header a file has, the less else it needs.
    fn header_shows_a_session(&self) -> bool {
        let header = self.header_row.map(|row| self.lines.entry(row)).unwrap_or_default();
        let is_versioned = header.json()["version"].as_u64().is_some_and(|version| version >= 2);
        let has_folder_and_time = header.cwd().is_some() && has_a_time(&header);
        if is_versioned && has_folder_and_time && (self.has_entries() || !self.has_another_sessions_header()) {
            return true;
        }
        let has_some_header = header.cwd().is_some() || is_versioned || self.starts_with_a_torn_header();
        if has_some_header && self.has_entries() {
            return true;
        }
        let field_count = header.json().as_object().map_or(0, |fields| fields.len());
        let could_stand_alone = has_folder_and_time || (is_versioned && field_count <= FIELDS_OF_A_BARE_HEADER);
        could_stand_alone && !self.has_foreign_lines()
    }

    fn entries_show_a_session(&self) -> bool {
        let entries = self.lines.table.iter().filter(|(_, row)| is_known_entry(row));
        let mut has_one_like_pis = false;
        for (at, _) in entries.take(MOST_ENTRIES_READ) {
            let entry = self.lines.entry(at);
            if has_a_spelling_of_pis_own(&entry) {
                return true;
            }
            has_one_like_pis |= looks_like_pis(&entry);
        }
        has_one_like_pis && !self.has_foreign_lines()
    }

    /// Whether salvage might still find a session in it.
    fn may_be_a_damaged_session(&self) -> bool {
        let table = &self.lines.table;
        if table.rows.iter().all(|row| row.kind == Kind::Blank) {
            return true;
        }
        let has_whole_objects =
            self.header_row.is_some() || table.entries().next().is_some() || self.has_foreign_lines();
        let mut unparsed = table.iter().filter(|(_, row)| row.kind == Kind::Unparsed);
        unparsed.any(|(at, _)| !has_whole_objects || could_hold_an_entry(self.lines.bytes(at)))
    }

    fn has_entries(&self) -> bool {
        let table = &self.lines.table;
        table.clues.contains(Clues::MESSAGE) || table.rows.iter().any(|row| is_known_entry(row) && row.is_linked())
    }

    fn has_another_sessions_header(&self) -> bool {
        self.lines.table.iter().any(|(at, row)| row.kind == Kind::Header && self.is_foreign(at, row))
    }

    fn has_foreign_lines(&self) -> bool {
        self.lines.table.iter().any(|(at, row)| self.is_foreign(at, row))
    }

    /// Whether a line is whole JSON that a session would not have.
    fn is_foreign(&self, at: RowId, row: &Row) -> bool {
        let table = &self.lines.table;
        match row.kind {
            Kind::Blank | Kind::Unparsed | Kind::Bookkeeping => false,
            Kind::Stray => matches!(self.lines.bytes(at).trim_ascii_start().first(), Some(b'{' | b'[')),
            Kind::Header => self.header_row.is_some_and(|header| table[header].id != row.id),
            _ => {
                let could_be_version_1 = is_known_entry(row) && table.clues.contains(Clues::MESSAGE);
                !row.is_linked() && !could_be_version_1
            }
        }
    }

    fn starts_with_a_torn_header(&self) -> bool {
        if self.lines.table.rows.first().is_none_or(|row| row.kind != Kind::Unparsed) {
            return false;
        }
        let bytes = self.lines.bytes(RowId::new(0));
        bytes.starts_with(br#"{"type":"session","version":"#)
            || (bytes.starts_with(br#"{"type":"session","#) && memmem::find(bytes, br#""cwd":"#).is_some())
    }
}

fn is_known_entry(row: &Row) -> bool {
    row.kind.is_entry() && row.kind != Kind::Unknown && !row.defects.contains(Defects::UNUSABLE)
}

fn could_hold_an_entry(line: &[u8]) -> bool {
    let words = [r#""session""#, r#""parentId""#, r#""role""#];
    words.iter().any(|word| memmem::find(line, word.as_bytes()).is_some())
}

fn has_a_time(entry: &Entry) -> bool {
    entry.time_json().is_some_and(|time| !time.is_null())
}

/// Whether an entry has a spelling that only Pi and its relatives use.
fn has_a_spelling_of_pis_own(entry: &Entry) -> bool {
    let message = entry.message();
    let is_pis_reply = message.api().is_some() && message.json()["stopReason"].is_string();
    let is_pis_result = message.as_result().is_some_and(|result| result.tool_name().is_some());
    let has_call = message.calls().next().is_some();
    let is_pis_setting = entry.entry_type() == EntryType::ThinkingChange && entry.thinking_level().is_string();
    let is_from_a_repair = entry.custom_type().is_some_and(|name| name.starts_with("pisess."));
    is_pis_reply || is_pis_result || has_call || is_pis_setting || is_from_a_repair || entry.first_kept_id().is_some()
}

/// Whether an entry is as Pi writes it, in ways that another program's could be by chance.
fn looks_like_pis(entry: &Entry) -> bool {
    let id = entry.id().unwrap_or_default();
    let has_pis_id = id.len() == 8 && id.bytes().all(|byte| byte.is_ascii_hexdigit()) && entry.parent_id().is_some();
    let is_root = !id.is_empty() && entry.parent_json() == Some(&Value::Null);
    let has_role = entry.message().role_name().is_some();
    let has_pis_message = has_role && entry.message().json()["timestamp"].is_u64();
    let has_pis_fields = has_role || entry.json()["modelId"].is_string() || entry.custom_type().is_some();
    has_a_time(entry) && (has_pis_message || (has_pis_fields && (has_pis_id || is_root)))
}
