//! The one screen of `inspect`: a few facts, and then a few tables.

use std::io::{self, Write};

use pisess::Usage;

use super::table::{Column, table};
use crate::cli::text::{fit, fit_end, money, pad, safe_line, safe_path};
use crate::cli::ui::Ui;
use crate::cli::ui::style::{BOLD, DIM, GREEN, RED, YELLOW};
use crate::cli::views::Length;
use crate::cli::views::inspect::{Health, Inspection};
use crate::words::{number, size};

const MOST_ROWS: usize = 8;
const MOST_KINDS: usize = 5;
const NAME_WIDTH: usize = 12;
const SHORT_ID_COLUMNS: usize = 18;

pub fn write(ui: &Ui, inspection: &Inspection, length: Length) -> io::Result<()> {
    let most_rows = if length == Length::Full { usize::MAX } else { MOST_ROWS };
    let most_kinds = if length == Length::Full { usize::MAX } else { MOST_KINDS };
    write_facts(ui, inspection)?;
    write_health(ui, inspection.health())?;
    write_leaves(ui, inspection, most_rows)?;
    write_folds(ui, inspection, most_rows)?;
    write_models(ui, inspection, most_rows)?;
    write_kinds(ui, inspection, most_kinds)?;
    write_largest(ui, inspection)
}

fn write_facts(ui: &Ui, inspection: &Inspection) -> io::Result<()> {
    let screen = ui.screen();
    let session = inspection.session;
    let header = session.header();
    if let Some(name) = session.name() {
        writeln!(ui.stdout(), "{}", screen.paint(BOLD, fit(&name, screen.width())))?;
        write_fact(ui, "file", &session.path().to_string_lossy())?;
    } else {
        writeln!(ui.stdout(), "{}", screen.paint(BOLD, safe_path(session.path())))?;
    }
    write_fact(ui, "session", &format!("{} ({}, version {})", header.id, session.dialect(), header.version))?;
    if header.created.is_some() || !header.cwd.is_empty() {
        write_fact(ui, "started", &format!("{} in {}", screen.local_time(header.created), header.cwd))?;
    }
    if let Some(parent) = &header.parent_session {
        write_fact(ui, "fork of", parent)?;
    }
    write_fact(ui, "holds", &inspection.contents())?;
    write_fact(ui, "spent", &inspection.spending())?;
    if let Some(save_point) = inspection.save_point() {
        write_fact(ui, "save point", &save_point)?;
    }
    Ok(())
}

fn write_fact(ui: &Ui, name: &str, text: &str) -> io::Result<()> {
    let screen = ui.screen();
    writeln!(ui.stdout(), "{}{}", screen.paint(DIM, pad(name, NAME_WIDTH)), fit_end(text, screen.width() - NAME_WIDTH))
}

/// Unlike the other facts this is wrapped and not cut, since it may end in a command.
fn write_health(ui: &Ui, health: Health) -> io::Result<()> {
    let screen = ui.screen();
    let (style, text) = match health {
        Health::Errors(text) => (RED, text),
        Health::Warnings(text) => (YELLOW, text),
        Health::Fine => (GREEN, "no problems".to_owned()),
    };
    // The name has a style of its own, so the text is wrapped after blanks, which the name then replaces.
    let text = screen.wrap_after(&" ".repeat(NAME_WIDTH), &safe_line(&text));
    writeln!(ui.stdout(), "{}{}", screen.paint(DIM, pad("health", NAME_WIDTH)), screen.paint(style, text.trim_start()))
}

fn write_leaves(ui: &Ui, inspection: &Inspection, most: usize) -> io::Result<()> {
    let columns = [
        Column::Text("  leaf"),
        Column::Number("entries"),
        Column::Prose("last prompt"),
        Column::Prose("model"),
        Column::Number("cost"),
    ];
    let leaves = &inspection.overview.leaves;
    let mut rows = Vec::new();
    for leaf in leaves.iter().take(most) {
        let leaf = inspection.leaf_row(leaf);
        let mark = if leaf.active { "●" } else { " " };
        let id = format!("{mark} {}", fit(&leaf.id, SHORT_ID_COLUMNS));
        rows.push(vec![id, number(leaf.entries), leaf.last_prompt, leaf.model, money(leaf.cost)]);
    }
    write_table(ui, &columns, &rows)?;
    write_left_out(ui, leaves.len() - rows.len())
}

fn write_folds(ui: &Ui, inspection: &Inspection, most: usize) -> io::Result<()> {
    let columns = [
        Column::Prose("fold"),
        Column::Number("line"),
        Column::Number("messages folded"),
        Column::Number("kept"),
        Column::Prose("kept from"),
        Column::Number("tokens before"),
    ];
    // The newest folds are the last ones.
    let folds = &inspection.overview.folds;
    let left_out = folds.len().saturating_sub(most);
    let mut rows = Vec::new();
    for fold in &folds[left_out..] {
        let fold = inspection.fold_row(fold);
        rows.push(vec![
            fold.id,
            number(fold.line),
            number(fold.folded),
            number(fold.kept),
            fold.first_kept.unwrap_or_default(),
            fold.tokens_before.map(number).unwrap_or_default(),
        ]);
    }
    write_table(ui, &columns, &rows)?;
    write_left_out(ui, left_out)
}

fn write_models(ui: &Ui, inspection: &Inspection, most: usize) -> io::Result<()> {
    let columns = [
        Column::Path("model"),
        Column::Number("input"),
        Column::Number("output"),
        Column::Number("cache read"),
        Column::Number("cache write"),
        Column::Number("cost"),
    ];
    let mut models = inspection.model_rows();
    models.retain(|model| model.usage != Usage::default());
    let mut rows = Vec::new();
    for model in models.iter().take(most) {
        let usage = &model.usage;
        rows.push(vec![
            model.model.to_owned(),
            number(usage.input),
            number(usage.output),
            number(usage.cache_read),
            number(usage.cache_write),
            money(usage.cost),
        ]);
    }
    write_table(ui, &columns, &rows)?;
    write_left_out(ui, models.len() - rows.len())
}

fn write_kinds(ui: &Ui, inspection: &Inspection, most: usize) -> io::Result<()> {
    let columns =
        [Column::Text("bytes by kind"), Column::Number("lines"), Column::Number("size"), Column::Number("share")];
    let file_size = inspection.session.size().max(1);
    let mut rows = Vec::new();
    for kind in inspection.kind_rows().iter().take(most) {
        let share = format!("{:.0}%", 100.0 * kind.bytes as f64 / file_size as f64);
        rows.push(vec![kind.kind.name().to_owned(), number(kind.lines), size(kind.bytes), share]);
    }
    write_table(ui, &columns, &rows)
}

fn write_largest(ui: &Ui, inspection: &Inspection) -> io::Result<()> {
    let columns = [Column::Text("largest"), Column::Number("size"), Column::Prose("entry")];
    let session = inspection.session;
    let mut rows = Vec::new();
    for &entry in &inspection.overview.largest {
        let id = fit(&session.id(entry), SHORT_ID_COLUMNS);
        rows.push(vec![id, size(session.entry_size(entry)), session.view(entry).headline()]);
    }
    write_table(ui, &columns, &rows)
}

/// A table with no rows is left out.
fn write_table(ui: &Ui, columns: &[Column], rows: &[Vec<String>]) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(ui.stdout(), "\n{}", table(ui.screen(), columns, rows))
}

fn write_left_out(ui: &Ui, rows: usize) -> io::Result<()> {
    if rows == 0 {
        return Ok(());
    }
    let note = format!("… and {} more; --all lists them", number(rows));
    writeln!(ui.stdout(), "{}", ui.screen().paint(DIM, note))
}
