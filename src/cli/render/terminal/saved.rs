//! What `repair` and `slim` both say about where a result went.

use std::io::{self, Write};
use std::path::Path;

use crate::cli::text::{safe_path, shell_path};
use crate::cli::ui::Ui;
use crate::cli::views::files::Saved;

pub fn write_destination(ui: &Ui, path: &Path, saved: &Saved) -> io::Result<()> {
    let mut out = ui.stdout();
    if let Some(backup) = &saved.backup {
        writeln!(out, "  The original is {}", safe_path(backup))?;
        writeln!(out, "  To go back: pisess repair --undo {}", shell_path(path))?;
    }
    if let Some(output) = &saved.output {
        writeln!(out, "  Wrote {}", safe_path(output))?;
    }
    Ok(())
}

pub fn write_dry_run_notice(ui: &Ui) -> io::Result<()> {
    writeln!(ui.stdout(), "This was a dry run: nothing was written.")
}

pub fn write_restart_notice(ui: &Ui) -> io::Result<()> {
    let notice = "If Pi has the session open, restart it: it goes on from its own copy in memory.";
    writeln!(ui.stdout(), "{}", ui.screen().wrap(notice))
}
