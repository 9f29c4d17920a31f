//! Substitutes for the JSON that JavaScript accepts and Rust's parsers refuse.
//!
//! - A lone surrogate becomes one of the last 2,048 private-use characters. A real character from
//!   that range becomes the substitutes of its two halves, so that no two strings collide.
//! - An outsize number or a very deep value becomes a string that holds its source text. So does a
//!   very long list of numbers in `data` or `details`, which as values would take forty times its size.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr2, memchr3};
use serde_json::Value;

use super::is_valid;

const FIRST_SUBSTITUTE: u32 = 0x10_F800;
const FIRST_SURROGATE: u32 = 0xD800;
/// The first byte of every substitute in UTF-8. It is rare in any other text.
const SUBSTITUTE_LEAD: u8 = 0xF4;
/// The length of a substitute in UTF-8.
const SUBSTITUTE_BYTES: usize = 4;
/// The length of an escape such as `\ud83d`.
const ESCAPE_BYTES: usize = 6;
/// Starts a string that holds source text. No input gives these two substitutes together, as they are a valid pair.
pub(super) const SOURCE_MARK: &str = "\u{10F800}\u{10FC00}";
/// Safely below the depth at which serde_json gives up.
pub(crate) const MAX_DEPTH: usize = 100;
/// In bytes of text.
pub(super) const LONGEST_NUMBER_LIST: usize = 256 << 10;

/// Whether a character of a parsed string stands for a surrogate, and so is not in the text that was parsed.
pub(crate) fn is_substitute(character: char) -> bool {
    surrogate_of(character).is_some()
}

/// The surrogate that a character is the substitute of.
fn surrogate_of(character: char) -> Option<u16> {
    let offset = u32::from(character).checked_sub(FIRST_SUBSTITUTE)?;
    Some((FIRST_SURROGATE + offset) as u16)
}

fn push_surrogate(out: &mut String, unit: u16) {
    if let Some(substitute) = char::from_u32(FIRST_SUBSTITUTE + u32::from(unit) - FIRST_SURROGATE) {
        out.push(substitute);
    }
}

/// Appends a real character. One that could be taken for a substitute is written as its two halves.
fn push_character(out: &mut String, character: char) {
    if surrogate_of(character).is_none() {
        out.push(character);
        return;
    }
    for unit in character.encode_utf16(&mut [0; 2]) {
        push_surrogate(out, *unit);
    }
}

pub(super) fn replace_lone_surrogates<'a>(text: &'a str, replacement: &str) -> Cow<'a, str> {
    if memchr(SUBSTITUTE_LEAD, text.as_bytes()).is_none() {
        return text.into();
    }
    let mut units = Vec::with_capacity(text.len());
    for character in text.strip_prefix(SOURCE_MARK).unwrap_or(text).chars() {
        match surrogate_of(character) {
            Some(unit) => units.push(unit),
            None => units.extend_from_slice(character.encode_utf16(&mut [0; 2])),
        }
    }
    let mut out = String::with_capacity(text.len());
    for decoded in char::decode_utf16(units) {
        match decoded {
            Ok(character) => push_character(&mut out, character),
            Err(_) => out.push_str(replacement),
        }
    }
    out.into()
}

/// A text with some ranges replaced. No copy is made until one is.
struct Spliced<'a> {
    source: &'a str,
    out: String,
    /// How much of the source has been copied or replaced.
    done: usize,
}

impl<'a> Spliced<'a> {
    fn new(source: &'a str) -> Self {
        Self { source, out: String::new(), done: 0 }
    }

    /// Skips a range of the source, and returns the place to write its replacement.
    fn replace(&mut self, range: Range<usize>) -> &mut String {
        self.out.push_str(&self.source[self.done..range.start]);
        self.done = range.end;
        &mut self.out
    }

    fn finish(self) -> Cow<'a, str> {
        if self.done == 0 {
            return self.source.into();
        }
        (self.out + &self.source[self.done..]).into()
    }
}

/// Rewrites valid JSON so that Rust's parsers accept it.
pub(crate) fn shield(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let mut spliced = Spliced::new(text);
    let mut at = 0;
    let mut depth = 0usize;
    // Where the value that is too deep began.
    let mut deep_start = 0;
    // The depth of the `data` or `details` key whose value is being read. No rule looks at the shape of what is there.
    let mut payload_depth = None;
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        if payload_depth == Some(depth) && matches!(byte, b',' | b'}' | b']') {
            payload_depth = None;
        }
        match byte {
            b'"' if depth > MAX_DEPTH => at = end_of_string(bytes, at),
            b'"' => {
                at = shield_string(&mut spliced, at);
                if payload_depth.is_none() && matches!(&bytes[start..at], br#""data""# | br#""details""#) {
                    payload_depth = Some(depth);
                }
            }
            b'{' | b'[' => {
                if payload_depth.is_some()
                    && depth <= MAX_DEPTH
                    && let Some(length) = long_number_list(&bytes[start..])
                {
                    at = start + length;
                    carry_as_source(&mut spliced, start..at);
                    continue;
                }
                depth += 1;
                if depth == MAX_DEPTH + 1 {
                    deep_start = start;
                }
            }
            b'}' | b']' => {
                if depth == MAX_DEPTH + 1 {
                    carry_as_source(&mut spliced, deep_start..at);
                }
                depth = depth.saturating_sub(1);
            }
            b'-' | b'0'..=b'9' if depth <= MAX_DEPTH => {
                at += bytes[at..].iter().take_while(|&&byte| is_in_a_number(byte)).count();
                if is_outsize(&text[start..at]) {
                    carry_as_source(&mut spliced, start..at);
                }
            }
            _ => {}
        }
    }
    spliced.finish()
}

/// Replaces a value with a string that holds its source text.
fn carry_as_source(spliced: &mut Spliced, range: Range<usize>) {
    let source = &spliced.source[range.clone()];
    let mut shielded = Spliced::new(source);
    let mut at = 0;
    while let Some(distance) = memchr(b'"', &source.as_bytes()[at.min(source.len())..]) {
        at = shield_string(&mut shielded, at + distance + 1);
    }
    let marked = format!("{SOURCE_MARK}{}", shielded.finish());
    spliced.replace(range).push_str(&Value::from(marked).to_string());
}

/// The length of the value that `text` starts with, if it is how `JSON.stringify` writes many bytes:
/// `[137,80,…]` for a `Buffer`, and `{"0":137,"1":80,…}` for a typed array.
fn long_number_list(text: &[u8]) -> Option<usize> {
    if !text.starts_with(b"[") && !text.starts_with(br#"{"0":"#) {
        return None;
    }
    let inside = &text[1..];
    let is_numeric = |byte: &u8| matches!(byte, b'0'..=b'9' | b',' | b' ' | b'.' | b'-' | b'+' | b'e' | b':' | b'"');
    let length = inside.iter().position(|byte| !is_numeric(byte))?;
    if length <= LONGEST_NUMBER_LIST || !matches!(inside[length], b']' | b'}') {
        return None;
    }
    // After an odd number of quotes, the bracket is inside a string and closes nothing.
    let quotes = memchr::memchr_iter(b'"', &inside[..length]).count();
    quotes.is_multiple_of(2).then_some(length + 2)
}

fn is_in_a_number(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-')
}

/// Whether one of Rust's parsers would refuse the number, or round it.
fn is_outsize(number: &str) -> bool {
    const MOST_DIGITS: usize = 30;
    /// Any shorter whole number fits in 64 bits.
    const DIGITS_OF_I64: usize = 19;
    if let Some((digits, exponent)) = number.split_once(['e', 'E']) {
        return digits.len() > MOST_DIGITS || exponent.len() > 4 || !number.parse().is_ok_and(f64::is_finite);
    }
    if number.len() < DIGITS_OF_I64 {
        return false;
    }
    if number.contains('.') {
        return number.len() > MOST_DIGITS;
    }
    number.parse::<i64>().is_err() && number.parse::<u64>().is_err()
}

/// The offset after the quote that closes the string whose text starts at `at`.
pub(crate) fn end_of_string(bytes: &[u8], mut at: usize) -> usize {
    while let Some(distance) = bytes.get(at..).and_then(|rest| memchr2(b'"', b'\\', rest)) {
        if bytes[at + distance] == b'"' {
            return at + distance + 1;
        }
        at += distance + 2;
    }
    bytes.len()
}

/// Like [`end_of_string`], putting substitutes into the string on the way.
fn shield_string(spliced: &mut Spliced, mut at: usize) -> usize {
    let text = spliced.source;
    let bytes = text.as_bytes();
    while let Some(distance) = bytes.get(at..).and_then(|rest| memchr3(b'"', b'\\', SUBSTITUTE_LEAD, rest)) {
        let start = at + distance;
        match bytes[start] {
            b'"' => return start + 1,
            b'\\' => at = shield_escape(spliced, start),
            _ => {
                at = start + SUBSTITUTE_BYTES;
                for character in text[start..at].chars() {
                    push_character(spliced.replace(start..at), character);
                }
            }
        }
    }
    bytes.len()
}

/// Replaces the escape at `start` if it is of a surrogate. Returns the offset from which to read on.
fn shield_escape(spliced: &mut Spliced, start: usize) -> usize {
    let Some(unit @ 0xD800..=0xDFFF) = escaped_unit(spliced.source, start) else { return start + 2 };
    let next_unit = escaped_unit(spliced.source, start + ESCAPE_BYTES).unwrap_or_default();
    if let Some(Ok(character)) = char::decode_utf16([unit, next_unit]).next() {
        let end = start + 2 * ESCAPE_BYTES;
        push_character(spliced.replace(start..end), character);
        return end;
    }
    let end = start + ESCAPE_BYTES;
    push_surrogate(spliced.replace(start..end), unit);
    end
}

/// The UTF-16 unit of the `\u` escape at `at`.
fn escaped_unit(text: &str, at: usize) -> Option<u16> {
    let digits = text.get(at..at + ESCAPE_BYTES)?.strip_prefix("\\u")?;
    u16::from_str_radix(digits, 16).ok()
}

/// Puts the original of each substitute back into JSON that serde_json wrote.
pub(super) fn unshield(json: String) -> String {
    let mut spliced = Spliced::new(&json);
    while let Some(distance) = memchr(SUBSTITUTE_LEAD, &json.as_bytes()[spliced.done..]) {
        let start = spliced.done + distance;
        if let Some((string, source)) = carried_source(&json, start) {
            spliced.replace(string).push_str(&unshield(source));
            continue;
        }
        let end = start + SUBSTITUTE_BYTES;
        let out = spliced.replace(start..end);
        for character in json[start..end].chars() {
            match surrogate_of(character) {
                Some(unit) => out.push_str(&format!("\\u{unit:04x}")),
                None => out.push(character),
            }
        }
    }
    match spliced.finish() {
        Cow::Owned(restored) => restored,
        Cow::Borrowed(_) => json,
    }
}

/// If a string that holds source text has its mark at `start`: that string with its quotes, and the source text.
fn carried_source(json: &str, start: usize) -> Option<(Range<usize>, String)> {
    let before_the_quote = json[..start].strip_suffix('"')?;
    if before_the_quote.ends_with('\\') || !json[start..].starts_with(SOURCE_MARK) {
        return None;
    }
    let string = start - 1..end_of_string(json.as_bytes(), start);
    let marked: String = serde_json::from_str(&json[string.clone()]).ok()?;
    let source = marked.strip_prefix(SOURCE_MARK).filter(|source| is_valid(source))?;
    Some((string, source.to_owned()))
}
