//! What a check is given to work with.

use std::cell::OnceCell;
use std::ops::RangeInclusive;

use foldhash::HashSet;
use memchr::memmem;

use super::log::FindingLog;
use super::sending::failures::RecentFailures;
use super::{Excerpt, Finding, Removed, Rule, Tip};
use crate::message::Entry;
use crate::read::row::{Kind, RowId};
use crate::session::Session;
use crate::session::history::History;
use crate::session::patch::Patch;
use crate::session::recipient::Recipient;
use crate::words::gist;

/// An id or a name from the session, cut to a length that suits a finding's message.
pub(super) fn shown(name: &str) -> String {
    const LONGEST_SHOWN: usize = 40;
    gist(name, LONGEST_SHOWN)
}

/// One check's look at a session.
pub(super) struct Pass<'a> {
    /// As the passes before this one have left it.
    pub session: &'a Session,
    /// The fixes of this pass. They are applied when it ends, so it does not see them itself.
    pub patch: Patch<'a>,
    pub notes: &'a mut Notes,
    pub cache: &'a Cache,
    pub round: Round,
}

/// Whether a check has looked at the session before.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Round {
    First,
    /// Whatever it finds now was uncovered by a fix, and so counts as a consequence.
    Later,
}

/// What lasts from one pass to the next. Rows change with each patch, so entries are known here by id or by line.
#[derive(Default)]
pub(super) struct Notes {
    pub log: FindingLog,
    /// In line order.
    pub losses: Vec<Loss>,
    /// The ids of the `custom` entries that have been put in for lost ones.
    pub stand_ins: Vec<String>,
    /// The lines of the version 1 compactions that Pi could not read, and that the repair brings back.
    pub revived_compactions: HashSet<u32>,
    /// The lines at which another copy of the file was joined on: a merge marker, or repeated lines.
    pub seams: Vec<u32>,
    /// The one finding so far leaves no session for other checks to look at.
    pub is_dead_end: bool,
    pub removed: Vec<Removed>,
    /// What was done because the user asked, each as a sentence.
    pub chosen: Vec<String>,
    /// The user has had a message left out.
    pub has_omitted: bool,
    /// The user has had signatures taken off.
    pub has_made_portable: bool,
    /// The model to judge the history for, if not the one that the session is on.
    pub recipient: Option<Recipient>,
    /// See [`super::Options::keep_partial`].
    pub keep_partial: bool,
}

/// Something that was in the file and could not be salvaged.
pub(super) struct Loss {
    pub line: u32,
    /// Whichever of its top-level fields survive.
    pub fields: Entry,
}

/// What is worked out at most once for each state of the session, however many passes ask for it.
#[derive(Default)]
pub(super) struct Cache {
    history: OnceCell<History>,
    recipient: OnceCell<Recipient>,
    pub failures: OnceCell<Option<RecentFailures>>,
    pub last_accepted: OnceCell<Option<usize>>,
    pub last_fork: OnceCell<Option<RowId>>,
    pub last_replies: OnceCell<Vec<Option<RowId>>>,
}

impl Notes {
    /// Is told of each entry that a repair brings back from damaged lines.
    pub fn note_revived(&mut self, entry: &[u8], line: u32) {
        if memmem::find(entry, b"firstKeptEntryIndex").is_some() {
            self.revived_compactions.insert(line);
        }
    }

    /// The rows that the stand-ins have in `session`.
    pub fn stand_in_rows(&self, session: &Session) -> HashSet<RowId> {
        self.stand_ins.iter().filter_map(|id| session.find(id)).collect()
    }

    pub fn lost_within(&self, lines: RangeInclusive<u32>) -> bool {
        self.first_loss_within(lines).is_some()
    }

    pub fn first_loss_within(&self, lines: RangeInclusive<u32>) -> Option<u32> {
        let first = self.losses.partition_point(|loss| loss.line < *lines.start());
        let line = self.losses.get(first)?.line;
        lines.contains(&line).then_some(line)
    }
}

impl<'a> Pass<'a> {
    /// The context at the active leaf.
    pub fn history(&self) -> &'a History {
        self.cache.history.get_or_init(|| self.session.history(self.session.active_leaf()))
    }

    /// The compaction whose summary the history starts with.
    pub fn compaction_in_force(&self) -> Option<RowId> {
        let first = self.history().items.first()?.row;
        (self.session.kind(first) == Kind::Compaction).then_some(first)
    }

    /// The model that the history would be sent to.
    pub fn recipient(&self) -> &'a Recipient {
        self.cache.recipient.get_or_init(|| match &self.notes.recipient {
            Some(chosen) => chosen.clone(),
            None => self.session.recipient(self.session.active_leaf()),
        })
    }

    /// Reports a fault in an entry. The message starts in lower case and has no full stop.
    ///
    /// For a message of the history, `row` is its `content_row()` if the fault is in its content, since an edit may
    /// hold that. Otherwise it is the item's own `row`.
    ///
    /// The excerpt points at the first of `strings` that the line has in quotes, as a key or as a value.
    ///
    /// If the check plans a fix, go on with [`Finding::fix`]. If only the user can decide, set [`Finding::remedies`].
    pub fn report(
        &mut self,
        rule: &'static Rule,
        row: RowId,
        strings: &[&str],
        message: impl Into<String>,
    ) -> &mut Finding {
        let line = self.session.lines().bytes(row);
        let mut place = 0..1;
        for string in strings {
            let quoted = format!("\"{string}\"");
            if let Some(start) = memmem::find(line, quoted.as_bytes()) {
                place = start..start + quoted.len();
                break;
            }
        }
        let finding = self.report_line(rule, self.session.line(row), message);
        finding.excerpt = Some(Excerpt::of(line, place));
        finding
    }

    /// Like [`Pass::report`], by line number and with no excerpt.
    pub fn report_line(&mut self, rule: &'static Rule, line: u32, message: impl Into<String>) -> &mut Finding {
        self.notes.log.add(Finding {
            rule,
            severity: rule.severity,
            line,
            message: message.into(),
            fix: None,
            guess: false,
            candidates: Vec::new(),
            remedies: Vec::new(),
            excerpt: None,
            is_consequence: self.round == Round::Later,
        })
    }

    /// Describes the branch that ends at `row`, for the user to choose between it and others.
    pub fn tip(&self, row: RowId) -> Tip {
        let session = self.session;
        let prompt = session.ancestors(row).find(|&above| session.kind(above) == Kind::User);
        Tip {
            id: session.id(row),
            active: Some(row) == session.active_leaf(),
            prompt: prompt.map(|prompt| session.view(prompt).gist()).unwrap_or_default(),
            time: session.load_entry(row).time(),
        }
    }

    /// An entry's id, cut to a length that suits a message.
    pub fn shown_id(&self, row: RowId) -> String {
        shown(&self.session.id(row))
    }
}
