//! A hunk in one column, with a sign in front of each row.

use pisess::diff::Change;

use super::heading;
use super::wrap::wrap;
use crate::cli::ui::Screen;
use crate::cli::ui::style::{DIM, GREEN, RED, YELLOW};
use crate::cli::views::hunk::{Hunk, HunkLine, TextLine};

/// The columns that the sign and the spaces after it take, in front of a heading and in front of text.
const HEADING_MARGIN: usize = 2;
const TEXT_MARGIN: usize = 4;

pub fn draw(screen: &Screen, hunk: &Hunk) -> String {
    let mut out = String::new();
    let heading_room = screen.width() - HEADING_MARGIN;
    if let Some(left) = &hunk.entries.left {
        out += &screen.paint(RED.bold(), format!("- {}", heading(left, heading_room)));
        out.push('\n');
    }
    if let Some(right) = &hunk.entries.right {
        out += &screen.paint(GREEN.bold(), format!("+ {}", heading(right, heading_room)));
        out.push('\n');
    }

    let text_room = match screen.known_width() {
        Some(width) => width - TEXT_MARGIN,
        None => Screen::ENDLESS_WIDTH,
    };
    for line in &hunk.lines {
        match line {
            HunkLine::Gap(gap) => {
                out += &screen.paint(DIM, format!("    … {gap}"));
                out.push('\n');
            }
            HunkLine::Text(line) => {
                let sign = sign(screen, line);
                for row in wrap(screen, line, &line.spans, text_room) {
                    out += &format!("{sign}   {}\n", row.text);
                }
            }
        }
    }
    out
}

fn sign(screen: &Screen, line: &TextLine) -> String {
    match line.side() {
        Change::Removed => screen.paint(RED, "-"),
        Change::Added => screen.paint(GREEN, "+"),
        Change::Same if line.is_mixed() => screen.paint(YELLOW, "~"),
        Change::Same => screen.paint(YELLOW, " "),
    }
}
