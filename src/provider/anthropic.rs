//! Anthropic Messages.

use serde_json::{Value, json};

use super::adapt::without_images;
use super::draft::{Draft, append};
use super::{Protocol, Untyped, images_in, is_blank, thinking_budget, turns};
use crate::config::{TargetModel, ThinkingLevel, thinks_adaptively};
use crate::json::{self, text};
use crate::session::limits::plain_id;
use crate::untyped::joined_text;
use crate::untyped::text_block;

pub(super) const PROTOCOL: Protocol = Protocol {
    path: |_| "/v1/messages".to_owned(),
    encode,
    adapt_id: |_, id, _| plain_id(id, 64),
    decode,
    recognises: |event| {
        matches!(text(&event["type"]), "message" | "message_start" | "content_block_start" | "content_block_delta")
            || event["content"].is_array()
    },
};

const SMALLEST_BUDGET: u64 = 1024;

fn encode(target: &TargetModel, conversation: Untyped, max_tokens: u64) -> Value {
    let mut messages: Vec<Value> =
        turns(&conversation.messages).filter_map(|(role, run)| turn(target, role, run)).collect();
    // The cache looks back only 20 blocks from a mark, so the end of what it already holds gets one too.
    let mut replies = (1..messages.len()).rev().filter(|&at| messages[at]["role"] == "assistant");
    let cached = conversation
        .cached_replies_ago
        .checked_sub(1)
        .filter(|&skipped| skipped > 0)
        .and_then(|skipped| replies.nth(skipped));
    for end in cached.into_iter().chain([messages.len()]) {
        let is_final = end == messages.len();
        let Some(message) = messages[..end].last_mut().filter(|message| message["role"] == "user") else { continue };
        if is_final && message["content"].is_string() {
            message["content"] = json!([text_block(message["content"].take())]);
        }
        json::items_mut(message, "content").last_mut().into_iter().for_each(mark_for_cache);
    }
    let mut body = json!({ "model": target.model, "max_tokens": max_tokens, "stream": true });
    if !conversation.system.trim().is_empty() {
        body["system"] = json!([text_block(conversation.system)]);
        mark_for_cache(&mut body["system"][0]);
    }
    let mut tools: Vec<Value> = conversation.tools.iter().map(tool).collect();
    tools
        .last_mut()
        .filter(|_| target.compat("supportsCacheControlOnTools") != Some(false))
        .into_iter()
        .for_each(mark_for_cache);
    if !tools.is_empty() {
        body["tools"] = tools.into();
    }
    json::merge(&mut body, thinking(target, &messages, max_tokens));
    body["messages"] = messages.into();
    body
}

pub(super) fn mark_for_cache(block: &mut Value) {
    block["cache_control"] = json!({ "type": "ephemeral" });
}

/// The `anthropic-beta` header that a body needs.
pub(super) fn beta_for(body: &Value) -> Option<&'static str> {
    match &body["thinking"] {
        thinking if thinking["block_binding"].is_object() => Some("thinking-binding-controls-2026-08-01"),
        thinking if thinking["type"] == "enabled" => Some("interleaved-thinking-2025-05-14"),
        _ => None,
    }
}

fn thinking(target: &TargetModel, messages: &[Value], max_tokens: u64) -> Value {
    let disabled = json!({ "thinking": { "type": "disabled" } });
    if !target.reasons() {
        return json!({});
    }
    if target.thinking == ThinkingLevel::Off {
        return disabled;
    }
    if thinks_adaptively(&target.facts) {
        let effort =
            target.mapped_effort().unwrap_or(target.thinking.clamp(ThinkingLevel::Low, ThinkingLevel::High).name());
        let mut fields = json!({ "thinking": { "type": "adaptive", "display": "summarized" }, "output_config": { "effort": effort } });
        if target.compat("supportsMidConvoEffort") == Some(true) {
            fields["thinking"]["block_binding"] = json!({ "prefix_mismatch_behavior": "drop_block" });
        }
        return fields;
    }
    // With a budget, a tool loop that is under way must have begun with thinking.
    let is_prompt = |message: &Value| message["role"] == "user" && message["content"][0]["type"] != "tool_result";
    let open_loop = messages.get(messages.iter().rposition(is_prompt).map_or(0, |prompt| prompt + 1));
    let budget = thinking_budget(target.thinking).min(max_tokens.saturating_sub(SMALLEST_BUDGET));
    if budget < SMALLEST_BUDGET
        || open_loop.is_some_and(|reply| !text(&reply["content"][0]["type"]).ends_with("thinking"))
    {
        return disabled;
    }
    json!({ "thinking": { "type": "enabled", "budget_tokens": budget, "display": "summarized" } })
}

fn tool(tool: &Value) -> Value {
    let mut schema = json!({ "type": "object", "properties": {}, "required": [] });
    for key in ["properties", "required", "additionalProperties", "$schema", "$defs", "definitions"] {
        tool["parameters"].get(key).into_iter().for_each(|value| schema[key] = value.clone());
    }
    json!({ "name": tool["name"], "description": tool["description"], "input_schema": schema })
}

fn turn(target: &TargetModel, role: &str, run: &[Value]) -> Option<Value> {
    let content = match (role, &run[0]["content"]) {
        ("toolResult", _) => results(target, run),
        (_, prompt @ Value::String(_)) => {
            return (!is_blank(prompt)).then(|| json!({ "role": role, "content": prompt }));
        }
        (_, blocks) => json::items(blocks).iter().filter_map(|stored| block(target, stored)).collect(),
    };
    let mut turn = json!({ "role": if role == "assistant" { role } else { "user" } });
    turn["content"] = Some(content).filter(|content| !content.is_empty())?.into();
    Some(turn)
}

fn block(target: &TargetModel, block: &Value) -> Option<Value> {
    let signature = &block["thinkingSignature"];
    Some(match text(&block["type"]) {
        "text" if !is_blank(&block["text"]) => text_block(text(&block["text"])),
        "image" => {
            json!({ "type": "image", "source": { "type": "base64", "media_type": block["mimeType"], "data": block["data"] } })
        }
        "toolCall" => {
            json!({ "type": "tool_use", "id": block["id"], "name": block["name"], "input": block["arguments"] })
        }
        "thinking" if block["redacted"] == true => json!({ "type": "redacted_thinking", "data": signature }),
        "thinking" if !is_blank(signature) || target.compat("allowEmptySignature") == Some(true) => {
            json!({ "type": "thinking", "thinking": block["thinking"], "signature": text(signature) })
        }
        "thinking" if !is_blank(&block["thinking"]) => text_block(text(&block["thinking"])),
        _ => return None,
    })
}

fn results(target: &TargetModel, run: &[Value]) -> Vec<Value> {
    let (mut blocks, mut moved) = (Vec::new(), Vec::new());
    for result in run {
        let (is_error, has_images) = (result["isError"] == true, images_in(result).next().is_some());
        let stored = json::items(&result["content"]);
        let content = if is_error && has_images {
            // An error may hold only text, so its images follow the results.
            let (id, tool) = (text(&result["toolCallId"]), text(&result["toolName"]));
            moved.push(text_block(format!("Images from the error result of tool call {id} ({tool}):")));
            moved.extend(images_in(result).filter_map(|image| block(target, image)));
            joined_text(&without_images(stored, "(image attached after the tool results)").into()).into()
        } else if has_images {
            let parts: Vec<Value> = stored.iter().filter_map(|part| block(target, part)).collect();
            let caption = parts.iter().all(|part| part["type"] != "text").then(|| text_block("(see attached image)"));
            caption.into_iter().chain(parts).collect()
        } else {
            let output = Value::from(joined_text(&result["content"]));
            if is_error && is_blank(&output) { "(no tool output)".into() } else { output }
        };
        let mut answer = json!({ "type": "tool_result", "tool_use_id": result["toolCallId"] });
        answer["content"] = content;
        result
            .get("isError")
            .filter(|flag| flag.is_boolean())
            .into_iter()
            .for_each(|flag| answer["is_error"] = flag.clone());
        blocks.push(answer);
    }
    blocks.append(&mut moved);
    blocks
}

fn decode(draft: &mut Draft, event: &Value) {
    let (name, delta, begun) = (&event["index"].to_string(), &event["delta"], &event["content_block"]);
    match (text(&event["type"]), text(&begun["type"]), text(&delta["type"])) {
        ("message_start", ..) => {
            draft.response_id = event["message"]["id"].clone();
            count(draft, &event["message"]["usage"]);
        }
        (_, "text", _) => draft.extend(name, "text", &begun["text"]),
        (_, "thinking", _) => {
            draft.block(name, "thinking")["thinkingSignature"] = text(&begun["signature"]).into();
            draft.extend(name, "thinking", &begun["thinking"]);
        }
        (_, "redacted_thinking", _) => {
            json::merge(draft.block(name, "thinking"), json!({ "thinkingSignature": begun["data"], "redacted": true }));
        }
        (_, "tool_use", _) => {
            let call = draft.block(name, "toolCall");
            (call["id"], call["name"]) = (text(&begun["id"]).into(), text(&begun["name"]).into());
            if begun["input"].as_object().is_some_and(|input| !input.is_empty()) {
                call["arguments"] = begun["input"].clone();
            }
        }
        (.., "text_delta") => draft.extend(name, "text", &delta["text"]),
        (.., "thinking_delta") => draft.extend(name, "thinking", &delta["thinking"]),
        (.., "input_json_delta") => draft.extend(name, "toolCall", &delta["partial_json"]),
        (.., "signature_delta") => {
            append(&mut draft.block(name, "thinking")["thinkingSignature"], text(&delta["signature"]))
        }
        ("message_delta", ..) => {
            count(draft, &event["usage"]);
            let Some(reason) = delta["stop_reason"].as_str() else { return };
            let stop = match reason {
                "end_turn" | "stop_sequence" | "pause_turn" | "tool_use" => Some("stop"),
                "max_tokens" => Some("length"),
                _ => None,
            };
            draft.stop = Some((reason.to_owned(), stop));
        }
        ("message_stop", ..) => draft.is_whole = draft.stop.is_some(),
        _ => {}
    }
}

fn count(draft: &mut Draft, usage: &Value) {
    draft.count(&[
        ("input", &usage["input_tokens"]),
        ("output", &usage["output_tokens"]),
        ("cacheRead", &usage["cache_read_input_tokens"]),
        ("cacheWrite", &usage["cache_creation_input_tokens"]),
        ("cacheWrite1h", &usage["cache_creation"]["ephemeral_1h_input_tokens"]),
        ("reasoning", &usage["output_tokens_details"]["thinking_tokens"]),
    ]);
}
