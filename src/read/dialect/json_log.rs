//! The event log that `pi --mode json` prints. It starts with a real header, but is not a session.

use serde_json::json;

use super::{DerivedEntry, Dialect, Editing, InPi, Reach, Reading, Recognition, Steps};
use crate::message::{Entry, EntryType};
use crate::read::lines::Lines;
use crate::read::row::{Clues, Kind, RowId};
use crate::{json, time};

pub(super) const DIALECT: Dialect = Dialect {
    name: "pi-json-log",
    owner: "Pi",
    recognition: Recognition {
        matches: |_, clues| clues.contains(Clues::EVENTS),
        is_conclusive: true,
        ..Recognition::BY_CLUES
    },
    reading: Reading { steps: Steps { derive: Some(derive), ..Steps::NONE }, ..Reading::AS_PI },
    editing: Editing {
        reach: Reach::Nothing,
        in_pi: InPi::NeedsConverting(
            "this is a `pi --mode json` log: Pi would open it as an empty conversation and append to it",
        ),
        ..Editing::AS_PI
    },
};

/// The messages in order, and after them any entries that Pi has since appended to the log.
fn derive(lines: &Lines) -> Vec<DerivedEntry> {
    let mut entries: Vec<DerivedEntry> = Vec::new();
    let mut previous_id: Option<String> = None;
    // A message with no time of its own takes that of the one before.
    let mut now = 0;
    for (at, row) in lines.table.iter() {
        // Before Pi 0.84.0 each update repeats the whole message so far, so they are not even parsed.
        if !row.is_loaded() || lines.bytes(at).starts_with(br#"{"type":"message_update""#) {
            continue;
        }
        let mut event = lines.entry(at);
        if event.entry_type() == EntryType::Header && entries.is_empty() {
            event.set_version(3);
            entries.push((at, event));
            continue;
        }
        let mut entry = if event.type_name() == "message_end" {
            let message = event.take_message();
            now = message.time().unwrap_or(now);
            let id = format!("{:08x}", row.line);
            let timestamp = time::iso(now);
            Entry::new(
                json!({ "type": "message", "id": id, "parentId": null, "timestamp": timestamp, "message": message }),
            )
        } else if row.kind.is_entry() && row.kind != Kind::Unknown && row.id.is_id() {
            event
        } else {
            continue;
        };
        if !entry.parent_json().is_some_and(json::is_truthy) {
            entry.set_parent_id(previous_id.as_deref());
        }
        previous_id = entry.id().map(str::to_owned);
        entries.push((at, entry));
    }
    // RPC mode prints the same events with no header.
    if entries.first().is_none_or(|(_, first)| first.entry_type() != EntryType::Header) {
        let header = json!({ "type": "session", "version": 3, "id": "json-log", "timestamp": time::iso(now) });
        entries.insert(0, (RowId(0), Entry::new(header)));
    }
    entries
}
