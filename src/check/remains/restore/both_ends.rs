//! Makes one entry of the start and the end on the two sides of a gap.
//!
//! If the gap lies inside one string, a mark takes its place and the line is JSON again:
//!
//! ```text
//! "text":"The tests␀␀␀␀␀␀now."   becomes   "text":"The tests\n[pisess: part of this entry was lost here …]\nnow."
//! ```
//!
//! Otherwise each side is read by itself, and their blocks are put together with a mark between them.

use serde_json::Value;

use super::end::readable_blocks;
use super::start::trusted_part;
use super::{PART_LOST, from_end, from_start, has_mark_in_text, marked};
use crate::json;
use crate::message::{Block, Entry, EntryType, Message};
use crate::read::salvage::{EntryEnd, EntryStart, MessageEnd, trim_cut_end, trim_cut_start};

/// Whether anything shows that a start and an end cannot be parts of one entry.
pub(crate) fn are_of_different_entries(start: &EntryStart, end: &EntryEnd) -> bool {
    let entry = &start.entry;
    // One entry has each key only once.
    if end.shares_a_key_with(entry) {
        return true;
    }
    let Some(message_end) = end.message() else { return false };
    let message_start = entry.message();
    let has_other_role = match (message_start.role_name(), message_end.role_name()) {
        (Some(first), Some(second)) => first != second,
        _ => false,
    };
    let has_other_type = entry.type_json().is_some_and(Value::is_string) && entry.entry_type() != EntryType::Message;
    let is_a_later_message = message_start.json().is_object() && was_written_before(entry, message_end.as_message());
    message_end.shares_a_key_with(message_start) || has_other_role || has_other_type || is_a_later_message
}

/// Whether `message` is too new to be that of `entry`. A message is made before its entry is written, and the next
/// message after that.
pub(crate) fn was_written_before(entry: &Entry, message: &Message) -> bool {
    match (entry.time(), message.time()) {
        (Some(written), Some(made)) => written < made,
        _ => false,
    }
}

/// One entry from a `line` whose two ends are known to belong together.
pub(crate) fn from_both_ends(line: &[u8], start: &EntryStart, end: &EntryEnd) -> Option<Entry> {
    if start.is_cut_in_text()
        && goes_on_in_the_same_kind_of_block(start, end)
        && let Some(whole) = json::parse(&with_gaps_marked(line))
    {
        return Some(marked(Entry::new(whole), PART_LOST));
    }
    let mut entry = trusted_part(start, PART_LOST);
    if entry.message().role_name().is_some()
        && let Some(message_end) = end.message()
    {
        append_message_end(entry.message_mut()?, message_end);
        end.add_whole_fields_to(&mut entry);
        return Some(marked(entry, PART_LOST));
    }
    // Only one side has a message to speak of. It makes the entry, and the other side adds its top-level fields.
    let mut whole = from_end(end).or_else(|| from_start(start))?;
    if whole.entry_type() == EntryType::Message {
        entry.take_message();
        json::merge(whole.json_mut(), entry.into_json());
    } else {
        end.add_whole_fields_to(&mut whole);
    }
    Some(whole)
}

/// Adds to the start of a message a mark, and then what is left of its end.
fn append_message_end(message: &mut Message, end: &MessageEnd) {
    let mut blocks = readable_blocks(MessageEnd::of(message.json()));
    if !has_mark_in_text(&blocks, PART_LOST) {
        blocks.push(Block::text(PART_LOST));
    }
    blocks.extend(readable_blocks(end));
    message.set_content(blocks);
    end.add_whole_fields_to(message);
}

/// Whether the end begins in the kind of block in which the start breaks off. Text must not run on into an image's
/// data.
fn goes_on_in_the_same_kind_of_block(start: &EntryStart, end: &EntryEnd) -> bool {
    // A block keeps its words under the key that is also its type: `text` or `thinking`.
    let [.., "content", "", block_type] = start.keys_to_the_cut()[..] else { return true };
    let Some(message) = end.message() else { return true };
    let Some(first_block) = message.blocks().next() else { return false };
    first_block.to_block(message).is_some_and(|block| block.is_of_type(block_type))
}

/// The line with a mark in place of each run of NULs. It is JSON only if each lay inside a string.
fn with_gaps_marked(line: &[u8]) -> Vec<u8> {
    let parts: Vec<&[u8]> = line.split(|&byte| byte == 0).filter(|part| !part.is_empty()).collect();
    let mut marked_line = Vec::with_capacity(line.len());
    for (place, &part) in parts.iter().enumerate() {
        if place == 0 {
            marked_line.extend(trim_cut_end(part));
            continue;
        }
        marked_line.extend(format!("\\n{PART_LOST}\\n").bytes());
        // A quote that a bracket or a comma follows ends the string. Any other has lost its backslash.
        let ends_the_string = matches!(part, [b'"', b'}' | b']' | b',', ..]);
        let part = if ends_the_string { part } else { trim_cut_start(part) };
        let is_last = place + 1 == parts.len();
        marked_line.extend(if is_last { part } else { trim_cut_end(part) });
    }
    marked_line
}
