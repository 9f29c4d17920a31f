//! The event log that `pi --mode json` prints. It starts with a real header, but is not a session.

use serde_json::{Value, json};

use super::{Dialect, PI, Reach};
use crate::json::{self, text};
use crate::read::lines::Lines;
use crate::read::row::{Kind, RowId};
use crate::time;

pub(super) const DIALECT: Dialect = Dialect {
    name: "pi-json-log",
    owner: "Pi",
    reach: Reach::Nothing,
    caution: Some("this is a `pi --mode json` log: Pi would open it as an empty conversation and append to it"),
    translate: Some(translate),
    ..PI
};

/// The messages in order, and after them any entries that Pi has since appended to the log.
fn translate(lines: &Lines) -> Vec<(RowId, Value)> {
    let mut entries: Vec<(RowId, Value)> = Vec::new();
    let (mut parent, mut now) = (Value::Null, 0);
    for (at, row) in lines.table.iter().filter(|(_, row)| row.is_loaded()) {
        let bytes = lines.bytes(at);
        // Before 0.84.0 each of these repeats the whole message so far.
        if bytes.starts_with(br#"{"type":"message_update""#) {
            continue;
        }
        let mut event = lines.value(at);
        let mut entry = match text(&event["type"]) {
            "session" if entries.is_empty() => {
                event["version"] = 3.into();
                entries.push((at, event));
                continue;
            }
            "message_end" => {
                now = time::of(&event["message"]["timestamp"]).unwrap_or(now);
                let id = format!("{:08x}", row.line);
                json!({ "type": "message", "id": id, "parentId": parent, "timestamp": time::iso(now), "message": event["message"].take() })
            }
            _ if row.kind.is_entry() && row.kind != Kind::Unknown && row.id.is_id() => event,
            _ => continue,
        };
        if !json::is_truthy(&entry["parentId"]) {
            entry["parentId"] = parent;
        }
        parent = entry["id"].clone();
        entries.push((at, entry));
    }
    // RPC mode prints the same events with no header.
    if entries.first().is_none_or(|(_, first)| first["type"] != "session") {
        let header = json!({ "type": "session", "version": 3, "id": "json-log", "timestamp": time::iso(now) });
        entries.insert(0, (RowId(0), header));
    }
    entries
}
