//! One entry of any dialect, as the Pi entries that mean the same.

use foldhash::HashSet;
use serde_json::{Value, json};

use crate::json;
use crate::message::{Entry, EntryType, Message, Role};
use crate::read::dialect;
use crate::read::lines::Line;
use crate::read::parser::parse_line;
use crate::read::row::{Kind, RowFlags, RowId};
use crate::session::limits::Api;
use crate::session::{Session, shape};

/// What one entry becomes.
pub(super) struct Translation {
    /// Each is the parent of the next, and the last has the id of the original.
    pub entries: Vec<Entry>,
    /// The name of the original's type, if Pi has no counterpart for it and it became a `custom` entry.
    pub set_aside: Option<String>,
}

/// Translates `entry`, which is the one at `row` with the id and the parent that it is to have.
pub(super) fn for_pi(session: &Session, row: RowId, entry: Entry) -> Translation {
    if session.dialect_traits().is_read_as_written() {
        return Translation { entries: vec![entry], set_aside: None };
    }
    from_another_dialect(session, row, entry)
}

/// The line for a translated entry, with any shape mended that would make Pi exit.
pub(super) fn mended_line(mut entry: Entry, number: u32) -> Line {
    let text = json::to_string(&entry) + "\n";
    let defects = parse_line(text.as_bytes()).rows[0].defects;
    if defects.is_empty() {
        return Line::New(text.into_bytes(), number);
    }
    shape::mend(&mut entry, defects);
    Line::of_entry(&entry, number)
}

fn from_another_dialect(session: &Session, row: RowId, mut entry: Entry) -> Translation {
    dialect::remove_foreign_fields(&mut entry);
    let has_counterpart = matches!(entry.entry_type(), EntryType::Custom | EntryType::ModelChange);
    let mut set_aside = None;
    let mut entries = match session.kind(row) {
        Kind::Compaction => compaction(session, row, entry),
        Kind::Reset => reset(session, row, &entry),
        Kind::OtherRole if entry.message().json().is_object() => vec![as_custom_message(session, row, entry)],
        Kind::Custom | Kind::Unknown | Kind::ModelChange if !has_counterpart => {
            let type_name = entry.type_name().to_owned();
            shape::set_aside(&mut entry, &format!("{}.{type_name}", session.dialect()));
            set_aside = Some(type_name);
            vec![entry]
        }
        _ => vec![entry],
    };
    for entry in &mut entries {
        complete(entry);
    }
    Translation { entries, set_aside }
}

/// In Pi a compaction cannot carry the messages that it keeps. It has to name the first of them, or they have to
/// follow it as entries of their own.
fn compaction(session: &Session, row: RowId, mut entry: Entry) -> Vec<Entry> {
    entry.take_retained_tail();
    let own_id = session.id(row);
    if keeps_what_pi_would(session, row) {
        if session.boundary(row).is_none() {
            // A compaction that names itself keeps nothing.
            entry.set_first_kept_id(&own_id);
        }
        return vec![entry];
    }

    // The first message of the context is the summary.
    let kept: Vec<Message> = session.context(Some(row)).messages.into_iter().skip(1).map(Message::new).collect();
    let originals = messages_above(session, row, kept.len());
    if are_these_messages(session, &originals, &kept) {
        let first_kept = originals.first().copied().unwrap_or(row);
        entry.set_first_kept_id(&session.id(first_kept));
        return vec![entry];
    }

    let mut entries = vec![entry];
    for mut message in kept {
        // What a copy cost is already counted where the original stands.
        if message.has_usage() && !originals.is_empty() {
            *message.usage_mut() = shape::zero_usage();
        }
        entries.push(Entry::for_message(message));
    }
    link_as_chain(&mut entries, &own_id);
    // The compaction names itself, by the id that it has as the first of the chain.
    entries[0].set_first_kept_id(&numbered_id(&own_id, 0));
    entries
}

/// Whether Pi, given the compaction's boundary, would keep the same messages as the dialect does.
fn keeps_what_pi_would(session: &Session, compaction: RowId) -> bool {
    if session.has(compaction, RowFlags::HAS_TAIL) {
        return false;
    }
    if !session.dialect_traits().reading.repeats_summaries {
        return true;
    }
    // Pi would not send the summary of an earlier compaction among the kept entries.
    let kept = &session.context_rows(compaction)[1..];
    kept.iter().all(|&row| session.kind(row) != Kind::Compaction)
}

/// The last `count` entries above `row` that give a message, compactions aside; oldest first.
fn messages_above(session: &Session, row: RowId, count: usize) -> Vec<RowId> {
    let mut rows = Vec::new();
    for above in session.ancestors(row).skip(1) {
        if rows.len() == count {
            break;
        }
        let kind = session.kind(above);
        if kind.is_spoken() && kind != Kind::Compaction {
            rows.push(above);
        }
    }
    rows.reverse();
    rows
}

fn are_these_messages(session: &Session, rows: &[RowId], messages: &[Message]) -> bool {
    if rows.len() != messages.len() {
        return false;
    }
    rows.iter().zip(messages).all(|(&row, message)| session.message_of(session.load_entry(row)) == *message)
}

/// Pi has no reset. A compaction whose summary is edited out does the same: it folds the history and adds nothing.
fn reset(session: &Session, row: RowId, entry: &Entry) -> Vec<Entry> {
    let own_id = session.id(row);
    let compaction_id = numbered_id(&own_id, 0);
    let first_kept_id = match session.boundary(row) {
        Some(kept) => session.id(kept),
        None => compaction_id.clone(),
    };
    let compaction = Entry::new(json!({
        "type": "compaction",
        "summary": "The conversation was cleared here.",
        "tokensBefore": 0,
        "id": compaction_id,
        "parentId": entry.parent_json(),
        "timestamp": entry.time_json(),
        "details": entry,
        "firstKeptEntryId": first_kept_id,
    }));
    let mut entries = vec![compaction, Entry::edit_omitting(&compaction_id)];
    for dropped in dropped_after_boundary(session, row) {
        entries.push(Entry::edit_omitting(&session.id(dropped)));
    }
    link_as_chain(&mut entries, &own_id);
    entries
}

/// The messages between a reset and its boundary that it drops all the same, where Pi would keep them; newest first.
fn dropped_after_boundary(session: &Session, reset: RowId) -> Vec<RowId> {
    let mut dropped = Vec::new();
    let Some(boundary) = session.boundary(reset) else { return dropped };
    let kept: HashSet<RowId> = session.context_rows(reset).into_iter().collect();
    for row in session.ancestors(reset).skip(1) {
        if Some(row) == session.parent(boundary) {
            break;
        }
        if session.kind(row).is_spoken() && !kept.contains(&row) {
            dropped.push(row);
        }
    }
    dropped
}

/// Puts each entry below the one before, and gives all the time of the first.
///
/// The last takes the id of the original, so that the original's children follow the whole chain.
fn link_as_chain(entries: &mut [Entry], original_id: &str) {
    let last = entries.len() - 1;
    let time = entries[0].time_json().cloned().unwrap_or_default();
    let mut parent_id = entries[0].parent_id().map(str::to_owned);
    for (place, entry) in entries.iter_mut().enumerate() {
        let id = if place == last { original_id.to_owned() } else { numbered_id(original_id, place) };
        entry.set_id(&id);
        entry.set_parent_id(parent_id.as_deref());
        entry.set_time_json(time.clone());
        parent_id = Some(id);
    }
}

fn numbered_id(original_id: &str, place: usize) -> String {
    format!("{original_id}-{place}")
}

/// Pi would not send a message with a role that it does not know, but the program that wrote the session does.
fn as_custom_message(session: &Session, row: RowId, mut entry: Entry) -> Entry {
    let message = entry.take_message();
    let custom_type = format!("{}.{}", session.dialect(), message.role_name().unwrap_or_default());
    let fields = json!({
        "type": "custom_message",
        "customType": custom_type,
        "content": content_to_send(session, row, &message),
        "display": true,
        "details": message,
    });
    json::merge(entry.json_mut(), fields);
    entry
}

/// A message's content. Without any, it is the text that we show for the message, and without that its JSON.
fn content_to_send(session: &Session, row: RowId, message: &Message) -> Value {
    if !message.content().is_null() {
        return message.content().clone();
    }
    let text = session.view(row).text();
    if text.is_empty() { json::to_string(message).into() } else { text.into() }
}

/// Fills in what Pi always writes and a dialect may leave out, and replaces the blocks that Pi cannot send.
fn complete(entry: &mut Entry) {
    let time = entry.time().unwrap_or_default();
    entry.set_time(time);
    let message = entry.content_holder();
    if message.role_name().is_some() && !message.has_time() {
        message.set_time(Some(time));
    }
    if message.role() == Role::Assistant {
        shape::complete_usage(message);
        if !message.has_api() {
            let api = Api::usual_for(message.provider()).unwrap_or(Api::Chat);
            message.set_api(api.name());
        }
    }
    for block in message.blocks_mut() {
        dialect::replace_foreign_block(block);
    }
}
