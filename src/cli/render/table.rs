//! Tables that fit the terminal, one line to a row.

use comfy_table::{Attribute, Cell, CellAlignment, ColumnConstraint, LineStyle, TableStyle, Width};
use rayon::prelude::*;
use unicode_width::UnicodeWidthStr;

use super::{fit, fit_end, has_colour, line, width};

#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    Text(&'static str),
    Number(&'static str),
    /// Gives way when the table is too wide.
    Prose(&'static str),
    /// Gives way too, keeping its end.
    Path(&'static str),
}

const NARROWEST: usize = 10;
const GAP: usize = 2;

pub fn table(columns: &[Column], rows: &[Vec<String>]) -> String {
    let titles = columns
        .iter()
        .map(|(Column::Text(title) | Column::Number(title) | Column::Prose(title) | Column::Path(title))| *title);
    headed(&titles.collect::<Vec<_>>(), columns, rows)
}

/// A table whose titles are not known until it is made.
pub fn headed(titles: &[&str], columns: &[Column], rows: &[Vec<String>]) -> String {
    let widest = |at: usize| {
        rows.iter().map(|row| row[at].as_str()).chain([titles[at]]).map(|cell| line(cell).width()).max().unwrap_or(0)
    };
    let mut widths: Vec<usize> = (0..columns.len()).into_par_iter().map(|at| widest(at).min(width())).collect();
    while widths.iter().map(|width| width + GAP).sum::<usize>() > width() + GAP {
        let can_shrink =
            |&at: &usize| matches!(columns[at], Column::Prose(_) | Column::Path(_)) && widths[at] > NARROWEST;
        let Some(at) = (0..columns.len()).filter(can_shrink).max_by_key(|&at| widths[at]) else { break };
        widths[at] -= 1;
    }
    let cell = |(at, text): (usize, &str)| match columns[at] {
        Column::Number(_) => Cell::new(line(text)).set_alignment(CellAlignment::Right),
        Column::Path(_) => Cell::new(fit_end(text, widths[at])),
        _ => Cell::new(fit(text, widths[at])),
    };
    // The widths are settled, so a long table can be drawn in parts, on every core.
    let part = |(place, rows): (usize, &[Vec<String>])| {
        let mut table = comfy_table::Table::new();
        table.load_style(TableStyle::new().header_separator(LineStyle::none().fill('─')));
        if has_colour() { table.enforce_styling() } else { table.force_no_tty() }.style_text_only();
        if place == 0 {
            table
                .set_header(titles.iter().copied().enumerate().map(|title| cell(title).add_attribute(Attribute::Bold)));
        }
        table.add_rows(rows.iter().map(|row| row.iter().map(String::as_str).enumerate().map(cell)));
        for (at, column) in table.column_iter_mut().enumerate() {
            let gap = if at + 1 == columns.len() { 0 } else { GAP };
            column
                .set_padding((0, gap as u16))
                .set_constraint(ColumnConstraint::LowerBoundary(Width::Fixed((widths[at] + gap) as u16)));
        }
        table.trim_fmt()
    };
    if rows.is_empty() {
        part((0, rows))
    } else {
        rows.par_chunks(128).enumerate().map(part).collect::<Vec<_>>().join("\n")
    }
}
