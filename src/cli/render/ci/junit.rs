//! Findings as a JUnit report, with one test case for each file.

use std::io::{self, Write};
use std::path::Path;

use pisess::check::{Report, Severity};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use crate::cli::text::{safe_line, safe_path};
use crate::cli::ui::Ui;
use crate::cli::views::files::PassedFile;
use crate::cli::views::validate::{Validation, one_line};

const CLASS_NAME: &str = "pisess";

pub fn write(ui: &Ui, validation: &Validation) -> io::Result<()> {
    let mut suite = TestSuite::new("pisess validate");
    for (path, report) in &validation.files.done {
        suite.add_test_case(checked_case(path, report, validation.failing));
    }
    for file in &validation.files.passed_over.unreadable {
        suite.add_test_case(passed_over_case(file, TestCaseStatus::non_success(NonSuccessKind::Error)));
    }
    for file in &validation.files.passed_over.skipped {
        suite.add_test_case(passed_over_case(file, TestCaseStatus::skipped()));
    }
    let xml = quick_junit::Report::new("pisess").add_test_suite(suite).to_string().map_err(io::Error::other)?;
    writeln!(ui.stdout(), "{}", xml.trim_end())
}

/// The case fails if a finding is at least as bad as `failing`.
fn checked_case(path: &Path, report: &Report, failing: Severity) -> TestCase {
    let mut details = String::new();
    for finding in &report.findings {
        let text = one_line(path, report, finding);
        details += &format!("line {}: {} {}: {text}\n", finding.line, finding.severity.name(), finding.rule.code);
    }

    let mut case = TestCase::new(safe_path(path), TestCaseStatus::success());
    case.set_classname(CLASS_NAME);
    if let Some(first) = report.findings.iter().find(|finding| finding.severity >= failing) {
        case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        case.status.set_type(first.rule.code);
        case.status.set_message(one_line(path, report, first));
        case.status.set_description(details);
    } else if !details.is_empty() {
        case.set_system_out(details);
    }
    case
}

fn passed_over_case(file: &PassedFile, status: TestCaseStatus) -> TestCase {
    let mut case = TestCase::new(safe_line(&file.path), status);
    case.set_classname(CLASS_NAME);
    case.status.set_message(safe_line(&file.message));
    case
}
