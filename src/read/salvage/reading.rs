//! Follows JSON's grammar from a `{` until it ends or breaks.

use std::ops::Range;

use serde_json::{Map, Value};

use crate::json;

#[derive(Clone, Copy, PartialEq)]
enum Expect {
    Value,
    Key,
    Colon,
    Separator,
}

/// How far the text from one `{` follows JSON's grammar, whatever its strings hold.
pub(super) struct Reading {
    pub end: usize,
    pub is_whole: bool,
    /// An inner object after which nothing more could be read.
    pub last_closed: Option<Range<usize>>,
    /// Top-level keys, each with its value if that is a whole string, number or word.
    members: Vec<(Range<usize>, Range<usize>)>,
}

impl Reading {
    const MOST_MEMBERS: usize = 32;

    pub fn of(text: &[u8], start: usize) -> Reading {
        let mut reading = Reading { end: text.len(), is_whole: false, last_closed: None, members: Vec::new() };
        // Arrays are counted, not listed, so that a line of brackets costs no memory.
        let mut open: Vec<(usize, usize)> = Vec::new();
        let (mut at, mut expect, mut previous) = (start, Expect::Value, start..start);
        while let Some(&byte) = text.get(at) {
            if byte.is_ascii_whitespace() {
                at += 1;
                continue;
            }
            let token = at..token_end(text, at);
            let in_array = open.last().is_some_and(|&(_, arrays)| arrays > 0);
            let at_top = open.len() == 1 && !in_array && reading.members.len() < Self::MOST_MEMBERS;
            let closes = expect == Expect::Separator || matches!(text[previous.start], b'{' | b'[');
            let mut closed = None;
            expect = match (expect, byte, open.last_mut()) {
                (Expect::Value, b'{', _) => {
                    open.push((at, 0));
                    Expect::Key
                }
                (Expect::Value, b'[', Some((_, arrays))) => {
                    *arrays += 1;
                    Expect::Value
                }
                (_, b']', Some((_, arrays))) if closes && in_array => {
                    *arrays -= 1;
                    Expect::Separator
                }
                (_, b'}', Some(&mut (opened, _))) if closes && !in_array => {
                    open.pop();
                    if open.is_empty() {
                        return Reading { end: token.end, is_whole: true, last_closed: None, ..reading };
                    }
                    closed = Some(opened..token.end);
                    Expect::Separator
                }
                (Expect::Key, b'"', _) => {
                    reading.members.extend(at_top.then(|| (token.clone(), 0..0)));
                    Expect::Colon
                }
                (Expect::Colon, b':', _) => Expect::Value,
                (Expect::Separator, b',', _) if in_array => Expect::Value,
                (Expect::Separator, b',', _) => Expect::Key,
                (Expect::Value, b'"' | b'-' | b'0'..=b'9' | b't' | b'f' | b'n', _) => {
                    if let Some((_, value)) = reading.members.last_mut().filter(|_| at_top) {
                        *value = token.clone();
                    }
                    Expect::Separator
                }
                _ => {
                    reading.stop_at(text, at, previous);
                    break;
                }
            };
            (at, previous, reading.last_closed) = (token.end, token, closed);
        }
        reading
    }

    /// A string that was torn swallows the `{"` of the entry after it, so step back to that.
    fn stop_at(&mut self, text: &[u8], at: usize, previous: Range<usize>) {
        self.end = at;
        if let [b'"', inside @ .., b'"'] = &text[previous.clone()]
            && let inside @ [.., b'{'] = inside.trim_ascii_end()
        {
            self.end = previous.start + inside.len();
            self.members.retain(|(_, value)| *value != previous);
        }
    }

    pub fn fields(&self, text: &[u8]) -> Value {
        let small = |span: &Range<usize>| json::parse(Some(&text[span.clone()]).filter(|bytes| bytes.len() < 4096)?);
        let field =
            |(key, value): &(Range<usize>, Range<usize>)| Some((small(key)?.as_str()?.to_owned(), small(value)?));
        Value::Object(self.members.iter().filter_map(field).collect::<Map<_, _>>())
    }

    /// Whether `inner` lies where an entry may hold arbitrary data.
    pub fn in_payload(&self, text: &[u8], inner: &Range<usize>) -> bool {
        let before = &text[self.members.first().map_or(inner.start, |(key, _)| key.start)..inner.start];
        [&br#""data""#[..], br#""details""#, br#""arguments""#]
            .iter()
            .any(|key| memchr::memmem::find(before, key).is_some())
    }
}

fn token_end(text: &[u8], start: usize) -> usize {
    let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    match text[start] {
        b'"' => json::end_of_string(text, start + 1),
        _ => start + text[start..].iter().take_while(is_word).count().max(1),
    }
}
