//! The best guess at a parent that the file no longer names.

use foldhash::HashSet;

use crate::read::row::{Flags, Kind, RowId};
use crate::session::Session;

/// How many of the tips above an entry are considered.
const MOST_TIPS: usize = 4;
/// How many lines above a result its call is looked for.
const CALL_REACH: usize = 500;

#[derive(Default)]
pub(crate) struct Guess {
    pub parent: Option<RowId>,
    /// The other entries that it could be, the likeliest first.
    pub others: Vec<RowId>,
}

pub(crate) struct Guesser<'s> {
    session: &'s Session,
    /// The entries with no child, in file order.
    tips: Vec<RowId>,
    /// Those that an earlier guess has given one, or whose child was probably lost on the next line.
    taken: HashSet<RowId>,
    /// The entries that do not go on from the line before, in file order.
    switches: Vec<Switch>,
}

struct Switch {
    row: RowId,
    /// Whether it goes on from the tip of another chain, as opposed to starting a branch.
    is_return: bool,
}

impl<'s> Guesser<'s> {
    pub fn new(session: &'s Session) -> Self {
        let mut has_child = vec![false; session.table().rows.len()];
        let (mut switches, mut previous) = (Vec::new(), None);
        for row in session.entries() {
            if let Some(parent) = session.parent(row) {
                if Some(parent) != previous {
                    switches.push(Switch { row, is_return: !has_child[parent.index()] });
                }
                has_child[parent.index()] = true;
            }
            previous = Some(row);
        }
        let tips = session.entries().filter(|row| !has_child[row.index()]).collect();
        let taken = session.dangling().iter().filter_map(|&row| session.entry_before(row)).collect();
        Guesser { session, tips, taken, switches }
    }

    /// Whether the chain that ends at `before` took over from the one that ends at `rival`, and they were taking turns.
    fn take_turns(&self, before: RowId, rival: RowId) -> bool {
        let so_far = self.switches.partition_point(|switch| switch.row <= before);
        let Some(last) = self.switches[..so_far].last() else { return false };
        // The switches on both sides of the lost entry.
        let mut nearby = self.switches[so_far.saturating_sub(2)..].iter().take(4);
        self.session.entry_before(last.row) == Some(rival) && nearby.any(|switch| switch.is_return)
    }

    /// The parent of `row`, or of a lost entry that stood just before it.
    pub fn guess(&mut self, row: RowId) -> Guess {
        let guess = match self.end_of_batch(row) {
            Some(parent) => Guess { parent: Some(parent), others: Vec::new() },
            None => self.among_tips(row),
        };
        self.taken.extend(guess.parent);
        guess
    }

    /// For a result: the reply that has its call, or the last result that follows that reply.
    fn end_of_batch(&self, row: RowId) -> Option<RowId> {
        let (session, table) = (self.session, self.session.table());
        let call = table.calls_of(&table[row]).first().filter(|_| session.kind(row) == Kind::ToolResult)?;
        let has_call =
            |&above: &RowId| session.kind(above) == Kind::Assistant && table.calls_of(&table[above]).contains(call);
        let mut end = (row.index().saturating_sub(CALL_REACH)..row.index()).map(RowId::new).rfind(has_call)?;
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

    fn among_tips(&self, row: RowId) -> Guess {
        let session = self.session;
        let Some(before) = session.entry_before(row) else { return Guess::default() };
        let above = self.tips[..self.tips.partition_point(|&tip| tip < row)].iter().rev().take(MOST_TIPS);
        let mut rivals: Vec<RowId> = above.copied().filter(|tip| *tip != before && !self.taken.contains(tip)).collect();
        if rivals.is_empty() {
            return Guess { parent: Some(before), others: Vec::new() };
        }
        // No entry is older than its parent, and the newest tip is the likeliest to have been gone on from.
        let time = session.lines().time_of(row);
        let is_possible =
            |tip: RowId| (time.is_none() || session.lines().time_of(tip) <= time) && !session.is_on_path(row, tip);
        rivals.retain(|&tip| is_possible(tip));
        rivals.sort_by_key(|&tip| std::cmp::Reverse(session.lines().time_of(tip)));
        // An entry that has a child is still the parent where the user went back to it, as to edit a prompt.
        let has_child = self.tips.binary_search(&before).is_err();
        let is_in_turn = |tip: RowId| {
            let waits = !session.table().calls_of(session.row(tip)).is_empty() && !session.has(tip, Flags::FAILED);
            waits || matches!(session.kind(tip), Kind::User | Kind::ToolResult)
        };
        // Of two chains that take turns, the one that has a child or is at rest gives way to the other.
        let gives_way =
            |rival: RowId| (has_child || (is_in_turn(rival) && !is_in_turn(before))) && self.take_turns(before, rival);
        let is_spoken_for = (has_child && is_in_turn(before)) || rivals.first().copied().is_some_and(gives_way);
        if is_possible(before) || rivals.is_empty() {
            rivals.insert(usize::from(is_spoken_for).min(rivals.len()), before);
        }
        Guess { parent: Some(rivals.remove(0)), others: rivals }
    }
}
