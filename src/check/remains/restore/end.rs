//! Makes an entry of the end of one.
//!
//! Only a message can be brought back in this way. From `…pass now."}],"stopReason":"stop","timestamp":7}}` comes a
//! reply with two blocks: a mark, and the text `pass now.`. Its id and its parent are usually lost, and are left for
//! the rules about ids and links to supply.

use serde_json::{Value, json};

use super::{CALL_LOST, START_LOST, marked};
use crate::message::{Block, Entry, Message};
use crate::read::salvage::{BlockEnd, EntryEnd, MessageEnd};

/// The entry that an end makes by itself, if anything in it can be read. It may have no id and no parent.
pub(crate) fn from_end(end: &EntryEnd) -> Option<Entry> {
    let message_end = end.message()?;
    let surviving = message_end.as_message();
    let mut entry = Entry::new(json!({ "type": "message" }));
    end.add_whole_fields_to(&mut entry);
    if entry.time_json().is_none() {
        entry.set_time(surviving.time()?);
    }
    if message_end.is_whole() && (entry.id().is_some() || !surviving.content().is_array()) {
        // Only the fields around the message were hit.
        entry.put_message(surviving.clone());
        return Some(entry);
    }
    let mut blocks = readable_blocks(message_end);
    if blocks.is_empty() {
        return None;
    }
    // Even whole content gets the mark: where the entry belongs is a guess, and others may have been lost before it.
    blocks.insert(0, Block::text(START_LOST));
    let mut message = Message::new(json!({ "role": message_end.role_name()?, "content": blocks }));
    message_end.add_whole_fields_to(&mut message);
    entry.put_message(message);
    Some(marked(entry, START_LOST))
}

/// The blocks of a message that are worth keeping. A bare string becomes one block.
pub(super) fn readable_blocks(message: &MessageEnd) -> Vec<Block> {
    if let Some(bare_text) = message.as_message().content().as_str() {
        return vec![Block::text(bare_text)];
    }
    let mut blocks = Vec::new();
    for block_end in message.blocks() {
        match block_end.to_block(message) {
            Some(block) if block.has_its_essentials() => blocks.push(block),
            _ => blocks.extend(remains_of_a_call(block_end)),
        }
    }
    blocks
}

/// A call that has lost its id or its name is no call. The strings in its arguments stay, as text.
fn remains_of_a_call(block: &BlockEnd) -> Vec<Block> {
    let Some(arguments) = block.arguments() else { return Vec::new() };
    let mut blocks = Vec::new();
    // The next value in the order of the file is the last of this list.
    let mut pending = vec![arguments];
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) if !text.trim().is_empty() => blocks.push(Block::text(text.as_str())),
            Value::Array(items) => pending.extend(items.iter().rev()),
            Value::Object(fields) => pending.extend(fields.values().rev()),
            _ => {}
        }
    }
    if !blocks.is_empty() {
        blocks.insert(0, Block::text(CALL_LOST));
    }
    blocks
}
