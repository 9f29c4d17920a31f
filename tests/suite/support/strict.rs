//! What each provider demands of a request, written apart from the product's own rules.

use std::collections::HashSet;

use base64::prelude::*;
use pisess::json::{items, text};
use serde_json::Value;

type Verdict = Result<(), String>;

fn require(holds: bool, otherwise: &str) -> Verdict {
    holds.then_some(()).ok_or_else(|| otherwise.to_owned())
}

fn is_word(word: &str, longest: usize, marks: &str) -> bool {
    (1..=longest).contains(&word.len()) && word.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

/// Calls that wait for their results.
#[derive(Default)]
struct Waiting(Vec<String>);

impl Waiting {
    fn none(&self) -> Verdict {
        require(self.0.is_empty(), "a call has no result")
    }

    fn answer(&mut self, id: &Value) -> Verdict {
        let place = self.0.iter().position(|waiting| waiting == text(id)).ok_or("a result has no call")?;
        self.0.remove(place);
        Ok(())
    }
}

pub fn judge(api: &str, body: &Value) -> Verdict {
    require(serde_json::from_str::<Value>(&pisess::json::to_string(body)).is_ok(), "a lone surrogate")?;
    match api {
        "anthropic-messages" => anthropic(body),
        "openai-completions" => chat(body),
        "openai-responses" => responses(body),
        _ => google(body),
    }
}

fn anthropic(body: &Value) -> Verdict {
    let (mut waiting, mut ids, mut images) = (Waiting::default(), HashSet::new(), 0);
    require(body.to_string().matches("\"cache_control\"").count() <= 4, "too many cache marks")?;
    for message in items(&body["messages"]) {
        if message["role"] == "assistant" || message["content"].is_string() {
            waiting.none()?;
        }
        require(message["content"].is_string() || !items(&message["content"]).is_empty(), "an empty message")?;
        for block in items(&message["content"]) {
            match text(&block["type"]) {
                "tool_use" => {
                    require(
                        is_word(text(&block["id"]), 64, "_-") && ids.insert(text(&block["id"])),
                        "a bad or repeated call id",
                    )?;
                    require(
                        is_word(text(&block["name"]), 200, "_.:-") && block["input"].is_object(),
                        "a bad name or input",
                    )?;
                    waiting.0.push(text(&block["id"]).into());
                }
                "tool_result" => {
                    waiting.answer(&block["tool_use_id"])?;
                    require(block["is_error"] != true || block["content"] != "", "an empty error result")?;
                }
                "thinking" => require(
                    BASE64_STANDARD.decode(text(&block["signature"])).is_ok() && block["cache_control"].is_null(),
                    "bad thinking",
                )?,
                _ if message["role"] == "user" => waiting.none()?,
                _ => {}
            }
            for part in items(&block["content"]).iter().chain([block]) {
                require(part["type"] != "text" || !text(&part["text"]).trim().is_empty(), "blank text")?;
                if part["type"] == "image" {
                    images += 1;
                    let bytes =
                        BASE64_STANDARD.decode(text(&part["source"]["data"])).map_err(|_| "an image is not base64")?;
                    require(
                        bytes.ends_with(b"IEND\xae\x42\x60\x82") && part["source"]["media_type"] == "image/png",
                        "a bad image",
                    )?;
                    require(images <= 100 && bytes[16..20] <= 8000u32.to_be_bytes()[..], "images over the limit")?;
                }
            }
        }
    }
    let budget = body["thinking"]["budget_tokens"].as_u64();
    require(
        budget.is_none_or(|budget| budget >= 1024 && Some(budget) < body["max_tokens"].as_u64()),
        "a bad thinking budget",
    )?;
    let messages = items(&body["messages"]);
    let is_prompt = |message: &Value| message["role"] == "user" && message["content"][0]["type"] != "tool_result";
    let open_loop = messages.iter().rposition(is_prompt).and_then(|prompt| messages.get(prompt + 1));
    require(
        budget.is_none() || open_loop.is_none_or(|reply| text(&reply["content"][0]["type"]).contains("thinking")),
        "a tool loop with no thinking",
    )?;
    waiting.none()
}

fn chat(body: &Value) -> Verdict {
    let mut waiting = Waiting::default();
    for message in items(&body["messages"]) {
        if message["role"] == "tool" {
            waiting.answer(&message["tool_call_id"])?;
            continue;
        }
        waiting.none()?;
        require(!message["content"].is_null() || message["tool_calls"].is_array(), "an empty message")?;
        for call in items(&message["tool_calls"]) {
            require(
                (1..=40).contains(&text(&call["id"]).len()) && is_word(text(&call["function"]["name"]), 64, "_-"),
                "a bad id or name",
            )?;
            waiting.0.push(text(&call["id"]).into());
        }
    }
    waiting.none()
}

fn responses(body: &Value) -> Verdict {
    let (mut waiting, input) = (Waiting::default(), items(&body["input"]));
    for (place, item) in input.iter().enumerate() {
        match text(&item["type"]) {
            "function_call" => {
                require(
                    is_word(text(&item["call_id"]), 64, "_-") && is_word(text(&item["name"]), 64, "_-"),
                    "a bad id or name",
                )?;
                require(item["id"].is_null() || text(&item["id"]).starts_with("fc_"), "a bad item id")?;
                waiting.0.push(text(&item["call_id"]).into());
            }
            "function_call_output" => waiting.answer(&item["call_id"])?,
            "reasoning" => require(
                input.get(place + 1).is_some_and(|next| next["role"] != "user"),
                "reasoning with nothing after it",
            )?,
            "" => waiting.none()?,
            _ => {}
        }
    }
    waiting.none()
}

fn google(body: &Value) -> Verdict {
    let (mut calls, mut previous) = (0, "model");
    for turn in items(&body["contents"]) {
        let count = |kind: &str| items(&turn["parts"]).iter().filter(|part| part[kind].is_object()).count();
        require(!items(&turn["parts"]).is_empty(), "a turn with no parts")?;
        require(count("functionResponse") == calls, "calls and responses differ in number")?;
        calls = count("functionCall");
        require(calls == 0 || previous == "user", "a call that follows no user turn")?;
        previous = text(&turn["role"]);
    }
    require(calls == 0, "a call has no response")
}
