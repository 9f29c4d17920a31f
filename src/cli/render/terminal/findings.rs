//! The lines about damage that several commands print.

use std::io::{self, Write};
use std::path::Path;

use pisess::check::{Finding, Report, Tip};

use crate::cli::text::{fit, pad, safe_line, shell_path};
use crate::cli::ui::style::DIM;
use crate::cli::ui::{Screen, Ui};
use crate::cli::views::findings::{Omitted, Shortlist, damage};
use crate::words::count;

/// The columns that `line_label` takes.
pub(super) const LINE_LABEL_WIDTH: usize = 14;

pub fn warn_if_damaged(ui: &Ui, path: &Path, report: &Report) {
    if let Some(damage) = damage(path, report) {
        ui.warn(&format!("{} has {damage}", path.display()));
    }
}

/// For a command that goes on past a damaged line. `consequence` completes "the line …".
pub fn warn_of_damaged_line(ui: &Ui, path: &Path, line: u32, consequence: &str) {
    ui.warn(&format!("line {line} is damaged, and {consequence}. Run: pisess validate {}", shell_path(path)));
}

/// The margin in front of something that is said about one line of a session.
pub(super) fn line_label(screen: &Screen, line: u32) -> String {
    screen.paint(DIM, pad(&format!("  line {line} "), LINE_LABEL_WIDTH))
}

/// What follows the description of a fix.
pub(super) fn guess_mark(finding: &Finding) -> &'static str {
    if finding.guess { " (a guess)" } else { "" }
}

/// One of the tips that the user has to choose between.
pub(super) fn candidate(screen: &Screen, tip: &Tip, columns: usize) -> String {
    let mark = if tip.active { "●" } else { "○" };
    fit(&format!("{mark} {}  {}  {}", tip.id, screen.local_time(tip.time), tip.prompt), columns)
}

/// Lists what was wrong and what was done about it.
pub(super) fn write_fixes(ui: &Ui, fixes: &[Finding], already_omitted: &Omitted) -> io::Result<()> {
    let screen = ui.screen();
    let mut out = ui.stdout();
    let shortlist = Shortlist::of(fixes, already_omitted);
    for finding in shortlist.listed {
        let fix = finding.fix.as_deref().unwrap_or_default();
        let text = safe_line(&format!("{}: {fix}{}", finding.message, guess_mark(finding)));
        writeln!(out, "{}", screen.wrap_after(&line_label(screen, finding.line), &text))?;
    }
    for (code, omitted) in shortlist.omitted {
        writeln!(out, "  … and {} for {code}", count(omitted, "more fix"))?;
    }
    Ok(())
}
