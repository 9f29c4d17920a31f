//! A hunk in two columns.

use anstyle::Style;
use pisess::View;
use pisess::diff::Change;
use unicode_width::UnicodeWidthStr;

use super::heading;
use super::wrap::{PaintedRow, wrap};
use crate::cli::text::pad;
use crate::cli::ui::Screen;
use crate::cli::ui::style::{DIM, GREEN, RED};
use crate::cli::views::hunk::{Hunk, HunkLine};

const DIVIDER: &str = " │ ";

pub fn draw(screen: &Screen, hunk: &Hunk) -> String {
    let room = (screen.width() - DIVIDER.width()) / 2;
    let divider = screen.paint(DIM, DIVIDER);
    let mut columns = TwoColumns { room, divider, left: Vec::new(), right: Vec::new(), out: String::new() };
    if !hunk.entries.is_empty() {
        let left = heading_row(screen, RED, hunk.entries.left.as_ref(), room);
        let right = heading_row(screen, GREEN, hunk.entries.right.as_ref(), room);
        columns.add(Change::Same, vec![left], vec![right]);
    }

    // A gap has no side of its own, so it goes on the side of the line before it.
    let mut side = Change::Same;
    for line in &hunk.lines {
        match line {
            HunkLine::Gap(gap) => {
                let text = format!("… {gap}");
                let row = PaintedRow { width: text.width(), text: screen.paint(DIM, text) };
                columns.add(side, vec![row.clone()], vec![row]);
            }
            HunkLine::Text(line) => {
                side = line.side();
                let left = wrap(screen, line, line.without(Change::Added), room);
                let right = wrap(screen, line, line.without(Change::Removed), room);
                columns.add(side, left, right);
            }
        }
    }
    columns.draw_waiting_rows();
    columns.out
}

fn heading_row(screen: &Screen, style: Style, view: Option<&View>, room: usize) -> PaintedRow {
    let text = view.map(|view| heading(view, room)).unwrap_or_default();
    PaintedRow { text: screen.paint(style.bold(), pad(&text, room)), width: room }
}

struct TwoColumns {
    /// The width of each column.
    room: usize,
    divider: String,
    /// Rows that are on one side only wait in these, so that a removal and what replaced it are drawn side by side.
    left: Vec<PaintedRow>,
    right: Vec<PaintedRow>,
    out: String,
}

impl TwoColumns {
    /// Adds the rows of one line, to the column that `side` names or to both.
    fn add(&mut self, side: Change, left: Vec<PaintedRow>, right: Vec<PaintedRow>) {
        match side {
            Change::Removed => self.left.extend(left),
            Change::Added => self.right.extend(right),
            Change::Same => {
                self.draw_waiting_rows();
                self.left = left;
                self.right = right;
                self.draw_waiting_rows();
            }
        }
    }

    fn draw_waiting_rows(&mut self) {
        let height = self.left.len().max(self.right.len());
        self.left.resize(height, PaintedRow::default());
        self.right.resize(height, PaintedRow::default());
        for (left, right) in self.left.drain(..).zip(self.right.drain(..)) {
            let padding = " ".repeat(self.room.saturating_sub(left.width));
            let row = format!("{}{padding}{}{}", left.text, self.divider, right.text);
            self.out += row.trim_end();
            self.out.push('\n');
        }
    }
}
