//! A diff as Markdown.

use std::io::{self, Write};

use pisess::diff::Change;

use super::escape::{fenced, inline, table_row};
use crate::cli::render::parallel::write_each;
use crate::cli::ui::Ui;
use crate::cli::views::diff::DiffView;
use crate::cli::views::entry::title;
use crate::cli::views::hunk::{Hunk, HunkLine, TextLine};

pub fn write(ui: &Ui, view: &DiffView) -> io::Result<()> {
    let mut out = ui.stdout();
    writeln!(out, "{}\n", inline(&view.parting()))?;
    let titles = [String::new(), view.name_of(&view.diff.left), view.name_of(&view.diff.right)];
    writeln!(out, "{}", table_row(&titles))?;
    writeln!(out, "| --- | --- | --- |")?;
    for row in view.figures() {
        writeln!(out, "{}", table_row(&row))?;
    }
    writeln!(out)?;
    write_each(ui, view.steps, |&step| section(&view.hunk(step)))
}

fn section(hunk: &Hunk) -> String {
    let mut body = String::new();
    for line in &hunk.lines {
        body += &match line {
            HunkLine::Gap(gap) => format!("  … {gap}\n"),
            HunkLine::Text(line) => patch_lines(line),
        };
    }
    if hunk.entries.is_empty() {
        return format!("*{}*\n\n", body.trim());
    }

    let mut titles = Vec::new();
    if let Some(left) = &hunk.entries.left {
        titles.push(format!("− {} {}", title(left), left.id));
    }
    if let Some(right) = &hunk.entries.right {
        titles.push(format!("+ {} {}", title(right), right.id));
    }
    let mut section = format!("**{}**\n\n", inline(&titles.join("  ")));
    if !body.is_empty() {
        section += &fenced(&body, "diff");
    }
    section
}

/// A patch cannot mark words, so a line in which some change is given twice: as it was, and as it is.
fn patch_lines(line: &TextLine) -> String {
    let old: String = line.without(Change::Added).map(|span| span.text.as_str()).collect();
    let new: String = line.without(Change::Removed).map(|span| span.text.as_str()).collect();
    match line.side() {
        Change::Removed => format!("- {old}\n"),
        Change::Added => format!("+ {new}\n"),
        Change::Same if old == new => format!("  {old}\n"),
        Change::Same => format!("- {old}\n+ {new}\n"),
    }
}
