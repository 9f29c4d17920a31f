//! Puts stable labels in place of the values that differ from run to run.

use indexmap::IndexSet;
use jiff::Timestamp;
use regex::{Captures, Regex};

/// Patterns that are replaced wherever they occur, with their labels.
pub const FILTERS: [(&str, &str); 5] = [
    (r"127\.0\.0\.1:\d+", "127.0.0.1:[PORT]"),
    (r#""latencyMs":\d+"#, r#""latencyMs":[DURATION]"#),
    (r"answered in \d+ ms", "answered in [DURATION]"),
    (r"\b\d+\.\d s\b", "[DURATION]"),
    (r"call_[0-9a-f]{32}", "call_[RANDOM]"),
];

/// Labels the times and session ids that were made since `start`. Those of the inputs stay visible.
pub fn label_clock_values(text: &str, start: Timestamp) -> String {
    let window = start.as_millisecond()..=Timestamp::now().as_millisecond();
    let label = |text: &str, pattern: &str, read_millis: fn(&str) -> Option<i64>, label: &str| {
        let replace = |found: &Captures| match read_millis(&found[0]) {
            Some(millis) if window.contains(&millis) => label.to_owned(),
            _ => found[0].to_owned(),
        };
        Regex::new(pattern).unwrap().replace_all(text, replace).into_owned()
    };
    let text = label(text, r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", millis_of_iso_time, "[NOW]");
    let text = label(&text, r"\b\d{13}\b", |digits| digits.parse().ok(), "[NOW_MS]");
    label(&text, r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}", millis_of_uuid, "[NEW_ID]")
}

fn millis_of_iso_time(text: &str) -> Option<i64> {
    let time: Timestamp = text.parse().ok()?;
    Some(time.as_millisecond())
}

/// A version 7 UUID starts with the time at which it was made.
fn millis_of_uuid(uuid: &str) -> Option<i64> {
    let digits = uuid.replace('-', "");
    i64::from_str_radix(&digits[..12], 16).ok()
}

/// Numbers the ids of a replay's new entries in the order in which they appear. They are hashes that include the port.
pub fn label_replay_ids(text: &str) -> String {
    // The end of a UUID and the decimals of a number are matched only to be passed over.
    let pattern = Regex::new(r"-[0-9a-f]{4}-[0-9a-f]{12}|\.\d+|\b(?<id>[0-9a-f]{12})\b").unwrap();
    let mut ids = IndexSet::new();
    let replace = |found: &Captures| match found.name("id") {
        Some(id) => {
            let (index, _) = ids.insert_full(id.as_str().to_owned());
            format!("[ENTRY_{}]", index + 1)
        }
        None => found[0].to_owned(),
    };
    pattern.replace_all(text, replace).into_owned()
}

/// Spells out control characters and bytes that are not UTF-8. An escape becomes `\e`.
pub fn visible(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if character == '\x1b' {
                text.push_str("\\e");
            } else if character == '\u{FEFF}' || (character.is_control() && character != '\n') {
                text.extend(character.escape_unicode());
            } else {
                text.push(character);
            }
        }
        text.push_str(&chunk.invalid().escape_ascii().to_string());
    }
    text
}
