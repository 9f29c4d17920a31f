//! Splits text into lines and parses them on every core.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};

use memchr::memchr;
use rayon::prelude::*;
use simd_json::{Buffers, INPUT_PADDING, Tape};

use super::abridge::abridge;
use super::facts::Facts;
use super::ledger::{Ledger, Totals};
use super::row::{Flags, Kind, Row, RowId};
use super::table::Table;
use super::tape::Cursor;
use super::{MAX_LINE_BYTES, MAX_LINES, line_limit};
use crate::{json, words};

pub(crate) use super::facts::{REPAIRED_MARK, RESUME_MARK};

/// Small enough that a piece's rows are still in the cache when they are merged.
const PIECE_BYTES: usize = 256 << 10;

/// A tape can be forty times as long as its line, unless what is deep or a list of numbers is first made text.
const LONGEST_PARSED_AS_IT_IS: usize = 4 << 20;

/// Is told how many more bytes have been read, from any thread.
pub type Progress<'a> = &'a (dyn Fn(u64) + Sync);

#[derive(Default)]
pub(crate) struct Scanned {
    pub table: Table,
    pub ledger: Option<Ledger>,
}

impl Scanned {
    pub fn new(totals: Totals) -> Self {
        Self { table: Table::default(), ledger: Ledger::new(totals) }
    }

    pub fn absorb(&mut self, piece: &mut Scanned) {
        let rows = self.table.rows.len() as u32;
        if let (Some(ledger), Some(more)) = (&mut self.ledger, &mut piece.ledger) {
            ledger.absorb(more, rows);
        }
        self.table.absorb(&mut piece.table, rows);
    }
}

/// A parser whose buffers last from line to line.
pub(crate) struct Scanner {
    copy: Vec<u8>,
    buffers: Buffers,
    tape: Option<Tape<'static>>,
}

impl Default for Scanner {
    fn default() -> Self {
        Self { copy: Vec::new(), buffers: Buffers::new(4096), tape: None }
    }
}

impl Scanner {
    /// Lends this thread's scanner, whose buffers then last from file to file, unless a huge line has swollen them.
    pub fn with<T>(work: impl FnOnce(&mut Scanner) -> T) -> T {
        thread_local! {
            static IDLE: Cell<Option<Scanner>> = const { Cell::new(None) };
        }
        let mut scanner = IDLE.take().unwrap_or_default();
        let done = work(&mut scanner);
        IDLE.set(Some(scanner).filter(|scanner| scanner.copy.capacity() < 4 * PIECE_BYTES));
        done
    }

    /// Adds the row of one line, which lies at `start`.
    pub fn push(&mut self, line: &[u8], start: u64, out: &mut Scanned) {
        let row = self.read(line, out);
        let number = out.table.rows.len() as u32 + 1;
        out.table.rows.push(Row { start, len: line.len() as u32, line: number, ..row });
    }

    fn read(&mut self, line: &[u8], out: &mut Scanned) -> Row {
        if let object @ [b'{', .., b'}'] = line.trim_ascii_end()
            && !line[object.len()..].contains(&b'\x0c')
        {
            self.copy.clear();
            let abridged = abridge(object, &mut self.copy);
            if self.copy.len() > LONGEST_PARSED_AS_IT_IS {
                return self.read_with_care(line, out);
            }
            match self.parse_copy(out, abridged) {
                Some(row) => return row,
                None if abridged => {
                    object.clone_into(&mut self.copy);
                    if let Some(row) = self.parse_copy(out, false) {
                        return row;
                    }
                }
                None => {}
            }
        }
        self.read_with_care(line, out)
    }

    /// For whatever simd-json refused, which JavaScript may still accept, or would need too much memory for.
    #[cold]
    fn read_with_care(&mut self, line: &[u8], out: &mut Scanned) -> Row {
        // A copy, since another program can change the mapped file between two looks at the same byte.
        let line = line.to_vec();
        let text = json::decode(&line);
        if text.trim_start_matches(|c: char| c == '\u{FEFF}' || (c.is_whitespace() && c != '\u{85}')).is_empty() {
            return Row::BLANK;
        }
        let unparsed = Row { kind: Kind::Unparsed, ..Row::BLANK };
        if !json::is_valid(&text) {
            return unparsed;
        }
        json::shield(&text).as_bytes().clone_into(&mut self.copy);
        let mut row = self.parse_copy(out, false).unwrap_or(Row { kind: Kind::Stray, ..unparsed });
        row.flags.set(Flags::INVALID_UTF8, matches!(text, std::borrow::Cow::Owned(_)));
        // It may have been a lone surrogate, and some providers refuse those.
        row.flags |= Flags::SUSPECT;
        row
    }

    /// `None` if simd-json refuses the copy, or the row needs something that was cut from it.
    fn parse_copy(&mut self, out: &mut Scanned, abridged: bool) -> Option<Row> {
        let len = self.copy.len();
        self.copy.extend_from_slice(&[b' '; INPUT_PADDING]);
        let mut tape = self.tape.take().unwrap_or_else(Tape::null).reset();
        let parsed = simd_json::fill_tape_padded(&mut self.copy, len, &mut self.buffers, &mut tape);
        let row = parsed.ok().and_then(|()| {
            let line = Cursor::new(&tape.0);
            let (row, read_a_long_string) = Facts::of(line, &mut out.table);
            if abridged && read_a_long_string {
                return None;
            }
            if let Some(ledger) = &mut out.ledger
                && !ledger.record(RowId::new(out.table.rows.len()), line, abridged)
            {
                return None;
            }
            Some(row)
        });
        self.tape = Some(tape.reset());
        row
    }
}

/// Pieces on their way into the whole, in order, and emptied ones for reuse.
#[derive(Default)]
struct Merge {
    whole: Scanned,
    next: usize,
    early: BTreeMap<usize, Scanned>,
    spare: Vec<Scanned>,
    refusal: Option<String>,
}

/// Reads every line of `text`. The error is the limit that it is past.
pub(crate) fn scan(text: &[u8], totals: Totals, progress: Progress) -> Result<Scanned, String> {
    let pieces = text.len().div_ceil(PIECE_BYTES);
    let (claimed, stop) = (AtomicUsize::new(0), AtomicBool::new(false));
    let line_count = LazyLock::new(|| memchr::memchr_iter(b'\n', text).count());
    let merge = Mutex::new(Merge { whole: Scanned::new(totals), ..Merge::default() });
    (0..pieces.min(rayon::current_num_threads())).into_par_iter().for_each(|_| {
        let mut piece = Scanned::new(totals);
        while let index = claimed.fetch_add(1, Relaxed)
            && index < pieces
            && !stop.load(Relaxed)
        {
            let range = index * PIECE_BYTES..text.len().min((index + 1) * PIECE_BYTES);
            progress(range.len() as u64);
            let mut too_long = false;
            Scanner::with(|scanner| {
                for (start, line) in lines_starting_in(text, range) {
                    too_long = line.len() > MAX_LINE_BYTES;
                    if !too_long {
                        scanner.push(line, start as u64, &mut piece);
                    }
                }
            });
            let merge = &mut *merge.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
            // Counting all lines is a pass of its own, made only if they come thickly enough to pass the limit.
            let may_be_too_many =
                merge.whole.table.rows.len() + piece.table.rows.len() * (pieces - merge.next) > MAX_LINES;
            let too_many = may_be_too_many && *line_count > MAX_LINES;
            merge.early.insert(index, piece);
            while let Some(mut ready) = merge.early.remove(&merge.next) {
                merge.whole.absorb(&mut ready);
                merge.spare.push(ready);
                merge.next += 1;
            }
            piece = merge.spare.pop().unwrap_or_else(|| Scanned::new(totals));
            if too_long {
                merge.refusal = Some(line_limit());
            } else if too_many {
                merge.refusal = Some(format!("a file may have {} lines", words::number(MAX_LINES)));
            }
            stop.store(merge.refusal.is_some(), Relaxed);
        }
    });
    let merge = merge.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner);
    merge.refusal.map_or(Ok(merge.whole), Err)
}

/// Each line that starts in `range`, with its offset and its line feed, cut just past the limit.
pub(crate) fn lines_starting_in(text: &[u8], range: std::ops::Range<usize>) -> impl Iterator<Item = (usize, &[u8])> {
    let mut start = match range.start {
        0 => 0,
        from => memchr(b'\n', &text[from - 1..range.end]).map_or(range.end, |at| from + at),
    };
    std::iter::from_fn(move || {
        let rest = text.get(start..text.len().min(start + MAX_LINE_BYTES + 1)).filter(|_| start < range.end)?;
        let line = memchr(b'\n', rest).map_or(rest, |at| &rest[..=at]);
        start += line.len();
        Some((start - line.len(), line))
    })
}

/// The table of a single line.
pub(crate) fn scan_line(line: &[u8]) -> Table {
    let mut out = Scanned::default();
    Scanner::with(|scanner| scanner.push(line, 0, &mut out));
    out.table
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parses(line: &[u8]) -> bool {
        scan_line(line).rows[0].kind != Kind::Unparsed
    }

    #[test]
    fn lines_that_only_javascript_accepts_are_entries() {
        let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
        for data in [
            &br#""\ud83d""#[..],
            b"\"\xff\"",
            b"1e400",
            b"-0",
            b"1E-999999",
            b"99999999999999999999999",
            deep.as_bytes(),
        ] {
            let line = [br#" {"type":"custom","data":"#, data, b"}\r\n"].concat();
            assert_eq!(scan_line(&line).rows[0].kind, Kind::Custom, "{}", String::from_utf8_lossy(data));
        }
    }

    #[test]
    fn the_fast_path_accepts_nothing_that_javascript_refuses() {
        let seed = br#"{"type":"custom","a":[true,false,null,-1.5e+3,0,10,{},[]],"s":"x\n\u00e9\ud83d\ude00"}"#;
        let alphabet = b"\0\t\r\x0b\x0c\x1f\x7f\xff \"\\/{}[]:,.+-eE019tfnux";
        for at in 0..=seed.len() {
            for &byte in alphabet {
                for skipped in 0..3 {
                    let line = [&seed[..at], &[byte], &seed[(at + skipped).min(seed.len())..]].concat();
                    assert_eq!(parses(&line), json::is_valid(&json::decode(&line)), "{:?}", json::decode(&line));
                    assert_eq!(parses(&line), json::parse(&line).is_some());
                }
            }
        }
    }

    #[test]
    fn a_repeated_key_takes_its_last_value_and_long_ids_are_whole() {
        for id in ["x".repeat(2000), "x\n".repeat(2000)] {
            let line = format!(r#"{{"type":"label","id":"a","type":"custom","id":{id:?}}}"#);
            let table = scan_line(line.as_bytes());
            assert_eq!((table.rows[0].kind, table.id(table.rows[0].id)), (Kind::Custom, id));
        }
    }
}
