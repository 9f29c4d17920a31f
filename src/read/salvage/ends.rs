//! Reads one end of a line whose other end is gone. Nothing here guesses at what was lost.

use serde_json::Value;

use super::escape_strings;
use crate::json;

/// The start of an object, closed where it breaks off.
#[derive(Debug)]
pub(crate) struct Head {
    /// Everything that is whole, and the start of a string that was cut.
    pub value: Value,
    /// How many objects and lists were open, the outermost included. Each is the last value in the one around it.
    pub open: usize,
    pub ending: Ending,
}

/// Where a [`Head`] breaks off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ending {
    /// Just after a value that is certainly whole.
    AfterValue,
    /// In or after a number, which is kept. It may have had more digits.
    InNumber,
    /// Inside a string, which is kept as far as it goes.
    InString,
    /// Anywhere else. The key or word that was begun is left out.
    Elsewhere,
}

impl Head {
    /// `None` if the bytes are not the start of an object, or are a whole one.
    pub fn of(bytes: &[u8]) -> Option<Head> {
        let mut closers = Vec::new();
        // The end of the last bracket or value, where closing gives valid JSON.
        let mut whole_to = 0;
        let (mut at, mut previous, mut ending) = (0, b' ', Ending::Elsewhere);
        let mut cut_string: &[u8] = &[];
        while let Some(&byte) = bytes.get(at) {
            let start = at;
            at += 1;
            if byte.is_ascii_whitespace() {
                continue;
            }
            ending = Ending::Elsewhere;
            match byte {
                b'{' | b'[' => {
                    closers.push(if byte == b'{' { b'}' } else { b']' });
                    whole_to = at;
                }
                b'}' | b']' => {
                    closers.pop();
                    (whole_to, ending) = (at, Ending::AfterValue);
                }
                b',' | b':' => {}
                b'"' => {
                    let is_key = closers.last() == Some(&b'}') && previous != b':';
                    // What follows a raw line break may be another line, and no part of this string.
                    let line_end = memchr::memchr2(b'\n', b'\r', &bytes[at..json::end_of_string(bytes, at)]);
                    match closing_quote(bytes, at).filter(|_| line_end.is_none()) {
                        Some(quote) if is_key => at = quote + 1,
                        Some(quote) => (at, whole_to, ending) = (quote + 1, quote + 1, Ending::AfterValue),
                        None if is_key => break,
                        None => {
                            cut_string = trim_cut_end(&bytes[at..line_end.map_or(bytes.len(), |end| at + end)]);
                            (whole_to, ending) = (at, Ending::InString);
                            break;
                        }
                    }
                }
                _ => {
                    at += bytes[at..].iter().take_while(|byte| is_in_a_word(byte)).count();
                    let word = &bytes[start..at];
                    if !json::is_valid(&json::decode(word)) {
                        break;
                    }
                    whole_to = at;
                    ending = if word[0].is_ascii_alphabetic() { Ending::AfterValue } else { Ending::InNumber };
                }
            }
            previous = byte;
        }
        if closers.is_empty() {
            return None;
        }
        let mut closed = bytes[..whole_to].to_vec();
        if ending == Ending::InString {
            closed.extend([cut_string, b"\""].concat());
        }
        let open = closers.len();
        closed.extend(closers.into_iter().rev());
        let value = json::parse(&escape_strings(&closed).0).filter(Value::is_object)?;
        Some(Head { value, open, ending })
    }
}

/// The key that stands for one that is lost, in what [`tail_of`] gives.
pub(crate) const LOST_KEY: &str = "?";

/// The end of an object, opened where it starts. The first key at each level that was open is [`LOST_KEY`].
///
/// `None` if the bytes are not the end of an object, or end in a whole one.
pub(crate) fn tail_of(bytes: &[u8]) -> Option<Value> {
    let bytes = bytes.trim_ascii_end();
    bytes.strip_suffix(b"}")?;
    // Read from the end, where it is known that no string is open.
    let mut openers = Vec::new();
    let mut closing_quote = None;
    for at in (0..bytes.len()).rev() {
        let is_quote = bytes[at] == b'"' && !is_escaped(bytes, at);
        match (closing_quote, bytes[at]) {
            // A quote at the very start may have lost its backslash.
            (Some(_), _) if is_quote && at > 0 => closing_quote = None,
            (Some(_), _) => {}
            (None, _) if is_quote => closing_quote = Some(at),
            (None, b'}') => openers.push(b'{'),
            (None, b']') => openers.push(b'['),
            (None, opener @ (b'{' | b'[')) if openers.pop() != Some(opener) || openers.is_empty() => return None,
            (None, _) => {}
        }
    }
    let mut opened = Vec::new();
    for &opener in &openers {
        opened.push(opener);
        if opener == b'{' {
            opened.extend(format!("\"{LOST_KEY}\":").bytes());
        }
    }
    let rest = bytes[closing_quote.map_or(0, |quote| quote + 1)..].trim_ascii_start();
    match (closing_quote, rest.first()?) {
        // The bytes start in a key, or just after it.
        (_, b':') => opened.extend(&rest[1..]),
        (Some(quote), _) => opened.extend([b"\"", trim_cut_start(&bytes[..quote]), b"\"", rest].concat()),
        (None, b'{' | b'[') => opened.extend(rest),
        (None, _) => {
            opened.extend(b"null");
            opened.extend(rest.iter().skip_while(|byte| is_in_a_word(byte)));
        }
    }
    json::parse(&opened)
}

fn is_in_a_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+-.".contains(byte)
}

fn is_escaped(bytes: &[u8], at: usize) -> bool {
    bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

/// The place of the quote that ends the string whose text starts at `start`.
fn closing_quote(bytes: &[u8], start: usize) -> Option<usize> {
    let last = json::end_of_string(bytes, start) - 1;
    (last >= start && bytes[last] == b'"' && !is_escaped(bytes, last)).then_some(last)
}

/// The text of a string up to a cut, without the half of an escape or of a character that the cut left.
pub(crate) fn trim_cut_end(mut text: &[u8]) -> &[u8] {
    if is_escaped(text, text.len()) {
        text = &text[..text.len() - 1];
    }
    let starts_unicode_escape = |&at: &usize| text[at] == b'u' && is_escaped(text, at);
    if let Some(at) = (text.len().saturating_sub(4)..text.len()).find(starts_unicode_escape) {
        text = &text[..at - 1];
    }
    let last_character = &text[text.len().saturating_sub(4)..];
    let invalid = last_character.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
    &text[..text.len() - invalid]
}

/// The text of a string from a cut on, without what may be the rest of an escape or of a character.
pub(crate) fn trim_cut_start(text: &[u8]) -> &[u8] {
    let backslashes = text.iter().take_while(|&&byte| byte == b'\\').count();
    let text = &text[backslashes..];
    let is_hex = |digits: &[u8]| digits.iter().all(u8::is_ascii_hexdigit);
    // Losing a letter is better than showing the `n` of `\n` as one.
    let doubtful = match text {
        [b'u', digits @ ..] if digits.get(..4).is_some_and(is_hex) => 5,
        [b'0', b'0', b'0' | b'1', digit, ..] if is_hex(&[*digit]) => 4,
        [b'0', b'0' | b'1', digit, ..] if is_hex(&[*digit]) => 3,
        [b'1', b'b', b'[', ..] => 2,
        [b'n' | b't' | b'r' | b'"', ..] | [b'b', b'[', ..] => 1,
        _ => text.iter().take_while(|&&byte| byte & 0xC0 == 0x80).count(),
    };
    &text[doubtful..]
}
