//! Reads the end of an entry whose start is gone, by opening whatever it closes.
//!
//! The keys that led to the cut are gone too, so [`LOST_KEY`] stands for each:
//!
//! ```text
//! lo"}],"timestamp":7}}   is read as   {"?":{"?":[{"?":"lo"}],"timestamp":7}}
//! ```
//!
//! The first byte may lie inside a string or outside one, and nothing there says which. So the brackets are counted
//! from the end backwards, where it is known that no string is open. Nothing here guesses at what was lost.

use super::EntryEnd;
use super::cuts::trim_cut_start;
use super::syntax::{is_escaped, word_length};
use crate::json;

/// The first key of each object that was open at the cut.
pub(super) const LOST_KEY: &str = "?";

impl EntryEnd {
    /// `None` if the bytes are not the end of an object, or end in a whole one.
    pub fn read(bytes: &[u8]) -> Option<EntryEnd> {
        let bytes = bytes.trim_ascii_end();
        if !bytes.ends_with(b"}") {
            return None;
        }
        let open = OpenAtCut::find(bytes)?;
        let mut text = Vec::new();
        for &opener in &open.openers {
            text.push(opener);
            if opener == b'{' {
                text.extend(format!("\"{LOST_KEY}\":").bytes());
            }
        }
        push_from_the_first_value(&mut text, bytes, open.string_end)?;
        json::parse(&text).map(EntryEnd::new)
    }
}

/// What was open at the place where the bytes begin.
struct OpenAtCut {
    /// The opening bracket of each object and list, the outermost first.
    openers: Vec<u8>,
    /// If the bytes begin inside a string: the place of its closing quote.
    string_end: Option<usize>,
}

impl OpenAtCut {
    /// `None` if the brackets do not match, or if the last one closes an object that is all there.
    fn find(bytes: &[u8]) -> Option<OpenAtCut> {
        let mut openers = Vec::new();
        let mut string_end = None;
        for (at, &byte) in bytes.iter().enumerate().rev() {
            let is_quote = byte == b'"' && !is_escaped(bytes, at);
            if string_end.is_some() {
                // A quote at the very start may have lost its backslash, so it does not open the string.
                if is_quote && at > 0 {
                    string_end = None;
                }
                continue;
            }
            match byte {
                b'"' if is_quote => string_end = Some(at),
                b'}' => openers.push(b'{'),
                b']' => openers.push(b'['),
                b'{' | b'[' => {
                    let expected = openers.pop()?;
                    if byte != expected || openers.is_empty() {
                        return None;
                    }
                }
                _ => {}
            }
        }
        Some(OpenAtCut { openers, string_end })
    }
}

/// Appends `bytes` to `text` in such a way that they start with a whole value.
fn push_from_the_first_value(text: &mut Vec<u8>, bytes: &[u8], string_end: Option<usize>) -> Option<()> {
    let after_the_string = string_end.map_or(0, |quote| quote + 1);
    let rest = bytes[after_the_string..].trim_ascii_start();
    match (string_end, rest.first()?) {
        // The cut is in a key or just after it, so the value is whole.
        (_, b':') => text.extend(&rest[1..]),
        (Some(quote), _) => {
            text.push(b'"');
            text.extend(trim_cut_start(&bytes[..quote]));
            text.push(b'"');
            text.extend(rest);
        }
        (None, b'{' | b'[') => text.extend(rest),
        // The cut is in a number or a word, or just after a value. Nothing of that value can be trusted.
        (None, _) => {
            text.extend(b"null");
            text.extend(&rest[word_length(rest)..]);
        }
    }
    Some(())
}
