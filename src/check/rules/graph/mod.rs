//! Links that lead nowhere, or in a circle.
//!
//! Cycles are broken here. [`parents`] mends links to parents that are not in the file, and [`boundaries`] mends a
//! compaction's link to its first kept entry.

mod boundaries;
mod parents;

pub(crate) use boundaries::lost_boundaries;
pub(crate) use parents::dangling_parents;

use super::header::BAD_HEADER;
use crate::check::pass::Pass;
use crate::check::{Rule, Severity};
use crate::read::row::{Kind, RowId};

pub(crate) static DANGLING_PARENT: Rule = Rule {
    code: "session_corrupt::dangling_parent",
    severity: Severity::Error,
    summary: "an entry's parent is not in the file",
    symptom: "Pi silently forgets everything before the entry.",
    cause: "A line that was deleted or never written, or a running Pi that went on from an entry a repair had removed.",
    repair: "A `custom` entry with the missing id is put in, so that every reference holds. Its parent is a guess, \
             from call ids, times and the tips of the other branches. The finding names the other candidates, and \
             `--parent` picks one.",
};

pub(crate) static CYCLE: Rule = Rule {
    code: "session_corrupt::cycle",
    severity: Severity::Error,
    summary: "an entry is its own ancestor",
    symptom: "Pi follows the parents until it runs out of memory.",
    cause: "A `parentId` that was edited, or ids that collided.",
    repair: "The cycle is broken at its earliest line, which is put under the entry before it, as a guess.",
};

pub(crate) static LOST_BOUNDARY: Rule = Rule {
    code: "session_corrupt::lost_boundary",
    severity: Severity::Error,
    summary: "a compaction's first kept entry is not on its path",
    symptom: "Pi silently keeps nothing: the model gets the summary and none of the recent messages.",
    cause: "Entries that were removed or given new ids, or a fork that left the entry behind.",
    repair: "The compaction keeps from the last prompt before it, as a guess. So does a version 1 compaction that a \
             repair brings back, if its position names no entry.",
};

/// Takes the place of every check of the header and the tree, in a dialect whose links pisess does not rewrite.
pub(crate) fn unmendable_structure(pass: &mut Pass) {
    let session = pass.session;
    let cut_off: Vec<RowId> = session.entries().filter(|&row| session.is_cut_off(row)).collect();
    // A line that does not parse has been reported already, and may be the missing parent.
    if !cut_off.is_empty() && session.table().find(|row| row.kind == Kind::Unparsed).is_none() {
        for row in cut_off {
            let message = format!("the parent of {} is not above it in the file", pass.shown_id(row));
            pass.report(&DANGLING_PARENT, row, &["parentId"], message);
        }
    }
    if session.header_row().is_none() {
        pass.report_line(&BAD_HEADER, 1, "the file has no header");
    }
}

pub(crate) fn cycles(pass: &mut Pass) {
    let session = pass.session;
    for &row in session.cycle_cuts() {
        // Putting it under one of its own descendants would make another cycle.
        let parent = session.entry_before(row).filter(|&before| !session.is_on_path(row, before));
        pass.patch.set_parent(row, parent);
        let message = format!("entry {} is its own ancestor", pass.shown_id(row));
        let fix = describe_new_parent(pass, parent);
        pass.report(&CYCLE, row, &["parentId"], message).fix(fix).mark_as_guess();
    }
}

fn describe_new_parent(pass: &Pass, parent: Option<RowId>) -> String {
    match parent {
        Some(parent) => format!("put it under {}", pass.shown_id(parent)),
        None => "make it a root".to_owned(),
    }
}
