//! Anthropic Messages.

mod decode;
mod encode;

use serde_json::Value;

use super::Conversation;
use super::draft::Draft;
use super::protocol::Protocol;
use crate::config::Target;
use crate::message::Message;
use crate::session::limits::plain_id;

const LONGEST_CALL_ID: usize = 64;

pub(super) struct AnthropicMessages;

impl Protocol for AnthropicMessages {
    fn path(&self, _target: &Target) -> String {
        "/v1/messages".to_owned()
    }

    fn key_header(&self) -> Option<&'static str> {
        Some("x-api-key")
    }

    fn fixed_headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("anthropic-version", "2023-06-01")]
    }

    fn header_for(&self, body: &Value) -> Option<(&'static str, &'static str)> {
        Some(("anthropic-beta", encode::beta_needed_by(body)?))
    }

    fn adapt_call_id(&self, _target: &Target, id: &str, _reply: &Message) -> String {
        plain_id(id, LONGEST_CALL_ID)
    }

    fn body(&self, target: &Target, conversation: &Conversation, max_reply_tokens: u64) -> Value {
        encode::body(target, conversation, max_reply_tokens)
    }

    fn recognises(&self, answer: &Value) -> bool {
        decode::recognises(answer)
    }

    fn telltale_field(&self) -> &'static str {
        "content"
    }

    fn decode(&self, draft: &mut Draft, event: &Value) {
        decode::take_event(draft, event);
    }
}
