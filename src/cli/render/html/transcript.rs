//! A transcript as a page.

use std::io::{self, Write};

use askama::Template;
use pisess::{RowId, View};

use super::blocks::{HtmlBlock, blocks_of, class_of};
use super::picture::{Picture, Stretch};
use super::{Page, fill};
use crate::cli::render::parallel::write_each;
use crate::cli::ui::{Screen, Ui};
use crate::cli::views::Length;
use crate::cli::views::entry::title;
use crate::cli::views::transcript::Transcript;
use crate::words::count;

#[derive(Template)]
#[template(path = "entry.html")]
struct EntryTemplate<'a> {
    view: &'a View,
    remark: String,
    time: String,
    blocks: Vec<HtmlBlock>,
}

pub fn write(ui: &Ui, transcript: &Transcript, length: Length) -> io::Result<()> {
    let screen = ui.screen();
    let session = transcript.session;
    let path = &transcript.path;
    let header = session.header();
    let whole_path = Stretch { rows: path, class: "right", anchor_prefix: Some("") };
    let page = Page {
        title: transcript.title(),
        lead: format!("{} · {} · {}", screen.local_time(header.created), header.cwd, count(path.len(), "entry")),
        tables: Vec::new(),
        pictures: vec![Picture::of(session, &[whole_path])],
    };
    page.write_start(ui)?;

    let mut out = ui.stdout();
    let (folded, rest) = path.split_at(folded_at_start(transcript));
    if !folded.is_empty() {
        let summary = format!("{} folded: the model gets a summary in their place", count(folded.len(), "entry"));
        write!(out, "<details class=\"fold\"><summary>{summary}</summary>")?;
        write_each(ui, folded, |&row| entry(screen, transcript, row, length))?;
        write!(out, "</details>")?;
    }
    write_each(ui, rest, |&row| entry(screen, transcript, row, length))?;
    page.write_end(ui)
}

/// How many entries start out hidden: all before the first message that the model still gets, if any is folded.
fn folded_at_start(transcript: &Transcript) -> usize {
    let mut has_folded = false;
    for (place, &row) in transcript.path.iter().enumerate() {
        if transcript.is_folded(row) {
            has_folded = true;
        } else if transcript.session.kind(row).is_spoken() {
            return if has_folded { place } else { 0 };
        }
    }
    0
}

fn entry(screen: &Screen, transcript: &Transcript, row: RowId, length: Length) -> String {
    let view = transcript.session.view(row);
    fill(&EntryTemplate {
        view: &view,
        remark: transcript.remark(row),
        time: screen.local_time(view.time),
        blocks: blocks_of(&view, length),
    })
}
