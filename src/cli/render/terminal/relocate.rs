//! The report of `move`.

use std::io::{self, Write};
use std::path::Path;

use crate::cli::text::{safe_line, safe_path};
use crate::cli::ui::Ui;
use crate::cli::views::relocate::MovedProject;

pub fn write(ui: &Ui, moved: &MovedProject) -> io::Result<()> {
    let mut out = ui.stdout();
    for session in moved.done() {
        writeln!(out, "{}", safe_path(&session.path))?;
        if let Some(folder) = session.to.as_deref().and_then(Path::parent) {
            writeln!(out, "  folder → {}", safe_path(folder))?;
        }
        if let Some(cwd) = &session.cwd {
            writeln!(out, "  cwd    → {}", safe_line(cwd))?;
        }
        if let Some(parent) = &session.parent_session {
            writeln!(out, "  parent → {}", safe_line(parent))?;
        }
    }
    writeln!(out, "{}", ui.screen().wrap(&moved.summary()))
}
