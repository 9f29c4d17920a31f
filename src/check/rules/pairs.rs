//! Tool results that do not directly follow their call.

use serde_json::{Value, json};

use crate::check::pass::Pass;
use crate::check::sending::outgoing::holder_in;
use crate::check::{Rule, Severity};
use crate::json::{self, text};
use crate::message::Pairing;
use crate::read::row::{Flags, Kind, RowId};
use crate::session::context::{ContextItem, StoredIn};
use crate::untyped::text_block;
use crate::words::{count, gist};

pub(crate) static ORPHAN_RESULT: Rule = Rule {
    code: "provider_reject::orphan_result",
    severity: Severity::Error,
    summary: "a tool result is sent without its call",
    symptom: "Every request fails with HTTP 400, such as \"unexpected `tool_use_id`\".",
    cause: "The reply with the call failed, was edited out, was lost, or is on another branch.",
    repair: "The result becomes a `custom_message` with the same id, after the batch's other results, so that the \
             model still reads it. If it is sound on another branch, a `context_edit` does this for the active one only.",
};

pub(crate) static REPEATED_RESULT: Rule = Rule {
    code: "provider_reject::repeated_result",
    severity: Severity::Error,
    summary: "one call has two results",
    symptom: "Every request fails with HTTP 400.",
    cause: "A tool that was run again, or another repair tool that added a result.",
    repair: "The second result becomes a `custom_message` with the same id.",
};

pub(crate) static INTERRUPTED_BATCH: Rule = Rule {
    code: "provider_reject::interrupted_batch",
    severity: Severity::Error,
    summary: "a message stands between a call and its result",
    symptom: "Pi invents a result, sends the real one too, and every request fails with HTTP 400.",
    cause: "An extension or a second writer that appended while a tool was running.",
    repair: "The message is moved to after the results. If another branch starts at it, the late result becomes a \
             `custom_message` instead.",
};

pub(crate) static SPLIT_BATCH: Rule = Rule {
    code: "provider_reject::split_batch",
    severity: Severity::Error,
    summary: "a compaction keeps a result and folds its call",
    symptom: "Every request after the compaction fails with HTTP 400.",
    cause: "An extension that chose its own boundary, or a version 1 position that shifted.",
    repair: "The boundary is moved back to the call.",
};

/// A result further than this from its call is turned into a message, not moved up to it.
const LONGEST_MOVE: usize = 200;

impl Pass<'_> {
    /// The nearest reply above `row` in the tree, whether or not it is in the context.
    fn reply_above(&self, row: RowId) -> Option<RowId> {
        let session = self.session;
        let step = |&above: &Option<RowId>, row| if session.kind(row) == Kind::Assistant { Some(row) } else { above };
        self.cache.last_replies.get_or_init(|| session.inherit(None, step))[row.index()]
    }

    /// The reply that has the result's call as it is stored, where the context does not.
    fn hidden_call(&self, place: usize) -> Option<RowId> {
        let (session, history) = (self.session, self.history());
        let id = history.outlines[place].calls.first()?;
        let has_call = |&reply: &RowId| {
            !session.has(reply, Flags::FAILED) && session.table().calls_of(session.row(reply)).contains(id)
        };
        self.reply_above(history.items[place].row).filter(has_call)
    }
}

pub(crate) fn split_batch(pass: &mut Pass) {
    let (session, history) = (pass.session, pass.history());
    let Some(fold) = history.items.first().map(|item| item.row).filter(|&row| session.kind(row) == Kind::Compaction)
    else {
        return;
    };
    let first_reply = history.outlines.iter().position(|outline| outline.kind == Kind::Assistant).unwrap_or(usize::MAX);
    let leading =
        history.results.iter().take_while(|(place, _)| *place < first_reply && !session.has(fold, Flags::HAS_TAIL));
    let boundary = session.boundary(fold).unwrap_or(fold);
    let is_folded = |&reply: &RowId| reply != boundary && session.is_on_path(reply, boundary);
    if let Some(reply) = leading.filter_map(|&(place, _)| pass.hidden_call(place)).find(is_folded) {
        pass.patch.set_boundary(fold, reply);
        let shifted = pass.notes.lost_within(0..=session.line(fold)) && session.is_linear();
        let message = format!("this compaction keeps a tool result and folds its call on line {}", session.line(reply));
        let finding = pass.report(&SPLIT_BATCH, fold, &["firstKeptEntryId", "firstKeptEntryIndex"], message);
        finding.fix("move the boundary back to the call").consequence_if(shifted);
    }
}

pub(crate) fn interrupted_batches(pass: &mut Pass) {
    let (session, history) = (pass.session, pass.history());
    let late = history.results.iter().filter_map(|&(place, pairing)| {
        if let Pairing::Late { reply, .. } = pairing { Some((reply, place)) } else { None }
    });
    let mut late: Vec<(usize, usize)> = late.collect();
    late.sort_unstable();
    let mut handled_to = 0;
    for batch in late.chunk_by(|a, b| a.0 == b.0) {
        let (reply, last) = (batch[0].0, batch[batch.len() - 1].1);
        // Moves that overlap wait for the next round.
        if reply < handled_to {
            continue;
        }
        let results: Vec<RowId> = batch.iter().map(|&(_, place)| history.items[place].row).collect();
        let interrupts =
            |&place: &usize| history.outlines[place].is_prompt() || history.outlines[place].kind == Kind::Assistant;
        let first = (reply + 1..last).find(interrupts).map_or(results[0], |place| history.items[place].row);
        let stretch: Vec<RowId> = session
            .ancestors(history.items[last].row)
            .take(LONGEST_MOVE)
            .take_while(|&row| Some(row) != session.parent(first))
            .collect();
        let is_stored_plainly = history.items[reply..=last]
            .iter()
            .take(LONGEST_MOVE)
            .all(|item| !matches!(item.stored_in, StoredIn::RetainedTail(_)));
        let can_move = stretch.last() == Some(&first)
            && is_stored_plainly
            && stretch[1..].iter().all(|&row| session.children(row).count() == 1 && !session.kind(row).is_fold());
        let message =
            format!("this stands between the call on line {} and its result", session.line(history.items[reply].row));
        if !can_move {
            batch.iter().for_each(|&(_, place)| drop(turn_into_message(pass, &history.items[place], false)));
            pass.report(&INTERRUPTED_BATCH, first, &["role"], message)
                .fix(format!("turn {} into a message", count(batch.len(), "late result")));
            continue;
        }
        let (answers, others): (Vec<RowId>, Vec<RowId>) = stretch.iter().rev().partition(|row| results.contains(row));
        let mut parent = session.parent(first);
        for &row in answers.iter().chain(&others) {
            pass.patch.set_parent(row, parent.replace(row));
        }
        session.children(stretch[0]).for_each(|child| pass.patch.set_parent(child, parent));
        others.iter().for_each(|&row| pass.patch.move_after(stretch[0], row));
        pass.report(&INTERRUPTED_BATCH, first, &["role"], message)
            .fix(format!("move {} to after the results", count(others.len(), "entry")));
        // The next entry's parent is being changed, so a move that starts at it must wait too.
        handled_to = last + 1;
    }
}

pub(crate) fn stray_results(pass: &mut Pass) {
    let (session, history) = (pass.session, pass.history());
    for &(place, pairing) in
        history.results.iter().filter(|(_, pairing)| matches!(pairing, Pairing::Orphan | Pairing::Repeat))
    {
        let item = &history.items[place];
        let (hidden, above) = (pass.hidden_call(place), pass.reply_above(item.row));
        let is_repeat = pairing == Pairing::Repeat;
        let on_branch = !is_repeat && hidden.is_some() && pass.needs_own_edit(item);
        let call = gist(&turn_into_message(pass, item, on_branch), 40);
        let (rule, message) = match above {
            _ if is_repeat => (&REPEATED_RESULT, format!("the call {call} already has a result")),
            _ if hidden.is_some() => (
                &ORPHAN_RESULT,
                format!("the call {call} was edited or folded out of the context, and its result was not"),
            ),
            Some(reply) if session.has(reply, Flags::FAILED) => (
                &ORPHAN_RESULT,
                format!("this result follows the failed reply on line {}, which is not sent", session.line(reply)),
            ),
            _ if call.is_empty() => (&ORPHAN_RESULT, "this result names no call".to_owned()),
            _ => (&ORPHAN_RESULT, format!("no reply before this result has the call {call}")),
        };
        let since = above.map_or(0, |reply| session.line(reply));
        let mut between = session.ancestors(item.row).take(LONGEST_MOVE).take_while(|&row| Some(row) != above);
        let call_was_lost = pass.notes.lost_within(since..=session.line(item.row))
            || between.any(|row| session.kind(row) == Kind::Custom && session.lines().is_new(row));
        let fix = if on_branch { "send it as a message, on this branch only" } else { "turn it into a message" };
        pass.report(rule, item.row, &["toolCallId"], message).fix(fix).consequence_if(call_was_lost);
    }
}

/// Lets the model read a result as a message. Returns the id of the call that it answered.
fn turn_into_message(pass: &mut Pass, item: &ContextItem, on_branch: bool) -> String {
    let mut call = String::new();
    let mut as_message = |mut result: Value| {
        call = text(&result["toolCallId"]).to_owned();
        let kind = if result["isError"] == true { "Error" } else { "Output" };
        let caption =
            text_block(format!("{kind} from the {} tool:", gist(result["toolName"].as_str().unwrap_or("unknown"), 64)));
        let content: Vec<Value> = match json::remove(&mut result, "content") {
            Some(Value::Array(blocks)) => [caption].into_iter().chain(blocks).collect(),
            Some(Value::String(output)) => vec![caption, text_block(output)],
            _ => vec![caption],
        };
        json::remove(&mut result, "role");
        json!({ "customType": "pisess.result", "content": content, "display": true, "details": result })
    };
    if on_branch {
        pass.append_edit(item, Value::Null);
        let mut entry = as_message(pass.session.message(item).into_json());
        entry["type"] = "custom_message".into();
        pass.patch.append(crate::message::Entry::new(entry));
    } else {
        pass.patch.edit(item.row, |entry| match item.stored_in {
            StoredIn::RetainedTail(_) => {
                let holder = holder_in(entry, item);
                *holder = as_message(holder.take());
                holder["role"] = "custom".into();
            }
            _ => {
                let message = as_message(json::remove(entry, "message").unwrap_or_default());
                entry["type"] = "custom_message".into();
                json::merge(entry, message);
            }
        });
    }
    call
}
