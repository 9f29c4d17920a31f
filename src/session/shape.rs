//! Gives an entry the shape that Pi needs, losing nothing that it holds.
//!
//! What is mended here has the wrong types, so this works on the JSON beneath the typed views.

use serde_json::{Value, json};

use crate::json::{self, text};
use crate::message::{Block, BlockKind, Entry, EntryType, Message, Signature};
use crate::read::dialect::is_foreign_state;
use crate::read::row::Defects;

/// A complete `usage` of nothing.
pub(crate) fn zero_usage() -> Value {
    let cost = json!({ "input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": 0 });
    json!({ "input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 0, "cost": cost })
}

/// Gives a message each number of a `usage` that it lacks, as zero.
pub(crate) fn complete_usage(message: &mut Message) {
    fill_with_zeros(message.usage_mut(), zero_usage());
}

/// Gives `value` the shape of `zeros`, and keeps each number that it has.
fn fill_with_zeros(value: &mut Value, zeros: Value) {
    let Value::Object(fields) = zeros else {
        if !value.is_number() {
            *value = zeros;
        }
        return;
    };
    // A bare number where the cost belongs is its total.
    if value.is_number() && fields.contains_key("total") {
        *value = json!({ "total": value });
    } else if !value.is_object() {
        *value = json!({});
    }
    for (key, zero) in fields {
        fill_with_zeros(&mut value[key], zero);
    }
}

/// Makes it a `custom` entry in the same place in the tree, with the old entry as its data.
pub(crate) fn set_aside(entry: &mut Entry, custom_type: &str) {
    let old = entry.json_mut().take();
    let mut aside = json!({ "type": "custom", "customType": custom_type, "data": null });
    for field in ["id", "parentId", "timestamp"] {
        if let Some(value) = old.get(field) {
            aside[field] = value.clone();
        }
    }
    aside["data"] = old;
    *entry = Entry::new(aside);
}

/// A reply's blocks without signatures, encrypted reasoning and the item ids of its text. Readable text stays.
pub(crate) fn without_state<'b>(blocks: impl IntoIterator<Item = &'b Block>) -> Vec<Block> {
    let mut kept = Vec::new();
    for block in blocks {
        let is_encrypted = is_foreign_state(block) || (block.kind() == BlockKind::Thinking && block.is_redacted());
        if is_encrypted {
            continue;
        }
        let mut bare = block.clone();
        for which in Signature::ALL {
            remove_state(&mut bare, which);
        }
        let is_blank = bare.prose_field().is_some() && bare.prose().unwrap_or_default().trim().is_empty();
        let held_only_state = is_blank && bare != *block;
        if !held_only_state {
            kept.push(bare);
        }
    }
    kept
}

fn remove_state(block: &mut Block, which: Signature) {
    if !block.has_signature(which) || names_a_field(block.signature(which)) {
        return;
    }
    // The name may also be stored in an object, together with the state.
    let opaque = json::parse(block.signature(which).as_bytes()).unwrap_or_default();
    match text(&opaque["field"]) {
        field if names_a_field(field) => block.set_signature(which, field),
        _ => block.remove_signature(which),
    }
}

/// On Chat Completions, such a signature is no state. It only names the field in which the thinking is sent back.
fn names_a_field(signature: &str) -> bool {
    Signature::REASONING_FIELDS.contains(&signature)
}

/// Mends each of `defects` in `entry`, and any of its blocks that would make Pi exit.
pub(crate) fn mend(entry: &mut Entry, defects: Defects) {
    if defects.contains(Defects::UNUSABLE) {
        set_aside(entry, "pisess.unusable");
        return;
    }
    if defects.contains(Defects::FIELD) {
        mend_field(entry);
    }
    let holder = entry.content_holder();
    if defects.contains(Defects::USAGE) {
        complete_usage(holder);
    }
    if defects.contains(Defects::CONTENT) {
        let blocks = match holder.content() {
            Value::Null => Vec::new(),
            block if block["type"].is_string() => vec![Block::new(block.clone())],
            other => vec![Block::text(as_text(other))],
        };
        holder.set_content(blocks);
    }
    holder.retain_blocks(|block| !block.json().is_null());
    for block in holder.blocks_mut() {
        mend_block(block);
    }
}

/// Each type of entry has at most one field that Pi needs to be of the right type.
fn mend_field(entry: &mut Entry) {
    let entry_type = entry.entry_type();
    let fields = entry.json_mut();
    match entry_type {
        EntryType::Compaction => fields["tokensBefore"] = text(&fields["tokensBefore"]).parse().unwrap_or(0u64).into(),
        EntryType::BranchSummary => fields["summary"] = as_text(&fields["summary"]),
        _ => fields["name"] = as_text(&fields["name"]),
    }
}

fn mend_block(block: &mut Block) {
    if !block.json().is_object() {
        *block = Block::text(as_text(block.json()));
    } else if let Some(field) = block.prose_field()
        && block.prose().is_none()
    {
        block.json_mut()[field] = as_text(&block.json()[field]);
    } else if let Some(call) = block.as_call_mut()
        && call.arguments().is_null()
    {
        // Anthropic's own name for the arguments.
        let input = &call.json()["input"];
        *call.arguments_mut() = if input.is_object() { input.clone() } else { json!({}) };
    }
}

fn as_text(value: &Value) -> Value {
    if value.is_null() { "".into() } else { json::as_prose(value).into() }
}
