//! What `validate` shows.
//!
//! Besides each report's findings, a format must show how many were left out past the cap, which is `Report::omitted`.
//! [`one_line`] does that, and adds the cost and the next step. Files that could not be read have already been named on
//! standard error; a format that a CI system reads should list them too, from `files.passed_over`.

use std::borrow::Cow;
use std::path::Path;

use pisess::check::{Class, Finding, Report, Resume, Severity};
use serde::Serialize;

use super::files::{PassedOver, Visited};
use super::findings::{self, Omitted};
use crate::cli::text::safe_line;
use crate::words::count;

pub struct Validation {
    pub files: Visited<Report>,
    /// A file fails if it has a finding that is at least this bad.
    pub failing: Severity,
}

impl Validation {
    /// How many findings of this severity there are in all the files.
    pub fn total(&self, severity: Severity) -> usize {
        self.files.results().map(|report| report.count(severity)).sum()
    }

    /// How many files have a finding that is at least this bad.
    pub fn files_with(&self, severity: Severity) -> usize {
        self.files.results().filter(|report| report.worst() >= Some(severity)).count()
    }

    /// How many files some rules were skipped for.
    pub fn files_partly_checked(&self) -> usize {
        self.files.results().filter(|report| !report.unchecked.is_empty()).count()
    }

    /// Each dialect that was met, in alphabetical order.
    pub fn dialects(&self) -> Vec<&str> {
        let mut dialects: Vec<&str> = self.files.results().map(|report| report.dialect).collect();
        dialects.sort_unstable();
        dialects.dedup();
        dialects
    }

    pub fn json(&self) -> impl Serialize {
        let files = self.files.done.iter().map(|(path, report)| CheckedFileJson::new(path, report)).collect();
        ValidationJson { files, passed_over: &self.files.passed_over }
    }
}

/// A finding on one safe line, with its cost and the commands for it, as CI systems show it.
pub fn one_line(path: &Path, report: &Report, finding: &Finding) -> String {
    let mut text = finding.message.clone();
    if let Some(&omitted) = report.omitted.get(finding.rule.code)
        && is_last_of_its_rule(report, finding)
    {
        text += &format!(" ({} like this)", count(omitted, "more finding"));
    }
    text += &format!(". {}. Run `{}`", findings::cost(report, finding), findings::next_step(path, finding));
    for command in findings::other_commands(path, finding) {
        text += &format!(", or `{command}`");
    }
    text.push('.');
    safe_line(&text)
}

fn is_last_of_its_rule(report: &Report, finding: &Finding) -> bool {
    let last = report.findings.iter().rfind(|other| other.rule.code == finding.rule.code);
    last.is_some_and(|last| std::ptr::eq(last, finding))
}

#[derive(Serialize)]
struct ValidationJson<'a> {
    files: Vec<CheckedFileJson<'a>>,
    #[serde(flatten)]
    passed_over: &'a PassedOver,
}

#[derive(Serialize)]
struct CheckedFileJson<'a> {
    dialect: &'a str,
    findings: Vec<FindingJson<'a>>,
    #[serde(skip_serializing_if = "Omitted::is_empty")]
    omitted: &'a Omitted,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    unchecked: &'a [Class],
    #[serde(skip_serializing_if = "Option::is_none")]
    resume: Option<&'a Resume>,
    path: Cow<'a, str>,
}

impl<'a> CheckedFileJson<'a> {
    fn new(path: &'a Path, report: &'a Report) -> CheckedFileJson<'a> {
        CheckedFileJson {
            dialect: report.dialect,
            findings: report.findings.iter().map(|finding| FindingJson::new(path, report, finding)).collect(),
            omitted: &report.omitted,
            unchecked: &report.unchecked,
            resume: report.resume.as_ref(),
            path: path.to_string_lossy(),
        }
    }
}

#[derive(Serialize)]
struct FindingJson<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    cost: String,
    next: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    commands: Vec<String>,
}

impl<'a> FindingJson<'a> {
    fn new(path: &Path, report: &Report, finding: &'a Finding) -> FindingJson<'a> {
        FindingJson {
            finding,
            cost: findings::cost(report, finding),
            next: findings::next_step(path, finding),
            commands: findings::commands(path, finding),
        }
    }
}
