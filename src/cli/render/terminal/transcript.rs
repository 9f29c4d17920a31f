//! Entries one after another, as `show` and `context` print them.

use std::io::{self, Write};

use anstyle::Style;
use pisess::{Kind, Part, View};
use textwrap::WrapAlgorithm;

use super::entry_style;
use crate::cli::render::parallel::{write_each, write_places};
use crate::cli::text::{fit, safe, safe_line};
use crate::cli::ui::style::{BLUE, BOLD, DIM, PLAIN};
use crate::cli::ui::{Screen, Ui};
use crate::cli::views::Length;
use crate::cli::views::context::ContextView;
use crate::cli::views::entry::{arguments_text, shorten, title};
use crate::cli::views::transcript::{ID_COLUMNS, Transcript};
use crate::words::gist;

/// The bar in front of a title, and the spaces on each side of the title.
const TITLE_MARGINS: usize = 4;
const FEWEST_TITLE_COLUMNS: usize = 20;
const FULL_TITLE_COLUMNS: usize = 1000;
const MOST_TOOL_NAME_CHARS: usize = 200;

pub fn write(ui: &Ui, transcript: &Transcript, length: Length) -> io::Result<()> {
    let screen = ui.screen();
    let session = transcript.session;
    writeln!(ui.stdout(), "{}", screen.paint(BOLD, fit(&transcript.title(), screen.width())))?;
    write_each(ui, &transcript.path, |&row| entry(screen, &session.view(row), &transcript.remark(row), length))
}

pub fn write_context(ui: &Ui, context: &ContextView, length: Length) -> io::Result<()> {
    let screen = ui.screen();
    writeln!(ui.stdout(), "{}", screen.paint(BOLD, safe_line(&context.heading())))?;
    write_places(ui, context.message_count(), |place| entry(screen, &context.message(place), "", length))
}

fn entry(screen: &Screen, view: &View, remark: &str, length: Length) -> String {
    let mut out = heading(screen, view, remark, length);
    for part in &view.parts {
        match part {
            Part::Text { text } if matches!(view.kind, Kind::User | Kind::Assistant) => {
                push_block(&mut out, screen, "  ", PLAIN, text);
            }
            Part::Text { text } => push_block(&mut out, screen, "  ", DIM, &shorten(text, length)),
            Part::Thinking { text } => push_block(&mut out, screen, "  ┊ ", DIM.italic(), &shorten(text, length)),
            Part::Call { name, arguments, .. } => {
                push_block(&mut out, screen, "  → ", BLUE, &gist(name, MOST_TOOL_NAME_CHARS));
                push_block(&mut out, screen, "    ", PLAIN, &arguments_text(arguments, length));
            }
            Part::Image { .. } => push_block(&mut out, screen, "  ", DIM, &part.gist()),
        }
    }
    out
}

/// The entry's title, followed by its id, the time if it is a prompt, and the remark.
fn heading(screen: &Screen, view: &View, remark: &str, length: Length) -> String {
    let id = fit(&view.id, ID_COLUMNS);
    let time = if view.kind == Kind::User { screen.local_time(view.time) } else { String::new() };
    let mut details = vec![id.as_str(), time.as_str(), remark];
    details.retain(|detail| !detail.is_empty());
    let details = details.join(" · ");

    let room = match length {
        Length::Full => FULL_TITLE_COLUMNS,
        Length::Short => {
            let taken = details.chars().count() + TITLE_MARGINS;
            screen.width().saturating_sub(taken).max(FEWEST_TITLE_COLUMNS)
        }
    };
    let title = screen.paint(entry_style(view).bold(), format!("▌ {}", fit(&title(view), room)));
    // A result stays close to the call that it answers.
    let blank_line = if view.kind == Kind::ToolResult { "" } else { "\n" };
    format!("{blank_line}{title}  {}\n", screen.paint(DIM, details))
}

/// Adds the safe lines of `text`, each after `margin`. They are wrapped if there is a width to wrap to.
fn push_block(out: &mut String, screen: &Screen, margin: &str, style: Style, text: &str) {
    let room = match screen.known_width() {
        Some(width) => width - textwrap::core::display_width(margin),
        None => Screen::ENDLESS_WIDTH,
    };
    for line in safe(text).trim_end().lines() {
        // A line has at least as many bytes as columns, so this spares most lines from being measured.
        if line.len() <= room {
            push_line(out, screen, margin, style, line);
            continue;
        }
        for part in textwrap::wrap(line, textwrap::Options::new(room).wrap_algorithm(WrapAlgorithm::FirstFit)) {
            push_line(out, screen, margin, style, &part);
        }
    }
}

fn push_line(out: &mut String, screen: &Screen, margin: &str, style: Style, line: &str) {
    out.push_str(margin);
    // Without colour, `paint` would only make a needless copy of each line.
    if screen.has_colour() {
        out.push_str(&screen.paint(style, line));
    } else {
        out.push_str(line);
    }
    out.push('\n');
}
