//! Reads the start of an entry whose end is gone, by closing whatever is open where it breaks off.
//!
//! ```text
//! {"id":"a1","message":{"content":[{"text":"Hel   is read as   {"id":"a1","message":{"content":[{"text":"Hel"}]}}
//! {"id":"a1","mess                                is read as   {"id":"a1"}
//! ```
//!
//! Nothing here guesses at what was lost. The place of the cut is recorded, so that the caller knows which value it
//! has only part of.

use std::ops::ControlFlow;

use serde_json::Value;

use super::cuts::trim_cut_end;
use super::recognise::on_one_line;
use super::syntax::{closer_of, is_escaped, is_text_key, word_length};
use crate::json;
use crate::message::Entry;

/// The start of an entry, closed where it breaks off.
#[derive(Debug)]
pub(crate) struct EntryStart {
    /// Everything that is whole, and the start of a string or a number that was cut.
    pub entry: Entry,
    /// How many objects and lists were open, the outermost included. Each is the last value in the one around it.
    pub depth: usize,
    pub cut: CutPoint,
}

/// Where an [`EntryStart`] breaks off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CutPoint {
    /// Just after a value that is certainly whole.
    AfterValue,
    /// In or after a number, which is kept. It may have had more digits.
    InNumber,
    /// Inside a string, which is kept as far as it goes.
    InString,
    /// Anywhere else. The key or word that was begun is left out.
    Elsewhere,
}

impl CutPoint {
    /// Whether the last value that was read may be only a part of the real one.
    pub fn is_inside_a_value(self) -> bool {
        matches!(self, CutPoint::InString | CutPoint::InNumber)
    }
}

impl EntryStart {
    /// `None` if the bytes are not the start of an object, or are a whole one.
    pub fn read(bytes: &[u8]) -> Option<EntryStart> {
        let mut reader = StartReader::new(bytes);
        reader.run();
        if reader.closers.is_empty() {
            return None;
        }
        let value = json::parse(&on_one_line(&reader.closed()).line)?;
        if !value.is_object() {
            return None;
        }
        Some(EntryStart { entry: Entry::new(value), depth: reader.closers.len(), cut: reader.cut })
    }

    /// The keys that lead to the value in which it breaks off. An item of a list has the empty key.
    pub fn keys_to_the_cut(&self) -> Vec<&str> {
        let steps = if self.cut.is_inside_a_value() { self.depth } else { self.depth - 1 };
        let mut keys = Vec::new();
        let mut value = self.entry.json();
        for _ in 0..steps {
            keys.push(last_key(value));
            value = last_value(value).unwrap_or(&Value::Null);
        }
        keys
    }

    /// Whether it breaks off in a string that people or models read, where a mark can stand.
    pub fn is_cut_in_text(&self) -> bool {
        if self.cut != CutPoint::InString {
            return false;
        }
        let keys = self.keys_to_the_cut();
        // `data` is not among these, since an image has its bytes under that key.
        let is_from_a_tool = keys.contains(&"arguments") || keys.contains(&"details");
        is_from_a_tool || keys.last().is_some_and(|key| is_text_key(key))
    }

    /// Whether the last of its top-level fields is the message.
    pub fn ends_in_the_message(&self) -> bool {
        last_key(self.entry.json()) == "message"
    }

    /// Whether the last field of its message is the time.
    pub fn ends_in_the_message_time(&self) -> bool {
        last_key(self.entry.message().json()) == "timestamp"
    }
}

/// Empty for anything but an object that has fields.
fn last_key(object: &Value) -> &str {
    let Some(fields) = object.as_object() else { return "" };
    fields.keys().next_back().map_or("", String::as_str)
}

fn last_value(container: &Value) -> Option<&Value> {
    match container {
        Value::Object(fields) => fields.values().next_back(),
        Value::Array(items) => items.last(),
        _ => None,
    }
}

/// Goes through the tokens to find the last place at which the text can be closed.
struct StartReader<'a> {
    bytes: &'a [u8],
    at: usize,
    /// The closing bracket of each object and list that is open, the outermost first.
    closers: Vec<u8>,
    /// The end of the last bracket or value, or of the opening quote of a string that was cut.
    keep_to: usize,
    /// What is left of the text of that string.
    cut_text: &'a [u8],
    /// Where it would break off if no more could be read.
    cut: CutPoint,
}

impl<'a> StartReader<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        StartReader { bytes, at: 0, closers: Vec::new(), keep_to: 0, cut_text: &[], cut: CutPoint::Elsewhere }
    }

    fn run(&mut self) {
        let mut previous = b' ';
        while let Some(&byte) = self.bytes.get(self.at) {
            self.at += 1;
            if byte.is_ascii_whitespace() {
                continue;
            }
            let flow = self.read_token(byte, previous);
            if flow.is_break() {
                return;
            }
            previous = byte;
        }
    }

    /// Reads on from `byte`, which starts a token as `previous` did the one before. Breaks if the token is not whole.
    fn read_token(&mut self, byte: u8, previous: u8) -> ControlFlow<()> {
        self.cut = CutPoint::Elsewhere;
        let expects_a_key = self.closers.last() == Some(&b'}') && previous != b':';
        match byte {
            b'{' | b'[' => {
                self.closers.push(closer_of(byte));
                self.keep_to = self.at;
            }
            b'}' | b']' => {
                self.closers.pop();
                self.keep_so_far(CutPoint::AfterValue);
            }
            b',' | b':' => {}
            b'"' if expects_a_key => return self.read_key(),
            b'"' => return self.read_string_value(),
            _ => return self.read_word(),
        }
        ControlFlow::Continue(())
    }

    fn read_key(&mut self) -> ControlFlow<()> {
        let StringExtent::Whole { end } = string_extent(self.bytes, self.at) else { return ControlFlow::Break(()) };
        self.at = end;
        ControlFlow::Continue(())
    }

    fn read_string_value(&mut self) -> ControlFlow<()> {
        match string_extent(self.bytes, self.at) {
            StringExtent::Whole { end } => {
                self.at = end;
                self.keep_so_far(CutPoint::AfterValue);
                ControlFlow::Continue(())
            }
            StringExtent::Cut { at } => {
                self.cut_text = trim_cut_end(&self.bytes[self.at..at]);
                self.keep_so_far(CutPoint::InString);
                ControlFlow::Break(())
            }
        }
    }

    fn read_word(&mut self) -> ControlFlow<()> {
        let start = self.at - 1;
        self.at += word_length(&self.bytes[self.at..]);
        let word = &self.bytes[start..self.at];
        if !json::is_valid(&json::decode(word)) {
            return ControlFlow::Break(());
        }
        let is_number = !word[0].is_ascii_alphabetic();
        self.keep_so_far(if is_number { CutPoint::InNumber } else { CutPoint::AfterValue });
        ControlFlow::Continue(())
    }

    fn keep_so_far(&mut self, cut: CutPoint) {
        self.keep_to = self.at;
        self.cut = cut;
    }

    /// The text that is kept, with everything that is open closed.
    fn closed(&self) -> Vec<u8> {
        let mut closed = self.bytes[..self.keep_to].to_vec();
        if self.cut == CutPoint::InString {
            closed.extend(self.cut_text);
            closed.push(b'"');
        }
        closed.extend(self.closers.iter().rev());
        closed
    }
}

enum StringExtent {
    /// `end` is just after the closing quote.
    Whole { end: usize },
    /// The text breaks off at `at`.
    Cut { at: usize },
}

/// How far the string goes whose text begins at `start`.
fn string_extent(bytes: &[u8], start: usize) -> StringExtent {
    let end = json::end_of_string(bytes, start);
    // What follows a raw line break may be another line, and no part of this string.
    if let Some(length) = memchr::memchr2(b'\n', b'\r', &bytes[start..end]) {
        return StringExtent::Cut { at: start + length };
    }
    let is_closed = end > start && bytes[end - 1] == b'"' && !is_escaped(bytes, end - 1);
    if is_closed { StringExtent::Whole { end } } else { StringExtent::Cut { at: bytes.len() } }
}
