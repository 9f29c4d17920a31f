//! OpenClaw: a visible leaf apart from the place to append, and many spellings of a call.

use serde_json::{Value, json};

use super::{Dialect, Links, PI, Reach, rename, respell_call};
use crate::json::{self, text};
use crate::read::lines::Lines;
use crate::read::row::{Flags, Key, Kind, RowId, Target};
use crate::read::table::IdIndex;

pub(super) const DIALECT: Dialect = Dialect {
    name: "openclaw",
    owner: "OpenClaw",
    newest_version: 4,
    reach: Reach::Structure,
    has_context_edits: false,
    boundary_is_optional: true,
    relink: Some(relink),
    respell: Some(respell),
    filter: Some(filter),
    ..PI
};

/// Whether a reply is one that OpenClaw wrote into the transcript itself. No server gave it.
pub(crate) fn is_transcript_only(reply: &Value) -> bool {
    reply["provider"] == "openclaw" && matches!(text(&reply["model"]), "delivery-mirror" | "gateway-injected")
}

fn relink(links: &mut Links, lines: &Lines, index: &IdIndex) {
    let table = &lines.table;
    let (mut visible, mut append) = (None, None);
    // A `leaf` line's own parent is set to where it leads, which is what its children hang from.
    let through = |parents: &[Option<RowId>], row: Option<RowId>| match row {
        Some(row) if table[row].kind == Kind::LeafMove => parents[row.index()].filter(|&to| table[to].kind.is_node()),
        other => other,
    };
    for (at, row) in table.entries() {
        let seen = |target: Target| match target {
            Target::Id(Key::NULL) => Some(None),
            Target::Id(key) => index.find(table, key).filter(|&found| found < at).map(Some),
            Target::Position(_) => None,
        };
        if row.kind == Kind::LeafMove {
            if let (Some(target), Some(next)) =
                (seen(table.target_of(row)), seen(table.targets[row.extra as usize + 1]))
            {
                (visible, append) = (through(&links.parents, target), next);
            }
            links.parents[at.index()] = visible;
            continue;
        }
        let written = links.parents[at.index()];
        let follows_a_side_entry = !row.has(Flags::SIDE) && written.is_some() && written == append;
        let takes_the_visible_leaf = row.parent == Key::MISSING || follows_a_side_entry;
        links.parents[at.index()] = if takes_the_visible_leaf { visible } else { through(&links.parents, written) };
        append = Some(at);
        if !row.has(Flags::SIDE) && row.kind != Kind::Unknown {
            visible = append;
        }
    }
    links.leaf = visible;
    links.dangling.retain(|&row| table[row].parent != Key::MISSING);
}

fn respell(entry: &mut Value, _: &Links, _: RowId) {
    let Some(message) = entry.get_mut("message").filter(|m| matches!(text(&m["role"]), "assistant" | "toolResult"))
    else {
        return;
    };
    rename(message, &["toolUseId", "tool_call_id", "tool_use_id", "callId", "call_id"], "toolCallId");
    match &message["content"] {
        Value::String(text) => message["content"] = json!([{ "type": "text", "text": text }]),
        block @ Value::Object(_) => message["content"] = json!([block]),
        _ => {}
    }
    json::items_mut(message, "content").iter_mut().for_each(respell_call);
}

fn filter(messages: &mut Vec<(usize, Value)>) {
    messages.retain(|(_, message)| message["excludeFromContext"] != true || message["role"] == "bashExecution");
}
