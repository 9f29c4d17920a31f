//! Tables that fit the terminal, one line to a row.
//!
//! `comfy_table` pads, aligns and rules the table, but the widths are chosen here. It does not tell which widths it
//! would choose, and they must be known first to keep the end of a path, and to draw a long table in parts.

use comfy_table::{Attribute, Cell, CellAlignment, ColumnConstraint, LineStyle, Table, TableStyle, Width};
use rayon::prelude::*;
use unicode_width::UnicodeWidthStr;

use crate::cli::text::{fit, fit_end, safe_line};
use crate::cli::ui::Screen;

/// No column is narrowed to less than this.
const NARROWEST: usize = 10;
const GAP: usize = 2;
const ROWS_PER_PART: usize = 128;

/// How a column behaves, and its title.
#[derive(Clone, Copy)]
pub enum Column<'a> {
    Text(&'a str),
    /// It is aligned to the right.
    Number(&'a str),
    /// It is narrowed when the table is too wide, and its cells keep their start.
    Prose(&'a str),
    /// It is narrowed when the table is too wide, and its cells keep their end.
    Path(&'a str),
}

impl<'a> Column<'a> {
    fn title(self) -> &'a str {
        match self {
            Column::Text(title) | Column::Number(title) | Column::Prose(title) | Column::Path(title) => title,
        }
    }

    fn can_be_narrowed(self) -> bool {
        matches!(self, Column::Prose(_) | Column::Path(_))
    }

    fn cell(self, text: &str, width: usize) -> Cell {
        match self {
            Column::Text(_) | Column::Prose(_) => Cell::new(fit(text, width)),
            Column::Number(_) => Cell::new(safe_line(text)).set_alignment(CellAlignment::Right),
            Column::Path(_) => Cell::new(fit_end(text, width)),
        }
    }
}

/// Each row has one cell for each column. The cells are made safe here.
pub fn table(screen: &Screen, columns: &[Column], rows: &[Vec<String>]) -> String {
    let widths = choose_widths(columns, rows, screen.width());
    // With the widths settled, the parts of a long table can be drawn on every core.
    let part_count = rows.len().div_ceil(ROWS_PER_PART).max(1);
    let parts: Vec<String> =
        (0..part_count).into_par_iter().map(|part| draw_part(screen, columns, &widths, rows, part)).collect();
    parts.join("\n")
}

/// Gives each column the width of its content, and then takes from the widest until the table fits, if it can.
fn choose_widths(columns: &[Column], rows: &[Vec<String>], room: usize) -> Vec<usize> {
    let places = 0..columns.len();
    let mut widths: Vec<usize> =
        places.clone().into_par_iter().map(|at| content_width(columns, rows, at).min(room)).collect();
    let gaps = GAP * columns.len().saturating_sub(1);
    while widths.iter().sum::<usize>() + gaps > room {
        let candidates = places.clone().filter(|&at| columns[at].can_be_narrowed() && widths[at] > NARROWEST);
        let Some(widest) = candidates.max_by_key(|&at| widths[at]) else { break };
        widths[widest] -= 1;
    }
    widths
}

fn content_width(columns: &[Column], rows: &[Vec<String>], at: usize) -> usize {
    let mut widest = safe_line(columns[at].title()).width();
    for row in rows {
        widest = widest.max(safe_line(&row[at]).width());
    }
    widest
}

/// Draws the rows that belong to one part. The first part has the titles too.
fn draw_part(screen: &Screen, columns: &[Column], widths: &[usize], rows: &[Vec<String>], part: usize) -> String {
    let mut table = Table::new();
    table.load_style(TableStyle::new().header_separator(LineStyle::none().fill('─')));
    table.style_text_only();
    if screen.has_colour() {
        table.enforce_styling();
    } else {
        table.force_no_tty();
    }

    if part == 0 {
        let titles = columns.iter().zip(widths).map(|(column, &width)| column.cell(column.title(), width));
        table.set_header(titles.map(|title| title.add_attribute(Attribute::Bold)));
    }
    for row in rows.iter().skip(part * ROWS_PER_PART).take(ROWS_PER_PART) {
        table.add_row(row.iter().enumerate().map(|(at, text)| columns[at].cell(text, widths[at])));
    }
    for (at, column) in table.column_iter_mut().enumerate() {
        let gap = if at + 1 == columns.len() { 0 } else { GAP };
        column.set_padding((0, gap as u16));
        column.set_constraint(ColumnConstraint::LowerBoundary(Width::Fixed((widths[at] + gap) as u16)));
    }
    table.trim_fmt()
}
