//! A finished replay, in the terminal or as a page.

use std::collections::BTreeMap;
use std::io::Write;

use pisess::Session;
use pisess::replay::{Mode, ModelReport, Report, StepReport};
use pisess::words::{count, number};

use crate::cli::app::{App, Outcome};
use crate::cli::fork::open_in_pi;
use crate::cli::html::{self, Page};
use crate::cli::render::changes::Hunk;
use crate::cli::render::table::{Column, headed, table};
use crate::cli::render::transcript::stream;
use crate::cli::render::{self, BOLD, money, paint, quoted};

fn percent(share: Option<f64>) -> String {
    share.map_or("–".to_owned(), |share| format!("{:.0}%", 100.0 * share))
}

fn verdict(step: &StepReport) -> String {
    let calls = match (step.same_tools, step.same_arguments) {
        _ if step.fault.is_some() => "failed",
        (_, Some(true)) => "same",
        (Some(true), _) => "other arguments",
        (Some(false), _) => "other tools",
        _ => "–",
    };
    format!(
        "{calls}{}{}",
        if step.divergences > 0 { ", diverged" } else { "" },
        if step.is_cut_off { ", cut off" } else { "" }
    )
}

fn name_of(model: &ModelReport) -> String {
    if model.thinking == "off" { model.model.clone() } else { format!("{}:{}", model.model, model.thinking) }
}

/// A column for each model, under a row of their names.
fn totals(models: &[&ModelReport]) -> Vec<Vec<String>> {
    let unless_zero = |value: usize| if value == 0 { "–".to_owned() } else { number(value) };
    let column = |model: &&ModelReport| {
        [
            ("", name_of(model)),
            ("replies", number(model.replies)),
            ("failed steps", unless_zero(model.failed)),
            ("same tools", percent(model.tool_agreement)),
            ("same arguments", percent(model.agreement)),
            ("text similarity", percent(model.similarity)),
            ("divergences", unless_zero(model.divergences)),
            ("tokens in", number(model.input)),
            ("tokens out", number(model.output)),
            ("cost", model.cost.map_or("unknown".to_owned(), money)),
            ("recorded cost", model.recorded_cost.map_or("–".to_owned(), money)),
            (
                "median latency",
                model.latency_ms.map_or("–".to_owned(), |millis| format!("{:.1} s", millis as f64 / 1000.0)),
            ),
        ]
    };
    let columns: Vec<_> = models.iter().map(column).collect();
    let row = |at: usize| {
        [columns[0][at].0.to_owned()].into_iter().chain(columns.iter().map(|column| column[at].1.clone())).collect()
    };
    let rows = (0..columns.first().map_or(0, |column| column.len())).map(row);
    rows.filter(|row: &Vec<String>| row[1..].iter().any(|cell| cell != "–")).collect()
}

/// Says on standard error what went wrong, each cause once.
pub fn complain(report: &Report) {
    for model in &report.models {
        let mut steps_by_message: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (step, fault) in model.steps.iter().filter_map(|step| Some((step.step, step.fault.as_ref()?))) {
            if model.stopped.as_ref().is_none_or(|stopped| !stopped.message.ends_with(&fault.message)) {
                steps_by_message.entry(&fault.message).or_default().push(step);
            }
        }
        for (message, steps) in steps_by_message.iter().take(5) {
            let more = if steps.len() > 1 { format!(" and {} more", steps.len() - 1) } else { String::new() };
            render::complain(&format!("{}, step {}{more}: {message}", model.model, steps[0]));
        }
        model.stopped.iter().for_each(|fault| render::complain(&format!("{}: {}", model.model, fault.message)));
    }
}

fn answered(report: &Report) -> Vec<&ModelReport> {
    report.models.iter().filter(|model| model.replies > 0).collect()
}

pub fn terminal(app: &mut App, report: &Report, mode: &Mode, recorded_end: &str) -> Outcome {
    let models = answered(report);
    let Some(output) = report.output.as_ref().filter(|_| !models.is_empty()) else { return Ok(()) };
    if let Mode::Prompt(_) = mode {
        for model in models {
            let (tokens, cost) =
                (number(model.input.saturating_add(model.output)), model.cost.map_or("unknown".to_owned(), money));
            let saved = if model.steps[0].is_saved { ", saved earlier" } else { "" };
            render::note(&format!("\n{}: {tokens} tokens, cost {cost}{saved}", name_of(model)));
        }
        render::note(&format!("Go on from here: {}", open_in_pi(output)));
        return Ok(());
    }
    for model in &models {
        let row = |step: &StepReport| {
            vec![
                number(step.step),
                verdict(step),
                percent(step.similarity),
                step.recorded_said.clone(),
                step.said.clone(),
            ]
        };
        let columns = [
            Column::Number("step"),
            Column::Text("calls"),
            Column::Number("text"),
            Column::Prose("recorded"),
            Column::Prose("new"),
        ];
        let rows: Vec<_> = model.steps.iter().map(row).collect();
        writeln!(app.out, "{}\n{}\n", paint(BOLD, render::line(&name_of(model))), table(&columns, &rows))?;
    }
    if let Some((titles, rows)) = totals(&models).split_first() {
        let columns: Vec<Column> =
            (0..titles.len()).map(|at| if at == 0 { Column::Text("") } else { Column::Path("") }).collect();
        writeln!(app.out, "{}\n", headed(&titles.iter().map(String::as_str).collect::<Vec<_>>(), &columns, rows))?;
    }
    writeln!(app.out, "The replies are in {}", render::path(output))?;
    let replies = || models.iter().flat_map(|model| &model.steps).filter(|step| step.reply.is_some());
    let telling =
        replies().find(|step| *mode == Mode::Step && step.same_arguments == Some(false)).or(replies().next_back());
    if let Some(StepReport { step, recorded, reply: Some(reply), .. }) = telling {
        let (which, left) = match recorded.as_deref().filter(|_| *mode == Mode::Step) {
            Some(recorded) => (format!("step {step}"), recorded),
            None => ("the runs".to_owned(), recorded_end),
        };
        writeln!(app.out, "Compare {which}: pisess diff {} {} {reply}", quoted(output), quoted(left.as_ref()))?;
    }
    Ok(writeln!(app.out, "Go on in Pi: {}", open_in_pi(output))?)
}

pub fn page(app: &mut App, report: &Report) -> Outcome {
    let session = report.output.as_ref().map(Session::open).transpose()?;
    let view = |id: &Option<String>| {
        session.as_ref().and_then(|session| Some(session.view(session.resolve(id.as_ref()?).ok()?)))
    };
    let replies = report.models.iter().map(|model| model.replies).sum();
    let lead = format!("{}, each to the right of the recorded one. No tool was run.", count(replies, "new reply"));
    let title =
        session.as_ref().and_then(Session::name).map_or("Replay".to_owned(), |name| format!("Replay of {name}"));
    let steps: Vec<_> =
        report.models.iter().flat_map(|model| model.steps.iter().map(move |step| (model, step))).collect();
    let section = |&(model, step): &(&ModelReport, &StepReport)| {
        let outcome = step.fault.as_ref().map_or_else(
            || format!("calls: {} · text: {}", verdict(step), percent(step.similarity)),
            |fault| fault.message.clone(),
        );
        let heading = html::heading(&format!("Step {} · {} · {outcome}", step.step, name_of(model)));
        let sides = (view(&step.recorded), view(&step.reply));
        heading + &html::hunk(&Hunk::between(sides.0, sides.1, false))
    };
    let page = Page { title, lead, tables: vec![totals(&report.models.iter().collect::<Vec<_>>())], ..Page::default() };
    Ok(page.write(&mut app.out, |out| stream(out, &steps, section))?)
}
