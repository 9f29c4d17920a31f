//! The reports of `repair` and `repair --undo`.

use std::io::{self, Write};
use std::path::Path;

use pisess::check::{Finding, Remedy};

use super::findings::{LINE_LABEL_WIDTH, candidate, line_label, write_fixes};
use super::saved::{write_destination, write_dry_run_notice, write_restart_notice};
use crate::cli::text::{fit, safe_line, safe_path};
use crate::cli::ui::Ui;
use crate::cli::ui::style::{BOLD, GREEN, RED, YELLOW};
use crate::cli::views::files::{Rewritten, Selection};
use crate::cli::views::findings::{Omitted, Shortlist, commands};
use crate::cli::views::repair::{RepairedFile, Restored};
use crate::words::count;

const LEAF_COLUMNS: usize = 40;

pub fn write(ui: &Ui, repaired: &Rewritten<RepairedFile>) -> io::Result<()> {
    for (path, file) in &repaired.files.done {
        if repaired.selection == Selection::OneFile || !file.was_sound() {
            write_file(ui, path, file)?;
        }
    }
    if repaired.selection == Selection::Several {
        write_totals(ui, repaired)?;
    }
    if repaired.dry_run {
        write_dry_run_notice(ui)?;
    } else if repaired.files.results().any(|file| file.saved.backup.is_some()) {
        write_restart_notice(ui)?;
    }
    Ok(())
}

fn write_totals(ui: &Ui, repaired: &Rewritten<RepairedFile>) -> io::Result<()> {
    let files = &repaired.files;
    let changed = count(files.results().filter(|file| file.has_changes).count(), "session");
    let sound = files.results().filter(|file| file.was_sound()).count();
    let failed = files.results().filter(|file| file.has_errors_left()).count() + files.passed_over.unreadable.len();
    let verb = if repaired.dry_run { "Would repair" } else { "Repaired" };
    writeln!(ui.stdout(), "{verb} {changed}; {sound} had no error; {failed} could not be repaired.")
}

fn write_file(ui: &Ui, path: &Path, file: &RepairedFile) -> io::Result<()> {
    let screen = ui.screen();
    let mut out = ui.stdout();
    let repair = &file.repair;
    writeln!(out, "{}", screen.paint(BOLD, safe_path(path)))?;
    write_fixes(ui, &repair.fixes, &repair.omitted)?;
    for entry in &repair.removed {
        let text = fit(&format!("removed {}  {}", entry.id, entry.headline), screen.width() - LINE_LABEL_WIDTH);
        writeln!(out, "{}{text}", line_label(screen, entry.line))?;
    }
    for change in &repair.chosen {
        writeln!(out, "{}", screen.wrap_after("  ", &format!("{change}.")))?;
    }
    if let Some(leaf) = &repair.new_leaf {
        writeln!(out, "  Resume from {}; every other branch stays in the file.", fit(leaf, LEAF_COLUMNS))?;
    }
    for finding in Shortlist::of(&repair.remaining, &Omitted::new()).listed {
        let label = line_label(screen, finding.line);
        writeln!(out, "{label}{} {}", screen.paint(RED, "cannot be repaired:"), safe_line(&finding.message))?;
    }

    // What is left to the user is said last, with the commands that decide it.
    let repaired_path = file.saved.output.as_deref().unwrap_or(path);
    for finding in file.open_questions() {
        write_question(ui, repaired_path, finding)?;
    }
    if !file.has_errors_left() {
        let gain = if file.has_changes { repair.resume.gain() } else { "Nothing to repair".to_owned() };
        writeln!(out, "  {}.", screen.paint(GREEN, gain))?;
    }
    write_destination(ui, path, &file.saved)
}

fn write_question(ui: &Ui, path: &Path, finding: &Finding) -> io::Result<()> {
    let screen = ui.screen();
    let mut out = ui.stdout();
    // The message of a finding that was fixed has been printed already, among the fixes.
    let question = if finding.fix.is_some() { "its parent could be another of these" } else { &finding.message };
    let question = screen.wrap_after(&line_label(screen, finding.line), &safe_line(question));
    writeln!(out, "{}", screen.paint(YELLOW, question))?;

    let indent = " ".repeat(LINE_LABEL_WIDTH);
    for tip in &finding.candidates {
        writeln!(out, "{indent}{}", candidate(screen, tip, screen.width() - LINE_LABEL_WIDTH))?;
    }
    for (place, command) in commands(path, finding).iter().enumerate() {
        let lead = if finding.candidates.is_empty() {
            "To try"
        } else if let Some(Remedy::Leaf(_)) = finding.remedies.get(place) {
            "To resume there instead"
        } else {
            "To choose"
        };
        writeln!(out, "{indent}{lead}: {command}")?;
    }
    Ok(())
}

pub fn write_restored(ui: &Ui, restored: &Restored) -> io::Result<()> {
    let mut out = ui.stdout();
    let verb = if restored.dry_run { "Would restore" } else { "Restored" };
    let is_kept = if restored.dry_run { "would be kept" } else { "is kept" };
    for (path, undone) in &restored.files.done {
        writeln!(out, "{verb} {} from {}", safe_path(path), safe_path(&undone.restored))?;
        if let Some(later) = &undone.saved {
            writeln!(out, "It had changed since that backup; the later version {is_kept} as {}", safe_path(later))?;
        }
    }
    Ok(())
}
