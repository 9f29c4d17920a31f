//! Files that are not read: relatives of Pi's format, and JSONL of any other kind.

use serde_json::Value;

use crate::read::lines::Lines;
use crate::read::row::{Clues, Key, Kind, Row};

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

/// False only for well-formed JSONL in which nothing looks like a part of a session.
pub(super) fn could_be_a_session(lines: &Lines) -> bool {
    let table = &lines.table;
    let is_ours = |row: &Row| match row.kind {
        Kind::Unparsed => true,
        Kind::Blank | Kind::Stray | Kind::Unknown => false,
        Kind::Header => row.id != Key::MISSING,
        _ => row.id.is_id() && row.parent != Key::MISSING,
    };
    table.clues.contains(Clues::MESSAGE)
        || table.rows.iter().any(is_ours)
        || !table.rows.iter().any(|row| row.kind != Kind::Blank)
}
