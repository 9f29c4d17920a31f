//! What the session records of the server's behaviour: what it accepted, and what it last refused.
//!
//! The tables of limits only forecast. Where the two disagree, the record is right.

use serde_json::Value;

use super::complaint::Complaint;
use crate::check::pass::Pass;
use crate::json::{self, text};
use crate::read::dialect::is_transcript_only;
use crate::read::row::{Flags, Kind, RowId};
use crate::session::Session;
use crate::session::context::StoredIn;
use crate::session::limits::LIMITS;
use crate::session::limits::Limits;
use crate::session::recipient::Recipient;

/// A reply that ended in an error.
pub(crate) struct Failure {
    pub row: RowId,
    pub error: String,
}

/// The requests to the session's model that have failed since it last accepted one.
pub(crate) struct Failures {
    /// Newest first, and never empty.
    pub all: Vec<Failure>,
    /// What the newest complains of.
    pub complaint: Complaint,
    /// Whether a message of the history has been edited since the newest.
    pub is_outdated: bool,
}

impl Failures {
    /// Goes by the path and not by the context, since Pi edits some failed replies out of that.
    fn of(session: &Session, recipient: &Recipient) -> Option<Failures> {
        let mut all = Vec::new();
        let mut is_outdated = false;
        for row in session.ancestors(session.active_leaf()?) {
            match session.kind(row) {
                Kind::Compaction | Kind::Reset => break,
                Kind::Custom if session.has(row, Flags::REPAIRED_MARK) => break,
                Kind::ContextEdit if all.is_empty() => {
                    is_outdated |= session.target(row).is_some_and(|target| !session.has(target, Flags::FAILED));
                }
                Kind::Assistant => {
                    let reply = session.load_entry(row)["message"].take();
                    if is_transcript_only(crate::message::Message::of(&reply)) {
                        continue;
                    }
                    if !session.has(row, Flags::FAILED) {
                        break;
                    }
                    if !recipient.was_asked_for(crate::message::Message::of(&reply)) {
                        continue;
                    }
                    let error = text(&reply["errorMessage"]).to_owned();
                    let shows_no_refusal = error.is_empty() && had_begun(&reply);
                    if reply["stopReason"] == "error" && !shows_no_refusal {
                        all.push(Failure { row, error });
                    }
                    if had_begun(&reply) {
                        break;
                    }
                }
                _ => {}
            }
        }
        let complaint = Complaint::of(&all.first()?.error);
        Some(Failures { all, complaint, is_outdated })
    }

    pub fn newest(&self) -> &Failure {
        &self.all[0]
    }
}

/// Whether the server had accepted the request, and was answering, when the reply broke off.
fn had_begun(reply: &Value) -> bool {
    // Some agents put the error's own text into a failed reply, but they count no output for it.
    !json::items(&reply["content"]).is_empty() && reply["usage"]["output"].as_u64() > Some(0)
}

/// Why something in the history is taken to be refused.
#[derive(Clone, Copy)]
pub(crate) enum Grounds {
    /// No server takes it.
    Universal,
    /// It breaks a rule of the maker's own server, which the session is on.
    OwnServer(&'static Limits),
    /// The last request was refused for it.
    Stated,
    /// Some servers refuse it, and this one has yet to see it. That is only a warning.
    Doubt,
}

impl Grounds {
    pub fn is_certain(self) -> bool {
        !matches!(self, Grounds::Doubt)
    }

    /// Words to follow the fault.
    pub fn clause(self) -> String {
        match self {
            Grounds::Universal | Grounds::Stated => String::new(),
            Grounds::OwnServer(limits) => format!(", which {} rejects", limits.title),
            Grounds::Doubt => ", which some servers reject".to_owned(),
        }
    }
}

impl<'a> Pass<'a> {
    pub fn failures(&self) -> Option<&'a Failures> {
        self.cache.failures.get_or_init(|| Failures::of(self.session, self.recipient())).as_ref()
    }

    /// What the last request was refused for, if it was.
    pub fn complaint(&self) -> Option<&'a Complaint> {
        self.failures().map(|failures| &failures.complaint)
    }

    /// The place in the history of the newest good reply from the session's model.
    pub fn last_accepted(&self) -> Option<usize> {
        *self.cache.last_accepted.get_or_init(|| {
            let history = self.history();
            (0..history.items.len()).rfind(|&place| {
                history.outlines[place].is_good_reply()
                    && self.recipient().wrote(&self.session.message(&history.items[place]))
            })
        })
    }

    /// Whether the session's model has received this message, as it is now, and answered.
    pub fn was_accepted(&self, place: usize) -> bool {
        let Some(reply) = self.last_accepted().filter(|&reply| place < reply) else { return false };
        let items = &self.history().items;
        match items[place].stored_in {
            StoredIn::Edit(edit) => self.session.is_on_path(edit, items[reply].row),
            _ => true,
        }
    }

    /// The verdict of the tables on an id, a name, arguments or image data in the message at `place`.
    pub fn forecast(&self, place: usize, is_broken: impl Fn(&Limits) -> bool) -> Option<Grounds> {
        if !LIMITS.iter().any(&is_broken) {
            return None;
        }
        let recipient = self.recipient();
        if let Some(own) = recipient.known_limits() {
            return is_broken(own).then_some(Grounds::OwnServer(own));
        }
        if recipient.provider.is_empty() && LIMITS.iter().all(&is_broken) {
            return Some(Grounds::Universal);
        }
        if self.was_accepted(place) { None } else { Some(Grounds::Doubt) }
    }
}
