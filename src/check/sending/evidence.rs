//! Weighs the evidence that a server refuses something in the history, and reports the fault as strongly as that
//! allows.
//!
//! The tables of limits only forecast. Where they disagree with what the session shows that the server accepted or
//! refused, the session is right.

use crate::check::pass::Pass;
use crate::check::{Rule, Severity};
use crate::session::context::StoredIn;
use crate::session::limits::{LIMITS, Limits};

/// Why something in the history is taken to be refused.
#[derive(Clone, Copy)]
pub(crate) enum RefusalEvidence {
    NoServerTakesIt,
    /// The session is on the own server of the protocol's maker, and it breaks that server's limits.
    KnownLimits(&'static Limits),
    /// The last request was refused for it.
    LastError,
    /// Some servers refuse it, and this one has yet to see it. That is worth only a warning.
    SomeServersRefuseIt,
}

impl RefusalEvidence {
    /// Only a fault that is certain is fixed.
    pub fn is_certain(self) -> bool {
        !matches!(self, RefusalEvidence::SomeServersRefuseIt)
    }
}

/// Something in one message that a provider refuses, or may refuse.
pub(crate) struct RefusedPart<'a> {
    pub rule: &'static Rule,
    pub evidence: RefusalEvidence,
    /// The message's place in the history.
    pub place: usize,
    /// The field to show in the excerpt.
    pub field: &'a str,
    pub fault: &'a str,
    /// What the repair does about it, if the evidence is certain.
    pub fix: &'a str,
}

impl Pass<'_> {
    /// The place in the history of the newest good reply from the session's model.
    pub fn last_accepted(&self) -> Option<usize> {
        let history = self.history();
        let is_own_reply = |place: usize| self.recipient().wrote(&self.session.message(&history.items[place]));
        *self.cache.last_accepted.get_or_init(|| {
            (0..history.items.len()).rfind(|&place| history.outlines[place].is_good_reply() && is_own_reply(place))
        })
    }

    /// Whether the session's model has received this message, as it is now, and answered.
    pub fn was_accepted(&self, place: usize) -> bool {
        let Some(reply) = self.last_accepted() else { return false };
        if place >= reply {
            return false;
        }
        let items = &self.history().items;
        match items[place].stored_in {
            // If the edit came after that reply, the model has seen only what the edit replaced.
            StoredIn::Edit(edit) => self.session.is_on_path(edit, items[reply].row),
            _ => true,
        }
    }

    /// Asks the tables of limits about an id, a name, arguments or image data in the message at `place`.
    ///
    /// `breaks` tells whether that thing breaks one maker's limits. `None` means that this server should take it.
    pub fn forecast_refusal(&self, place: usize, breaks: impl Fn(&Limits) -> bool) -> Option<RefusalEvidence> {
        if !LIMITS.iter().any(&breaks) {
            return None;
        }
        let recipient = self.recipient();
        if let Some(known) = recipient.known_limits() {
            return breaks(known).then_some(RefusalEvidence::KnownLimits(known));
        }
        if recipient.provider.is_empty() && LIMITS.iter().all(&breaks) {
            return Some(RefusalEvidence::NoServerTakesIt);
        }
        if self.was_accepted(place) { None } else { Some(RefusalEvidence::SomeServersRefuseIt) }
    }

    /// Reports an error with its fix if the evidence is certain, and otherwise a warning with none.
    pub fn report_refused(&mut self, part: RefusedPart) {
        let RefusedPart { rule, evidence, place, field, fault, fix } = part;
        let message = match evidence {
            RefusalEvidence::NoServerTakesIt | RefusalEvidence::LastError => fault.to_owned(),
            RefusalEvidence::KnownLimits(limits) => format!("{fault}, which {} rejects", limits.title),
            RefusalEvidence::SomeServersRefuseIt => format!("{fault}, which some servers reject"),
        };
        let row = self.history().items[place].content_row();
        let finding = self.report(rule, row, &[field], message);
        if evidence.is_certain() {
            finding.fix(fix);
        } else {
            finding.severity = Severity::Warning;
        }
    }
}
