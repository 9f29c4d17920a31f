//! What a run is expected to send and to cost, going by the recording.

use rayon::prelude::*;
use serde::Serialize;

use super::{Mode, Recording};
use crate::config::Target;
use crate::message::Message;
use crate::provider::{counted_length, estimate_tokens};
use crate::read::row::{Kind, RowFlags, RowId};
use crate::session::Session;

/// The output tokens to expect where there is no recorded reply to go by.
const USUAL_REPLY_TOKENS: u64 = 500;

/// What a run would send to one model.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Estimate {
    /// The requests still to make. In a rerun, the new model decides how many it really takes.
    pub requests: usize,
    /// The replies that an earlier run has saved.
    pub saved: usize,
    /// Input tokens.
    pub input: u64,
    /// Output tokens, going by the recording.
    pub output: u64,
    /// US dollars, with nothing cached; `None` if there is no price.
    pub cost: Option<f64>,
}

impl Estimate {
    /// `is_saved` is given the index of a step, and says whether an earlier run has paid for it.
    pub(super) fn new(target: &Target, sizes: &[StepSize], is_saved: impl Fn(usize) -> bool) -> Estimate {
        let mut estimate = Estimate { requests: 0, saved: 0, input: 0, output: 0, cost: None };
        let mut cost = 0.0;
        for (index, size) in sizes.iter().enumerate() {
            if is_saved(index) {
                estimate.saved += 1;
                continue;
            }
            estimate.requests += 1;
            estimate.input += size.input;
            // This number is read from the session, so it can be of any size.
            estimate.output = estimate.output.saturating_add(size.output);
            cost += target.price_of(size.input, size.output).unwrap_or_default();
        }
        if target.has_price() {
            estimate.cost = Some(cost);
        }
        estimate
    }
}

/// The tokens to expect in one request and in its reply.
pub(super) struct StepSize {
    input: u64,
    output: u64,
}

/// The size of each step, worked out in one pass along the path.
pub(super) fn step_sizes(recording: &Recording) -> Vec<StepSize> {
    let session = &recording.session;
    if let Mode::Prompt(question) = &recording.options.mode {
        let length = context_length(recording, Some(recording.leaf)) + question.len();
        return vec![StepSize { input: estimate_tokens(length), output: USUAL_REPLY_TOKENS }];
    }
    let mut sizes = Vec::new();
    let mut length = context_length(recording, session.parent(recording.replayed_rows[0]));
    for &row in &recording.replayed_rows {
        let kind = session.kind(row);
        if !kind.is_spoken() || session.has(row, RowFlags::FAILED) {
            continue;
        }
        if kind == Kind::Compaction {
            length = context_length(recording, Some(row));
            continue;
        }
        let entry = session.load_entry(row);
        if kind == Kind::Assistant {
            sizes.push(StepSize { input: estimate_tokens(length), output: output_of(entry.message()) });
        }
        length += message_length(&session.message_of(entry));
    }
    if recording.options.mode == Mode::Rerun && has_unanswered_prompt(recording) {
        sizes.push(StepSize { input: estimate_tokens(length), output: USUAL_REPLY_TOKENS });
    }
    sizes
}

/// The output tokens to expect of the new reply that stands beside `recorded`.
pub(super) fn expected_output(session: &Session, recorded: Option<RowId>) -> u64 {
    let Some(row) = recorded else { return USUAL_REPLY_TOKENS };
    output_of(session.load_entry(row).message())
}

/// The output tokens that a reply records, or else an estimate from its length.
fn output_of(reply: &Message) -> u64 {
    match reply.output_tokens() {
        Some(tokens) if tokens > 0 => tokens,
        _ => estimate_tokens(counted_length(reply.content())),
    }
}

/// The characters in the context at `leaf`, and in a system prompt from a file.
fn context_length(recording: &Recording, leaf: Option<RowId>) -> usize {
    let session = &recording.session;
    let items = session.items(leaf);
    let messages_length: usize = items.par_iter().map(|item| message_length(&session.message(item))).sum();
    messages_length + recording.system_prompt.as_ref().map_or(0, String::len)
}

fn message_length(message: &Message) -> usize {
    message.bulky_fields().into_iter().map(counted_length).sum()
}

/// Whether a prompt comes after the last recorded reply.
fn has_unanswered_prompt(recording: &Recording) -> bool {
    let last_reply = recording.replies.last();
    let mut rows_after_it = recording.replayed_rows.iter().rev().take_while(|&row| Some(row) != last_reply);
    rows_after_it.any(|&row| recording.session.kind(row) == Kind::User)
}
