//! The report of a finished replay.

use std::io::{self, Write};
use std::path::Path;

use pisess::replay::{Mode, ModelReport};

use super::table::{Column, table};
use crate::cli::text::{open_in_pi, safe_line, safe_path, shell_path};
use crate::cli::ui::Ui;
use crate::cli::ui::style::BOLD;
use crate::cli::views::replay::results::{ReplayResults, cost, model_name, percent_or_dash, totals, verdict};
use crate::words::number;

pub fn write(ui: &Ui, results: &ReplayResults) -> io::Result<()> {
    let models = results.answering_models();
    let Some(output) = &results.report.output else { return Ok(()) };
    if models.is_empty() {
        return Ok(());
    }
    if let Mode::Prompt(_) = results.mode {
        note_costs(ui, &models, output);
        return Ok(());
    }

    for model in &models {
        write_steps(ui, model)?;
    }
    write_totals(ui, &models)?;
    let mut out = ui.stdout();
    writeln!(out, "The replies are in {}", safe_path(output))?;
    if let Some(diff) = results.suggested_diff() {
        let recorded = shell_path(Path::new(diff.recorded));
        writeln!(out, "Compare {}: pisess diff {} {recorded} {}", diff.subject, shell_path(output), diff.reply)?;
    }
    writeln!(out, "Go on in Pi: {}", open_in_pi(output))
}

/// With `--prompt`, standard output holds only the answers, so the rest goes to standard error.
fn note_costs(ui: &Ui, models: &[&ModelReport], output: &Path) {
    for model in models {
        let tokens = number(model.input.saturating_add(model.output));
        let saved = if model.steps[0].is_saved { ", saved earlier" } else { "" };
        ui.note(&format!("\n{}: {tokens} tokens, cost {}{saved}", model_name(model), cost(model)));
    }
    ui.note(&format!("Go on from here: {}", open_in_pi(output)));
}

fn write_steps(ui: &Ui, model: &ModelReport) -> io::Result<()> {
    let screen = ui.screen();
    let columns = [
        Column::Number("step"),
        Column::Text("calls"),
        Column::Number("text"),
        Column::Prose("recorded"),
        Column::Prose("new"),
    ];
    let mut rows = Vec::new();
    for step in &model.steps {
        let similarity = percent_or_dash(step.similarity);
        rows.push(vec![number(step.step), verdict(step), similarity, step.recorded_said.clone(), step.said.clone()]);
    }
    writeln!(ui.stdout(), "{}", screen.paint(BOLD, safe_line(&model_name(model))))?;
    writeln!(ui.stdout(), "{}\n", table(screen, &columns, &rows))
}

fn write_totals(ui: &Ui, models: &[&ModelReport]) -> io::Result<()> {
    let totals = totals(models);
    let Some((titles, rows)) = totals.split_first() else { return Ok(()) };
    let mut columns = vec![Column::Text(&titles[0])];
    // Models are told apart by the end of their names, so that is the part to keep.
    for name in &titles[1..] {
        columns.push(Column::Path(name));
    }
    writeln!(ui.stdout(), "{}\n", table(ui.screen(), &columns, rows))
}
