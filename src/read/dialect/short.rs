//! The short spelling: version 3 with lean replies, and calls that may have no id.

use foldhash::HashMap;
use serde_json::Value;

use super::{Dialect, Links, PI, Reach, harness, rename, respell_call};
use crate::json;
use crate::read::lines::Lines;
use crate::read::row::{Kind, RowId};
use crate::read::table::IdIndex;

pub(super) const DIALECT: Dialect = Dialect {
    name: "pi-short",
    owner: "AgentHarness",
    reach: Reach::Structure,
    caution: Some("this is the short spelling, which Pi itself cannot resume"),
    relink: Some(relink),
    respell: Some(respell),
    ..PI
};

/// A reply's calls that no result on the path so far has claimed: place, name and written id.
type Unclaimed = (RowId, Vec<(usize, Value, Value)>);

fn relink(links: &mut Links, lines: &Lines, index: &IdIndex) {
    harness::relink(links, lines, index);
    let mut waiting: HashMap<RowId, Unclaimed> = HashMap::default();
    for (at, row) in lines.table.entries() {
        let inherited = || links.parents[at.index()].and_then(|parent| waiting.get(&parent)).cloned();
        let state = match row.kind {
            Kind::Assistant => {
                let mut entry = lines.value(at);
                let calls =
                    calls_of(&mut entry).enumerate().map(|(n, call)| (n, call["name"].clone(), call["id"].clone()));
                Some((at, calls.collect::<Vec<_>>()))
            }
            Kind::ToolResult => inherited().map(|state| claim(state, at, &lines.value(at)["message"], links)),
            _ => inherited(),
        };
        waiting.extend(state.filter(|(_, calls)| !calls.is_empty()).map(|state| (at, state)));
    }
}

/// A result takes the call with its id, or else the first call of its tool that has none.
fn claim((reply, mut calls): Unclaimed, at: RowId, result: &Value, links: &mut Links) -> Unclaimed {
    let by_id = calls.iter().position(|(_, _, id)| id.is_string() && *id == result["toolCallId"]);
    let by_name = || calls.iter().position(|(_, name, id)| id.is_null() && *name == result["toolName"]);
    if let Some((place, _, Value::Null)) = by_id.or_else(by_name).map(|found| calls.remove(found)) {
        let ids = links.call_ids.entry(reply).or_default();
        ids.resize(ids.len().max(place + 1), String::new());
        if ids[place].is_empty() {
            let written = result["toolCallId"].as_str().filter(|id| !id.is_empty());
            ids[place] = written.map_or_else(|| invented_id(reply, place), str::to_owned);
        }
        let id = ids[place].clone();
        links.call_ids.insert(at, vec![id]);
    }
    (reply, calls)
}

fn invented_id(reply: RowId, place: usize) -> String {
    format!("call_{}_{place}", reply.index())
}

fn calls_of(entry: &mut Value) -> impl Iterator<Item = &mut Value> {
    let blocks = entry.get_mut("message").map_or(&mut [][..], |message| json::items_mut(message, "content"));
    blocks.iter_mut().for_each(respell_call);
    blocks.iter_mut().filter(|block| block["type"] == "toolCall")
}

fn respell(entry: &mut Value, links: &Links, at: RowId) {
    rename(entry, &["retainFromId"], "firstKeptEntryId");
    let inferred = |place: usize| links.call_ids.get(&at)?.get(place).filter(|id| !id.is_empty()).cloned();
    for (place, call) in calls_of(entry).enumerate().filter(|(_, call)| call["id"].is_null()) {
        call["id"] = inferred(place).unwrap_or_else(|| invented_id(at, place)).into();
    }
    if let Some(id) = inferred(0).filter(|_| entry["message"]["role"] == "toolResult") {
        entry["message"]["toolCallId"] = id.into();
    }
}
