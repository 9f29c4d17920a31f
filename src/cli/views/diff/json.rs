//! The shape of a diff's JSON.

use std::borrow::Cow;

use pisess::diff::{Branch, Diff, Span, Step, Summary};
use pisess::{Kind, View};
use rayon::prelude::*;
use serde::Serialize;

use crate::cli::views::hunk::EntryPair;

#[derive(Serialize)]
pub struct DiffJson<'a> {
    equal: bool,
    base: Option<String>,
    shared: usize,
    left: BranchJson<'a>,
    right: BranchJson<'a>,
    steps: Vec<StepJson>,
}

impl<'a> DiffJson<'a> {
    pub fn new(diff: &'a Diff, steps: &[Step]) -> DiffJson<'a> {
        DiffJson {
            equal: diff.is_equal(),
            base: diff.left.base.map(|base| diff.left.session.id(base)),
            shared: diff.shared,
            left: BranchJson::new(&diff.left),
            right: BranchJson::new(&diff.right),
            steps: steps.par_iter().map(|&step| StepJson::new(diff, step)).collect(),
        }
    }
}

#[derive(Serialize)]
struct BranchJson<'a> {
    path: Cow<'a, str>,
    leaf: Option<String>,
    entries: usize,
    summary: &'a Summary,
}

impl<'a> BranchJson<'a> {
    fn new(branch: &'a Branch) -> BranchJson<'a> {
        BranchJson {
            path: branch.session.path().to_string_lossy(),
            leaf: branch.leaf.map(|leaf| branch.session.id(leaf)),
            entries: branch.rows.len(),
            summary: &branch.summary,
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "op", rename_all = "lowercase")]
enum StepJson {
    Same { entries: usize },
    Removed(DifferenceJson),
    Added(DifferenceJson),
    Changed(DifferenceJson),
}

impl StepJson {
    fn new(diff: &Diff, step: Step) -> StepJson {
        match step {
            Step::Same(entries) => StepJson::Same { entries },
            Step::Left(_) => StepJson::Removed(DifferenceJson::new(diff, step)),
            Step::Right(_) => StepJson::Added(DifferenceJson::new(diff, step)),
            Step::Changed(..) => StepJson::Changed(DifferenceJson::new(diff, step)),
        }
    }
}

#[derive(Serialize)]
struct DifferenceJson {
    left: Option<ComparedEntryJson>,
    right: Option<ComparedEntryJson>,
    spans: Vec<Span>,
}

impl DifferenceJson {
    fn new(diff: &Diff, step: Step) -> DifferenceJson {
        let entries = EntryPair::of(diff, step);
        let spans = entries.spans();
        DifferenceJson {
            left: entries.left.map(ComparedEntryJson::new),
            right: entries.right.map(ComparedEntryJson::new),
            spans,
        }
    }
}

#[derive(Serialize)]
struct ComparedEntryJson {
    id: String,
    line: u32,
    kind: Kind,
    subject: String,
    failure: Option<String>,
}

impl ComparedEntryJson {
    fn new(view: View) -> ComparedEntryJson {
        ComparedEntryJson {
            id: view.id,
            line: view.line,
            kind: view.kind,
            subject: view.subject,
            failure: view.failure,
        }
    }
}
