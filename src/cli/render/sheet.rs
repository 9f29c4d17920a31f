//! Rows for a spreadsheet.

use std::io::{self, Write};

use csv::{QuoteStyle, WriterBuilder};

use crate::cli::text::safe_line;
use crate::cli::ui::Ui;
use crate::cli::views::stats::UsageTotals;

/// A spreadsheet runs a cell that starts with one of these as a formula, even if the cell is in quotes.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

enum SheetCell<'a> {
    /// Any text. It is made safe, and kept from being run as a formula.
    Text(&'a str),
    Number(String),
}

pub fn write_stats_as_csv(ui: &Ui, totals: &UsageTotals) -> io::Result<()> {
    writeln!(ui.stdout(), "{},count,input,output,cacheRead,cacheWrite,cacheShare,cost", totals.by)?;
    let mut rows = Vec::new();
    for group in &totals.groups {
        let usage = &group.figures.usage;
        rows.push(vec![
            SheetCell::Text(&group.key),
            SheetCell::Number(group.count.to_string()),
            SheetCell::Number(usage.input.to_string()),
            SheetCell::Number(usage.output.to_string()),
            SheetCell::Number(usage.cache_read.to_string()),
            SheetCell::Number(usage.cache_write.to_string()),
            SheetCell::Number(format!("{:.4}", group.figures.cache_share)),
            SheetCell::Number(format!("{:.6}", usage.cost)),
        ]);
    }
    write_rows(ui, rows)
}

/// Every sheet is written through this, so that no text escapes the guard against formulas.
fn write_rows(ui: &Ui, rows: Vec<Vec<SheetCell>>) -> io::Result<()> {
    // The rows are gathered first because the `csv` crate would hide the kind of a failed write, such as a closed pipe.
    let mut sheet = WriterBuilder::new().quote_style(QuoteStyle::NonNumeric).from_writer(Vec::new());
    for row in rows {
        sheet.write_record(row.into_iter().map(SheetCell::into_field))?;
    }
    let bytes = sheet.into_inner().map_err(|error| error.into_error())?;
    ui.stdout().write_all(&bytes)
}

impl SheetCell<'_> {
    fn into_field(self) -> String {
        match self {
            SheetCell::Number(digits) => digits,
            SheetCell::Text(text) => {
                let text = safe_line(text);
                if text.trim_start().starts_with(FORMULA_STARTS) { format!("'{text}") } else { text }
            }
        }
    }
}
