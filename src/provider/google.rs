//! Google Gemini.

use base64::prelude::*;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Value, json};

use super::draft::{Draft, tokens};
use super::{Protocol, Untyped, blocks_of, images_in, is_blank, result_text, turns};
use crate::config::{TargetModel, ThinkingLevel};
use crate::json::{self, text};
use crate::session::limits::plain_id;

pub(super) const PROTOCOL: Protocol = Protocol {
    path: |target| {
        const NOT_IN_A_SEGMENT: &AsciiSet = &CONTROLS.add(b' ').add(b'/').add(b'\\').add(b'?').add(b'#').add(b'%');
        let model = utf8_percent_encode(target.model.trim_start_matches("models/"), NOT_IN_A_SEGMENT);
        format!("/models/{model}:streamGenerateContent?alt=sse")
    },
    encode,
    adapt_id: |target, id, _| if takes_ids(target) { plain_id(id, 64) } else { id.to_owned() },
    decode,
    recognises: |event| event["candidates"].is_array() || event["promptFeedback"].is_object(),
};

/// Gemini's major version, if the model is a Gemini.
fn generation(target: &TargetModel) -> Option<u32> {
    let name = target.model.to_lowercase().replace("gemini-live-", "gemini-");
    name.split_once("gemini-")?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn takes_ids(target: &TargetModel) -> bool {
    let is_guest = target.model.starts_with("claude-") || target.model.starts_with("gpt-oss-");
    target.compat("requiresToolCallId").unwrap_or(is_guest || generation(target) >= Some(3))
}

fn encode(target: &TargetModel, conversation: Untyped, max_tokens: u64) -> Value {
    let mut body = json!({ "generationConfig": { "maxOutputTokens": max_tokens } });
    if target.reasons() {
        body["generationConfig"]["thinkingConfig"] = thinking(target);
    }
    if !conversation.system.is_empty() {
        body["systemInstruction"] = json!({ "parts": [{ "text": conversation.system }], "role": "user" });
    }
    let declare = |mut tool: Value| {
        let mut schema = json::remove(&mut tool, "parameters").unwrap_or_default();
        const_to_enum(&mut schema);
        tool["parametersJsonSchema"] = schema;
        tool
    };
    if !conversation.tools.is_empty() {
        body["tools"] =
            json!([{ "functionDeclarations": conversation.tools.into_iter().map(declare).collect::<Value>() }]);
    }
    let mut contents: Vec<(&str, Vec<Value>)> = Vec::new();
    for (role, run) in turns(&conversation.messages) {
        if role == "toolResult" {
            contents.extend(results(target, run).map(|parts| ("user", parts)));
            continue;
        }
        let mut parts: Vec<Value> =
            blocks_of(&run[0]).iter().filter_map(|block| part(target, block, role == "user")).collect();
        let Some(call) = parts.iter_mut().find(|part| part["functionCall"].is_object()) else {
            contents.extend((!parts.is_empty()).then_some((if role == "user" { "user" } else { "model" }, parts)));
            continue;
        };
        if generation(target) >= Some(3) && call["thoughtSignature"].is_null() {
            call["thoughtSignature"] = "skip_thought_signature_validator".into();
        }
        // A call must follow a user's turn.
        while let Some((_, earlier)) = contents.pop_if(|(role, _)| *role == "model") {
            parts.splice(..0, earlier);
        }
        contents.extend(contents.is_empty().then(|| ("user", vec![json!({ "text": "(no prompt)" })])));
        contents.push(("model", parts));
    }
    let turn =
        |(role, parts): (&str, Vec<Value>)| Value::from_iter([("role", role.into()), ("parts", Value::Array(parts))]);
    body["contents"] = contents.into_iter().map(turn).collect();
    body
}

fn thinking(target: &TargetModel) -> Value {
    let level = target.thinking.min(ThinkingLevel::High);
    let by_name =
        generation(target) >= Some(3) || target.model.ends_with("-latest") || target.model.contains("gemma-4");
    let has = |part: &str| target.model.contains(part);
    let budget = match level {
        ThinkingLevel::Off => return json!({ "thinkingBudget": 0 }),
        _ if target.facts["compat"]["thinkingConfig"].as_str().map_or(by_name, |form| form == "level") => {
            return json!({ "includeThoughts": true, "thinkingLevel": target.mapped_effort().unwrap_or(level.name()).to_uppercase() });
        }
        _ if !has("2.5-") => -1,
        ThinkingLevel::Minimal if has("flash-lite") => 512,
        ThinkingLevel::Minimal => 128,
        ThinkingLevel::Low => 2048,
        ThinkingLevel::Medium => 8192,
        _ if has("pro") => 32_768,
        _ => 24_576,
    };
    json!({ "includeThoughts": true, "thinkingBudget": budget })
}

/// Gemini has no `const`. A property of that name has an object for its value, and is left alone.
fn const_to_enum(schema: &mut Value) {
    if schema["const"].is_string() || schema["const"].is_number() {
        schema["enum"] = json!([json::remove(schema, "const")]);
    }
    match schema {
        Value::Array(items) => items.iter_mut().for_each(const_to_enum),
        Value::Object(fields) => fields.values_mut().for_each(const_to_enum),
        _ => {}
    }
}

fn part(target: &TargetModel, block: &Value, keeps_blanks: bool) -> Option<Value> {
    let signature =
        ["textSignature", "thinkingSignature", "thoughtSignature"].iter().find_map(|key| block[key].as_str());
    let is_base64 =
        |signature: &&str| BASE64_STANDARD.decode(signature).is_ok() || BASE64_URL_SAFE.decode(signature).is_ok();
    let signature = signature.filter(|signature| !signature.is_empty()).filter(is_base64);
    let mut part = match text(&block["type"]) {
        kind @ ("text" | "thinking") if is_blank(&block[kind]) && signature.is_none() && !keeps_blanks => return None,
        "text" => json!({ "text": block["text"] }),
        "thinking" => json!({ "thought": true, "text": block["thinking"] }),
        "image" => json!({ "inlineData": { "mimeType": block["mimeType"], "data": block["data"] } }),
        "toolCall" => json!({ "functionCall": { "name": block["name"], "args": block["arguments"] } }),
        _ => return None,
    };
    if block["type"] == "toolCall" && takes_ids(target) {
        part["functionCall"]["id"] = block["id"].clone();
    }
    signature.into_iter().for_each(|signature| part["thoughtSignature"] = signature.into());
    Some(part)
}

/// One turn with all the responses, then one for each result whose images cannot go inside its response.
fn results(target: &TargetModel, run: &[Value]) -> impl Iterator<Item = Vec<Value>> {
    let (mut responses, mut pictures) = (Vec::new(), Vec::new());
    for result in run {
        let mut response = json!({ "name": result["toolName"] });
        response["response"][if result["isError"] == true { "error" } else { "output" }] =
            result_text(result, "").into();
        let images: Vec<Value> = images_in(result).filter_map(|image| part(target, image, false)).collect();
        match generation(target) {
            _ if images.is_empty() => {}
            Some(..3) => pictures.push([json!({ "text": "Tool result image:" })].into_iter().chain(images).collect()),
            _ => response["parts"] = images.into(),
        }
        if takes_ids(target) {
            response["id"] = result["toolCallId"].clone();
        }
        responses.push(Value::from_iter([("functionResponse", response)]));
    }
    [responses].into_iter().chain(pictures)
}

fn decode(draft: &mut Draft, chunk: &Value) {
    let candidate = &chunk["candidates"][0];
    for part in json::items(&candidate["content"]["parts"]) {
        let call = &part["functionCall"];
        let (kind, signature_field) = match part["thought"] == true {
            _ if call.is_object() => ("toolCall", "thoughtSignature"),
            true => ("thinking", "thinkingSignature"),
            false => ("text", "textSignature"),
        };
        let name = draft.open(kind).filter(|_| !call.is_object()).unwrap_or(draft.fresh_name());
        if call.is_object() {
            let arguments = call.get("args").filter(|arguments| arguments.is_object()).cloned().unwrap_or(json!({}));
            json::merge(
                draft.block(&name, kind),
                json!({ "id": text(&call["id"]), "name": text(&call["name"]), "arguments": arguments }),
            );
        } else {
            draft.extend(&name, kind, &part["text"]);
        }
        if !is_blank(&part["thoughtSignature"]) {
            draft.block(&name, kind)[signature_field] = part["thoughtSignature"].clone();
        }
    }
    if let Some(usage) = chunk.get("usageMetadata") {
        let output = tokens(&usage["candidatesTokenCount"]).saturating_add(tokens(&usage["thoughtsTokenCount"]));
        draft.count(&[
            ("cacheRead", &usage["cachedContentTokenCount"]),
            ("output", &output.into()),
            ("reasoning", &usage["thoughtsTokenCount"]),
        ]);
        draft.count_prompt(&usage["promptTokenCount"]);
    }
    if let Some(reason) = candidate["finishReason"].as_str().or(chunk["promptFeedback"]["blockReason"].as_str()) {
        let stop = match reason {
            "STOP" => Some("stop"),
            "MAX_TOKENS" | "CONTINUATION" => Some("length"),
            _ => None,
        };
        (draft.stop, draft.is_whole, draft.response_id) =
            (Some((reason.to_owned(), stop)), true, chunk["responseId"].clone());
    }
}
