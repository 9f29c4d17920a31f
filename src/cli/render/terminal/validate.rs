//! The findings of `validate`, and its verdict.

use std::io::{self, Write};
use std::path::Path;

use pisess::check::{Finding, Report, Severity};

use super::diagnostic;
use super::findings::{candidate, guess_mark};
use crate::cli::text::safe_line;
use crate::cli::ui::style::{CYAN, DIM, GREEN, RED, YELLOW};
use crate::cli::ui::{Screen, Ui};
use crate::cli::views::findings::{Shortlist, cost, next_step, other_commands};
use crate::cli::views::validate::Validation;
use crate::words::count;

pub fn write(ui: &Ui, validation: &Validation) -> io::Result<()> {
    let files = &validation.files;
    if files.done.is_empty() {
        return Ok(());
    }
    for (path, report) in &files.done {
        write_findings(ui, path, report)?;
    }

    let mut out = ui.stdout();
    let partly_checked = validation.files_partly_checked();
    if partly_checked > 0 {
        let sessions = count(partly_checked, "session");
        writeln!(out, "The pi_crash rules were skipped for {sessions} that Pi cannot open without `pisess convert`.")?;
    }
    let checked = count(files.done.len(), "session");
    write!(out, "Checked {checked} ({}): {}", validation.dialects().join(", "), verdict(ui.screen(), validation))?;
    let unreadable = files.passed_over.unreadable.len();
    if unreadable > 0 {
        write!(out, "; {} could not be read", count(unreadable, "file"))?;
    }
    writeln!(out, ".")
}

/// Such as `2 errors, 1 warning in 2 of them`.
fn verdict(screen: &Screen, validation: &Validation) -> String {
    let errors = validation.total(Severity::Error);
    let warnings = validation.total(Severity::Warning);
    let mut verdict = match (errors, warnings) {
        (0, 0) => return screen.paint(GREEN, "no problems"),
        (_, 0) => count(errors, "error"),
        (0, _) => count(warnings, "warning"),
        _ => format!("{}, {}", count(errors, "error"), count(warnings, "warning")),
    };
    if validation.files.done.len() > 1 {
        verdict += &format!(" in {} of them", validation.files_with(Severity::Warning));
    }
    screen.paint(if errors > 0 { RED } else { YELLOW }, verdict)
}

fn write_findings(ui: &Ui, path: &Path, report: &Report) -> io::Result<()> {
    let screen = ui.screen();
    let mut out = ui.stdout();
    let shortlist = Shortlist::of(&report.findings, &report.omitted);
    for finding in shortlist.listed {
        write!(out, "{}", diagnostic::draw(screen, path, finding, &help(screen, report, finding))?)?;
        // The commands stay outside the wrapped text, so that they can be copied.
        writeln!(out, "  {} {}", screen.paint(CYAN, "next:"), next_step(path, finding))?;
        for command in other_commands(path, finding) {
            writeln!(out, "    {} {command}", screen.paint(CYAN, "or:"))?;
        }
        writeln!(out)?;
    }
    for (code, omitted) in shortlist.omitted {
        let note = format!("… and {} of {code}", count(omitted, "more finding"));
        writeln!(out, "{}\n", screen.paint(DIM, note))?;
    }
    Ok(())
}

/// What a finding costs, what a repair would do, and what the user can choose between.
fn help(screen: &Screen, report: &Report, finding: &Finding) -> String {
    let mut help = format!("{}.", cost(report, finding));
    if let Some(fix) = &finding.fix {
        help += &format!("\nThe repair is to {}{}.", safe_line(fix), guess_mark(finding));
    }
    for tip in &finding.candidates {
        help.push('\n');
        help += &candidate(screen, tip, screen.width() - diagnostic::MARGIN);
    }
    help
}
