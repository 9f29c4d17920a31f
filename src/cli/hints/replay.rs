//! The command line's words for a replay: why it cannot start, where its system prompt is from, and why it stopped.

use pisess::error::ReplayError;
use pisess::provider::{Cure, Fault};
use pisess::replay::{LimitReached, Report, SystemPromptSource};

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

/// Makes each message in a report name the flag that would help, or that set the limit which stopped the run.
pub fn name_flags(report: &mut Report) {
    for model in &mut report.models {
        for fault in model.steps.iter_mut().filter_map(|step| step.fault.as_mut()) {
            name_flag(fault);
        }
        let Some(fault) = &mut model.stopped else { continue };
        match model.limit_reached {
            Some(limit) => fault.message = format!("{}; the same command carries on from here", describe_limit(limit)),
            None => name_flag(fault),
        }
    }
}

pub fn name_flag(fault: &mut Fault) {
    fault.message = with_cure(&fault.message, fault.cure);
}

/// The message of a failed request, and after it the flag that could cure the fault.
pub fn with_cure(message: &str, cure: Option<Cure>) -> String {
    match cure {
        None => message.to_owned(),
        Some(Cure::OtherKey) => format!("{message}, or name another with --api-key-env"),
        Some(Cure::EarlierSteps) => format!("{message}, or earlier steps with --at"),
        Some(Cure::MorePatience) => format!("{message}; --timeout waits longer"),
        Some(Cure::Protocol(api)) => {
            format!("{message}; use --api {}, or fix provider.type in agent.config", api.name())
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
