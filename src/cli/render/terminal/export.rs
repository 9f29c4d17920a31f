//! The report of `fork` and `convert`.

use std::io::{self, Write};

use super::findings::write_fixes;
use crate::cli::text::{fit, safe_line};
use crate::cli::ui::Ui;
use crate::cli::views::export::NewSession;
use crate::cli::views::findings::Omitted;
use crate::words::count;

const TYPE_COLUMNS: usize = 40;

pub fn write(ui: &Ui, new: &NewSession) -> io::Result<()> {
    let mut out = ui.stdout();
    let source = format!("{} version {}", new.source_dialect, new.source_version);
    writeln!(out, "Wrote {}: {}, from {source}.", safe_line(&new.output), count(new.entries, "entry"))?;
    for (entry_type, &how_many) in new.set_aside {
        let entries = count(how_many, "entry");
        let entry_type = fit(entry_type, TYPE_COLUMNS);
        writeln!(out, "  {entries} of type {entry_type} kept as `custom`: Pi has no counterpart")?;
    }
    write_fixes(ui, new.fixes, &Omitted::new())?;
    writeln!(out, "Open it with: {}", new.command)
}
