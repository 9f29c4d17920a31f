//! AgentHarness version 4: each line is a transaction of entries, usage and keyed values.

use indexmap::IndexMap;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::{Dialect, PI, Reach, harness};
use crate::json::{self, text};
use crate::read::lines::Lines;
use crate::read::row::RowId;
use crate::time;

pub(super) const DIALECT: Dialect = Dialect {
    name: "harness-v4",
    owner: "AgentHarness",
    reach: Reach::TornTail,
    has_context_edits: false,
    boundary_is_optional: true,
    is_strict: true,
    needs_final_newline: true,
    translate: Some(translate),
    relink: Some(harness::relink),
    filter: Some(filter),
    ..PI
};

/// The header, or a transaction where the header is broken.
pub(super) fn is_first_line(first: &Value) -> bool {
    let write = first.get(0).unwrap_or(first);
    (first["kind"] == "header" && first["v"] == 4)
        || (write["seq"].is_u64() && text(&write["namespace"]).starts_with("pi."))
}

/// The writes of one line that say something about the conversation.
fn writes_of(lines: &Lines, row: RowId) -> Vec<Value> {
    let mut writes = match lines.value(row) {
        _ if !lines.bytes(row).ends_with(b"\n") => Vec::new(),
        Value::Array(writes) => writes,
        write => vec![write],
    };
    let is_recovery_state =
        |write: &Value| ["pi.op.", "pi.pending."].iter().any(|p| text(&write["namespace"]).starts_with(p));
    writes.retain(|write| write.is_object() && !is_recovery_state(write));
    writes
}

fn translate(lines: &Lines) -> Vec<(RowId, Value)> {
    let rows = (0..lines.table.rows.len()).into_par_iter().map(RowId::new);
    let writes: Vec<_> =
        rows.flat_map_iter(|row| writes_of(lines, row).into_iter().map(move |write| (row, write))).collect();
    let mut entries = Vec::new();
    let mut values: IndexMap<(String, String), Value> = IndexMap::new();
    let mut counted = foldhash::HashSet::default();
    let mut usage_rows = Vec::new();
    for (row, mut write) in writes {
        match text(&write["kind"]) {
            "header" => {
                let created = time::iso(time::of(&write["createdAt"]).unwrap_or_default());
                let mut header = json!({ "type": "session", "version": 3, "id": write["id"], "timestamp": created, "cwd": write["cwd"] });
                if let Some(parent) = write.get("legacyParentSessionPath").or(write.get("parentSessionId")) {
                    header["parentSession"] = parent.clone();
                }
                entries.push((row, header));
            }
            "entry" => {
                if write["usage"].is_object() || write["message"]["usage"].is_object() {
                    counted.insert(write["id"].to_string());
                }
                write["timestamp"] = time::iso(time::of(&write["timestamp"]).unwrap_or_default()).into();
                ["kind", "seq"].iter().for_each(|key| drop(json::remove(&mut write, key)));
                entries.push((row, write));
            }
            "usage" => usage_rows.push(write),
            "value" => drop(
                values.insert((text(&write["namespace"]).into(), text(&write["key"]).into()), write["value"].take()),
            ),
            _ => {}
        }
    }
    // An entry carries its own usage; an import's row repeats that of the entries it brought.
    let is_counted = |row: &Value| counted.contains(&row["entryId"].to_string()) && row["adjustment"] != true;
    usage_rows.retain(|row| !is_counted(row) && row["details"]["source"] != "v3-import");
    let last = entries.last().map(|(row, entry)| (*row, entry["timestamp"].clone()));
    if let Some((row, timestamp)) = last {
        entries.extend(state_as_entries(&values, usage_rows, &timestamp).into_iter().map(|entry| (row, entry)));
    }
    entries
}

/// What version 4 keeps outside the tree, as entries that hang from the main branch's tip.
fn state_as_entries(
    values: &IndexMap<(String, String), Value>,
    usage_rows: Vec<Value>,
    timestamp: &Value,
) -> Vec<Value> {
    let all = |namespace: &'static str| {
        values.iter().filter(move |((space, _), _)| space == namespace).map(|((_, key), value)| (key, value))
    };
    let main = |namespace| {
        all(namespace).find(|(key, _)| *key == "main").or(all(namespace).next_back()).map(|(_, value)| value)
    };
    let mut bodies = Vec::new();
    if let Some(config) = main("pi.lane.config").filter(|config| config.is_object()) {
        bodies.push(json!({ "type": "model_change", "provider": config["model"]["provider"], "modelId": config["model"]["modelId"] }));
        bodies.push(json!({ "type": "thinking_level_change", "thinkingLevel": config["thinkingLevel"] }));
    }
    let set = |namespace| all(namespace).filter(|(_, value)| value.is_string());
    bodies.extend(set("pi.session.name").map(|(_, name)| json!({ "type": "session_info", "name": name })));
    bodies.extend(set("pi.entry.label").map(|(id, label)| json!({ "type": "label", "targetId": id, "label": label })));
    bodies.extend(usage_rows.iter().map(|row| json!({ "type": "usage", "kind": "adjustment", "usage": row["usage"] })));
    let mut parent = main("pi.branch.tip").cloned().unwrap_or_default();
    for (number, body) in bodies.iter_mut().enumerate() {
        body["id"] = format!("state-{number}").into();
        body["parentId"] = std::mem::replace(&mut parent, body["id"].clone());
        body["timestamp"] = timestamp.clone();
    }
    bodies.push(
        json!({ "type": "leaf", "id": "state-tip", "parentId": parent, "timestamp": timestamp, "targetId": parent }),
    );
    bodies
}

fn filter(messages: &mut Vec<(usize, Value)>) {
    messages.retain(|(_, message)| !matches!(text(&message["stopReason"]), "error" | "aborted" | "deferred"));
}
