//! The report of `slim`.

use std::io::{self, Write};
use std::path::Path;

use super::saved::{write_destination, write_dry_run_notice, write_restart_notice};
use crate::cli::text::safe_path;
use crate::cli::ui::style::{BOLD, GREEN};
use crate::cli::ui::{Screen, Ui};
use crate::cli::views::files::{Rewritten, Selection};
use crate::cli::views::slim::SlimmedFile;
use crate::words::{number, size};

pub fn write(ui: &Ui, slimmed: &Rewritten<SlimmedFile>) -> io::Result<()> {
    let files = &slimmed.files;
    for (path, file) in &files.done {
        if slimmed.selection == Selection::OneFile || !file.slim.savings.is_empty() {
            write_file(ui, path, file)?;
        }
    }
    if slimmed.selection == Selection::Several {
        let before = files.results().map(|file| file.slim.before).sum();
        let after = files.results().map(|file| file.slim.after).sum();
        writeln!(ui.stdout(), "In all: {}", change_in_size(ui.screen(), before, after))?;
    }
    if slimmed.dry_run {
        write_dry_run_notice(ui)?;
    } else if files.results().any(|file| file.saved.backup.is_some()) {
        writeln!(ui.stdout(), "The space comes back when you delete the original.")?;
        write_restart_notice(ui)?;
    }
    Ok(())
}

fn write_file(ui: &Ui, path: &Path, file: &SlimmedFile) -> io::Result<()> {
    let screen = ui.screen();
    let mut out = ui.stdout();
    let slim = &file.slim;
    writeln!(out, "{}", screen.paint(BOLD, safe_path(path)))?;
    for (kind, saving) in &slim.savings {
        writeln!(out, "  {kind:<9}{:>8}{:>11}", number(saving.count), size(saving.bytes))?;
    }
    if slim.savings.is_empty() {
        writeln!(out, "  Nothing to remove; `pisess inspect` shows what takes the room, and `--help` goes further.")?;
    } else {
        writeln!(out, "  {}", change_in_size(screen, slim.before, slim.after))?;
    }
    write_destination(ui, path, &file.saved)
}

fn change_in_size(screen: &Screen, before: u64, after: u64) -> String {
    screen.paint(GREEN, format!("{} → {}", size(before), size(after)))
}
