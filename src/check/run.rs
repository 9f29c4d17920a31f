//! Runs the rules in order, applying each one's fixes in memory, until nothing more is found.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;

use super::choices::{self, Choices};
use super::pass::{Cache, Loss, Memory, Pass};
use super::report::{Finding, Outlook, Remedy, Removed, Report, Resume};
use super::{Severity, advice, bytes, calls, crash, graph, header, hidden, ids, images, pairs, refused, state, tail};
use crate::error::{Result, refuse};
use crate::read::dialect::Reach;
use crate::read::row::{Flags, Kind, Row, RowId};
use crate::session::Session;
use crate::session::patch::Patch;
use crate::session::recipient::Recipient;

type Check = fn(&mut Pass);

const STRUCTURE: &[Check] = &[
    header::rebuild,
    header::version,
    ids::repeated_lines,
    ids::duplicates,
    ids::missing,
    graph::cycles,
    graph::dangling,
    graph::boundaries,
];

/// The first is about what makes Pi exit. The others are about what is sent.
const CONTENT: &[Check] = &[
    crash::shapes,
    pairs::split_batch,
    pairs::interrupted_batches,
    calls::calls,
    pairs::stray_results,
    state::signatures,
    state::stale,
    images::images,
];

/// Far more than any mix of faults has needed; reaching it means that two fixes undo each other.
const MOST_ROUNDS: usize = 100;

/// Choices for a check or a repair.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Judge what is sent from this entry; for a repair, make the session resume there.
    pub leaf: Option<String>,
    /// After a torn tail, keep the half-finished tool batch and close its waiting calls.
    pub keep_partial: bool,
}

/// A repair that has been worked out in memory. [`crate::edit`] writes it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Repair {
    /// Every fix, in line order; at most 1,000 of each rule.
    pub fixes: Vec<Finding>,
    /// How many more fixes each rule made.
    pub omitted: BTreeMap<&'static str, usize>,
    /// The whole entries that go.
    pub removed: Vec<Removed>,
    /// The entry that the session is made to resume from.
    pub new_leaf: Option<String>,
    /// What is done because of the user's [`Choices`], each as a sentence.
    pub chosen: Vec<String>,
    /// The errors that cannot be fixed.
    pub remaining: Vec<Finding>,
    /// Advice about the session as it will be.
    pub advice: Vec<Finding>,
    /// The context before and after.
    pub resume: Resume,
    /// The session as it will be; `None` if nothing is to change.
    #[serde(skip)]
    pub repaired: Option<Session>,
}

/// Checks a session against every rule.
pub fn validate(session: &Session, options: &Options) -> Result<Report> {
    let run = Run::complete(session, options, &Choices::default())?;
    let (findings, omitted) = run.memory.log.listing(false, |_| true);
    let unchecked = run.unchecked.clone();
    let mut report = Report { dialect: run.session.dialect(), findings, omitted, unchecked, resume: None };
    report.resume = report.has_errors().then(|| run.resume(session));
    Ok(report)
}

/// Works out how to fix every error in a session. Nothing is written.
pub fn plan_repair(session: &Session, options: &Options) -> Result<Repair> {
    plan_repair_with(session, options, &Choices::default())
}

/// Like [`plan_repair`], with changes that the user has chosen.
pub fn plan_repair_with(session: &Session, options: &Options, choices: &Choices) -> Result<Repair> {
    let changes_content = choices.portable || !choices.omit.is_empty();
    let needed = if changes_content { Reach::Everything } else { Reach::Structure };
    if (changes_content || !choices.parents.is_empty()) && session.dialect_traits().editing.reach < needed {
        refuse!(
            "pisess does not edit the entries of a {} file; `pisess convert` makes one that it can",
            session.dialect()
        );
    }
    if options.leaf.is_some() && session.dialect_traits().editing.reach < Reach::Structure {
        refuse!("pisess does not move the leaf of a {} file; use `pisess fork --at`", session.dialect());
    }
    let mut run = Run::complete(session, options, choices)?;
    let log = &run.memory.log;
    let (fixes, omitted) = log.listing(true, |finding| finding.fix.is_some());
    let remaining = log.listing(false, |finding| finding.severity == Severity::Error && finding.fix.is_none()).0;
    let advice = log.listing(false, |finding| finding.severity == Severity::Warning).0;
    let (resume, new_leaf) = (run.resume(session), run.new_leaf.take());
    let Memory { removed, chosen, .. } = run.memory;
    let has_changes = !fixes.is_empty() || new_leaf.is_some() || !chosen.is_empty();
    let repaired = has_changes.then(|| run.session.into_owned());
    Ok(Repair { fixes, omitted, removed, new_leaf, chosen, remaining, advice, resume, repaired })
}

/// A session with its bytes and its graph mended, as far as its dialect allows.
pub(crate) struct Mended<'s> {
    pub session: Cow<'s, Session>,
    /// The entry that was asked for, or else the active leaf.
    pub leaf: Option<RowId>,
    pub fixes: Vec<Finding>,
}

pub(crate) fn mend_structure<'s>(session: &'s Session, leaf: Option<&str>) -> Result<Mended<'s>> {
    let mut run = Run::new(session, Memory::default());
    if !run.salvage()? {
        let why = run.memory.log.findings.first().map_or("", |finding| &finding.message);
        refuse!("{}: {why}", session.path().display());
    }
    run.until_stable(STRUCTURE)?;
    let leaf = leaf.map_or(Ok(run.session.active_leaf()), |reference| run.find_again(session, reference).map(Some))?;
    Ok(run.mended(leaf))
}

/// A version 3 session with the fixes that `recipient` needs to accept the history at `leaf`.
pub(crate) fn mend_for(session: &Session, leaf: RowId, recipient: Recipient) -> Result<Mended<'_>> {
    let mut run = Run::new(session, Memory { recipient: Some(recipient), ..Memory::default() });
    run.resume_from(leaf)?;
    run.until_stable(CONTENT)?;
    let leaf = run.session.active_leaf();
    Ok(run.mended(leaf))
}

struct Run<'s> {
    session: Cow<'s, Session>,
    memory: Memory,
    cache: Cache,
    new_leaf: Option<String>,
    unchecked: Vec<&'static str>,
    /// How many passes have changed the session.
    changes: usize,
}

impl<'s> Run<'s> {
    fn new(session: &'s Session, memory: Memory) -> Self {
        Run {
            session: Cow::Borrowed(session),
            memory,
            cache: Cache::default(),
            new_leaf: None,
            unchecked: Vec::new(),
            changes: 0,
        }
    }

    fn mended(self, leaf: Option<RowId>) -> Mended<'s> {
        Mended { leaf, fixes: self.memory.log.listing(true, |finding| finding.fix.is_some()).0, session: self.session }
    }

    fn complete(original: &'s Session, options: &Options, choices: &Choices) -> Result<Self> {
        let mut run = Run::new(original, Memory { keep_partial: options.keep_partial, ..Memory::default() });
        if run.salvage()? {
            run.until_stable(STRUCTURE)?;
            let mut checked = run.changes;
            run.set_parents(original, &choices.parents)?;
            match &options.leaf {
                Some(reference) => run.resume_from(run.find_again(original, reference)?)?,
                None => drop(run.pass(tail::back_to_save_point, false)?),
            }
            run.edit_as_chosen(original, choices)?;
            // A fix can change what the file is taken for, and with that which rules apply.
            for round in 0..MOST_ROUNDS {
                if run.session.dialect_traits().editing.reach == Reach::Everything {
                    run.settle(CONTENT, round > 0)?;
                }
                if run.changes == checked {
                    break;
                }
                checked = run.changes;
                run.settle(STRUCTURE, true)?;
            }
            if run.session.dialect_traits().editing.reach == Reach::Everything {
                run.pass(refused::conclude, false)?;
            }
            run.warn_of_what_is_not_mended()?;
            run.pass(hidden::advise, false)?;
            run.pass(advice::advise, false)?;
        }
        original.source().verify()?;
        Ok(run)
    }

    fn set_parents(&mut self, original: &Session, parents: &[(String, String)]) -> Result<()> {
        for (child, parent) in parents {
            self.spell_out_ids()?;
            let (child, parent) = (self.find_again(original, child)?, self.find_again(original, parent)?);
            self.try_pass(|pass| choices::set_parent(pass, child, parent), false)?;
        }
        Ok(())
    }

    fn edit_as_chosen(&mut self, original: &Session, choices: &Choices) -> Result<()> {
        if !choices.portable && choices.omit.is_empty() {
            return Ok(());
        }
        self.pass(crash::shapes, false)?;
        if choices.portable {
            self.pass(choices::make_portable, false)?;
        }
        for reference in &choices.omit {
            self.spell_out_ids()?;
            let row = self.find_again(original, reference)?;
            // This edits lines where they are, so `row` stays valid.
            self.pass(|pass| choices::untie_before_omitting(pass, row), false)?;
            self.try_pass(|pass| choices::omit(pass, row), false)?;
        }
        Ok(())
    }

    /// What entries hold is their owner's business, so in some dialects `repair` leaves it alone. The rules
    /// still run, on a copy in memory, and what they find is a warning that `convert` cures.
    fn warn_of_what_is_not_mended(&mut self) -> Result<()> {
        let dialect = self.session.dialect_traits();
        let is_mended = dialect.editing.reach == Reach::Everything;
        if is_mended && dialect.editing.in_pi != crate::read::dialect::InPi::NeverOpened {
            return Ok(());
        }
        let mut copy = Run::new(&self.session, Memory::default());
        if crash::pi_would_open(&self.session) {
            copy.pass(crash::shapes_in_any_dialect, false)?;
        } else {
            self.unchecked.push("pi_crash");
        }
        if !is_mended {
            for check in &CONTENT[1..] {
                copy.pass(check, false)?;
            }
            copy.pass(refused::conclude, false)?;
        }
        for mut finding in copy.memory.log.findings {
            if finding.fix.take().is_some() {
                finding.severity = Severity::Warning;
                finding.remedies = vec![Remedy::Convert];
            }
            let needs_an_edit = |remedy: &Remedy| matches!(remedy, Remedy::Portable | Remedy::Omit(_));
            if finding.remedies.iter().any(needs_an_edit) {
                finding.remedies.retain(|remedy| !needs_an_edit(remedy));
                finding.remedies.push(Remedy::Convert);
            }
            self.memory.log.add(finding);
        }
        self.memory.log.settle();
        Ok(())
    }

    /// Returns whether the pass changed the session.
    fn pass(&mut self, check: impl FnOnce(&mut Pass), is_rerun: bool) -> Result<bool> {
        let step = |pass: &mut Pass| {
            check(pass);
            Ok(())
        };
        self.try_pass(step, is_rerun)
    }

    fn try_pass(&mut self, step: impl FnOnce(&mut Pass) -> Result<()>, is_rerun: bool) -> Result<bool> {
        let session = &*self.session;
        let mut pass =
            Pass { session, patch: Patch::new(session), memory: &mut self.memory, cache: &self.cache, is_rerun };
        step(&mut pass)?;
        pass.memory.log.settle();
        if pass.patch.is_empty() {
            return Ok(false);
        }
        let patched = pass.patch.apply()?;
        (self.session, self.cache, self.changes) = (Cow::Owned(patched), Cache::default(), self.changes + 1);
        Ok(true)
    }

    /// Returns whether there is a session to go on with.
    fn salvage(&mut self) -> Result<bool> {
        self.pass(header::mixed_encodings, false)?;
        if self.memory.log.has(&header::ENCODING) {
            return Ok(false);
        }
        self.pass(tail::cut_archive, false)?;
        self.pass(header::encoding, false)?;
        if self.session.dialect_traits().has_derived_entries() == false {
            self.pass(bytes::rejoin, false)?;
        }
        // Rejoining may have shown the file to be in another dialect.
        match self.session.dialect_traits().has_derived_entries() {
            true => self.pass(tail::foreign_lines, false)?,
            false => self.pass(bytes::salvage, false)?,
        };
        let is_session = self.session.header_row().is_some() || self.session.entries().next().is_some();
        if !is_session {
            self.memory = Memory::default();
            self.pass(bytes::nothing_to_save, false)?;
        }
        Ok(is_session)
    }

    fn until_stable(&mut self, checks: &[Check]) -> Result<()> {
        self.settle(checks, false)
    }

    fn settle(&mut self, checks: &[Check], is_rerun: bool) -> Result<()> {
        if self.session.dialect_traits().editing.reach < Reach::Structure {
            return self.pass(graph::report_only, false).map(drop);
        }
        // Each check must find nothing in the session as the last change left it.
        let mut quiet = 0;
        for (turn, &check) in checks.iter().cycle().enumerate().take(MOST_ROUNDS * checks.len()) {
            quiet = if self.pass(check, is_rerun || turn >= checks.len())? { 0 } else { quiet + 1 };
            if quiet == checks.len() {
                return Ok(());
            }
        }
        refuse!("the fixes for {} do not settle, so none is made; please report this", self.session.path().display())
    }

    /// A reference means what it meant in the file as the user sees it, or else in the mended one.
    fn find_again(&self, original: &Session, reference: &str) -> Result<RowId> {
        let mended = &*self.session;
        let Ok(row) = original.resolve(reference) else { return mended.resolve(reference) };
        let same_line = mended.entries().rfind(|&at| mended.line(at) == original.line(row));
        same_line.map_or_else(|| mended.resolve(&original.id(row)), Ok)
    }

    /// Version 1 has no ids for a new entry to refer to. Writing them out leaves every row in its place.
    fn spell_out_ids(&mut self) -> Result<()> {
        if self.session.is_linear() {
            self.pass(|pass| pass.patch.spell_out_ids(), false)?;
        }
        Ok(())
    }

    fn resume_from(&mut self, row: RowId) -> Result<()> {
        let active = self.session.active_leaf();
        let is_marked = active
            .is_some_and(|leaf| self.session.has(leaf, Flags::RESUME_MARK) && self.session.parent(leaf) == Some(row));
        if active == Some(row) || is_marked || self.session.dialect_traits().editing.reach < Reach::Structure {
            return Ok(());
        }
        let id = self.session.id(row);
        self.spell_out_ids()?;
        let mut patch = Patch::new(&self.session);
        patch.resume_from(Some(row));
        (self.session, self.cache, self.new_leaf) = (Cow::Owned(patch.apply()?), Cache::default(), Some(id));
        Ok(())
    }

    fn resume(&self, original: &Session) -> Resume {
        let (mended, log) = (&*self.session, &self.memory.log);
        let found = |class: &str| {
            log.findings.iter().any(|f| f.rule.class() == class && f.severity == Severity::Error && !f.is_consequence)
        };
        let root = original.active_leaf().and_then(|leaf| original.ancestors(leaf).last());
        let is_unreadable =
            |row: &Row| row.kind.is_damage() && !original.dialect_traits().reading.demands.needs_final_newline;
        let outlook = if log.has(&bytes::NO_ENTRIES)
            || !header::is_accepted(original)
            || (original.dialect_traits().reading.demands.needs_every_line
                && original.table().rows.iter().any(is_unreadable))
        {
            Outlook::Refuses
        } else if root.is_some_and(|root| original.cycle_cuts().contains(&root)) {
            Outlook::Hangs
        } else if found("pi_crash") {
            Outlook::Exits
        } else if found("provider_reject") {
            Outlook::Rejected
        } else {
            Outlook::Resumes
        };
        let (messages, after_repair) =
            (original.items(original.active_leaf()).len(), mended.items(mended.active_leaf()).len());
        let undamaged = messages.max(after_repair + self.memory.removed.len()) + self.lost_from_context();
        Resume { owner: mended.dialect_traits().owner, outlook, messages, after_repair, undamaged }
    }

    /// How many entries of the context are gone for good.
    fn lost_from_context(&self) -> usize {
        let mended = &*self.session;
        let rows = mended.active_leaf().map(|leaf| mended.context_rows(leaf)).unwrap_or_default();
        let stand_ins: foldhash::HashSet<RowId> =
            self.memory.stand_ins.iter().filter_map(|id| mended.find(id)).collect();
        let lines = rows.iter().filter(|&&row| mended.kind(row) != Kind::Compaction).map(|&row| mended.line(row));
        // In version 1 nothing stands in for a lost line; in any version, nothing does for the last.
        let counts_from =
            if mended.is_linear() { lines.min() } else { lines.max().map(|last| last + 1) }.unwrap_or_default();
        let is_lost_message = |loss: &&Loss| loss.line >= counts_from && loss.fields["type"] == "message";
        rows.iter().filter(|row| stand_ins.contains(row)).count()
            + self.memory.losses.iter().filter(is_lost_message).count()
    }
}
