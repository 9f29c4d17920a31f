//! Findings as a SARIF log, which code scanners read.

use std::io::{self, Write};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use pisess::check::{Finding, RULES, Report, Rule};
use serde_json::{Value, json};

use super::without_leading_dot;
use crate::cli::text::{inert_json, safe_line};
use crate::cli::ui::Ui;
use crate::cli::views::validate::{Validation, one_line};

const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

pub fn write(ui: &Ui, validation: &Validation) -> io::Result<()> {
    let rules: Vec<Value> = RULES.iter().copied().map(rule_json).collect();
    let mut results = Vec::new();
    for (path, report) in &validation.files.done {
        for finding in &report.findings {
            results.push(result_json(path, report, finding));
        }
    }
    let mut failures = Vec::new();
    for file in &validation.files.passed_over.unreadable {
        failures.push(json!({ "level": "error", "message": { "text": safe_line(&file.message) } }));
    }
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "pisess", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "invocations": [{ "executionSuccessful": failures.is_empty(), "toolExecutionNotifications": failures }],
            "results": results,
        }],
    });
    writeln!(ui.stdout(), "{}", inert_json(log.to_string()))
}

fn rule_json(rule: &Rule) -> Value {
    json!({
        "id": rule.code,
        "shortDescription": { "text": rule.summary },
        "fullDescription": { "text": format!("{} {}", rule.symptom, rule.cause) },
        "help": { "text": rule.repair },
        "defaultConfiguration": { "level": rule.severity },
    })
}

fn result_json(path: &Path, report: &Report, finding: &Finding) -> Value {
    json!({
        "ruleId": finding.rule.code,
        "level": finding.severity,
        "message": { "text": escape_message(&one_line(path, report, finding)) },
        "locations": [{
            "physicalLocation": {
                "artifactLocation": { "uri": uri(path) },
                "region": { "startLine": finding.line },
            },
        }],
    })
}

/// In a SARIF message, brackets would make a link and braces a placeholder.
fn escape_message(text: &str) -> String {
    text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")
}

/// A `file:` URI for an absolute path, and a relative URI for any other.
fn uri(path: &Path) -> String {
    if let Ok(url) = reqwest::Url::from_file_path(path) {
        return url.into();
    }
    let mut segments = Vec::new();
    for segment in without_leading_dot(path) {
        segments.push(percent_encode(segment.as_encoded_bytes(), ESCAPED_IN_URI).to_string());
    }
    segments.join("/")
}
