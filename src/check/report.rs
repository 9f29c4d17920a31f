//! What a check found.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

use super::{Rule, Severity};
use crate::json;
use crate::words::{count, number};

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
        rules.iter().any(|rule| rule.code == self.rule.code)
    }

    pub(super) fn fix(&mut self, fix: impl Into<String>) -> &mut Self {
        self.fix = Some(fix.into());
        self
    }

    pub(super) fn guess_if(&mut self, is_guess: bool) -> &mut Self {
        self.guess |= is_guess;
        self
    }

    pub(super) fn consequence_if(&mut self, is_consequence: bool) -> &mut Self {
        self.is_consequence |= is_consequence;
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
    const REACH: usize = 160;

    pub(super) fn of(line: &[u8], place: Range<usize>) -> Excerpt {
        let line = line.trim_ascii_end();
        let boundary = |at: usize| {
            (at.min(line.len())..line.len()).take(4).find(|&at| line[at] & 0xC0 != 0x80).unwrap_or(at.min(line.len()))
        };
        let (start, end) = (boundary(place.start), boundary(place.end.min(place.start + Self::REACH)));
        let text = |range: Range<usize>| json::decode(&line[range]).into_owned();
        Excerpt {
            offset: start,
            before: text(boundary(start.saturating_sub(Self::REACH)).min(start)..start),
            marked: text(start..end.max(start)),
            after: text(end.max(start)..boundary(end + Self::REACH).max(start)),
        }
    }
}

/// What the owner does when it opens the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outlook {
    /// It opens, with whatever history it can reach.
    Resumes,
    /// It opens, and the provider rejects every request.
    Rejected,
    /// Its interface exits.
    Exits,
    /// It follows a cycle until it runs out of memory.
    Hangs,
    /// It does not open the file.
    Refuses,
}

/// What the errors in a session cost.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Resume {
    /// The program that opens the file.
    pub owner: &'static str,
    /// What it does with the file as it is.
    pub outlook: Outlook,
    /// The messages in the context as it is.
    pub messages: usize,
    /// The messages in the context after a repair.
    pub after_repair: usize,
    /// The messages that there would be had nothing been damaged.
    pub undamaged: usize,
}

impl Resume {
    /// Such as "Pi will resume with 160 of 319 messages; after the repair it has 318".
    pub fn cost(&self) -> String {
        let (owner, is_short) = (self.owner, self.messages < self.undamaged);
        let some = match is_short {
            true => format!("{} of {}", number(self.messages), count(self.undamaged, "message")),
            false => count(self.messages, "message"),
        };
        // Where the owner never gets as far as a context, the figure is what the file still holds.
        let held = count(self.after_repair, "message");
        let mut cost = match self.outlook {
            Outlook::Resumes => format!("{owner} will resume with {some}"),
            Outlook::Rejected => format!("{owner} will resume with {some}, and every request will be rejected"),
            Outlook::Exits => format!("{owner} can exit on opening this session of {some}"),
            Outlook::Hangs => return format!("{owner} will hang on opening this session of {held}"),
            Outlook::Refuses if self.after_repair == 0 => return format!("{owner} has nothing to resume"),
            Outlook::Refuses => return format!("{owner} will refuse this file of {held}"),
        };
        if self.after_repair != self.messages {
            cost += &format!("; after the repair it has {}", number(self.after_repair));
        }
        cost
    }

    /// Such as "Pi will resume with 318 messages (was 160)".
    pub fn gain(&self) -> String {
        let was = match self.outlook {
            Outlook::Resumes => format!("was {}", number(self.messages)),
            Outlook::Rejected => format!("was {}, with every request rejected", number(self.messages)),
            Outlook::Exits => format!("was {}, and made it exit", number(self.messages)),
            Outlook::Hangs => "it would have hung".to_owned(),
            Outlook::Refuses => "it refused the file".to_owned(),
        };
        format!("{} will resume with {} ({was})", self.owner, count(self.after_repair, "message"))
    }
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
    pub unchecked: Vec<&'static str>,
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
        let last_of = |code: &str| self.findings.iter().rfind(|finding| finding.rule.code == code);
        let omitted =
            self.omitted.iter().filter(|(code, _)| last_of(code).is_some_and(|last| last.severity == severity));
        self.findings.iter().filter(|finding| finding.severity == severity).count()
            + omitted.map(|(_, more)| more).sum::<usize>()
    }

    /// Drops the findings of the rules that match a code, a rule's name or a class.
    pub fn ignore(&mut self, pattern: &str) {
        self.findings.retain(|finding| !finding.rule.matches(pattern));
        self.omitted.retain(|code, _| self.findings.iter().any(|finding| finding.rule.code == *code));
        self.resume = self.resume.take().filter(|_| self.has_errors());
    }
}

/// Collects findings, and only counts those past the cap.
#[derive(Default)]
pub(super) struct Log {
    pub findings: Vec<Finding>,
    /// For each rule: findings, and consequences.
    pub totals: BTreeMap<(&'static str, bool), usize>,
    /// The newest finding, which its rule may still be filling in.
    pending: Option<Finding>,
}

impl Log {
    pub const MOST_PER_RULE: usize = 1000;

    pub fn add(&mut self, finding: Finding) -> &mut Finding {
        self.settle();
        self.pending.insert(finding)
    }

    pub fn settle(&mut self) {
        let Some(finding) = self.pending.take() else { return };
        let total = self.totals.entry((finding.rule.code, finding.is_consequence)).or_default();
        *total += 1;
        let is_first_error = || {
            !self
                .findings
                .iter()
                .rev()
                .any(|kept| kept.rule.code == finding.rule.code && kept.severity == finding.severity)
        };
        if *total <= Self::MOST_PER_RULE || is_first_error() {
            self.findings.push(finding);
        }
    }

    pub fn has(&self, rule: &Rule) -> bool {
        self.totals.contains_key(&(rule.code, false))
            || self.pending.as_ref().is_some_and(|last| last.rule.code == rule.code)
    }

    /// The findings that pass `wanted`, in line order, and how many more each rule had.
    pub fn listing(
        &self,
        with_consequences: bool,
        wanted: impl Fn(&Finding) -> bool,
    ) -> (Vec<Finding>, BTreeMap<&'static str, usize>) {
        let is_listed = |finding: &&Finding| (with_consequences || !finding.is_consequence) && wanted(finding);
        let mut findings: Vec<Finding> = self.findings.iter().filter(is_listed).cloned().collect();
        findings.sort_by_key(|finding| finding.line);
        let mut omitted = BTreeMap::new();
        for (&(code, is_consequence), &total) in &self.totals {
            if total > Self::MOST_PER_RULE
                && (with_consequences || !is_consequence)
                && findings.iter().any(|f| f.rule.code == code)
            {
                *omitted.entry(code).or_default() += total - Self::MOST_PER_RULE;
            }
        }
        (findings, omitted)
    }
}
