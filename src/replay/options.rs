//! What the caller chooses about a replay.

use std::path::PathBuf;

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
    /// What the models are asked.
    pub mode: Mode,
    /// The end of the path; the active leaf if `None`.
    pub at: Option<String>,
    /// The entry to start from; the root if `None`.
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
