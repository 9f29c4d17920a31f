//! JSON as JavaScript reads it, held in [`serde_json::Value`] without loss.
//!
//! `JSON.parse` accepts three things that Rust's parsers refuse: lone surrogates, numbers of any
//! size and nesting of any depth. [`parse`] puts stand-ins in their place and [`to_string`] puts
//! the originals back, so a value from a session must be written with the functions here.
//!
//! - A lone surrogate becomes one of the last 2,048 private-use characters. A real character from
//!   that range becomes the stand-ins of its two halves, so that no two strings collide.
//! - An outsize number or a very deep value becomes a string that holds its source text. So does a
//!   very long list of numbers in `data` or `details`, which as values would take forty times its size.

use std::borrow::Cow;
use std::fmt::Write;

use memchr::{memchr, memchr3};
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::Value;

const FIRST_STAND_IN: u32 = 0x10_F800;
const FIRST_SURROGATE: u32 = 0xD800;
/// The first byte of every stand-in, and rare in any other text.
const STAND_IN_LEAD: u8 = 0xF4;
/// The stand-ins of a valid surrogate pair: no input produces them, so they can mark source text.
const VERBATIM: &str = "\u{10F800}\u{10FC00}";
/// Safely below the depth at which serde_json gives up.
pub(crate) const MAX_DEPTH: usize = 100;
/// In bytes of text.
const LONGEST_NUMBER_LIST: usize = 256 << 10;

/// Parses what `JSON.parse` would accept after lossy UTF-8 decoding.
pub fn parse(bytes: &[u8]) -> Option<Value> {
    let text = decode(bytes);
    let shielded = shield(&text);
    if matches!(shielded, Cow::Owned(_)) && !is_valid(&text) {
        return None;
    }
    serde_json::from_str(&shielded).ok()
}

/// Writes compact JSON, with everything that [`parse`] stood in for restored.
pub fn to_string(value: &impl Serialize) -> String {
    unshield(serde_json::to_string(value).unwrap_or_default())
}

/// What `JSON.stringify` gives: whole numbers have no `.0`, and keys that are indices come first.
pub(crate) fn stringify(value: &Value) -> String {
    fn as_javascript(value: &mut Value) {
        match value {
            Value::Number(number) if number.is_f64() => {
                let whole = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 9e15);
                whole.into_iter().for_each(|whole| *value = (whole as i64).into());
            }
            Value::Array(items) => items.iter_mut().for_each(as_javascript),
            Value::Object(fields) => {
                let mut sorted: Vec<_> = std::mem::take(fields).into_iter().collect();
                sorted.sort_by_key(|(key, _)| {
                    key.parse().ok().filter(|index: &u32| index.to_string() == *key).unwrap_or(u32::MAX)
                });
                fields.extend(sorted);
                fields.values_mut().for_each(as_javascript);
            }
            _ => {}
        }
    }
    let mut value = value.clone();
    as_javascript(&mut value);
    to_string(&value)
}

/// Like [`to_string`], indented.
pub fn to_string_pretty(value: &impl Serialize) -> String {
    unshield(serde_json::to_string_pretty(value).unwrap_or_default())
}

/// Text for people: each lone surrogate becomes U+FFFD.
pub fn readable(text: &str) -> Cow<'_, str> {
    replace_lone_surrogates(text, "\u{FFFD}")
}

/// The string in `value`, or the empty string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of `value`, or none if it is not an array.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The items of the array under `key`, to be changed.
pub(crate) fn items_mut<'a>(value: &'a mut Value, key: &str) -> &'a mut [Value] {
    value.get_mut(key).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

/// Removes a field and keeps the order of the others.
pub(crate) fn remove(value: &mut Value, key: &str) -> Option<Value> {
    value.as_object_mut()?.shift_remove(key)
}

/// Sets each field of `overlay` in `base`, merging objects key by key.
pub(crate) fn merge(base: &mut Value, overlay: Value) {
    match (base, overlay) {
        (Value::Object(base), Value::Object(overlay)) => {
            overlay.into_iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (base, overlay) => *base = overlay,
    }
}

/// Whether JavaScript would take `value` for true.
pub(crate) fn is_truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(_) | Value::Object(_) => true,
    }
}

/// A string as it is, and anything else as JSON.
pub(crate) fn as_prose(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| to_string(value).into(), Cow::Borrowed)
}

pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(bytes).0
}

/// Skipping a value is the one thing that serde_json does for any depth, number and escape.
pub(crate) fn is_valid(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Deletes lone surrogates from every string and key. Returns whether there were any.
pub(crate) fn strip_lone_surrogates(value: &mut Value) -> bool {
    fn strip(text: &mut String) -> bool {
        let start = if text.starts_with(VERBATIM) { VERBATIM.len() } else { 0 };
        let Cow::Owned(clean) = replace_lone_surrogates(&text[start..], "") else { return false };
        let shorter = clean.len() < text.len() - start;
        text.replace_range(start.., &clean);
        shorter
    }
    match value {
        Value::String(text) => strip(text),
        Value::Array(items) => items.iter_mut().fold(false, |any, item| strip_lone_surrogates(item) | any),
        Value::Object(fields) if fields.keys().all(|key| key.is_ascii()) => {
            fields.values_mut().fold(false, |any, field| strip_lone_surrogates(field) | any)
        }
        Value::Object(fields) => {
            let mut any = false;
            for (mut key, mut field) in std::mem::take(fields) {
                any |= strip(&mut key) | strip_lone_surrogates(&mut field);
                fields.insert(key, field);
            }
            any
        }
        _ => false,
    }
}

fn replace_lone_surrogates<'a>(text: &'a str, replacement: &str) -> Cow<'a, str> {
    if memchr(STAND_IN_LEAD, text.as_bytes()).is_none() {
        return text.into();
    }
    let mut units = Vec::with_capacity(text.len());
    for c in text.strip_prefix(VERBATIM).unwrap_or(text).chars() {
        match surrogate_of(c) {
            Some(unit) => units.push(unit),
            None => units.extend_from_slice(c.encode_utf16(&mut [0; 2])),
        }
    }
    let mut out = String::with_capacity(text.len());
    for decoded in char::decode_utf16(units) {
        match decoded {
            Ok(c) => push_char(&mut out, c),
            Err(_) => out.push_str(replacement),
        }
    }
    out.into()
}

fn surrogate_of(c: char) -> Option<u16> {
    u32::from(c).checked_sub(FIRST_STAND_IN).map(|offset| (FIRST_SURROGATE + offset) as u16)
}

fn push_surrogate(out: &mut String, unit: u16) {
    out.extend(char::from_u32(FIRST_STAND_IN + u32::from(unit) - FIRST_SURROGATE));
}

fn push_char(out: &mut String, c: char) {
    if surrogate_of(c).is_some() {
        c.encode_utf16(&mut [0; 2]).iter().for_each(|&unit| push_surrogate(out, unit));
    } else {
        out.push(c);
    }
}

/// A copy of `source` with some ranges replaced; no copy is made until one is.
struct Rewrite<'a> {
    source: &'a str,
    out: String,
    copied: usize,
}

impl<'a> Rewrite<'a> {
    fn new(source: &'a str) -> Self {
        Self { source, out: String::new(), copied: 0 }
    }

    /// Skips `from..to` and returns the place to write its replacement.
    fn replace(&mut self, from: usize, to: usize) -> &mut String {
        self.out.push_str(&self.source[self.copied..from]);
        self.copied = to;
        &mut self.out
    }

    fn finish(self) -> Cow<'a, str> {
        match self.copied {
            0 => self.source.into(),
            copied => (self.out + &self.source[copied..]).into(),
        }
    }
}

/// Rewrites valid JSON so that Rust's parsers accept it.
pub(crate) fn shield(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let mut rewrite = Rewrite::new(text);
    let verbatim = |rewrite: &mut Rewrite, from: usize, to: usize| {
        let mut source = Rewrite::new(&text[from..to]);
        let mut at = 0;
        while let Some(quote) = memchr(b'"', &bytes[(from + at).min(to)..to]) {
            at = shield_string(&mut source, at + quote + 1);
        }
        let _ = write!(rewrite.replace(from, to), "{}", Value::from(format!("{VERBATIM}{}", source.finish())));
    };
    let (mut at, mut depth, mut deep_start) = (0, 0usize, 0);
    // The depth of the `data` or `details` key whose value this is in. No rule looks at the shape of what is there.
    let mut payload = None;
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        payload.take_if(|key| *key == depth && matches!(byte, b',' | b'}' | b']'));
        match byte {
            b'"' if depth > MAX_DEPTH => at = end_of_string(bytes, at),
            b'"' => {
                at = shield_string(&mut rewrite, at);
                payload = payload.or(matches!(&bytes[start..at], br#""data""# | br#""details""#).then_some(depth));
            }
            b'{' | b'[' => match payload.filter(|_| depth <= MAX_DEPTH).and_then(|_| long_number_list(&bytes[start..]))
            {
                Some(length) => {
                    at = start + length;
                    verbatim(&mut rewrite, start, at);
                }
                None => {
                    depth += 1;
                    if depth == MAX_DEPTH + 1 {
                        deep_start = start;
                    }
                }
            },
            b'}' | b']' => {
                if depth == MAX_DEPTH + 1 {
                    verbatim(&mut rewrite, deep_start, at);
                }
                depth = depth.saturating_sub(1);
            }
            b'-' | b'0'..=b'9' if depth <= MAX_DEPTH => {
                at += bytes[at..]
                    .iter()
                    .take_while(|b| matches!(b, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-'))
                    .count();
                if is_outsize(&text[start..at]) {
                    verbatim(&mut rewrite, start, at);
                }
            }
            _ => {}
        }
    }
    rewrite.finish()
}

/// The length of the value that `text` starts with, if it is how `JSON.stringify` writes many bytes:
/// `[137,80,…]` for a `Buffer`, and `{"0":137,"1":80,…}` for a typed array.
fn long_number_list(text: &[u8]) -> Option<usize> {
    let inside = text.strip_prefix(b"[").or_else(|| text.starts_with(br#"{"0":"#).then(|| &text[1..]))?;
    let is_numeric = |byte: &u8| matches!(byte, b'0'..=b'9' | b',' | b' ' | b'.' | b'-' | b'+' | b'e' | b':' | b'"');
    let length = inside.iter().position(|byte| !is_numeric(byte)).filter(|&length| length > LONGEST_NUMBER_LIST)?;
    let is_outside_strings = memchr::memchr_iter(b'"', &inside[..length]).count().is_multiple_of(2);
    (is_outside_strings && matches!(inside[length], b']' | b'}')).then_some(length + 2)
}

fn is_outsize(number: &str) -> bool {
    match number.split_once(['e', 'E']) {
        Some((digits, exponent)) => {
            digits.len() > 30 || exponent.len() > 4 || !number.parse().is_ok_and(f64::is_finite)
        }
        None if number.len() < 19 => false,
        None if number.contains('.') => number.len() > 30,
        None => number.parse::<i64>().is_err() && number.parse::<u64>().is_err(),
    }
}

/// The offset after the quote that closes the string whose text starts at `at`.
pub(crate) fn end_of_string(bytes: &[u8], mut at: usize) -> usize {
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if bytes[at + found] == b'"' {
            return at + found + 1;
        }
        at += found + 2;
    }
    bytes.len()
}

/// Like [`end_of_string`], putting stand-ins into the string on the way.
fn shield_string(rewrite: &mut Rewrite, mut at: usize) -> usize {
    let text = rewrite.source;
    let bytes = text.as_bytes();
    let escaped_unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr3(b'"', b'\\', STAND_IN_LEAD, rest)) {
        let start = at + found;
        match bytes[start] {
            b'"' => return start + 1,
            b'\\' => match escaped_unit(start) {
                Some(unit @ 0xD800..=0xDFFF) => {
                    let pair = [unit, escaped_unit(start + 6).unwrap_or_default()];
                    let whole = char::decode_utf16(pair).next().and_then(Result::ok);
                    at = start + if whole.is_some() { 12 } else { 6 };
                    match whole {
                        Some(c) => push_char(rewrite.replace(start, at), c),
                        None => push_surrogate(rewrite.replace(start, at), unit),
                    }
                }
                _ => at = start + 2,
            },
            _ => {
                at = start + 4;
                text[start..at].chars().for_each(|c| push_char(rewrite.replace(start, at), c));
            }
        }
    }
    bytes.len()
}

fn unshield(json: String) -> String {
    let bytes = json.as_bytes();
    let mut rewrite = Rewrite::new(&json);
    while let Some(found) = memchr(STAND_IN_LEAD, &bytes[rewrite.copied..]) {
        let start = rewrite.copied + found;
        if bytes[start - 1] == b'"' && json[start..].starts_with(VERBATIM) {
            let end = end_of_string(bytes, start);
            let string = serde_json::from_str::<String>(&json[start - 1..end]).unwrap_or_default();
            let opens_string = !json[..start - 1].ends_with('\\');
            if let Some(source) = string.strip_prefix(VERBATIM).filter(|source| opens_string && is_valid(source)) {
                rewrite.replace(start - 1, end).push_str(&unshield(source.to_owned()));
                continue;
            }
        }
        let out = rewrite.replace(start, start + 4);
        for c in json[start..start + 4].chars() {
            match surrogate_of(c) {
                Some(unit) => drop(write!(out, "\\u{unit:04x}")),
                None => out.push(c),
            }
        }
    }
    match rewrite.finish() {
        Cow::Owned(restored) => restored,
        Cow::Borrowed(_) => json,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_only_javascript_accepts_is_written_back_unchanged() {
        let deep = format!("{}\"\\ud800\"{}", "[".repeat(50_000), "]".repeat(50_000));
        for source in [
            r#"{"a":"cut \ud83d","\udc00":"\\ud83d"}"#,
            r#"[1e400,-1e400,123456789012345678901234567890,18446744073709551615]"#,
            r#""\udbfe\udc00\udbff""#,
            &deep,
        ] {
            assert_eq!(to_string(&parse(source.as_bytes()).unwrap()), source);
        }
    }

    #[test]
    fn a_long_list_of_numbers_is_one_value_and_ends_only_at_its_own_bracket() {
        let numbers = "1,".repeat(LONGEST_NUMBER_LIST);
        for (list, is_carried) in [("[N1]", true), (r#"[N"]"]"#, false), ("[N[1]]", false), ("[Ntrue]", false)] {
            let source = format!(r#"{{"data":{},"a":[{numbers}1]}}"#, list.replace('N', &numbers));
            let value = parse(source.as_bytes()).unwrap();
            assert!(
                value["data"].is_string() == is_carried && value["a"].is_array() && to_string(&value) == source,
                "{list}"
            );
        }
        assert_eq!(parse(format!(r#"{{"data":[{numbers}]}}"#).as_bytes()), None);
    }

    #[test]
    fn a_real_private_use_character_is_not_a_lone_surrogate() {
        let mut value = parse("\"\u{10F800}\u{10FC00}1\"".as_bytes()).unwrap();
        assert!(!strip_lone_surrogates(&mut value));
        assert_eq!(serde_json::from_str::<String>(&to_string(&value)).unwrap(), "\u{10F800}\u{10FC00}1");
    }

    #[test]
    fn lone_surrogates_are_stripped_from_keys_and_values() {
        let mut value = parse(br#"{"k\ud83d":["a\udc00b","\ud83d\ude00"]}"#).unwrap();
        assert!(strip_lone_surrogates(&mut value));
        assert_eq!(to_string(&value), r#"{"k":["ab","😀"]}"#);
    }

    #[test]
    fn a_stand_in_does_not_hide_invalid_json() {
        let deep = format!("{}oops{}", "[".repeat(200), "]".repeat(200));
        for source in ["[1e400e]", "[0123456789012345678901234567890]", r#""\u+800""#, &deep] {
            assert_eq!(parse(source.as_bytes()), None, "{source}");
        }
    }
}
