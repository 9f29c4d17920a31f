//! OpenAI Chat Completions, and the many servers that copy it.

use serde_json::{Value, json};

use super::adapt::hashed_id;
use super::anthropic::mark_for_cache;
use super::draft::{Draft, append};
use super::{Protocol, Untyped, data_url, images_in, is_blank, result_text, turns};
use crate::config::{TargetModel, ThinkingLevel};
use crate::json::{self, text};
use crate::session::limits::plain_id;
use crate::untyped::calls_in;
use crate::untyped::text_block;

pub(super) const PROTOCOL: Protocol = Protocol {
    path: |_| "/chat/completions".to_owned(),
    encode,
    adapt_id,
    decode,
    recognises: |event| event["choices"].is_array(),
};

const LONGEST_ID: usize = 40;
const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];

/// Whether the server is one of these vendors', by its name in Pi or by its host.
fn is_among(target: &TargetModel, vendors: &[&str]) -> bool {
    let host = target.host().replace("z.ai", "zai").replace("x.ai", "xai");
    vendors
        .iter()
        .any(|vendor| target.provider.starts_with(vendor) || host.split('.').any(|label| label.starts_with(vendor)))
}

fn adapt_id(target: &TargetModel, id: &str, _: &Value) -> String {
    let plain = |part: &str| plain_id(part, usize::MAX);
    match id.split_once('|') {
        Some((call, "")) if call.len() <= LONGEST_ID => plain(call),
        Some(_) if id.len() <= LONGEST_ID => plain(id),
        Some((call, _)) => hashed_id(call, id),
        None if id.len() <= LONGEST_ID => id.to_owned(),
        None if target.provider == "openai" => id.chars().take(LONGEST_ID).collect(),
        None => hashed_id(id, id),
    }
}

fn encode(target: &TargetModel, conversation: Untyped, max_tokens: u64) -> Value {
    let flag = |name: &str, usual: bool| target.compat(name).unwrap_or(usual);
    let is_older = is_among(target, &["deepseek", "moonshot", "together", "nvidia", "zai", "chutes", "ant-ling"]);
    let mut body = json!({ "model": target.model, "stream": true });
    let usual_cap = if is_older { "max_tokens" } else { "max_completion_tokens" };
    body[target.facts["compat"]["maxTokensField"].as_str().unwrap_or(usual_cap)] = max_tokens.into();
    if flag("supportsUsageInStreaming", true) {
        body["stream_options"] = json!({ "include_usage": true });
    }
    if flag("supportsStore", !is_older && !is_among(target, &["cerebras", "xai", "opencode", "cloudflare"])) {
        body["store"] = false.into();
    }
    if target.host() == "api.openai.com" {
        body["prompt_cache_key"] = conversation.cache_key.as_str().into();
    }
    let mut tools: Vec<Value> =
        conversation.tools.iter().map(|tool| json!({ "type": "function", "function": tool })).collect();
    let mut messages = messages(target, &conversation);
    if target.facts["compat"]["cacheControlFormat"] == "anthropic" || target.name().starts_with("openrouter/anthropic/")
    {
        tools.last_mut().into_iter().for_each(mark_for_cache);
        messages.first_mut().filter(|_| !conversation.system.is_empty()).into_iter().for_each(mark_message);
        messages.last_mut().into_iter().for_each(mark_message);
    }
    if !tools.is_empty() || flag("requiresToolsWithToolHistory", false) {
        body["tools"] = tools.into();
    }
    if target.reasons() {
        json::merge(&mut body, thinking(target));
    }
    json::merge(&mut body, target.routing.clone().into());
    if target.facts["samplingParams"].is_object() {
        json::merge(&mut body, target.facts["samplingParams"].clone());
    }
    body["messages"] = messages.into();
    body
}

fn mark_message(message: &mut Value) {
    if !is_blank(&message["content"]) {
        message["content"] = json!([text_block(message["content"].take())]);
    }
    json::items_mut(message, "content")
        .iter_mut()
        .rfind(|part| part["type"] == "text")
        .into_iter()
        .for_each(mark_for_cache);
}

fn thinking(target: &TargetModel) -> Value {
    let is_on = target.thinking != ThinkingLevel::Off;
    let usual = ["deepseek", "zai", "together", "openrouter"].into_iter().find(|vendor| is_among(target, &[vendor]));
    let format = target.facts["compat"]["thinkingFormat"].as_str().or(usual);
    let mut fields = match format {
        Some("openrouter") => return json!({ "reasoning": { "effort": target.effort() } }),
        Some("qwen-chat-template") => {
            return json!({ "chat_template_kwargs": { "enable_thinking": is_on, "preserve_thinking": true } });
        }
        Some("deepseek" | "zai") => json!({ "thinking": { "type": if is_on { "enabled" } else { "disabled" } } }),
        Some("together") => json!({ "reasoning": { "enabled": is_on } }),
        Some("qwen") => json!({ "enable_thinking": is_on }),
        _ => json!({}),
    };
    let takes_effort = !is_among(target, &["xai", "zai", "moonshot", "together", "nvidia", "ant-ling"]);
    let has_word = is_on || (fields == json!({}) && target.mapped_effort().is_some());
    if has_word && target.compat("supportsReasoningEffort").unwrap_or(takes_effort) {
        fields["reasoning_effort"] = target.effort().into();
    }
    fields
}

fn part(block: &Value) -> Option<Value> {
    match text(&block["type"]) {
        "image" => Some(json!({ "type": "image_url", "image_url": { "url": data_url(block) } })),
        "text" if block["text"] != "" => Some(text_block(text(&block["text"]))),
        _ => None,
    }
}

fn messages(target: &TargetModel, conversation: &Untyped) -> Vec<Value> {
    let mut messages: Vec<Value> = Vec::new();
    if !conversation.system.is_empty() {
        let is_developer =
            target.reasons() && target.compat("supportsDeveloperRole").unwrap_or(is_among(target, &["openai"]));
        messages
            .push(json!({ "role": if is_developer { "developer" } else { "system" }, "content": conversation.system }));
    }
    let say = |messages: &mut Vec<Value>, content: Value| {
        let follows_a_result = messages.last().is_some_and(|last| last["role"] == "tool");
        if follows_a_result && target.compat("requiresAssistantAfterToolResult") == Some(true) {
            messages.push(json!({ "role": "assistant", "content": "I have processed the tool results." }));
        }
        messages.extend((content != json!([])).then(|| json!({ "role": "user", "content": content })));
    };
    for (role, run) in turns(&conversation.messages) {
        match (role, &run[0]["content"]) {
            ("assistant", _) => messages.extend(reply(target, &run[0])),
            ("toolResult", _) => {
                for result in run {
                    let mut message = json!({ "role": "tool", "tool_call_id": result["toolCallId"] });
                    message["content"] = result_text(result, "(no tool output)").into();
                    if target.compat("requiresToolResultName") == Some(true) {
                        message["name"] = result["toolName"].clone();
                    }
                    messages.push(message);
                }
                let mut images = run.iter().flat_map(images_in).filter_map(part).peekable();
                if images.peek().is_some() {
                    say(
                        &mut messages,
                        [text_block("Attached image(s) from tool result:")].into_iter().chain(images).collect(),
                    );
                }
            }
            (_, Value::Array(blocks)) => say(&mut messages, blocks.iter().filter_map(part).collect()),
            (_, prompt) => say(&mut messages, prompt.clone()),
        }
    }
    messages
}

fn reply(target: &TargetModel, reply: &Value) -> Option<Value> {
    let blocks = json::items(&reply["content"]);
    let texts =
        |kind: &'static str| blocks.iter().map(move |block| &block[kind]).filter(|said| !is_blank(said)).map(text);
    let (said, thoughts) = (texts("text").collect::<String>(), texts("thinking").collect::<Vec<_>>());
    let mut message = json!({ "role": "assistant", "content": null });
    let needs_content =
        ["requiresNonNullAssistantContent", "requiresAssistantAfterToolResult"].map(|flag| target.compat(flag));
    if !said.is_empty() || needs_content.contains(&Some(true)) {
        message["content"] = said.into();
    }
    if !thoughts.is_empty() && target.compat("requiresThinkingAsText") == Some(true) {
        message["content"] = [&*thoughts.join("\n\n")].into_iter().chain(texts("text")).map(text_block).collect();
    } else if let Some(signature) = blocks.iter().find_map(|block| block["thinkingSignature"].as_str()) {
        // The signature names the field for the text, or is itself what must go back.
        let parsed = json::parse(signature.as_bytes()).unwrap_or_default();
        let field = parsed["field"].as_str().unwrap_or(signature);
        if REASONING_FIELDS.contains(&field) && !thoughts.is_empty() {
            message[field] = thoughts.join("\n").into();
        }
        parsed.get("reasoning_opaque").into_iter().for_each(|opaque| message["reasoning_opaque"] = opaque.clone());
        if parsed.is_array() {
            message["reasoning_details"] = parsed;
        }
    }
    let call = |call: &Value| {
        let function = json!({ "name": call["name"], "arguments": json::stringify(&call["arguments"]) });
        json!({ "id": call["id"], "type": "function", "function": function })
    };
    if calls_in(reply).next().is_some() {
        message["tool_calls"] = calls_in(reply).map(call).collect();
    } else if !json::is_truthy(&message["content"]) {
        return None;
    }
    let needs_reasoning =
        target.compat("requiresReasoningContentOnAssistantMessages").unwrap_or(is_among(target, &["deepseek"]));
    if needs_reasoning && target.reasons() && message.get("reasoning_content").is_none() {
        message["reasoning_content"] = "".into();
    }
    Some(message)
}

fn decode(draft: &mut Draft, chunk: &Value) {
    let choice = &chunk["choices"][0];
    let delta = &choice["delta"];
    if draft.response_id.is_null() {
        draft.response_id = chunk["id"].clone();
    }
    if let Some(field) = REASONING_FIELDS.into_iter().find(|&field| !text(&delta[field]).is_empty()) {
        draft.extend("", "thinking", &delta[field]);
        if draft.block("", "thinking")["thinkingSignature"].is_null() {
            draft.block("", "thinking")["thinkingSignature"] = field.into();
        }
    }
    for detail in json::items(&delta["reasoning_details"]).iter().filter(|detail| detail.is_object()) {
        add_detail(&mut draft.block("", "thinking")["thinkingSignature"], detail);
    }
    draft.extend("", "text", &delta["content"]);
    draft.extend("", "text", &delta["refusal"]);
    for piece in json::items(&delta["tool_calls"]) {
        let name = match (&piece["index"], text(&piece["id"])) {
            (Value::Null, "") => draft.open("toolCall").unwrap_or_default(),
            (Value::Null, id) => id.to_owned(),
            (index, _) => index.to_string(),
        };
        // Some servers give every call the same index.
        let (id, known) = (text(&piece["id"]), text(&draft.block(&name, "toolCall")["id"]).to_owned());
        if !id.is_empty() && !known.is_empty() && id != known && !is_blank(&piece["function"]["name"]) {
            draft.close(&name);
        }
        let call = draft.block(&name, "toolCall");
        for (key, value) in [("id", &piece["id"]), ("name", &piece["function"]["name"])] {
            if call[key] == "" {
                call[key] = text(value).into();
            }
        }
        draft.extend(&name, "toolCall", &piece["function"]["arguments"]);
    }
    if let Some(usage) = [&chunk["usage"], &choice["usage"]].into_iter().find(|usage| usage.is_object()) {
        let details = &usage["prompt_tokens_details"];
        draft.count(&[
            ("cacheRead", &usage["cached_tokens"]),
            ("cacheRead", &usage["prompt_cache_hit_tokens"]),
            ("cacheRead", &details["cached_tokens"]),
            ("cacheWrite", &details["cache_write_tokens"]),
            ("output", &usage["completion_tokens"]),
            ("reasoning", &usage["completion_tokens_details"]["reasoning_tokens"]),
        ]);
        draft.count_prompt(&usage["prompt_tokens"]);
        draft.charged = usage["cost"].as_f64().filter(|_| usage["is_byok"] == false);
    }
    if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
        let stop = match reason {
            "stop" | "end" | "tool_calls" | "function_call" => Some("stop"),
            "length" => Some("length"),
            _ => None,
        };
        draft.stop = Some((reason.to_owned(), stop));
    }
    // Usage may follow the reason, so the reply is not whole until it or the end mark has come.
    draft.is_whole = draft.stop.is_some() && (chunk["done"] == true || draft.usage["output"] != 0);
}

/// Details arrive in pieces, and go back as a list in which each is whole.
fn add_detail(signature: &mut Value, detail: &Value) {
    let Some(details) = signature.as_array_mut() else { return *signature = json!([detail]) };
    let goes_on = |last: &&mut Value| {
        last["type"] == detail["type"] && last["index"] == detail["index"] && detail["data"].is_null()
    };
    match details.last_mut().filter(goes_on) {
        Some(last) => {
            for key in ["text", "summary", "signature"].into_iter().filter(|&key| detail[key].is_string()) {
                append(&mut last[key], text(&detail[key]));
            }
        }
        None => details.push(detail.clone()),
    }
}
