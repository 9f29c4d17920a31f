//! Cutting and padding text to a number of terminal columns.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::safe_line;

/// No character that takes a column needs more bytes than this, unless it carries a pile of accents.
const MOST_BYTES_PER_COLUMN: usize = 32;

/// Safe text on one line, cut to at most `columns` with an ellipsis.
pub fn fit(text: &str, columns: usize) -> String {
    // The text may be megabytes long, so only the part that could show, and one character more, is made safe.
    let mut end = text.len().min(MOST_BYTES_PER_COLUMN * columns + size_of::<char>());
    while !text.is_char_boundary(end) {
        end -= 1;
    }
    let mut line = safe_line(&text[..end]);
    if line.len() > columns && line.width() > columns {
        let kept = bytes_that_fit(line.graphemes(true), columns.saturating_sub(1));
        line.truncate(kept);
        line.push('…');
    }
    line
}

/// Like `fit`, but it keeps the end of the text.
pub fn fit_end(text: &str, columns: usize) -> String {
    let line = safe_line(text);
    if line.width() <= columns {
        return line;
    }
    let kept = bytes_that_fit(line.graphemes(true).rev(), columns.saturating_sub(1));
    format!("…{}", &line[line.len() - kept..])
}

/// The length in bytes of as many graphemes as fit in `columns`.
fn bytes_that_fit<'a>(graphemes: impl Iterator<Item = &'a str>, columns: usize) -> usize {
    let mut width = 0;
    let mut bytes = 0;
    for grapheme in graphemes {
        width += grapheme.width();
        if width > columns {
            break;
        }
        bytes += grapheme.len();
    }
    bytes
}

/// Adds spaces until the text takes at least `columns`.
pub fn pad(text: &str, columns: usize) -> String {
    format!("{text}{}", " ".repeat(columns.saturating_sub(text.width())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_are_cut_whole() {
        assert_eq!(fit("修复测试", 8), "修复测试");
        assert_eq!(fit("修复测试", 6), "修复…");
        assert_eq!(fit_end("修复测试", 7), "…复测试");
        assert_eq!(fit("a👨‍👩‍👧bc", 4), "a👨‍👩‍👧…");
    }
}
