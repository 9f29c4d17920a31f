//! Calls whose arguments a provider refuses.

use super::SentCall;
use crate::check::pass::Pass;
use crate::check::sending::call_changes::CallChange;
use crate::check::sending::complaint::Complaint;
use crate::check::sending::evidence::{RefusalEvidence, RefusedPart};
use crate::check::{Rule, Severity};
use crate::json;

pub(crate) static BAD_ARGUMENTS: Rule = Rule {
    code: "provider_reject::bad_arguments",
    severity: Severity::Error,
    summary: "a call's arguments are not an object, or hold half of a character",
    symptom: "Every request fails with HTTP 400.",
    cause: "Arguments stored as the text that was streamed, or text cut in the middle of an emoji.",
    repair: "Text that is a JSON object is parsed, and anything else is kept under `value`. A lone surrogate is deleted.",
};

/// Reports the call's arguments if they are refused, and has `change` mend them if that is certain.
pub(super) fn check(pass: &mut Pass, sent: &SentCall, change: &mut CallChange) {
    let arguments = sent.call.arguments();
    // Missing arguments have a rule of their own, since they make Pi exit.
    let has_wrong_type = !arguments.is_object() && !arguments.is_null();
    let has_lone_surrogate = json::strip_lone_surrogates(&mut arguments.clone());
    if !has_wrong_type && !has_lone_surrogate {
        return;
    }
    let evidence = match pass.complaint() {
        Some(Complaint::Arguments) => Some(RefusalEvidence::LastError),
        _ => pass.forecast_refusal(sent.place, |limits| has_wrong_type || limits.inline_arguments),
    };
    let Some(evidence) = evidence else { return };
    let (fault, fix) = if has_wrong_type {
        ("a call's arguments are not an object", "make them an object")
    } else {
        ("a call's arguments hold half of a character", "delete the lone surrogate")
    };
    pass.report_refused(RefusedPart {
        rule: &BAD_ARGUMENTS,
        evidence,
        place: sent.place,
        field: "arguments",
        fault,
        fix,
    });
    change.mends_arguments = evidence.is_certain();
}
