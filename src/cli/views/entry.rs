//! The words for one entry that all formats share.

use std::borrow::Cow;

use pisess::{Kind, Part, View};
use serde_json::Value;

use super::Length;
use crate::words::{count, gist};

const MOST_LINES: usize = 8;
const MOST_CHARS_PER_LINE: usize = 240;
const MOST_CHARS_IN_TITLE_PART: usize = 300;

/// Such as `assistant: claude-opus-4-5` or `result: bash (failed)`.
pub fn title(view: &View) -> String {
    let mut title = view.kind.name().to_owned();
    if !view.subject.is_empty() {
        title += ": ";
        title += &gist(&view.subject, MOST_CHARS_IN_TITLE_PART);
    }
    match view.failure.as_deref() {
        Some("") => title += " (failed)",
        Some(why) => title += &format!(" (failed: {})", gist(why, MOST_CHARS_IN_TITLE_PART)),
        None => {
            if let Some(remark) = view.remark {
                title += &format!(" ({remark})");
            }
        }
    }
    title
}

/// Whether a document shows this kind of entry's text exactly as it is. Other text is taken for Markdown.
pub fn is_verbatim(kind: Kind) -> bool {
    matches!(kind, Kind::ToolResult | Kind::Bash | Kind::System)
}

/// The start of a long text, and a line that says how much is left out.
pub fn shorten(text: &str, length: Length) -> Cow<'_, str> {
    if length == Length::Full {
        return text.into();
    }
    let total = memchr::memchr_iter(b'\n', text.trim_end().as_bytes()).count() + 1;
    // Leaving out a single line would save nothing, since the note takes a line itself.
    let shown = if total > MOST_LINES + 1 { MOST_LINES } else { total };
    let mut lines: Vec<Cow<str>> = text.lines().take(shown).map(shorten_line).collect();
    if shown < total {
        lines.push(format!("… {}", count(total - shown, "more line")).into());
    }
    lines.join("\n").into()
}

fn shorten_line(line: &str) -> Cow<'_, str> {
    match line.char_indices().nth(MOST_CHARS_PER_LINE) {
        Some((end, _)) => format!("{}…", &line[..end]).into(),
        None => line.into(),
    }
}

/// The arguments of a call, with each value shortened on its own.
pub fn arguments_text(arguments: &Value, length: Length) -> String {
    Part::arguments_text(arguments, |value| shorten(value, length).into_owned())
}
