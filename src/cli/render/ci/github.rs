//! Findings as annotations for GitHub Actions.

use std::io::{self, Write};

use pisess::check::Severity;

use super::without_leading_dot;
use crate::cli::text::safe_line;
use crate::cli::ui::Ui;
use crate::cli::views::validate::{Validation, one_line};

pub fn write(ui: &Ui, validation: &Validation) -> io::Result<()> {
    let mut out = ui.stdout();
    for (path, report) in &validation.files.done {
        let file = escape_property(&without_leading_dot(path).to_string_lossy());
        for finding in &report.findings {
            let level = match finding.severity {
                Severity::Error => "error",
                Severity::Warning => "warning",
                Severity::Note => "notice",
            };
            let title = escape_property(finding.rule.code);
            let message = escape_message(&one_line(path, report, finding));
            writeln!(out, "::{level} file={file},line={},title={title}::{message}", finding.line)?;
        }
    }
    for file in &validation.files.passed_over.unreadable {
        writeln!(out, "::error file={}::{}", escape_property(&file.path), escape_message(&file.message))?;
    }
    Ok(())
}

fn escape_message(text: &str) -> String {
    safe_line(text).replace('%', "%25")
}

fn escape_property(text: &str) -> String {
    escape_message(text).replace(':', "%3A").replace(',', "%2C")
}
