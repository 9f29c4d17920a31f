//! The body of a request to Google Gemini.

use base64::prelude::*;
use serde_json::{Value, json};

use super::{is_before_gemini_3, is_gemini_3_or_later, takes_call_ids};
use crate::config::{Target, Thinking};
use crate::json;
use crate::message::{Block, BlockKind, Call, Message, Signature, Tool, ToolResult};
use crate::provider::Conversation;
use crate::provider::content::{SentTurn, convert_blocks, is_blank, is_sent_as_error, result_text, turns};

/// The budget that lets the model decide how much to think.
const DYNAMIC_BUDGET: i64 = -1;
/// From Gemini 3 on, a turn's first call must be signed. Google takes this for a call that Gemini did not write.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) fn body(target: &Target, conversation: &Conversation, max_tokens: u64) -> Value {
    let mut body = json!({ "generationConfig": { "maxOutputTokens": max_tokens } });
    if target.facts.can_reason() {
        body["generationConfig"]["thinkingConfig"] = thinking_config(target);
    }
    if !conversation.system.is_empty() {
        body["systemInstruction"] = json!({ "parts": [{ "text": conversation.system }], "role": "user" });
    }
    if !conversation.tools.is_empty() {
        let declarations: Vec<Value> = conversation.tools.iter().map(convert_tool).collect();
        body["tools"] = json!([{ "functionDeclarations": declarations }]);
    }
    let mut history = GeminiHistory { target, turns: Vec::new() };
    for turn in turns(&conversation.messages) {
        match turn {
            SentTurn::Prompt(prompt) => history.add_message(GeminiRole::User, prompt),
            SentTurn::Reply(reply) => history.add_message(GeminiRole::Model, reply),
            SentTurn::Results(results) => history.add_results(&results),
        }
    }
    body["contents"] = history.turns.into_iter().map(GeminiTurn::into_json).collect();
    body
}

fn thinking_config(target: &Target) -> Value {
    if !target.is_asked_to_think() {
        return json!({ "thinkingBudget": 0 });
    }
    let model = &target.model;
    let usually_takes_level = is_gemini_3_or_later(target) || model.ends_with("-latest") || model.contains("gemma-4");
    if target.facts.takes_thinking_level().unwrap_or(usually_takes_level) {
        let level = target.own_word_for_level().unwrap_or(target.thinking.min(Thinking::High).name());
        return json!({ "includeThoughts": true, "thinkingLevel": level.to_uppercase() });
    }
    let budget = if model.contains("2.5-") { budget_of_gemini_2_5(model, target.thinking) } else { DYNAMIC_BUDGET };
    json!({ "includeThoughts": true, "thinkingBudget": budget })
}

fn budget_of_gemini_2_5(model: &str, level: Thinking) -> i64 {
    match level {
        Thinking::Off => 0,
        Thinking::Minimal if model.contains("flash-lite") => 512,
        Thinking::Minimal => 128,
        Thinking::Low => 2048,
        Thinking::Medium => 8192,
        Thinking::High | Thinking::XHigh | Thinking::Max if model.contains("pro") => 32_768,
        Thinking::High | Thinking::XHigh | Thinking::Max => 24_576,
    }
}

fn convert_tool(tool: &Tool) -> Value {
    let mut schema = tool.parameters().clone();
    const_to_enum(&mut schema);
    json!({ "name": tool.name(), "description": tool.description(), "parametersJsonSchema": schema })
}

/// Gemini has no `const`. A property of that name has an object for its value, and is left alone.
fn const_to_enum(schema: &mut Value) {
    if schema["const"].is_string() || schema["const"].is_number() {
        let only_value = json::remove(schema, "const");
        schema["enum"] = json!([only_value]);
    }
    match schema {
        Value::Array(items) => {
            for item in items {
                const_to_enum(item);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                const_to_enum(field);
            }
        }
        _ => {}
    }
}

#[derive(Clone, Copy, PartialEq)]
enum GeminiRole {
    User,
    Model,
}

/// One of the `contents` of a request.
struct GeminiTurn {
    role: GeminiRole,
    parts: Vec<Value>,
}

impl GeminiTurn {
    fn into_json(self) -> Value {
        let role = match self.role {
            GeminiRole::User => "user",
            GeminiRole::Model => "model",
        };
        let mut turn = json!({ "role": role });
        turn["parts"] = self.parts.into();
        turn
    }
}

struct GeminiHistory<'a> {
    target: &'a Target,
    turns: Vec<GeminiTurn>,
}

impl GeminiHistory<'_> {
    fn push(&mut self, role: GeminiRole, parts: Vec<Value>) {
        if !parts.is_empty() {
            self.turns.push(GeminiTurn { role, parts });
        }
    }

    fn add_message(&mut self, role: GeminiRole, message: &Message) {
        let mut parts = convert_blocks(message, |block| convert_block(self.target, block, role));
        let Some(first_call) = parts.iter_mut().find(|part| part["functionCall"].is_object()) else {
            self.push(role, parts);
            return;
        };
        if is_gemini_3_or_later(self.target) && first_call["thoughtSignature"].is_null() {
            first_call["thoughtSignature"] = NO_SIGNATURE.into();
        }
        self.add_turn_with_calls(parts);
    }

    /// A turn with calls must follow one of the user's, so it takes in any turns of the model's just before it.
    fn add_turn_with_calls(&mut self, parts: Vec<Value>) {
        let last_of_user = self.turns.iter().rposition(|turn| turn.role == GeminiRole::User);
        let earlier = self.turns.split_off(last_of_user.map_or(0, |place| place + 1));
        if self.turns.is_empty() {
            self.push(GeminiRole::User, vec![json!({ "text": "(no prompt)" })]);
        }
        let joined = earlier.into_iter().flat_map(|turn| turn.parts).chain(parts);
        self.push(GeminiRole::Model, joined.collect());
    }

    /// One turn with all the responses, then one for each result whose images cannot go inside its response.
    fn add_results(&mut self, results: &[&ToolResult]) {
        let mut responses = Vec::new();
        let mut image_turns = Vec::new();
        for result in results {
            let mut response = json!({ "name": result.tool_name_json() });
            let text_field = if is_sent_as_error(result) { "error" } else { "output" };
            response["response"][text_field] = result_text(result, "").into();

            let images = result.as_message().images();
            let mut images: Vec<Value> =
                images.filter_map(|image| convert_block(self.target, image, GeminiRole::User)).collect();
            if !images.is_empty() {
                if is_before_gemini_3(self.target) {
                    images.insert(0, json!({ "text": "Tool result image:" }));
                    image_turns.push(images);
                } else {
                    response["parts"] = images.into();
                }
            }
            if takes_call_ids(self.target) {
                response["id"] = result.call_id_json().clone();
            }
            responses.push(Value::from_iter([("functionResponse", response)]));
        }
        self.push(GeminiRole::User, responses);
        for parts in image_turns {
            self.push(GeminiRole::User, parts);
        }
    }
}

fn convert_block(target: &Target, block: &Block, role: GeminiRole) -> Option<Value> {
    let signature = usable_signature(block);
    // The model's blank text is sent only for the sake of a signature.
    let is_left_out = role == GeminiRole::Model && signature.is_none() && block.prose().is_none_or(is_blank);
    let mut part = match block.kind() {
        BlockKind::Text | BlockKind::Thinking if is_left_out => return None,
        BlockKind::Text => json!({ "text": block.text_json() }),
        BlockKind::Thinking => json!({ "thought": true, "text": block.thinking_json() }),
        BlockKind::Image => {
            json!({ "inlineData": { "mimeType": block.mime_type_json(), "data": block.image_data_json() } })
        }
        BlockKind::Call => convert_call(target, block.as_call()?),
        BlockKind::Other => return None,
    };
    if let Some(signature) = signature {
        part["thoughtSignature"] = signature.into();
    }
    Some(part)
}

/// Google refuses a signature that is not base64.
fn usable_signature(block: &Block) -> Option<&str> {
    let fields = [Signature::Text, Signature::Thinking, Signature::Call];
    let signature = fields.into_iter().find_map(|field| block.signature_json(field).as_str())?;
    let is_base64 = BASE64_STANDARD.decode(signature).is_ok() || BASE64_URL_SAFE.decode(signature).is_ok();
    if is_base64 && !signature.is_empty() { Some(signature) } else { None }
}

fn convert_call(target: &Target, call: &Call) -> Value {
    let mut part = json!({ "functionCall": { "name": call.name_json(), "args": call.arguments() } });
    if takes_call_ids(target) {
        part["functionCall"]["id"] = call.id_json().clone();
    }
    part
}
