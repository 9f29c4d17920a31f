//! Recognises a file that was wrapped at a fixed width, and undoes the wrapping.
//!
//! ```text
//! {"type":"message","i
//! d":"a1","message":{"
//! content":"Hi"}}
//! ```
//!
//! The sign of wrapping is that every piece of a line but its last fills the width. A wrapper may count bytes or
//! characters, and may keep words whole, so each of these is tried. The evidence must be good, since in a file that is
//! wrongly taken for wrapped, the real line breaks of a text would be deleted.

use memchr::memmem;

use super::RejoinedLine;
use super::joiner::LineJoiner;
use super::rows::RowTexts;
use crate::json;
use crate::read::salvage::syntax::LONGEST_CHARACTER;

/// The longest line that e-mail allows.
const MAIL_WIDTH: usize = 998;
/// How many entries are unwrapped on trial, to see whether one becomes whole.
const MOST_TRIALS: usize = 10;
/// Fewer short pieces than this can have the same length by chance.
const FEWEST_REMAINDERS: usize = 4;

/// What a wrapper counts.
#[derive(Clone, Copy)]
enum WidthUnit {
    Characters,
    Bytes,
}

impl WidthUnit {
    const ALL: [WidthUnit; 2] = [WidthUnit::Characters, WidthUnit::Bytes];

    fn measure(self, text: &[u8]) -> usize {
        match self {
            WidthUnit::Characters => text.iter().filter(|&&byte| !json::is_continuation(byte)).count(),
            WidthUnit::Bytes => text.len(),
        }
    }
}

/// How a file was wrapped. The lengths are in bytes or in characters.
#[derive(Clone, Copy)]
pub(super) struct Wrapping {
    pub width: usize,
    /// If the file had been wrapped before at a greater width: the length of the last piece of each of those lines.
    /// Wrapping at 100 and then at 80 leaves pieces of 80 and 20 by turns.
    remainder: Option<usize>,
}

impl Wrapping {
    /// How the file was wrapped, if the lengths of its rows show that it was.
    pub fn detect(rows: RowTexts) -> Option<Wrapping> {
        let broken = broken_rows(rows);
        for unit in WidthUnit::ALL {
            for width in possible_widths(rows, &broken, unit) {
                let trial = WidthTrial { rows, broken: &broken, unit, width };
                if trial.shows_wrapping() {
                    return Some(Wrapping { width, remainder: trial.remainder() });
                }
            }
        }
        None
    }

    /// Each line that the wrapper broke.
    pub fn unwrap_all(self, rows: RowTexts) -> Vec<RejoinedLine> {
        let mut rejoined = Vec::new();
        let mut row = 0;
        while row < rows.count() {
            if !rows.is_damaged(row) {
                row += 1;
                continue;
            }
            let line = self.unwrap_line(rows, row);
            row = line.rows.end;
            if line.rows.len() > 1 {
                rejoined.push(line);
            }
        }
        rejoined
    }

    /// Joins the rows from `first_row` on, until they are whole or one does not fill the width.
    fn unwrap_line(self, rows: RowTexts, first_row: usize) -> RejoinedLine {
        let mut joiner = LineJoiner::default();
        let mut can_become_json = true;
        let mut row = first_row;
        loop {
            let piece = rows.text(row);
            joiner.append(piece);
            if can_become_json && joiner.is_closed() && piece.ends_with(b"}") {
                if json::is_valid(&json::decode(&joiner.line)) {
                    break;
                }
                // After a tear the brackets no longer count, and only seem to close. Nothing that follows makes the
                // line JSON, so it is not parsed again.
                can_become_json = false;
            }
            let goes_on = self.could_have_cut(piece) && rows.can_continue_a_line(row + 1) && !rows.ends_an_entry(row);
            if !goes_on {
                break;
            }
            row += 1;
        }
        RejoinedLine { rows: first_row..row + 1, line: joiner.line }
    }

    /// Whether a piece is as long as one that the wrapper broke off.
    fn could_have_cut(self, piece: &[u8]) -> bool {
        // A wrapper that counts bytes may still keep a character whole, and then breaks a little early.
        let fills_the_width = piece.len() + LONGEST_CHARACTER > self.width;
        let ends_between_words = piece.ends_with(b" ");
        fills_the_width || ends_between_words || self.is_remainder(piece)
    }

    fn is_remainder(self, piece: &[u8]) -> bool {
        let Some(length) = self.remainder else { return false };
        WidthUnit::ALL.iter().any(|unit| unit.measure(piece) == length)
    }
}

/// The rows that may have been broken off from the next, and whose length can be trusted.
fn broken_rows(rows: RowTexts) -> Vec<usize> {
    (0..rows.count())
        .filter(|&row| rows.is_damaged(row) && rows.can_continue_a_line(row + 1) && rows.shows_its_length(row))
        .collect()
}

/// The widths that are worth a trial, the likeliest first.
fn possible_widths(rows: RowTexts, broken: &[usize], unit: WidthUnit) -> Vec<usize> {
    let Some(longest_piece) = broken.iter().map(|&row| unit.measure(rows.text(row))).max() else { return Vec::new() };
    let keeps_words_whole = broken.iter().any(|&row| rows.starts_a_broken_entry(row) && rows.text(row).ends_with(b" "));
    if !keeps_words_whole {
        return vec![longest_piece];
    }
    // Where words are kept whole, a line that just fitted can be longer than any piece.
    let measurable = (0..rows.count()).filter(|&row| !rows.is_damaged(row) || rows.shows_its_length(row));
    let longest_row = measurable.map(|row| unit.measure(rows.text(row))).max().unwrap_or(0);
    vec![longest_piece, longest_row]
}

/// Tests whether the file was wrapped at one width.
struct WidthTrial<'a> {
    rows: RowTexts<'a>,
    /// See [`broken_rows`].
    broken: &'a [usize],
    unit: WidthUnit,
    width: usize,
}

impl WidthTrial<'_> {
    fn wrapping(&self) -> Wrapping {
        Wrapping { width: self.width, remainder: None }
    }

    fn shows_wrapping(&self) -> bool {
        let mut full_starts = self.broken.to_vec();
        full_starts.retain(|&row| self.rows.starts_a_broken_entry(row) && self.is_full(row));
        let Some(&first_start) = full_starts.first() else { return false };
        if full_starts.iter().any(|&row| self.is_broken_twice_at_the_width(row)) {
            return true;
        }
        // With less to go by, no row of the file may be wider, and there must be some other sign.
        if (0..self.rows.count()).any(|row| self.is_too_wide(row)) {
            return false;
        }
        let has_two_full_rows = self.broken.iter().filter(|&&row| self.is_full(row)).nth(1).is_some();
        let is_usual_width = self.width.is_multiple_of(10) || self.width.is_power_of_two() || self.width == MAIL_WIDTH;
        // An entry that still has a `\n` has not had its breaks unescaped, so its raw break is not one of its own.
        let escapes_its_own_breaks = memmem::find(self.rows.text(first_start), br"\n").is_some();
        if !(has_two_full_rows || is_usual_width || escapes_its_own_breaks) {
            return false;
        }
        // A torn line that is the longest in the file looks the same, but does not become whole.
        full_starts.iter().take(MOST_TRIALS).any(|&row| self.becomes_whole(row))
    }

    fn has_exactly_the_width(&self, row: usize) -> bool {
        self.unit.measure(self.rows.text(row)) == self.width
    }

    /// Whether a wrapper would have ended a broken row just where it ends.
    fn is_full(&self, row: usize) -> bool {
        if self.has_exactly_the_width(row) {
            return true;
        }
        // A wrapper that keeps words whole breaks after a space, when the next word would not fit.
        let piece = self.rows.text(row);
        let next_word = self.rows.text(row + 1).split_inclusive(|&byte| byte == b' ').next().unwrap_or_default();
        piece.ends_with(b" ") && self.unit.measure(piece) + self.unit.measure(next_word) > self.width
    }

    /// Whether the first two pieces of an entry both have exactly the width, which is proof enough.
    ///
    /// Two lines of a text can be equally long too, but hardly if one has the entry's fields in front of it.
    fn is_broken_twice_at_the_width(&self, first_row: usize) -> bool {
        self.has_exactly_the_width(first_row)
            && self.has_exactly_the_width(first_row + 1)
            && self.rows.can_continue_a_line(first_row + 2)
            && !self.rows.starts_with_a_type(first_row + 1)
    }

    fn is_too_wide(&self, row: usize) -> bool {
        let text = self.rows.text(row);
        // The length in bytes is tested first, since it costs nothing and is never the smaller.
        text.len() > self.width && self.unit.measure(text) > self.width && self.rows.shows_its_length(row)
    }

    fn becomes_whole(&self, first_row: usize) -> bool {
        let unwrapped = self.wrapping().unwrap_line(self.rows, first_row);
        json::parse(&unwrapped.line).is_some()
    }

    /// The length that most short pieces in the middle of an entry have, if there are too many of them for chance.
    fn remainder(&self) -> Option<usize> {
        let mut short_pieces: Vec<&[u8]> = Vec::new();
        for &row in self.broken {
            let piece = self.rows.text(row);
            if !self.wrapping().could_have_cut(piece) && !piece.ends_with(b"}") {
                short_pieces.push(piece);
            }
        }
        let commonest = WidthUnit::ALL.iter().filter_map(|&unit| commonest_length(&short_pieces, unit)).max()?;
        let is_over_three_quarters = commonest.pieces * 4 > short_pieces.len() * 3;
        if commonest.pieces >= FEWEST_REMAINDERS && is_over_three_quarters { Some(commonest.length) } else { None }
    }
}

/// How many pieces have one length. Of two lengths that are equally common, the longer counts as the greater.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LengthCount {
    pieces: usize,
    length: usize,
}

fn commonest_length(pieces: &[&[u8]], unit: WidthUnit) -> Option<LengthCount> {
    let mut lengths: Vec<usize> = pieces.iter().map(|piece| unit.measure(piece)).collect();
    lengths.sort_unstable();
    let runs = lengths.chunk_by(|first, second| first == second);
    runs.map(|run| LengthCount { pieces: run.len(), length: run[0] }).max()
}
