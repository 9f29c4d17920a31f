//! Makes entries of what is left of damaged lines.
//!
//! Text is never joined across a gap. Wherever something is missing, a mark says so, in the
//! content, where both the model and the user see it.

use serde_json::{Value, json};

use crate::json::{self, text};
use crate::read::row::Defects;
use crate::read::salvage::{Ending, Head, LOST_KEY, is_text_key, trim_cut_end, trim_cut_start};
use crate::session::shape;
use crate::time;
use crate::untyped::text_block;
use crate::untyped::without_state;

const END_LOST: &str = "[pisess: the rest of this entry was lost to damage in the session file.]";
const START_LOST: &str = "[pisess: the start of this entry was lost to damage in the session file.]";
const PART_LOST: &str = "[pisess: part of this entry was lost here to damage in the session file.]";
const CALL_LOST: &str = "[pisess: what follows is left of the arguments of a tool call.]";

/// Whether every field that Pi writes is there and whole, so that only closing brackets are missing.
pub(crate) fn lacks_only_brackets(head: &Head) -> bool {
    let entry = &head.value;
    let has = |object: &Value, keys: &[&str]| keys.iter().all(|key| object.get(key).is_some());
    let is_linked = entry.get("id").is_some() == entry.get("parentId").is_some();
    if !has(entry, &["type", "timestamp"]) || !is_linked {
        return false;
    }
    if entry["type"] != "message" {
        let fields: &[&str] = match text(&entry["type"]) {
            "session" => &["id", "cwd"],
            "model_change" => &["provider", "modelId"],
            "thinking_level_change" => &["thinkingLevel"],
            "session_info" => &["name"],
            "label" => &["targetId", "label"],
            "custom" => &["customType", "data"],
            "custom_message" => &["content", "display"],
            "compaction" => &["summary", "tokensBefore"],
            "branch_summary" => &["summary"],
            "context_edit" => &["targetId", "replacement"],
            "usage" => &["usage"],
            _ => return false,
        };
        return head.open == 1 && head.ending == Ending::AfterValue && has(entry, fields);
    }
    let message = &entry["message"];
    let fields: &[&str] = match text(&message["role"]) {
        "assistant" if message["stopReason"] == "error" => &["content", "usage", "errorMessage"],
        "assistant" => &["content", "usage", "stopReason"],
        "toolResult" => &["content", "toolCallId", "isError"],
        "bashExecution" => &["command", "output"],
        _ => &["content"],
    };
    let is_dated = message["timestamp"].as_u64().is_some_and(|millis| millis >= 10_u64.pow(12));
    match (head.open, head.ending) {
        (1, Ending::AfterValue) => message.is_object(),
        (2, Ending::AfterValue) => is_dated && has(message, fields) && last_key(entry) == "message",
        (2, Ending::InNumber) => is_dated && has(message, fields) && last_key(message) == "timestamp",
        _ => false,
    }
}

fn last_key(object: &Value) -> &str {
    object.as_object().and_then(|fields| fields.keys().next_back()).map_or("", String::as_str)
}

fn last_value(container: &mut Value) -> Option<&mut Value> {
    match container {
        Value::Object(fields) => fields.values_mut().next_back(),
        Value::Array(items) => items.last_mut(),
        _ => None,
    }
}

/// The keys that lead to the value in which a head breaks off. An item of a list has the empty key.
fn keys_to_the_cut(head: &Head) -> Vec<&str> {
    let is_in_a_value = matches!(head.ending, Ending::InString | Ending::InNumber);
    let mut value = &head.value;
    let mut keys = Vec::new();
    for _ in 0..head.open - usize::from(!is_in_a_value) {
        keys.push(last_key(value));
        value = match value {
            Value::Object(fields) => fields.values().next_back(),
            Value::Array(items) => items.last(),
            _ => None,
        }
        .unwrap_or(&Value::Null);
    }
    keys
}

/// Whether a head breaks off in a string that people or models read, where a mark can stand.
fn is_cut_in_text(head: &Head) -> bool {
    let keys = keys_to_the_cut(head);
    let is_payload = |key: &&str| matches!(*key, "arguments" | "details");
    head.ending == Ending::InString && (keys.last().is_some_and(|key| is_text_key(key)) || keys.iter().any(is_payload))
}

/// A head without what it has only part of: half an id, half a number, half an image. Cut text gets `mark`.
fn trusted_part(head: &Head, mark: &str) -> Value {
    let mut entry = head.value.clone();
    let keys = keys_to_the_cut(head);
    if matches!(head.ending, Ending::InString | Ending::InNumber) {
        let mut container = Some(&mut entry);
        for _ in 1..head.open {
            container = container.and_then(last_value);
        }
        if is_cut_in_text(head) {
            if let Some(Value::String(cut)) = container.and_then(last_value) {
                *cut += &format!("\n{mark}");
            }
        } else if let Some(Value::Array(items)) = container {
            items.pop();
        } else if let Some(object) = container {
            json::remove(object, keys[keys.len() - 1]);
        }
    }
    let holder = crate::untyped::content_holder(&mut entry);
    // Pi's interface and extensions rely on the shape of these.
    if keys.iter().take(2).any(|&key| key == "details") {
        json::remove(holder, "details");
    }
    if let Some(blocks) = holder.get_mut("content").and_then(Value::as_array_mut) {
        blocks.retain(is_usable);
    }
    entry
}

fn is_usable(block: &Value) -> bool {
    match text(&block["type"]) {
        key @ ("text" | "thinking") => !text(&block[key]).is_empty(),
        "toolCall" => block["id"].is_string() && block["name"].is_string(),
        "image" => block["data"].is_string() && block["mimeType"].is_string(),
        _ => false,
    }
}

/// The entry that a head makes, if anything in it can be read.
pub(crate) fn from_head(head: &Head) -> Option<Value> {
    let mut entry = trusted_part(head, END_LOST);
    if matches!(text(&entry["type"]), "compaction" | "branch_summary") {
        return summary_from(entry);
    }
    if !matches!(text(&entry["type"]), "message" | "custom_message") {
        return None;
    }
    let holder = crate::untyped::content_holder(&mut entry);
    if holder["role"] == "bashExecution" {
        holder.get("command")?;
        if !text(&holder["output"]).contains(END_LOST) {
            holder["output"] = format!("{}\n{END_LOST}", text(&holder["output"])).into();
        }
        return Some(entry);
    }
    let is_only_the_mark = |block: &Value| text(block.get("text").unwrap_or(&block["thinking"])).trim() == END_LOST;
    let is_readable = match &holder["content"] {
        Value::String(prompt) => prompt.trim() != END_LOST,
        content => !json::items(content).iter().all(is_only_the_mark),
    };
    // Half of a system prompt would take the place of a whole one.
    let has_role = holder["role"].as_str().map_or(holder["type"] == "custom_message", |role| role != "system");
    (is_readable && has_role).then(|| marked(entry, END_LOST))
}

fn summary_from(mut entry: Value) -> Option<Value> {
    let summary = entry["summary"].as_str().filter(|summary| summary.trim() != END_LOST)?.to_owned();
    let has_boundary = entry.get("firstKeptEntryId").or(entry.get("firstKeptEntryIndex")).is_some();
    if entry["type"] == "branch_summary" {
        return Some(entry);
    }
    if has_boundary {
        // Pi exits without this number, which it only displays.
        entry["tokensBefore"] = entry.get("tokensBefore").cloned().unwrap_or(0.into());
        return Some(entry);
    }
    // Half of a summary must not take the place of the history, which is all still there.
    json::remove(&mut entry, "summary");
    let content = format!("[pisess: this was to be a summary of the conversation so far.]\n{summary}");
    json::merge(&mut entry, json!({ "type": "custom_message", "customType": "pisess.summary", "content": content }));
    Some(marked(entry, END_LOST))
}

/// The message in a tail, whether or not its key survives.
fn message_in(tail: &Value) -> Option<&Value> {
    let message = tail.get("message").unwrap_or(&tail[LOST_KEY]);
    (message["timestamp"].is_number() || message["role"].is_string()).then_some(message)
}

/// The role that the fields of a message leave no doubt of.
fn role_of(message: &Value) -> Option<&str> {
    let has = |key: &str| message.get(key).is_some();
    let has_only_content =
        blocks_in(message).is_some() && message.as_object()?.len() <= 2 + usize::from(has("content"));
    match message["role"].as_str() {
        Some(role) => Some(role),
        None if has("stopReason") => Some("assistant"),
        None if has("isError") => Some("toolResult"),
        None if has_only_content => Some("user"),
        None => None,
    }
}

fn blocks_in(message: &Value) -> Option<&Vec<Value>> {
    message.get("content").unwrap_or(&message[LOST_KEY]).as_array()
}

/// The blocks that can be read in the message of a tail. The first may have lost its start.
fn readable_blocks(message: &Value) -> Vec<Value> {
    if let Value::String(prompt) = &message["content"] {
        return vec![text_block(prompt.as_str())];
    }
    let mut blocks = Vec::new();
    for block in blocks_in(message).into_iter().flatten() {
        let readable = readable_block(block, message);
        if is_usable(&readable) {
            blocks.push(readable);
        } else {
            blocks.extend(remains_of_a_call(block));
        }
    }
    blocks
}

/// A call that has lost its id or its name is no call. The strings in its arguments stay, as text.
fn remains_of_a_call(block: &Value) -> Vec<Value> {
    let arguments = block.get("arguments").unwrap_or(&block[LOST_KEY]);
    let mut pending = Vec::from_iter(arguments.is_object().then_some(arguments));
    let mut blocks = Vec::new();
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) if !text.trim().is_empty() => blocks.push(text_block(text.as_str())),
            Value::Array(items) => pending.extend(items.iter().rev()),
            Value::Object(fields) => pending.extend(fields.values().rev()),
            _ => {}
        }
    }
    if !blocks.is_empty() {
        blocks.insert(0, text_block(CALL_LOST));
    }
    blocks
}

/// A block of a tail's message, with the type that its fields show if it has lost its start.
fn readable_block(block: &Value, message: &Value) -> Value {
    let mut block = block.clone();
    let Some(cut) = json::remove(&mut block, LOST_KEY) else { return block };
    // The last string of a block may also be a signature, an image, or a type.
    let last = text(&cut);
    let is_base64 = last.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte));
    let is_json = ["\"}", "]}", "}]"].iter().any(|end| last.ends_with(end));
    let is_signature = message.get("stopReason").is_some() && (is_base64 || is_json);
    let types = ["text", "image/png", "image/jpeg", "image/gif", "image/webp"];
    let is_code = is_signature || (is_base64 && last.len() > 200) || types.iter().any(|kind| kind.ends_with(last));
    let has = |key: &str| block.get(key).is_some();
    if has("text") {
        text_block(block["text"].take())
    } else if has("thinking") || has("thinkingSignature") {
        json!({ "type": "thinking", "thinking": block.get("thinking").unwrap_or(&cut) })
    } else if has("id") && has("arguments") {
        block["type"] = "toolCall".into();
        block
    } else if has("textSignature") || (block == json!({}) && !is_code) {
        text_block(cut)
    } else {
        Value::Null
    }
}

/// Gives `object` the fields of `tail` that it lacks and that are whole.
fn add_whole_fields(object: &mut Value, tail: &Value) {
    for (key, value) in tail.as_object().into_iter().flatten() {
        if key != LOST_KEY && object.get(key).is_none() {
            object[key] = value.clone();
        }
    }
}

/// The entry that a tail makes by itself, if anything in it can be read. It may have no id and no parent.
pub(crate) fn from_tail(tail: &Value) -> Option<Value> {
    let message = message_in(tail)?;
    let mut entry = json!({ "type": "message" });
    add_whole_fields(&mut entry, tail);
    if entry.get("timestamp").is_none() {
        entry["timestamp"] = time::iso(time::of(&message["timestamp"])?).into();
    }
    let is_whole = message.get(LOST_KEY).is_none();
    if is_whole && (entry["id"].is_string() || !message["content"].is_array()) {
        // Only the fields around the message were hit.
        entry["message"] = message.clone();
        return Some(entry);
    }
    let mut blocks = readable_blocks(message);
    if blocks.is_empty() {
        return None;
    }
    // Even above whole content, since where the entry belongs is a guess, and others may have gone before it.
    blocks.insert(0, text_block(START_LOST));
    entry["message"] = json!({ "role": role_of(message)?, "content": blocks });
    add_whole_fields(&mut entry["message"], message);
    Some(marked(entry, START_LOST))
}

/// Whether anything shows that a head and a tail are parts of two entries.
pub(crate) fn contradict(head: &Head, tail: &Value) -> bool {
    let repeats = |first: &Value, second: &Value| {
        second.as_object().into_iter().flatten().any(|(key, _)| first.get(key).is_some())
    };
    let own = &head.value["message"];
    let Some(message) = message_in(tail) else { return repeats(&head.value, tail) };
    let has_other_role = role_of(message).zip(own["role"].as_str()).is_some_and(|(role, own)| role != own);
    let has_other_type = head.value["type"].as_str().is_some_and(|kind| kind != "message");
    let is_later = own.is_object() && is_older_than(&head.value, message);
    repeats(&head.value, tail) || repeats(own, message) || has_other_role || has_other_type || is_later
}

/// A message is made before its entry is written, and the next one after that.
fn is_older_than(entry: &Value, message: &Value) -> bool {
    let written = time::of(&entry["timestamp"]);
    written.is_some() && time::of(&message["timestamp"]) > written
}

pub(crate) fn is_older_than_its_message(entry: &Value) -> bool {
    is_older_than(entry, &entry["message"])
}

/// One entry from a line whose two ends are known to belong together.
pub(crate) fn from_both_ends(line: &[u8], head: &Head, tail: &Value) -> Option<Value> {
    if is_cut_in_text(head)
        && goes_on_alike(head, tail)
        && let Some(entry) = json::parse(&with_gaps_marked(line))
    {
        return Some(marked(entry, PART_LOST));
    }
    let mut entry = trusted_part(head, PART_LOST);
    let Some(message) = message_in(tail).filter(|_| entry["message"]["role"].is_string()) else {
        // The head has little or nothing of a message, so it only adds its fields to what the tail makes.
        let mut whole = from_tail(tail).or_else(|| from_head(head))?;
        json::remove(&mut entry, "message");
        if whole["type"] == "message" {
            json::merge(&mut whole, entry);
        } else {
            add_whole_fields(&mut whole, tail);
        }
        return Some(whole);
    };
    let own = &mut entry["message"];
    let mut blocks = readable_blocks(own);
    if !blocks.iter().any(|block| text(&block["text"]).contains(PART_LOST)) {
        blocks.push(text_block(PART_LOST));
    }
    blocks.extend(readable_blocks(message));
    own["content"] = blocks.into();
    add_whole_fields(own, message);
    add_whole_fields(&mut entry, tail);
    Some(marked(entry, PART_LOST))
}

/// Whether a tail starts in the kind of block in which a head breaks off. Text must not run on into an image's data.
fn goes_on_alike(head: &Head, tail: &Value) -> bool {
    let [.., "content", "", kind] = keys_to_the_cut(head)[..] else { return true };
    let Some(message) = message_in(tail) else { return true };
    let first = blocks_in(message).and_then(|blocks| blocks.first());
    first.is_some_and(|block| readable_block(block, message)["type"] == kind)
}

/// The line with a mark in place of each run of NULs. It is JSON only if each lay inside a string.
fn with_gaps_marked(line: &[u8]) -> Vec<u8> {
    let parts: Vec<&[u8]> = line.split(|&byte| byte == 0).filter(|part| !part.is_empty()).collect();
    let mut marked = Vec::with_capacity(line.len());
    for (place, &part) in parts.iter().enumerate() {
        if place == 0 {
            marked.extend(trim_cut_end(part));
            continue;
        }
        marked.extend(format!("\\n{PART_LOST}\\n").bytes());
        // A quote that a bracket or a comma follows ends the string. Any other has lost its backslash.
        let ends_the_string = matches!(part, [b'"', b'}' | b']' | b',', ..]);
        let part = if ends_the_string { part } else { trim_cut_start(part) };
        marked.extend(if place + 1 == parts.len() { part } else { trim_cut_end(part) });
    }
    marked
}

/// Makes sure that `mark` stands in the entry's own text, and not only in thinking or in a call.
fn marked(mut entry: Value, mark: &str) -> Value {
    if entry["type"] == "custom_message" {
        entry["display"] = true.into();
    }
    let holder = crate::untyped::content_holder(&mut entry);
    match holder.get_mut("content") {
        Some(Value::String(prompt)) if !prompt.contains(mark) => *prompt += &format!("\n{mark}"),
        Some(Value::Array(blocks)) => {
            // A signature no longer fits what it signed.
            *blocks = without_state(blocks);
            blocks.retain(|block| !text(&block["data"]).contains(mark));
            if !blocks.iter().any(|block| text(&block["text"]).contains(mark)) {
                let first_call = blocks.iter().position(|block| block["type"] == "toolCall");
                blocks.insert(first_call.unwrap_or(blocks.len()), text_block(mark));
            }
            shape::mend(crate::message::Entry::of_mut(&mut entry), Defects::ARGUMENTS);
        }
        _ => {}
    }
    entry
}

/// The text of the prompt that a head is the start of.
pub(crate) fn prompt_in(head: &Head) -> Option<String> {
    let message = Some(&head.value["message"]).filter(|message| message["role"] == "user")?;
    let prompt = crate::untyped::joined_text(&message["content"]);
    Some(prompt).filter(|prompt| !prompt.trim().is_empty())
}
