//! The ids of the entries that a replay adds.
//!
//! An id follows from what is asked, which is how a later run finds the replies that are already paid for. So these
//! formulas are part of the stored format: after any change to them, old files would have their replies bought again.

use serde_json::json;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Mode, Recording};
use crate::config::Target;
use crate::json;
use crate::read::row::RowId;

/// The ids for one model's run.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct EntryIds {
    /// A hash of the mode, the model with its settings, and the system prompt.
    seed: u64,
    /// In step mode, the recorded reply of each step. In the other modes it is empty.
    recorded_replies: Vec<RowId>,
}

impl EntryIds {
    pub fn new(recording: &Recording, target: &Target) -> EntryIds {
        let options = &recording.options;
        let mode = match &options.mode {
            Mode::Step => json!(["step"]),
            Mode::Rerun => json!(["rerun", recording.replayed_rows[0].0, options.max_steps]),
            Mode::Prompt(question) => json!(["prompt", question]),
        };
        let model =
            json!([target.name(), target.api, target.base_url.as_str(), target.thinking.name(), target.reply_cap]);
        let asked = json::to_string(&json!([mode, model, recording.system_prompt]));
        let recorded_replies = if options.mode == Mode::Step { recording.replies.clone() } else { Vec::new() };
        EntryIds { seed: xxh3_64(asked.as_bytes()), recorded_replies }
    }

    /// The id of the new reply in a step, counted from 0.
    pub fn reply(&self, step: usize) -> String {
        // In step mode it goes by the recorded reply, so that it is the same whatever range of steps was asked for.
        let number = match self.recorded_replies.get(step) {
            Some(row) => row.0 as usize,
            None => step,
        };
        self.id_for(&format!("reply {number}"))
    }

    /// The id of a prompt, a result or another entry that is not a reply. They are counted from 0 along the branch.
    pub fn other_entry(&self, number: usize) -> String {
        self.id_for(&format!("entry {number}"))
    }

    /// The top 48 bits of a hash, in hexadecimal.
    fn id_for(&self, name: &str) -> String {
        format!("{:012x}", xxh3_64_with_seed(name.as_bytes(), self.seed) >> 16)
    }
}
