//! Calls whose id is empty, malformed or used twice.

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::SentCall;
use crate::check::pass::{Pass, shown};
use crate::check::sending::call_changes::CallChange;
use crate::check::sending::complaint::{CompiledRequirements, Complaint};
use crate::check::sending::evidence::{RefusalEvidence, RefusedPart};
use crate::check::{Rule, Severity};
use crate::message::{CallKey, call_key, split_item_id};
use crate::session::limits::{Api, Limits, plain_id};
use crate::session::recipient::Recipient;

pub(crate) static BAD_CALL_ID: Rule = Rule {
    code: "provider_reject::bad_call_id",
    severity: Severity::Error,
    summary: "a call's id is empty, malformed or used twice",
    symptom: "Every request fails with HTTP 400.",
    cause: "A proxy or a local model that makes up its own ids, or ids that collide once Pi has cut them to fit.",
    repair: "The call and its results, on every branch, get a new id. The old one is kept as `originalId`.",
};

/// The length to which Pi cuts another model's id for OpenAI's Chat Completions.
const LONGEST_ADAPTED_CHAT_ID: usize = 40;
/// The length to which it cuts one for the other protocols.
const LONGEST_ADAPTED_ID: usize = 64;
/// The strictest servers take only ids of exactly this many letters and digits.
const STRICT_ID_LENGTH: usize = 9;

enum CallIdFault {
    Missing,
    Malformed,
    Reused,
}

/// An earlier call has the id.
pub(super) struct IdAlreadyUsed;

/// Checks the ids of the history's calls. It must be given them in order.
pub(super) struct IdChecker {
    /// The ids so far, in the form in which they are sent.
    used: HashSet<CallKey>,
    /// What the last error requires, if it is about an id.
    required: Option<CompiledRequirements>,
}

impl IdChecker {
    pub fn new(complaint: Option<&Complaint>) -> IdChecker {
        let required = match complaint {
            Some(Complaint::CallId(stated)) => Some(stated.compile()),
            _ => None,
        };
        IdChecker { used: HashSet::default(), required }
    }

    /// Notes all of these ids as used, or else none of them. This is all that well-formed ids need.
    pub fn claim_all(&mut self, ids: &[CallKey]) -> Result<(), IdAlreadyUsed> {
        for (claimed, &id) in ids.iter().enumerate() {
            let is_new = self.used.insert(id);
            if !is_new {
                for earlier in &ids[..claimed] {
                    self.used.remove(earlier);
                }
                return Err(IdAlreadyUsed);
            }
        }
        Ok(())
    }

    /// Reports the call's id if it is refused, and puts a new one into `change` if that is certain.
    pub fn check(&mut self, pass: &mut Pass, sent: &SentCall, change: &mut CallChange) {
        let sent_id = id_as_sent(sent, pass.recipient());
        let Some((fault, evidence)) = self.find_fault(pass, sent, &sent_id) else { return };
        if evidence.is_certain() {
            // An id that would be refused too is no cure, so without a better one nothing is reported.
            let Some(new_id) = self.replacement_for(&sent_id, &pass.patch.new_id()) else { return };
            change.new_id = Some(new_id);
        }
        let shown = shown(sent.call.id());
        let fault = match fault {
            CallIdFault::Missing => "a call has no id".to_owned(),
            CallIdFault::Malformed => format!("a call has the id `{shown}`"),
            CallIdFault::Reused => format!("the call id {shown} is used twice"),
        };
        pass.report_refused(RefusedPart {
            rule: &BAD_CALL_ID,
            evidence,
            place: sent.place,
            field: "toolCall",
            fault: &fault,
            fix: &format!("rename the call and its result to {}", change.new_id.as_deref().unwrap_or_default()),
        });
    }

    /// This also notes the id as used.
    fn find_fault(&mut self, pass: &Pass, sent: &SentCall, sent_id: &str) -> Option<(CallIdFault, RefusalEvidence)> {
        // A gateway may make ids plain before it compares them, so after a refusal they are compared in that form.
        let key = if self.required.is_some() { call_key(&plain_id(sent_id, usize::MAX)) } else { call_key(sent_id) };
        let is_reused = !self.used.insert(key);

        if sent_id.is_empty() {
            return Some((CallIdFault::Missing, RefusalEvidence::NoServerTakesIt));
        }
        if let Some(required) = &self.required {
            if required.must_be_unique && is_reused {
                return Some((CallIdFault::Reused, RefusalEvidence::LastError));
            }
            if !required.allows(sent_id) {
                return Some((CallIdFault::Malformed, RefusalEvidence::LastError));
            }
        }
        let recipient = pass.recipient();
        let malformed = pass.forecast_refusal(sent.place, |limits| {
            sent.is_recipients_own && recipient.speaks(limits) && is_malformed(sent.call.id(), sent_id, limits)
        });
        if let Some(evidence) = malformed {
            return Some((CallIdFault::Malformed, evidence));
        }
        let evidence = pass
            .forecast_refusal(sent.place, |limits| sent.repeats_id_in_reply || (is_reused && limits.unique_call_ids))?;
        Some((CallIdFault::Reused, evidence))
    }

    /// An id that is made of eight `digits`, in a form that the server should take.
    fn replacement_for(&self, old_id: &str, digits: &str) -> Option<String> {
        let usual = format!("call_{digits}");
        let strict = format!("c{digits}");
        // An id of the strict form comes from a server that takes no other.
        let was_strict = old_id.len() == STRICT_ID_LENGTH && old_id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let [preferred, other] = if was_strict { [strict, usual] } else { [usual, strict] };
        let Some(required) = &self.required else { return Some(preferred) };
        let prefixed = format!("{}{digits}", required.prefix);
        [preferred, other, prefixed].into_iter().find(|id| required.allows(id))
    }
}

/// The id that the server gets. Pi splits the ids of Responses, and adapts those of another model.
fn id_as_sent(sent: &SentCall, recipient: &Recipient) -> String {
    let id = sent.call.id();
    let api = recipient.limits().map(|limits| limits.api);
    if sent.is_recipients_own {
        return match split_item_id(id) {
            Some(halves) if api == Some(Api::Responses) => halves.call.to_owned(),
            _ => id.to_owned(),
        };
    }
    if api != Some(Api::Chat) {
        return plain_id(id, LONGEST_ADAPTED_ID);
    }
    if split_item_id(id).is_some() {
        // Pi cuts such an id to 40 characters, with a hash that keeps it unique. Any hash can stand for that here.
        format!("{:016x}", xxh3_64(id.as_bytes()))
    } else if recipient.provider == "openai" {
        id.chars().take(LONGEST_ADAPTED_CHAT_ID).collect()
    } else {
        id.to_owned()
    }
}

fn is_malformed(stored_id: &str, sent_id: &str, limits: &Limits) -> bool {
    if limits.api == Api::Responses
        && let Some(halves) = split_item_id(stored_id)
    {
        // Pi sends the second half only if it has the form of an item id. Copilot's does not.
        if halves.item.starts_with("fc_") && halves.item.len() > limits.longest_call_id {
            return true;
        }
    }
    sent_id.len() > limits.longest_call_id || (limits.plain_call_ids && plain_id(sent_id, sent_id.len()) != sent_id)
}
