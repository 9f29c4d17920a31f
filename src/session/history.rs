//! A context with each tool result paired to its call. It is worked out from rows, so few messages are parsed.

use super::Session;
use super::context::ContextItem;
use crate::json;
use crate::message::{CallKey, Entry, Pairer, Pairing};
use crate::read::parser::parse_line;
use crate::read::row::{Kind, Row, RowFlags, RowId};
use crate::read::table::Table;

/// What is known of a context message without parsing it.
pub(crate) struct Outline {
    pub kind: Kind,
    pub flags: RowFlags,
    /// The calls that a reply makes, or the one that a result answers.
    pub calls: Vec<CallKey>,
}

impl Outline {
    fn of(table: &Table, row: &Row) -> Outline {
        Outline { kind: row.kind, flags: row.flags, calls: table.calls_of(row).to_vec() }
    }

    /// Whether it reaches the model as a user's turn.
    pub fn is_prompt(&self) -> bool {
        let goes_as_the_users = matches!(
            self.kind,
            Kind::User | Kind::Bash | Kind::Aside | Kind::CustomMessage | Kind::Compaction | Kind::BranchSummary
        );
        goes_as_the_users && !self.flags.contains(RowFlags::NOT_SENT)
    }

    /// Whether it is a reply that did not fail.
    pub fn is_good_reply(&self) -> bool {
        is_good_reply(self.kind, self.flags)
    }

    /// Whether it is one of the messages that go to a provider.
    pub fn is_sent(&self) -> bool {
        self.is_prompt() || self.is_good_reply() || self.kind == Kind::ToolResult
    }

    /// Whether Pi stops waiting for results when it comes to this message. A failed reply counts, though it is not
    /// sent.
    pub fn ends_a_batch(&self) -> bool {
        self.is_prompt() || self.kind == Kind::Assistant
    }
}

fn is_good_reply(kind: Kind, flags: RowFlags) -> bool {
    kind == Kind::Assistant && !flags.contains(RowFlags::FAILED)
}

/// The context at one entry. A *place* is an index into `items` and `outlines`.
///
/// It has every message of the context, and some of those are never sent, such as failed replies: see
/// [`Outline::is_sent`]. To read the message at a place, give its item to [`Session::message`].
pub(crate) struct History {
    pub items: Vec<ContextItem>,
    pub outlines: Vec<Outline>,
    /// Each result's place, and its pairing, in which a reply is known by its place too.
    pub results: Vec<(usize, Pairing)>,
    /// The place of the last reply, if it has calls that are still waiting for results at the end.
    pub waiting: Option<usize>,
}

/// A result that directly follows its call.
pub(crate) struct Answer {
    /// The result's place in the history.
    pub place: usize,
    /// Which of the reply's calls it answers, counting from 0.
    pub call: usize,
}

impl History {
    /// The results of the reply at `place`, in the order in which they came.
    pub fn results_of(&self, place: usize) -> Vec<Answer> {
        let batch_length = self.outlines[place + 1..].iter().take_while(|outline| !outline.ends_a_batch()).count();
        let first_later = self.results.partition_point(|&(result, _)| result < place);
        let mut answers = Vec::new();
        for &(result, pairing) in &self.results[first_later..] {
            if result > place + batch_length {
                break;
            }
            if let Pairing::Answers { call, .. } = pairing {
                answers.push(Answer { place: result, call });
            }
        }
        answers
    }

    /// For each call of the reply at `place`, whether it has a result.
    pub fn answered_calls(&self, place: usize) -> Vec<bool> {
        let mut is_answered = vec![false; self.outlines[place].calls.len()];
        for answer in self.results_of(place) {
            is_answered[answer.call] = true;
        }
        is_answered
    }
}

impl Session {
    /// Whether an entry is a reply that did not fail.
    pub(crate) fn is_good_reply(&self, row: RowId) -> bool {
        is_good_reply(self.kind(row), self.row(row).flags)
    }

    /// Whether an entry is a reply that calls any tool.
    pub(crate) fn makes_calls(&self, row: RowId) -> bool {
        self.kind(row) == Kind::Assistant && !self.table().calls_of(self.row(row)).is_empty()
    }

    pub(crate) fn history(&self, leaf: Option<RowId>) -> History {
        self.history_of(self.items(leaf))
    }

    pub(crate) fn history_of(&self, items: Vec<ContextItem>) -> History {
        let outlines: Vec<Outline> = items.iter().map(|item| self.outline(item)).collect();
        let mut pairer = Pairer::default();
        let mut results = Vec::new();
        for (place, outline) in outlines.iter().enumerate() {
            if outline.kind == Kind::ToolResult {
                let pairing = outline.calls.first().map_or(Pairing::Orphan, |&call| pairer.pair(call));
                results.push((place, pairing));
            } else if outline.is_good_reply() {
                pairer.open(place, outline.calls.iter().copied());
            } else if outline.ends_a_batch() {
                pairer.interrupt();
            }
        }
        let waiting =
            pairer.open_reply().filter(|&reply| outlines[reply].calls.iter().any(|&call| pairer.is_waiting(call)));
        History { items, outlines, results, waiting }
    }

    fn outline(&self, item: &ContextItem) -> Outline {
        if item.is_unchanged_entry() && !self.dialect.respells_entries() {
            return Outline::of(self.table(), self.row(item.row));
        }
        // The message differs from its line, so it is read as if it were a line of its own.
        let line = json::to_string(&Entry::for_message(self.message(item)));
        let table = parse_line(line.as_bytes());
        Outline::of(&table, &table.rows[0])
    }

    /// The last entry on the active path after which no tool call is waiting for its result.
    pub fn save_point(&self) -> Option<RowId> {
        let history = self.history(self.active_leaf());
        match history.waiting {
            Some(reply) => self.parent(history.items[reply].row),
            None => self.active_leaf(),
        }
    }
}
