//! Makes JSON of a line that is whole but for a few tokens, as an editor or a secret scanner leaves it.
//!
//! A word that is no value becomes `null`, a quote that cannot end its string is escaped, and a last comma goes:
//!
//! ```text
//! {"key":***,"text":"say "hi" now",}   becomes   {"key":null,"text":"say \"hi\" now"}
//! ```
//!
//! Each of these is a guess. So a line is refused on any sign that it is torn, since other code can then tell exactly
//! what is missing.

use super::syntax::{closer_of, first_visible, follows_a_value};
use crate::json;

/// The line as JSON. `None` if it has a NUL outside its strings, or its brackets do not match, as in any torn line.
pub(super) fn retokenise(line: &[u8]) -> Option<Vec<u8>> {
    let mut out = Vec::with_capacity(line.len());
    let mut closers = Vec::new();
    // The first byte of the last token that was written.
    let mut previous = b' ';
    let mut at = 0;
    while let Some(&byte) = line.get(at) {
        let is_last_comma = byte == b',' && matches!(first_visible(&line[at + 1..]), Some(b'}' | b']'));
        if is_last_comma || byte.is_ascii_whitespace() {
            at += 1;
            continue;
        }
        at = match byte {
            0 => return None,
            b'"' => {
                let position = StringPosition::of(*closers.last()?, previous);
                copy_string(line, at, position, &mut out)?
            }
            b'{' | b'[' | b'}' | b']' | b',' | b':' => {
                track_brackets(&mut closers, byte)?;
                out.push(byte);
                at + 1
            }
            _ => copy_word(line, at, &mut out),
        };
        previous = byte;
    }
    if closers.is_empty() { Some(out) } else { None }
}

/// Keeps the list of the brackets that are still to come. `None` if this one does not match, or is nested too deep.
fn track_brackets(closers: &mut Vec<u8>, punctuation: u8) -> Option<()> {
    match punctuation {
        b'{' | b'[' => {
            if closers.len() >= json::MAX_DEPTH {
                return None;
            }
            closers.push(closer_of(punctuation));
        }
        b'}' | b']' => {
            let expected = closers.pop()?;
            if punctuation != expected {
                return None;
            }
        }
        _ => {}
    }
    Some(())
}

/// Where a string stands, which decides what can follow it.
#[derive(Clone, Copy)]
enum StringPosition {
    Key,
    FieldValue,
    ListItem,
}

impl StringPosition {
    /// `closer` is the bracket that ends the object or list around the string, and `previous` starts the token before
    /// it.
    fn of(closer: u8, previous: u8) -> StringPosition {
        match (closer, previous) {
            (b'}', b':') => StringPosition::FieldValue,
            (b'}', _) => StringPosition::Key,
            _ => StringPosition::ListItem,
        }
    }

    /// Whether a quote can end the string, judged by the one or two tokens that come after the quote.
    fn can_end_before(self, after: &[u8]) -> bool {
        let Some((next, rest)) = after.trim_ascii_start().split_first() else { return false };
        match (self, next) {
            (StringPosition::Key, _) => *next == b':',
            (StringPosition::ListItem, b',') => true,
            (StringPosition::FieldValue, b',') => matches!(first_visible(rest), Some(b'"' | b'}')),
            (_, b'}' | b']') => first_visible(rest).is_none_or(follows_a_value),
            _ => false,
        }
    }
}

/// Copies the string that opens at `start`, and escapes each quote that cannot end it. Returns where it ends.
fn copy_string(line: &[u8], start: usize, position: StringPosition, out: &mut Vec<u8>) -> Option<usize> {
    let mut copied_to = start;
    let mut end = json::end_of_string(line, start + 1);
    while !position.can_end_before(&line[end..]) {
        if end == line.len() {
            return None;
        }
        let quote = end - 1;
        // `{"` inside a string is where another entry was written after a torn one.
        if line[..quote].trim_ascii_end().ends_with(b"{") {
            return None;
        }
        out.extend(&line[copied_to..quote]);
        out.push(b'\\');
        copied_to = quote;
        end = json::end_of_string(line, end);
    }
    out.extend(&line[copied_to..end]);
    Some(end)
}

/// Copies everything up to the next punctuation if it is a value, and else writes `null`. Returns where it ends.
fn copy_word(line: &[u8], start: usize, out: &mut Vec<u8>) -> usize {
    let length = line[start..].iter().take_while(|byte| !b",:{}[]\"\0".contains(byte)).count();
    let word = &line[start..start + length];
    if json::is_valid(&json::decode(word)) {
        out.extend(word);
    } else {
        out.extend(b"null");
    }
    start + length
}
