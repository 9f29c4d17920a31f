//! What happened on a stretch of a path.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;

use crate::read::ledger::Usage;
use crate::read::row::{Kind, RowId};
use crate::session::{Session, View};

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
        let mut summary = Summary::default();
        let (mut first, mut last) = (None, None);
        for batch in rows.chunks(1024) {
            for view in batch.par_iter().map(|&row| session.view(row)).collect::<Vec<View>>() {
                (first, last) = (first.or(view.time), view.time.or(last));
                summary.add(view);
            }
        }
        summary.usage = session.usage_of(rows);
        summary.seconds = first.zip(last).map_or(0, |(first, last)| last.saturating_sub(first).max(0) as u64 / 1000);
        summary
    }

    fn add(&mut self, view: View) {
        for (name, arguments) in view.calls() {
            *self.calls.entry(name.to_owned()).or_default() += 1;
            let path = ["path", "file_path"].iter().find_map(|key| arguments[key].as_str()).map(str::to_owned);
            match name.to_lowercase().as_str() {
                "read" => self.files_read.extend(path),
                "write" | "edit" | "multiedit" => self.files_written.extend(path),
                _ => {}
            }
        }
        match view.kind {
            Kind::User => self.prompts.push(view.gist()),
            Kind::ToolResult => self.failed_calls += usize::from(view.failure.is_some()),
            Kind::Compaction => self.compactions += 1,
            Kind::Assistant => {
                self.replies += 1;
                self.last_reply = Some(crate::words::gist(&view.text(), 200))
                    .filter(|text| !text.is_empty())
                    .unwrap_or(std::mem::take(&mut self.last_reply));
                self.models.insert(view.subject);
            }
            _ => {}
        }
    }
}
