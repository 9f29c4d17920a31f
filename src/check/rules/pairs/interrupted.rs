//! A message that stands between a call and its result.

use std::collections::BTreeMap;

use super::{MOST_ENTRIES_BETWEEN, as_message};
use crate::check::pass::Pass;
use crate::check::{Rule, Severity};
use crate::message::Pairing;
use crate::read::row::RowId;
use crate::session::context::StoredIn;
use crate::session::history::History;
use crate::words::count;

pub(crate) static INTERRUPTED_BATCH: Rule = Rule {
    code: "provider_reject::interrupted_batch",
    severity: Severity::Error,
    summary: "a message stands between a call and its result",
    symptom: "Pi invents a result, sends the real one too, and every request fails with HTTP 400.",
    cause: "An extension or a second writer that appended while a tool was running.",
    repair: "The message is moved to after the results. If another branch starts at it, the late result becomes a \
             `custom_message` instead.",
};

/// A reply, and those of its results that come after some other message. All are known by their places in the history.
struct InterruptedBatch {
    reply: usize,
    /// In order, and never empty.
    late_results: Vec<usize>,
}

impl InterruptedBatch {
    fn last_result(&self) -> usize {
        self.late_results[self.late_results.len() - 1]
    }

    /// The entry of the first message that is in the way.
    fn interruption(&self, history: &History) -> RowId {
        let place = (self.reply + 1..self.last_result()).find(|&place| history.outlines[place].ends_a_batch());
        history.items[place.unwrap_or(self.late_results[0])].row
    }
}

pub(crate) fn interrupted_batches(pass: &mut Pass) {
    let history = pass.history();
    // A batch that overlaps a move, or starts at the entry whose parent the move changes, waits for the next round.
    let mut first_free_place = 0;
    for batch in find_batches(history) {
        if batch.reply < first_free_place {
            continue;
        }
        let interruption = batch.interruption(history);
        let fix = if let Some(stretch) = movable_stretch(pass, &batch, interruption) {
            let late_rows: Vec<RowId> = batch.late_results.iter().map(|&place| history.items[place].row).collect();
            let (results, others): (Vec<RowId>, Vec<RowId>) = stretch.iter().partition(|row| late_rows.contains(row));
            put_results_first(pass, &stretch, &results, &others);
            first_free_place = batch.last_result() + 1;
            format!("move {} to after the results", count(others.len(), "entry"))
        } else {
            for &place in &batch.late_results {
                as_message::convert_in_place(pass, &history.items[place]);
            }
            format!("turn {} into a message", count(batch.late_results.len(), "late result"))
        };
        let call_line = pass.session.line(history.items[batch.reply].row);
        let message = format!("this stands between the call on line {call_line} and its result");
        pass.report(&INTERRUPTED_BATCH, interruption, &["role"], message).fix(fix);
    }
}

/// In the order of their replies.
fn find_batches(history: &History) -> impl Iterator<Item = InterruptedBatch> {
    let mut results_by_reply: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for &(place, pairing) in &history.results {
        if let Pairing::Late { reply, .. } = pairing {
            results_by_reply.entry(reply).or_default().push(place);
        }
    }
    results_by_reply.into_iter().map(|(reply, late_results)| InterruptedBatch { reply, late_results })
}

/// The entries from the interruption down to the last late result. `None` if they cannot be put in another order.
fn movable_stretch(pass: &Pass, batch: &InterruptedBatch, interruption: RowId) -> Option<Vec<RowId>> {
    let session = pass.session;
    let items = &pass.history().items;
    let above_the_stretch = session.parent(interruption);
    let upwards = session.ancestors(items[batch.last_result()].row).take(MOST_ENTRIES_BETWEEN);
    let mut stretch: Vec<RowId> = upwards.take_while(|&row| Some(row) != above_the_stretch).collect();
    stretch.reverse();
    if stretch.first() != Some(&interruption) {
        return None;
    }
    // A message that a compaction carries has no entry of its own to move.
    let mut messages = items[batch.reply..=batch.last_result()].iter().take(MOST_ENTRIES_BETWEEN);
    if messages.any(|item| matches!(item.stored_in, StoredIn::RetainedTail(_))) {
        return None;
    }
    // Moving a fold, or an entry at which another branch starts, would change what some context holds.
    let above_last_result = &stretch[..stretch.len() - 1];
    if above_last_result.iter().any(|&row| session.children(row).count() != 1 || session.kind(row).is_fold()) {
        return None;
    }
    Some(stretch)
}

/// Reorders `stretch`, which is made up of `results` and `others`, both in the tree and in the file.
fn put_results_first(pass: &mut Pass, stretch: &[RowId], results: &[RowId], others: &[RowId]) {
    let session = pass.session;
    let mut parent = session.parent(stretch[0]);
    for &row in results.iter().chain(others) {
        pass.patch.set_parent(row, parent);
        parent = Some(row);
    }
    let last_result = stretch[stretch.len() - 1];
    for child in session.children(last_result) {
        pass.patch.set_parent(child, parent);
    }
    for &row in others {
        pass.patch.move_after(last_result, row);
    }
}
