//! The body of a request in Anthropic Messages.

use serde_json::{Value, json};

use crate::config::{Compat, Target, Thinking};
use crate::json::{self, text};
use crate::message::{Block, BlockKind, Call, Message, Signature, Tool, ToolResult};
use crate::provider::Conversation;
use crate::provider::content::{
    NO_OUTPUT, SEE_IMAGE, SentTurn, has_images, is_blank, is_sent_as_error, is_text_part, mark_for_cache, message_from,
    text_part, turns, without_images,
};
use crate::provider::tokens::thinking_budget;

/// Anthropic takes no smaller budget for thinking.
const SMALLEST_BUDGET: u64 = 1024;
/// The tokens of a reply that are kept for what follows its thinking.
const ROOM_FOR_ANSWER: u64 = 1024;
/// The parts of a tool's schema that are sent.
const SCHEMA_FIELDS: [&str; 6] = ["properties", "required", "additionalProperties", "$schema", "$defs", "definitions"];

#[derive(Clone, Copy, PartialEq)]
enum AnthropicTurnKind {
    Prompt,
    Reply,
    Results,
}

/// One of the `messages` of a request.
struct AnthropicTurn {
    kind: AnthropicTurnKind,
    /// A string that is not blank, or a list that is not empty.
    content: Value,
}

impl AnthropicTurn {
    fn is_reply(&self) -> bool {
        self.kind == AnthropicTurnKind::Reply
    }

    fn starts_with_thinking(&self) -> bool {
        matches!(text(&self.content[0]["type"]), "thinking" | "redacted_thinking")
    }

    /// Only a block can be marked, so content that is a string gets no mark.
    fn mark_for_cache(&mut self) {
        if let Some(last) = self.content.as_array_mut().and_then(|blocks| blocks.last_mut()) {
            mark_for_cache(last);
        }
    }

    fn into_json(self) -> Value {
        let role = if self.is_reply() { "assistant" } else { "user" };
        message_from(role, self.content)
    }
}

pub(super) fn body(target: &Target, conversation: &Conversation, max_tokens: u64) -> Value {
    let mut history: Vec<_> = turns(&conversation.messages).filter_map(|turn| convert_turn(target, turn)).collect();
    mark_cached_part(&mut history, conversation.cached_replies_ago);
    mark_end(&mut history);

    let mut body = json!({ "model": target.model, "max_tokens": max_tokens, "stream": true });
    if !conversation.system.trim().is_empty() {
        let mut system = text_part(conversation.system.as_str());
        mark_for_cache(&mut system);
        body["system"] = vec![system].into();
    }
    let mut tools: Vec<Value> = conversation.tools.iter().map(convert_tool).collect();
    if let Some(last) = tools.last_mut() {
        if target.facts.compat(Compat::SupportsCacheControlOnTools).unwrap_or(true) {
            mark_for_cache(last);
        }
        body["tools"] = tools.into();
    }
    if target.facts.can_reason() {
        json::merge(&mut body, thinking_fields(target, &history, max_tokens));
    }
    body["messages"] = history.into_iter().map(AnthropicTurn::into_json).collect();
    body
}

/// The `anthropic-beta` header that a body needs.
pub(super) fn beta_needed_by(body: &Value) -> Option<&'static str> {
    let thinking = &body["thinking"];
    if thinking["block_binding"].is_object() {
        Some("thinking-binding-controls-2026-08-01")
    } else if thinking["type"] == "enabled" {
        Some("interleaved-thinking-2025-05-14")
    } else {
        None
    }
}

/// The cache looks back only 20 blocks from a mark. So if what it already holds ended more than one reply ago, the
/// end of that gets a mark too.
fn mark_cached_part(history: &mut [AnthropicTurn], cached_replies_ago: usize) {
    if cached_replies_ago <= 1 {
        return;
    }
    let mut replies = (1..history.len()).rev().filter(|&place| history[place].is_reply());
    let Some(reply) = replies.nth(cached_replies_ago - 1) else { return };
    let last_cached = &mut history[reply - 1];
    if !last_cached.is_reply() {
        last_cached.mark_for_cache();
    }
}

/// Has the whole request cached, for the next one to start from.
fn mark_end(history: &mut [AnthropicTurn]) {
    let Some(last) = history.last_mut().filter(|last| !last.is_reply()) else { return };
    if last.content.is_string() {
        last.content = vec![text_part(last.content.take())].into();
    }
    last.mark_for_cache();
}

fn thinking_fields(target: &Target, history: &[AnthropicTurn], max_tokens: u64) -> Value {
    let disabled = json!({ "thinking": { "type": "disabled" } });
    if !target.is_asked_to_think() {
        return disabled;
    }
    if target.facts.thinks_adaptively() {
        return adaptive_thinking_fields(target);
    }
    let budget = thinking_budget(target.thinking).min(max_tokens.saturating_sub(ROOM_FOR_ANSWER));
    if budget < SMALLEST_BUDGET || is_in_loop_begun_without_thinking(history) {
        return disabled;
    }
    json!({ "thinking": { "type": "enabled", "budget_tokens": budget, "display": "summarized" } })
}

fn adaptive_thinking_fields(target: &Target) -> Value {
    let mut thinking = json!({ "type": "adaptive", "display": "summarized" });
    if target.facts.is_on(Compat::SupportsMidConvoEffort) {
        thinking["block_binding"] = json!({ "prefix_mismatch_behavior": "drop_block" });
    }
    let usual_effort = target.thinking.clamp(Thinking::Low, Thinking::High).name();
    let effort = target.own_word_for_level().unwrap_or(usual_effort);
    json!({ "thinking": thinking, "output_config": { "effort": effort } })
}

/// With a budget, Anthropic demands that a tool loop which is under way began with thinking.
fn is_in_loop_begun_without_thinking(history: &[AnthropicTurn]) -> bool {
    let last_prompt = history.iter().rposition(|turn| turn.kind == AnthropicTurnKind::Prompt);
    let start_of_loop = last_prompt.map_or(0, |prompt| prompt + 1);
    history.get(start_of_loop).is_some_and(|first| !first.starts_with_thinking())
}

fn convert_tool(tool: &Tool) -> Value {
    let mut schema = json!({ "type": "object", "properties": {}, "required": [] });
    for field in SCHEMA_FIELDS {
        if let Some(value) = tool.parameters().get(field) {
            schema[field] = value.clone();
        }
    }
    json!({ "name": tool.name(), "description": tool.description(), "input_schema": schema })
}

/// `None` for a turn that has nothing to send.
fn convert_turn(target: &Target, turn: SentTurn) -> Option<AnthropicTurn> {
    let (kind, content) = match turn {
        SentTurn::Prompt(prompt) => (AnthropicTurnKind::Prompt, convert_content(target, prompt)?),
        SentTurn::Reply(reply) => (AnthropicTurnKind::Reply, convert_content(target, reply)?),
        SentTurn::Results(results) => (AnthropicTurnKind::Results, convert_results(target, &results).into()),
    };
    Some(AnthropicTurn { kind, content })
}

fn convert_content(target: &Target, message: &Message) -> Option<Value> {
    if let Some(bare) = message.content().as_str() {
        return if is_blank(bare) { None } else { Some(bare.into()) };
    }
    let blocks: Vec<Value> = message.blocks().filter_map(|block| convert_block(target, block)).collect();
    if blocks.is_empty() { None } else { Some(blocks.into()) }
}

fn convert_block(target: &Target, block: &Block) -> Option<Value> {
    match block.kind() {
        BlockKind::Text => as_text(block),
        BlockKind::Thinking => convert_thinking(target, block),
        BlockKind::Call => block.as_call().map(convert_call),
        BlockKind::Image => Some(convert_image(block)),
        BlockKind::Other => None,
    }
}

/// Anthropic refuses a text block that is blank.
fn as_text(block: &Block) -> Option<Value> {
    block.prose().filter(|prose| !is_blank(prose)).map(text_part)
}

fn convert_thinking(target: &Target, block: &Block) -> Option<Value> {
    if block.is_redacted() {
        return Some(json!({ "type": "redacted_thinking", "data": block.signature_json(Signature::Thinking) }));
    }
    let signature = block.signature(Signature::Thinking);
    if is_blank(signature) && !target.facts.is_on(Compat::AllowEmptySignature) {
        return as_text(block);
    }
    Some(json!({ "type": "thinking", "thinking": block.thinking_json(), "signature": signature }))
}

fn convert_call(call: &Call) -> Value {
    json!({ "type": "tool_use", "id": call.id(), "name": call.name_json(), "input": call.arguments() })
}

fn convert_image(image: &Block) -> Value {
    json!({
        "type": "image",
        "source": { "type": "base64", "media_type": image.mime_type_json(), "data": image.image_data_json() },
    })
}

fn convert_results(target: &Target, results: &[&ToolResult]) -> Vec<Value> {
    let mut blocks = Vec::new();
    for result in results {
        let mut block = json!({ "type": "tool_result", "tool_use_id": result.call_id_json() });
        block["content"] = result_content(target, result);
        if let Some(is_error) = result.error_flag().as_bool() {
            block["is_error"] = is_error.into();
        }
        blocks.push(block);
    }
    // An error may hold only text, so its images follow the results.
    for result in results {
        if is_sent_as_error(result) && has_images(result) {
            let tool = result.tool_name().unwrap_or_default();
            let caption = format!("Images from the error result of tool call {} ({tool}):", result.call_id());
            blocks.push(text_part(caption));
            blocks.extend(result.as_message().images().map(convert_image));
        }
    }
    blocks
}

fn result_content(target: &Target, result: &ToolResult) -> Value {
    let message = result.as_message();
    let is_error = is_sent_as_error(result);
    if !has_images(result) {
        let output = message.joined_text();
        return if is_error && is_blank(&output) { NO_OUTPUT.into() } else { output.into() };
    }
    if is_error {
        let mut text_only = Message::default();
        text_only.set_content(without_images(message.blocks().cloned(), "(image attached after the tool results)"));
        return text_only.joined_text().into();
    }
    let mut parts: Vec<Value> = message.blocks().filter_map(|block| convert_block(target, block)).collect();
    if !parts.iter().any(is_text_part) {
        parts.insert(0, text_part(SEE_IMAGE));
    }
    parts.into()
}
