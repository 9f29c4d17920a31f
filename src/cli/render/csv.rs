//! Totals for a spreadsheet.

use std::io::{self, Write};

use csv::{QuoteStyle, WriterBuilder};

use crate::cli::text::safe_line;
use crate::cli::ui::Ui;
use crate::cli::views::stats::UsageTotals;

/// A spreadsheet runs a cell that starts with one of these as a formula, even if the cell is in quotes.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub fn write_stats(ui: &Ui, totals: &UsageTotals) -> io::Result<()> {
    writeln!(ui.stdout(), "{},count,input,output,cacheRead,cacheWrite,cacheShare,cost", totals.by)?;
    // The rows are gathered first because the `csv` crate would hide the kind of a failed write, such as a closed pipe.
    let mut sheet = WriterBuilder::new().quote_style(QuoteStyle::NonNumeric).from_writer(Vec::new());
    for group in &totals.groups {
        let usage = &group.figures.usage;
        sheet.write_record([
            text_cell(&group.key),
            group.count.to_string(),
            usage.input.to_string(),
            usage.output.to_string(),
            usage.cache_read.to_string(),
            usage.cache_write.to_string(),
            format!("{:.4}", group.figures.cache_share),
            format!("{:.6}", usage.cost),
        ])?;
    }
    let rows = sheet.into_inner().map_err(|error| error.into_error())?;
    ui.stdout().write_all(&rows)
}

fn text_cell(text: &str) -> String {
    let text = safe_line(text);
    if text.trim_start().starts_with(FORMULA_STARTS) { format!("'{text}") } else { text }
}
