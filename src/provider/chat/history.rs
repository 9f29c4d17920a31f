//! The `messages` of a request in Chat Completions.

use serde_json::{Value, json};

use super::vendor;
use crate::config::{Compat, Target};
use crate::json::{self, text};
use crate::message::{Block, BlockKind, Call, Message, Signature, ToolResult};
use crate::provider::Conversation;
use crate::provider::content::{NO_OUTPUT, SentTurn, data_url, is_blank, message_from, result_text, text_part, turns};

pub(super) fn convert(target: &Target, conversation: &Conversation) -> Vec<Value> {
    let mut history = ChatHistory { target, messages: Vec::new() };
    if !conversation.system.is_empty() {
        history.messages.push(message_from(vendor::system_role(target), conversation.system.as_str()));
    }
    for turn in turns(&conversation.messages) {
        match turn {
            SentTurn::Prompt(prompt) => history.add_prompt(prompt),
            SentTurn::Reply(reply) => history.add_reply(reply),
            SentTurn::Results(results) => history.add_results(&results),
        }
    }
    history.messages
}

struct ChatHistory<'a> {
    target: &'a Target,
    messages: Vec<Value>,
}

impl ChatHistory<'_> {
    fn add_prompt(&mut self, prompt: &Message) {
        let content = match prompt.content() {
            Value::Array(_) => prompt.blocks().filter_map(convert_block).collect(),
            bare => bare.clone(),
        };
        self.add_user_content(content);
    }

    fn add_user_content(&mut self, content: Value) {
        let ends_in_result = self.messages.last().is_some_and(|last| last["role"] == "tool");
        if ends_in_result && self.target.facts.is_on(Compat::RequiresAssistantAfterToolResult) {
            self.messages.push(message_from("assistant", "I have processed the tool results."));
        }
        if !content.as_array().is_some_and(Vec::is_empty) {
            self.messages.push(message_from("user", content));
        }
    }

    fn add_results(&mut self, results: &[&ToolResult]) {
        let mut images = Vec::new();
        for result in results {
            let mut message = json!({ "role": "tool", "tool_call_id": result.call_id_json() });
            message["content"] = result_text(result, NO_OUTPUT).into();
            if self.target.facts.is_on(Compat::RequiresToolResultName) {
                message["name"] = result.tool_name_json().clone();
            }
            self.messages.push(message);
            images.extend(result.as_message().images().map(convert_image));
        }
        // A result can hold only text, so the images follow as if from the user.
        if !images.is_empty() {
            images.insert(0, text_part("Attached image(s) from tool result:"));
            self.add_user_content(images.into());
        }
    }

    /// A reply with neither text nor calls is left out.
    fn add_reply(&mut self, reply: &Message) {
        let texts = unless_blank(reply.blocks().map(Block::text_json));
        let thoughts = unless_blank(reply.blocks().map(Block::thinking_json));
        let calls: Vec<Value> = reply.calls().map(convert_call).collect();
        let sends_thinking_as_text = !thoughts.is_empty() && self.target.facts.is_on(Compat::RequiresThinkingAsText);
        if texts.is_empty() && calls.is_empty() && !sends_thinking_as_text {
            return;
        }

        let mut message;
        if sends_thinking_as_text {
            let mut parts = vec![text_part(thoughts.join("\n\n"))];
            parts.extend(texts.into_iter().map(text_part));
            message = message_from("assistant", parts);
        } else {
            message = message_from("assistant", self.reply_text(&texts));
            add_reasoning(&mut message, reply, &thoughts);
        }
        if !calls.is_empty() {
            message["tool_calls"] = calls.into();
        }
        if vendor::needs_reasoning_content(self.target) && message.get("reasoning_content").is_none() {
            message["reasoning_content"] = "".into();
        }
        self.messages.push(message);
    }

    /// The content of a reply. With no text it is null, unless the server refuses that.
    fn reply_text(&self, texts: &[&str]) -> Value {
        let refuses_null = self.target.facts.is_on(Compat::RequiresNonNullAssistantContent)
            || self.target.facts.is_on(Compat::RequiresAssistantAfterToolResult);
        if texts.is_empty() && !refuses_null { Value::Null } else { texts.concat().into() }
    }
}

fn unless_blank<'a>(fields: impl Iterator<Item = &'a Value>) -> Vec<&'a str> {
    fields.map(text).filter(|words| !is_blank(words)).collect()
}

/// Gives a reply's thinking back as it came. The signature says how: it is the name of the field that the text came
/// in, or an object with that name and some state, or the list of details that must itself go back.
fn add_reasoning(message: &mut Value, reply: &Message, thoughts: &[&str]) {
    let signature = reply.blocks().find_map(|block| block.signature_json(Signature::Thinking).as_str());
    let Some(signature) = signature else { return };
    let parsed = json::parse(signature.as_bytes()).unwrap_or_default();
    let field = parsed["field"].as_str().unwrap_or(signature);
    if Signature::REASONING_FIELDS.contains(&field) && !thoughts.is_empty() {
        message[field] = thoughts.join("\n").into();
    }
    if let Some(state) = parsed.get("reasoning_opaque") {
        message["reasoning_opaque"] = state.clone();
    }
    if parsed.is_array() {
        message["reasoning_details"] = parsed;
    }
}

fn convert_block(block: &Block) -> Option<Value> {
    match block.kind() {
        BlockKind::Image => Some(convert_image(block)),
        BlockKind::Text if block.prose() != Some("") => Some(text_part(block.prose().unwrap_or_default())),
        _ => None,
    }
}

fn convert_image(image: &Block) -> Value {
    json!({ "type": "image_url", "image_url": { "url": data_url(image) } })
}

fn convert_call(call: &Call) -> Value {
    let function = json!({ "name": call.name_json(), "arguments": json::stringify(call.arguments()) });
    json!({ "id": call.id(), "type": "function", "function": function })
}
