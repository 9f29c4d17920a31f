//! The rules. Each finds one kind of fault, explains it and plans its fix, all in one place.
//!
//! Checking and repairing are the same run: each rule looks at the session as the rules before it
//! have mended it in memory. So one cause gives one finding, and what is reported is what is fixed.

mod advice;
mod bytes;
mod calls;
mod choices;
mod complaint;
mod crash;
mod evidence;
mod graph;
mod header;
mod hidden;
mod ids;
mod images;
mod outgoing;
mod pairs;
mod parentage;
mod pass;
mod refused;
mod report;
mod restore;
mod revive;
mod rewrite;
mod run;
mod state;
mod tail;

use serde::Serialize;

pub use choices::Choices;
pub(crate) use complaint::is_overflow;
pub use report::{Excerpt, Finding, Outlook, Remedy, Removed, Report, Resume, Tip};
pub use run::{Options, Repair, plan_repair, plan_repair_with, validate};
pub(crate) use run::{mend_for, mend_structure};

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Harmless today.
    Note,
    /// Legal, but probably not what the user wants.
    Warning,
    /// History is lost, Pi exits, or every request fails.
    Error,
}

impl Severity {
    /// `error`, `warning` or `note`.
    pub fn name(self) -> &'static str {
        ["note", "warning", "error"][self as usize]
    }
}

/// One kind of fault, and its manual.
#[derive(Debug)]
pub struct Rule {
    /// `class::rule`, such as `session_corrupt::dangling_parent`.
    pub code: &'static str,
    /// A `provider_reject` finding is only a warning where nothing shows that this server has the rule.
    pub severity: Severity,
    /// The fault in a few words.
    pub summary: &'static str,
    /// What the user meets.
    pub symptom: &'static str,
    /// How it comes about.
    pub cause: &'static str,
    /// What `pisess repair` does, or what the user can do.
    pub repair: &'static str,
}

impl Rule {
    /// The part of the code before `::`.
    pub fn class(&self) -> &'static str {
        self.code.split("::").next().unwrap_or_default()
    }

    /// The part of the code after `::`.
    pub fn name(&self) -> &'static str {
        self.code.rsplit("::").next().unwrap_or_default()
    }

    /// Whether `pattern` is this rule's code, its name or its class.
    pub fn matches(&self, pattern: &str) -> bool {
        [self.code, self.name(), self.class()].contains(&pattern)
    }
}

/// Every rule, class by class.
pub static RULES: &[&Rule] = &[
    &tail::TORN_TAIL,
    &tail::CUT_ARCHIVE,
    &bytes::TORN_LINE,
    &bytes::GLUED_LINE,
    &bytes::SPLIT_ENTRY,
    &bytes::BAD_ESCAPE,
    &bytes::JUNK_LINE,
    &bytes::NO_ENTRIES,
    &header::ENCODING,
    &header::BAD_HEADER,
    &header::REPEATED_HEADER,
    &header::WRONG_VERSION,
    &ids::MISSING_ID,
    &ids::REPEATED_LINE,
    &ids::DUPLICATE_ID,
    &graph::DANGLING_PARENT,
    &graph::CYCLE,
    &graph::LOST_BOUNDARY,
    &crash::MISSING_USAGE,
    &crash::BAD_CONTENT,
    &crash::BAD_BLOCK,
    &crash::MISSING_ARGUMENTS,
    &crash::BAD_FIELD,
    &crash::UNUSABLE_ENTRY,
    &pairs::ORPHAN_RESULT,
    &pairs::REPEATED_RESULT,
    &pairs::INTERRUPTED_BATCH,
    &pairs::SPLIT_BATCH,
    &calls::BAD_CALL_ID,
    &calls::BAD_TOOL_NAME,
    &calls::BAD_ARGUMENTS,
    &images::BAD_IMAGE,
    &images::IMAGE_TOO_LARGE,
    &images::REQUEST_TOO_LARGE,
    &images::REFUSED_IMAGE,
    &state::BAD_SIGNATURE,
    &state::STALE_SIGNATURE,
    &hidden::STALE_LEAF,
    &hidden::TWO_WRITERS,
    &hidden::SECOND_ROOT,
    &advice::NEEDS_CONVERT,
    &advice::EMPTY_SUMMARY,
    &advice::KEEPS_NOTHING,
    &advice::IMPOSSIBLE_USAGE,
    &advice::GIANT_MESSAGE,
    &refused::REFUSED_REQUEST,
    &refused::CONTEXT_OVERFLOW,
    &refused::FAILED_REPLIES,
    &advice::NO_FINAL_NEWLINE,
    &advice::INVALID_UTF8,
    &advice::FUTURE_VERSION,
    &advice::UNKNOWN_KIND,
];
