//! A diff in the terminal, unified or in two columns.

use std::io::{self, Write};

use anstyle::Style;
use pisess::View;
use pisess::diff::{Change, Diff, Span, Step};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::{figures, name_of, parting};
use crate::cli::render::changes::{Hunk, Line};
use crate::cli::render::table::{Column, headed};
use crate::cli::render::transcript::{stream, title};
use crate::cli::render::{
    self, BOLD, DIM, GREEN, PLAIN, RED, YELLOW, fit, hang, has_colour, known_width, pad, paint, width,
};

pub fn write(out: &mut impl Write, diff: &Diff, steps: &[Step], side_by_side: bool, full: bool) -> io::Result<()> {
    writeln!(out, "{}", paint(BOLD, hang("", &render::line(&parting(diff)))))?;
    if let Some(base) = diff.left.base {
        writeln!(out, "{}", paint(DIM, fit(&diff.left.session.view(base).headline(), width())))?;
    }
    let (left, right) = (format!("- {}", name_of(diff, &diff.left)), format!("+ {}", name_of(diff, &diff.right)));
    let rows: Vec<Vec<String>> = figures(diff).into_iter().map(Vec::from).collect();
    writeln!(
        out,
        "\n{}",
        headed(&["", &left, &right], &[Column::Text(""), Column::Prose(""), Column::Prose("")], &rows)
    )?;
    stream(out, steps, |&step| {
        let hunk = Hunk::of(diff, step, full);
        format!("\n{}", if side_by_side { columns(&hunk) } else { unified(&hunk) })
    })
}

fn style_of(change: Change) -> Style {
    match change {
        Change::Same => PLAIN,
        Change::Removed => RED,
        Change::Added => GREEN,
    }
}

fn heading(view: &View, room: usize) -> String {
    let id = fit(&view.id, room / 3);
    format!("{}  {id}", fit(&title(view), room - id.width() - 2))
}

/// Spans as rows no wider than `room`, each beside its width. Without colour, brackets mark the words that change.
fn wrap<'a>(spans: impl Iterator<Item = &'a Span>, is_mixed: bool, room: usize) -> Vec<(String, usize)> {
    let mut rows = vec![(String::new(), 0)];
    for span in spans.filter(|span| !span.text.is_empty()) {
        let text = match (span.change, render::line(&span.text)) {
            (Change::Removed, text) if is_mixed && !has_colour() => format!("[-{text}-]"),
            (Change::Added, text) if is_mixed && !has_colour() => format!("{{+{text}+}}"),
            (_, text) => text,
        };
        let style = match span.change {
            Change::Removed if is_mixed => RED.strikethrough(),
            Change::Added if is_mixed => GREEN.underline(),
            change => style_of(change),
        };
        let mut run = String::new();
        for word in text.split_inclusive(' ') {
            let pieces: Vec<&str> = if word.width() > room / 2 { word.graphemes(true).collect() } else { vec![word] };
            for piece in pieces {
                let last = rows.len() - 1;
                if rows[last].1 + piece.width() > room {
                    rows[last].0 += &paint(style, std::mem::take(&mut run));
                    rows.push((String::new(), 0));
                }
                run += piece;
                rows.last_mut().into_iter().for_each(|(_, used)| *used += piece.width());
            }
        }
        rows.last_mut().into_iter().for_each(|(row, _)| *row += &paint(style, &run));
    }
    rows
}

fn unified(hunk: &Hunk) -> String {
    let mut out = String::new();
    for (sign, style, view) in [("-", RED, &hunk.left), ("+", GREEN, &hunk.right)] {
        view.iter()
            .for_each(|view| out += &(paint(style.bold(), format!("{sign} {}", heading(view, width() - 2))) + "\n"));
    }
    for line in &hunk.lines {
        let spans = match line {
            Line::Text(spans) => spans,
            Line::Gap(gap) => {
                out += &(paint(DIM, format!("    … {gap}")) + "\n");
                continue;
            }
        };
        let is_mixed = spans.iter().any(|span| span.change != Line::side(spans));
        let sign = match Line::side(spans) {
            Change::Removed => paint(RED, "-"),
            Change::Added => paint(GREEN, "+"),
            Change::Same => paint(YELLOW, if is_mixed { "~" } else { " " }),
        };
        let room = known_width().map_or(usize::MAX / 2, |width| width - 4);
        wrap(spans.iter(), is_mixed, room).iter().for_each(|(row, _)| out += &format!("{sign}   {row}\n"));
    }
    out
}

fn columns(hunk: &Hunk) -> String {
    let room = (width() - 3) / 2;
    let head = |style: Style, view: &Option<View>| {
        paint(style.bold(), pad(&view.as_ref().map(|view| heading(view, room)).unwrap_or_default(), room))
    };
    let divider = paint(DIM, " │ ");
    let mut out = match (&hunk.left, &hunk.right) {
        (None, None) => String::new(),
        _ => format!("{}{divider}{}", head(RED, &hunk.left), head(GREEN, &hunk.right)).trim_end().to_owned() + "\n",
    };
    // Lines that are on one side only wait, so that a removal and what replaced it share their rows.
    let (mut lefts, mut rights) = (Vec::new(), Vec::new());
    let mut flush = |lefts: &mut Vec<(String, usize)>, rights: &mut Vec<(String, usize)>| {
        let height = lefts.len().max(rights.len());
        lefts.resize(height, Default::default());
        rights.resize(height, Default::default());
        for ((left, used), (right, _)) in lefts.drain(..).zip(rights.drain(..)) {
            out += format!("{left}{}{divider}{right}", " ".repeat(room.saturating_sub(used))).trim_end();
            out.push('\n');
        }
    };
    let mut last_side = Change::Same;
    for line in &hunk.lines {
        let (side, left, right) = match line {
            Line::Gap(gap) => {
                let row = vec![(paint(DIM, format!("… {gap}")), gap.width() + 2)];
                (last_side, row.clone(), row)
            }
            Line::Text(spans) => {
                let is_mixed = spans.iter().any(|span| span.change != Line::side(spans));
                let without = |side: Change| wrap(spans.iter().filter(|span| span.change != side), is_mixed, room);
                (Line::side(spans), without(Change::Added), without(Change::Removed))
            }
        };
        if side == Change::Same {
            flush(&mut lefts, &mut rights);
        }
        lefts.extend(left.into_iter().filter(|_| side != Change::Added));
        rights.extend(right.into_iter().filter(|_| side != Change::Removed));
        if side == Change::Same {
            flush(&mut lefts, &mut rights);
        }
        last_side = side;
    }
    flush(&mut lefts, &mut rights);
    out
}
