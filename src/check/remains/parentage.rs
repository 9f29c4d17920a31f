//! Guesses the parent of an entry when the file no longer names it.
//!
//! It is nearly always the entry on the line before. There are two exceptions. A tool result belongs after its call,
//! wherever that is. And where two chains were written side by side, the line before may be of the other chain:
//!
//! ```text
//! a1  prompt
//! b1  reply, with the child b2
//!     (a lost entry, whose parent is more likely a1, which is still waiting for its reply)
//! b2  prompt
//! ```
//!
//! A *tip* is an entry with no child. Each tip shortly above the lost entry is a rival of the line before.

use std::cmp::Reverse;

use foldhash::HashSet;

use crate::read::row::{Kind, RowFlags, RowId};
use crate::session::Session;

/// How many of the tips above an entry are considered.
const MOST_TIPS: usize = 4;
/// How many lines above a result its call is looked for.
const CALL_REACH: usize = 500;
/// How many switches between chains are looked at on each side of a lost entry.
const SWITCH_REACH: usize = 2;

pub(crate) struct ParentGuess {
    /// `None` makes it a root.
    pub parent: Option<RowId>,
    /// The other entries that it could be, the likeliest first.
    pub others: Vec<RowId>,
}

impl ParentGuess {
    fn without_rivals(parent: Option<RowId>) -> ParentGuess {
        ParentGuess { parent, others: Vec::new() }
    }
}

pub(crate) struct ParentGuesser<'s> {
    session: &'s Session,
    /// In file order.
    tips: Vec<RowId>,
    /// The tips that an earlier guess has given a child, or whose child was probably lost on the next line.
    taken: HashSet<RowId>,
    /// In file order.
    switches: Vec<ChainSwitch>,
}

/// An entry that does not go on from the one on the line before.
struct ChainSwitch {
    row: RowId,
    /// It goes on from the tip of another chain, as opposed to starting a branch.
    is_return: bool,
}

impl<'s> ParentGuesser<'s> {
    pub fn new(session: &'s Session) -> Self {
        let mut has_child = vec![false; session.table().rows.len()];
        let mut switches = Vec::new();
        let mut previous = None;
        for row in session.entries() {
            if let Some(parent) = session.parent(row) {
                if Some(parent) != previous {
                    switches.push(ChainSwitch { row, is_return: !has_child[parent.index()] });
                }
                has_child[parent.index()] = true;
            }
            previous = Some(row);
        }
        let tips = session.entries().filter(|row| !has_child[row.index()]).collect();
        let taken = session.dangling().iter().filter_map(|&row| session.entry_before(row)).collect();
        ParentGuesser { session, tips, taken, switches }
    }

    /// The parent of `row`, or of a lost entry that stood just before it.
    pub fn guess(&mut self, row: RowId) -> ParentGuess {
        let guess = match self.end_of_batch(row) {
            Some(parent) => ParentGuess::without_rivals(Some(parent)),
            None => self.guess_among_tips(row),
        };
        if let Some(parent) = guess.parent {
            self.taken.insert(parent);
        }
        guess
    }

    /// For a result: the reply that has its call, or the last result that follows that reply.
    fn end_of_batch(&self, row: RowId) -> Option<RowId> {
        let session = self.session;
        let mut end = self.reply_with_the_call_of(row)?;
        for between in (end.index() + 1..row.index()).map(RowId::new) {
            if session.parent(between) != Some(end) {
                continue;
            }
            // Some servers use an id again and again. A batch that is over is not the one that is meant.
            if matches!(session.kind(between), Kind::User | Kind::Assistant) {
                return None;
            }
            end = between;
        }
        Some(end)
    }

    fn reply_with_the_call_of(&self, result: RowId) -> Option<RowId> {
        let table = self.session.table();
        if table[result].kind != Kind::ToolResult {
            return None;
        }
        let call = table.calls_of(&table[result]).first()?;
        let mut rows_above = (result.index().saturating_sub(CALL_REACH)..result.index()).map(RowId::new);
        rows_above.rfind(|&above| table[above].kind == Kind::Assistant && table.calls_of(&table[above]).contains(call))
    }

    fn guess_among_tips(&self, row: RowId) -> ParentGuess {
        let Some(before) = self.session.entry_before(row) else { return ParentGuess::without_rivals(None) };
        let tips_above = &self.tips[..self.tips.partition_point(|&tip| tip < row)];
        let mut candidates: Vec<RowId> = tips_above.iter().rev().take(MOST_TIPS).copied().collect();
        candidates.retain(|tip| *tip != before && !self.taken.contains(tip) && self.can_be_parent(*tip, row));
        // The newest tip is the likeliest to have been gone on from.
        candidates.sort_by_key(|&tip| Reverse(self.session.lines().time_of(tip)));
        let Some(&best_rival) = candidates.first() else { return ParentGuess::without_rivals(Some(before)) };
        if self.can_be_parent(before, row) {
            let rank = if self.gives_way(before, best_rival) { 1 } else { 0 };
            candidates.insert(rank, before);
        }
        let parent = candidates.remove(0);
        ParentGuess { parent: Some(parent), others: candidates }
    }

    /// No entry is older than its parent, or is its own ancestor.
    fn can_be_parent(&self, parent: RowId, child: RowId) -> bool {
        let lines = self.session.lines();
        let is_newer = lines.time_of(child).is_some_and(|child_time| lines.time_of(parent) > Some(child_time));
        !is_newer && !self.session.is_on_path(child, parent)
    }

    /// Whether `rival` is a likelier parent than the entry on the line `before`.
    fn gives_way(&self, before: RowId, rival: RowId) -> bool {
        let has_child = self.tips.binary_search(&before).is_err();
        // Having a child is not enough to give way, since the user may have gone back to the entry, as to edit a
        // prompt. But nobody goes back to the middle of a turn.
        if has_child && self.is_in_a_turn(before) {
            return true;
        }
        // Of two chains that take turns, the one that has a child or is at rest gives way to the other.
        let only_the_rival_waits = self.is_in_a_turn(rival) && !self.is_in_a_turn(before);
        (has_child || only_the_rival_waits) && self.take_turns(before, rival)
    }

    /// Whether Pi goes on from an entry by itself: it is a prompt, a result, or a reply that waits for results.
    fn is_in_a_turn(&self, row: RowId) -> bool {
        let row = self.session.row(row);
        let waits_for_results = !self.session.table().calls_of(row).is_empty() && !row.has(RowFlags::FAILED);
        waits_for_results || matches!(row.kind, Kind::User | Kind::ToolResult)
    }

    /// Whether the chain that ends at `before` took over from the one that ends at `rival`, and they were taking turns.
    fn take_turns(&self, before: RowId, rival: RowId) -> bool {
        let switches_so_far = self.switches.partition_point(|switch| switch.row <= before);
        let Some(last_switch) = self.switches[..switches_so_far].last() else { return false };
        if self.session.entry_before(last_switch.row) != Some(rival) {
            return false;
        }
        let first_nearby = switches_so_far.saturating_sub(SWITCH_REACH);
        self.switches[first_nearby..].iter().take(2 * SWITCH_REACH).any(|switch| switch.is_return)
    }
}
