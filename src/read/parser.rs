//! Parses one line at a time, accepting exactly what `JSON.parse` accepts.

use std::borrow::Cow;
use std::cell::Cell;

use simd_json::{Buffers, INPUT_PADDING, Tape};

use super::abridge::{Extent, abridge};
use super::facts::Facts;
use super::ledger::{Ledger, Totals};
use super::row::{Kind, Row, RowFlags, RowId};
use super::table::Table;
use super::tape::Cursor;
use crate::json;

/// A tape can be forty times as long as its line. A longer line first has its deep values and lists of numbers made
/// into text, which is slower but takes less memory.
const LONGEST_PARSED_AS_IT_IS: usize = 4 << 20;
/// A parser whose buffers have grown past this is not kept for the next file.
const LARGEST_KEPT_BUFFER: usize = 1 << 20;

/// What has been learnt from some lines.
#[derive(Default)]
pub(crate) struct Parsed {
    pub table: Table,
    pub ledger: Option<Ledger>,
}

impl Parsed {
    pub fn new(totals: Totals) -> Self {
        Self { table: Table::default(), ledger: Ledger::new(totals) }
    }

    /// Moves in what `piece` has, as the lines that follow.
    pub(super) fn absorb(&mut self, piece: &mut Parsed) {
        let rows_before = self.table.rows.len() as u32;
        if let (Some(ledger), Some(more)) = (&mut self.ledger, &mut piece.ledger) {
            ledger.absorb(more, rows_before);
        }
        self.table.absorb(&mut piece.table, rows_before);
    }
}

/// A parser whose buffers last from line to line.
pub(crate) struct LineParser {
    /// simd-json writes into its input, so it is given a copy of the line.
    copy: Vec<u8>,
    buffers: Buffers,
    tape: Option<Tape<'static>>,
}

impl Default for LineParser {
    fn default() -> Self {
        Self { copy: Vec::new(), buffers: Buffers::new(4096), tape: None }
    }
}

impl LineParser {
    /// Lends this thread's parser, so that its buffers also last from file to file.
    pub fn with<T>(work: impl FnOnce(&mut LineParser) -> T) -> T {
        thread_local! {
            static IDLE: Cell<Option<LineParser>> = const { Cell::new(None) };
        }
        let mut parser = IDLE.take().unwrap_or_default();
        let outcome = work(&mut parser);
        if parser.copy.capacity() < LARGEST_KEPT_BUFFER {
            IDLE.set(Some(parser));
        }
        outcome
    }

    /// Adds the row of one line, which lies at the offset `start`.
    pub fn push(&mut self, line: &[u8], start: u64, out: &mut Parsed) {
        let row = self.read(line, out);
        let number = out.table.rows.len() as u32 + 1;
        out.table.rows.push(Row { start, len: line.len() as u32, line: number, ..row });
    }

    /// Tries the abridged line, then the whole line, and last the slow way.
    fn read(&mut self, line: &[u8], out: &mut Parsed) -> Row {
        let object = line.trim_ascii_end();
        // Rust trims a form feed as white space, but JSON does not allow one.
        let has_form_feed = line[object.len()..].contains(&b'\x0c');
        if !matches!(object, [b'{', .., b'}']) || has_form_feed {
            return self.read_with_care(line, out);
        }
        self.copy.clear();
        let extent = abridge(object, &mut self.copy);
        if self.copy.len() > LONGEST_PARSED_AS_IT_IS {
            return self.read_with_care(line, out);
        }
        if let Some(row) = self.parse_copy(extent, out) {
            return row;
        }
        if extent == Extent::Abridged {
            object.clone_into(&mut self.copy);
            if let Some(row) = self.parse_copy(Extent::Whole, out) {
                return row;
            }
        }
        self.read_with_care(line, out)
    }

    /// For a line that simd-json refuses and JavaScript may still accept, or that would need too much memory.
    #[cold]
    fn read_with_care(&mut self, line: &[u8], out: &mut Parsed) -> Row {
        // A copy, since another program can change the mapped file between two looks at the same byte.
        let line = line.to_vec();
        let text = json::decode(&line);
        if text.chars().all(is_javascript_space) {
            return Row::BLANK;
        }
        if !json::is_valid(&text) {
            return Row { kind: Kind::Unparsed, ..Row::BLANK };
        }
        json::shield(&text).as_bytes().clone_into(&mut self.copy);
        let mut row = self.parse_copy(Extent::Whole, out).unwrap_or(Row { kind: Kind::Stray, ..Row::BLANK });
        // Decoding makes a copy only if it had to replace something.
        if matches!(text, Cow::Owned(_)) {
            row.flags |= RowFlags::INVALID_UTF8;
        }
        // What simd-json refused may have been a lone surrogate, and some providers refuse those too.
        row.flags |= RowFlags::NEEDS_READING;
        row
    }

    /// `None` if simd-json refuses the copy, or the row needs something that was cut from it.
    fn parse_copy(&mut self, extent: Extent, out: &mut Parsed) -> Option<Row> {
        let len = self.copy.len();
        self.copy.extend_from_slice(&[b' '; INPUT_PADDING]);
        let mut tape = self.tape.take().unwrap_or_else(Tape::null).reset();
        let row = match simd_json::fill_tape_padded(&mut self.copy, len, &mut self.buffers, &mut tape) {
            Ok(()) => learn_from(Cursor::new(&tape.0), extent, out),
            Err(_) => None,
        };
        self.tape = Some(tape.reset());
        row
    }
}

/// The row of a parsed line. `None` if it needs something that abridging may have cut.
fn learn_from(line: Cursor, extent: Extent, out: &mut Parsed) -> Option<Row> {
    let Facts { row, rests_on_a_long_string, .. } = Facts::of(line, &mut out.table);
    if extent == Extent::Abridged && rests_on_a_long_string {
        return None;
    }
    if let Some(ledger) = &mut out.ledger {
        ledger.record(RowId::new(out.table.rows.len()), line, extent).ok()?;
    }
    Some(row)
}

/// What JavaScript's `trim` removes.
fn is_javascript_space(character: char) -> bool {
    character == '\u{FEFF}' || (character.is_whitespace() && character != '\u{85}')
}

/// The table of a single line.
pub(crate) fn parse_line(line: &[u8]) -> Table {
    let mut out = Parsed::default();
    LineParser::with(|parser| parser.push(line, 0, &mut out));
    out.table
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parses(line: &[u8]) -> bool {
        parse_line(line).rows[0].kind != Kind::Unparsed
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
            assert_eq!(parse_line(&line).rows[0].kind, Kind::Custom, "{}", String::from_utf8_lossy(data));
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
            let table = parse_line(line.as_bytes());
            assert_eq!(table.rows[0].kind, Kind::Custom);
            assert_eq!(table.id(table.rows[0].id), id);
        }
    }
}
