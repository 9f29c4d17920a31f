//! OpenAI Responses.

use serde_json::{Value, json};

use super::adapt::short_hash;
use super::draft::Draft;
use super::{Protocol, Untyped, blocks_of, data_url, images_in, is_blank, result_text};
use crate::config::{TargetModel, ThinkingLevel};
use crate::json::{self, text};
use crate::session::limits::plain_id;
use crate::untyped::joined_text;

pub(super) const PROTOCOL: Protocol = Protocol {
    path: |_| "/responses".to_owned(),
    encode,
    adapt_id,
    decode,
    recognises: |event| text(&event["type"]).starts_with("response.") || event["object"] == "response",
};

const LONGEST_ID: usize = 64;

/// Pi stores a call's id and its item's id as `call|item`.
fn adapt_id(target: &TargetModel, id: &str, reply: &Value) -> String {
    let plain = |part: &str| plain_id(part, LONGEST_ID).trim_end_matches('_').to_owned();
    let keeps_halves = ["openai", "openai-codex", "opencode"].contains(&target.provider.as_str());
    match id.split_once('|').filter(|_| keeps_halves) {
        None => plain(id),
        // Another model's item would be tied to reasoning that is not sent.
        Some((call, _)) if reply["provider"] == *target.provider && reply["api"] == target.api.name() => plain(call),
        Some((call, item)) => format!("{}|fc_{}", plain(call), short_hash(item)),
    }
}

fn encode(target: &TargetModel, conversation: Untyped, max_tokens: u64) -> Value {
    let mut body = json!({ "model": target.model, "stream": true, "store": false });
    if target.compat("supportsMaxOutputTokens") != Some(false) {
        body["max_output_tokens"] = max_tokens.max(16).into();
    }
    if target.facts["compat"]["promptCacheKeyMode"] != "disabled" {
        body["prompt_cache_key"] = conversation.cache_key.as_str().into();
    }
    let tool = |tool: &Value| {
        let mut function = json!({ "type": "function" });
        json::merge(&mut function, tool.clone());
        if target.compat("supportsStrictMode").unwrap_or(target.provider == "openai") {
            function["strict"] = false.into();
        }
        function
    };
    if !conversation.tools.is_empty() {
        body["tools"] = conversation.tools.iter().map(tool).collect();
    }
    if target.reasons() {
        body["reasoning"] = json!({ "effort": target.effort() });
    }
    if target.thinking != ThinkingLevel::Off {
        json::merge(
            &mut body,
            json!({ "reasoning": { "summary": "auto" }, "include": ["reasoning.encrypted_content"] }),
        );
    }
    let mut input = Vec::new();
    if !conversation.system.is_empty() {
        let is_developer = target.reasons() && target.compat("supportsDeveloperRole") != Some(false);
        input
            .push(json!({ "role": if is_developer { "developer" } else { "system" }, "content": conversation.system }));
    }
    let mut number = 0;
    for message in &conversation.messages {
        let items = match text(&message["role"]) {
            "assistant" => reply(message, number),
            "toolResult" => vec![result(message)],
            _ => {
                let content: Vec<Value> = blocks_of(message).iter().filter_map(part).collect();
                (!content.is_empty()).then(|| json!({ "role": "user", "content": content })).into_iter().collect()
            }
        };
        number += usize::from(!items.is_empty());
        input.extend(items);
    }
    body["input"] = input.into();
    body
}

fn part(block: &Value) -> Option<Value> {
    match text(&block["type"]) {
        "text" => Some(json!({ "type": "input_text", "text": block["text"] })),
        "image" => Some(json!({ "type": "input_image", "detail": "auto", "image_url": data_url(block) })),
        _ => None,
    }
}

fn result(result: &Value) -> Value {
    let mut item = json!({ "type": "function_call_output", "call_id": text(&result["toolCallId"]).split('|').next() });
    item["output"] = if images_in(result).next().is_none() {
        result_text(result, "(no tool output)").into()
    } else {
        let caption = json!({ "type": "input_text", "text": joined_text(&result["content"]) });
        Some(caption)
            .filter(|caption| !is_blank(&caption["text"]))
            .into_iter()
            .chain(images_in(result).filter_map(part))
            .collect()
    };
    item
}

fn reply(reply: &Value, number: usize) -> Vec<Value> {
    let (mut items, mut texts) = (Vec::new(), 0);
    for block in json::items(&reply["content"]) {
        match text(&block["type"]) {
            "thinking" => items.extend(json::parse(text(&block["thinkingSignature"]).as_bytes())),
            "text" => {
                let signature = text(&block["textSignature"]);
                let parsed = json::parse(signature.as_bytes()).unwrap_or_default();
                let id = match parsed["id"].as_str().unwrap_or(signature) {
                    "" if texts == 0 => format!("msg_pi_{number}"),
                    "" => format!("msg_pi_{number}_{texts}"),
                    id if id.len() > LONGEST_ID => format!("msg_{}", short_hash(id)),
                    id => id.to_owned(),
                };
                let content = json!([{ "type": "output_text", "text": block["text"], "annotations": [] }]);
                let mut item = json!({ "type": "message", "role": "assistant", "content": content, "status": "completed", "id": id });
                parsed.get("phase").into_iter().for_each(|phase| item["phase"] = phase.clone());
                items.push(item);
                texts += 1;
            }
            "toolCall" => {
                let (mut halves, arguments) = (text(&block["id"]).split('|'), json::stringify(&block["arguments"]));
                let mut item = json!({ "type": "function_call", "call_id": halves.next(), "name": block["name"], "status": "completed", "arguments": arguments });
                halves.next().filter(|id| id.starts_with("fc_")).into_iter().for_each(|id| item["id"] = id.into());
                items.push(item);
            }
            _ => {}
        }
    }
    // Reasoning is refused without the item that it led to.
    while items.pop_if(|last| last["type"] == "reasoning").is_some() {}
    items
}

fn decode(draft: &mut Draft, event: &Value) {
    let (item, response) = (&event["item"], &event["response"]);
    // llama.cpp numbers no item, and sends one at a time.
    let name_of = |draft: &Draft, kind: &str| match &event["output_index"] {
        Value::Null if event["type"] == "response.output_item.added" => draft.fresh_name(),
        Value::Null if kind == "toolCall" => draft
            .call_named(text(item.get("call_id").unwrap_or(&event["item_id"])))
            .or(draft.newest(kind))
            .unwrap_or(draft.fresh_name()),
        Value::Null => draft.newest(kind).unwrap_or(draft.fresh_name()),
        index => index.to_string(),
    };
    let extend = |draft: &mut Draft, kind| draft.extend(&name_of(draft, kind), kind, &event["delta"]);
    match text(&event["type"]).strip_prefix("response.").unwrap_or_default() {
        "output_text.delta" | "refusal.delta" => extend(draft, "text"),
        "reasoning_summary_text.delta" | "reasoning_text.delta" => extend(draft, "thinking"),
        "function_call_arguments.delta" => extend(draft, "toolCall"),
        phase @ ("output_item.added" | "output_item.done") => {
            let kind = match text(&item["type"]) {
                "message" => "text",
                "reasoning" => "thinking",
                "function_call" => "toolCall",
                _ => return,
            };
            let name = name_of(draft, kind);
            take_item(draft.block(&name, kind), item, phase == "output_item.done");
        }
        "failed" => draft.error = Some(json!({ "error": response["error"] })),
        end @ ("completed" | "incomplete") => {
            let usage = &response["usage"];
            draft.count(&[
                ("cacheRead", &usage["input_tokens_details"]["cached_tokens"]),
                ("cacheWrite", &usage["input_tokens_details"]["cache_write_tokens"]),
                ("output", &usage["output_tokens"]),
                ("reasoning", &usage["output_tokens_details"]["reasoning_tokens"]),
            ]);
            draft.count_prompt(&usage["input_tokens"]);
            let reason =
                response["incomplete_details"]["reason"].as_str().or(response["status"].as_str()).unwrap_or(end);
            let stop = match reason {
                "completed" => Some("stop"),
                "max_output_tokens" => Some("length"),
                _ => None,
            };
            (draft.stop, draft.is_whole, draft.response_id) =
                (Some((reason.to_owned(), stop)), true, response["id"].clone());
        }
        _ => {}
    }
}

/// A finished item overrides the pieces that it came in.
fn take_item(block: &mut Value, item: &Value, is_done: bool) {
    let joined = |parts: &Value, between: &str| {
        let texts = json::items(parts).iter().filter_map(|part| part["text"].as_str().or(part["refusal"].as_str()));
        Some(texts.collect::<Vec<_>>().join(between)).filter(|whole| !whole.is_empty())
    };
    match text(&item["type"]) {
        "function_call" => {
            let halves: Vec<&str> = [&item["call_id"], &item["id"]].into_iter().filter_map(Value::as_str).collect();
            (block["id"], block["name"]) = (halves.join("|").into(), text(&item["name"]).into());
            if is_done && !is_blank(&item["arguments"]) {
                block["arguments"] = item["arguments"].clone();
            }
        }
        _ if !is_done => {}
        "message" => {
            joined(&item["content"], "").into_iter().for_each(|whole| block["text"] = whole.into());
            let mut signature = json!({ "v": 1, "id": text(&item["id"]) });
            item["phase"].as_str().into_iter().for_each(|phase| signature["phase"] = phase.into());
            block["textSignature"] = json::to_string(&signature).into();
        }
        _ => {
            let whole = joined(&item["summary"], "\n\n").or_else(|| joined(&item["content"], "\n\n"));
            whole.into_iter().for_each(|whole| block["thinking"] = whole.into());
            block["thinkingSignature"] = json::to_string(item).into();
        }
    }
}
