//! From a conversation in Pi's terms to the bytes that are posted.

use bytes::Bytes;
use serde::Serialize;
use serde_json::Value;

use super::adapt::adapt;
use super::protocol::protocol_of;
use super::tokens::{counted_length, estimate_tokens, max_reply_tokens};
use crate::config::Target;
use crate::json;
use crate::message::{Message, Tool};

/// What a model is to be sent, in Pi's own terms.
#[derive(Default)]
pub(crate) struct Conversation {
    pub system: String,
    pub tools: Vec<Tool>,
    /// User, assistant and result messages, with every call answered.
    pub messages: Vec<Message>,
    /// Whether it differs from what the recorded replies were given, so that their signatures no longer hold.
    pub is_edited: bool,
    /// The newest request known to be in the provider's cache ended this many replies earlier.
    pub cached_replies_ago: usize,
    /// The same for all requests that share their start.
    pub cache_key: String,
}

impl Conversation {
    fn estimate_tokens(&self) -> u64 {
        let messages: usize = self.messages.iter().map(|message| counted_length(message.content())).sum();
        let tools: usize = self.tools.iter().map(|tool| counted_length(tool.json())).sum();
        estimate_tokens(self.system.len() + messages + tools)
    }
}

/// One request to a model, without its secrets.
#[derive(Serialize)]
pub struct Request {
    /// Where it goes.
    pub url: String,
    /// What is posted. Write it with [`crate::json`].
    pub body: Value,
    /// An estimate of its length.
    pub tokens: u64,
    #[serde(skip)]
    header: Option<(&'static str, &'static str)>,
}

/// A request as the bytes that are posted.
pub(crate) struct EncodedRequest {
    pub(super) url: String,
    pub(super) body: Bytes,
    /// The name and the value of a header that this request needs, beside those that all do.
    pub(super) header: Option<(&'static str, &'static str)>,
    /// An estimate of its length.
    pub tokens: u64,
}

impl Request {
    pub(crate) fn new(target: &Target, mut conversation: Conversation) -> Request {
        let protocol = protocol_of(target.api);
        adapt(target, &mut conversation);
        let tokens = conversation.estimate_tokens();
        let mut body = protocol.body(target, &conversation, max_reply_tokens(target, tokens));
        json::strip_lone_surrogates(&mut body);
        let url = format!("{}{}", target.base_url.as_str().trim_end_matches('/'), protocol.path(target));
        let header = protocol.header_for(&body);
        Request { url, body, tokens, header }
    }

    pub(crate) fn encode(self) -> EncodedRequest {
        let body = json::to_string(&self.body).into();
        EncodedRequest { url: self.url, body, header: self.header, tokens: self.tokens }
    }
}
