//! Rejoins entries in a file that was not wrapped, but has had single line breaks put into it.
//!
//! A break is *stray* if it cannot be part of any text: it falls between tokens, or in a key, an id, a number, an
//! escape or a character. Stray breaks are taken out, and the other breaks of the same entry are escaped:
//!
//! ```text
//! {"ty⏎pe":…"text":"Dear Ann,⏎How are you?"…}   becomes   {"type":…"text":"Dear Ann,\nHow are you?"…}
//! ```

use super::RejoinedLine;
use super::joiner::LineJoiner;
use super::rows::RowTexts;
use crate::read::salvage::recognise::{Certainty, as_entry};
use crate::read::salvage::split::next_gap;

/// Each entry that has a stray break and is whole without it.
pub(super) fn remove_all(rows: RowTexts) -> Vec<RejoinedLine> {
    let mut rejoined = Vec::new();
    let mut row = 0;
    while row < rows.count() {
        if !rows.starts_a_broken_entry(row) {
            row += 1;
            continue;
        }
        let attempt = try_to_join(rows, row);
        if let Some(line) = attempt.entry {
            rejoined.push(RejoinedLine { rows: row..attempt.next_row, line });
        }
        row = attempt.next_row;
    }
    rejoined
}

struct JoinAttempt {
    /// The first row that was not read.
    next_row: usize,
    /// The entry that the rows make, if they make one and had a stray break.
    entry: Option<Vec<u8>>,
}

fn try_to_join(rows: RowTexts, first_row: usize) -> JoinAttempt {
    let mut joiner = LineJoiner::default();
    joiner.append(rows.text(first_row));
    let mut next_row = first_row + 1;
    let mut has_stray_break = false;
    while !joiner.is_closed() {
        // Where no value can come, a row that starts like an entry is the next entry, and this one is torn.
        let is_next_entry = rows.starts_a_broken_entry(next_row) && !joiner.expects_a_value();
        if is_next_entry || !rows.can_continue_a_line(next_row) {
            return JoinAttempt { next_row, entry: None };
        }
        if joiner.could_have_a_break_before(rows.text(next_row)) {
            joiner.append(rows.line_ending(next_row - 1));
        } else {
            has_stray_break = true;
        }
        joiner.append(rows.text(next_row));
        next_row += 1;
    }
    // The two sides of a gap may be parts of two entries, however well they fit.
    if !has_stray_break || next_gap(&joiner.line, 0).is_some() {
        return JoinAttempt { next_row, entry: None };
    }
    let entry = as_entry(&joiner.line, Certainty::Plausible);
    JoinAttempt { next_row, entry: entry.map(|entry| entry.line) }
}
