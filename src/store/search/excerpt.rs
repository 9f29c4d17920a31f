//! Reading only the few lines of a file that may match, as if they were the whole session.

use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memrchr};

use super::sieve::line_end;
use crate::message::BlockKind;
use crate::read::row::{Kind, RowFlags, RowId};
use crate::read::source::Source;
use crate::session::Session;

/// A session of the `candidates`, which are spans of lines, between the file's first line and its last.
///
/// The first line has the header, and the last is where a crash leaves damage. `None` unless each of these lines means
/// the same without the rest of the file.
pub(super) fn of_lines(source: &Arc<Source>, candidates: Vec<Range<usize>>) -> Option<Session> {
    let text = source.text();
    let last_candidate = candidates.last().map_or(0, |span| span.start);
    let first_line_end = memchr(b'\n', text)? + 1;
    let last_line_start = memrchr(b'\n', text.trim_ascii_end()).map_or(0, |feed| feed + 1);

    let mut spans = candidates;
    spans.insert(0, 0..first_line_end);
    spans.push(last_line_start..line_end(text, last_line_start));
    spans.dedup();
    // Counting lines is a pass over the file. Only a hit needs its line's number, so that stops at the last candidate.
    let numbers = line_numbers(&text[..last_candidate], &spans);

    let session = Session::of_lines(source.clone(), spans.into_iter().zip(numbers))?;
    if !session.dialect_traits().is_read_as_written() || session.is_linear() {
        return None;
    }
    let is_enough = session.table().iter().all(|(row, _)| stands_alone(&session, row));
    is_enough.then_some(session)
}

/// The line on which each span starts. A span beyond the end of `text` gets the line on which that ends.
fn line_numbers(text: &[u8], spans: &[Range<usize>]) -> Vec<u32> {
    let mut numbers = Vec::with_capacity(spans.len());
    let mut line = 1;
    let mut counted_to = 0;
    for span in spans {
        let start = span.start.clamp(counted_to, text.len());
        line += memchr_iter(b'\n', &text[counted_to..start]).count();
        counted_to = start;
        numbers.push(line as u32);
    }
    numbers
}

/// Whether a line is what a sound file of Pi's has in its place, so that no other line can change how it is read.
fn stands_alone(session: &Session, at: RowId) -> bool {
    let row = session.row(at);
    if at.index() == 0 {
        return row.kind == Kind::Header;
    }
    if !row.kind.is_node() || !row.id.is_id() {
        return false;
    }
    if !row.has(RowFlags::NEEDS_READING) {
        return true;
    }
    // A block that Pi does not have may be a dialect's, and the clue to that dialect may be on any other line.
    session.load_entry(at).message().blocks().all(|block| block.kind() != BlockKind::Other)
}
