//! Talking to a model: one folder for each protocol, and the streaming and retries that they share.
//!
//! A conversation is adapted to the model and becomes a [`Request`]. The client posts that, and reads the answer
//! event by event into a draft, which ends as a message of Pi's or as a [`Fault`].
//!
//! The fixed phrases that go into a request are Pi's, since the model must get what Pi would send.

mod adapt;
mod anthropic;
mod call_ids;
mod chat;
mod client;
mod content;
mod diagnosis;
mod draft;
mod fault;
mod google;
mod http;
mod protocol;
mod request;
mod responses;
mod secrets;
mod sse;
mod stream;
mod tokens;
mod usage;

pub(crate) use client::{Client, ModelReply, StreamUpdate};
pub(crate) use draft::StreamedKind;
pub use fault::{Cause, Cure, Fault};
pub use request::Request;
pub(crate) use request::{Conversation, EncodedRequest};
pub(crate) use tokens::{counted_length, estimate_tokens};
