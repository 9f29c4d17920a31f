//! Runs the checks in order, applying each one's fixes in memory, until nothing more is found.

use std::borrow::Cow;

use super::choices::{self, Choices};
use super::pass::{Cache, Notes, Pass, Round};
use super::rules::{ADVICE, Check, SENDING, STRUCTURE, bytes, crash, graph, header, refused, tail};
use super::{Class, Finding, Options, Remedy, Severity};
use crate::error::{RepairError, Result};
use crate::read::dialect::{InPi, Reach};
use crate::read::row::{RowFlags, RowId};
use crate::session::Session;
use crate::session::patch::Patch;

/// Far more than any mix of faults has needed. Reaching it means that two fixes undo each other.
const MOST_ROUNDS: usize = 100;

/// A session on its way through the checks.
pub(super) struct Run<'s> {
    /// With every fix so far.
    pub session: Cow<'s, Session>,
    pub notes: Notes,
    /// The id of the entry that the session has been made to resume from.
    pub new_leaf: Option<String>,
    /// The classes of rules that do not apply to its dialect.
    pub unchecked: Vec<Class>,
    cache: Cache,
    /// How many passes have changed the session.
    changes: usize,
}

impl<'s> Run<'s> {
    pub fn new(session: &'s Session, notes: Notes) -> Self {
        Run {
            session: Cow::Borrowed(session),
            notes,
            new_leaf: None,
            unchecked: Vec::new(),
            cache: Cache::default(),
            changes: 0,
        }
    }

    /// The whole of a check or a repair.
    pub fn of_every_rule(original: &'s Session, options: &Options, choices: &Choices) -> Result<Self> {
        let mut run = Run::new(original, Notes { keep_partial: options.keep_partial, ..Notes::default() });
        run.salvage()?;
        if run.dead_end().is_none() {
            run.mend_tree()?;
            let changes_when_sound = run.changes;
            run.set_parents(original, &choices.parents)?;
            match &options.leaf {
                Some(reference) => run.resume_from(run.find_again(original, reference)?)?,
                None => run.check(tail::half_finished_batch)?,
            }
            run.edit_as_chosen(original, choices)?;
            run.mend_content_and_tree(changes_when_sound)?;
            if run.reach() == Reach::Everything {
                run.check(refused::failed_requests)?;
            }
            run.warn_of_what_is_not_mended()?;
            for check in ADVICE {
                run.check(check)?;
            }
        }
        original.source().verify()?;
        Ok(run)
    }

    /// Makes entries of whatever can be saved from the lines that do not parse.
    pub fn salvage(&mut self) -> Result<()> {
        self.check(header::mixed_encodings)?;
        if self.dead_end().is_some() {
            return Ok(());
        }
        self.check(tail::cut_archive)?;
        self.check(header::byte_order_mark)?;
        if !self.session.dialect_traits().has_derived_entries() {
            self.check(bytes::split_entries)?;
        }
        // This is asked again, since rejoining may have shown the file to be in another dialect.
        if self.session.dialect_traits().has_derived_entries() {
            self.check(tail::translated_lines)?;
        } else {
            self.check(bytes::damaged_lines)?;
        }
        if !self.session.has_content() {
            // That is the one thing to say about such a file.
            self.notes = Notes::default();
            self.check(bytes::no_entries)?;
        }
        Ok(())
    }

    /// The finding, if [`Run::salvage`] has made one, that leaves no session to go on with.
    pub fn dead_end(&self) -> Option<&Finding> {
        if self.notes.is_dead_end { self.notes.log.findings.first() } else { None }
    }

    pub fn mend_tree(&mut self) -> Result<()> {
        self.repeat_until_quiet(STRUCTURE, Round::First)
    }

    pub fn mend_content(&mut self) -> Result<()> {
        self.repeat_until_quiet(&content_checks(), Round::First)
    }

    /// A fix to the content can change what dialect the file is taken for, and so its tree. The two are therefore
    /// mended by turns. `changes_when_sound` is the count of changes at which the tree was last known to be sound.
    fn mend_content_and_tree(&mut self, mut changes_when_sound: usize) -> Result<()> {
        let mut round = Round::First;
        for _ in 0..MOST_ROUNDS {
            if self.reach() == Reach::Everything {
                self.repeat_until_quiet(&content_checks(), round)?;
            }
            if self.changes == changes_when_sound {
                break;
            }
            changes_when_sound = self.changes;
            round = Round::Later;
            self.repeat_until_quiet(STRUCTURE, round)?;
        }
        Ok(())
    }

    fn set_parents(&mut self, original: &Session, parents: &[(String, String)]) -> Result<()> {
        for (child, parent) in parents {
            self.spell_out_ids()?;
            let child = self.find_again(original, child)?;
            let parent = self.find_again(original, parent)?;
            self.pass(Round::First, |pass| choices::set_parent(pass, child, parent))?;
        }
        Ok(())
    }

    fn edit_as_chosen(&mut self, original: &Session, choices: &Choices) -> Result<()> {
        if !choices.edits_content() {
            return Ok(());
        }
        // The edits need content that is a list of blocks.
        self.check(crash::bad_shapes)?;
        if choices.portable {
            self.check(choices::make_portable)?;
        }
        for reference in &choices.omit {
            self.spell_out_ids()?;
            let row = self.find_again(original, reference)?;
            // This edits lines where they are, so `row` stays valid.
            self.check(|pass| choices::remove_item_ids_before_omitting(pass, row))?;
            self.pass(Round::First, |pass| choices::omit(pass, row))?;
        }
        Ok(())
    }

    /// In some dialects `repair` leaves what entries hold to their owner. The checks of that content still run, on a
    /// copy in memory, and what they find is a warning that converting the file cures.
    fn warn_of_what_is_not_mended(&mut self) -> Result<()> {
        let is_content_mended = self.reach() == Reach::Everything;
        if is_content_mended && self.session.dialect_traits().editing.in_pi != InPi::NeverOpened {
            return Ok(());
        }
        let mut copy = Run::new(&self.session, Notes::default());
        if self.session.dialect_traits().would_open_in_pi(self.session.lines()) {
            copy.check(crash::bad_shapes_in_any_dialect)?;
        } else {
            self.unchecked.push(Class::PiCrash);
        }
        if !is_content_mended {
            for check in SENDING {
                copy.check(check)?;
            }
            copy.check(refused::failed_requests)?;
        }
        for finding in copy.notes.log.findings {
            self.notes.log.add(cured_by_converting(finding));
        }
        self.notes.log.flush();
        Ok(())
    }

    /// Makes the session resume from `row`, unless it does already.
    pub fn resume_from(&mut self, row: RowId) -> Result<()> {
        let session = &*self.session;
        let is_a_mark_under_it = |leaf| session.has(leaf, RowFlags::RESUME_MARK) && session.parent(leaf) == Some(row);
        let resumes_there = session.active_leaf().is_some_and(|leaf| leaf == row || is_a_mark_under_it(leaf));
        if resumes_there || self.reach() < Reach::Structure {
            return Ok(());
        }
        self.new_leaf = Some(session.id(row));
        self.spell_out_ids()?;
        // A mark cannot break the tree, so this is not counted among the changes after which that is checked again.
        let mut patch = Patch::new(&self.session);
        patch.resume_from(Some(row));
        let marked = patch.apply()?;
        self.replace_session(marked);
        Ok(())
    }

    /// Version 1 has no ids for a new entry to refer to. Writing them out leaves every row in its place.
    fn spell_out_ids(&mut self) -> Result<()> {
        if self.session.is_linear() {
            self.check(|pass| pass.patch.spell_out_ids())?;
        }
        Ok(())
    }

    /// The row that a reference names now. It means what it did in the file as the user sees it, if it meant anything.
    pub fn find_again(&self, original: &Session, reference: &str) -> Result<RowId> {
        let mended = &*self.session;
        let Ok(row) = original.resolve(reference) else { return mended.resolve(reference) };
        match mended.entries().rfind(|&at| mended.line(at) == original.line(row)) {
            Some(on_the_same_line) => Ok(on_the_same_line),
            None => mended.resolve(&original.id(row)),
        }
    }

    fn reach(&self) -> Reach {
        self.session.dialect_traits().editing.reach
    }

    /// Goes round the checks until each has found nothing to fix in the session as the last change left it.
    fn repeat_until_quiet(&mut self, checks: &[Check], mut round: Round) -> Result<()> {
        if self.reach() < Reach::Structure {
            return self.check(graph::unmendable_structure);
        }
        let mut quiet_checks = 0;
        for _ in 0..MOST_ROUNDS {
            for check in checks {
                let changes_before = self.changes;
                self.check_in(round, check)?;
                quiet_checks = if self.changes == changes_before { quiet_checks + 1 } else { 0 };
                if quiet_checks == checks.len() {
                    return Ok(());
                }
            }
            round = Round::Later;
        }
        Err(RepairError::FixesDoNotSettle { path: self.session.path().to_owned() }.into())
    }

    /// Runs a check for the first time.
    fn check(&mut self, check: impl FnOnce(&mut Pass)) -> Result<()> {
        self.check_in(Round::First, check)
    }

    fn check_in(&mut self, round: Round, check: impl FnOnce(&mut Pass)) -> Result<()> {
        self.pass(round, |pass| {
            check(pass);
            Ok(())
        })
    }

    /// Gives `step` a pass over the session, and then applies its patch.
    fn pass(&mut self, round: Round, step: impl FnOnce(&mut Pass) -> Result<()>) -> Result<()> {
        let session = &*self.session;
        let mut pass = Pass { session, patch: Patch::new(session), notes: &mut self.notes, cache: &self.cache, round };
        step(&mut pass)?;
        pass.notes.log.flush();
        if !pass.patch.is_empty() {
            let patched = pass.patch.apply()?;
            self.replace_session(patched);
            self.changes += 1;
        }
        Ok(())
    }

    fn replace_session(&mut self, session: Session) {
        self.session = Cow::Owned(session);
        self.cache = Cache::default();
    }
}

/// What makes Pi exit is mended first, since the other checks rely on the shape of a message.
fn content_checks() -> Vec<Check> {
    [&[crash::bad_shapes as Check], SENDING].concat()
}

/// Makes a finding about a file whose content is not edited into a warning that points to `convert`.
fn cured_by_converting(mut finding: Finding) -> Finding {
    if finding.fix.take().is_some() {
        finding.severity = Severity::Warning;
        finding.remedies = vec![Remedy::Convert];
    }
    let needs_an_edit = |remedy: &Remedy| matches!(remedy, Remedy::Portable | Remedy::Omit(_));
    if finding.remedies.iter().any(needs_an_edit) {
        finding.remedies.retain(|remedy| !needs_an_edit(remedy));
        finding.remedies.push(Remedy::Convert);
    }
    finding
}
