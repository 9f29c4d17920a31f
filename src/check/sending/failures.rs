//! The requests that have failed since the server last accepted one, as the session records them.

use super::complaint::Complaint;
use crate::check::pass::Pass;
use crate::message::{Message, StopReason};
use crate::read::dialect::is_transcript_only;
use crate::read::row::{Kind, RowFlags, RowId};
use crate::session::Session;
use crate::session::recipient::Recipient;

/// A request whose reply ended in an error.
pub(crate) struct FailedRequest {
    /// The entry of that reply.
    pub row: RowId,
    pub error: String,
}

/// The requests to the session's model that have failed since it last accepted one.
pub(crate) struct RecentFailures {
    /// Newest first, and never empty.
    pub all: Vec<FailedRequest>,
    /// What the newest complains of.
    pub complaint: Complaint,
    /// Whether a message of the history has been edited since the newest, which may already have cured it.
    pub is_outdated: bool,
}

impl RecentFailures {
    /// This goes by the path and not by the context, since Pi edits some failed replies out of the context.
    fn of(session: &Session, recipient: &Recipient) -> Option<RecentFailures> {
        let mut all = Vec::new();
        let mut is_outdated = false;
        for row in session.path_up_from(session.active_leaf()) {
            match session.kind(row) {
                // The errors above these are about a history that is no longer sent.
                Kind::Compaction | Kind::Reset => break,
                Kind::Custom if session.has(row, RowFlags::REPAIRED_MARK) => break,
                Kind::ContextEdit if all.is_empty() => {
                    is_outdated |= session.target(row).is_some_and(|target| !session.has(target, RowFlags::FAILED));
                }
                Kind::Assistant => {
                    let reply = session.load_entry(row).take_message();
                    if is_transcript_only(&reply) {
                        continue;
                    }
                    if !session.has(row, RowFlags::FAILED) {
                        break;
                    }
                    if !recipient.was_asked_for(&reply) {
                        continue;
                    }
                    if let Some(error) = error_of(&reply) {
                        all.push(FailedRequest { row, error: error.to_owned() });
                    }
                    if had_begun(&reply) {
                        break;
                    }
                }
                _ => {}
            }
        }
        let complaint = Complaint::of(&all.first()?.error);
        Some(RecentFailures { all, complaint, is_outdated })
    }

    pub fn newest(&self) -> &FailedRequest {
        &self.all[0]
    }
}

/// The error of a failed reply. `None` if the user aborted it, or if it broke off midway without a word of why.
fn error_of(reply: &Message) -> Option<&str> {
    let error = reply.error_message().unwrap_or_default();
    let only_broke_off = error.is_empty() && had_begun(reply);
    if reply.stop_reason() == StopReason::Error && !only_broke_off { Some(error) } else { None }
}

/// Whether the server had accepted the request, and was answering, when the reply broke off.
fn had_begun(reply: &Message) -> bool {
    // Some agents put the error's own text into a failed reply, but they count no output for it.
    reply.blocks().next().is_some() && reply.output_tokens().is_some_and(|tokens| tokens > 0)
}

impl<'a> Pass<'a> {
    /// `None` if the last request did not fail.
    pub fn failures(&self) -> Option<&'a RecentFailures> {
        self.cache.failures.get_or_init(|| RecentFailures::of(self.session, self.recipient())).as_ref()
    }

    /// What the last request was refused for, if it was.
    pub fn complaint(&self) -> Option<&'a Complaint> {
        self.failures().map(|failures| &failures.complaint)
    }
}
