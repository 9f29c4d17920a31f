//! Calls whose tool name a provider refuses.

use super::SentCall;
use crate::check::pass::{Pass, shown};
use crate::check::sending::call_changes::CallChange;
use crate::check::sending::complaint::{CompiledRequirements, Complaint};
use crate::check::sending::evidence::{RefusalEvidence, RefusedPart};
use crate::check::{Rule, Severity};
use crate::session::limits::plain_id;

pub(crate) static BAD_TOOL_NAME: Rule = Rule {
    code: "provider_reject::bad_tool_name",
    severity: Severity::Error,
    summary: "a call's name is empty, too long, or has characters that the API refuses",
    symptom: "Every request fails with HTTP 400.",
    cause: "A model that put a whole command where the tool's name belongs.",
    repair: "The call and its results get a plain name. The old one is kept in the arguments as `originalName`.",
};

/// Every maker's server takes a name of this length.
const LONGEST_NEW_NAME: usize = 64;

pub(super) struct NameChecker {
    /// What the last error requires, if it is about a name.
    required: Option<CompiledRequirements>,
}

impl NameChecker {
    pub fn new(complaint: Option<&Complaint>) -> NameChecker {
        let required = match complaint {
            Some(Complaint::ToolName(stated)) => Some(stated.compile()),
            _ => None,
        };
        NameChecker { required }
    }

    /// Reports the call's name if it is refused, and puts a new one into `change` if that is certain.
    pub fn check(&self, pass: &mut Pass, sent: &SentCall, change: &mut CallChange) {
        let name = sent.call.name();
        let evidence = match &self.required {
            Some(required) if name.is_empty() || !required.allows(name) => Some(RefusalEvidence::LastError),
            _ => pass.forecast_refusal(sent.place, |limits| !limits.takes_tool_name(name)),
        };
        let Some(evidence) = evidence else { return };
        let Some(new_name) = self.replacement_for(name) else { return };
        let fault = if name.is_empty() {
            "a call has no name".to_owned()
        } else {
            format!("a call has the name `{}`", shown(name))
        };
        pass.report_refused(RefusedPart {
            rule: &BAD_TOOL_NAME,
            evidence,
            place: sent.place,
            field: "name",
            fault: &fault,
            fix: &format!("name the call and its result `{new_name}`"),
        });
        if evidence.is_certain() {
            change.new_name = Some(new_name);
        }
    }

    /// A name that the server should take, made from the first word of the old one if it can be.
    fn replacement_for(&self, name: &str) -> Option<String> {
        let longest =
            self.required.as_ref().map_or(LONGEST_NEW_NAME, |required| required.longest.min(LONGEST_NEW_NAME));
        let first_word = plain_id(name.split_whitespace().next().unwrap_or_default(), longest);
        let from_first_letter = first_word.trim_start_matches(|character: char| !character.is_ascii_alphabetic());
        let without_dashes = from_first_letter.replace('-', "_");
        let candidates = [from_first_letter, &without_dashes, "unknown_tool", "unknown"];
        candidates.into_iter().find(|candidate| self.allows(candidate)).map(str::to_owned)
    }

    fn allows(&self, name: &str) -> bool {
        !name.is_empty() && self.required.as_ref().is_none_or(|required| required.allows(name))
    }
}
