//! Splits text into lines, and parses them on every core.
//!
//! The text is cut into pieces of equal size. Each thread claims the next piece, parses the lines that start in it,
//! and hands in their rows, which are joined in file order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, PoisonError};

use memchr::memchr;
use rayon::prelude::*;

use super::ledger::Totals;
use super::parser::{LineParser, Parsed};
use super::{MAX_LINE_BYTES, MAX_LINES, line_limit};
use crate::words;

/// Small enough that a piece's rows are still in the cache when they are joined to the rest.
const PIECE_BYTES: usize = 256 << 10;

/// Is told how many more bytes have been read, from any thread.
pub type OnProgress<'a> = &'a (dyn Fn(u64) + Sync);

/// Reads every line of `text`. The error is the limit that the text is past.
pub(crate) fn scan(text: &[u8], totals: Totals, progress: OnProgress) -> Result<Parsed, String> {
    let job = Job {
        text,
        totals,
        progress,
        piece_count: text.len().div_ceil(PIECE_BYTES),
        next_piece: AtomicUsize::new(0),
        is_over_a_limit: AtomicBool::new(false),
        assembly: Mutex::new(Assembly { whole: Parsed::new(totals), ..Assembly::default() }),
    };
    let threads = job.piece_count.min(rayon::current_num_threads());
    (0..threads).into_par_iter().for_each(|_| job.work());
    let assembly = job.assembly.into_inner().unwrap_or_else(PoisonError::into_inner);
    match assembly.passed_limit {
        Some(limit) => Err(limit),
        None => Ok(assembly.whole),
    }
}

/// What the threads share.
struct Job<'a> {
    text: &'a [u8],
    totals: Totals,
    progress: OnProgress<'a>,
    piece_count: usize,
    next_piece: AtomicUsize,
    is_over_a_limit: AtomicBool,
    assembly: Mutex<Assembly>,
}

/// The pieces that have been handed in.
#[derive(Default)]
struct Assembly {
    whole: Parsed,
    /// How many pieces are in `whole`.
    joined: usize,
    /// Pieces that are waiting for an earlier one, by their numbers.
    early: BTreeMap<usize, Parsed>,
    /// Emptied pieces, whose memory is used again.
    spare: Vec<Parsed>,
    /// All the lines of the text, once there has been a reason to count them.
    line_count: Option<usize>,
    passed_limit: Option<String>,
}

impl Job<'_> {
    /// Takes one piece after another until none is left.
    fn work(&self) {
        let mut piece = Parsed::new(self.totals);
        while !self.is_over_a_limit.load(Relaxed) {
            let number = self.next_piece.fetch_add(1, Relaxed);
            if number >= self.piece_count {
                break;
            }
            let range = number * PIECE_BYTES..self.text.len().min((number + 1) * PIECE_BYTES);
            (self.progress)(range.len() as u64);
            let parsed = LineParser::with(|parser| self.parse(range, parser, &mut piece));

            let mut assembly = self.assembly.lock().unwrap_or_else(PoisonError::into_inner);
            if let Err(limit) = parsed.and_then(|()| self.check_line_count(&piece, &mut assembly)) {
                assembly.passed_limit = Some(limit);
                self.is_over_a_limit.store(true, Relaxed);
            }
            assembly.hand_in(number, piece);
            piece = assembly.spare.pop().unwrap_or_else(|| Parsed::new(self.totals));
        }
    }

    fn parse(&self, range: Range<usize>, parser: &mut LineParser, piece: &mut Parsed) -> Result<(), String> {
        for (start, line) in lines_starting_in(self.text, range) {
            if line.len() > MAX_LINE_BYTES {
                return Err(line_limit());
            }
            parser.push(line, start as u64, piece);
        }
        Ok(())
    }

    /// Counting all lines is a pass of its own, so it is made only if the rest could pass the limit at this piece's
    /// rate.
    fn check_line_count(&self, piece: &Parsed, assembly: &mut Assembly) -> Result<(), String> {
        let pieces_left = self.piece_count - assembly.joined;
        let forecast = assembly.whole.table.rows.len() + piece.table.rows.len() * pieces_left;
        if forecast <= MAX_LINES {
            return Ok(());
        }
        let line_count = *assembly.line_count.get_or_insert_with(|| memchr::memchr_iter(b'\n', self.text).count());
        if line_count > MAX_LINES {
            return Err(format!("a file may have {} lines", words::number(MAX_LINES)));
        }
        Ok(())
    }
}

impl Assembly {
    fn hand_in(&mut self, number: usize, piece: Parsed) {
        self.early.insert(number, piece);
        while let Some(mut ready) = self.early.remove(&self.joined) {
            self.whole.absorb(&mut ready);
            self.spare.push(ready);
            self.joined += 1;
        }
    }
}

/// Each line that starts in `range`, with its offset and its line feed. One that is too long is cut just past the
/// limit.
fn lines_starting_in(text: &[u8], range: Range<usize>) -> impl Iterator<Item = (usize, &[u8])> {
    let mut next_start = first_line_start(text, &range).unwrap_or(range.end);
    std::iter::from_fn(move || {
        let start = next_start;
        if start >= range.end {
            return None;
        }
        let rest = text.get(start..text.len().min(start + MAX_LINE_BYTES + 1))?;
        let line = memchr(b'\n', rest).map_or(rest, |at| &rest[..=at]);
        next_start += line.len();
        Some((start, line))
    })
}

/// The offset of the first line that starts in `range`. `None` if one long line covers all of it.
pub(crate) fn first_line_start(text: &[u8], range: &Range<usize>) -> Option<usize> {
    if range.start == 0 {
        return Some(0);
    }
    // A line starts one byte after a line feed.
    let distance = memchr(b'\n', &text[range.start - 1..range.end - 1])?;
    Some(range.start + distance)
}
