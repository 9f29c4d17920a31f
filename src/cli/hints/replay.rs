//! The command line's words for a replay: why it cannot start, where its system prompt is from, and why it stopped.

use pisess::error::ReplayError;
use pisess::replay::{LimitReached, ReplayReport, SystemPromptSource};

pub fn describe(error: &ReplayError) -> String {
    match error {
        ReplayError::StartNotOnPath { .. } => format!("{error}; --at chooses the path"),
        ReplayError::NoReplies => format!("{error}; --prompt asks a new question"),
        ReplayError::UnknownPrice { model } => format!(
            "--max-cost needs a price, and that of {model} is unknown; \
             give it a `cost` in Pi's models.json, or use --max-requests"
        ),
        _ => error.to_string(),
    }
}

pub fn describe_prompt_source(source: &SystemPromptSource) -> String {
    match source {
        SystemPromptSource::ChosenFile(file) => format!("{}, named by --system-file", file.display()),
        SystemPromptSource::Session => "the session's system messages".to_owned(),
        SystemPromptSource::ConfiguredFile(file) => format!("{}, named by agent.config", file.display()),
        SystemPromptSource::Missing => {
            "the session has none, so no system prompt is sent; see --system-file".to_owned()
        }
    }
}

/// Where a limit stopped a model's run, makes the message name the flag that set it.
pub fn name_limit_flags(report: &mut ReplayReport) {
    for model in &mut report.models {
        if let Some(fault) = &mut model.stopped
            && let Some(limit) = model.limit_reached
        {
            fault.message = format!("{}; the same command carries on from here", describe_limit(limit));
        }
    }
}

fn describe_limit(limit: LimitReached) -> String {
    match limit {
        LimitReached::Cost { spent, limit } => {
            format!("stopped at ${spent:.4}, since the next request could pass --max-cost {limit}")
        }
        LimitReached::Requests { limit } => format!("stopped at --max-requests {limit}"),
    }
}
