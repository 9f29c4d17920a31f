//! What each protocol must supply.

use serde_json::Value;

use super::Conversation;
use super::anthropic::AnthropicMessages;
use super::chat::ChatCompletions;
use super::draft::Draft;
use super::google::Gemini;
use super::responses::OpenAiResponses;
use crate::config::Target;
use crate::message::Message;
use crate::session::limits::Api;

pub(super) trait Protocol {
    /// What follows the base URL.
    fn path(&self, target: &Target) -> String;

    /// The header that takes the key, if that is not `Authorization`.
    fn key_header(&self) -> Option<&'static str> {
        None
    }

    /// The name and the value of each header that all requests need.
    fn fixed_headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// The name and the value of a header that this body needs.
    fn header_for(&self, _body: &Value) -> Option<(&'static str, &'static str)> {
        None
    }

    /// Turns the id of a call in `reply`, which another model wrote, into one that this protocol takes.
    fn adapt_call_id(&self, target: &Target, id: &str, reply: &Message) -> String;

    /// The body of a request, from a conversation that has been adapted to the model.
    fn body(&self, target: &Target, conversation: &Conversation, max_reply_tokens: u64) -> Value;

    /// Whether some JSON from a server is in this protocol's shape.
    fn recognises(&self, answer: &Value) -> bool;

    /// The field by which a person can tell this protocol's answers from those of the others.
    fn telltale_field(&self) -> &'static str;

    /// The error in an event, if the protocol has a way of its own to report one.
    fn error_in(&self, _event: &Value) -> Option<Value> {
        None
    }

    /// Takes in one event of the stream.
    fn decode(&self, draft: &mut Draft, event: &Value);

    /// Whether the counts of tokens may come after the reason for stopping, so that the stream must be read to its end.
    fn sends_counts_last(&self) -> bool {
        false
    }
}

pub(super) fn protocol_of(api: Api) -> &'static dyn Protocol {
    match api {
        Api::Anthropic => &AnthropicMessages,
        Api::Chat => &ChatCompletions,
        Api::Responses => &OpenAiResponses,
        Api::Google => &Gemini,
    }
}
