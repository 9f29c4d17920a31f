//! A diff in the terminal: its summary, and then each hunk in one column or in two.

mod side_by_side;
mod unified;
mod wrap;

use std::io::{self, Write};

use pisess::View;
use unicode_width::UnicodeWidthStr;

use super::table::{Column, table};
use crate::cli::render::parallel::write_each;
use crate::cli::text::{fit, safe_line};
use crate::cli::ui::Ui;
use crate::cli::ui::style::{BOLD, DIM};
use crate::cli::views::diff::DiffView;
use crate::cli::views::entry::title;

pub fn write_unified(ui: &Ui, view: &DiffView) -> io::Result<()> {
    let screen = ui.screen();
    write_summary(ui, view)?;
    write_each(ui, view.steps, |&step| format!("\n{}", unified::draw(screen, &view.hunk(step))))
}

pub fn write_side_by_side(ui: &Ui, view: &DiffView) -> io::Result<()> {
    let screen = ui.screen();
    write_summary(ui, view)?;
    write_each(ui, view.steps, |&step| format!("\n{}", side_by_side::draw(screen, &view.hunk(step))))
}

fn write_summary(ui: &Ui, view: &DiffView) -> io::Result<()> {
    let screen = ui.screen();
    let mut out = ui.stdout();
    let diff = view.diff;
    writeln!(out, "{}", screen.paint(BOLD, screen.wrap(&safe_line(&view.parting()))))?;
    if let Some(base) = diff.left.base {
        let headline = diff.left.session.view(base).headline();
        writeln!(out, "{}", screen.paint(DIM, fit(&headline, screen.width())))?;
    }
    let left = format!("- {}", view.name_of(&diff.left));
    let right = format!("+ {}", view.name_of(&diff.right));
    let columns = [Column::Text(""), Column::Prose(&left), Column::Prose(&right)];
    writeln!(out, "\n{}", table(screen, &columns, &view.figures()))
}

/// An entry's title and id in `room` columns, of which the id takes at most a third.
fn heading(view: &View, room: usize) -> String {
    let id = format!("  {}", fit(&view.id, room / 3));
    fit(&title(view), room - id.width()) + &id
}
