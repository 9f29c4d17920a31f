//! Finds the entries in a stretch of lines that did not parse, in one pass over it.

use std::ops::Range;

use serde_json::{Map, Value};

use super::lenient;
use super::row::{Clues, Key, Kind};
use super::scan::scan_line;
use crate::json;

/// What had to be done to an entry's own bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mends {
    pub joined: bool,
    pub escaped: bool,
    /// A run of NULs was taken out of it, and with it whatever had been there.
    pub zeroed: bool,
    /// A token in it was not JSON, and what it meant is a guess.
    pub retokenised: bool,
}

#[derive(Debug)]
pub(crate) enum Found {
    /// A whole entry or header, as one line without its line feed.
    Entry(Vec<u8>, Mends),
    /// The start of an entry, with those of its top-level fields that are whole and small.
    Fragment(Value),
    Zeros,
    Junk,
}

#[derive(Debug)]
pub(crate) struct Piece {
    pub span: Range<usize>,
    pub found: Found,
}

/// Decides for an object that ends a fragment whether it is data inside it or the next entry.
pub(crate) type IsOwnEntry<'a> = &'a dyn Fn(&Value, &Value) -> bool;

/// Splits `text` into entries and the rest. Neighbouring pieces that hold nothing are merged.
pub(crate) fn salvage(text: &[u8], is_own_entry: IsOwnEntry) -> Vec<Piece> {
    let mut pieces = Pieces { text, list: Vec::new() };
    let mut at = 0;
    while let Some(start) = next_object(text, at) {
        pieces.gap(at..start);
        let reading = Reading::of(text, start);
        if let Some(piece) = entry_with_bad_tokens(text, start, &reading) {
            at = piece.span.end;
            pieces.list.push(piece);
            continue;
        }
        at = reading.end;
        if reading.is_whole {
            let is_nested = matches!(text[at..].trim_ascii_start().first(), Some(b',' | b'}' | b']'))
                && !text[at..].iter().take_while(|byte| byte.is_ascii_whitespace()).any(|&byte| byte == b'\n');
            let in_remains = pieces.ends_in_junk_at(start);
            match entry_in(text, start..at, in_remains).filter(|_| !(is_nested && in_remains)) {
                Some(entry) => pieces.list.push(Piece { span: start..at, found: entry }),
                None => {
                    let fields = reading.fields(text);
                    pieces
                        .lost(start..at, if fields["cwd"].is_string() { Found::Fragment(fields) } else { Found::Junk });
                }
            }
            continue;
        }
        let fields = reading.fields(text);
        let glued = reading.last_closed.clone().and_then(|span| {
            let Found::Entry(line, mends) = entry_in(text, span.clone(), true)? else { return None };
            // Pi ends every entry with a line feed, so without one this is where the tear fell.
            let was_ended = span.end < text.len() && text[span.end] != 0;
            let is_own = !reading.in_payload(text, &span) || (was_ended && is_own_entry(&fields, &json::parse(&line)?));
            is_own.then_some(Piece { span, found: Found::Entry(line, mends) })
        });
        pieces.lost(start..glued.as_ref().map_or(at, |entry| entry.span.start), Found::Fragment(fields));
        if let Some(entry) = glued {
            at = entry.span.end;
            pieces.list.push(entry);
        }
    }
    pieces.gap(at..text.len());
    pieces.list
}

struct Pieces<'a> {
    text: &'a [u8],
    list: Vec<Piece>,
}

impl Pieces<'_> {
    /// Bytes outside any object.
    fn gap(&mut self, span: Range<usize>) {
        let bytes = self.text[span.clone()].trim_ascii();
        let start = span.end - self.text[span.clone()].trim_ascii_start().len();
        let found = match bytes {
            [] => return,
            [b'{'] | [b'{', 0, ..] => Found::Fragment(Value::Null),
            [0, ..] | [.., 0] => Found::Zeros,
            _ => Found::Junk,
        };
        self.lost(start..start + bytes.len(), found);
    }

    /// Whether what comes before `at`, on the same line, is the wreck of something else.
    fn ends_in_junk_at(&self, at: usize) -> bool {
        self.list.last().is_some_and(|last| {
            !matches!(last.found, Found::Entry(..)) && !self.text[last.span.end - 1..at].contains(&b'\n')
        })
    }

    fn lost(&mut self, span: Range<usize>, found: Found) {
        let is_named = matches!(&found, Found::Fragment(fields) if fields.get("id").is_some() && is_entry_head(fields));
        match self.list.last_mut() {
            Some(last) if !is_named && !matches!(last.found, Found::Entry(..)) => {
                last.span.end = span.end;
                if matches!(last.found, Found::Junk) {
                    last.found = found;
                }
            }
            _ => self.list.push(Piece { span, found }),
        }
    }
}

fn is_entry_head(fields: &Value) -> bool {
    ["parentId", "timestamp", "version"].iter().any(|key| fields.get(key).is_some()) || fields["type"] == "message"
}

/// The next `{` that a key follows.
fn next_object(text: &[u8], from: usize) -> Option<usize> {
    memchr::memchr_iter(b'"', &text[from..]).find_map(|quote| {
        let before = text[from..from + quote].trim_ascii_end();
        before.ends_with(b"{").then(|| from + before.len() - 1)
    })
}

/// The entry in `span`, if it is one. Among the remains of another it must be unmistakable.
fn entry_in(text: &[u8], span: Range<usize>, in_remains: bool) -> Option<Found> {
    let (line, mends) = mend(&text[span]);
    memchr::memmem::find(&line, br#""type""#)?;
    let table = scan_line(&line);
    let row = &table.rows[0];
    let is_linked = row.id.is_id() && row.parent != Key::MISSING;
    let is_dated = || json::parse(&line).is_some_and(|entry| entry["timestamp"].is_string());
    let is_entry = match row.kind {
        Kind::Blank | Kind::Unparsed | Kind::Stray => false,
        Kind::Unknown => is_linked || (!in_remains && is_dated()),
        _ => !in_remains || (row.defects.is_empty() && is_linked) || table.clues.contains(Clues::MESSAGE) || is_dated(),
    };
    is_entry.then_some(Found::Entry(line, mends))
}

/// The entry on the line that begins at `start`, if a few tokens are all that is wrong with it.
fn entry_with_bad_tokens(text: &[u8], start: usize, reading: &Reading) -> Option<Piece> {
    text[..start].last().is_none_or(|&before| before == b'\n').then_some(())?;
    let line = text[start..].split(|&byte| byte == b'\n').next()?.trim_ascii_end();
    let span = start..start + line.len();
    if !line.ends_with(b"}") || (reading.is_whole && entry_in(text, start..reading.end, false).is_some()) {
        return None;
    }
    let mended = lenient::retokenise(line)?;
    let Found::Entry(line, mends) = entry_in(&mended, 0..mended.len(), true)? else { return None };
    Some(Piece { span, found: Found::Entry(line, Mends { retokenised: true, ..mends }) })
}

/// Puts an object on one line, with every raw control character and stray backslash escaped.
fn mend(object: &[u8]) -> (Vec<u8>, Mends) {
    let mut out = Vec::with_capacity(object.len());
    let mut mends = Mends::default();
    let is_spread = object.contains(&b'\n');
    let (mut at, mut in_string) = (0, false);
    while let Some(&byte) = object.get(at) {
        at += 1;
        match byte {
            0 if !in_string || object.get(at) == Some(&0) || object[at - 2] == 0 => mends.zeroed = true,
            b'\\' if in_string => match &object[at..] {
                [escape @ (b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't'), ..] => {
                    out.extend([b'\\', *escape]);
                    at += 1;
                }
                [b'u', digits @ ..] if digits.get(..4).is_some_and(|hex| hex.iter().all(u8::is_ascii_hexdigit)) => {
                    out.push(b'\\');
                }
                _ => {
                    out.extend(b"\\\\");
                    mends.escaped = true;
                }
            },
            ..b' ' if in_string => {
                out.extend(Value::from(char::from(byte).to_string()).to_string().trim_matches('"').bytes());
                *(if matches!(byte, b'\n' | b'\r') && is_spread { &mut mends.joined } else { &mut mends.escaped }) =
                    true;
            }
            b' ' | b'\t' | b'\r' | b'\n' if !in_string && is_spread => mends.joined = true,
            _ => {
                in_string ^= byte == b'"';
                out.push(byte);
            }
        }
    }
    (out, mends)
}

#[derive(Clone, Copy, PartialEq)]
enum Expect {
    Value,
    Key,
    Colon,
    Separator,
}

/// How far the text from one `{` follows JSON's grammar, whatever its strings hold.
struct Reading {
    end: usize,
    is_whole: bool,
    /// An inner object after which nothing more could be read.
    last_closed: Option<Range<usize>>,
    /// Top-level keys, each with its value if that is a whole string, number or word.
    members: Vec<(Range<usize>, Range<usize>)>,
}

impl Reading {
    const MOST_MEMBERS: usize = 32;

    fn of(text: &[u8], start: usize) -> Reading {
        let mut reading = Reading { end: text.len(), is_whole: false, last_closed: None, members: Vec::new() };
        // Arrays are counted, not listed, so that a line of brackets costs no memory.
        let mut open: Vec<(usize, usize)> = Vec::new();
        let (mut at, mut expect, mut previous) = (start, Expect::Value, start..start);
        while let Some(&byte) = text.get(at) {
            if byte == 0 || byte.is_ascii_whitespace() {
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
            && previous.end == at
            && let inside @ [.., b'{'] = inside.trim_ascii_end()
        {
            self.end = previous.start + inside.len();
            self.members.retain(|(_, value)| *value != previous);
        }
    }

    fn fields(&self, text: &[u8]) -> Value {
        let small = |span: &Range<usize>| json::parse(Some(&text[span.clone()]).filter(|bytes| bytes.len() < 4096)?);
        let field =
            |(key, value): &(Range<usize>, Range<usize>)| Some((small(key)?.as_str()?.to_owned(), small(value)?));
        Value::Object(self.members.iter().filter_map(field).collect::<Map<_, _>>())
    }

    /// Whether `inner` lies where an entry may hold arbitrary data.
    fn in_payload(&self, text: &[u8], inner: &Range<usize>) -> bool {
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
