//! What each provider demands of a request, written apart from the product's own rules.

use std::collections::HashSet;

use base64::prelude::*;
use pisess::json::{items, text};
use serde_json::Value;

use crate::support::protocol::{ANTHROPIC, COMPLETIONS, RESPONSES};

/// An error is the reason for a refusal.
type Verdict = Result<(), String>;

/// Refuses the request, for the reason given, unless the condition holds.
macro_rules! require {
    ($condition:expr, $reason:literal) => {
        let holds: bool = $condition;
        if !holds {
            return Err($reason.to_owned());
        }
    };
}

/// Whether a provider that speaks `api` would accept this body.
pub fn judge(api: &str, body: &Value) -> Verdict {
    require!(serde_json::from_str::<Value>(&pisess::json::to_string(body)).is_ok(), "a lone surrogate");
    match api {
        ANTHROPIC => judge_anthropic(body),
        COMPLETIONS => judge_completions(body),
        RESPONSES => judge_responses(body),
        _ => judge_google(body),
    }
}

/// Whether this is a string of 1 to `longest` letters, digits and `punctuation`.
fn is_word(value: &Value, longest: usize, punctuation: &str) -> bool {
    let word = text(value);
    (1..=longest).contains(&word.len()) && word.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// The ids of the calls that wait for their results.
#[derive(Default)]
struct WaitingCalls(Vec<String>);

impl WaitingCalls {
    fn add(&mut self, id: &Value) {
        self.0.push(text(id).to_owned());
    }

    fn answer(&mut self, id: &Value) -> Verdict {
        let index = self.0.iter().position(|waiting| waiting == text(id)).ok_or("a result has no call")?;
        self.0.remove(index);
        Ok(())
    }

    fn require_none(&self) -> Verdict {
        require!(self.0.is_empty(), "a call has no result");
        Ok(())
    }
}

fn judge_anthropic(body: &Value) -> Verdict {
    require!(body.to_string().matches("\"cache_control\"").count() <= 4, "too many cache marks");
    let mut history = AnthropicHistory::default();
    for message in items(&body["messages"]) {
        history.judge_message(message)?;
    }
    judge_anthropic_thinking(body)?;
    history.waiting.require_none()
}

/// What the earlier messages of a request mean for the next one.
#[derive(Default)]
struct AnthropicHistory {
    waiting: WaitingCalls,
    call_ids: HashSet<String>,
    images: usize,
}

impl AnthropicHistory {
    fn judge_message(&mut self, message: &Value) -> Verdict {
        let content = &message["content"];
        if message["role"] == "assistant" || content.is_string() {
            self.waiting.require_none()?;
        }
        require!(content.is_string() || !items(content).is_empty(), "an empty message");
        for block in items(content) {
            self.judge_block(message, block)?;
            // A tool result has text and images of its own.
            for inner in items(&block["content"]) {
                self.judge_text_or_image(inner)?;
            }
            self.judge_text_or_image(block)?;
        }
        Ok(())
    }

    fn judge_block(&mut self, message: &Value, block: &Value) -> Verdict {
        match text(&block["type"]) {
            "tool_use" => {
                let is_new_id = self.call_ids.insert(text(&block["id"]).to_owned());
                require!(is_word(&block["id"], 64, "_-") && is_new_id, "a bad or repeated call id");
                require!(is_word(&block["name"], 200, "_.:-") && block["input"].is_object(), "a bad name or input");
                self.waiting.add(&block["id"]);
            }
            "tool_result" => {
                self.waiting.answer(&block["tool_use_id"])?;
                require!(block["is_error"] != true || block["content"] != "", "an empty error result");
            }
            "thinking" => {
                require!(BASE64_STANDARD.decode(text(&block["signature"])).is_ok(), "bad thinking");
                require!(block["cache_control"].is_null(), "bad thinking");
            }
            _ => {
                // The results must come before anything else that the user sends.
                if message["role"] == "user" {
                    self.waiting.require_none()?;
                }
            }
        }
        Ok(())
    }

    fn judge_text_or_image(&mut self, block: &Value) -> Verdict {
        if block["type"] == "text" {
            require!(!text(&block["text"]).trim().is_empty(), "blank text");
        }
        if block["type"] == "image" {
            self.images += 1;
            let source = &block["source"];
            let png = BASE64_STANDARD.decode(text(&source["data"])).map_err(|_| "an image is not base64")?;
            require!(png.ends_with(b"IEND\xae\x42\x60\x82") && source["media_type"] == "image/png", "a bad image");
            let width = u32::from_be_bytes(png[16..20].try_into().unwrap());
            require!(self.images <= 100 && width <= 8000, "images over the limit");
        }
        Ok(())
    }
}

fn judge_anthropic_thinking(body: &Value) -> Verdict {
    let Some(budget) = body["thinking"]["budget_tokens"].as_u64() else { return Ok(()) };
    let max_tokens = body["max_tokens"].as_u64().unwrap_or(0);
    require!((1024..max_tokens).contains(&budget), "a bad thinking budget");

    // A reply after the last prompt means that a tool loop is under way, and that must have started with thinking.
    let messages = items(&body["messages"]);
    if let Some(last_prompt) = messages.iter().rposition(is_anthropic_prompt)
        && let Some(reply) = messages.get(last_prompt + 1)
    {
        require!(text(&reply["content"][0]["type"]).contains("thinking"), "a tool loop with no thinking");
    }
    Ok(())
}

fn is_anthropic_prompt(message: &Value) -> bool {
    message["role"] == "user" && message["content"][0]["type"] != "tool_result"
}

fn judge_completions(body: &Value) -> Verdict {
    let mut waiting = WaitingCalls::default();
    for message in items(&body["messages"]) {
        if message["role"] == "tool" {
            waiting.answer(&message["tool_call_id"])?;
            continue;
        }
        waiting.require_none()?;
        require!(!message["content"].is_null() || message["tool_calls"].is_array(), "an empty message");
        for call in items(&message["tool_calls"]) {
            require!((1..=40).contains(&text(&call["id"]).len()), "a bad id or name");
            require!(is_word(&call["function"]["name"], 64, "_-"), "a bad id or name");
            waiting.add(&call["id"]);
        }
    }
    waiting.require_none()
}

fn judge_responses(body: &Value) -> Verdict {
    let mut waiting = WaitingCalls::default();
    let input = items(&body["input"]);
    for (index, item) in input.iter().enumerate() {
        match text(&item["type"]) {
            "function_call" => {
                require!(is_word(&item["call_id"], 64, "_-") && is_word(&item["name"], 64, "_-"), "a bad id or name");
                require!(item["id"].is_null() || text(&item["id"]).starts_with("fc_"), "a bad item id");
                waiting.add(&item["call_id"]);
            }
            "function_call_output" => waiting.answer(&item["call_id"])?,
            "reasoning" => {
                let next = input.get(index + 1);
                require!(next.is_some_and(|next| next["role"] != "user"), "reasoning with nothing after it");
            }
            // A prompt has a role and no type.
            "" => waiting.require_none()?,
            _ => {}
        }
    }
    waiting.require_none()
}

fn judge_google(body: &Value) -> Verdict {
    let mut waiting_calls = 0;
    let mut previous_role = "model";
    for turn in items(&body["contents"]) {
        let parts = items(&turn["parts"]);
        let responses = parts.iter().filter(|part| part["functionResponse"].is_object()).count();
        let calls = parts.iter().filter(|part| part["functionCall"].is_object()).count();
        require!(!parts.is_empty(), "a turn with no parts");
        require!(responses == waiting_calls, "calls and responses differ in number");
        require!(calls == 0 || previous_role == "user", "a call that follows no user turn");
        waiting_calls = calls;
        previous_role = text(&turn["role"]);
    }
    require!(waiting_calls == 0, "a call has no response");
    Ok(())
}
