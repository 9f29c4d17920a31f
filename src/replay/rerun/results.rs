//! Answers the new model's calls with results from the recording. No tool is run.

use foldhash::{HashMap, HashSet};

use super::turns::RecordedTurn;
use crate::message::{Call, CallMeaning, Message, Pairer, Pairing};
use crate::read::row::{Kind, RowId};
use crate::session::Session;

/// The results on the whole recorded path, by the tool and arguments of their calls.
pub(super) struct RecordedResults<'s> {
    session: &'s Session,
    /// Each list is in the order of the path.
    by_call: HashMap<CallMeaning, Vec<RecordedResult>>,
    /// The results that the new model has been given.
    used: HashSet<RowId>,
}

struct RecordedResult {
    row: RowId,
    /// The index of its turn; `None` if it comes before the first turn that is replayed.
    turn: Option<usize>,
}

impl<'s> RecordedResults<'s> {
    pub fn new(session: &'s Session, turns: &[RecordedTurn]) -> Self {
        let mut by_call: HashMap<CallMeaning, Vec<RecordedResult>> = HashMap::default();
        let mut turns_begun = 0;
        // These two are of the newest reply.
        let mut pairer = Pairer::default();
        let mut calls: Vec<CallMeaning> = Vec::new();
        for row in session.entries() {
            if turns.get(turns_begun).is_some_and(|next| next.inputs.first() == Some(&row)) {
                turns_begun += 1;
            }
            if session.kind(row) == Kind::Assistant {
                let reply = session.load_entry(row).take_message();
                calls = reply.calls().map(Call::meaning).collect();
                pairer = Pairer::for_reply(&reply);
            } else if session.kind(row) == Kind::ToolResult {
                let entry = session.load_entry(row);
                let Some(result) = entry.message().as_result() else { continue };
                let Pairing::Answers { call, .. } = pairer.pair(result.call_key()) else { continue };
                let turn = turns_begun.checked_sub(1);
                by_call.entry(calls[call]).or_default().push(RecordedResult { row, turn });
            }
        }
        RecordedResults { session, by_call, used: HashSet::default() }
    }

    /// The result to give for a call that the new model makes in this turn; `None` if no recorded call is like it.
    pub fn take(&mut self, call: &Call, turn: usize) -> Option<Message> {
        let results = self.by_call.get(&call.meaning())?;
        // The same call may give something else each time, so the result that is nearest in time is taken.
        let unused_in_turn =
            results.iter().find(|result| result.turn == Some(turn) && !self.used.contains(&result.row));
        let newest_so_far = results.iter().rfind(|result| result.turn.is_none_or(|its_turn| its_turn <= turn));
        let nearest = unused_in_turn.or(newest_so_far).or(results.first())?;
        self.used.insert(nearest.row);
        Some(self.session.load_entry(nearest.row).take_message())
    }
}
