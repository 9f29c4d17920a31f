//! The table of `stats`, with a bar for each group.

use std::io::{self, Write};

use super::table::{Column, table};
use crate::cli::text::{money, percent, rounded_count};
use crate::cli::ui::Ui;
use crate::cli::views::stats::{UsageFigures, UsageTotals};
use crate::words::count;

/// The columns that are left for the keys and the figures before the bars get any.
const FIGURES_WIDTH: usize = 70;
const LEAST_BAR_ROOM: usize = 8;
const MOST_BAR_ROOM: usize = 40;
/// The end of a bar that fills 0 to 7 eighths of a column.
const BAR_ENDS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

pub fn write(ui: &Ui, totals: &UsageTotals) -> io::Result<()> {
    let screen = ui.screen();
    let bar_room = screen.width().saturating_sub(FIGURES_WIDTH).clamp(LEAST_BAR_ROOM, MOST_BAR_ROOM);
    // This starts above zero, so that it can be divided by.
    let mut heaviest = f64::MIN_POSITIVE;
    for group in &totals.groups {
        heaviest = heaviest.max(weight(totals, &group.figures));
    }

    let mut rows = Vec::new();
    for group in &totals.groups {
        let bar_length = weight(totals, &group.figures) / heaviest * bar_room as f64;
        rows.push(row(&group.key, &group.figures, bar(bar_length)));
    }
    rows.push(row("total", &totals.total, String::new()));
    let columns = [
        Column::Path(totals.by),
        Column::Number("tokens in"),
        Column::Number("cached"),
        Column::Number("tokens out"),
        Column::Number("cost"),
        Column::Text(""),
    ];

    let mut out = ui.stdout();
    writeln!(out, "{}", table(screen, &columns, &rows))?;
    write!(out, "\nFrom {}", count(totals.sessions, "session"))?;
    if totals.copies > 0 {
        write!(out, "; {} that forks copied counted once", count(totals.copies, "entry"))?;
    }
    writeln!(out, ".")
}

/// The bars show cost. Where nothing has a price, they show tokens.
fn weight(totals: &UsageTotals, figures: &UsageFigures) -> f64 {
    if totals.total.usage.cost > 0.0 { figures.usage.cost } else { figures.usage.tokens() as f64 }
}

fn bar(columns: f64) -> String {
    let eighths = (columns * 8.0).round() as usize;
    "█".repeat(eighths / 8) + BAR_ENDS[eighths % 8]
}

fn row(key: &str, figures: &UsageFigures, bar: String) -> Vec<String> {
    let usage = &figures.usage;
    vec![
        key.to_owned(),
        rounded_count(usage.prompt_tokens()),
        percent(figures.cache_share),
        rounded_count(usage.output),
        money(usage.cost),
        bar,
    ]
}
