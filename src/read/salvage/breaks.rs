//! Line breaks that were put into entries: by wrapping the file at a fixed width, or one by one.

use std::ops::Range;

use super::{entry_in, has_gap, is_text_key};
use crate::json;
use crate::read::lines::Lines;
use crate::read::row::{Kind, RowId};

/// Rows that were one line.
pub(crate) struct Rejoined {
    pub rows: Range<usize>,
    /// Without its line feed. In a wrapped file it may still be damaged in another way.
    pub line: Vec<u8>,
}

/// The lines to put together again, in file order, and the width if the file was wrapped.
///
/// An entry whose breaks may all belong to its text is left to [`super::salvage`], which escapes them.
pub(crate) fn rejoin(lines: &Lines) -> (Vec<Rejoined>, Option<usize>) {
    let file = File(lines);
    let wrapping = file.wrapping();
    let mut rejoined = Vec::new();
    let mut at = 0;
    while at < file.len() {
        let can_start = if wrapping.is_some() { file.is_damaged(at) } else { file.starts_an_entry(at) };
        if !can_start {
            at += 1;
            continue;
        }
        let (end, line) = match wrapping {
            Some(wrapping) => file.unwrap(at, wrapping),
            None => file.remove_stray_breaks(at),
        };
        if let Some(line) = line.filter(|_| end > at + 1) {
            rejoined.push(Rejoined { rows: at..end, line });
        }
        at = end;
    }
    (rejoined, wrapping.map(|wrapping| wrapping.width))
}

/// Lengths are in bytes or in characters.
#[derive(Clone, Copy)]
struct Wrapping {
    width: usize,
    /// If the file was wrapped before at a greater width: the length of the last piece of each of those lines.
    remainder: Option<usize>,
}

impl Wrapping {
    /// Whether a piece is as long as one that the wrapper broke off.
    fn could_have_cut(&self, piece: &[u8]) -> bool {
        let is_remainder = self.remainder.is_some_and(|length| piece.len() == length || characters(piece) == length);
        // A wrapper that counts bytes may still keep a character whole.
        piece.len() + 3 >= self.width || piece.ends_with(b" ") || is_remainder
    }
}

struct File<'a>(&'a Lines);

fn characters(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
}

impl File<'_> {
    fn len(&self) -> usize {
        self.0.table.rows.len()
    }

    /// A row without its line ending.
    fn piece(&self, row: usize) -> &[u8] {
        let bytes = self.0.bytes(RowId::new(row));
        let bytes = bytes.strip_suffix(b"\n").unwrap_or(bytes);
        bytes.strip_suffix(b"\r").unwrap_or(bytes)
    }

    fn is_damaged(&self, row: usize) -> bool {
        self.0.table.rows.get(row).is_some_and(|row| row.kind.is_damage())
    }

    fn starts_an_entry(&self, row: usize) -> bool {
        self.0.table.rows[row].kind == Kind::Unparsed && self.piece(row).starts_with(b"{\"")
    }

    /// Whether a row can be the rest of the line before. A piece may be blank or whole JSON by chance.
    fn can_continue(&self, row: usize) -> bool {
        let is_blank = self.0.table.rows.get(row).is_some_and(|row| row.kind == Kind::Blank);
        let is_nested = || matches!(self.piece(row + 1).first(), Some(b',' | b'}' | b']'));
        self.is_damaged(row) || is_blank || (self.is_damaged(row + 1) && is_nested())
    }

    /// Whether the next row starts an object where this one ends one. Inside an entry a comma would lie between.
    fn ends_a_line(&self, row: usize) -> bool {
        self.piece(row).ends_with(b"}") && self.piece(row + 1).starts_with(b"{\"type")
    }

    /// NULs cover line breaks too, so a row that has any says nothing about the width.
    fn shows_its_length(&self, row: usize) -> bool {
        memchr::memchr(0, self.piece(row)).is_none()
    }

    /// How the file was wrapped, if the lengths of its pieces show that it was.
    fn wrapping(&self) -> Option<Wrapping> {
        let is_broken = |&row: &usize| self.is_damaged(row) && self.can_continue(row + 1) && self.shows_its_length(row);
        let broken: Vec<usize> = (0..self.len()).filter(is_broken).collect();
        for measure in [characters, <[u8]>::len] {
            let mut widths = vec![broken.iter().map(|&row| measure(self.piece(row))).max()?];
            // Where words are kept whole, a line that just fitted can be longer than any piece.
            if broken.iter().any(|&row| self.starts_an_entry(row) && self.piece(row).ends_with(b" ")) {
                widths.push(self.longest_row(measure));
            }
            for width in widths {
                let wrapping = Wrapping { width, remainder: None };
                if self.is_wrapped(&broken, wrapping, measure) {
                    return Some(Wrapping { remainder: self.remainder(&broken, wrapping), ..wrapping });
                }
            }
        }
        None
    }

    fn longest_row(&self, measure: fn(&[u8]) -> usize) -> usize {
        let rows = (0..self.len()).filter(|&row| !self.is_damaged(row) || self.shows_its_length(row));
        rows.map(|row| measure(self.piece(row))).max().unwrap_or(0)
    }

    /// The length that most short pieces in the middle of an entry have, if there are too many for chance.
    fn remainder(&self, broken: &[usize], wrapping: Wrapping) -> Option<usize> {
        let is_short = |row: usize| !wrapping.could_have_cut(self.piece(row)) && !self.piece(row).ends_with(b"}");
        let short: Vec<usize> = broken.iter().copied().filter(|&row| is_short(row)).collect();
        let mut commonest = (0, 0);
        for measure in [characters, <[u8]>::len] {
            let mut lengths: Vec<usize> = short.iter().map(|&row| measure(self.piece(row))).collect();
            lengths.sort_unstable();
            for same in lengths.chunk_by(|a, b| a == b) {
                commonest = commonest.max((same.len(), same[0]));
            }
        }
        let (how_many, length) = commonest;
        (how_many >= 4 && how_many * 4 > short.len() * 3).then_some(length)
    }

    fn is_wrapped(&self, broken: &[usize], wrapping: Wrapping, measure: fn(&[u8]) -> usize) -> bool {
        let width = wrapping.width;
        let is_exact = |row: usize| measure(self.piece(row)) == width;
        // A wrapper that keeps words whole breaks after a space, when the next word would not fit.
        let is_full = |row: usize| {
            let next_word = self.piece(row + 1).split_inclusive(|&byte| byte == b' ').next().unwrap_or_default();
            let piece = self.piece(row);
            is_exact(row) || (piece.ends_with(b" ") && measure(piece) + measure(next_word) > width)
        };
        let starts: Vec<usize> =
            broken.iter().copied().filter(|&row| self.starts_an_entry(row) && is_full(row)).collect();
        let Some(&first) = starts.first() else { return false };
        // Lines of text can be equally long too, but not as long as the one that has the entry's fields in front.
        let has_two_breaks = |&row: &usize| {
            is_exact(row)
                && is_exact(row + 1)
                && self.can_continue(row + 2)
                && !self.piece(row + 1).starts_with(b"{\"type")
        };
        if starts.iter().any(has_two_breaks) {
            return true;
        }
        // With less to go by, no line of the file may be longer.
        let is_longer = |row: usize| self.piece(row).len() > width && measure(self.piece(row)) > width;
        if (0..self.len()).any(|row| is_longer(row) && self.shows_its_length(row)) {
            return false;
        }
        let is_repeated = broken.iter().filter(|&&row| is_full(row)).nth(1).is_some();
        let is_usual = width.is_multiple_of(10) || width.is_power_of_two() || width == 998;
        let escapes_its_own_breaks = memchr::memmem::find(self.piece(first), br"\n").is_some();
        // A torn line that is the longest in the file looks the same, but does not become whole.
        let becomes_whole =
            |&row: &usize| self.unwrap(row, wrapping).1.is_some_and(|line| json::parse(&line).is_some());
        (is_repeated || is_usual || escapes_its_own_breaks) && starts.iter().take(10).any(becomes_whole)
    }

    /// Joins the pieces from `start` on for as long as they fill the width. Returns the row after the last.
    fn unwrap(&self, start: usize, wrapping: Wrapping) -> (usize, Option<Vec<u8>>) {
        let mut scan = Scan::default();
        let mut row = start;
        let mut is_spoilt = false;
        loop {
            let piece = self.piece(row);
            scan.take(piece);
            row += 1;
            // After a tear the brackets no longer count, and only seem to close. Nothing that follows makes it JSON.
            let seems_whole = !is_spoilt && scan.is_complete() && piece.ends_with(b"}");
            let is_whole = seems_whole && json::is_valid(&json::decode(&scan.line));
            if is_whole || !wrapping.could_have_cut(piece) || !self.can_continue(row) || self.ends_a_line(row - 1) {
                return (row, Some(scan.line));
            }
            is_spoilt |= seems_whole;
        }
    }

    /// Takes out the breaks that cannot be text, and escapes the others. Returns the row after the last that was read.
    fn remove_stray_breaks(&self, start: usize) -> (usize, Option<Vec<u8>>) {
        let mut scan = Scan::default();
        let (mut row, mut has_stray_break) = (start, false);
        loop {
            scan.take(self.piece(row));
            row += 1;
            if scan.is_complete() {
                break;
            }
            if !self.can_continue(row) || (self.starts_an_entry(row) && !scan.expects_a_value()) {
                return (row, None);
            }
            if scan.can_take_a_break_before(self.piece(row)) {
                let ending = &self.0.bytes(RowId::new(row - 1))[self.piece(row - 1).len()..];
                scan.take(ending);
            } else {
                has_stray_break = true;
            }
        }
        let entry = if has_stray_break && !has_gap(&scan.line) { entry_in(&scan.line, false) } else { None };
        (row, entry.map(|(line, _)| line))
    }
}

/// Follows one object byte by byte, knowing no more than where a string or the object ends.
#[derive(Default)]
struct Scan {
    line: Vec<u8>,
    /// The closing bracket of each value that is open.
    open: Vec<u8>,
    /// Where the text of the string that is open starts.
    string: Option<usize>,
    is_escaping: bool,
    in_key: bool,
    last_key: Range<usize>,
    /// The last byte outside strings that is not a space.
    last_token: u8,
    /// How deep the `arguments`, `details` or `data` that this is in lies. Any string there may be text.
    payload_depth: Option<usize>,
}

impl Scan {
    fn take(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.line.push(byte);
            match self.string {
                Some(_) if self.is_escaping => self.is_escaping = false,
                Some(start) if byte == b'"' => {
                    if self.in_key {
                        self.last_key = start..self.line.len() - 1;
                    }
                    self.string = None;
                }
                Some(_) => self.is_escaping = byte == b'\\',
                None if byte.is_ascii_whitespace() => {}
                None => self.take_token(byte),
            }
        }
    }

    fn take_token(&mut self, byte: u8) {
        match byte {
            b'"' => {
                self.string = Some(self.line.len());
                self.in_key = self.open.last() == Some(&b'}') && self.last_token != b':';
            }
            b'{' | b'[' => {
                self.open.push(if byte == b'{' { b'}' } else { b']' });
                let is_payload = matches!(&self.line[self.last_key.clone()], b"arguments" | b"details" | b"data");
                if is_payload && self.payload_depth.is_none() {
                    self.payload_depth = Some(self.open.len());
                }
            }
            b'}' | b']' => {
                self.payload_depth.take_if(|depth| *depth == self.open.len());
                self.open.pop();
            }
            _ => {}
        }
        self.last_token = byte;
    }

    fn is_complete(&self) -> bool {
        self.open.is_empty() && self.string.is_none()
    }

    fn expects_a_value(&self) -> bool {
        self.string.is_none() && matches!(self.last_token, b':' | b',' | b'[')
    }

    /// Whether a line break could belong here, between what has been read and `next`.
    fn can_take_a_break_before(&self, next: &[u8]) -> bool {
        let Some(start) = self.string else { return false };
        let text = &self.line[start..];
        let splits_a_character = next.first().is_some_and(|byte| byte & 0xC0 == 0x80);
        let splits_an_escape = match memchr::memmem::rfind(&text[text.len().saturating_sub(5)..], br"\u") {
            _ if self.is_escaping => next.first().is_some_and(|byte| br#""\/bfnrtu"#.contains(byte)),
            Some(_) => next.first().is_some_and(u8::is_ascii_hexdigit),
            None => false,
        };
        let key = str::from_utf8(&self.line[self.last_key.clone()]).unwrap_or_default();
        let is_text = self.payload_depth.is_some() || is_text_key(key);
        is_text && !self.in_key && !splits_a_character && !splits_an_escape
    }
}
