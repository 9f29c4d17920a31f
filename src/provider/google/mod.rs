//! Google Gemini.

mod decode;
mod encode;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value;

use super::Conversation;
use super::draft::Draft;
use super::protocol::Protocol;
use crate::config::{Compat, Target};
use crate::message::Message;
use crate::session::limits::plain_id;

const LONGEST_CALL_ID: usize = 64;
/// The characters that would take a model's id out of its segment of the URL.
const NOT_IN_A_SEGMENT: &AsciiSet = &CONTROLS.add(b' ').add(b'/').add(b'\\').add(b'?').add(b'#').add(b'%');

pub(super) struct Gemini;

impl Protocol for Gemini {
    fn path(&self, target: &Target) -> String {
        let model = utf8_percent_encode(target.model.trim_start_matches("models/"), NOT_IN_A_SEGMENT);
        format!("/models/{model}:streamGenerateContent?alt=sse")
    }

    fn key_header(&self) -> Option<&'static str> {
        Some("x-goog-api-key")
    }

    fn adapt_call_id(&self, target: &Target, id: &str, _reply: &Message) -> String {
        if takes_call_ids(target) { plain_id(id, LONGEST_CALL_ID) } else { id.to_owned() }
    }

    fn body(&self, target: &Target, conversation: &Conversation, max_reply_tokens: u64) -> Value {
        encode::body(target, conversation, max_reply_tokens)
    }

    fn recognises(&self, answer: &Value) -> bool {
        decode::recognises(answer)
    }

    fn telltale_field(&self) -> &'static str {
        "candidates"
    }

    fn decode(&self, draft: &mut Draft, event: &Value) {
        decode::take_event(draft, event);
    }

    fn sends_counts_last(&self) -> bool {
        true
    }
}

/// Gemini's major version, if the model is a Gemini.
fn generation(target: &Target) -> Option<u32> {
    let name = target.model.to_lowercase().replace("gemini-live-", "gemini-");
    let (_, version) = name.split_once("gemini-")?;
    let major = version.split(|c: char| !c.is_ascii_digit()).next()?;
    major.parse().ok()
}

fn is_gemini_3_or_later(target: &Target) -> bool {
    generation(target).is_some_and(|major| major >= 3)
}

fn is_before_gemini_3(target: &Target) -> bool {
    generation(target).is_some_and(|major| major < 3)
}

fn takes_call_ids(target: &Target) -> bool {
    let is_another_makers = target.model.starts_with("claude-") || target.model.starts_with("gpt-oss-");
    target.facts.compat(Compat::RequiresToolCallId).unwrap_or(is_another_makers || is_gemini_3_or_later(target))
}
