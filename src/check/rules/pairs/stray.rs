//! Results that answer no call in the context, or a call that already has its result.

use super::{MOST_ENTRIES_BETWEEN, as_message, reply_above, stored_reply_with_call};
use crate::check::pass::{Pass, shown};
use crate::check::{Rule, Severity};
use crate::message::Pairing;
use crate::read::row::{Kind, RowFlags, RowId};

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

pub(crate) fn stray_results(pass: &mut Pass) {
    for &(place, pairing) in &pass.history().results {
        match pairing {
            Pairing::Orphan => mend_orphan(pass, place),
            Pairing::Repeat => mend_repeat(pass, place),
            Pairing::Answers { .. } | Pairing::Late { .. } => {}
        }
    }
}

fn mend_repeat(pass: &mut Pass, place: usize) {
    let item = &pass.history().items[place];
    let converted = as_message::convert_in_place(pass, item);
    let message = format!("the call {} already has a result", shown(&converted.call_id));
    report(pass, &REPEATED_RESULT, item.row, message, "turn it into a message");
}

fn mend_orphan(pass: &mut Pass, place: usize) {
    let session = pass.session;
    let item = &pass.history().items[place];
    let is_call_in_the_file = stored_reply_with_call(pass, place).is_some();
    // Another branch may still send the call, and then it needs the result as it is.
    let (converted, fix) = if is_call_in_the_file && pass.needs_branch_edit(item) {
        (as_message::convert_on_branch(pass, item), "send it as a message, on this branch only")
    } else {
        (as_message::convert_in_place(pass, item), "turn it into a message")
    };
    let call = shown(&converted.call_id);
    let failed_reply = reply_above(pass, item.row).filter(|&reply| session.has(reply, RowFlags::FAILED));
    let message = if is_call_in_the_file {
        format!("the call {call} was edited or folded out of the context, and its result was not")
    } else if let Some(reply) = failed_reply {
        format!("this result follows the failed reply on line {}, which is not sent", session.line(reply))
    } else if call.is_empty() {
        "this result names no call".to_owned()
    } else {
        format!("no reply before this result has the call {call}")
    };
    report(pass, &ORPHAN_RESULT, item.row, message, fix);
}

fn report(pass: &mut Pass, rule: &'static Rule, result: RowId, message: String, fix: &str) {
    let follows_from_a_loss = may_have_lost_its_call(pass, result);
    let finding = pass.report(rule, result, &["toolCallId"], message);
    finding.fix(fix);
    if follows_from_a_loss {
        finding.mark_as_consequence();
    }
}

/// Whether an entry was lost between a result and the reply above it.
fn may_have_lost_its_call(pass: &Pass, result: RowId) -> bool {
    let session = pass.session;
    let reply = reply_above(pass, result);
    let reply_line = reply.map_or(0, |reply| session.line(reply));
    if pass.notes.lost_within(reply_line..=session.line(result)) {
        return true;
    }
    // A `custom` entry that this repair has written stands in for a lost one.
    let mut between = session.ancestors(result).take(MOST_ENTRIES_BETWEEN).take_while(|&row| Some(row) != reply);
    between.any(|row| session.kind(row) == Kind::Custom && session.lines().is_new(row))
}
