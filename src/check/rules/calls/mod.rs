//! Tool calls whose id, name or arguments a provider refuses.
//!
//! The three rules share one check, so that each reply is parsed and rewritten only once.

mod arguments;
mod ids;
mod names;

use foldhash::HashSet;

pub(crate) use arguments::BAD_ARGUMENTS;
pub(crate) use ids::BAD_CALL_ID;
pub(crate) use names::BAD_TOOL_NAME;

use crate::check::pass::Pass;
use crate::check::sending::call_changes::{CallChange, CallEditor};
use crate::check::sending::complaint::Complaint;
use crate::message::Call;
use crate::read::row::RowFlags;
use ids::IdChecker;
use names::NameChecker;

/// A call in the history.
struct SentCall<'a> {
    call: &'a Call,
    /// Its reply's place in the history.
    place: usize,
    /// Whether the model that it is sent to wrote it. Pi adapts the ids of any other model.
    is_recipients_own: bool,
    /// Whether an earlier call in the same reply has its id.
    repeats_id_in_reply: bool,
}

pub(super) fn bad_calls(pass: &mut Pass) {
    let history = pass.history();
    let mut ids = IdChecker::new(pass.complaint());
    let names = NameChecker::new(pass.complaint());
    // The reader flags the calls that break a known limit. One that breaks a limit from an error may be anywhere.
    let must_read_all = matches!(pass.complaint(), Some(Complaint::CallId(_) | Complaint::ToolName(_)));
    let mut editor = CallEditor::default();
    for (place, outline) in history.outlines.iter().enumerate() {
        if !outline.is_good_reply() || outline.calls.is_empty() {
            continue;
        }
        let can_go_by_row = !must_read_all && !outline.flags.contains(RowFlags::NEEDS_READING);
        if can_go_by_row && ids.claim_all(&outline.calls).is_ok() {
            continue;
        }
        let reply = pass.session.message(&history.items[place]);
        let is_recipients_own = pass.recipient().wrote(&reply);
        let mut ids_in_reply = HashSet::default();
        let mut changes = Vec::new();
        for call in reply.calls() {
            let repeats_id_in_reply = !ids_in_reply.insert(call.id());
            let sent = SentCall { call, place, is_recipients_own, repeats_id_in_reply };
            let mut change = CallChange::default();
            ids.check(pass, &sent, &mut change);
            names.check(pass, &sent, &mut change);
            arguments::check(pass, &sent, &mut change);
            changes.push(change);
        }
        if changes.iter().any(CallChange::changes_anything) {
            editor.change_calls(pass, place, &reply, changes);
        }
    }
}
