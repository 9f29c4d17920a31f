//! What `diff` shows: where two branches part, a table of figures, and the steps in which they differ.

mod figures;
mod json;

use std::collections::BTreeMap;

use pisess::RowId;
use pisess::diff::{Branch, Diff, Step};
use serde::Serialize;

use super::Length;
use super::hunk::Hunk;
use crate::words::count;

pub struct DiffView<'a> {
    pub diff: &'a Diff<'a>,
    /// The steps to show. There are none with `--stat`, or if the branches are equal.
    pub steps: &'a [Step],
    pub length: Length,
}

impl DiffView<'_> {
    pub fn is_within_one_session(&self) -> bool {
        std::ptr::eq(self.diff.left.session, self.diff.right.session)
    }

    /// Where the branches part and how much they share, in a sentence.
    pub fn parting(&self) -> String {
        let diff = self.diff;
        let verdict = if diff.is_equal() { " They say the same." } else { "" };
        let Some(base) = diff.left.base else {
            let alike = count(self.entries_alike(), "entry");
            return format!("They start from different entries; {alike} alike by content.{verdict}");
        };
        let shared = count(diff.shared, "entry");
        if diff.left.rows.is_empty() && diff.right.rows.is_empty() && diff.is_equal() {
            return format!("Both are the same path of {shared}.");
        }
        let session = diff.left.session;
        format!("They share {shared}, and part after {} on line {}.{verdict}", session.id(base), session.line(base))
    }

    fn entries_alike(&self) -> usize {
        let mut alike = 0;
        for step in &self.diff.steps {
            if let Step::Same(entries) = step {
                alike += entries;
            }
        }
        alike
    }

    /// Names a side by its leaf and its label, and by its file if there are two files.
    pub fn name_of(&self, branch: &Branch) -> String {
        self.name_with_labels(branch, &branch.session.labels())
    }

    /// Like `name_of`, but it takes no label that was set off the branch's path. This is for a page to be shared.
    pub fn public_name_of(&self, branch: &Branch) -> String {
        let labels = branch.session.labels_among(whole_path(branch).into_iter());
        self.name_with_labels(branch, &labels)
    }

    fn name_with_labels(&self, branch: &Branch, labels: &BTreeMap<RowId, String>) -> String {
        let session = branch.session;
        let mut name = String::new();
        if !self.is_within_one_session() {
            name += &session.path().file_name().unwrap_or_default().to_string_lossy();
            name += " ";
        }
        let Some(leaf) = branch.leaf else {
            return name + "(empty)";
        };
        name += &session.id(leaf);
        let mut own_rows = session.ancestors(leaf).take(branch.rows.len());
        if let Some(label) = own_rows.find_map(|row| labels.get(&row)) {
            name += &format!(" <{label}>");
        }
        if self.is_within_one_session() && branch.leaf == session.active_leaf() {
            name += " (active)";
        }
        name
    }

    /// The session's name as it was set on the path of the right side.
    pub fn public_title(&self) -> String {
        let right = &self.diff.right;
        right.session.name_among(whole_path(right).into_iter()).unwrap_or_else(|| "Two branches".to_owned())
    }

    /// The rows of the table of figures. Each has a name, the left side's figure and the right side's.
    pub fn figures(&self) -> Vec<Vec<String>> {
        figures::rows(&self.diff.left, &self.diff.right)
    }

    pub fn hunk(&self, step: Step) -> Hunk {
        Hunk::of(self.diff, step, self.length)
    }

    pub fn json(&self) -> impl Serialize {
        json::DiffJson::new(self.diff, self.steps)
    }
}

/// The entries from the root to the place where the branches part.
pub fn shared_path(branch: &Branch) -> Vec<RowId> {
    match branch.base {
        Some(base) => branch.session.path_to(base),
        None => Vec::new(),
    }
}

fn whole_path(branch: &Branch) -> Vec<RowId> {
    let mut path = shared_path(branch);
    path.extend(&branch.rows);
    path
}
