//! What a rule is given to work with.

use std::cell::OnceCell;
use std::ops::RangeInclusive;

use serde_json::Value;

use super::evidence::Failures;
use super::report::{Excerpt, Finding, Log, Removed};
use super::{Rule, Tip};
use crate::read::row::{Kind, RowId};
use crate::session::Session;
use crate::session::history::History;
use crate::session::patch::Patch;
use crate::session::recipient::Recipient;

/// Something that was in the file and could not be salvaged.
pub(super) struct Loss {
    pub line: u32,
    /// Whichever of its top-level fields survive.
    pub fields: Value,
}

/// What lasts from one pass to the next.
#[derive(Default)]
pub(super) struct Memory {
    pub log: Log,
    /// In line order.
    pub losses: Vec<Loss>,
    pub stand_ins: Vec<String>,
    /// The lines of the compactions that Pi could not read, and that the repair brings back.
    pub revived_compactions: foldhash::HashSet<u32>,
    pub removed: Vec<Removed>,
    /// Judge the history for this model, and not for the one that the session is on.
    pub recipient: Option<Recipient>,
    /// What was done because the user asked, each as a sentence.
    pub chosen: Vec<String>,
    pub has_omitted: bool,
    pub has_made_portable: bool,
    /// The lines at which another copy of the file was joined on: a merge marker, or repeated lines.
    pub seams: Vec<u32>,
    pub keep_partial: bool,
}

impl Memory {
    pub fn note_revived(&mut self, entry: &[u8], line: u32) {
        if memchr::memmem::find(entry, b"firstKeptEntryIndex").is_some() {
            self.revived_compactions.insert(line);
        }
    }

    pub fn lost_within(&self, lines: RangeInclusive<u32>) -> bool {
        self.first_loss_within(lines).is_some()
    }

    pub fn first_loss_within(&self, lines: RangeInclusive<u32>) -> Option<u32> {
        let first = self.losses.partition_point(|loss| loss.line < *lines.start());
        self.losses.get(first).map(|loss| loss.line).filter(|line| lines.contains(line))
    }
}

/// Worked out at most once for each state of the session.
#[derive(Default)]
pub(super) struct Cache {
    history: OnceCell<History>,
    recipient: OnceCell<Recipient>,
    pub failures: OnceCell<Option<Failures>>,
    pub last_accepted: OnceCell<Option<usize>>,
    pub last_fork: OnceCell<Option<RowId>>,
    pub last_replies: OnceCell<Vec<Option<RowId>>>,
}

pub(super) struct Pass<'a> {
    pub session: &'a Session,
    pub patch: Patch<'a>,
    pub memory: &'a mut Memory,
    pub cache: &'a Cache,
    /// This pass has run before, so whatever it finds now was uncovered by a fix.
    pub is_rerun: bool,
}

impl<'a> Pass<'a> {
    pub fn history(&self) -> &'a History {
        self.cache.history.get_or_init(|| self.session.history(self.session.active_leaf()))
    }

    pub fn recipient(&self) -> &'a Recipient {
        let own = || self.session.recipient(self.session.active_leaf());
        self.cache.recipient.get_or_init(|| self.memory.recipient.clone().unwrap_or_else(own))
    }

    pub fn report_line(&mut self, rule: &'static Rule, line: u32, message: impl Into<String>) -> &mut Finding {
        self.memory.log.add(Finding {
            rule,
            severity: rule.severity,
            line,
            message: message.into(),
            fix: None,
            guess: false,
            candidates: Vec::new(),
            remedies: Vec::new(),
            excerpt: None,
            is_consequence: self.is_rerun,
        })
    }

    /// Reports a fault in `row`, pointing at the first of `keys` that its line has.
    pub fn report(
        &mut self,
        rule: &'static Rule,
        row: RowId,
        keys: &[&str],
        message: impl Into<String>,
    ) -> &mut Finding {
        let line = self.session.lines().bytes(row);
        let place =
            |key: &&str| memchr::memmem::find(line, format!("\"{key}\"").as_bytes()).map(|at| at..at + key.len() + 2);
        let excerpt = Excerpt::of(line, keys.iter().find_map(place).unwrap_or(0..1));
        let finding = self.report_line(rule, self.session.line(row), message);
        finding.excerpt = Some(excerpt);
        finding
    }

    pub fn tip(&self, row: RowId) -> Tip {
        let session = self.session;
        let prompt = session.ancestors(row).find(|&above| session.kind(above) == Kind::User);
        Tip {
            id: session.id(row),
            active: Some(row) == session.active_leaf(),
            prompt: prompt.map(|prompt| session.view(prompt).gist()).unwrap_or_default(),
            time: session.view(row).time,
        }
    }

    /// An id, cut to a length that suits a message.
    pub fn id(&self, row: RowId) -> String {
        crate::words::gist(&self.session.id(row), 40)
    }
}
