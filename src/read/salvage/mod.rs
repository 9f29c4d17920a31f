//! Finds the entries, and the remains of entries, in a stretch of lines that did not parse.

mod breaks;
mod ends;
mod lenient;
mod reading;

use std::ops::Range;

use serde_json::Value;

pub(crate) use breaks::rejoin;
pub(crate) use ends::{Ending, Head, LOST_KEY, tail_of, trim_cut_end, trim_cut_start};

use super::parser::parse_line;
use super::row::{Clues, Key, Kind};
use crate::json;
use reading::Reading;

/// What had to be done to an entry's own bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mend {
    None,
    /// A control character or a backslash in a string was escaped.
    Escaped,
    /// Its lines were put together.
    Joined,
    /// A token in it was not JSON, and what it meant is a guess.
    Retokenised,
    /// Its closing brackets were added.
    Closed,
    /// A mark took the place of a run of NULs.
    GapMarked,
    /// Only its start or its end is left.
    Partial,
}

#[derive(Debug)]
pub(crate) enum Found {
    /// An entry or a header, as one line without its line feed.
    Entry(Vec<u8>, Mend),
    /// The start of an entry.
    Start {
        /// Those of its top-level fields that are whole and small.
        fields: Value,
        /// The bytes that are its own. The piece may go on with junk.
        own: Range<usize>,
    },
    /// The end of an entry whose start is gone, as [`ends::tail_of`] reads it.
    End(Value),
    /// A gap: NULs, with whatever lies unreadable between them, or a line break that stands for lost bytes.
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

/// Whether a field of an entry holds prose, as opposed to an id, a name or encoded data.
pub(crate) fn is_text_key(key: &str) -> bool {
    let is_a_code = ["Id", "Signature", "Type", "Reason", "Level", "Model"].iter().any(|end| key.ends_with(end));
    let is_a_name = matches!(key, "type" | "id" | "timestamp" | "role" | "api" | "provider" | "model" | "cwd");
    !is_a_code && !is_a_name && !matches!(key, "name" | "toolName" | "data")
}

/// Splits `text` into entries and the rest, in one pass over it.
///
/// NULs may cover the end of one entry and the start of another, so nothing is read across them.
pub(crate) fn salvage(text: &[u8], is_own_entry: IsOwnEntry) -> Vec<Piece> {
    let mut pieces = Pieces { text, list: Vec::new() };
    let mut at = 0;
    while at < text.len() {
        let gap = next_gap(text, at);
        pieces.read(at..gap.start, is_own_entry);
        at = gap.end;
        if gap.is_empty() {
            break;
        }
        pieces.lost(gap, Found::Zeros);
        let line_end = at + memchr::memchr2(b'\n', 0, &text[at..]).unwrap_or(text.len() - at);
        if text.get(line_end) != Some(&0)
            && let Some(end) = end_in(text, at..line_end)
        {
            pieces.list.push(end);
            at = line_end;
        }
    }
    pieces.list
}

/// The start of one entry and the end of another, which a line break at `at` lies between.
pub(crate) fn as_two_ends(text: &[u8], at: usize) -> Option<Vec<Piece>> {
    let end = end_in(text, at + 1..text.len())?;
    let mut pieces = salvage(&text[..at], &|_, _| false);
    pieces.extend([Piece { span: at..at + 1, found: Found::Zeros }, end]);
    Some(pieces)
}

/// The end of an entry, if that is what these bytes are.
fn end_in(text: &[u8], span: Range<usize>) -> Option<Piece> {
    let tail = tail_of(&text[span.clone()])?;
    Some(Piece { span, found: Found::End(tail) })
}

fn has_gap(text: &[u8]) -> bool {
    !next_gap(text, 0).is_empty()
}

/// The next run of NULs, or an empty range at the end. One NUL in a string is taken for a raw control character.
fn next_gap(text: &[u8], from: usize) -> Range<usize> {
    let (mut at, mut in_string) = (from, false);
    if memchr::memchr(0, &text[from..]).is_none() {
        at = text.len();
    }
    while let Some(&byte) = text.get(at) {
        match byte {
            0 if !in_string || matches!(text.get(at + 1), None | Some(0 | b'\n')) => break,
            b'\\' if in_string && text.get(at + 1) != Some(&0) => at += 1,
            b'"' => in_string = !in_string,
            b'\n' => in_string = false,
            _ => {}
        }
        at += 1;
    }
    let start = at.min(text.len());
    start..start + text[start..].iter().take_while(|&&byte| byte == 0).count()
}

struct Pieces<'a> {
    text: &'a [u8],
    list: Vec<Piece>,
}

impl Pieces<'_> {
    /// Reads a part of the text that has no gap.
    fn read(&mut self, span: Range<usize>, is_own_entry: IsOwnEntry) {
        let text = &self.text[..span.end];
        let mut at = span.start;
        while let Some(start) = next_object(text, at) {
            self.outside_objects(at..start);
            let reading = Reading::of(text, start);
            if let Some(piece) = entry_with_bad_tokens(text, start, &reading) {
                at = piece.span.end;
                self.list.push(piece);
                continue;
            }
            at = reading.end;
            if reading.is_whole {
                self.whole_object(text, start, &reading);
                continue;
            }
            let fields = reading.fields(text);
            let glued = reading.last_closed.clone().and_then(|span| {
                let (line, mend) = entry_in(&text[span.clone()], true)?;
                // Pi ends every entry with a line feed, so without one this is where the tear fell.
                let was_ended = span.end < text.len();
                let is_own =
                    !reading.in_payload(text, &span) || (was_ended && is_own_entry(&fields, &json::parse(&line)?));
                is_own.then_some(Piece { span, found: Found::Entry(line, mend) })
            });
            let own = start..glued.as_ref().map_or(at, |entry| entry.span.start);
            self.lost(own.clone(), Found::Start { fields, own });
            if let Some(entry) = glued {
                at = entry.span.end;
                self.list.push(entry);
            }
        }
        self.outside_objects(at..span.end);
    }

    fn whole_object(&mut self, text: &[u8], start: usize, reading: &Reading) {
        let (span, after) = (start..reading.end, &text[reading.end..]);
        let is_nested = matches!(after.trim_ascii_start().first(), Some(b',' | b'}' | b']'))
            && !after.iter().take_while(|byte| byte.is_ascii_whitespace()).any(|&byte| byte == b'\n');
        let in_remains = self.ends_in_junk_at(start);
        if !(is_nested && in_remains)
            && let Some((line, mend)) = entry_in(&text[span.clone()], in_remains)
        {
            self.list.push(Piece { span, found: Found::Entry(line, mend) });
            return;
        }
        let fields = reading.fields(text);
        let found = if fields["cwd"].is_string() { Found::Start { fields, own: span.clone() } } else { Found::Junk };
        self.lost(span, found);
    }

    fn outside_objects(&mut self, span: Range<usize>) {
        let bytes = self.text[span.clone()].trim_ascii();
        let start = span.end - self.text[span.clone()].trim_ascii_start().len();
        match bytes {
            [] => {}
            [b'{'] => self.lost(start..start + 1, Found::Start { fields: Value::Null, own: start..start + 1 }),
            _ => self.lost(start..start + bytes.len(), Found::Junk),
        }
    }

    /// Whether what comes before `at`, on the same line, is the wreck of something else.
    fn ends_in_junk_at(&self, at: usize) -> bool {
        self.list.last().is_some_and(|last| {
            !matches!(last.found, Found::Entry(..)) && !self.text[last.span.end - 1..at].contains(&b'\n')
        })
    }

    /// Adds bytes that are no whole entry. Those that say nothing by themselves join the piece before.
    fn lost(&mut self, span: Range<usize>, found: Found) {
        let starts_an_entry =
            matches!(&found, Found::Start { fields, .. } if is_entry_head(fields, &self.text[span.clone()]));
        let Some(last) = self.list.last_mut().filter(|_| !starts_an_entry) else {
            return self.list.push(Piece { span, found });
        };
        match (&last.found, found) {
            (Found::Entry(..) | Found::End(_), found) | (Found::Start { .. }, found @ Found::Zeros) => {
                self.list.push(Piece { span, found });
            }
            (Found::Junk, found) => *last = Piece { span: last.span.start..span.end, found },
            (Found::Start { .. } | Found::Zeros, _) => last.span.end = span.end,
        }
    }
}

/// Whether the start of an object has enough of an entry to be worth a piece of its own.
fn is_entry_head(fields: &Value, bytes: &[u8]) -> bool {
    let has = |key: &str| fields.get(key).is_some();
    let is_dated = fields["timestamp"].is_string();
    let is_a_message =
        fields["type"] == "message" && (has("id") || memchr::memmem::find(bytes, br#""role""#).is_some());
    has("parentId") || is_dated || (has("id") && has("version")) || is_a_message || has("customType")
}

/// The next `{` that a key follows.
fn next_object(text: &[u8], from: usize) -> Option<usize> {
    memchr::memchr_iter(b'"', &text[from..]).find_map(|quote| {
        let before = text[from..from + quote].trim_ascii_end();
        before.ends_with(b"{").then(|| from + before.len() - 1)
    })
}

/// The object as one line, if it is an entry. Among the remains of another it must be unmistakable.
fn entry_in(object: &[u8], in_remains: bool) -> Option<(Vec<u8>, Mend)> {
    let (line, mend) = escape_strings(object);
    memchr::memmem::find(&line, br#""type""#)?;
    let table = parse_line(&line);
    let row = &table.rows[0];
    let is_linked = row.id.is_id() && row.parent != Key::MISSING;
    let is_dated = || json::parse(&line).is_some_and(|entry| entry["timestamp"].is_string());
    let is_entry = match row.kind {
        Kind::Blank | Kind::Unparsed | Kind::Stray => false,
        Kind::Unknown => is_linked || (!in_remains && is_dated()),
        _ => !in_remains || (row.defects.is_empty() && is_linked) || table.clues.contains(Clues::MESSAGE) || is_dated(),
    };
    is_entry.then_some((line, mend))
}

/// The entry on the line that begins at `start`, if a few tokens are all that is wrong with it.
fn entry_with_bad_tokens(text: &[u8], start: usize, reading: &Reading) -> Option<Piece> {
    if text[..start].last().is_some_and(|&before| before != b'\n') {
        return None;
    }
    let line = text[start..].split(|&byte| byte == b'\n').next()?.trim_ascii_end();
    if !line.ends_with(b"}") || (reading.is_whole && entry_in(&text[start..reading.end], false).is_some()) {
        return None;
    }
    let (entry, _) = entry_in(&lenient::retokenise(line)?, true)?;
    Some(Piece { span: start..start + line.len(), found: Found::Entry(entry, Mend::Retokenised) })
}

/// Puts an object on one line, with every raw control character and stray backslash escaped.
fn escape_strings(object: &[u8]) -> (Vec<u8>, Mend) {
    let mut out = Vec::with_capacity(object.len());
    let is_spread = object.contains(&b'\n');
    let mut mend = if is_spread { Mend::Joined } else { Mend::None };
    let (mut at, mut in_string) = (0, false);
    while let Some(&byte) = object.get(at) {
        at += 1;
        match byte {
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
                    mend = mend.max(Mend::Escaped);
                }
            },
            ..b' ' if in_string => {
                out.extend(Value::from(char::from(byte).to_string()).to_string().trim_matches('"').bytes());
                mend = mend.max(Mend::Escaped);
            }
            b' ' | b'\t' | b'\r' | b'\n' if !in_string && is_spread => {}
            _ => {
                in_string ^= byte == b'"';
                out.push(byte);
            }
        }
    }
    (out, mend)
}
