//! Decides whether an object that was found in damaged text is an entry, and puts it on one line.
//!
//! Not every object with a `type` is one. `{"type":"text","text":"Hi"}` is a block of some message, and a tool's
//! arguments can hold anything. So an object that lies among the remains of another must show more than one that
//! stands alone.

use memchr::memmem;
use serde_json::Value;

use super::syntax::{is_short_escape, starts_with_unicode_escape};
use super::{RecoveredEntry, Recovery};
use crate::json;
use crate::message::Entry;
use crate::read::parser::parse_line;
use crate::read::row::{Clues, Kind};

/// How much an object must show to be taken for an entry.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Certainty {
    /// A type that Pi knows is enough. This is for an object that stands alone.
    Plausible,
    /// It must have more of an entry than its type.
    Unmistakable,
}

/// The object as one line, if it is an entry or a header.
pub(super) fn as_entry(object: &[u8], needed: Certainty) -> Option<RecoveredEntry> {
    let candidate = on_one_line(object);
    if is_entry(&candidate.line, needed) { Some(candidate) } else { None }
}

fn is_entry(line: &[u8], needed: Certainty) -> bool {
    if memmem::find(line, br#""type""#).is_none() {
        return false;
    }
    let table = parse_line(line);
    let row = &table.rows[0];
    match (row.kind, needed) {
        (Kind::Blank | Kind::Unparsed | Kind::Stray, _) => false,
        (Kind::Unknown, Certainty::Plausible) => row.is_linked() || is_dated(line),
        (Kind::Unknown, Certainty::Unmistakable) => row.is_linked(),
        (_, Certainty::Plausible) => true,
        (_, Certainty::Unmistakable) => {
            let is_sound = row.defects.is_empty() && row.is_linked();
            is_sound || table.clues.contains(Clues::MESSAGE) || is_dated(line)
        }
    }
}

fn is_dated(line: &[u8]) -> bool {
    json::parse(line).is_some_and(|value| Entry::of(&value).has_time_as_text())
}

/// Puts an object on one line, with every raw control character and stray backslash in its strings escaped.
pub(super) fn on_one_line(object: &[u8]) -> RecoveredEntry {
    let is_spread = object.contains(&b'\n');
    let mut line = Vec::with_capacity(object.len());
    let mut has_escaped = false;
    let mut in_string = false;
    let mut at = 0;
    while let Some(&byte) = object.get(at) {
        at += 1;
        match byte {
            b'\\' if in_string => {
                line.push(b'\\');
                if let Some(&escaped) = object.get(at)
                    && is_short_escape(escaped)
                {
                    line.push(escaped);
                    at += 1;
                } else if !starts_with_unicode_escape(&object[at..]) {
                    // It starts no escape, so it is a backslash of the text.
                    line.push(b'\\');
                    has_escaped = true;
                }
            }
            ..b' ' if in_string => {
                push_escaped(&mut line, byte);
                has_escaped = true;
            }
            // A formatter's indentation goes. An object that is on one line keeps its spaces.
            b' ' | b'\t' | b'\r' | b'\n' if !in_string && is_spread => {}
            b'"' => {
                in_string = !in_string;
                line.push(byte);
            }
            _ => line.push(byte),
        }
    }
    let recovery = if is_spread {
        Recovery::Joined
    } else if has_escaped {
        Recovery::Escaped
    } else {
        Recovery::Intact
    };
    RecoveredEntry { line, recovery }
}

/// Writes a control character as JSON spells it inside a string.
fn push_escaped(line: &mut Vec<u8>, control: u8) {
    let quoted = Value::String(char::from(control).to_string()).to_string();
    line.extend(quoted.trim_matches('"').bytes());
}
