//! Asking a model again from a recording. No tool is ever run.
//!
//! ```no_run
//! use pisess::config::{Environment, Flags};
//! use pisess::replay::{Event, Options, Recording, Replay};
//!
//! let environment = Environment::current()?;
//! let session = pisess::Session::open("session.jsonl")?;
//! let recording = Recording::of(&session, &Options { last: Some(3), ..Options::default() }, &environment)?;
//! let flags = Flags { model: Some("openai/gpt-5.5".into()), ..Flags::default() };
//! let target = environment.target(&flags, Some(recording.end()))?;
//! let replay = Replay::new(&recording, vec![target], "replayed.jsonl".into());
//! // This sends the transcript and costs money; `replay.estimates()` says how much.
//! let report = replay.run(&|event| {
//!     if let Event::TurnEnd { result, .. } = event {
//!         println!("step {}: {}", result.step, result.said);
//!     }
//! })?;
//! println!("{} replies", report.models[0].replies);
//! # Ok::<(), pisess::Error>(())
//! ```

// What is replayed, and what is sent for it.
mod conversation;
mod inferred_tools;
mod options;
mod recording;
mod selection;
mod system_prompt;

// The order of the steps in each mode.
mod rerun;
mod steps;

// One step: `asker` takes a saved reply from `output`, or has `sender` buy one within the `budget`.
mod asker;
mod budget;
mod ids;
mod output;
mod sender;

// What the caller is told before, during and after a run.
mod estimate;
mod event;
mod report;
mod score;

mod probe;

use std::collections::HashSet;
use std::path::PathBuf;

pub use budget::LimitReached;
pub use estimate::Estimate;
pub use event::{Delta, DeltaKind, Event, Listener};
pub use options::{Mode, Options};
pub use probe::{Probe, probe};
pub use recording::Recording;
pub use report::{ModelReport, Report, StepReport};
pub use system_prompt::SystemPromptSource;

use crate::config::Target;
use crate::error::{ReplayError, Result};
use crate::provider::{Client, Request};
use asker::Asker;
use budget::Budget;
use ids::EntryIds;
use output::ReplayFile;
use sender::Sender;

/// A recording, the models to ask, and the file for their replies.
pub struct Replay<'r> {
    /// What is replayed.
    pub recording: &'r Recording,
    /// The models, which are asked one after the other.
    pub targets: Vec<Target>,
    /// The session that is written, or carried on if an earlier replay of this recording wrote it.
    pub output: PathBuf,
}

impl<'r> Replay<'r> {
    /// Nothing is read or sent yet. A model that is given twice counts once.
    pub fn new(recording: &'r Recording, targets: Vec<Target>, output: PathBuf) -> Replay<'r> {
        let mut seen = HashSet::new();
        let mut distinct_targets = Vec::new();
        for target in targets {
            let is_new = seen.insert(EntryIds::new(recording, &target));
            if is_new {
                distinct_targets.push(target);
            }
        }
        Replay { recording, targets: distinct_targets, output }
    }

    /// For each model, what is still to be sent. Fails if the run could not start.
    pub fn estimates(&self) -> Result<Vec<Estimate>> {
        self.require_prices()?;
        let earlier = output::read_earlier_runs(&self.output, self.recording)?;
        let sizes = estimate::step_sizes(self.recording);
        let mut estimates = Vec::new();
        for target in &self.targets {
            let ids = EntryIds::new(self.recording, target);
            estimates.push(Estimate::new(target, &sizes, |step| earlier.contains(&ids.reply(step))));
        }
        Ok(estimates)
    }

    /// The requests, one at a time. Of a rerun only the first is known, since the rest follow from its reply.
    pub fn requests(&self) -> impl Iterator<Item = Result<Request>> {
        let options = &self.recording.options;
        let known_steps = if options.mode == Mode::Step { self.recording.replies.len() } else { 1 };
        let steps = self.targets.iter().flat_map(move |target| (0..known_steps).map(move |step| (target, step)));
        let allowed_steps = steps.take(options.max_requests.unwrap_or(usize::MAX));
        allowed_steps.map(|(target, step)| self.known_request(target, step))
    }

    /// Sends the requests, and saves each reply as it arrives. A step that fails is in the report, not an error.
    pub fn run(&self, listener: Listener) -> Result<Report> {
        self.require_prices()?;
        let options = &self.recording.options;
        // Every key is read first, so that nothing is sent if one is missing.
        let mut clients = Vec::new();
        for target in &self.targets {
            clients.push(Client::new(target, options.retries)?);
        }
        let file = ReplayFile::open(&self.output, self.recording)?;
        let budget = Budget::new(options);

        listener(Event::AgentStart);
        let mut models = Vec::new();
        for (target, client) in self.targets.iter().zip(clients) {
            let sender = Sender::new(target, client, &budget, listener);
            let asker = Asker::new(self.recording, &file, &sender, listener);
            let steps = match options.mode {
                Mode::Step => steps::run(&asker)?,
                Mode::Rerun | Mode::Prompt(_) => rerun::run(&asker)?,
            };
            models.push(ModelReport::new(target, steps, sender.into_stop()));
        }

        let output = if file.exists() { Some(self.output.clone()) } else { None };
        let report = Report { output, models };
        if let Some(reply_id) = report.last_reply_id() {
            file.resume_from(reply_id)?;
        }
        listener(Event::AgentEnd { report: &report });
        Ok(report)
    }

    fn known_request(&self, target: &Target, step: usize) -> Result<Request> {
        match self.recording.options.mode {
            Mode::Step => steps::request(self.recording, target, step),
            Mode::Rerun | Mode::Prompt(_) => rerun::first_request(self.recording, target),
        }
    }

    /// A limit on cost can be kept only if every model has a price.
    fn require_prices(&self) -> Result<()> {
        if self.recording.options.max_cost.is_none() {
            return Ok(());
        }
        match self.targets.iter().find(|target| !target.has_price()) {
            Some(target) => Err(ReplayError::UnknownPrice { model: target.name() }.into()),
            None => Ok(()),
        }
    }
}
