//! Turning results into text. Whatever comes from a session goes through `safe` or `fit` first.

pub mod changes;
pub mod ci;
pub mod health;
pub mod markdown;
pub mod table;
pub mod transcript;

use std::borrow::Cow;
use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::sync::LazyLock;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use pisess::{json, words};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const BLUE: Style = AnsiColor::Blue.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();
pub const MAGENTA: Style = AnsiColor::Magenta.on_default();

pub fn has_colour() -> bool {
    static CHOICE: LazyLock<ColorChoice> = LazyLock::new(|| AutoStream::choice(&std::io::stdout()));
    *CHOICE != ColorChoice::Never
}

pub fn paint(style: Style, text: impl Display) -> String {
    if has_colour() { format!("{style}{text}{style:#}") } else { text.to_string() }
}

/// The terminal's width, if the output goes to one or `COLUMNS` says.
pub fn known_width() -> Option<usize> {
    static WIDTH: LazyLock<Option<usize>> = LazyLock::new(|| {
        let measured = || terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0.into());
        std::env::var("COLUMNS")
            .ok()
            .and_then(|columns| columns.parse().ok())
            .or_else(measured)
            .map(|width: usize| width.clamp(40, 1000))
    });
    *WIDTH
}

pub fn width() -> usize {
    known_width().unwrap_or(120)
}

/// Characters that a terminal would act on, that reorder the text around them, or that XML cannot hold.
fn is_active(c: char) -> bool {
    (c.is_control() && c != '\n')
        || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
        || matches!(c, '\u{FFFE}' | '\u{FFFF}')
}

/// Text that only shows: control characters become their pictures. Line feeds stay.
pub fn safe(text: &str) -> Cow<'_, str> {
    let is_suspect = |byte: u8| (byte < b' ' && byte != b'\n') | matches!(byte, 0x7F | 0xC2 | 0xE2 | 0xEF | 0xF4);
    if !text.bytes().fold(false, |any, byte| any | is_suspect(byte)) {
        return text.into();
    }
    let text = json::readable(text).replace("\r\n", "\n").replace('\t', "    ");
    let picture = |c: char| if c < ' ' { char::from_u32(0x2400 + u32::from(c)).unwrap_or(c) } else { '\u{FFFD}' };
    text.chars().map(|c| if is_active(c) { picture(c) } else { c }).collect()
}

/// Safe text on one line.
pub fn line(text: &str) -> String {
    safe(text).replace('\n', "␊")
}

/// Safe text on one line, cut to at most `columns` with an ellipsis.
pub fn fit(text: &str, columns: usize) -> String {
    // No character that takes a column needs more bytes than this, bar a pile of accents.
    let bounded = &text[..(0..=text.len().min(32 * columns + 4)).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0)];
    let mut text = line(bounded);
    if text.len() > columns && text.width() > columns {
        text.truncate(columns_of(text.graphemes(true), columns.saturating_sub(1)));
        text.push('…');
    }
    text
}

/// Like `fit`, keeping the end.
pub fn fit_end(text: &str, columns: usize) -> String {
    let text = line(text);
    if text.width() <= columns {
        return text;
    }
    format!("…{}", &text[text.len() - columns_of(text.graphemes(true).rev(), columns.saturating_sub(1))..])
}

/// The bytes of as many graphemes as fit.
fn columns_of<'a>(graphemes: impl Iterator<Item = &'a str>, columns: usize) -> usize {
    let mut used = 0;
    let fits = |grapheme: &&str| {
        used += grapheme.width();
        used <= columns
    };
    graphemes.take_while(fits).map(str::len).sum()
}

pub fn pad(text: &str, columns: usize) -> String {
    format!("{text}{}", " ".repeat(columns.saturating_sub(text.width())))
}

/// Safe text wrapped to the terminal, after `first` on its first line and under it on the rest.
pub fn hang(first: &str, text: &str) -> String {
    let rest = " ".repeat(textwrap::core::display_width(first));
    let options =
        textwrap::Options::new(known_width().unwrap_or(usize::MAX / 2)).initial_indent(first).subsequent_indent(&rest);
    // Paths and commands must stay whole, so that they can be copied.
    let whole_words = options.break_words(false).word_separator(textwrap::WordSeparator::AsciiSpace);
    textwrap::fill(
        &safe(text),
        whole_words
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit),
    )
}

/// JSON leaves a few characters unescaped that a terminal acts on.
pub fn inert_json(json: &str) -> Cow<'_, str> {
    let bytes = json.as_bytes();
    let mut active = memchr::memchr3_iter(0x7F, 0xC2, 0xE2, bytes)
        .filter_map(|at| Some((at, json[at..].chars().next().filter(|&c| is_active(c))?)))
        .peekable();
    if active.peek().is_none() {
        return json.into();
    }
    let (mut out, mut copied) = (String::with_capacity(json.len()), 0);
    for (at, c) in active {
        out += &format!("{}\\u{:04x}", &json[copied..at], u32::from(c));
        copied = at + c.len_utf8();
    }
    (out + &json[copied..]).into()
}

pub fn path(path: &Path) -> String {
    line(&path.to_string_lossy())
}

/// A path as one word of a shell command.
pub fn quoted(file: &Path) -> String {
    let text = path(file);
    let text = if text.starts_with('-') && text != "-" { format!("./{text}") } else { text };
    shlex::try_quote(&text).map(Cow::into_owned).unwrap_or_default()
}

pub fn money(dollars: f64) -> String {
    match dollars {
        0.0 => "$0".to_owned(),
        ..0.1 => format!("${dollars:.4}"),
        _ => format!(
            "${}.{:02}",
            words::number((dollars * 100.0).round() as u64 / 100),
            (dollars * 100.0).round() as u64 % 100
        ),
    }
}

/// A time in the user's zone.
pub fn when(millis: Option<i64>) -> String {
    static ZONE: LazyLock<TimeZone> = LazyLock::new(TimeZone::system);
    let time = millis.and_then(|millis| Timestamp::from_millisecond(millis).ok());
    time.map(|time| ZONE.to_datetime(time).strftime("%Y-%m-%d %H:%M").to_string()).unwrap_or_default()
}

fn to_stderr(text: std::fmt::Arguments) {
    drop(writeln!(anstream::stderr(), "{text}"));
}

pub fn complain(message: &str) {
    to_stderr(format_args!("{RED}error:{RED:#} {}", safe(message)));
}

pub fn warn(message: &str) {
    to_stderr(format_args!("{YELLOW}warning:{YELLOW:#} {}", safe(message)));
}

pub fn note(message: &str) {
    to_stderr(format_args!("{}", safe(message)));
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

    #[test]
    fn escapes_only_show() {
        assert_eq!(safe("\x1b[2J\0\u{9b}\u{202e}a\r\nb\r"), "␛[2J␀\u{FFFD}\u{FFFD}a\nb␍");
        assert_eq!(inert_json("\"\u{9b}é\x7f\""), "\"\\u009bé\\u007f\"");
    }
}
