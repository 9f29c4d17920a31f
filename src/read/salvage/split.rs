//! Splits damaged text into whole entries, parts of entries, gaps and junk, in one pass over it.
//!
//! The text is first divided at each run of NULs, which is what a power cut leaves where a write never reached the
//! disk. Such a gap may cover the end of one entry and the start of another, so nothing is read across it:
//!
//! ```text
//! {"type":"message","id":"a1",…"text":"Hel␀␀␀␀␀␀␀␀␀␀␀␀done."}],"timestamp":1767225600000}}
//! └──────────────── Start ───────────────┘└── Gap ───┘└────────────── End ───────────────┘
//! ```
//!
//! Between the gaps, each `{"` is followed for as long as it is JSON, and the search goes on from where that ends.

use std::ops::Range;

use memchr::memmem;

use super::recognise::{Certainty, as_entry};
use super::syntax::follows_a_value;
use super::tokens::retokenise;
use super::walk::ObjectWalk;
use super::{EntryEnd, RecoveredEntry, Recovery, Segment, SegmentKind};
use crate::json;
use crate::message::{Entry, EntryType};

/// Is given the fields of a torn entry, and an object at its very end that looks like an entry but lies in its payload.
/// Answers whether that object is the next entry of the file, as opposed to data that the torn one held.
pub(crate) type IsNextEntry<'a> = &'a dyn Fn(&Entry, &Entry) -> bool;

/// The segments of `text`, in order. White space between them is in none.
pub(crate) fn split(text: &[u8], is_next_entry: IsNextEntry) -> Vec<Segment> {
    let mut splitter = Splitter { text, is_next_entry, segments: Vec::new() };
    let mut at = 0;
    while let Some(gap) = next_gap(text, at) {
        splitter.read_between_gaps(at..gap.start);
        at = gap.end;
        splitter.add_remains(gap, SegmentKind::Gap);
        if let Some(end) = end_after_gap(text, at) {
            at = end.span.end;
            splitter.segments.push(end);
        }
    }
    splitter.read_between_gaps(at..text.len());
    splitter.segments
}

/// Reads `text` as the start of one entry and the end of another, with the line break at `at` as the gap between them.
pub(crate) fn split_at_line_break(text: &[u8], at: usize) -> Option<Vec<Segment>> {
    let end = end_segment(text, at + 1..text.len())?;
    let mut segments = split(&text[..at], &|_, _| false);
    segments.push(Segment { span: at..at + 1, kind: SegmentKind::Gap });
    segments.push(end);
    Some(segments)
}

/// The next run of NULs. A single NUL in the middle of a string is taken for a raw control character, and is no gap.
pub(super) fn next_gap(text: &[u8], from: usize) -> Option<Range<usize>> {
    // Most damage has no NULs, and this search is much faster than following the strings.
    memchr::memchr(0, &text[from..])?;
    let mut in_string = false;
    let mut at = from;
    loop {
        let next = text.get(at + 1);
        match *text.get(at)? {
            0 if !in_string || matches!(next, None | Some(0 | b'\n')) => break,
            // The escaped byte is skipped, unless a gap may have taken its place.
            b'\\' if in_string && next != Some(&0) => at += 1,
            b'"' => in_string = !in_string,
            b'\n' => in_string = false,
            _ => {}
        }
        at += 1;
    }
    let length = text[at..].iter().take_while(|&&byte| byte == 0).count();
    Some(at..at + length)
}

/// The rest of the line after a gap, if that is the end of an entry and has no more NULs.
fn end_after_gap(text: &[u8], gap_end: usize) -> Option<Segment> {
    let rest = &text[gap_end..];
    let length = memchr::memchr2(b'\n', 0, rest).unwrap_or(rest.len());
    if rest.get(length) == Some(&0) {
        return None;
    }
    end_segment(text, gap_end..gap_end + length)
}

fn end_segment(text: &[u8], span: Range<usize>) -> Option<Segment> {
    let end = EntryEnd::read(&text[span.clone()])?;
    Some(Segment { span, kind: SegmentKind::End(end) })
}

struct Splitter<'a> {
    text: &'a [u8],
    is_next_entry: IsNextEntry<'a>,
    segments: Vec<Segment>,
}

impl Splitter<'_> {
    fn read_between_gaps(&mut self, span: Range<usize>) {
        // Nothing may read on into the next gap, so the text is cut off there. Offsets stay the same.
        let text = &self.text[..span.end];
        let mut at = span.start;
        while let Some(start) = next_object(text, at) {
            self.add_loose_text(at..start);
            let object = ObjectWalk::starting_at(text, start);
            if let Some(entry) = self.whole_entry(text, &object).or_else(|| entry_with_bad_tokens(text, start)) {
                at = entry.span.end;
                self.segments.push(entry);
            } else if object.is_whole {
                self.add_other_object(text, &object);
                at = object.span.end;
            } else {
                at = self.add_torn_object(text, &object);
            }
        }
        self.add_loose_text(at..span.end);
    }

    /// The object as a segment, if it is whole and is an entry.
    fn whole_entry(&self, text: &[u8], object: &ObjectWalk) -> Option<Segment> {
        if !object.is_whole {
            return None;
        }
        let span = object.span.clone();
        let needed = if !self.follows_remains(span.start) {
            Certainty::Plausible
        } else if is_nested(&text[span.end..]) {
            return None;
        } else {
            Certainty::Unmistakable
        };
        let entry = as_entry(&text[span.clone()], needed)?;
        Some(Segment { span, kind: SegmentKind::Entry(entry) })
    }

    /// Adds a whole object that is no entry.
    fn add_other_object(&mut self, text: &[u8], object: &ObjectWalk) {
        let span = object.span.clone();
        // An object with a `cwd` may be what is left of the header, which can be rebuilt from its fields.
        let fields = object.small_fields(text);
        if fields.cwd().is_some() {
            self.add_remains(span.clone(), SegmentKind::Start { fields, own: span });
        } else {
            self.add_remains(span, SegmentKind::Junk);
        }
    }

    /// Adds an object that breaks off, and the entry that is glued to it if there is one. Returns where they end.
    fn add_torn_object(&mut self, text: &[u8], object: &ObjectWalk) -> usize {
        let fields = object.small_fields(text);
        let Some(glued) = self.glued_entry(text, object, &fields) else {
            self.add_remains(object.span.clone(), SegmentKind::Start { fields, own: object.span.clone() });
            return object.span.end;
        };
        let own = object.span.start..glued.span.start;
        let end = glued.span.end;
        self.add_remains(own.clone(), SegmentKind::Start { fields, own });
        self.segments.push(glued);
        end
    }

    /// If a line is torn just where a value should come, the entry that is appended to it reads as that value:
    /// `{"type":"message",…,"message":{"type":"label",…}`. This finds such an entry.
    fn glued_entry(&self, text: &[u8], torn: &ObjectWalk, torn_fields: &Entry) -> Option<Segment> {
        let span = torn.last_inner_object.clone()?;
        let entry = as_entry(&text[span.clone()], Certainty::Unmistakable)?;
        if torn.has_payload_before(text, span.start) {
            // Pi ends every entry with a line feed. With nothing after it, this is data that the tear fell just behind.
            if span.end == text.len() {
                return None;
            }
            let parsed = Entry::new(json::parse(&entry.line)?);
            if !(self.is_next_entry)(torn_fields, &parsed) {
                return None;
            }
        }
        Some(Segment { span, kind: SegmentKind::Entry(entry) })
    }

    /// Adds what lies outside every object.
    fn add_loose_text(&mut self, span: Range<usize>) {
        let from_first_visible = self.text[span.clone()].trim_ascii_start();
        let start = span.end - from_first_visible.len();
        let visible = from_first_visible.trim_ascii_end();
        let span = start..start + visible.len();
        match visible {
            [] => {}
            // An entry that was torn after its first byte.
            [b'{'] => self.add_remains(span.clone(), SegmentKind::Start { fields: Entry::default(), own: span }),
            _ => self.add_remains(span, SegmentKind::Junk),
        }
    }

    /// Whether something that is no whole entry comes just before `at`, on the same line.
    fn follows_remains(&self, at: usize) -> bool {
        let Some(last) = self.segments.last() else { return false };
        !matches!(last.kind, SegmentKind::Entry(_)) && !self.text[last.span.end - 1..at].contains(&b'\n')
    }

    /// Adds bytes that are no whole entry. Those that say nothing by themselves join the segment before them, so that
    /// the many scraps of one torn entry make one segment.
    fn add_remains(&mut self, span: Range<usize>, kind: SegmentKind) {
        let starts_an_entry = match &kind {
            SegmentKind::Start { fields, .. } => is_start_of_an_entry(fields, &self.text[span.clone()]),
            _ => false,
        };
        if !starts_an_entry && let Some(last) = self.segments.last_mut() {
            match (&last.kind, &kind) {
                (SegmentKind::Entry(_) | SegmentKind::End(_), _) => {}
                // A gap stays apart from the start before it, so that the two sides of the gap can be compared.
                (SegmentKind::Start { .. }, SegmentKind::Gap) => {}
                (SegmentKind::Start { .. } | SegmentKind::Gap, _) => {
                    last.span.end = span.end;
                    return;
                }
                (SegmentKind::Junk, _) => {
                    last.span.end = span.end;
                    last.kind = kind;
                    return;
                }
            }
        }
        self.segments.push(Segment { span, kind });
    }
}

/// The place of the next `{` that a quote follows.
fn next_object(text: &[u8], from: usize) -> Option<usize> {
    let rest = &text[from..];
    for quote in memchr::memchr_iter(b'"', rest) {
        let before = rest[..quote].trim_ascii_end();
        if before.ends_with(b"{") {
            return Some(from + before.len() - 1);
        }
    }
    None
}

/// Whether the text after an object goes on, on the same line, as if the object were a value inside another.
fn is_nested(after: &[u8]) -> bool {
    let next_on_the_line = after.iter().find(|&&byte| byte == b'\n' || !byte.is_ascii_whitespace());
    next_on_the_line.is_some_and(|&byte| follows_a_value(byte))
}

/// Whether the start of an object has enough of an entry or a header to be worth a segment of its own.
fn is_start_of_an_entry(fields: &Entry, bytes: &[u8]) -> bool {
    let has_id = fields.id_json().is_some();
    if fields.parent_json().is_some() || fields.has_time_as_text() || fields.has_custom_type() {
        return true;
    }
    if has_id && fields.has_version() {
        return true;
    }
    fields.entry_type() == EntryType::Message && (has_id || memmem::find(bytes, br#""role""#).is_some())
}

/// The entry on the line that begins at `start`, if a few tokens are all that is wrong with it.
fn entry_with_bad_tokens(text: &[u8], start: usize) -> Option<Segment> {
    let begins_a_line = start == 0 || text[start - 1] == b'\n';
    if !begins_a_line {
        return None;
    }
    let line = text[start..].split(|&byte| byte == b'\n').next()?.trim_ascii_end();
    if !line.ends_with(b"}") {
        return None;
    }
    let entry = as_entry(&retokenise(line)?, Certainty::Unmistakable)?;
    let entry = RecoveredEntry { line: entry.line, recovery: Recovery::Retokenised };
    Some(Segment { span: start..start + line.len(), kind: SegmentKind::Entry(entry) })
}
