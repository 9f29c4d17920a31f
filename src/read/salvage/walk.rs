//! Follows JSON's grammar from a `{` until the object ends or the grammar breaks.
//!
//! A parser would only say that the text is not JSON. Salvage must know how far it was, since the next entry may begin
//! there, and which fields came before that place:
//!
//! ```text
//! {"type":"message","id":"a1"{"type":"label",…
//!                            ^ the walk ends here, and has the fields `type` and `id`
//! ```
//!
//! Only the order of the tokens is checked. A string may hold anything, even a raw line break.

use std::ops::Range;

use memchr::memmem;
use serde_json::{Map, Value};

use super::syntax::{PAYLOAD_KEYS, word_length};
use crate::json;
use crate::message::Entry;

/// An entry has far fewer top-level fields, and the cap keeps a huge object from costing memory.
const MOST_FIELDS: usize = 32;
/// A key or a value that has this many bytes is not an id, a time or a path, and is not parsed.
const LARGE_TOKEN: usize = 4096;

/// How far the text from one `{` follows JSON's grammar.
pub(super) struct ObjectWalk {
    /// From the `{` to the end of the object, or to the place where it breaks off.
    pub span: Range<usize>,
    pub is_whole: bool,
    /// An inner object whose `}` is the last token that could be read.
    pub last_inner_object: Option<Range<usize>>,
    fields: Vec<FieldSpans>,
}

/// Where one top-level field is.
struct FieldSpans {
    key: Range<usize>,
    /// `None` unless the value is a string, a number or a word.
    value: Option<Range<usize>>,
}

impl ObjectWalk {
    /// `start` is the place of a `{`.
    pub fn starting_at(text: &[u8], start: usize) -> ObjectWalk {
        let mut walker = Walker {
            text,
            walk: ObjectWalk { span: start..text.len(), is_whole: false, last_inner_object: None, fields: Vec::new() },
            open: Vec::new(),
            previous: start..start,
        };
        walker.run();
        walker.walk
    }

    /// The top-level fields that are whole and small. Objects and lists are left out.
    pub fn small_fields(&self, text: &[u8]) -> Entry {
        let mut fields = Map::new();
        for field in &self.fields {
            if let Some(Value::String(key)) = parse_if_small(&text[field.key.clone()])
                && let Some(value_span) = field.value.clone()
                && let Some(value) = parse_if_small(&text[value_span])
            {
                fields.insert(key, value);
            }
        }
        Entry::new(Value::Object(fields))
    }

    /// Whether the key of a payload comes before `at`, so that what lies there may be arbitrary data.
    pub fn has_payload_before(&self, text: &[u8], at: usize) -> bool {
        let Some(first) = self.fields.first() else { return false };
        let before = &text[first.key.start..at];
        PAYLOAD_KEYS.iter().any(|key| memmem::find(before, format!("\"{key}\"").as_bytes()).is_some())
    }
}

fn parse_if_small(token: &[u8]) -> Option<Value> {
    if token.len() < LARGE_TOKEN { json::parse(token) } else { None }
}

/// What the grammar allows next.
#[derive(Clone, Copy, PartialEq)]
enum ExpectedToken {
    Value,
    Key,
    Colon,
    /// A comma or a closing bracket.
    Separator,
}

struct OpenObject {
    start: usize,
    /// How many lists are open directly inside it. They are only counted, so that a line of brackets costs no memory.
    open_lists: usize,
}

struct Walker<'a> {
    text: &'a [u8],
    walk: ObjectWalk,
    /// The outermost first.
    open: Vec<OpenObject>,
    /// The last token that fitted.
    previous: Range<usize>,
}

impl Walker<'_> {
    fn run(&mut self) {
        let mut expected = ExpectedToken::Value;
        let mut at = self.walk.span.start;
        while let Some(byte) = self.text.get(at) {
            if byte.is_ascii_whitespace() {
                at += 1;
                continue;
            }
            let token = at..token_end(self.text, at);
            let Some(next) = self.accept(token.clone(), expected) else {
                self.break_off_at(at);
                return;
            };
            if self.open.is_empty() {
                self.walk.span.end = token.end;
                self.walk.is_whole = true;
                self.walk.last_inner_object = None;
                return;
            }
            expected = next;
            at = token.end;
            self.previous = token;
        }
    }

    /// Takes in a token, and returns what may follow it. `None` if the token does not fit here.
    fn accept(&mut self, token: Range<usize>, expected: ExpectedToken) -> Option<ExpectedToken> {
        let in_list = self.open.last().is_some_and(|object| object.open_lists > 0);
        let notes_fields = self.open.len() == 1 && !in_list && self.walk.fields.len() < MOST_FIELDS;
        let has_just_opened = matches!(self.text[self.previous.start], b'{' | b'[');
        let can_close = expected == ExpectedToken::Separator || has_just_opened;
        let mut closed_object = None;
        let next = match (expected, self.text[token.start]) {
            (ExpectedToken::Value, b'{') => {
                self.open.push(OpenObject { start: token.start, open_lists: 0 });
                ExpectedToken::Key
            }
            (ExpectedToken::Value, b'[') => {
                self.open.last_mut()?.open_lists += 1;
                ExpectedToken::Value
            }
            (_, b']') if can_close && in_list => {
                self.open.last_mut()?.open_lists -= 1;
                ExpectedToken::Separator
            }
            (_, b'}') if can_close && !in_list => {
                let object = self.open.pop()?;
                closed_object = Some(object.start..token.end);
                ExpectedToken::Separator
            }
            (ExpectedToken::Key, b'"') => {
                if notes_fields {
                    self.walk.fields.push(FieldSpans { key: token, value: None });
                }
                ExpectedToken::Colon
            }
            (ExpectedToken::Colon, b':') => ExpectedToken::Value,
            (ExpectedToken::Separator, b',') if in_list => ExpectedToken::Value,
            (ExpectedToken::Separator, b',') => ExpectedToken::Key,
            (ExpectedToken::Value, b'"' | b'-' | b'0'..=b'9' | b't' | b'f' | b'n') => {
                if notes_fields && let Some(field) = self.walk.fields.last_mut() {
                    field.value = Some(token);
                }
                ExpectedToken::Separator
            }
            _ => return None,
        };
        self.walk.last_inner_object = closed_object;
        Some(next)
    }

    /// Ends the walk before a token that does not fit.
    ///
    /// A string that was torn swallows the `{"` of the entry after it: in `"text":"Hel{"type":…` it seems to be `Hel{`,
    /// and `type` is what does not fit. The walk then ends at that `{`, and the string is not a whole value.
    fn break_off_at(&mut self, at: usize) {
        self.walk.span.end = at;
        let [b'"', inside @ .., b'"'] = &self.text[self.previous.clone()] else { return };
        let Some(before_the_brace) = inside.trim_ascii_end().strip_suffix(b"{") else { return };
        let text_start = self.previous.start + 1;
        self.walk.span.end = text_start + before_the_brace.len();
        self.walk.fields.retain(|field| field.value.as_ref() != Some(&self.previous));
    }
}

/// A token is a string, a number or a word, or else one byte.
fn token_end(text: &[u8], start: usize) -> usize {
    match text[start] {
        b'"' => json::end_of_string(text, start + 1),
        _ => start + word_length(&text[start..]).max(1),
    }
}
