//! The table of `ls`, which shows more the wider the screen is.

use std::io::{self, Write};
use std::path::Path;

use crate::words::{count, number, size};
use pisess::store::Listing;
use rayon::prelude::*;

use super::table::{Column, table};
use crate::cli::text::{money, shell_path};
use crate::cli::ui::{Screen, Ui};
use crate::cli::views::ls::{SessionList, health, title};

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
const DEEPEST_FORK: usize = 4;
const MOST_DAMAGED_NAMED: usize = 5;

#[derive(Clone, Copy)]
enum Field {
    Id,
    Title,
    Project,
    LastActivity,
    Messages,
    Branches,
    Cost,
    Size,
    Health,
}

pub fn write(ui: &Ui, list: &SessionList) -> io::Result<()> {
    if list.sessions.is_empty() {
        // If no session could be read at all, an error has said so already.
        if list.sessions_read > 0 {
            ui.note("No session matches.");
        }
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
    let is_wide = screen.width() >= WIDTH_FOR_LONG_FORMS;
    match field {
        Field::Id => Column::Text("id"),
        Field::Title => Column::Prose("session"),
        Field::Project => Column::Path("project"),
        Field::LastActivity => Column::Text("active"),
        Field::Messages => Column::Number(if is_wide { "messages" } else { "msgs" }),
        Field::Branches => Column::Number(if is_wide { "branches" } else { "tips" }),
        Field::Cost => Column::Number("cost"),
        Field::Size => Column::Number("size"),
        Field::Health => Column::Text("health"),
    }
}

fn row(screen: &Screen, list: &SessionList, listing: &Listing, fields: &[Field]) -> Vec<String> {
    let mut cells = Vec::with_capacity(fields.len());
    for field in fields {
        cells.push(match field {
            Field::Id => short_id(screen, listing, list.id_length),
            Field::Title => nested_title(listing),
            Field::Project => project(screen, listing),
            Field::LastActivity => last_activity(screen, listing),
            Field::Messages => number(listing.messages),
            Field::Branches => number(listing.branches),
            Field::Cost => money(listing.cost),
            Field::Size => size(listing.size),
            Field::Health => health(listing).to_owned(),
        });
    }
    cells
}

fn short_id(screen: &Screen, listing: &Listing, needed: usize) -> String {
    let length = if screen.width() >= WIDTH_FOR_WHOLE_NAMES { needed } else { needed.min(SHORT_ID_LENGTH) };
    listing.header.id.chars().take(length).collect()
}

fn nested_title(listing: &Listing) -> String {
    if listing.depth == 0 {
        return title(listing).to_owned();
    }
    let indent = " ".repeat(listing.depth.min(DEEPEST_FORK) - 1);
    format!("{indent}↳ {}", title(listing))
}

fn project(screen: &Screen, listing: &Listing) -> String {
    let cwd = &listing.header.cwd;
    if screen.width() < WIDTH_FOR_WHOLE_NAMES
        && let Some(name) = Path::new(cwd).file_name()
    {
        return name.to_string_lossy().into_owned();
    }
    cwd.clone()
}

fn last_activity(screen: &Screen, listing: &Listing) -> String {
    let mut time = screen.local_time(listing.last_activity);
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
