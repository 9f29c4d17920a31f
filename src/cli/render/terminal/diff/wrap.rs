//! Painting and wrapping one line of a hunk.

use anstyle::Style;
use pisess::diff::{Change, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::cli::text::safe_line;
use crate::cli::ui::Screen;
use crate::cli::ui::style::{GREEN, PLAIN, RED};
use crate::cli::views::hunk::TextLine;

/// Painted text that fits on one row of the screen.
#[derive(Clone, Default)]
pub struct PaintedRow {
    pub text: String,
    /// The columns that it takes, which cannot be measured once it holds escape codes.
    pub width: usize,
}

/// Lays out `spans`, which are all or some of those in `line`, in rows no wider than `room`.
pub fn wrap<'a>(
    screen: &Screen,
    line: &TextLine,
    spans: impl IntoIterator<Item = &'a Span>,
    room: usize,
) -> Vec<PaintedRow> {
    let is_mixed = line.is_mixed();
    let mut wrapper = Wrapper { screen, room, full_rows: Vec::new(), row: PaintedRow::default(), run: String::new() };
    for span in spans {
        if span.text.is_empty() {
            continue;
        }
        if is_mixed {
            wrapper.add(word_style(span.change), &marked_words(screen, span));
        } else {
            wrapper.add(line_style(span.change), &safe_line(&span.text));
        }
    }
    wrapper.finish()
}

/// The style of a line that is wholly removed, added or the same.
fn line_style(change: Change) -> Style {
    match change {
        Change::Same => PLAIN,
        Change::Removed => RED,
        Change::Added => GREEN,
    }
}

/// The style of some words within a line.
fn word_style(change: Change) -> Style {
    match change {
        Change::Same => PLAIN,
        Change::Removed => RED.strikethrough(),
        Change::Added => GREEN.underline(),
    }
}

/// Without colour, brackets mark the words that change.
fn marked_words(screen: &Screen, span: &Span) -> String {
    let words = safe_line(&span.text);
    if screen.has_colour() {
        return words;
    }
    match span.change {
        Change::Same => words,
        Change::Removed => format!("[-{words}-]"),
        Change::Added => format!("{{+{words}+}}"),
    }
}

struct Wrapper<'a> {
    screen: &'a Screen,
    room: usize,
    full_rows: Vec<PaintedRow>,
    row: PaintedRow,
    /// The end of `row`, which waits to be painted in one piece. The row's width counts it already.
    run: String,
}

impl Wrapper<'_> {
    fn add(&mut self, style: Style, text: &str) {
        for word in text.split_inclusive(' ') {
            if word.width() <= self.room / 2 {
                self.add_unbroken(style, word);
                continue;
            }
            // A long word may break anywhere, since moving all of it down could leave most of a row empty.
            for grapheme in word.graphemes(true) {
                self.add_unbroken(style, grapheme);
            }
        }
        self.paint_run(style);
    }

    fn add_unbroken(&mut self, style: Style, piece: &str) {
        let width = piece.width();
        if self.row.width + width > self.room {
            self.paint_run(style);
            self.full_rows.push(std::mem::take(&mut self.row));
        }
        self.run += piece;
        self.row.width += width;
    }

    fn paint_run(&mut self, style: Style) {
        self.row.text += &self.screen.paint(style, &self.run);
        self.run.clear();
    }

    fn finish(mut self) -> Vec<PaintedRow> {
        self.full_rows.push(self.row);
        self.full_rows
    }
}
