//! Finds the faults in a session, and plans their fixes.
//!
//! Checking and repairing are the same run: each rule looks at the session as the rules before it
//! have mended it in memory. So one cause gives one finding, and what is reported is what is fixed.

mod choices;
mod log;
mod outlook;
mod pass;
mod remains;
mod report;
mod rule;
mod rules;
mod run;
mod sending;

use std::borrow::Cow;

pub use choices::Choices;
pub use outlook::{Outlook, Resume};
pub use report::{Excerpt, Finding, Remedy, Removed, Repair, Report, Tip};
pub use rule::{Class, Rule, Severity};
pub use rules::RULES;
pub use rules::advice::NEEDS_CONVERT;
pub use rules::bytes::NO_ENTRIES;
pub use rules::tail::CUT_ARCHIVE;
pub(crate) use sending::complaint::is_overflow;

use crate::error::{RepairError, Result};
use crate::read::dialect::Reach;
use crate::read::row::RowId;
use crate::session::Session;
use crate::session::recipient::Recipient;
use pass::Notes;
use run::Run;

/// Choices for a check or a repair.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Judge what is sent from this entry; for a repair, make the session resume there.
    pub leaf: Option<String>,
    /// After a torn tail, keep the half-finished tool batch and close its waiting calls.
    pub keep_partial: bool,
}

/// Checks a session against every rule.
pub fn validate(session: &Session, options: &Options) -> Result<Report> {
    let run = Run::of_every_rule(session, options, &Choices::default())?;
    let listing = run.notes.log.causes(|_| true);
    let mut report = Report {
        dialect: run.session.dialect(),
        findings: listing.findings,
        omitted: listing.omitted,
        unchecked: run.unchecked.clone(),
        resume: None,
    };
    if report.has_errors() {
        report.resume = Some(Resume::of(session, &run));
    }
    Ok(report)
}

/// Works out how to fix every error in a session. Nothing is written.
pub fn plan_repair(session: &Session, options: &Options) -> Result<Repair> {
    plan_repair_with(session, options, &Choices::default())
}

/// Like [`plan_repair`], with changes that the user has chosen.
pub fn plan_repair_with(session: &Session, options: &Options, choices: &Choices) -> Result<Repair> {
    let dialect = session.dialect();
    let reach = session.dialect_traits().editing.reach;
    if reach < choices.needed_reach() {
        return Err(RepairError::EntriesNotEditable { dialect }.into());
    }
    if options.leaf.is_some() && reach < Reach::Structure {
        return Err(RepairError::LeafNotMovable { dialect }.into());
    }
    let run = Run::of_every_rule(session, options, choices)?;
    let log = &run.notes.log;
    let fixes = log.fixes();
    let has_changes = !fixes.findings.is_empty() || run.new_leaf.is_some() || !run.notes.chosen.is_empty();
    Ok(Repair {
        fixes: fixes.findings,
        omitted: fixes.omitted,
        remaining: log.causes(|finding| finding.severity == Severity::Error && finding.fix.is_none()).findings,
        advice: log.causes(|finding| finding.severity == Severity::Warning).findings,
        resume: Resume::of(session, &run),
        removed: run.notes.removed,
        new_leaf: run.new_leaf,
        chosen: run.notes.chosen,
        repaired: if has_changes { Some(run.session.into_owned()) } else { None },
    })
}

/// A session that has been mended in memory for another command's use.
pub(crate) struct Mended<'s> {
    pub session: Cow<'s, Session>,
    /// The entry that was asked for, or else the active leaf.
    pub leaf: Option<RowId>,
    pub fixes: Vec<Finding>,
}

impl<'s> Mended<'s> {
    fn of(run: Run<'s>, leaf: Option<RowId>) -> Self {
        Mended { leaf, fixes: run.notes.log.fixes().findings, session: run.session }
    }
}

/// Mends a session's bytes and its tree, as far as its dialect allows. `leaf` is a reference.
pub(crate) fn mend_structure<'s>(session: &'s Session, leaf: Option<&str>) -> Result<Mended<'s>> {
    let mut run = Run::new(session, Notes::default());
    run.salvage()?;
    if let Some(why) = run.dead_end() {
        return Err(RepairError::Unsalvageable { path: session.path().to_owned(), why: why.message.clone() }.into());
    }
    run.mend_tree()?;
    let leaf = match leaf {
        Some(reference) => Some(run.find_again(session, reference)?),
        None => run.session.active_leaf(),
    };
    Ok(Mended::of(run, leaf))
}

/// Gives a version 3 session the fixes that `recipient` needs to accept the history at `leaf`.
pub(crate) fn mend_for(session: &Session, leaf: RowId, recipient: Recipient) -> Result<Mended<'_>> {
    let mut run = Run::new(session, Notes { recipient: Some(recipient), ..Notes::default() });
    run.resume_from(leaf)?;
    run.mend_content()?;
    let leaf = run.session.active_leaf();
    Ok(Mended::of(run, leaf))
}
