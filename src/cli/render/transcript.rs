//! Entries as a transcript in the terminal.

use std::borrow::Cow;
use std::io::{self, Write};

use anstyle::Style;
use pisess::words::{count, gist};
use pisess::{Kind, Part, View};
use rayon::prelude::*;
use serde_json::Value;

use super::{BLUE, CYAN, DIM, GREEN, MAGENTA, PLAIN, RED, YELLOW, fit, known_width, paint, safe, when, width};

const SHORT_LINES: usize = 8;
const SHORT_LINE_CHARS: usize = 240;

pub fn style_of(kind: Kind) -> Style {
    match kind {
        Kind::User => CYAN,
        Kind::Assistant => GREEN,
        Kind::ToolResult | Kind::Bash => BLUE,
        Kind::Compaction | Kind::Reset | Kind::BranchSummary => MAGENTA,
        Kind::CustomMessage | Kind::Aside | Kind::ContextEdit => YELLOW,
        _ => DIM,
    }
}

/// Such as `assistant: claude-opus-4-5` or `result: bash (failed)`.
pub fn title(view: &View) -> String {
    let subject = if view.subject.is_empty() { String::new() } else { format!(": {}", gist(&view.subject, 300)) };
    let failure = match view.failure.as_deref() {
        None => view.remark.map(|remark| format!(" ({remark})")).unwrap_or_default(),
        Some("") => " (failed)".to_owned(),
        Some(why) => format!(" (failed: {})", gist(why, 300)),
    };
    format!("{}{subject}{failure}", view.kind.name())
}

/// The start of a long text, and a line that says how much is left out.
pub fn shorten(text: &str, full: bool) -> Cow<'_, str> {
    if full {
        return text.into();
    }
    let total = memchr::memchr_iter(b'\n', text.trim_end().as_bytes()).count() + 1;
    let shown = if total > SHORT_LINES + 1 { SHORT_LINES } else { total };
    let cut = |line: &str| {
        line.char_indices().nth(SHORT_LINE_CHARS).map_or_else(|| line.to_owned(), |(at, _)| format!("{}…", &line[..at]))
    };
    let more = (shown < total).then(|| format!("… {}", count(total - shown, "more line")));
    text.lines().take(shown).map(cut).chain(more).collect::<Vec<_>>().join("\n").into()
}

pub fn arguments_text(arguments: &Value, full: bool) -> String {
    Part::arguments_text(arguments, |value| shorten(value, full).into_owned())
}

/// Safe lines of `text` after `margin`, wrapped if there is a terminal to wrap to.
pub fn push_block(out: &mut String, margin: &str, style: Style, text: &str) {
    let room = known_width().map(|width| width - textwrap::core::display_width(margin));
    for line in safe(text).trim_end().lines() {
        let mut push = |line: &str| {
            out.push_str(margin);
            if super::has_colour() {
                out.push_str(&paint(style, line))
            } else {
                out.push_str(line)
            }
            out.push('\n');
        };
        match room.filter(|&room| line.len() > room) {
            Some(room) => {
                textwrap::wrap(line, textwrap::Options::new(room).wrap_algorithm(textwrap::WrapAlgorithm::FirstFit))
                    .iter()
                    .for_each(|part| push(part))
            }
            None => push(line),
        }
    }
}

/// One entry of a transcript. `remark` follows its title.
pub fn entry(view: &View, remark: &str, full: bool) -> String {
    let style = if view.failure.is_some() { RED } else { style_of(view.kind) };
    let time = if view.kind == Kind::User { when(view.time) } else { String::new() };
    let details = [&fit(&view.id, 36), &time, remark]
        .into_iter()
        .filter(|detail| !detail.is_empty())
        .collect::<Vec<_>>()
        .join(" · ");
    let gap = if matches!(view.kind, Kind::ToolResult) { "" } else { "\n" };
    let title =
        fit(&title(view), if full { 1000 } else { width().saturating_sub(details.chars().count() + 4).max(20) });
    let mut out = format!("{gap}{}  {}\n", paint(style.bold(), format!("▌ {title}")), paint(DIM, details));
    for part in &view.parts {
        match part {
            Part::Text { text } if matches!(view.kind, Kind::User | Kind::Assistant) => {
                push_block(&mut out, "  ", PLAIN, text)
            }
            Part::Text { text } => push_block(&mut out, "  ", DIM, &shorten(text, full)),
            Part::Thinking { text } => push_block(&mut out, "  ┊ ", DIM.italic(), &shorten(text, full)),
            Part::Call { name, arguments, .. } => {
                push_block(&mut out, "  → ", BLUE, &gist(name, 200));
                push_block(&mut out, "    ", PLAIN, &arguments_text(arguments, full));
            }
            Part::Image { .. } => push_block(&mut out, "  ", DIM, &part.gist()),
        }
    }
    out
}

/// Renders `items` on every core and writes them in order, holding only a few at a time.
pub fn stream<T: Sync>(out: &mut impl Write, items: &[T], render: impl Fn(&T) -> String + Sync) -> io::Result<()> {
    for batch in items.chunks(2048) {
        batch.par_iter().map(&render).collect::<Vec<_>>().iter().try_for_each(|text| out.write_all(text.as_bytes()))?;
    }
    Ok(())
}
