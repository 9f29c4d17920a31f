//! AgentHarness version 4: each line is a transaction, a list of writes. A write is an entry, some usage or a keyed
//! value.

use foldhash::HashSet;
use indexmap::IndexMap;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::{Demands, DerivedEntry, Dialect, Editing, PlacedMessage, Reach, Reading, Recognition, Steps, harness};
use crate::json::{self, text};
use crate::message::Entry;
use crate::read::lines::Lines;
use crate::read::row::{Clues, RowId};
use crate::time;

pub(super) const DIALECT: Dialect = Dialect {
    name: "harness-v4",
    owner: "AgentHarness",
    recognition: Recognition { matches, is_conclusive: true, ..Recognition::BY_CLUES },
    reading: Reading {
        has_own_kinds: true,
        demands: Demands { needs_boundary: false, needs_every_line: true, needs_final_newline: true, ..Demands::OF_PI },
        steps: Steps { derive: Some(derive), relink: Some(harness::relink), filter: Some(filter), ..Steps::NONE },
        ..Reading::AS_PI
    },
    editing: Editing { reach: Reach::TornTail, has_context_edits: false, ..Editing::AS_PI },
};

/// The first line is the header, or a transaction if the header is broken.
fn matches(first: &Entry, _: Clues) -> bool {
    let first = first.json();
    let is_header = first["kind"] == "header" && first["v"] == 4;
    let write = first.get(0).unwrap_or(first);
    is_header || (write["seq"].is_u64() && text(&write["namespace"]).starts_with("pi."))
}

/// The writes of one line that say something about the conversation.
fn writes_of(lines: &Lines, row: RowId) -> Vec<Value> {
    // A transaction is committed only by its line feed.
    if !lines.bytes(row).ends_with(b"\n") {
        return Vec::new();
    }
    let mut writes = match lines.entry(row).into_json() {
        Value::Array(writes) => writes,
        write => vec![write],
    };
    writes.retain(|write| write.is_object() && !is_recovery_state(write));
    writes
}

fn is_recovery_state(write: &Value) -> bool {
    let namespace = text(&write["namespace"]);
    namespace.starts_with("pi.op.") || namespace.starts_with("pi.pending.")
}

/// What version 4 keeps outside the tree.
#[derive(Default)]
struct OuterState {
    /// The newest value of each namespace and key.
    values: IndexMap<(String, String), Value>,
    usage_writes: Vec<Value>,
    /// The ids, as JSON, of the entries that carry their own usage.
    entries_with_usage: HashSet<String>,
}

fn derive(lines: &Lines) -> Vec<DerivedEntry> {
    let rows = (0..lines.table.rows.len()).into_par_iter().map(RowId::new);
    let writes: Vec<(RowId, Value)> =
        rows.flat_map_iter(|row| writes_of(lines, row).into_iter().map(move |write| (row, write))).collect();
    let mut entries = Vec::new();
    let mut state = OuterState::default();
    for (row, mut write) in writes {
        match text(&write["kind"]) {
            "header" => entries.push((row, header_from(&write))),
            "entry" => {
                if write["usage"].is_object() || write["message"]["usage"].is_object() {
                    state.entries_with_usage.insert(write["id"].to_string());
                }
                entries.push((row, entry_from(write)));
            }
            "usage" => state.usage_writes.push(write),
            "value" => {
                let name = (text(&write["namespace"]).to_owned(), text(&write["key"]).to_owned());
                state.values.insert(name, write["value"].take());
            }
            _ => {}
        }
    }
    let Some((last_row, last)) = entries.last() else { return entries };
    let last_row = *last_row;
    for entry in state.as_entries(last.time().unwrap_or_default()) {
        entries.push((last_row, entry));
    }
    entries
}

fn header_from(write: &Value) -> Entry {
    let created = time::iso(time::of(&write["createdAt"]).unwrap_or_default());
    let mut header =
        json!({ "type": "session", "version": 3, "id": write["id"], "timestamp": created, "cwd": write["cwd"] });
    if let Some(parent) = write.get("legacyParentSessionPath").or(write.get("parentSessionId")) {
        header["parentSession"] = parent.clone();
    }
    Entry::new(header)
}

fn entry_from(mut write: Value) -> Entry {
    json::remove(&mut write, "kind");
    json::remove(&mut write, "seq");
    let mut entry = Entry::new(write);
    // Version 4 writes the time as a number.
    entry.set_time(entry.time().unwrap_or_default());
    entry
}

impl OuterState {
    /// Each key of a namespace, with its value.
    fn values_in(&self, namespace: &'static str) -> impl DoubleEndedIterator<Item = (&String, &Value)> {
        let inside = self.values.iter().filter(move |((space, _), _)| space == namespace);
        inside.map(|((_, key), value)| (key, value))
    }

    /// The value for the branch called `main`, or else for the newest branch.
    fn of_main_branch(&self, namespace: &'static str) -> Option<&Value> {
        let main = self.values_in(namespace).find(|(branch, _)| *branch == "main");
        let (_, value) = main.or(self.values_in(namespace).next_back())?;
        Some(value)
    }

    /// Whether a usage write only repeats what entries already carry.
    fn is_counted_elsewhere(&self, write: &Value) -> bool {
        let repeats_an_entry = self.entries_with_usage.contains(&write["entryId"].to_string());
        let repeats_an_import = write["details"]["source"] == "v3-import";
        (repeats_an_entry && write["adjustment"] != true) || repeats_an_import
    }

    /// The settings, name, labels and other usage, as Pi would write them.
    fn unlinked_entries(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        if let Some(config) = self.of_main_branch("pi.lane.config").filter(|config| config.is_object()) {
            let model = &config["model"];
            let change = json!({ "type": "model_change", "provider": model["provider"], "modelId": model["modelId"] });
            entries.push(Entry::new(change));
            let level = json!({ "type": "thinking_level_change", "thinkingLevel": config["thinkingLevel"] });
            entries.push(Entry::new(level));
        }
        for (_, name) in self.values_in("pi.session.name") {
            if let Some(name) = name.as_str() {
                entries.push(Entry::naming_the_session(name));
            }
        }
        for (id, label) in self.values_in("pi.entry.label") {
            if let Some(label) = label.as_str() {
                entries.push(Entry::labelling(id, label));
            }
        }
        for write in &self.usage_writes {
            if !self.is_counted_elsewhere(write) {
                entries.push(Entry::new(json!({ "type": "usage", "kind": "adjustment", "usage": write["usage"] })));
            }
        }
        entries
    }

    /// Those entries in a chain under the main branch's tip, and a leaf move to the end of that chain.
    fn as_entries(&self, millis: i64) -> Vec<Entry> {
        let mut entries = self.unlinked_entries();
        let mut tip = self.of_main_branch("pi.branch.tip").cloned().unwrap_or_default();
        for (number, entry) in entries.iter_mut().enumerate() {
            let id = format!("state-{number}");
            entry.set_id(&id);
            entry.json_mut()["parentId"] = tip;
            entry.set_time(millis);
            tip = id.into();
        }
        let timestamp = time::iso(millis);
        let leaf =
            json!({ "type": "leaf", "id": "state-tip", "parentId": tip, "timestamp": timestamp, "targetId": tip });
        entries.push(Entry::new(leaf));
        entries
    }
}

fn filter(messages: &mut Vec<PlacedMessage>) {
    messages.retain(|(_, message)| !message.has_failed() && message.stop_reason_name() != "deferred");
}
