//! What the errors in a session cost the user, and what a repair gains.

use serde::Serialize;

use super::rules::{bytes, header};
use super::run::Run;
use super::{Class, Severity};
use crate::message::EntryType;
use crate::read::row::Kind;
use crate::session::Session;
use crate::words::{count, number};

/// What the program that owns a file does when it opens it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outlook {
    /// It opens, with whatever history it can reach.
    Resumes,
    /// It opens, and the provider rejects every request.
    Rejected,
    /// Its interface exits.
    Exits,
    /// It follows a cycle until it runs out of memory.
    Hangs,
    /// It does not open the file.
    Refuses,
}

/// What the errors in a session cost.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Resume {
    /// The program that opens the file.
    pub owner: &'static str,
    /// What it does with the file as it is.
    pub outlook: Outlook,
    /// The messages in the context as it is.
    pub messages: usize,
    /// The messages in the context after a repair.
    pub after_repair: usize,
    /// The messages that there would be had nothing been damaged.
    pub undamaged: usize,
}

impl Resume {
    /// Compares a session with what a run has made of it.
    pub(super) fn of(original: &Session, run: &Run) -> Resume {
        let messages = original.items(original.active_leaf()).len();
        let after_repair = run.session.items(run.session.active_leaf()).len();
        let still_in_the_file = messages.max(after_repair + run.notes.removed.len());
        Resume {
            owner: run.session.dialect_traits().owner,
            outlook: outlook(original, run),
            messages,
            after_repair,
            undamaged: still_in_the_file + lost_from_context(run),
        }
    }

    /// Such as "Pi will resume with 160 of 319 messages; after the repair it has 318".
    pub fn cost(&self) -> String {
        let owner = self.owner;
        let reached = if self.messages < self.undamaged {
            format!("{} of {}", number(self.messages), count(self.undamaged, "message"))
        } else {
            count(self.messages, "message")
        };
        // Where the owner never gets as far as a context, the figure is what the file still holds.
        let held = count(self.after_repair, "message");
        let mut cost = match self.outlook {
            Outlook::Resumes => format!("{owner} will resume with {reached}"),
            Outlook::Rejected => format!("{owner} will resume with {reached}, and every request will be rejected"),
            Outlook::Exits => format!("{owner} can exit on opening this session of {reached}"),
            Outlook::Hangs => return format!("{owner} will hang on opening this session of {held}"),
            Outlook::Refuses if self.after_repair == 0 => return format!("{owner} has nothing to resume"),
            Outlook::Refuses => return format!("{owner} will refuse this file of {held}"),
        };
        if self.after_repair != self.messages {
            cost += &format!("; after the repair it has {}", number(self.after_repair));
        }
        cost
    }

    /// Such as "Pi will resume with 318 messages (was 160)".
    pub fn gain(&self) -> String {
        let was = match self.outlook {
            Outlook::Resumes => format!("was {}", number(self.messages)),
            Outlook::Rejected => format!("was {}, with every request rejected", number(self.messages)),
            Outlook::Exits => format!("was {}, and made it exit", number(self.messages)),
            Outlook::Hangs => "it would have hung".to_owned(),
            Outlook::Refuses => "it refused the file".to_owned(),
        };
        format!("{} will resume with {} ({was})", self.owner, count(self.after_repair, "message"))
    }
}

/// The first thing that goes wrong as the owner opens the file.
fn outlook(original: &Session, run: &Run) -> Outlook {
    let causes_of = |class: Class| {
        let mut errors = run.notes.log.findings.iter().filter(|finding| finding.severity == Severity::Error);
        errors.any(|finding| finding.rule.class() == class && !finding.is_consequence)
    };
    let root = original.path_up_from(original.active_leaf()).last();
    if run.notes.log.has(&bytes::NO_ENTRIES)
        || !header::is_accepted(original)
        || has_a_line_that_its_owner_refuses(original)
    {
        Outlook::Refuses
    } else if root.is_some_and(|root| original.cycle_cuts().contains(&root)) {
        Outlook::Hangs
    } else if causes_of(Class::PiCrash) {
        Outlook::Exits
    } else if causes_of(Class::ProviderReject) {
        Outlook::Rejected
    } else {
        Outlook::Resumes
    }
}

fn has_a_line_that_its_owner_refuses(session: &Session) -> bool {
    let demands = &session.dialect_traits().reading.demands;
    // An owner that counts a line only once its line feed is written deletes a torn one, and goes on.
    demands.needs_every_line && !demands.needs_final_newline && session.first_damaged_line().is_some()
}

/// How many entries of the context are gone for good.
fn lost_from_context(run: &Run) -> usize {
    let mended = &*run.session;
    let rows = mended.active_leaf().map(|leaf| mended.context_rows(leaf)).unwrap_or_default();
    let stand_ins = run.notes.stand_in_rows(mended);
    let with_a_stand_in = rows.iter().filter(|row| stand_ins.contains(row)).count();

    // Other lost messages have no stand-in, because no later entry names them. In version 1 that is all of them, so
    // those from the context's first line on are counted. In later versions it is those after the context's last line.
    let lines = rows.iter().filter(|&&row| mended.kind(row) != Kind::Compaction).map(|&row| mended.line(row));
    let first_line = if mended.is_linear() { lines.min() } else { lines.max().map(|last| last + 1) };
    let later_losses = run.notes.losses.iter().filter(|loss| loss.line >= first_line.unwrap_or_default());
    with_a_stand_in + later_losses.filter(|loss| loss.fields.entry_type() == EntryType::Message).count()
}
