//! Gives an entry the shape that Pi needs, losing nothing that it holds.

use serde_json::{Value, json};

use super::sent::text_block;
use crate::json::{self, text};
use crate::read::row::Defects;

/// A complete `usage` of nothing.
pub(crate) fn zero_usage() -> Value {
    let cost = json!({ "input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": 0 });
    json!({ "input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 0, "cost": cost })
}

/// A `custom` entry in the same place in the tree, with the old entry as its data.
pub(crate) fn set_aside(entry: &mut Value, custom_type: &str) {
    let old = entry.take();
    *entry = json!({ "type": "custom", "customType": custom_type });
    let place = ["id", "parentId", "timestamp"].map(|key| (key, old.get(key).cloned()));
    entry["data"] = old;
    for (key, value) in place {
        value.into_iter().for_each(|value| entry[key] = value);
    }
}

/// A reply's blocks without signatures, encrypted reasoning and the item ids of its text. Readable text stays.
pub(crate) fn without_state(blocks: &[Value]) -> Vec<Value> {
    // On Chat Completions, such a signature only names the field in which the thinking is sent back.
    let is_field = |signature: &Value| matches!(text(signature), "reasoning_content" | "reasoning" | "reasoning_text");
    let mut kept = Vec::with_capacity(blocks.len());
    for block in blocks {
        let mut block = block.clone();
        let mut had_state = false;
        for key in ["thinkingSignature", "textSignature", "thoughtSignature"] {
            if !json::is_truthy(&block[key]) || is_field(&block[key]) {
                continue;
            }
            had_state = true;
            match json::parse(text(&block[key]).as_bytes()) {
                Some(opaque) if is_field(&opaque["field"]) => block[key] = opaque["field"].clone(),
                _ => drop(json::remove(&mut block, key)),
            }
        }
        let held_only_state = match text(&block["type"]) {
            "redactedThinking" => true,
            "thinking" if json::is_truthy(&block["redacted"]) => true,
            key @ ("thinking" | "text") => had_state && text(&block[key]).trim().is_empty(),
            _ => false,
        };
        if !held_only_state {
            kept.push(block);
        }
    }
    kept
}

/// Mends each of `defects` in `entry`.
pub(crate) fn mend(entry: &mut Value, defects: Defects) {
    if defects.contains(Defects::UNUSABLE) {
        return set_aside(entry, "pisess.unusable");
    }
    if defects.contains(Defects::FIELD) {
        let (key, value) = match text(&entry["type"]) {
            "compaction" => ("tokensBefore", text(&entry["tokensBefore"]).parse::<u64>().unwrap_or(0).into()),
            "branch_summary" => ("summary", as_text(&entry["summary"])),
            _ => ("name", as_text(&entry["name"])),
        };
        entry[key] = value;
    }
    let holder = content_holder(entry);
    if defects.contains(Defects::USAGE) {
        fill(&mut holder["usage"], zero_usage());
    }
    if defects.contains(Defects::CONTENT) {
        holder["content"] = match holder["content"].take() {
            Value::Null => json!([]),
            block if block["type"].is_string() => json!([block]),
            other => json!([text_block(as_text(&other))]),
        };
    }
    if let Some(blocks) = holder.get_mut("content").and_then(Value::as_array_mut) {
        blocks.retain(|block| !block.is_null());
        blocks.iter_mut().for_each(mend_block);
    }
}

/// The object in an entry that has its `content` and `usage`.
pub(crate) fn content_holder(entry: &mut Value) -> &mut Value {
    match text(&entry["type"]) {
        "message" if entry["message"].is_object() => &mut entry["message"],
        "context_edit" if entry["replacement"].is_object() => &mut entry["replacement"],
        _ => entry,
    }
}

fn mend_block(block: &mut Value) {
    match text(&block["type"]).to_owned().as_str() {
        _ if !block.is_object() => *block = text_block(as_text(block)),
        key @ ("text" | "thinking") if !block[key].is_string() => block[key] = as_text(&block[key]),
        "toolCall" if block["arguments"].is_null() => {
            block["arguments"] = block.get("input").filter(|input| input.is_object()).cloned().unwrap_or(json!({}));
        }
        _ => {}
    }
}

fn as_text(value: &Value) -> Value {
    if value.is_null() { "".into() } else { json::as_prose(value).into() }
}

/// Gives `value` each field of `zeros` that it lacks. A bare number for a cost is its total.
pub(crate) fn fill(value: &mut Value, zeros: Value) {
    let Value::Object(fields) = zeros else {
        if !value.is_number() {
            *value = zeros;
        }
        return;
    };
    if !value.is_object() {
        *value = if value.is_number() && fields.contains_key("total") { json!({ "total": value }) } else { json!({}) };
    }
    fields.into_iter().for_each(|(key, zero)| fill(&mut value[key], zero));
}
