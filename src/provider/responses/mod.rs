//! OpenAI Responses.
//!
//! A call has two ids in this protocol: its own, and that of the item which holds it. Pi stores them as `call|item`.

mod decode;
mod encode;

use serde_json::Value;

use super::Conversation;
use super::call_ids::short_hash;
use super::draft::Draft;
use super::protocol::Protocol;
use crate::config::Target;
use crate::message::{Message, TwoPartId, split_item_id};
use crate::session::limits::plain_id;

/// Of a call or of an item.
const LONGEST_ID: usize = 64;
/// The providers to which Pi sends the two ids of another model's call apart.
const KEEPING_BOTH_IDS: [&str; 3] = ["openai", "openai-codex", "opencode"];

pub(super) struct OpenAiResponses;

impl Protocol for OpenAiResponses {
    fn path(&self, _target: &Target) -> String {
        "/responses".to_owned()
    }

    fn adapt_call_id(&self, target: &Target, id: &str, reply: &Message) -> String {
        let Some(TwoPartId { call, item }) = split_item_id(id) else { return fit_id(id) };
        if !KEEPING_BOTH_IDS.contains(&target.provider.as_str()) {
            return fit_id(id);
        }
        // This provider would tie another model's item to reasoning that is not sent.
        if reply.provider() == target.provider && reply.api() == Some(target.api.name()) {
            return fit_id(call);
        }
        format!("{}|fc_{}", fit_id(call), short_hash(item))
    }

    fn body(&self, target: &Target, conversation: &Conversation, max_reply_tokens: u64) -> Value {
        encode::body(target, conversation, max_reply_tokens)
    }

    fn recognises(&self, answer: &Value) -> bool {
        decode::recognises(answer)
    }

    fn telltale_field(&self) -> &'static str {
        "output"
    }

    fn error_in(&self, event: &Value) -> Option<Value> {
        decode::error_in(event)
    }

    fn decode(&self, draft: &mut Draft, event: &Value) {
        decode::take_event(draft, event);
    }
}

fn fit_id(id: &str) -> String {
    plain_id(id, LONGEST_ID).trim_end_matches('_').to_owned()
}
