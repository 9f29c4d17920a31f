//! JSON as JavaScript reads it, held in [`serde_json::Value`] without loss.
//!
//! `JSON.parse` accepts three things that Rust's parsers refuse: lone surrogates, numbers of any
//! size and nesting of any depth. [`parse`] puts substitutes in their place and [`to_string`] puts
//! the originals back, so a value from a session must be written with the functions here.

mod substitutes;
mod visit;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::Value;

pub(crate) use substitutes::{MAX_DEPTH, end_of_string, is_substitute, shield};
use substitutes::{replace_lone_surrogates, unshield};
pub(crate) use visit::{Spot, visit_strings};

/// Parses what `JSON.parse` would accept after lossy UTF-8 decoding.
pub fn parse(bytes: &[u8]) -> Option<Value> {
    let text = decode(bytes);
    let shielded = shield(&text);
    // A substitute could hide a mistake in the text that it replaces.
    if matches!(shielded, Cow::Owned(_)) && !is_valid(&text) {
        return None;
    }
    serde_json::from_str(&shielded).ok()
}

/// Writes compact JSON, with the original of each substitute that [`parse`] made.
pub fn to_string(value: &impl Serialize) -> String {
    unshield(serde_json::to_string(value).unwrap_or_default())
}

/// Like [`to_string`], indented.
pub fn to_string_pretty(value: &impl Serialize) -> String {
    unshield(serde_json::to_string_pretty(value).unwrap_or_default())
}

/// Like [`to_string`], with keys and whole numbers as `JSON.stringify` writes them.
pub(crate) fn stringify(value: &Value) -> String {
    let mut value = value.clone();
    arrange_as_javascript(&mut value);
    to_string(&value)
}

/// JavaScript writes a whole number without `.0`, and puts the keys that are array indices first.
fn arrange_as_javascript(value: &mut Value) {
    /// Above this, a float no longer holds every whole number.
    const LARGEST_EXACT: f64 = 9e15;
    match value {
        Value::Number(number) if number.is_f64() => {
            let float = number.as_f64().unwrap_or_default();
            if float.fract() == 0.0 && float.abs() < LARGEST_EXACT {
                *value = (float as i64).into();
            }
        }
        Value::Array(items) => {
            for item in items {
                arrange_as_javascript(item);
            }
        }
        Value::Object(fields) => {
            let mut sorted: Vec<_> = std::mem::take(fields).into_iter().collect();
            sorted.sort_by_key(|(key, _)| array_index(key).unwrap_or(u32::MAX));
            for (key, mut field) in sorted {
                arrange_as_javascript(&mut field);
                fields.insert(key, field);
            }
        }
        _ => {}
    }
}

/// `"7"` is an index, but `"07"` is not.
fn array_index(key: &str) -> Option<u32> {
    key.parse().ok().filter(|index: &u32| index.to_string() == key)
}

/// Text for people: each lone surrogate becomes U+FFFD.
pub fn readable(text: &str) -> Cow<'_, str> {
    replace_lone_surrogates(text, "\u{FFFD}")
}

/// The string in `value`, or the empty string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Like [`text`], without a copy of the string.
pub(crate) fn into_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        _ => String::new(),
    }
}

/// The items of `value`, or none if it is not an array.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The keys and values of `value`, or none if it is not an object.
pub(crate) fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The items of the array under `key`, to be changed.
pub(crate) fn items_mut<'a>(value: &'a mut Value, key: &str) -> &'a mut [Value] {
    match value.get_mut(key) {
        Some(Value::Array(items)) => items,
        _ => &mut [],
    }
}

/// Removes a field and keeps the order of the others.
pub(crate) fn remove(value: &mut Value, key: &str) -> Option<Value> {
    value.as_object_mut()?.shift_remove(key)
}

/// Like [`remove`], with null for a field that is missing.
pub(crate) fn take(value: &mut Value, key: &str) -> Value {
    remove(value, key).unwrap_or_default()
}

/// Sets each field of `overlay` in `base`, merging objects key by key.
pub(crate) fn merge(base: &mut Value, overlay: Value) {
    match (base, overlay) {
        (Value::Object(base), Value::Object(overlay)) => {
            for (key, value) in overlay {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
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
    match value {
        Value::String(text) => text.into(),
        _ => to_string(value).into(),
    }
}

/// Reads UTF-8 as Node does, with U+FFFD for bytes that are not valid.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(bytes).0
}

/// Whether a byte of UTF-8 is inside a character, and not its first.
pub(crate) fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// Whether `JSON.parse` accepts the text.
pub(crate) fn is_valid(text: &str) -> bool {
    // When it only skips a value, serde_json takes any depth, any number and any escape, as JavaScript does.
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Deletes lone surrogates from every string and key. Returns whether there were any.
pub(crate) fn strip_lone_surrogates(value: &mut Value) -> bool {
    visit_strings(value, &mut |_, text| {
        let clean = replace_lone_surrogates(text, "");
        if clean.len() < text.len() { Some(clean.into_owned()) } else { None }
    })
}

/// A path need not be UTF-8, and JSON must be.
pub(crate) fn serialize_path<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

pub(crate) fn serialize_optional_path<S: serde::Serializer>(
    path: &Option<PathBuf>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(serializer)
}

#[cfg(test)]
mod tests {
    use super::substitutes::LONGEST_NUMBER_LIST;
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
    fn a_substitute_does_not_hide_invalid_json() {
        let deep = format!("{}oops{}", "[".repeat(200), "]".repeat(200));
        for source in ["[1e400e]", "[0123456789012345678901234567890]", r#""\u+800""#, &deep] {
            assert_eq!(parse(source.as_bytes()), None, "{source}");
        }
    }
}
