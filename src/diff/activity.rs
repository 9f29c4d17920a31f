//! What happened on a stretch of a path.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;

use crate::read::ledger::Usage;
use crate::read::row::{Kind, RowId};
use crate::session::{Session, View};
use crate::words::gist;

/// How many entries are parsed in parallel, and so held in memory, at one time.
const BATCH_SIZE: usize = 1024;
/// The most characters of the last reply that are kept.
const LAST_REPLY_LENGTH: usize = 200;

/// What happened on one branch after the base.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// The start of each prompt.
    pub prompts: Vec<String>,
    /// How many replies there are.
    pub replies: usize,
    /// The start of the last reply that has any text.
    pub last_reply: String,
    /// How often each tool was called.
    pub calls: BTreeMap<String, usize>,
    /// How many results are errors.
    pub failed_calls: usize,
    /// The paths given to `read`.
    pub files_read: BTreeSet<String>,
    /// The paths given to `write` and `edit`.
    pub files_written: BTreeSet<String>,
    /// The models that replied.
    pub models: BTreeSet<String>,
    /// How many compactions there are.
    pub compactions: usize,
    /// Tokens and cost.
    pub usage: Usage,
    /// From the first entry to the last.
    pub seconds: u64,
}

impl Summary {
    pub(super) fn of(session: &Session, rows: &[RowId]) -> Summary {
        let mut activity = Summary::default();
        let mut first_time = None;
        let mut last_time = None;
        for batch in rows.chunks(BATCH_SIZE) {
            let views: Vec<View> = batch.par_iter().map(|&row| session.view(row)).collect();
            for view in views {
                if let Some(time) = view.time {
                    first_time.get_or_insert(time);
                    last_time = Some(time);
                }
                activity.add_entry(view);
            }
        }
        activity.usage = session.usage_of(rows);
        if let (Some(first), Some(last)) = (first_time, last_time) {
            let millis = last.saturating_sub(first).max(0);
            activity.seconds = millis as u64 / 1000;
        }
        activity
    }

    fn add_entry(&mut self, view: View) {
        for (tool, arguments) in view.calls() {
            self.add_call(tool, arguments);
        }
        match view.kind {
            Kind::User => self.prompts.push(view.gist()),
            Kind::Assistant => self.add_reply(view),
            Kind::ToolResult if view.failure.is_some() => self.failed_calls += 1,
            Kind::Compaction => self.compactions += 1,
            _ => {}
        }
    }

    fn add_reply(&mut self, reply: View) {
        self.replies += 1;
        let start = gist(&reply.text(), LAST_REPLY_LENGTH);
        if !start.is_empty() {
            self.last_reply = start;
        }
        self.models.insert(reply.subject);
    }

    fn add_call(&mut self, tool: &str, arguments: &Value) {
        *self.calls.entry(tool.to_owned()).or_default() += 1;
        let Some(path) = path_argument(arguments) else { return };
        let files = match tool.to_lowercase().as_str() {
            "read" => &mut self.files_read,
            "write" | "edit" | "multiedit" => &mut self.files_written,
            _ => return,
        };
        files.insert(path.to_owned());
    }
}

/// The file that a call names, in either spelling.
fn path_argument(arguments: &Value) -> Option<&str> {
    arguments["path"].as_str().or(arguments["file_path"].as_str())
}
