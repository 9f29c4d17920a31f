//! The body of a request in Chat Completions.

use serde_json::{Value, json};

use super::history;
use super::vendor::{self, ThinkingFormat};
use crate::config::{Compat, Target};
use crate::json::{self, text};
use crate::message::Tool;
use crate::provider::Conversation;
use crate::provider::content::{is_blank, is_text_part, mark_for_cache, text_part};

pub(super) fn body(target: &Target, conversation: &Conversation, max_tokens: u64) -> Value {
    let mut tools: Vec<Value> = conversation.tools.iter().map(convert_tool).collect();
    let mut messages = history::convert(target, conversation);
    if vendor::takes_anthropic_cache_marks(target) {
        if let Some(last) = tools.last_mut() {
            mark_for_cache(last);
        }
        if !conversation.system.is_empty() {
            mark_message_for_cache(&mut messages[0]);
        }
        if let Some(last) = messages.last_mut() {
            mark_message_for_cache(last);
        }
    }

    let mut body = json!({ "model": target.model, "stream": true });
    body[vendor::max_tokens_field(target)] = max_tokens.into();
    if target.facts.compat(Compat::SupportsUsageInStreaming).unwrap_or(true) {
        body["stream_options"] = json!({ "include_usage": true });
    }
    if vendor::takes_store(target) {
        body["store"] = false.into();
    }
    if vendor::takes_cache_key(target) {
        body["prompt_cache_key"] = conversation.cache_key.as_str().into();
    }
    if !tools.is_empty() || target.facts.is_on(Compat::RequiresToolsWithToolHistory) {
        body["tools"] = tools.into();
    }
    if target.facts.can_reason() {
        json::merge(&mut body, thinking_fields(target));
    }
    json::merge(&mut body, target.routing.clone().into());
    if let Some(parameters) = target.facts.sampling_parameters() {
        json::merge(&mut body, parameters.clone());
    }
    body["messages"] = messages.into();
    body
}

fn convert_tool(tool: &Tool) -> Value {
    json!({ "type": "function", "function": tool })
}

/// Marks the last text of a message. Only a part can be marked, so content that is a string becomes one.
fn mark_message_for_cache(message: &mut Value) {
    let content = &mut message["content"];
    if !is_blank(text(content)) {
        *content = vec![text_part(content.take())].into();
    }
    if let Some(parts) = content.as_array_mut()
        && let Some(last_text) = parts.iter_mut().rfind(|part| is_text_part(part))
    {
        mark_for_cache(last_text);
    }
}

fn thinking_fields(target: &Target) -> Value {
    let is_on = target.is_asked_to_think();
    let format = vendor::thinking_format(target);
    let mut fields = match format {
        ThinkingFormat::OpenRouter => return json!({ "reasoning": { "effort": target.openai_effort() } }),
        ThinkingFormat::QwenChatTemplate => {
            return json!({ "chat_template_kwargs": { "enable_thinking": is_on, "preserve_thinking": true } });
        }
        ThinkingFormat::DeepSeek => json!({ "thinking": { "type": if is_on { "enabled" } else { "disabled" } } }),
        ThinkingFormat::Together => json!({ "reasoning": { "enabled": is_on } }),
        ThinkingFormat::Qwen => json!({ "enable_thinking": is_on }),
        ThinkingFormat::OpenAi => json!({}),
    };
    // Where no other field turns thinking off, the effort does, if the model has a word for that.
    let can_turn_off = format == ThinkingFormat::OpenAi && target.own_word_for_level().is_some();
    if (is_on || can_turn_off) && vendor::takes_reasoning_effort(target) {
        fields["reasoning_effort"] = target.openai_effort().into();
    }
    fields
}
