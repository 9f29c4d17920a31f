//! Asking a model again from a recording. No tool is ever run.
//!
//! ```no_run
//! use pisess::config::{Environment, Flags};
//! use pisess::replay::{Event, Options, Recording, Replay};
//!
//! let (environment, session) = (Environment::current()?, pisess::Session::open("session.jsonl")?);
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

mod asker;
mod budget;
mod event;
mod probe;
mod recording;
mod report;
mod rerun;
mod steps;
mod tools;

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

pub use event::{Delta, Event, Listener};
pub use probe::{Probe, probe};
pub use recording::Recording;
pub use report::{ModelReport, Report, StepReport};

use crate::config::TargetModel;
use crate::edit::Journal;
use crate::error::{Result, refuse};
use crate::provider::{Client, ModelRequest};
use crate::session::{Header, Session};
use asker::{Asker, Slots};
use budget::Budget;

/// How the new model meets the recording.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Mode {
    /// Each recorded reply is asked for again, from the context that the original model had.
    #[default]
    Step,
    /// The prompts are sent in order, and the new model's own replies are carried forward.
    Rerun,
    /// One new question at the end of the path.
    Prompt(String),
}

/// What to replay, and the limits on it.
#[derive(Clone, Debug)]
pub struct Options {
    /// How.
    pub mode: Mode,
    /// The end of the path; the active leaf if `None`.
    pub at: Option<String>,
    /// The entry to start from.
    pub from: Option<String>,
    /// Only this many replies at the end; in a rerun, this many prompts.
    pub last: Option<usize>,
    /// A system prompt to send in place of the session's own.
    pub system_file: Option<PathBuf>,
    /// How many steps run at once.
    pub jobs: usize,
    /// How often a request is tried again.
    pub retries: u32,
    /// In a rerun, the most replies to one prompt; if `None`, twice the recorded number and at least 10.
    pub max_steps: Option<usize>,
    /// The most requests in all, retries included.
    pub max_requests: Option<usize>,
    /// The most US dollars in all.
    pub max_cost: Option<f64>,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            mode: Mode::Step,
            at: None,
            from: None,
            last: None,
            system_file: None,
            jobs: 4,
            retries: 3,
            max_steps: None,
            max_requests: None,
            max_cost: None,
        }
    }
}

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

/// A recording, the models to ask, and the file for their replies.
pub struct Replay<'r> {
    /// What is replayed.
    pub recording: &'r Recording,
    /// The models, which are asked one after the other.
    pub targets: Vec<TargetModel>,
    /// The session that is written, or carried on if an earlier replay of this recording wrote it.
    pub output: PathBuf,
}

impl<'r> Replay<'r> {
    /// Nothing is read or sent yet. A model that is given twice counts once.
    pub fn new(recording: &'r Recording, mut targets: Vec<TargetModel>, output: PathBuf) -> Replay<'r> {
        let mut seen = std::collections::HashSet::new();
        targets.retain(|target| seen.insert(Slots::new(recording, target)));
        Replay { recording, targets, output }
    }

    fn check_output(&self, path: &Path) -> Result<()> {
        if !path.is_file() || Header::read_line(path).is_none_or(|header| header["replay"] != self.recording.mark()) {
            refuse!("{} already exists, and is not a replay of this recording; name another file", path.display());
        }
        Ok(())
    }

    /// For each model, what is still to be sent. Fails if the run could not start.
    pub fn estimates(&self) -> Result<Vec<Estimate>> {
        self.check_prices()?;
        let earlier = self.output.symlink_metadata().is_ok();
        let earlier =
            earlier.then(|| self.check_output(&self.output).and_then(|()| Session::open(&self.output))).transpose()?;
        let (recording, sizes) = (self.recording, self.recording.sizes());
        let estimate = |target: &TargetModel| {
            let slots = Slots::new(recording, target);
            let is_saved =
                |step: usize| earlier.as_ref().is_some_and(|earlier| earlier.find(&slots.reply(step)).is_some());
            let pending: Vec<_> =
                sizes.iter().enumerate().filter(|&(step, _)| !is_saved(step)).map(|(_, &size)| size).collect();
            Estimate {
                requests: pending.len(),
                saved: sizes.len() - pending.len(),
                input: pending.iter().map(|(input, _)| input).sum(),
                output: pending.iter().map(|&(_, output)| output).fold(0, u64::saturating_add),
                cost: target.has_price().then(|| {
                    pending
                        .iter()
                        .filter_map(|&(input, output)| target.price_of(input, output))
                        .fold(0.0, |sum, cost| sum + cost)
                }),
            }
        };
        Ok(self.targets.iter().map(estimate).collect())
    }

    fn check_prices(&self) -> Result<()> {
        match self.targets.iter().find(|target| !target.has_price() && self.recording.options.max_cost.is_some()) {
            Some(target) => refuse!(
                "--max-cost needs a price, and that of {} is unknown; give it a `cost` in Pi's models.json, or use --max-requests",
                target.name()
            ),
            None => Ok(()),
        }
    }

    /// The requests, one at a time. Of a rerun only the first is known, since the rest follow from its reply.
    pub fn requests(&self) -> impl Iterator<Item = Result<ModelRequest>> {
        let recording = self.recording;
        let count = if recording.options.mode == Mode::Step { recording.replies.len() } else { 1 };
        let each = self.targets.iter().flat_map(move |target| (0..count).map(move |step| (target, step)));
        each.take(recording.options.max_requests.unwrap_or(usize::MAX)).map(|(target, step)| {
            match recording.options.mode {
                Mode::Step => steps::request(recording, target, step),
                _ => rerun::first_request(recording, target),
            }
        })
    }

    /// Sends the requests, and saves each reply as it arrives. A step that fails is in the report, not an error.
    pub fn run(&self, listener: Listener) -> Result<Report> {
        self.check_prices()?;
        let (recording, options) = (self.recording, &self.recording.options);
        let clients: Vec<Client> =
            self.targets.iter().map(|target| Client::new(target, options.retries)).collect::<Result<_>>()?;
        let (journal, earlier) = Journal::open(&self.output, &recording.session, |path| self.check_output(path))?;
        let budget = Budget::new(options);
        listener(Event::AgentStart);
        let mut models = Vec::new();
        for (target, client) in self.targets.iter().zip(clients) {
            let slots = Slots::new(recording, target);
            let asker = Asker {
                recording,
                target,
                client,
                slots,
                journal: &journal,
                earlier: earlier.as_ref(),
                budget: &budget,
                listener,
                halt: Default::default(),
            };
            let steps = if options.mode == Mode::Step { steps::run(&asker)? } else { rerun::run(&asker)? };
            models.push(ModelReport::of(target, steps, asker.halt.into_inner()));
        }
        if let Some(tip) =
            models.iter().rev().find_map(|model| model.steps.iter().rev().find_map(|step| step.reply.as_ref()))
        {
            self.resume_from(tip, &journal, earlier.as_ref())?;
        }
        let report = Report { output: journal.exists().then(|| self.output.clone()), models };
        listener(Event::AgentEnd { report: &report });
        Ok(report)
    }

    /// Replies arrive in any order, and Pi resumes from the last line, so that is made to follow the last step.
    fn resume_from(&self, tip: &str, journal: &Journal, earlier: Option<&Session>) -> Result<()> {
        let now = journal.read_back()?;
        let has_grown = earlier.is_none_or(|earlier| earlier.size() != now.size());
        // The mark also says that a rerun's second root is meant.
        let is_plain = |(tip, leaf)| {
            now.is_on_path(tip, leaf) && (!has_grown || now.ancestors(leaf).last() == now.entries().next())
        };
        if now.find(tip).zip(now.active_leaf()).is_none_or(is_plain) {
            return Ok(());
        }
        let mark = json!({ "type": "custom", "customType": crate::read::RESUME_MARK, "data": {} });
        journal.append(&asker::entry(&format!("{tip}-{}", now.entries().count()), Some(tip), mark))
    }
}
