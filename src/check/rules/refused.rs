//! The last word on a session whose last request failed: the cause is cured, or the user is told.

use serde_json::json;

use super::calls;
use super::images;
use super::pairs;
use super::state;
use crate::check::pass::Pass;
use crate::check::report::{Finding, Remedy};
use crate::check::sending::complaint::Complaint;
use crate::check::sending::evidence::{Failure, Failures};
use crate::check::sending::outgoing::home_of;
use crate::check::{Rule, Severity};
use crate::read::REPAIRED_MARK;
use crate::read::row::{Kind, RowId};
use crate::session::context::StoredIn;

pub(crate) static REFUSED_REQUEST: Rule = Rule {
    code: "advice::refused_request",
    severity: Severity::Warning,
    summary: "the last request was refused, and pisess finds no cause in the history",
    symptom: "The next request will probably be refused too.",
    cause: "A rule of this server that pisess does not know, or a setting of the request. The finding quotes the error.",
    repair: "Try `pisess repair` with `--portable`, which takes out signatures and item ids; with `--omit REF`, which \
             puts a note in place of one entry; or with `--leaf REF`, which steps back to a request that was accepted.",
};

pub(crate) static CONTEXT_OVERFLOW: Rule = Rule {
    code: "advice::context_overflow",
    severity: Severity::Warning,
    summary: "the last request was refused as too long",
    symptom: "Every request fails until the context is made smaller.",
    cause: "A compaction that failed or is turned off, one very large message, or a switch to a smaller model.",
    repair: "Run `/compact` in Pi. If that fails too, leave out the largest entry with `pisess repair --omit REF`, or \
             step back with `--leaf REF`.",
};

pub(crate) static FAILED_REPLIES: Rule = Rule {
    code: "advice::failed_replies",
    severity: Severity::Warning,
    summary: "the last requests failed on a key, a quota or an outage; fewer than three are only a note",
    symptom: "The session makes no progress.",
    cause: "Nothing in the file, so it is never changed for this. The finding quotes the last error.",
    repair: "Deal with the quoted error. `pisess doctor` checks the provider set-up.",
};

/// Fewer failures than this are a passing fault.
const LASTING: usize = 3;

pub(crate) fn conclude(pass: &mut Pass) {
    let Some(failures) = pass.failures() else { return };
    if failures.complaint == Complaint::NotTheHistory {
        report_outage(pass, failures);
        return;
    }
    let complaint = &failures.complaint;
    let findings = &mut pass.notes.log.findings;
    let has_cure = findings.iter().any(|finding| could_cure(finding, complaint));
    if has_cure {
        // A cure that follows from other damage is not reported by itself, so then that damage gets the quotation.
        let reported = findings.iter().position(|finding| !finding.is_consequence && could_cure(finding, complaint));
        let cause = reported.or_else(|| findings.iter().position(|finding| !finding.is_consequence));
        if let Some(cause) = cause {
            findings[cause].message += &format!("; the last request was refused with “{}”", failures.newest().error);
        }
    }
    let is_too_long = matches!(complaint, Complaint::Overflow | Complaint::RequestBytes(_));
    let user_has_tried = pass.notes.has_omitted || (pass.notes.has_made_portable && !is_too_long);
    if has_cure || user_has_tried {
        pass.patch
            .append(crate::message::Entry::new(json!({ "type": "custom", "customType": REPAIRED_MARK, "data": {} })));
    } else if is_too_long {
        report_overflow(pass, failures);
    } else if *complaint == Complaint::Unknown || !failures.is_outdated {
        report_refusal(pass, &failures.all);
    }
}

/// Whether a fix removes something that the complaint can be about.
fn could_cure(finding: &Finding, complaint: &Complaint) -> bool {
    let is_about_calls = finding.is_among(&[
        &pairs::ORPHAN_RESULT,
        &pairs::REPEATED_RESULT,
        &pairs::INTERRUPTED_BATCH,
        &pairs::SPLIT_BATCH,
        &calls::BAD_CALL_ID,
        &calls::BAD_TOOL_NAME,
        &calls::BAD_ARGUMENTS,
    ]);
    let shrinks = finding.is_among(&[&images::IMAGE_TOO_LARGE, &images::REQUEST_TOO_LARGE]);
    let fits = match complaint {
        Complaint::NotTheHistory | Complaint::Overflow => false,
        Complaint::Unknown => finding.rule.class() == crate::check::Class::ProviderReject,
        Complaint::ProviderState => {
            finding.is_among(&[&state::BAD_SIGNATURE, &state::STALE_SIGNATURE, &calls::BAD_CALL_ID])
        }
        // A call that was on a damaged line comes back with that line.
        Complaint::Pairing => is_about_calls || finding.rule.class() == crate::check::Class::SessionCorrupt,
        Complaint::CallId(_) | Complaint::ToolName(_) => is_about_calls,
        Complaint::Arguments => is_about_calls || finding.is_among(&[&super::crash::MISSING_ARGUMENTS]),
        Complaint::Image(_) => shrinks || finding.is_among(&[&images::BAD_IMAGE, &images::REFUSED_IMAGE]),
        Complaint::RequestBytes(_) => shrinks,
    };
    fits && finding.fix.is_some()
}

fn report_outage(pass: &mut Pass, failures: &Failures) {
    // An outage after a refusal does not show that the refusal is over.
    let is_refusal = |failure: &&Failure| Complaint::of(&failure.error) != Complaint::NotTheHistory;
    if let Some(refusal) = failures.all.iter().take(100).find(is_refusal) {
        let message = format!(
            "a request was refused with “{}”, and none has been accepted since; the last failed with “{}”",
            refusal.error,
            failures.newest().error
        );
        let remedies = remedies(pass, refusal.row);
        pass.report(&REFUSED_REQUEST, refusal.row, &["errorMessage"], message).remedies = remedies;
        return;
    }
    let (newest, how_many) = (failures.newest(), failures.all.len());
    let message = match how_many {
        1 => format!("the last reply failed: “{}”", newest.error),
        _ => format!("the last {how_many} replies failed: “{}”", newest.error),
    };
    let finding = pass.report(&FAILED_REPLIES, newest.row, &["errorMessage"], message);
    if how_many < LASTING {
        finding.severity = Severity::Note;
    }
}

fn report_refusal(pass: &mut Pass, failures: &[Failure]) {
    let message = quotation(pass, failures, "refused");
    let remedies = remedies(pass, failures[0].row);
    pass.report(&REFUSED_REQUEST, failures[0].row, &["errorMessage"], message).remedies = remedies;
}

fn report_overflow(pass: &mut Pass, failures: &Failures) {
    let message = quotation(pass, &failures.all, "refused as too long");
    let largest = largest_message(pass, 0).map(Remedy::Omit);
    let remedies = largest.into_iter().chain([step_back(pass, failures.newest().row)]).collect();
    pass.report(&CONTEXT_OVERFLOW, failures.newest().row, &["errorMessage"], message).remedies = remedies;
}

/// The newest error in full, and the first too if it says something else.
fn quotation(pass: &Pass, failures: &[Failure], verb: &str) -> String {
    let [newest, .., first] = failures else {
        return format!("the last request was {verb}: “{}”", failures[0].error);
    };
    let line = pass.session.line(first.row);
    let mut message =
        format!("the last {} requests, from line {line} on, were {verb}: “{}”", failures.len(), newest.error);
    // Counts and request ids differ each time.
    let wording = |error: &str| -> Vec<String> {
        error.split([' ', '"']).filter(|word| !word.contains(|c: char| c.is_ascii_digit())).map(str::to_owned).collect()
    };
    if wording(&first.error) != wording(&newest.error) {
        message += &format!("; the first said “{}”", first.error);
    }
    message
}

/// What to try, the likeliest first.
fn remedies(pass: &Pass, failed: RowId) -> Vec<Remedy> {
    // What the server has accepted before is the less likely cause.
    let first_new = pass.last_accepted().unwrap_or(0);
    let mut remedies = Vec::from_iter(largest_message(pass, first_new).map(Remedy::Omit));
    remedies.push(step_back(pass, failed));
    let place = if state::is_in_history(pass) { 0 } else { remedies.len() };
    remedies.insert(place, Remedy::Portable);
    remedies
}

/// The id of the largest message that is sent, from this place in the history on.
fn largest_message(pass: &Pass, from: usize) -> Option<String> {
    let (session, history) = (pass.session, pass.history());
    let can_be_omitted = |&place: &usize| {
        history.outlines[place].is_sent() && !matches!(history.items[place].stored_in, StoredIn::RetainedTail(_))
    };
    // Usage and other bookkeeping make a short reply's line look long.
    let size = |&place: &usize| {
        let line = session.entry_size(home_of(&history.items[place]));
        if history.outlines[place].kind == Kind::Assistant { line.saturating_sub(400) } else { line }
    };
    let largest = (from..history.items.len()).filter(can_be_omitted).max_by_key(size)?;
    Some(session.id(history.items[largest].row))
}

/// Back to the end of the last request that was accepted.
fn step_back(pass: &Pass, failed: RowId) -> Remedy {
    let (session, history) = (pass.session, pass.history());
    let row = match history.outlines.iter().rposition(|outline| outline.is_good_reply()) {
        Some(reply) if history.outlines[reply].calls.is_empty() => Some(history.items[reply].row),
        // Its calls have not been sent back yet, so they may be the cause.
        Some(reply) => session.parent(history.items[reply].row),
        None => session.ancestors(failed).last(),
    };
    Remedy::Leaf(session.id(row.unwrap_or(failed)))
}
