//! What a replay is about to send, to whom, and at what cost.

use std::path::Path;

use pisess::config::{Setting, Target};
use pisess::replay::{Estimate, Mode, Options, Replay};
use serde::Serialize;

use crate::cli::hints;
use crate::cli::text::money;
use crate::words::{count, number};

pub struct ReplayPlan<'a> {
    /// The recorded session.
    pub source: &'a Path,
    pub replay: &'a Replay<'a>,
    /// One for each of the replay's targets.
    pub estimates: &'a [Estimate],
    pub options: &'a Options,
}

impl ReplayPlan<'_> {
    pub fn models(&self) -> impl Iterator<Item = (&Target, &Estimate)> {
        self.replay.targets.iter().zip(self.estimates)
    }

    /// Such as `12 to api.openai.com; 3 replies saved earlier`.
    pub fn requests(&self, target: &Target, estimate: &Estimate) -> String {
        let about = if self.options.mode == Mode::Rerun { "about " } else { "" };
        let mut text = format!("{about}{} to {}", number(estimate.requests), target.host());
        if estimate.saved > 0 {
            text += &format!("; {} saved earlier", count(estimate.saved, "reply"));
        }
        if let Some(most) = self.options.max_requests {
            text += &format!("; at most {most} in all");
        }
        text
    }

    pub fn cost(&self, estimate: &Estimate) -> String {
        let mut text = match estimate.cost {
            Some(cost) => format!("about {}, or less with the provider's cache", money(cost)),
            None => "unknown".to_owned(),
        };
        if let Some(most) = self.options.max_cost {
            text += &format!("; at most {} in all", money(most));
        }
        text
    }

    pub fn prompt_source(&self) -> String {
        hints::replay::describe_prompt_source(&self.replay.recording.prompt_source)
    }

    /// The fields of a dry run's JSON that come before the list of requests.
    pub fn head_json(&self) -> impl Serialize {
        let mut models = Vec::new();
        for (target, estimate) in self.models() {
            let settings = &target.settings;
            models.push(PlannedModelJson { model: target.name(), host: target.host(), settings, estimate });
        }
        PlanJson { dry_run: true, prompt: self.prompt_source(), models }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PlanJson<'a> {
    dry_run: bool,
    prompt: String,
    models: Vec<PlannedModelJson<'a>>,
}

#[derive(Serialize)]
struct PlannedModelJson<'a> {
    model: String,
    host: &'a str,
    settings: &'a [Setting],
    estimate: &'a Estimate,
}
