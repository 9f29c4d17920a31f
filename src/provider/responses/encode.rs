//! The body of a request in OpenAI Responses.

use serde_json::{Value, json};

use super::LONGEST_ID;
use crate::config::{Compat, Target};
use crate::json;
use crate::message::{Block, BlockKind, Call, Message, Role, Signature, Tool, ToolResult};
use crate::provider::Conversation;
use crate::provider::call_ids::short_hash;
use crate::provider::content::{NO_OUTPUT, convert_blocks, data_url, has_images, is_blank, message_from, result_text};

/// OpenAI takes no smaller cap on a reply.
const SMALLEST_REPLY_CAP: u64 = 16;

pub(super) fn body(target: &Target, conversation: &Conversation, max_tokens: u64) -> Value {
    let mut body = json!({ "model": target.model, "stream": true, "store": false });
    if target.facts.compat(Compat::SupportsMaxOutputTokens).unwrap_or(true) {
        body["max_output_tokens"] = max_tokens.max(SMALLEST_REPLY_CAP).into();
    }
    if target.facts.takes_cache_key() {
        body["prompt_cache_key"] = conversation.cache_key.as_str().into();
    }
    if !conversation.tools.is_empty() {
        body["tools"] = conversation.tools.iter().map(|tool| convert_tool(target, tool)).collect();
    }
    if target.facts.can_reason() {
        body["reasoning"] = json!({ "effort": target.openai_effort() });
    }
    if target.is_asked_to_think() {
        body["reasoning"]["summary"] = "auto".into();
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    body["input"] = input_items(target, conversation).into();
    body
}

fn convert_tool(target: &Target, tool: &Tool) -> Value {
    let mut function = json!({
        "type": "function",
        "name": tool.name(),
        "description": tool.description(),
        "parameters": tool.parameters(),
    });
    if target.facts.compat(Compat::SupportsStrictMode).unwrap_or(target.provider == "openai") {
        function["strict"] = false.into();
    }
    function
}

fn input_items(target: &Target, conversation: &Conversation) -> Vec<Value> {
    let mut input = Vec::new();
    if !conversation.system.is_empty() {
        let knows_developer = target.facts.compat(Compat::SupportsDeveloperRole).unwrap_or(true);
        let role = if target.facts.can_reason() && knows_developer { "developer" } else { "system" };
        input.push(message_from(role, conversation.system.as_str()));
    }
    // Only the messages that send something are numbered.
    let mut message_number = 0;
    for message in &conversation.messages {
        let items = convert_message(message, message_number);
        if !items.is_empty() {
            message_number += 1;
        }
        input.extend(items);
    }
    input
}

fn convert_message(message: &Message, message_number: usize) -> Vec<Value> {
    if let Some(result) = message.as_result() {
        return vec![convert_result(result)];
    }
    if message.role() == Role::Assistant {
        return convert_reply(message, message_number);
    }
    let parts = convert_blocks(message, convert_input_block);
    if parts.is_empty() { Vec::new() } else { vec![message_from("user", parts)] }
}

fn convert_input_block(block: &Block) -> Option<Value> {
    match block.kind() {
        BlockKind::Text => Some(json!({ "type": "input_text", "text": block.text_json() })),
        BlockKind::Image => Some(convert_image(block)),
        _ => None,
    }
}

fn convert_image(image: &Block) -> Value {
    json!({ "type": "input_image", "detail": "auto", "image_url": data_url(image) })
}

fn convert_result(result: &ToolResult) -> Value {
    let call_id = result.call_id().split('|').next();
    let mut item = json!({ "type": "function_call_output", "call_id": call_id });
    item["output"] = result_output(result);
    item
}

fn result_output(result: &ToolResult) -> Value {
    if !has_images(result) {
        return result_text(result, NO_OUTPUT).into();
    }
    let mut parts = Vec::new();
    let caption = result.as_message().joined_text();
    if !is_blank(&caption) {
        parts.push(json!({ "type": "input_text", "text": caption }));
    }
    parts.extend(result.as_message().images().map(convert_image));
    parts.into()
}

fn convert_reply(reply: &Message, message_number: usize) -> Vec<Value> {
    let mut items = Vec::new();
    let mut text_number = 0;
    for block in reply.blocks() {
        if let Some(call) = block.as_call() {
            items.push(convert_call(call));
        } else if block.kind() == BlockKind::Text {
            items.push(convert_reply_text(block, message_number, text_number));
            text_number += 1;
        } else if block.kind() == BlockKind::Thinking {
            // The signature is the whole item, as it came.
            if let Some(item) = json::parse(block.signature(Signature::Thinking).as_bytes()) {
                items.push(item);
            }
        }
    }
    // Reasoning is refused without the item that it led to.
    while items.last().is_some_and(|last| last["type"] == "reasoning") {
        items.pop();
    }
    items
}

/// The numbers make an id for an item whose own is not known.
fn convert_reply_text(block: &Block, message_number: usize, text_number: usize) -> Value {
    // The signature is the item's id, or an object with that and its phase.
    let signature = block.signature(Signature::Text);
    let parsed = json::parse(signature.as_bytes()).unwrap_or_default();
    let id = match parsed["id"].as_str().unwrap_or(signature) {
        "" if text_number == 0 => format!("msg_pi_{message_number}"),
        "" => format!("msg_pi_{message_number}_{text_number}"),
        id if id.len() > LONGEST_ID => format!("msg_{}", short_hash(id)),
        id => id.to_owned(),
    };
    let mut item = json!({
        "type": "message",
        "role": "assistant",
        "content": [{ "type": "output_text", "text": block.text_json(), "annotations": [] }],
        "status": "completed",
        "id": id,
    });
    if let Some(phase) = parsed.get("phase") {
        item["phase"] = phase.clone();
    }
    item
}

fn convert_call(call: &Call) -> Value {
    // As in Pi, anything after a second `|` is dropped.
    let mut ids = call.id().split('|');
    let call_id = ids.next();
    let item_id = ids.next();
    let mut item = json!({
        "type": "function_call",
        "call_id": call_id,
        "name": call.name_json(),
        "status": "completed",
        "arguments": json::stringify(call.arguments()),
    });
    if let Some(id) = item_id.filter(|id| id.starts_with("fc_")) {
        item["id"] = id.into();
    }
    item
}
