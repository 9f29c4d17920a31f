//! The one walk over every string that a value stores.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::substitutes::{SOURCE_MARK, end_of_string};

/// Where a string stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Spot<'a> {
    /// It is a key of an object.
    Key,
    /// It is the value of the field with this name.
    Field(&'a str),
    /// It is an item of a list, or the whole value.
    Item,
}

/// Is shown a string, and returns its replacement if it is to change.
type Visitor<'v> = dyn FnMut(Spot, &str) -> Option<String> + 'v;

/// Shows `visitor` every string and every key in `value`. Returns whether it replaced any.
///
/// The walk knows nothing of sessions, so it cannot miss a place. Given an entry, it reaches `details`, custom data,
/// edits and retained tails alike, and also what is nested so deeply that it is carried as source text.
pub(crate) fn visit_strings(value: &mut Value, visitor: &mut Visitor) -> bool {
    visit_value(value, Spot::Item, visitor)
}

/// Recursion is safe here, since a parsed value is never deeper than `MAX_DEPTH`.
fn visit_value(value: &mut Value, spot: Spot, visitor: &mut Visitor) -> bool {
    match value {
        Value::String(text) => {
            let replacement = match text.strip_prefix(SOURCE_MARK) {
                Some(source) => visit_source(source, visitor),
                None => visitor(spot, text),
            };
            let Some(replacement) = replacement else { return false };
            *text = replacement;
            true
        }
        Value::Array(items) => {
            let mut has_changed = false;
            for item in items {
                has_changed |= visit_value(item, Spot::Item, visitor);
            }
            has_changed
        }
        Value::Object(fields) => visit_object(fields, visitor),
        _ => false,
    }
}

fn visit_object(fields: &mut Map<String, Value>, visitor: &mut Visitor) -> bool {
    let mut has_changed = false;
    let mut new_keys = Vec::new();
    for (place, (key, field)) in fields.iter_mut().enumerate() {
        if let Some(new_key) = visitor(Spot::Key, key) {
            new_keys.push((place, new_key));
        }
        has_changed |= visit_value(field, Spot::Field(key), visitor);
    }
    if new_keys.is_empty() {
        return has_changed;
    }
    // A key cannot be changed in place, so the object is built again in the same order.
    let mut renamed: Vec<(String, Value)> = std::mem::take(fields).into_iter().collect();
    for (place, new_key) in new_keys {
        renamed[place].0 = new_key;
    }
    fields.extend(renamed);
    true
}

/// Visits the strings in a value that is carried as source text. Returns the marked text if any was replaced.
fn visit_source(source: &str, visitor: &mut Visitor) -> Option<String> {
    let mut rewritten = SOURCE_MARK.to_owned();
    let mut copied = 0;
    let mut last_key = Cow::Borrowed("");
    let mut end = 0;
    while let Some(distance) = source[end..].find('"') {
        let start = end + distance;
        end = end_of_string(source.as_bytes(), start + 1);
        let text = unquoted(&source[start..end]);
        let is_key = source[end..].trim_start().starts_with(':');
        let spot = if is_key {
            Spot::Key
        } else if source[..start].trim_end().ends_with(':') {
            Spot::Field(&last_key)
        } else {
            Spot::Item
        };
        if let Some(replacement) = visitor(spot, &text) {
            rewritten.push_str(&source[copied..start]);
            rewritten.push_str(&Value::from(replacement).to_string());
            copied = end;
        }
        if is_key {
            last_key = text;
        }
    }
    if copied == 0 { None } else { Some(rewritten + &source[copied..]) }
}

/// The text of a JSON string. Most have no escape, and need no copy.
fn unquoted(string: &str) -> Cow<'_, str> {
    if string.contains('\\') {
        return serde_json::from_str::<String>(string).unwrap_or_default().into();
    }
    string.trim_matches('"').into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json;

    #[test]
    fn every_stored_string_is_reached() {
        let deep = format!(r#"{}{{"X":"a\n\"X\"","b":["X"]}}{}"#, "[".repeat(500), "]".repeat(500));
        let entries = [
            r#"{"type":"message","message":{"content":[{"arguments":{"a":1,"X":"X","z":2}}],"details":{"diff":"X"}}}"#,
            r#"{"type":"context_edit","replacement":{"content":"X"}}"#,
            r#"{"type":"compaction","retainedTail":[{"content":[{"text":"X"}]}],"tokensBefore":1e400}"#,
            &format!(r#"{{"type":"custom","data":{deep}}}"#),
        ];
        for source in entries {
            let mut entry = json::parse(source.as_bytes()).unwrap();
            assert!(!visit_strings(&mut entry, &mut |_, _| None));
            assert!(visit_strings(&mut entry, &mut |_, text| Some(text.replace('X', "\""))));
            assert_eq!(json::to_string(&entry), source.replace('X', "\\\""));
        }
    }

    #[test]
    fn a_string_has_the_same_spot_at_any_depth() {
        for depth in [0, 500] {
            let source = format!(r#"{}{{"k" : "v","l":["i"]}}{}"#, "[".repeat(depth), "]".repeat(depth));
            let mut seen = Vec::new();
            visit_strings(&mut json::parse(source.as_bytes()).unwrap(), &mut |spot, text| {
                seen.push(format!("{text} {spot:?}"));
                None
            });
            assert_eq!(seen, ["k Key", "v Field(\"k\")", "l Key", "i Item"]);
        }
    }
}
