//! The results of the checks that `doctor` made.

use std::io::{self, Write};

use crate::cli::text::pad;
use crate::cli::ui::Ui;
use crate::cli::ui::style::{DIM, GREEN, RED};
use crate::cli::views::doctor::Checkup;

const NAME_WIDTH: usize = 10;

/// The settings and the warnings are not repeated here: they were shown with the plan.
pub fn write(ui: &Ui, checkup: &Checkup) -> io::Result<()> {
    let screen = ui.screen();
    for check in checkup.checks {
        let mark = match check.passed {
            Some(true) => screen.paint(GREEN, "✓"),
            Some(false) => screen.paint(RED, "✗"),
            None => screen.paint(DIM, "–"),
        };
        let label = format!("{mark} {}", pad(check.name, NAME_WIDTH));
        writeln!(ui.stdout(), "{}", screen.wrap_after(&label, &check.message))?;
    }
    Ok(())
}
