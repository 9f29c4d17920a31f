//! Progress, under the names that Pi gives its own events.

use serde::Serialize;
use serde_json::Value;

use super::report::{Report, StepReport};
use crate::provider::Cure;

/// Is told of each event, from any thread.
pub type Listener<'a> = &'a (dyn Fn(Event) + Sync);

/// Something that happens in a replay. The events of steps that run at once are interleaved.
///
/// `model` is the model that is asked, as `provider/model`, and `step` counts that model's steps from 1.
#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields that most variants share are described once, above")]
pub enum Event<'a> {
    /// The run begins.
    AgentStart,
    /// A step begins.
    TurnStart { model: &'a str, step: usize },
    /// More of a reply has arrived.
    MessageUpdate { model: &'a str, step: usize, assistant_message_event: Delta<'a> },
    /// The request failed, and is sent again after the delay. The step's updates so far are to be discarded.
    AutoRetryStart {
        model: &'a str,
        step: usize,
        attempt: u32,
        delay_ms: u64,
        error_message: &'a str,
        #[serde(skip)]
        cure: Option<Cure>,
    },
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
    /// What it is a piece of.
    #[serde(rename = "type")]
    pub kind: DeltaKind,
    /// The place of its block in the reply.
    pub content_index: usize,
    /// The text.
    pub delta: &'a str,
}

/// What a [`Delta`] is a piece of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum DeltaKind {
    /// The reply's text.
    #[serde(rename = "text_delta")]
    Text,
    /// Its thinking.
    #[serde(rename = "thinking_delta")]
    Thinking,
    /// The JSON of a call's arguments.
    #[serde(rename = "toolcall_delta")]
    Call,
}
