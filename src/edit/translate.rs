//! One entry of any dialect, as the Pi entries that mean the same.

use serde_json::{Value, json};

use crate::json::{self, text};
use crate::read::dialect::is_blob_reference;
use crate::read::parser::parse_line;
use crate::read::row::{Flags, Kind, RowId};
use crate::session::limits::Api;
use crate::session::{Session, shape};
use crate::time;
use crate::untyped::text_block;

/// The entries, and the name of the entry's type if Pi has no counterpart for it.
pub(super) fn for_pi(session: &Session, row: RowId, mut entry: Value) -> (Vec<Value>, Option<String>) {
    let mut set_aside = None;
    let mut entries = if session.dialect_traits().is_read_as_written() {
        vec![entry]
    } else {
        json::remove(&mut entry, "appendMode");
        let name = text(&entry["type"]).to_owned();
        match session.kind(row) {
            Kind::Compaction => compaction(session, row, entry),
            Kind::Reset => reset(session, row, entry),
            Kind::OtherRole if entry["message"].is_object() => vec![as_custom_message(session, row, entry)],
            Kind::Custom | Kind::Unknown | Kind::ModelChange if name != "custom" && name != "model_change" => {
                shape::set_aside(crate::message::Entry::of_mut(&mut entry), &format!("{}.{name}", session.dialect()));
                set_aside = Some(name);
                vec![entry]
            }
            _ => vec![entry],
        }
    };
    for entry in &mut entries {
        if !session.dialect_traits().is_read_as_written() {
            complete(entry);
        }
        let defects = parse_line(json::to_string(entry).as_bytes()).rows[0].defects;
        if !defects.is_empty() {
            shape::mend(crate::message::Entry::of_mut(entry), defects);
        }
    }
    (entries, set_aside)
}

/// Puts `more` below `first`. The last of them takes the original id, so that its children follow it.
fn chain(first: Value, more: Vec<Value>) -> Vec<Value> {
    let (id, timestamp, last) = (text(&first["id"]).to_owned(), first["timestamp"].clone(), more.len());
    let mut parent = first["parentId"].clone();
    let link = |(place, mut entry): (usize, Value)| {
        entry["id"] = if place == last { id.clone() } else { format!("{id}-{place}") }.into();
        entry["parentId"] = std::mem::replace(&mut parent, entry["id"].clone());
        entry["timestamp"] = timestamp.clone();
        entry
    };
    [first].into_iter().chain(more).enumerate().map(link).collect()
}

/// Pi has no `retainedTail`, so those messages are named by a boundary, or written out after the compaction.
fn compaction(session: &Session, row: RowId, mut entry: Value) -> Vec<Value> {
    json::remove(&mut entry, "retainedTail");
    let holds_a_summary = || session.context_rows(row)[1..].iter().any(|&kept| session.kind(kept) == Kind::Compaction);
    if !(session.has(row, Flags::HAS_TAIL) || session.dialect_traits().reading.repeats_summaries && holds_a_summary()) {
        if session.boundary(row).is_none() {
            entry["firstKeptEntryId"] = entry["id"].clone();
        }
        return vec![entry];
    }
    let tail: Vec<Value> = session.context(Some(row)).messages.into_iter().skip(1).collect();
    let above = session
        .ancestors(row)
        .skip(1)
        .filter(|&above| session.kind(above).is_spoken() && session.kind(above) != Kind::Compaction);
    let originals: Vec<RowId> = above.take(tail.len()).collect();
    if originals
        .iter()
        .rev()
        .map(|&original| session.message_of(session.load_entry(original)).into_json())
        .eq(tail.iter().cloned())
    {
        entry["firstKeptEntryId"] = session.id(originals.last().copied().unwrap_or(row)).into();
        return vec![entry];
    }
    let as_entry = |mut message: Value| {
        // What a copy cost is already counted where the original stands.
        if message["usage"].is_object() && !originals.is_empty() {
            message["usage"] = shape::zero_usage();
        }
        json!({ "type": "message", "message": message })
    };
    let mut entries = chain(entry, tail.into_iter().map(as_entry).collect());
    entries[0]["firstKeptEntryId"] = entries[0]["id"].clone();
    entries
}

/// A compaction whose summary is edited out folds history and adds nothing, as a reset does.
fn reset(session: &Session, row: RowId, entry: Value) -> Vec<Value> {
    let mut fold = json!({ "type": "compaction", "summary": "The conversation was cleared here.", "tokensBefore": 0 });
    (fold["id"], fold["parentId"], fold["timestamp"]) =
        (entry["id"].clone(), entry["parentId"].clone(), entry["timestamp"].clone());
    fold["details"] = entry;
    let own_id = format!("{}-0", session.id(row));
    let boundary = session.boundary(row);
    fold["firstKeptEntryId"] = boundary.map_or(own_id.clone(), |kept| session.id(kept)).into();
    let range = session
        .ancestors(row)
        .skip(1)
        .take_while(|&above| boundary.is_some_and(|kept| Some(above) != session.parent(kept)));
    let kept: foldhash::HashSet<RowId> = session.context_rows(row).into_iter().collect();
    let is_dropped = |above: &RowId| session.kind(*above).is_spoken() && !kept.contains(above);
    let omitted = [own_id].into_iter().chain(range.filter(is_dropped).map(|dropped| session.id(dropped)));
    chain(fold, omitted.map(|id| json!({ "type": "context_edit", "targetId": id, "replacement": null })).collect())
}

/// Pi would not send a role that it does not know, and the source's owner does.
fn as_custom_message(session: &Session, row: RowId, mut entry: Value) -> Value {
    let message = json::remove(&mut entry, "message").unwrap_or_default();
    let content = match (&message["content"], session.view(row).text()) {
        (Value::Null, said) if said.is_empty() => json::to_string(&message).into(),
        (Value::Null, said) => said.into(),
        (content, _) => content.clone(),
    };
    let custom_type = format!("{}.{}", session.dialect(), text(&message["role"]));
    json::merge(
        &mut entry,
        json!({ "type": "custom_message", "customType": custom_type, "content": content, "display": true, "details": message }),
    );
    entry
}

/// Fills in what Pi always writes and a dialect may leave out.
fn complete(entry: &mut Value) {
    let time = time::of(&entry["timestamp"]).unwrap_or_default();
    entry["timestamp"] = time::iso(time).into();
    let holder = crate::untyped::content_holder(entry);
    if holder["role"].is_string() && holder["timestamp"].is_null() {
        holder["timestamp"] = time.into();
    }
    if holder["role"] == "assistant" {
        shape::complete_usage(crate::message::Message::of_mut(holder));
        if holder["api"].is_null() {
            holder["api"] = Api::usual_for(text(&holder["provider"])).unwrap_or(Api::Chat).name().into();
        }
    }
    for block in json::items_mut(holder, "content") {
        match text(&block["type"]) {
            "image" if is_blob_reference(text(&block["data"])) => {
                *block = text_block(format!("[An image was here; {} was not found.]", text(&block["data"])))
            }
            "redactedThinking" => {
                *block =
                    json!({ "type": "thinking", "thinking": "", "thinkingSignature": block["data"], "redacted": true })
            }
            _ => {}
        }
    }
}
