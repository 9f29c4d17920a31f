//! What a check found.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

use super::{Class, Resume, Rule, Severity};
use crate::json;
use crate::session::Session;

/// One fault, or one step in mending it.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// The rule that found it.
    #[serde(rename = "code", serialize_with = "code_of")]
    pub rule: &'static Rule,
    /// How much it matters.
    pub severity: Severity,
    /// The line in the file as it was read, from 1.
    pub line: u32,
    /// What is wrong. It may quote the session, so it is not yet safe to print.
    pub message: String,
    /// What `repair` does about it, if anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    /// Whether that fix rests on a guess.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub guess: bool,
    /// The tips to choose between with `repair --leaf`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Tip>,
    /// What the user can try where `repair` alone cannot decide, the likeliest first.
    #[serde(skip)]
    pub remedies: Vec<Remedy>,
    /// The part of the line that shows the fault.
    #[serde(skip)]
    pub excerpt: Option<Excerpt>,
    /// It follows from another finding, so it is mended but not reported by itself.
    #[serde(skip)]
    pub(crate) is_consequence: bool,
}

/// A step that only the user can decide on. Entries are named by their ids.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// A repair with [`super::Choices::portable`].
    Portable,
    /// A repair with this entry in [`super::Choices::omit`].
    Omit(String),
    /// A repair with this entry as [`super::Options::leaf`].
    Leaf(String),
    /// A repair with this entry and its parent in [`super::Choices::parents`].
    Parent(String, String),
    /// [`crate::edit::convert`], whose result has the fault mended.
    Convert,
}

fn code_of<S: serde::Serializer>(rule: &&Rule, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(rule.code)
}

impl Finding {
    pub(super) fn is_among(&self, rules: &[&Rule]) -> bool {
        rules.contains(&self.rule)
    }

    /// Says what the repair does about it. The check must also plan that change in its patch.
    pub(super) fn fix(&mut self, fix: impl Into<String>) -> &mut Self {
        self.fix = Some(fix.into());
        self
    }

    pub(super) fn mark_as_guess(&mut self) -> &mut Self {
        self.guess = true;
        self
    }

    /// Says that it follows from another finding, so that it is mended but not reported by itself.
    pub(super) fn mark_as_consequence(&mut self) -> &mut Self {
        self.is_consequence = true;
        self
    }
}

/// A whole entry that a repair takes out.
#[derive(Clone, Debug, Serialize)]
pub struct Removed {
    /// Its id.
    pub id: String,
    /// Its line.
    pub line: u32,
    /// What it says, on one line.
    pub headline: String,
}

/// The end of one branch that a session could resume from.
#[derive(Clone, Debug, Serialize)]
pub struct Tip {
    /// The entry's id.
    pub id: String,
    /// Whether the session resumes here now.
    pub active: bool,
    /// The start of the newest prompt on its path.
    pub prompt: String,
    /// Milliseconds since 1970.
    #[serde(serialize_with = "crate::time::serialize")]
    pub time: Option<i64>,
}

/// A short stretch of one line, around the place of a fault.
#[derive(Clone, Debug)]
pub struct Excerpt {
    /// The place's offset in the line, in bytes.
    pub offset: usize,
    /// What comes just before the place.
    pub before: String,
    /// The place itself; empty at the end of a torn line.
    pub marked: String,
    /// What comes just after.
    pub after: String,
}

impl Excerpt {
    /// The most bytes in each of the three parts.
    const REACH: usize = 160;

    /// `place` is a range of bytes in `line`, and may lie past its end.
    pub(super) fn of(line: &[u8], place: Range<usize>) -> Excerpt {
        let line = line.trim_ascii_end();
        let start = next_character(line, place.start);
        let end = next_character(line, place.end.min(place.start + Self::REACH));
        let from = next_character(line, start.saturating_sub(Self::REACH)).min(start);
        let to = next_character(line, end + Self::REACH).max(start);
        let end = end.max(start);
        let text = |range: Range<usize>| json::decode(&line[range]).into_owned();
        Excerpt { offset: start, before: text(from..start), marked: text(start..end), after: text(end..to) }
    }
}

/// The first offset from `at` on at which a character starts. Where the UTF-8 is not valid, it is `at` itself.
fn next_character(line: &[u8], at: usize) -> usize {
    let at = at.min(line.len());
    (at..line.len()).take(4).find(|&at| !json::is_continuation(line[at])).unwrap_or(at)
}

/// The findings for one session.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The name of its dialect.
    pub dialect: &'static str,
    /// In line order; at most 1,000 of each rule.
    pub findings: Vec<Finding>,
    /// How many more each rule found.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub omitted: BTreeMap<&'static str, usize>,
    /// The classes of rules that were not applied to it, because Pi does not open files of its dialect.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unchecked: Vec<Class>,
    /// What the errors cost, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume: Option<Resume>,
}

impl Report {
    /// The most serious finding's severity.
    pub fn worst(&self) -> Option<Severity> {
        self.findings.iter().map(|finding| finding.severity).max()
    }

    /// Whether any finding is an error.
    pub fn has_errors(&self) -> bool {
        self.worst() == Some(Severity::Error)
    }

    /// How many findings have this severity, the omitted ones included.
    pub fn count(&self, severity: Severity) -> usize {
        let mut count = self.findings.iter().filter(|finding| finding.severity == severity).count();
        for (code, more) in &self.omitted {
            // Those that were left out are taken to be as severe as the last that was listed.
            let last_listed = self.findings.iter().rfind(|finding| finding.rule.code == *code);
            if last_listed.is_some_and(|finding| finding.severity == severity) {
                count += more;
            }
        }
        count
    }

    /// Drops the findings of the rules that match a code, a rule's name or a class.
    pub fn ignore(&mut self, pattern: &str) {
        self.findings.retain(|finding| !finding.rule.matches(pattern));
        self.omitted.retain(|code, _| self.findings.iter().any(|finding| finding.rule.code == *code));
        if !self.has_errors() {
            self.resume = None;
        }
    }
}

/// A repair that has been worked out in memory. [`crate::edit`] writes it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Repair {
    /// Every fix, in line order; at most 1,000 of each rule.
    pub fixes: Vec<Finding>,
    /// How many more fixes each rule made.
    pub omitted: BTreeMap<&'static str, usize>,
    /// The whole entries that go.
    pub removed: Vec<Removed>,
    /// The entry that the session is made to resume from.
    pub new_leaf: Option<String>,
    /// What is done because of the user's [`super::Choices`], each as a sentence.
    pub chosen: Vec<String>,
    /// The errors that cannot be fixed.
    pub remaining: Vec<Finding>,
    /// Advice about the session as it will be.
    pub advice: Vec<Finding>,
    /// The context before and after.
    pub resume: Resume,
    /// The session as it will be; `None` if nothing is to change.
    #[serde(skip)]
    pub repaired: Option<Session>,
}
