//! Talking to a model: one file per protocol, and the streaming and retries that they share.
//!
//! The fixed phrases that go into a request are Pi's, since the model must get what Pi would send.

mod adapt;
mod anthropic;
mod chat;
mod client;
mod draft;
mod fault;
mod google;
mod responses;
mod secrets;
mod sse;

use serde::Serialize;
use serde_json::Value;

pub(crate) use client::{Client, EncodedRequest, ModelReply, StreamUpdate, StreamedKind};
pub use fault::{Cause, Fault};

use crate::config::{TargetModel, ThinkingLevel};
use crate::json::{self, text};
use crate::session::limits::Api;
use draft::Draft;

/// For a model whose own limit is not known.
const USUAL_MAX_TOKENS: u64 = 8192;

/// What a model is to be sent, in Pi's own terms.
#[derive(Default)]
pub(crate) struct Conversation {
    pub system: String,
    pub tools: Vec<crate::message::Tool>,
    /// User, assistant and result messages, with every call answered.
    pub messages: Vec<crate::message::Message>,
    /// It differs from what the recorded replies were given, so their signatures no longer hold.
    pub is_edited: bool,
    /// The newest request known to be in the provider's cache ended this many replies earlier.
    pub cached_replies_ago: usize,
    /// The same for all requests that share their start.
    pub cache_key: String,
}

struct Untyped {
    system: String,
    tools: Vec<Value>,
    messages: Vec<Value>,
    is_edited: bool,
    cached_replies_ago: usize,
    cache_key: String,
}

/// One request, without its secrets.
#[derive(Serialize)]
pub struct ModelRequest {
    /// Where it goes.
    pub url: String,
    /// What is posted. Write it with [`crate::json`].
    pub body: Value,
    /// An estimate of its length.
    pub tokens: u64,
}

struct Protocol {
    /// What follows the base URL.
    path: fn(&TargetModel) -> String,
    /// Gives the body, from an adapted conversation and the most tokens in the reply.
    encode: fn(&TargetModel, Untyped, u64) -> Value,
    /// Turns another model's call id into one that this API takes. The last is the reply that has it.
    adapt_id: fn(&TargetModel, &str, &Value) -> String,
    /// Takes in one event of the stream.
    decode: fn(&mut Draft, &Value),
    /// Whether some JSON from a server is in this protocol's shape.
    recognises: fn(&Value) -> bool,
}

fn protocol(api: Api) -> &'static Protocol {
    match api {
        Api::Anthropic => &anthropic::PROTOCOL,
        Api::Chat => &chat::PROTOCOL,
        Api::Responses => &responses::PROTOCOL,
        Api::Google => &google::PROTOCOL,
    }
}

impl ModelRequest {
    pub(crate) fn new(target: &TargetModel, conversation: Conversation) -> ModelRequest {
        let Conversation { system, tools, messages, is_edited, cached_replies_ago, cache_key } = conversation;
        let tools = tools.into_iter().map(Value::from).collect();
        let messages = messages.into_iter().map(Value::from).collect();
        let mut conversation = Untyped { system, tools, messages, is_edited, cached_replies_ago, cache_key };
        let protocol = protocol(target.api);
        adapt::adapt(target, &mut conversation);
        let characters = conversation.messages.iter().map(|message| &message["content"]).chain(&conversation.tools);
        let tokens = estimate_tokens(conversation.system.len() + characters.map(counted_length).sum::<usize>());
        let mut body = (protocol.encode)(target, conversation, reply_room(target, tokens));
        json::strip_lone_surrogates(&mut body);
        ModelRequest {
            url: format!("{}{}", target.base_url.as_str().trim_end_matches('/'), (protocol.path)(target)),
            body,
            tokens,
        }
    }
}

/// Pi's rule of thumb.
pub(crate) fn estimate_tokens(characters: usize) -> u64 {
    (characters as f64 / 3.5).ceil() as u64
}

/// The characters that a value counts for. An image counts for 4,800, as in Pi.
pub(crate) fn counted_length(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(counted_length).sum(),
        Value::Object(_) if value["type"] == "image" => 4800,
        Value::Object(fields) => {
            fields.iter().filter(|(key, _)| !key.ends_with("Signature")).map(|(_, field)| counted_length(field)).sum()
        }
        _ => 4,
    }
}

/// Some providers refuse a cap that does not fit in the window. One that is too small would waste the request.
fn reply_room(target: &TargetModel, tokens: u64) -> u64 {
    let most = target
        .reply_cap
        .or(target.facts["maxTokens"].as_u64())
        .unwrap_or(USUAL_MAX_TOKENS + thinking_budget(target.thinking));
    let window = target.facts["contextWindow"].as_u64().unwrap_or(u64::MAX);
    let room = |margin: u64| window.saturating_sub(tokens + margin.max(4096));
    most.min(room(tokens * 3 / 20).max(room(0).min(32_768)).max(1024))
}

fn thinking_budget(level: ThinkingLevel) -> u64 {
    match level {
        ThinkingLevel::Off => 0,
        ThinkingLevel::Minimal => 1024,
        ThinkingLevel::Low => 2048,
        ThinkingLevel::Medium => 8192,
        _ => 16_384,
    }
}

fn is_blank(value: &Value) -> bool {
    text(value).trim_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}').is_empty()
}

fn data_url(image: &Value) -> String {
    format!("data:{};base64,{}", text(&image["mimeType"]), text(&image["data"]))
}

fn images_in(message: &Value) -> impl Iterator<Item = &Value> {
    json::items(&message["content"]).iter().filter(|block| block["type"] == "image")
}

/// A result's text, or what stands for it if it has none.
fn result_text(result: &Value, if_empty: &str) -> String {
    match crate::untyped::joined_text(&result["content"]) {
        text if !text.trim().is_empty() => text,
        _ if images_in(result).next().is_some() => "(see attached image)".to_owned(),
        _ => if_empty.to_owned(),
    }
}

/// The messages in runs: all the results of one reply together, and any other message alone.
fn turns(messages: &[Value]) -> impl Iterator<Item = (&str, &[Value])> {
    let runs = messages.chunk_by(|a, b| a["role"] == "toolResult" && b["role"] == "toolResult");
    runs.map(|run| (text(&run[0]["role"]), run))
}

/// A user's content as blocks, even where it is stored as a string.
fn blocks_of(message: &Value) -> std::borrow::Cow<'_, [Value]> {
    match &message["content"] {
        Value::String(prompt) => vec![crate::untyped::text_block(prompt.as_str())].into(),
        blocks => json::items(blocks).into(),
    }
}
