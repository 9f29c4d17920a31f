//! Tidies the text of a string at the place where it was cut.
//!
//! A cut can fall inside an escape or a character. `caf\u00` could not be closed with a quote, and `nSecond line` would
//! show the rest of a `\n` as a letter. So these half things are dropped.

use super::syntax::{LONGEST_CHARACTER, UNICODE_ESCAPE_DIGITS, is_escaped, starts_with_unicode_escape};
use crate::json;

/// The text of a string up to a cut, without the half of an escape or of a character that the cut left.
pub(crate) fn trim_cut_end(mut text: &[u8]) -> &[u8] {
    if is_escaped(text, text.len()) {
        text = &text[..text.len() - 1];
    }
    // The `u` of an escape that is this near the end cannot have all its digits.
    let mut near_the_end = text.len().saturating_sub(UNICODE_ESCAPE_DIGITS)..text.len();
    if let Some(letter_at) = near_the_end.find(|&at| text[at] == b'u' && is_escaped(text, at)) {
        text = &text[..letter_at - 1];
    }
    let last_character = &text[text.len().saturating_sub(LONGEST_CHARACTER)..];
    let invalid_bytes = last_character.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
    &text[..text.len() - invalid_bytes]
}

/// The text of a string from a cut on, without what may be the rest of an escape or of a character.
pub(crate) fn trim_cut_start(text: &[u8]) -> &[u8] {
    // The cut may have taken the first of these, so nothing shows which of them escapes what.
    let backslashes = text.iter().take_while(|&&byte| byte == b'\\').count();
    let text = &text[backslashes..];
    &text[doubtful_length(text)..]
}

/// How many of the first bytes may be left over from an escape or a character.
///
/// Losing a real letter is better than showing the `n` of `\n` as one.
fn doubtful_length(text: &[u8]) -> usize {
    if starts_with_unicode_escape(text) {
        return 1 + UNICODE_ESCAPE_DIGITS;
    }
    match text {
        // The last four or three digits of a control character, from `\u0000` to `\u001f`.
        [b'0', b'0', b'0' | b'1', digit, ..] if digit.is_ascii_hexdigit() => 4,
        [b'0', b'0' | b'1', digit, ..] if digit.is_ascii_hexdigit() => 3,
        // The last digits of the `\u001b[` that starts a terminal's colour code.
        [b'1', b'b', b'[', ..] => 2,
        [b'b', b'[', ..] => 1,
        [b'n' | b't' | b'r' | b'"', ..] => 1,
        _ => text.iter().take_while(|&&byte| json::is_continuation(byte)).count(),
    }
}
