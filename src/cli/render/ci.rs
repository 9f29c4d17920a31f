//! Findings for CI systems.

use std::io::{self, Write};
use std::path::Path;

use pisess::check::{Finding, RULES, Report, Severity};
use pisess::words::count;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde_json::{Value, json};

use super::health::{cost, next_step, other_commands};
use super::{inert_json, line};
use crate::cli::app::Visited;

fn describe(path: &Path, report: &Report, finding: &Finding) -> String {
    let is_last = report
        .findings
        .iter()
        .rfind(|other| other.rule.code == finding.rule.code)
        .is_some_and(|last| std::ptr::eq(last, finding));
    let more = report
        .omitted
        .get(finding.rule.code)
        .filter(|_| is_last)
        .map(|more| format!(" ({} like this)", count(*more, "more finding")));
    let others: String = other_commands(path, finding).iter().map(|command| format!(", or `{command}`")).collect();
    line(&format!(
        "{}{}. {}. Run `{}`{others}.",
        finding.message,
        more.unwrap_or_default(),
        cost(report, finding),
        next_step(path, finding)
    ))
}

pub fn github(out: &mut impl Write, visited: &Visited<Report>) -> io::Result<()> {
    let data = |text: &str| line(text).replace('%', "%25");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    for (path, report) in &visited.done {
        let file = property(&path.strip_prefix(".").unwrap_or(path).to_string_lossy());
        for finding in &report.findings {
            let level = if finding.severity == Severity::Note { "notice" } else { finding.severity.name() };
            let (title, message) = (property(finding.rule.code), data(&describe(path, report, finding)));
            writeln!(out, "::{level} file={file},line={},title={title}::{message}", finding.line)?;
        }
    }
    visited
        .unreadable
        .iter()
        .try_for_each(|file| writeln!(out, "::error file={}::{}", property(&file.path), data(&file.message)))
}

/// One test case for each file, which fails if a finding is at least as bad as `failing`.
pub fn junit(out: &mut impl Write, visited: &Visited<Report>, failing: Severity) -> io::Result<()> {
    let mut suite = TestSuite::new("pisess validate");
    for (path, report) in &visited.done {
        let lines = report.findings.iter().map(|f| {
            format!("line {}: {} {}: {}\n", f.line, f.severity.name(), f.rule.code, describe(path, report, f))
        });
        let details: String = lines.collect();
        let mut case = TestCase::new(super::path(path), TestCaseStatus::success());
        if let Some(first) = report.findings.iter().find(|finding| finding.severity >= failing) {
            case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            case.status.set_type(first.rule.code).set_message(describe(path, report, first)).set_description(details);
        } else if !details.is_empty() {
            case.set_system_out(details);
        }
        case.set_classname("pisess");
        suite.add_test_case(case);
    }
    for (files, status) in [
        (&visited.unreadable, TestCaseStatus::non_success(NonSuccessKind::Error)),
        (&visited.skipped, TestCaseStatus::skipped()),
    ] {
        for file in files {
            let mut case = TestCase::new(line(&file.path), status.clone());
            case.set_classname("pisess").status.set_message(line(&file.message));
            suite.add_test_case(case);
        }
    }
    writeln!(
        out,
        "{}",
        quick_junit::Report::new("pisess").add_test_suite(suite).to_string().map_err(io::Error::other)?.trim_end()
    )
}

pub fn sarif(out: &mut impl Write, visited: &Visited<Report>) -> io::Result<()> {
    let rules = RULES.iter().map(|rule| {
        json!({
            "id": rule.code,
            "shortDescription": { "text": rule.summary },
            "fullDescription": { "text": format!("{} {}", rule.symptom, rule.cause) },
            "help": { "text": rule.repair },
            "defaultConfiguration": { "level": rule.severity },
        })
    });
    let results = visited.done.iter().flat_map(|(path, report)| {
        report.findings.iter().map(move |finding| {
            // In a SARIF message, brackets would make a link and braces a placeholder.
            let text = describe(path, report, finding).replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}");
            json!({
                "ruleId": finding.rule.code,
                "level": finding.severity,
                "message": { "text": text },
                "locations": [{ "physicalLocation": { "artifactLocation": { "uri": uri(path) }, "region": { "startLine": finding.line } } }],
            })
        })
    });
    let failures: Vec<Value> = visited
        .unreadable
        .iter()
        .map(|file| json!({ "level": "error", "message": { "text": line(&file.message) } }))
        .collect();
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "pisess", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Value>() } },
            "invocations": [{ "executionSuccessful": failures.is_empty(), "toolExecutionNotifications": failures }],
            "results": results.collect::<Value>(),
        }],
    });
    writeln!(out, "{}", inert_json(&log.to_string()))
}

fn uri(path: &Path) -> String {
    let encode =
        |part: &std::ffi::OsStr| percent_encoding::percent_encode(part.as_encoded_bytes(), UNSAFE_IN_URI).to_string();
    let relative = || path.strip_prefix(".").unwrap_or(path).iter().map(encode).collect::<Vec<_>>().join("/");
    reqwest::Url::from_file_path(path).map_or_else(|()| relative(), String::from)
}

const UNSAFE_IN_URI: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
