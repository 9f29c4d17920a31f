//! Makes an entry of the start of one.
//!
//! What the cut fell in is kept only if it is text. Half of a sentence can still be read, but half of an id, a number
//! or an image would be wrong, so `{"type":"toolCall","name":"read","id":"call_4` is dropped.

use serde_json::{Value, json};

use super::{END_LOST, marked};
use crate::json;
use crate::message::{Block, Entry, EntryType, Message, Role};
use crate::read::salvage::{CutPoint, EntryStart};

/// Every time since September 2001 has 13 digits in milliseconds, so a smaller one has been cut.
const SMALLEST_WHOLE_TIME: u64 = 1_000_000_000_000;
/// The [`EntryStart::depth`] of a cut among the entry's own fields.
const IN_THE_ENTRY: usize = 1;
/// The same for a cut among the fields of its message.
const IN_THE_MESSAGE: usize = 2;

/// Whether every field that Pi writes is there and whole, so that only closing brackets are missing.
pub(crate) fn lacks_only_brackets(start: &EntryStart) -> bool {
    let entry = &start.entry;
    // Version 1 has neither link, and later versions have both.
    let has_half_its_links = entry.id_json().is_some() != entry.parent_json().is_some();
    if entry.time_json().is_none() || has_half_its_links || !entry.has_fields_of_its_type() {
        return false;
    }
    if entry.entry_type() != EntryType::Message {
        return start.depth == IN_THE_ENTRY && start.cut == CutPoint::AfterValue;
    }
    let message = entry.message();
    match (start.depth, start.cut) {
        (IN_THE_ENTRY, CutPoint::AfterValue) => message.json().is_object(),
        (IN_THE_MESSAGE, CutPoint::AfterValue) => has_every_field(message) && start.ends_in_the_message(),
        // The time is the only number of which it is known how many digits it must have.
        (IN_THE_MESSAGE, CutPoint::InNumber) => has_every_field(message) && start.ends_in_the_message_time(),
        _ => false,
    }
}

fn has_every_field(message: &Message) -> bool {
    let millis = message.time_as_number().and_then(|time| time.as_u64());
    millis.is_some_and(|millis| millis >= SMALLEST_WHOLE_TIME) && message.has_fields_of_its_role()
}

/// The entry that a start makes, if anything in it can be read.
pub(crate) fn from_start(start: &EntryStart) -> Option<Entry> {
    let entry = trusted_part(start, END_LOST);
    match entry.entry_type() {
        EntryType::Compaction | EntryType::BranchSummary => restore_summary(entry),
        EntryType::Message | EntryType::CustomMessage => restore_message(entry),
        _ => None,
    }
}

fn restore_message(mut entry: Entry) -> Option<Entry> {
    let holder = entry.content_holder();
    if let Some(shell_run) = holder.as_shell_run_mut() {
        if !shell_run.has_command() {
            return None;
        }
        if !shell_run.output().contains(END_LOST) {
            shell_run.set_output(format!("{}\n{END_LOST}", shell_run.output()));
        }
        return Some(entry);
    }
    let can_be_sent = match holder.role_name() {
        // Half of a system prompt would take the place of a whole one.
        Some(_) => holder.role() != Role::System,
        // A `custom_message` entry holds its content itself, and needs no role.
        None => Entry::of(holder.json()).entry_type() == EntryType::CustomMessage,
    };
    if can_be_sent && has_something_to_read(holder) { Some(marked(entry, END_LOST)) } else { None }
}

fn has_something_to_read(message: &Message) -> bool {
    match message.content().as_str() {
        Some(bare_text) => !is_only_the_mark(bare_text),
        None => message.blocks().any(|block| !is_only_the_mark(block.text_or_thinking())),
    }
}

/// Whether a text was cut before its first word.
fn is_only_the_mark(text: &str) -> bool {
    text.trim() == END_LOST
}

fn restore_summary(mut entry: Entry) -> Option<Entry> {
    let summary = entry.summary()?;
    if is_only_the_mark(summary) {
        return None;
    }
    if entry.entry_type() == EntryType::BranchSummary {
        return Some(entry);
    }
    if entry.names_its_first_kept() {
        // Pi exits without this number, which it only displays.
        entry.ensure_tokens_before();
        return Some(entry);
    }
    // Half of a summary must not take the place of the history, which is all still there. So it becomes a note.
    let content = format!("[pisess: this was to be a summary of the conversation so far.]\n{summary}");
    entry.content_holder().take_summary();
    let note = json!({ "type": "custom_message", "customType": "pisess.summary", "content": content });
    json::merge(entry.json_mut(), note);
    Some(marked(entry, END_LOST))
}

/// The entry without what it has only a part of: half an id, half a number, half an image. Cut text gets `mark`.
pub(super) fn trusted_part(start: &EntryStart, mark: &str) -> Entry {
    let mut entry = start.entry.clone();
    if start.cut.is_inside_a_value()
        && let Some(container) = innermost_open(entry.json_mut(), start.depth)
    {
        if !start.is_cut_in_text() {
            remove_last_value(container);
        } else if let Some(Value::String(cut_text)) = last_value_mut(container) {
            cut_text.push('\n');
            cut_text.push_str(mark);
        }
    }
    let holder = entry.content_holder();
    // Pi's interface and extensions rely on the shape of an entry's or a message's `details`, so a part is no use.
    let is_cut_in_details = start.keys_to_the_cut().iter().take(IN_THE_MESSAGE).any(|&key| key == "details");
    if is_cut_in_details {
        holder.forget_details();
    }
    holder.retain_blocks(Block::has_its_essentials);
    entry
}

/// The object or list that the cut fell in. `depth` counts `outermost` too.
fn innermost_open(outermost: &mut Value, depth: usize) -> Option<&mut Value> {
    let mut container = outermost;
    for _ in 1..depth {
        container = last_value_mut(container)?;
    }
    Some(container)
}

fn last_value_mut(container: &mut Value) -> Option<&mut Value> {
    match container {
        Value::Object(fields) => fields.values_mut().next_back(),
        Value::Array(items) => items.last_mut(),
        _ => None,
    }
}

fn remove_last_value(container: &mut Value) {
    if let Value::Array(items) = container {
        items.pop();
    } else if let Value::Object(fields) = container
        && let Some(last_key) = fields.keys().next_back().cloned()
    {
        fields.shift_remove(&last_key);
    }
}

/// What is left of the text, if the start is that of a prompt.
pub(crate) fn prompt_in(start: &EntryStart) -> Option<String> {
    let message = start.entry.message();
    if message.role() != Role::User {
        return None;
    }
    let prompt = message.joined_text();
    if prompt.trim().is_empty() { None } else { Some(prompt) }
}
