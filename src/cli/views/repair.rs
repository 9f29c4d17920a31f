//! What `repair` and `repair --undo` show.

use std::path::Path;

use pisess::check::{Finding, Removed, Repair, Resume};
use pisess::edit::Undone;
use serde::Serialize;

use super::files::{PassedFile, Saved, SavedJson, Visited};
use super::findings::{self, MOST_SHOWN_PER_RULE, Omitted};

pub struct RepairedFile {
    pub repair: Repair,
    /// Whether the repair gives a different file. In a dry run, that file is not written.
    pub has_changes: bool,
    pub saved: Saved,
}

impl RepairedFile {
    pub fn has_errors_left(&self) -> bool {
        !self.repair.remaining.is_empty()
    }

    /// Whether there was nothing to do.
    pub fn was_sound(&self) -> bool {
        !self.has_changes && !self.has_errors_left()
    }

    /// The first few findings that leave the user something to decide.
    pub fn open_questions(&self) -> impl Iterator<Item = &Finding> {
        let all = self.repair.fixes.iter().chain(&self.repair.advice);
        all.filter(|finding| !finding.candidates.is_empty() || !finding.remedies.is_empty()).take(MOST_SHOWN_PER_RULE)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RepairedFileJson<'a> {
    fixes: Vec<FindingWithCommands<'a>>,
    omitted: &'a Omitted,
    removed: &'a [Removed],
    new_leaf: Option<&'a str>,
    chosen: &'a [String],
    remaining: &'a [Finding],
    advice: Vec<FindingWithCommands<'a>>,
    resume: &'a Resume,
    #[serde(flatten)]
    saved: SavedJson<'a>,
    changed: bool,
}

impl<'a> RepairedFileJson<'a> {
    pub fn new(path: &'a Path, file: &'a RepairedFile) -> RepairedFileJson<'a> {
        let repair = &file.repair;
        RepairedFileJson {
            fixes: with_commands(path, &repair.fixes),
            omitted: &repair.omitted,
            removed: &repair.removed,
            new_leaf: repair.new_leaf.as_deref(),
            chosen: &repair.chosen,
            remaining: &repair.remaining,
            advice: with_commands(path, &repair.advice),
            resume: &repair.resume,
            saved: SavedJson::new(path, &file.saved),
            changed: file.has_changes,
        }
    }
}

#[derive(Serialize)]
struct FindingWithCommands<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    commands: Vec<String>,
}

fn with_commands<'a>(path: &Path, list: &'a [Finding]) -> Vec<FindingWithCommands<'a>> {
    list.iter().map(|finding| FindingWithCommands { finding, commands: findings::commands(path, finding) }).collect()
}

/// The files that `--undo` put back, or would put back in a dry run.
pub struct Restored {
    pub files: Visited<Undone>,
    pub dry_run: bool,
}

impl Restored {
    pub fn json(&self) -> impl Serialize {
        let mut files = Vec::new();
        for (path, undone) in &self.files.done {
            files.push(RestoredFileJson { undone, paths: SavedJson::path_only(path) });
        }
        RestoredJson { dry_run: self.dry_run, files, unreadable: &self.files.passed_over.unreadable }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RestoredJson<'a> {
    dry_run: bool,
    files: Vec<RestoredFileJson<'a>>,
    unreadable: &'a [PassedFile],
}

#[derive(Serialize)]
struct RestoredFileJson<'a> {
    #[serde(flatten)]
    undone: &'a Undone,
    #[serde(flatten)]
    paths: SavedJson<'a>,
}
