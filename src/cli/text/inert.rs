//! Making text inert: a terminal shows it and does not act on it.

use std::borrow::Cow;
use std::path::Path;

/// Unicode has a picture for each ASCII control character, such as ␛, in the same order from here on.
const FIRST_CONTROL_PICTURE: u32 = 0x2400;

/// Whether a terminal would act on the character, it reorders or breaks the text around it, or XML cannot hold it.
fn is_active(c: char) -> bool {
    let is_control = c.is_control() && c != '\n';
    let changes_direction = matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    let is_separator = matches!(c, '\u{2028}' | '\u{2029}');
    let is_invalid_in_xml = matches!(c, '\u{FFFE}' | '\u{FFFF}');
    is_control || changes_direction || is_separator || is_invalid_in_xml
}

/// Whether any byte could be the first of an active character, or of the stand-in for a lone surrogate.
fn may_need_changes(text: &str) -> bool {
    // With no early exit, the compiler can test many bytes at a time.
    let mut found = false;
    for byte in text.bytes() {
        found |= byte < b' ' && byte != b'\n';
        found |= matches!(byte, 0x7F | 0xC2 | 0xE2 | 0xEF | 0xF4);
    }
    found
}

fn visible(c: char) -> char {
    if !is_active(c) {
        c
    } else if c < ' ' {
        char::from_u32(FIRST_CONTROL_PICTURE + u32::from(c)).unwrap_or(c)
    } else {
        char::REPLACEMENT_CHARACTER
    }
}

/// Text that only shows: control characters become their pictures, and tabs become spaces. Line feeds stay.
pub fn safe(text: &str) -> Cow<'_, str> {
    if !may_need_changes(text) {
        return text.into();
    }
    let text = pisess::json::readable(text).replace("\r\n", "\n").replace('\t', "    ");
    // Most such text only had tabs, or harmless characters such as `→`, and needs no third copy.
    if !may_need_changes(&text) || !text.contains(is_active) {
        return text.into();
    }
    text.chars().map(visible).collect()
}

/// Safe text on one line.
pub fn safe_line(text: &str) -> String {
    safe(text).replace('\n', "␊")
}

pub fn safe_path(path: &Path) -> String {
    safe_line(&path.to_string_lossy())
}

/// Escapes the few active characters that JSON allows unescaped. The result has the same meaning as JSON.
pub fn inert_json(json: String) -> String {
    let mut escaped = String::new();
    let mut copied = 0;
    // These are the first bytes of the characters to escape.
    for at in memchr::memchr3_iter(0x7F, 0xC2, 0xE2, json.as_bytes()) {
        if let Some(c) = json[at..].chars().next()
            && is_active(c)
        {
            escaped += &json[copied..at];
            escaped += &format!("\\u{:04x}", u32::from(c));
            copied = at + c.len_utf8();
        }
    }
    if copied == 0 {
        return json;
    }
    escaped + &json[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_only_show() {
        assert_eq!(safe("\x1b[2J\0\u{9b}\u{202e}a\r\nb\r"), "␛[2J␀\u{FFFD}\u{FFFD}a\nb␍");
        assert_eq!(inert_json("\"\u{9b}é\x7f\"".to_owned()), "\"\\u009bé\\u007f\"");
    }
}
