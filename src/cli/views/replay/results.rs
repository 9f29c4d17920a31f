//! What came of a replay: a verdict on each step, totals for each model, and what went wrong.

use std::collections::BTreeMap;

use pisess::config::Thinking;
use pisess::replay::{Mode, ModelReport, Report, StepReport};

use crate::cli::text::{money, percent};
use crate::cli::views::NO_FIGURE;
use crate::words::number;

const MOST_FAULTS_PER_MODEL: usize = 5;

pub struct ReplayResults<'a> {
    pub report: &'a Report,
    pub mode: &'a Mode,
    /// The id of the last entry on the recorded path.
    pub recorded_end: String,
}

/// Two entries of the replay's output that are worth a `diff`.
pub struct SuggestedDiff<'a> {
    /// Such as `step 3`.
    pub subject: String,
    pub recorded: &'a str,
    pub reply: &'a str,
}

impl ReplayResults<'_> {
    /// The models that gave at least one reply.
    pub fn answering_models(&self) -> Vec<&ModelReport> {
        self.report.models.iter().filter(|model| model.replies > 0).collect()
    }

    /// The first step that differs from the recording, or else the last reply.
    pub fn suggested_diff(&self) -> Option<SuggestedDiff<'_>> {
        let steps = self.answering_models().into_iter().flat_map(|model| &model.steps);
        let answered: Vec<&StepReport> = steps.filter(|step| step.reply.is_some()).collect();
        let mut step = answered.last()?;
        if *self.mode == Mode::Step {
            step = answered.iter().find(|step| step.same_arguments == Some(false)).unwrap_or(step);
        }
        let reply = step.reply.as_deref()?;
        if *self.mode == Mode::Step
            && let Some(recorded) = &step.recorded
        {
            return Some(SuggestedDiff { subject: format!("step {}", step.step), recorded, reply });
        }
        Some(SuggestedDiff { subject: "the runs".to_owned(), recorded: &self.recorded_end, reply })
    }
}

/// The model with its thinking level, as `--model` takes it.
pub fn model_name(model: &ModelReport) -> String {
    if model.thinking == Thinking::Off.name() {
        model.model.clone()
    } else {
        format!("{}:{}", model.model, model.thinking)
    }
}

/// How a step's calls compare with the recorded ones.
pub fn verdict(step: &StepReport) -> String {
    let mut verdict = compare_calls(step).to_owned();
    if step.divergences > 0 {
        verdict += ", diverged";
    }
    if step.is_cut_off {
        verdict += ", cut off";
    }
    verdict
}

fn compare_calls(step: &StepReport) -> &'static str {
    if step.fault.is_some() {
        return "failed";
    }
    if step.same_arguments == Some(true) {
        return "same";
    }
    match step.same_tools {
        Some(true) => "other arguments",
        Some(false) => "other tools",
        None => NO_FIGURE,
    }
}

pub fn percent_or_dash(share: Option<f64>) -> String {
    or_dash(share.map(percent))
}

pub fn cost(model: &ModelReport) -> String {
    match model.cost {
        Some(cost) => money(cost),
        None => "unknown".to_owned(),
    }
}

/// A table with a column for each model. The first row has their names, and a row that no model fills is left out.
pub fn totals(models: &[&ModelReport]) -> Vec<Vec<String>> {
    let mut rows: Vec<Vec<String>> = Vec::new();
    for model in models {
        for (place, (name, figure)) in figures(model).into_iter().enumerate() {
            match rows.get_mut(place) {
                Some(row) => row.push(figure),
                None => rows.push(vec![name.to_owned(), figure]),
            }
        }
    }
    rows.retain(|row| row[1..].iter().any(|figure| figure != NO_FIGURE));
    rows
}

/// Each figure of one model after its name.
fn figures(model: &ModelReport) -> Vec<(&'static str, String)> {
    let latency = model.latency_ms.map(|millis| format!("{:.1} s", millis as f64 / 1000.0));
    vec![
        ("", model_name(model)),
        ("replies", number(model.replies)),
        ("failed steps", count_or_dash(model.failed)),
        ("same tools", percent_or_dash(model.tool_agreement)),
        ("same arguments", percent_or_dash(model.agreement)),
        ("text similarity", percent_or_dash(model.similarity)),
        ("divergences", count_or_dash(model.divergences)),
        ("tokens in", number(model.input)),
        ("tokens out", number(model.output)),
        ("cost", cost(model)),
        ("recorded cost", or_dash(model.recorded_cost.map(money))),
        ("median latency", or_dash(latency)),
    ]
}

fn or_dash(figure: Option<String>) -> String {
    figure.unwrap_or_else(|| NO_FIGURE.to_owned())
}

fn count_or_dash(value: usize) -> String {
    if value == 0 { NO_FIGURE.to_owned() } else { number(value) }
}

/// What went wrong for a model, with one message for each cause.
pub fn faults(model: &ModelReport) -> Vec<String> {
    let mut steps_by_message: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for step in &model.steps {
        let Some(fault) = &step.fault else { continue };
        // The fault that stopped the model gets its own message below.
        let stopped_the_model = model.stopped.as_ref().is_some_and(|stop| stop.message.ends_with(&fault.message));
        if !stopped_the_model {
            steps_by_message.entry(&fault.message).or_default().push(step.step);
        }
    }

    let mut messages = Vec::new();
    for (message, steps) in steps_by_message.iter().take(MOST_FAULTS_PER_MODEL) {
        let more = if steps.len() > 1 { format!(" and {} more", steps.len() - 1) } else { String::new() };
        messages.push(format!("{}, step {}{more}: {message}", model.model, steps[0]));
    }
    if let Some(stop) = &model.stopped {
        messages.push(format!("{}: {}", model.model, stop.message));
    }
    messages
}
