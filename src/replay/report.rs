//! What came of a replay: each step, and the totals for each model.

use std::path::PathBuf;

use serde::Serialize;

use super::budget::LimitReached;
use super::sender::EarlyStop;
use crate::config::Target;
use crate::provider::{Cause, Fault};

/// What came of a replay.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The session that holds the replies; `None` if there was none to save.
    #[serde(serialize_with = "crate::json::serialize_optional_path")]
    pub output: Option<PathBuf>,
    /// One for each model.
    pub models: Vec<ModelReport>,
}

/// What came of one model.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelReport {
    /// `provider/model`.
    pub model: String,
    /// The thinking level.
    pub thinking: &'static str,
    /// The steps that got a reply.
    pub replies: usize,
    /// The steps that got none.
    pub failed: usize,
    /// The share of replies that made the same calls as the recorded ones, or like them made none.
    pub agreement: Option<f64>,
    /// The share that called the same tools, whatever the arguments.
    pub tool_agreement: Option<f64>,
    /// The mean of the steps' text similarity.
    pub similarity: Option<f64>,
    /// In a rerun, the calls for which the recording has no result.
    pub divergences: usize,
    /// Input tokens, cached or not.
    pub input: u64,
    /// Output tokens.
    pub output: u64,
    /// US dollars; `None` if that is unknown.
    pub cost: Option<f64>,
    /// What the recorded replies beside these cost; `None` if they do not say.
    pub recorded_cost: Option<f64>,
    /// The median time from request to whole reply.
    pub latency_ms: Option<u64>,
    /// Why the run stopped early.
    pub stopped: Option<Fault>,
    /// The limit that `stopped` tells of, if it is one of the caller's.
    #[serde(skip)]
    pub limit_reached: Option<LimitReached>,
    /// Each step that was tried, in order.
    pub steps: Vec<StepReport>,
}

/// One new reply beside the recorded one.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StepReport {
    /// From 1.
    pub step: usize,
    /// The id of the recorded reply.
    pub recorded: Option<String>,
    /// The id of the new one.
    pub reply: Option<String>,
    /// The start of the recorded reply.
    pub recorded_said: String,
    /// The start of the new one.
    pub said: String,
    /// Whether both call the same tools.
    pub same_tools: Option<bool>,
    /// Whether both call the same tools with the same arguments.
    pub same_arguments: Option<bool>,
    /// The share of words that their texts have in common; `None` if neither has text.
    pub similarity: Option<f64>,
    /// In a rerun, its calls for which the recording has no result.
    pub divergences: usize,
    /// In a rerun, whether the bound on steps ended its prompt here.
    #[serde(rename = "cutOff")]
    pub is_cut_off: bool,
    /// Whether an earlier run paid for it.
    #[serde(rename = "saved")]
    pub is_saved: bool,
    /// Input tokens, cached or not.
    pub input: u64,
    /// Output tokens.
    pub output: u64,
    /// US dollars; `None` if that is unknown.
    pub cost: Option<f64>,
    /// What the recorded reply cost.
    pub recorded_cost: Option<f64>,
    /// From request to whole reply.
    pub latency_ms: Option<u64>,
    /// Why there is no reply.
    #[serde(rename = "error")]
    pub fault: Option<Fault>,
}

impl Report {
    /// The reply of the last step that got one.
    pub(super) fn last_reply_id(&self) -> Option<&str> {
        let steps = self.models.iter().flat_map(|model| &model.steps);
        steps.rev().find_map(|step| step.reply.as_deref())
    }
}

impl ModelReport {
    pub(super) fn new(target: &Target, steps: Vec<StepReport>, stop: Option<EarlyStop>) -> ModelReport {
        let limit_reached = match stop {
            Some(EarlyStop::Limit(limit)) => Some(limit),
            _ => None,
        };
        let answered: Vec<&StepReport> = steps.iter().filter(|step| step.reply.is_some()).collect();
        ModelReport {
            model: target.name(),
            thinking: target.thinking.name(),
            replies: answered.len(),
            failed: steps.len() - answered.len(),
            agreement: share(answered.iter().filter_map(|step| step.same_arguments)),
            tool_agreement: share(answered.iter().filter_map(|step| step.same_tools)),
            similarity: mean(answered.iter().filter_map(|step| step.similarity)),
            divergences: steps.iter().map(|step| step.divergences).sum(),
            input: answered.iter().map(|step| step.input).fold(0, u64::saturating_add),
            output: answered.iter().map(|step| step.output).fold(0, u64::saturating_add),
            cost: total_cost(&answered),
            recorded_cost: answered.iter().filter_map(|step| step.recorded_cost).reduce(|sum, cost| sum + cost),
            latency_ms: median(answered.iter().filter_map(|step| step.latency_ms).collect()),
            stopped: stop.map(as_fault),
            limit_reached,
            steps,
        }
    }
}

fn as_fault(stop: EarlyStop) -> Fault {
    match stop {
        EarlyStop::Limit(limit) => Fault::new(Cause::Limit, limit.to_string()),
        EarlyStop::Fault(fault) => fault,
    }
}

/// `None` if there are no replies, or if the cost of any one is unknown.
fn total_cost(answered: &[&StepReport]) -> Option<f64> {
    if answered.is_empty() {
        return None;
    }
    answered.iter().map(|step| step.cost).sum()
}

/// The share that is true, from 0 to 1.
fn share(verdicts: impl Iterator<Item = bool>) -> Option<f64> {
    mean(verdicts.map(f64::from))
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut sum = 0.0;
    let mut count = 0;
    for value in values {
        sum += value;
        count += 1;
    }
    if count == 0 { None } else { Some(sum / f64::from(count)) }
}

/// With an even number of values, this is the higher of the two in the middle.
fn median(mut values: Vec<u64>) -> Option<u64> {
    values.sort_unstable();
    values.get(values.len() / 2).copied()
}
