//! How the new replies compare with the recorded ones.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::asker::Place;
use crate::config::TargetModel;
use crate::diff::similarity;
use crate::json::{self, text};
use crate::provider::Fault;
use crate::read::ledger::Usage;
use crate::read::row::RowId;
use crate::session::Session;
use crate::untyped::calls_in;
use crate::untyped::joined_text;

/// What came of a replay.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The session that holds the replies; `None` if there was none to save.
    #[serde(serialize_with = "crate::words::serialize_optional_path")]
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

/// The same for two calls of one tool with equal arguments, in whatever order.
pub(super) fn call_key(call: &Value) -> u64 {
    let mut arguments = call["arguments"].clone();
    arguments.sort_all_objects();
    xxh3_64(format!("{} {}", call["name"], json::stringify(&arguments)).as_bytes())
}

fn sorted_calls<'m, T: Ord>(message: &'m Value, key: impl Fn(&'m Value) -> T) -> Vec<T> {
    let mut keys: Vec<T> = calls_in(message).map(key).collect();
    keys.sort();
    keys
}

impl StepReport {
    pub(super) fn of(session: &Session, place: &Place, outcome: Result<&Value, &Fault>, is_saved: bool) -> StepReport {
        let old = place.recorded.map(|row| session.load_entry(row)["message"].take());
        let gist = |message: &Value| session.view_message(RowId(0), message.clone()).gist();
        let mut report = StepReport {
            step: place.step + 1,
            recorded: place.recorded.map(|row| session.id(row)),
            recorded_said: old.as_ref().map(gist).unwrap_or_default(),
            fault: outcome.err().cloned(),
            is_saved,
            ..StepReport::default()
        };
        let Ok(entry) = outcome else { return report };
        let new = &entry["message"];
        let count = |kind: &str| new["usage"][kind].as_u64().unwrap_or_default();
        let usage = Usage {
            input: count("input"),
            cache_read: count("cacheRead"),
            cache_write: count("cacheWrite"),
            ..Usage::default()
        };
        (report.reply, report.said) = (Some(text(&entry["id"]).to_owned()), gist(new));
        (report.input, report.output, report.latency_ms) =
            (usage.prompt_tokens(), count("output"), entry["replay"]["latencyMs"].as_u64());
        report.cost = new["usage"]["cost"]["total"].as_f64().filter(|_| entry["replay"]["priced"] == true);
        if let Some(old) = &old {
            let texts = [old, new].map(|message| joined_text(&message["content"]));
            let names = [old, new].map(|message| sorted_calls(message, |call| text(&call["name"])));
            report.same_tools = Some(names[0] == names[1]);
            report.same_arguments = Some(sorted_calls(old, call_key) == sorted_calls(new, call_key));
            report.similarity =
                texts.iter().any(|said| !said.trim().is_empty()).then(|| similarity(&texts[0], &texts[1]));
            report.recorded_cost = old["usage"]["cost"]["total"].as_f64().filter(|&cost| cost > 0.0);
        }
        report
    }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

impl ModelReport {
    pub(super) fn of(target: &TargetModel, steps: Vec<StepReport>, stopped: Option<Fault>) -> ModelReport {
        let answered = || steps.iter().filter(|step| step.reply.is_some());
        let mut latencies: Vec<u64> = answered().filter_map(|step| step.latency_ms).collect();
        latencies.sort_unstable();
        ModelReport {
            model: target.name(),
            thinking: target.thinking.name(),
            replies: answered().count(),
            failed: steps.len() - answered().count(),
            agreement: mean(answered().filter_map(|step| step.same_arguments.map(f64::from))),
            tool_agreement: mean(answered().filter_map(|step| step.same_tools.map(f64::from))),
            similarity: mean(answered().filter_map(|step| step.similarity)),
            divergences: steps.iter().map(|step| step.divergences).sum(),
            input: answered().map(|step| step.input).fold(0, u64::saturating_add),
            output: answered().map(|step| step.output).fold(0, u64::saturating_add),
            cost: answered().map(|step| step.cost).reduce(|sum, cost| Some(sum? + cost?)).flatten(),
            recorded_cost: answered().filter_map(|step| step.recorded_cost).reduce(|sum, cost| sum + cost),
            latency_ms: latencies.get(latencies.len() / 2).copied(),
            stopped,
            steps,
        }
    }
}
