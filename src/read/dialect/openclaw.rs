//! OpenClaw: the leaf that the user sees may differ from the entry that is appended under, and calls have many
//! spellings.

use serde_json::{Value, json};

use super::harness::past_leaf_move;
use super::respell::{rename, respell_calls};
use super::{Demands, Dialect, Editing, Links, PlacedMessage, Reach, Reading, Recognition, Steps};
use crate::message::{Block, Entry, Role};
use crate::read::index::IdIndex;
use crate::read::lines::Lines;
use crate::read::row::{Clues, Key, Kind, Pointer, RowFlags, RowId};
use crate::read::table::Table;

pub(super) const DIALECT: Dialect = Dialect {
    name: "openclaw",
    owner: "OpenClaw",
    recognition: Recognition { matches, ..Recognition::BY_CLUES },
    reading: Reading {
        has_own_kinds: true,
        demands: Demands { newest_version: 4, needs_boundary: false, ..Demands::OF_PI },
        steps: Steps { relink: Some(relink), respell: Some(respell), filter: Some(filter), ..Steps::NONE },
        ..Reading::AS_PI
    },
    editing: Editing { reach: Reach::Structure, has_context_edits: false, ..Editing::AS_PI },
};

fn matches(first: &Entry, clues: Clues) -> bool {
    // A converted file still has the marks of its source in what its entries say.
    let was_converted = !first.json()["convertedFrom"].is_null();
    (clues.contains(Clues::OPENCLAW) && !was_converted) || first.json()["version"] == 4
}

fn relink(links: &mut Links, lines: &Lines, index: &IdIndex) {
    let table = &lines.table;
    // The leaf that the user sees, and the entry that OpenClaw appends under. A side entry moves only the second.
    let mut visible = None;
    let mut append_under = None;
    for (at, row) in table.entries() {
        if row.kind == Kind::LeafMove {
            if let Some(target) = earlier_entry(table.pointer_of(row), at, table, index)
                && let Some(next) = earlier_entry(table.append_pointer_of(row), at, table, index)
            {
                visible = past_leaf_move(target, links, table);
                append_under = next;
            }
            // The line's own parent is set to where it leads, which is what its children then hang from.
            links.parents[at.index()] = visible;
            continue;
        }
        let is_side_entry = row.has(RowFlags::SIDE_ENTRY);
        let written_parent = links.parents[at.index()];
        // Such an entry goes on from what the user sees, even if side entries were appended since.
        let is_plain_append = !is_side_entry && written_parent.is_some() && written_parent == append_under;
        links.parents[at.index()] = if row.parent == Key::MISSING || is_plain_append {
            visible
        } else {
            past_leaf_move(written_parent, links, table)
        };
        append_under = Some(at);
        if !is_side_entry && row.kind != Kind::Unknown {
            visible = Some(at);
        }
    }
    links.leaf = visible;
    links.dangling.retain(|&row| table[row].parent != Key::MISSING);
}

/// What a pointer in the line `from` leads to: an entry above it, or `Some(None)` for the empty conversation.
fn earlier_entry(pointer: Pointer, from: RowId, table: &Table, index: &IdIndex) -> Option<Option<RowId>> {
    match pointer {
        Pointer::Id(Key::NULL) => Some(None),
        Pointer::Id(key) => index.find(table, key).filter(|&found| found < from).map(Some),
        Pointer::Position(_) => None,
    }
}

fn respell(entry: &mut Entry, _: RowId, _: &Links) {
    let Some(message) = entry.message_mut() else { return };
    if !matches!(message.role(), Role::Assistant | Role::ToolResult) {
        return;
    }
    rename(message.json_mut(), &["toolUseId", "tool_call_id", "tool_use_id", "callId", "call_id"], "toolCallId");
    match message.content() {
        Value::String(text) => message.set_content(vec![Block::text(text.as_str())]),
        block @ Value::Object(_) => message.set_content(json!([block])),
        _ => {}
    }
    respell_calls(message);
}

/// OpenClaw can exclude a message of any role. An excluded shell command stays in the context, as it does in Pi.
fn filter(messages: &mut Vec<PlacedMessage>) {
    messages.retain(|(_, message)| message.json()["excludeFromContext"] != true || message.role() == Role::Bash);
}
