//! A compaction whose boundary lies between a call and its result.

use super::stored_reply_with_call;
use crate::check::pass::Pass;
use crate::check::{Rule, Severity};
use crate::read::row::{Kind, RowFlags, RowId};

pub(crate) static SPLIT_BATCH: Rule = Rule {
    code: "provider_reject::split_batch",
    severity: Severity::Error,
    summary: "a compaction keeps a result and folds its call",
    symptom: "Every request after the compaction fails with HTTP 400.",
    cause: "An extension that chose its own boundary, or a version 1 position that shifted.",
    repair: "The boundary is moved back to the call.",
};

pub(crate) fn split_batch(pass: &mut Pass) {
    let session = pass.session;
    let Some(compaction) = pass.compaction_in_force() else { return };
    // A compaction that carries its kept messages has no boundary to move.
    if session.has(compaction, RowFlags::HAS_TAIL) {
        return;
    }
    let Some(reply) = folded_reply_with_kept_result(pass, compaction) else { return };
    pass.patch.set_boundary(compaction, reply);

    // Version 1 names the boundary by its position, which every lost line above it shifts.
    let has_shifted = session.is_linear() && pass.notes.lost_within(0..=session.line(compaction));
    let message = format!("this compaction keeps a tool result and folds its call on line {}", session.line(reply));
    let finding = pass.report(&SPLIT_BATCH, compaction, &["firstKeptEntryId", "firstKeptEntryIndex"], message);
    finding.fix("move the boundary back to the call");
    if has_shifted {
        finding.mark_as_consequence();
    }
}

/// Only a result that comes before every reply of the history can answer one that is folded.
fn folded_reply_with_kept_result(pass: &Pass, compaction: RowId) -> Option<RowId> {
    let session = pass.session;
    let boundary = session.boundary(compaction).unwrap_or(compaction);
    for (place, outline) in pass.history().outlines.iter().enumerate() {
        if outline.kind == Kind::Assistant {
            break;
        }
        if outline.kind == Kind::ToolResult
            && let Some(reply) = stored_reply_with_call(pass, place)
            && reply != boundary
            && session.is_on_path(reply, boundary)
        {
            return Some(reply);
        }
    }
    None
}
