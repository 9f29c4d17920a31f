//! The body of an entry on a page, in the pieces that `blocks.html` draws.

use pisess::{Kind, Part, View};

use super::prose;
use crate::cli::views::Length;
use crate::cli::views::entry::{arguments_text, is_verbatim};
use crate::words::{count, size};

/// Longer output is cut unless `--full` is given.
const MOST_BYTES: usize = 100_000;
/// Output that reaches either of these starts out collapsed.
const COLLAPSE_AT_BYTES: usize = 400;
const COLLAPSE_AT_LINES: usize = 5;
/// The four types that providers take. None of them can hold a script, as SVG can.
const RASTER_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

pub enum HtmlBlock {
    /// HTML from `prose::to_html`.
    Prose(String),
    Output(String),
    Collapsed {
        summary: String,
        text: String,
    },
    /// A `data:` URL.
    Image(String),
}

/// The CSS class that gives an entry its colour.
pub fn class_of(view: &View) -> &'static str {
    if view.failure.is_some() {
        return "failed";
    }
    match view.kind {
        Kind::User => "user",
        Kind::Assistant => "assistant",
        Kind::ToolResult | Kind::Bash => "tool",
        Kind::Compaction | Kind::Reset | Kind::BranchSummary => "summary",
        _ => "minor",
    }
}

pub fn blocks_of(view: &View, length: Length) -> Vec<HtmlBlock> {
    view.parts.iter().map(|part| block_of(part, view.kind, length)).collect()
}

fn block_of(part: &Part, kind: Kind, length: Length) -> HtmlBlock {
    match part {
        Part::Text { text } => {
            if !is_verbatim(kind) {
                return HtmlBlock::Prose(prose::to_html(text));
            }
            let lines = text.lines().count();
            if text.len() < COLLAPSE_AT_BYTES && lines < COLLAPSE_AT_LINES {
                return HtmlBlock::Output(text.clone());
            }
            collapsed(format!("{}: {}", count(lines, "line"), part.gist()), text, length)
        }
        Part::Thinking { text } => collapsed(format!("thinking: {}", part.gist()), text, length),
        Part::Call { arguments, .. } => collapsed(part.gist(), &arguments_text(arguments, Length::Full), length),
        Part::Image { .. } => image_of(part).unwrap_or_else(|| HtmlBlock::Output(part.gist())),
    }
}

pub fn images_of(view: &View) -> Vec<HtmlBlock> {
    view.parts.iter().filter_map(image_of).collect()
}

/// `None` unless the part is an image that is safe to show.
fn image_of(part: &Part) -> Option<HtmlBlock> {
    let Part::Image { mime_type, data } = part else { return None };
    if !RASTER_TYPES.contains(&mime_type.as_str()) || !is_base64(data) {
        return None;
    }
    Some(HtmlBlock::Image(format!("data:{mime_type};base64,{data}")))
}

fn collapsed(summary: String, text: &str, length: Length) -> HtmlBlock {
    if length == Length::Short
        && let Some(end) = (MOST_BYTES..text.len()).find(|&at| text.is_char_boundary(at))
    {
        let left_out = size((text.len() - end) as u64);
        let text = format!("{}\n… {left_out} more; --full keeps it all", &text[..end]);
        return HtmlBlock::Collapsed { summary, text };
    }
    HtmlBlock::Collapsed { summary, text: text.to_owned() }
}

fn is_base64(data: &str) -> bool {
    data.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
}
