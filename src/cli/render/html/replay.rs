//! A finished replay as a page, with each new reply beside the recorded one.

use std::io;

use askama::Template;
use pisess::replay::{ModelReport, Report, StepReport};
use pisess::{Session, View};

use super::{Page, diff, fill};
use crate::cli::render::parallel::write_each;
use crate::cli::ui::Ui;
use crate::cli::views::Length;
use crate::cli::views::hunk::{EntryPair, Hunk};
use crate::cli::views::replay::results::{model_name, percent_or_dash, totals, verdict};
use crate::words::count;

#[derive(Template)]
#[template(source = "<h2>{{ text }}</h2>", ext = "html")]
struct HeadingTemplate {
    text: String,
}

/// `replies` is the session that the replay wrote, if it wrote one.
pub fn write(ui: &Ui, report: &Report, replies: Option<&Session>) -> io::Result<()> {
    let models: Vec<&ModelReport> = report.models.iter().collect();
    let title = match replies.and_then(Session::name) {
        Some(name) => format!("Replay of {name}"),
        None => "Replay".to_owned(),
    };
    let new_replies = count(models.iter().map(|model| model.replies).sum(), "new reply");
    let lead = format!("{new_replies}, each to the right of the recorded one. No tool was run.");
    let page = Page { title, lead, tables: vec![totals(&models)], pictures: Vec::new() };
    page.write_start(ui)?;
    for model in models {
        write_each(ui, &model.steps, |step| section(replies, model, step))?;
    }
    page.write_end(ui)
}

fn section(replies: Option<&Session>, model: &ModelReport, step: &StepReport) -> String {
    let outcome = match &step.fault {
        Some(fault) => fault.message.clone(),
        None => format!("calls: {} · text: {}", verdict(step), percent_or_dash(step.similarity)),
    };
    let heading = HeadingTemplate { text: format!("Step {} · {} · {outcome}", step.step, model_name(model)) };
    let entries = EntryPair {
        left: find_entry(replies, step.recorded.as_deref()),
        right: find_entry(replies, step.reply.as_deref()),
    };
    fill(&heading) + &diff::section(&Hunk::between(entries, Length::Short))
}

fn find_entry(session: Option<&Session>, id: Option<&str>) -> Option<View> {
    let session = session?;
    let row = session.resolve(id?).ok()?;
    Some(session.view(row))
}
