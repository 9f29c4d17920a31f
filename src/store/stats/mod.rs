//! Tokens and cost over many sessions, with history that was copied into a fork counted once.

mod copies;
mod tally;

use foldhash::HashSet;
use serde::Serialize;

use super::Scope;
use crate::error::Result;
use crate::read::dialect::Reach;
use crate::read::ledger::{Ledger, Spend, Usage};
use crate::session::{Header, Session};
use copies::{CopyFinder, IdHash, fingerprint, hash_id};
use tally::UsageTally;
pub use tally::{Group, Grouping};

/// All that one session spent. It keeps no file open.
pub struct Spending {
    header: Header,
    ledger: Ledger,
    /// For each of the ledger's spends, the id of its entry.
    ids: Vec<IdHash>,
    /// Whether the file is a log of a session's events. It gives the session's replies ids and times of its own.
    is_event_log: bool,
    /// The first line that is not an entry. Any usage on such a line is lost.
    pub damaged_line: Option<u32>,
}

impl Spending {
    /// It takes one pass if the session was read with [`crate::Totals::Itemised`].
    pub fn of(session: Session) -> Result<Spending> {
        session.require_content()?;
        let has_repeated_ids = !session.repeated_ids().is_empty();
        let mut spending = Spending {
            header: session.header().clone(),
            damaged_line: session.first_damaged_line(),
            is_event_log: session.dialect_traits().editing.reach == Reach::Nothing,
            ids: session.ledger().spends.iter().map(|spend| hash_id(&session.id(spend.row))).collect(),
            ledger: session.into_itemised_ledger(),
        };
        if has_repeated_ids {
            spending.remove_repeats();
        }
        Ok(spending)
    }

    /// A line that was written twice was paid for once.
    fn remove_repeats(&mut self) {
        let spends = std::mem::take(&mut self.ledger.spends);
        let ids = std::mem::take(&mut self.ids);
        let mut seen = HashSet::default();
        for (spend, id) in spends.into_iter().zip(ids) {
            let is_new = seen.insert(fingerprint(&spend, id));
            if is_new {
                self.ledger.spends.push(spend);
                self.ids.push(id);
            }
        }
    }

    fn spends(&self) -> impl Iterator<Item = (&Spend, IdHash)> {
        self.ledger.spends.iter().zip(self.ids.iter().copied())
    }

    fn is_fork(&self) -> bool {
        self.header.parent_session.is_some()
    }
}

/// What `pisess stats` shows.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Stats {
    /// Everything that passes the filter.
    pub total: Usage,
    /// Days are in order. Any other groups have the dearest first.
    pub groups: Vec<Group>,
    /// How many sessions have a share in the total.
    pub sessions: usize,
    /// How many entries were left out as copies.
    pub copies: usize,
}

impl Stats {
    /// Adds up what passes the filter.
    pub fn of(mut sessions: Vec<&Spending>, grouping: Grouping, filter: &Scope) -> Stats {
        // Originals come first, so that what they spent is put down to them and not to their copies.
        sessions.sort_by_key(|session| (session.is_event_log, session.is_fork(), session.header.created));
        let mut stats = Stats::default();
        let mut tally = UsageTally::new(grouping);
        let mut copies = CopyFinder::new(&sessions);
        for (place, session) in sessions.iter().enumerate() {
            if filter.has_project(&session.header.cwd) {
                let mut has_spent = false;
                for (spend, id) in session.spends().filter(|(spend, _)| filter.has_time(spend.time)) {
                    if copies.is_copy(place, spend, id) {
                        stats.copies += 1;
                    } else {
                        stats.total += spend.usage;
                        tally.add(session, spend);
                        has_spent = true;
                    }
                }
                if has_spent {
                    stats.sessions += 1;
                }
            }
            // A session that the filter leaves out can still be the original of one that it lets through.
            copies.remember(place);
        }
        stats.groups = tally.into_groups();
        stats
    }
}
