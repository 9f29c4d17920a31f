//! Progress, under the names that Pi gives its own events.

use serde::Serialize;
use serde_json::Value;

use super::report::{Report, StepReport};

/// Is told of each event, from any thread.
pub type Listener<'a> = &'a (dyn Fn(Event) + Sync);

/// Something that happens in a replay. Steps count from 1, and those that run at once interleave.
#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Event<'a> {
    /// The run begins.
    AgentStart,
    /// A step begins.
    TurnStart { model: &'a str, step: usize },
    /// More of a reply has arrived.
    MessageUpdate { model: &'a str, step: usize, assistant_message_event: Delta<'a> },
    /// The request failed and is sent again. The step's updates so far are void.
    AutoRetryStart { model: &'a str, step: usize, attempt: u32, delay_ms: u64, error_message: &'a str },
    /// A reply is whole, and saved. Write `message` with [`crate::json`].
    MessageEnd { model: &'a str, step: usize, message: &'a Value },
    /// A step is over. `message` is null if it failed.
    TurnEnd { model: &'a str, step: usize, message: &'a Value, result: &'a StepReport },
    /// The run is over.
    AgentEnd { report: &'a Report },
}

/// A piece of a reply.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Delta<'a> {
    /// `text_delta`, `thinking_delta` or `toolcall_delta`.
    #[serde(rename = "type")]
    pub kind: &'static str,
    /// The place of its block in the reply.
    pub content_index: usize,
    /// The text.
    pub delta: &'a str,
}
