//! The hits of `search`, one to a line.

use std::io::{self, Write};
use std::path::Path;

use pisess::Kind;
use pisess::store::Hit;
use unicode_width::UnicodeWidthStr;

use super::kind_style;
use crate::cli::render::parallel::write_each;
use crate::cli::text::{fit, fit_end, pad, safe_path, shell_path};
use crate::cli::ui::style::{BOLD, DIM, RED};
use crate::cli::ui::{Screen, Ui};
use crate::cli::views::search::SearchResults;
use crate::cli::views::transcript::ID_COLUMNS;
use crate::words::count;

const PLACE_COLUMNS: usize = 10;
/// Two spaces come before each of the id, the place and the text.
const GAP_COLUMNS: usize = 6;
const FEWEST_TEXT_COLUMNS: usize = 24;

pub fn write(ui: &Ui, results: &SearchResults) -> io::Result<()> {
    let screen = ui.screen();
    let mut out = ui.stdout();
    for (path, file) in &results.files {
        writeln!(out, "{}", screen.paint(BOLD, safe_path(path)))?;
        write_each(ui, &file.hits, |hit| row(screen, hit))?;
        writeln!(out)?;
    }
    if let Some((path, file)) = results.files.last()
        && let Some(hit) = file.hits.last()
    {
        let entries = count(results.hit_count(), "entry");
        writeln!(out, "{entries} in {}. To read the last:", count(results.files.len(), "session"))?;
        writeln!(out, "pisess show {} --at {}", shell_path(path), shell_path(Path::new(&hit.entry)))?;
    } else {
        ui.note("Nothing matches.");
    }
    Ok(())
}

fn row(screen: &Screen, hit: &Hit) -> String {
    let id = fit(&hit.entry, ID_COLUMNS);
    let place = match &hit.tool {
        Some(tool) if hit.kind == Kind::ToolResult => format!("{tool} →"),
        Some(tool) => format!("[{tool}]"),
        None => hit.kind.name().to_owned(),
    };
    let place = pad(&fit(&place, PLACE_COLUMNS), PLACE_COLUMNS);

    // The match gets up to two thirds of the room. A third of what is left goes to the text before it.
    let room = screen.width().saturating_sub(id.width() + PLACE_COLUMNS + GAP_COLUMNS).max(FEWEST_TEXT_COLUMNS);
    let matched = fit(&flatten(&hit.matched), room * 2 / 3);
    let room_around = room - matched.width();
    let before = fit_end(flatten(&hit.before).trim_start(), room_around / 3);
    let after = fit(flatten(&hit.after).trim_end(), room_around - before.width());

    let id = screen.paint(DIM, id);
    let place = screen.paint(kind_style(hit.kind), place);
    let matched = screen.paint(RED.bold(), matched);
    format!("  {id}  {place}  {before}{matched}{after}\n")
}

fn flatten(text: &str) -> String {
    text.replace(['\n', '\r', '\t'], " ")
}
