//! The short spelling: version 3 with lean replies, and calls that may have no id.

use foldhash::HashMap;
use serde_json::Value;

use super::respell::{rename, respell_calls};
use super::{Dialect, Editing, InPi, Links, Reach, Reading, Recognition, Steps, harness, marks};
use crate::message::{Entry, Message};
use crate::read::index::IdIndex;
use crate::read::lines::Lines;
use crate::read::row::{Clues, Kind, RowId};

pub(super) const DIALECT: Dialect = Dialect {
    name: "pi-short",
    owner: "AgentHarness",
    recognition: Recognition {
        matches: |_, clues| clues.contains(Clues::LEAN_REPLY) && !clues.contains(Clues::FULL_REPLY),
        ..Recognition::BY_CLUES
    },
    reading: Reading { steps: Steps { relink: Some(relink), respell: Some(respell), ..Steps::NONE }, ..Reading::AS_PI },
    editing: Editing {
        reach: Reach::Structure,
        in_pi: InPi::NeedsConverting("this is the short spelling, which Pi itself cannot resume"),
        ..Editing::AS_PI
    },
};

/// A call that no result on the path so far has claimed.
#[derive(Clone)]
struct Unclaimed {
    reply: RowId,
    /// Among the reply's calls.
    place: usize,
    name: Value,
    /// Null if the call has none.
    id: Value,
}

/// Besides linking the tree, gives each call that has no id the same one as its result.
fn relink(links: &mut Links, lines: &Lines, index: &IdIndex) {
    harness::relink(links, lines, index);
    let mut unclaimed_after: HashMap<RowId, Vec<Unclaimed>> = HashMap::default();
    for (at, row) in lines.table.entries() {
        let mut calls = if row.kind == Kind::Assistant {
            calls_of(at, lines.entry(at).take_message())
        } else {
            let inherited = links.parents[at.index()].and_then(|parent| unclaimed_after.get(&parent));
            let Some(inherited) = inherited else { continue };
            inherited.clone()
        };
        if row.kind == Kind::ToolResult {
            claim(&mut calls, at, lines.entry(at).message(), links);
        }
        if !calls.is_empty() {
            unclaimed_after.insert(at, calls);
        }
    }
}

fn calls_of(reply: RowId, mut message: Message) -> Vec<Unclaimed> {
    respell_calls(&mut message);
    let mut calls = Vec::new();
    for (place, call) in message.calls().enumerate() {
        calls.push(Unclaimed { reply, place, name: call.name_json().clone(), id: call.id_json().clone() });
    }
    calls
}

/// A result takes the call with its id, or else the first call of its tool that has none.
fn claim(calls: &mut Vec<Unclaimed>, result_row: RowId, result: &Message, links: &mut Links) {
    let named_id = &result.json()["toolCallId"];
    let tool = &result.json()["toolName"];
    let by_id = calls.iter().position(|call| call.id.is_string() && call.id == *named_id);
    let by_name = calls.iter().position(|call| call.id.is_null() && call.name == *tool);
    let Some(found) = by_id.or(by_name) else { return };
    let call = calls.remove(found);
    if !call.id.is_null() {
        return;
    }
    let ids = links.call_ids.entry(call.reply).or_default();
    if ids.len() <= call.place {
        ids.resize(call.place + 1, String::new());
    }
    // A result on another branch may have settled the id already.
    if ids[call.place].is_empty() {
        ids[call.place] = match named_id.as_str() {
            Some(id) if !id.is_empty() => id.to_owned(),
            _ => invented_id(call.reply, call.place),
        };
    }
    let id = ids[call.place].clone();
    links.call_ids.insert(result_row, vec![id]);
}

fn invented_id(reply: RowId, place: usize) -> String {
    format!("call_{}_{place}", reply.index())
}

/// The id that [`relink`] settled on for a reply's call at `place`, or with 0 for a result.
fn inferred_id(links: &Links, row: RowId, place: usize) -> Option<&str> {
    let id = links.call_ids.get(&row)?.get(place)?;
    if id.is_empty() { None } else { Some(id) }
}

fn respell(entry: &mut Entry, row: RowId, links: &Links) {
    rename(entry.json_mut(), &[marks::RETAIN_FROM_ID], "firstKeptEntryId");
    let Some(message) = entry.message_mut() else { return };
    respell_calls(message);
    for (place, call) in message.calls_mut().enumerate() {
        if call.id_json().is_null() {
            match inferred_id(links, row, place) {
                Some(id) => call.set_id(id),
                None => call.set_id(&invented_id(row, place)),
            };
        }
    }
    if let Some(result) = message.as_result_mut()
        && let Some(id) = inferred_id(links, row, 0)
    {
        result.set_call_id(id);
    }
}
