//! OpenAI Chat Completions, and the many servers that copy it.

mod decode;
mod encode;
mod history;
mod vendor;

use serde_json::Value;

use super::Conversation;
use super::call_ids::hashed_id;
use super::draft::Draft;
use super::protocol::Protocol;
use crate::config::Target;
use crate::message::{Message, TwoPartId, split_item_id};
use crate::session::limits::plain_id;

const LONGEST_CALL_ID: usize = 40;

pub(super) struct ChatCompletions;

impl Protocol for ChatCompletions {
    fn path(&self, _target: &Target) -> String {
        "/chat/completions".to_owned()
    }

    fn adapt_call_id(&self, target: &Target, id: &str, _reply: &Message) -> String {
        if let Some(TwoPartId { call, item }) = split_item_id(id) {
            let kept = if item.is_empty() { call } else { id };
            return if kept.len() <= LONGEST_CALL_ID { plain_id(kept, LONGEST_CALL_ID) } else { hashed_id(call, id) };
        }
        if id.len() <= LONGEST_CALL_ID {
            id.to_owned()
        } else if target.provider == "openai" {
            id.chars().take(LONGEST_CALL_ID).collect()
        } else {
            hashed_id(id, id)
        }
    }

    fn body(&self, target: &Target, conversation: &Conversation, max_reply_tokens: u64) -> Value {
        encode::body(target, conversation, max_reply_tokens)
    }

    fn recognises(&self, answer: &Value) -> bool {
        decode::recognises(answer)
    }

    fn telltale_field(&self) -> &'static str {
        "choices"
    }

    fn decode(&self, draft: &mut Draft, event: &Value) {
        decode::take_event(draft, event);
    }

    fn sends_counts_last(&self) -> bool {
        true
    }
}
