//! The table of `ls`, which shows more the wider the screen is.

use std::io::{self, Write};
use std::path::Path;

use pisess::store::Listing;
use rayon::prelude::*;

use super::table::{Column, table};
use crate::cli::text::shell_path;
use crate::cli::ui::{Screen, Ui};
use crate::cli::views::ls::{Field, SessionList};
use crate::words::{count, size};

/// From this width on, all four figures show. A narrower screen has room for two.
const WIDTH_FOR_ALL_FIGURES: usize = 100;
/// From this width on, titles are spelt out and the time of day shows.
const WIDTH_FOR_LONG_FORMS: usize = 120;
/// From this width on, a project shows as its whole path, and an id is as long as it needs to be.
const WIDTH_FOR_WHOLE_NAMES: usize = 150;

/// The first two groups of a UUID.
const SHORT_ID_LENGTH: usize = 13;
const DATE_LENGTH: usize = "2026-01-31".len();
const DATE_AND_TIME_LENGTH: usize = "2026-01-31 09:00".len();
const MOST_DAMAGED_NAMED: usize = 5;

pub fn write(ui: &Ui, list: &SessionList) -> io::Result<()> {
    if list.sessions.is_empty() {
        return Ok(());
    }
    let screen = ui.screen();
    let fields = fields(screen, list);
    let columns: Vec<Column> = fields.iter().map(|&field| column(screen, field)).collect();
    let rows: Vec<Vec<String>> = list.sessions.par_iter().map(|listing| row(screen, list, listing, &fields)).collect();
    let bytes = list.sessions.iter().map(|listing| listing.size).sum();

    let mut out = ui.stdout();
    writeln!(out, "{}", table(screen, &columns, &rows))?;
    writeln!(out, "\n{}, {}.", count(list.sessions.len(), "session"), size(bytes))?;
    write_damaged(ui, list)
}

fn fields(screen: &Screen, list: &SessionList) -> Vec<Field> {
    let mut fields = vec![Field::Id, Field::Title, Field::Project, Field::LastActivity, Field::Messages];
    if screen.width() >= WIDTH_FOR_ALL_FIGURES {
        fields.extend([Field::Branches, Field::Cost, Field::Size]);
    } else if list.is_sorted_by_size {
        fields.push(Field::Size);
    } else {
        fields.push(Field::Cost);
    }
    fields.push(Field::Health);
    fields
}

fn column(screen: &Screen, field: Field) -> Column<'static> {
    let is_narrow = screen.width() < WIDTH_FOR_LONG_FORMS;
    match field {
        Field::Id | Field::LastActivity | Field::Health => Column::Text(field.heading()),
        Field::Title => Column::Prose(field.heading()),
        Field::Project => Column::Path(field.heading()),
        Field::Messages if is_narrow => Column::Number("msgs"),
        Field::Branches if is_narrow => Column::Number("tips"),
        Field::Messages | Field::Branches | Field::Cost | Field::Size => Column::Number(field.heading()),
    }
}

fn row(screen: &Screen, list: &SessionList, listing: &Listing, fields: &[Field]) -> Vec<String> {
    let mut cells = Vec::with_capacity(fields.len());
    for field in fields {
        let cell = field.cell(listing, |time| screen.local_time(time));
        cells.push(match field {
            Field::Id => short_id(screen, &cell, list.id_length),
            Field::Project => short_project(screen, cell),
            Field::LastActivity => short_time(screen, cell),
            _ => cell,
        });
    }
    cells
}

fn short_id(screen: &Screen, id: &str, needed: usize) -> String {
    let length = if screen.width() >= WIDTH_FOR_WHOLE_NAMES { needed } else { needed.min(SHORT_ID_LENGTH) };
    id.chars().take(length).collect()
}

fn short_project(screen: &Screen, cwd: String) -> String {
    if screen.width() < WIDTH_FOR_WHOLE_NAMES
        && let Some(name) = Path::new(&cwd).file_name()
    {
        return name.to_string_lossy().into_owned();
    }
    cwd
}

fn short_time(screen: &Screen, mut time: String) -> String {
    time.truncate(if screen.width() >= WIDTH_FOR_LONG_FORMS { DATE_AND_TIME_LENGTH } else { DATE_LENGTH });
    time
}

fn write_damaged(ui: &Ui, list: &SessionList) -> io::Result<()> {
    let mut out = ui.stdout();
    let damaged: Vec<&Listing> = list.sessions.iter().filter(|listing| listing.errors > 0).collect();
    for listing in damaged.iter().take(MOST_DAMAGED_NAMED) {
        writeln!(out, "Has errors: {}", shell_path(&listing.path))?;
    }
    if damaged.len() > MOST_DAMAGED_NAMED {
        writeln!(out, "`pisess validate` explains these and {} more.", damaged.len() - MOST_DAMAGED_NAMED)?;
    } else if !damaged.is_empty() {
        writeln!(out, "`pisess validate` explains them.")?;
    }
    Ok(())
}
