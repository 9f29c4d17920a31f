//! The last word on a session whose last request failed: either a fix cures the cause, or the user is told what to try.

use super::{calls, crash, images, pairs, signatures};
use crate::check::pass::Pass;
use crate::check::sending::complaint::Complaint;
use crate::check::sending::failures::{FailedRequest, RecentFailures};
use crate::check::sending::provider_state::replies_with_provider_state;
use crate::check::{Class, Finding, Remedy, Rule, Severity};
use crate::message::Entry;
use crate::read::REPAIRED_MARK;
use crate::read::row::{Kind, RowId};
use crate::session::context::StoredIn;

/// This runs after every check that has a fix, since it goes by what those have found.
pub(crate) fn failed_requests(pass: &mut Pass) {
    let Some(failures) = pass.failures() else { return };
    let complaint = &failures.complaint;
    if *complaint == Complaint::NotTheHistory {
        match refusal_before_outage(failures) {
            Some(refusal) => report_refusal_before_outage(pass, refusal, failures.newest()),
            None => report_outage(pass, failures),
        }
        return;
    }
    let has_cure = pass.notes.log.findings.iter().any(|finding| could_cure(finding, complaint));
    if has_cure {
        quote_error_beside_cure(&mut pass.notes.log.findings, failures);
    }
    let is_too_long = matches!(complaint, Complaint::Overflow | Complaint::RequestBytes(_));
    let user_has_tried_a_cure = pass.notes.has_omitted || (pass.notes.has_made_portable && !is_too_long);
    if has_cure || user_has_tried_a_cure {
        // The errors stay in the file. The mark keeps later checks from acting on them again.
        pass.patch.append(Entry::custom(REPAIRED_MARK));
    } else if is_too_long {
        report_overflow(pass, failures);
    } else if *complaint == Complaint::Unknown || !failures.is_outdated {
        report_refusal(pass, failures);
    }
}

static RULES_ABOUT_CALLS: &[&Rule] = &[
    &pairs::ORPHAN_RESULT,
    &pairs::REPEATED_RESULT,
    &pairs::INTERRUPTED_BATCH,
    &pairs::SPLIT_BATCH,
    &calls::BAD_CALL_ID,
    &calls::BAD_TOOL_NAME,
    &calls::BAD_ARGUMENTS,
];

/// Whether a finding has a fix that removes something which the complaint can be about.
fn could_cure(finding: &Finding, complaint: &Complaint) -> bool {
    if finding.fix.is_none() {
        return false;
    }
    let is_about_calls = finding.is_among(RULES_ABOUT_CALLS);
    let shrinks_the_request = finding.is_among(&[&images::IMAGE_TOO_LARGE, &images::REQUEST_TOO_LARGE]);
    match complaint {
        Complaint::NotTheHistory | Complaint::Overflow => false,
        Complaint::Unknown => finding.rule.class() == Class::ProviderReject,
        Complaint::ProviderState => {
            finding.is_among(&[&signatures::BAD_SIGNATURE, &signatures::STALE_SIGNATURE, &calls::BAD_CALL_ID])
        }
        // A call that was on a damaged line comes back with that line.
        Complaint::Pairing => is_about_calls || finding.rule.class() == Class::SessionCorrupt,
        Complaint::CallId(_) | Complaint::ToolName(_) => is_about_calls,
        Complaint::Arguments => is_about_calls || finding.is_among(&[&crash::MISSING_ARGUMENTS]),
        Complaint::Image(_) => shrinks_the_request || finding.is_among(&[&images::BAD_IMAGE, &images::REFUSED_IMAGE]),
        Complaint::RequestBytes(_) => shrinks_the_request,
    }
}

/// Adds the provider's words to the finding whose fix cures them.
fn quote_error_beside_cure(findings: &mut [Finding], failures: &RecentFailures) {
    let cure = findings.iter().position(|finding| !finding.is_consequence && could_cure(finding, &failures.complaint));
    // A cure that follows from other damage is not reported by itself, so then that damage gets the quotation.
    let reported = cure.or_else(|| findings.iter().position(|finding| !finding.is_consequence));
    if let Some(reported) = reported {
        findings[reported].message += &format!("; the last request was refused with “{}”", failures.newest().error);
    }
}

pub(crate) static REFUSED_REQUEST: Rule = Rule {
    code: "advice::refused_request",
    severity: Severity::Warning,
    summary: "the last request was refused, and pisess finds no cause in the history",
    symptom: "The next request will probably be refused too.",
    cause: "A rule of this server that pisess does not know, or a setting of the request. The finding quotes the error.",
    repair: "Try `pisess repair` with `--portable`, which takes out signatures and item ids; with `--omit REF`, which \
             puts a note in place of one entry; or with `--leaf REF`, which steps back to a request that was accepted.",
};

fn report_refusal(pass: &mut Pass, failures: &RecentFailures) {
    let message = quote_failures(pass, failures, "refused");
    report_with_remedies(pass, failures.newest(), message);
}

/// The newest failure that was about the history. An outage after a refusal does not show that the refusal is over.
fn refusal_before_outage(failures: &RecentFailures) -> Option<&FailedRequest> {
    const MOST_ERRORS_READ: usize = 100;
    let mut newest = failures.all.iter().take(MOST_ERRORS_READ);
    newest.find(|failure| Complaint::of(&failure.error) != Complaint::NotTheHistory)
}

fn report_refusal_before_outage(pass: &mut Pass, refusal: &FailedRequest, newest: &FailedRequest) {
    let message = format!(
        "a request was refused with “{}”, and none has been accepted since; the last failed with “{}”",
        refusal.error, newest.error
    );
    report_with_remedies(pass, refusal, message);
}

/// The remedies are in the order in which to try them, the likeliest first.
fn report_with_remedies(pass: &mut Pass, refusal: &FailedRequest, message: String) {
    let mut remedies = Vec::new();
    // What the server has accepted before is the less likely cause.
    let first_unproven = pass.last_accepted().unwrap_or(0);
    if let Some(id) = largest_message_id(pass, first_unproven) {
        remedies.push(Remedy::Omit(id));
    }
    remedies.push(step_back(pass, refusal.row));
    let has_provider_state = replies_with_provider_state(pass).next().is_some();
    if has_provider_state {
        remedies.insert(0, Remedy::Portable);
    } else {
        remedies.push(Remedy::Portable);
    }
    pass.report(&REFUSED_REQUEST, refusal.row, &["errorMessage"], message).remedies = remedies;
}

pub(crate) static CONTEXT_OVERFLOW: Rule = Rule {
    code: "advice::context_overflow",
    severity: Severity::Warning,
    summary: "the last request was refused as too long",
    symptom: "Every request fails until the context is made smaller.",
    cause: "A compaction that failed or is turned off, one very large message, or a switch to a smaller model.",
    repair: "Run `/compact` in Pi. If that fails too, leave out the largest entry with `pisess repair --omit REF`, or \
             step back with `--leaf REF`.",
};

fn report_overflow(pass: &mut Pass, failures: &RecentFailures) {
    let row = failures.newest().row;
    let mut remedies = Vec::new();
    if let Some(id) = largest_message_id(pass, 0) {
        remedies.push(Remedy::Omit(id));
    }
    remedies.push(step_back(pass, row));
    let message = quote_failures(pass, failures, "refused as too long");
    pass.report(&CONTEXT_OVERFLOW, row, &["errorMessage"], message).remedies = remedies;
}

pub(crate) static FAILED_REPLIES: Rule = Rule {
    code: "advice::failed_replies",
    severity: Severity::Warning,
    summary: "the last requests failed on a key, a quota or an outage; fewer than three are only a note",
    symptom: "The session makes no progress.",
    cause: "Nothing in the file, so it is never changed for this. The finding quotes the last error.",
    repair: "Deal with the quoted error. `pisess doctor` checks the provider set-up.",
};

fn report_outage(pass: &mut Pass, failures: &RecentFailures) {
    /// Fewer failures than this are a passing fault.
    const FEWEST_TO_WARN_OF: usize = 3;
    let newest = failures.newest();
    let how_many = failures.all.len();
    let message = match how_many {
        1 => format!("the last reply failed: “{}”", newest.error),
        _ => format!("the last {how_many} replies failed: “{}”", newest.error),
    };
    let finding = pass.report(&FAILED_REPLIES, newest.row, &["errorMessage"], message);
    if how_many < FEWEST_TO_WARN_OF {
        finding.severity = Severity::Note;
    }
}

/// A message with the newest error in full, and the first too if that says something else.
fn quote_failures(pass: &Pass, failures: &RecentFailures, verb: &str) -> String {
    let [newest, .., first] = failures.all.as_slice() else {
        return format!("the last request was {verb}: “{}”", failures.newest().error);
    };
    let how_many = failures.all.len();
    let line = pass.session.line(first.row);
    let mut message = format!("the last {how_many} requests, from line {line} on, were {verb}: “{}”", newest.error);
    if words_without_digits(&first.error).ne(words_without_digits(&newest.error)) {
        message += &format!("; the first said “{}”", first.error);
    }
    message
}

/// The words that stay the same when an error is repeated. Counts and request ids differ each time.
fn words_without_digits(error: &str) -> impl Iterator<Item = &str> {
    error.split([' ', '"']).filter(|word| !word.contains(|character: char| character.is_ascii_digit()))
}

/// The largest message that is sent and can be left out, from this place in the history on.
fn largest_message_id(pass: &Pass, from: usize) -> Option<String> {
    let history = pass.history();
    let sent = (from..history.items.len()).filter(|&place| history.outlines[place].is_sent());
    // A message that a compaction carries has no id of its own to be named by.
    let can_be_omitted = sent.filter(|&place| !matches!(history.items[place].stored_in, StoredIn::RetainedTail(_)));
    let largest = can_be_omitted.max_by_key(|&place| rough_size(pass, place))?;
    Some(pass.session.id(history.items[largest].row))
}

/// About how many bytes a message has, judged by its line.
fn rough_size(pass: &Pass, place: usize) -> u64 {
    /// Usage and other bookkeeping make a short reply's line look long.
    const REPLY_BOOKKEEPING: u64 = 400;
    let history = pass.history();
    let line = pass.session.entry_size(history.items[place].content_row());
    if history.outlines[place].kind == Kind::Assistant { line.saturating_sub(REPLY_BOOKKEEPING) } else { line }
}

/// The remedy of going back to the end of the last request that was accepted.
fn step_back(pass: &Pass, failed_reply: RowId) -> Remedy {
    let session = pass.session;
    let history = pass.history();
    let row = match history.outlines.iter().rposition(|outline| outline.is_good_reply()) {
        Some(reply) if history.outlines[reply].calls.is_empty() => Some(history.items[reply].row),
        // No accepted request has held this reply's calls, so they may be the cause.
        Some(reply) => session.parent(history.items[reply].row),
        None => session.ancestors(failed_reply).last(),
    };
    Remedy::Leaf(session.id(row.unwrap_or(failed_reply)))
}
