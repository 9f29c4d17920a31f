//! What the tests share: builders of sessions, a sandbox, a model server, and short ways to ask about a session.
//!
//! Many tests follow text through a repair or a request by its marks. A mark is a word in square brackets, `[m12]`.
//!
//! The benchmark includes `grow`, `http`, `pi` and `protocol` by path, so those use no other module of the tests.

pub mod faults;
pub mod grow;
pub mod http;
pub mod mock;
pub mod pi;
pub mod protocol;
mod sandbox;
pub mod strict;

use std::path::{Path, PathBuf};

use pisess::check::{self, Options, Severity};
use pisess::{RowId, Session, json};
pub use sandbox::{Ran, Sandbox, finish};

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}

pub fn session(bytes: impl Into<Vec<u8>>) -> Session {
    Session::from_bytes("test.jsonl", bytes.into()).unwrap()
}

/// The names of the rules that report an error at this leaf.
pub fn errors_at(session: &Session, leaf: Option<String>) -> Vec<&'static str> {
    let report = check::validate(session, &Options { leaf, ..Options::default() }).unwrap();
    report
        .findings
        .iter()
        .filter(|finding| finding.severity == Severity::Error)
        .map(|finding| finding.rule.name())
        .collect()
}

/// The rule and the severity of each finding.
pub fn findings(bytes: impl Into<Vec<u8>>) -> Vec<(&'static str, Severity)> {
    let report = check::validate(&session(bytes), &Options::default()).unwrap();
    report.findings.iter().map(|finding| (finding.rule.name(), finding.severity)).collect()
}

/// The names of the rules that report an error at the active leaf.
pub fn errors(session: &Session) -> Vec<&'static str> {
    errors_at(session, None)
}

/// The bytes that a repair writes, which must pass a fresh check and need no second repair.
pub fn repaired_with(bytes: &[u8], options: &Options) -> Vec<u8> {
    let repair = check::plan_repair(&session(bytes), options).unwrap();
    let after = match repair.repaired {
        Some(repaired) => repaired.to_bytes(),
        None => bytes.to_vec(),
    };
    let again = check::plan_repair(&session(after.clone()), &Options::default()).unwrap();
    assert!(again.repaired.is_none(), "{:#?}\n{}", again.fixes, String::from_utf8_lossy(&after));
    assert!(again.remaining.is_empty(), "{:#?}\n{}", again.remaining, String::from_utf8_lossy(&after));
    after
}

pub fn repaired(bytes: impl AsRef<[u8]>) -> Session {
    session(repaired_with(bytes.as_ref(), &Options::default()))
}

/// Every `[word]` in a text, in order.
pub fn marks_in(text: &str) -> Vec<String> {
    let mut marks = Vec::new();
    for after_bracket in text.split('[').skip(1) {
        let Some((word, _)) = after_bracket.split_once(']') else { continue };
        if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric()) {
            marks.push(word.to_owned());
        }
    }
    marks
}

/// The marks that the model reads at an entry.
pub fn marks_at(session: &Session, leaf: Option<RowId>) -> Vec<String> {
    let mut marks = Vec::new();
    for message in session.context(leaf).messages {
        // Pi keeps a failed reply in the context, and leaves it out of each request.
        if matches!(json::text(&message["stopReason"]), "error" | "aborted") {
            continue;
        }
        marks.extend(marks_in(&json::to_string(&[&message["content"], &message["summary"]])));
    }
    marks
}

/// The marks that the model reads at the active leaf, with spaces between them.
pub fn marks(session: &Session) -> String {
    marks_at(session, session.active_leaf()).join(" ")
}
