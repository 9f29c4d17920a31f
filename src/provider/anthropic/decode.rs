//! The events of a stream in Anthropic Messages.

use serde_json::Value;

use crate::json::text;
use crate::provider::draft::{Draft, ProviderStop, StopMeaning, StreamedKind, append_text};
use crate::provider::usage::ReportedTokens;

pub(super) fn recognises(answer: &Value) -> bool {
    matches!(text(&answer["type"]), "message" | "message_start" | "content_block_start" | "content_block_delta")
        || answer["content"].is_array()
}

enum AnthropicEvent<'a> {
    MessageStart {
        id: &'a Value,
        tokens: ReportedTokens,
    },
    ThinkingStart {
        thinking: &'a str,
        signature: &'a str,
    },
    RedactedThinking {
        data: &'a Value,
    },
    CallStart {
        id: &'a str,
        name: &'a str,
        input: &'a Value,
    },
    /// More text, thinking or arguments.
    More(StreamedKind, &'a str),
    MoreSignature(&'a str),
    MessageDelta {
        stop_reason: Option<&'a str>,
        tokens: ReportedTokens,
    },
    MessageStop,
    Other,
}

impl<'a> AnthropicEvent<'a> {
    /// An event about a block is known by the block or the delta in it, whatever the event's own type says.
    fn read(event: &'a Value) -> Self {
        let event_type = text(&event["type"]);
        if event_type == "message_start" {
            let message = &event["message"];
            return Self::MessageStart { id: &message["id"], tokens: read_tokens(&message["usage"]) };
        }
        let delta = &event["delta"];
        if let Some(about_a_block) = Self::read_block(&event["content_block"]).or_else(|| Self::read_delta(delta)) {
            return about_a_block;
        }
        match event_type {
            "message_delta" => {
                Self::MessageDelta { stop_reason: delta["stop_reason"].as_str(), tokens: read_tokens(&event["usage"]) }
            }
            "message_stop" => Self::MessageStop,
            _ => Self::Other,
        }
    }

    fn read_block(block: &'a Value) -> Option<Self> {
        Some(match text(&block["type"]) {
            "text" => Self::More(StreamedKind::Text, text(&block["text"])),
            "thinking" => {
                Self::ThinkingStart { thinking: text(&block["thinking"]), signature: text(&block["signature"]) }
            }
            "redacted_thinking" => Self::RedactedThinking { data: &block["data"] },
            "tool_use" => {
                Self::CallStart { id: text(&block["id"]), name: text(&block["name"]), input: &block["input"] }
            }
            _ => return None,
        })
    }

    fn read_delta(delta: &'a Value) -> Option<Self> {
        Some(match text(&delta["type"]) {
            "text_delta" => Self::More(StreamedKind::Text, text(&delta["text"])),
            "thinking_delta" => Self::More(StreamedKind::Thinking, text(&delta["thinking"])),
            "input_json_delta" => Self::More(StreamedKind::Call, text(&delta["partial_json"])),
            "signature_delta" => Self::MoreSignature(text(&delta["signature"])),
            _ => return None,
        })
    }
}

/// The index of the block that an event is about.
fn read_label(event: &Value) -> String {
    event["index"].to_string()
}

fn read_tokens(usage: &Value) -> ReportedTokens {
    ReportedTokens {
        input: usage["input_tokens"].as_u64(),
        prompt: None,
        output: usage["output_tokens"].as_u64(),
        cache_read: usage["cache_read_input_tokens"].as_u64(),
        cache_write: usage["cache_creation_input_tokens"].as_u64(),
        cache_write_for_an_hour: usage["cache_creation"]["ephemeral_1h_input_tokens"].as_u64(),
        reasoning: usage["output_tokens_details"]["thinking_tokens"].as_u64(),
    }
}

pub(super) fn take_event(draft: &mut Draft, event: &Value) {
    let label = read_label(event);
    match AnthropicEvent::read(event) {
        AnthropicEvent::MessageStart { id, tokens } => {
            draft.response_id = id.clone();
            draft.usage.update(tokens);
        }
        AnthropicEvent::ThinkingStart { thinking, signature } => {
            draft.block(&label, StreamedKind::Thinking).signature = Some(signature.into());
            draft.append(&label, StreamedKind::Thinking, thinking);
        }
        AnthropicEvent::RedactedThinking { data } => {
            let block = draft.block(&label, StreamedKind::Thinking);
            block.signature = Some(data.clone());
            block.is_redacted = true;
        }
        AnthropicEvent::CallStart { id, name, input } => {
            let call = draft.block(&label, StreamedKind::Call);
            call.call_id = id.to_owned();
            call.tool_name = name.to_owned();
            // The input is usually empty here, and follows in pieces.
            if input.as_object().is_some_and(|fields| !fields.is_empty()) {
                call.set_arguments(input.clone());
            }
        }
        AnthropicEvent::More(kind, delta) => draft.append(&label, kind, delta),
        AnthropicEvent::MoreSignature(more) => {
            let block = draft.block(&label, StreamedKind::Thinking);
            append_text(block.signature.get_or_insert_default(), more);
        }
        AnthropicEvent::MessageDelta { stop_reason, tokens } => {
            draft.usage.update(tokens);
            if let Some(reason) = stop_reason {
                draft.stop = Some(stop_for(reason));
            }
        }
        AnthropicEvent::MessageStop => draft.is_whole = draft.stop.is_some(),
        AnthropicEvent::Other => {}
    }
}

fn stop_for(reason: &str) -> ProviderStop {
    let meaning = match reason {
        "end_turn" | "stop_sequence" | "pause_turn" | "tool_use" => StopMeaning::Complete,
        "max_tokens" => StopMeaning::Truncated,
        _ => StopMeaning::Failed,
    };
    ProviderStop { reason: reason.to_owned(), meaning }
}
