//! Rows together with the bytes that they stand for.

use std::sync::Arc;

use super::parser::{LineParser, Parsed, parse_line};
use super::row::{Clues, Kind, Row, RowFlags, RowId};
use super::source::Source;
use super::table::Table;
use crate::message::Entry;
use crate::{json, time};

/// The lines of a file, as it was read or as patches have changed it in memory.
#[derive(Clone)]
pub(crate) struct Lines {
    pub source: Arc<Source>,
    pub table: Table,
    /// The text of lines that are not in the source. Their offsets go on from the end of the source.
    added: Vec<u8>,
    /// Whether they break off where an archive was cut. Once they have been patched, that no longer counts.
    pub end_at_a_cut: bool,
}

/// One line of a file that is being put together.
pub(crate) enum Line {
    Old(RowId),
    /// Its text with its line feed, and the number of the line in the file that it stands at.
    New(Vec<u8>, u32),
}

impl Line {
    pub fn of_entry(entry: &Entry, number: u32) -> Line {
        Line::New((json::to_string(entry) + "\n").into_bytes(), number)
    }
}

impl Lines {
    pub fn new(source: Arc<Source>, table: Table) -> Self {
        Self { end_at_a_cut: source.is_cut_archive, source, table, added: Vec::new() }
    }

    /// A line's text, with its line feed.
    pub fn bytes(&self, row: RowId) -> &[u8] {
        let row = &self.table[row];
        self.span(row.start, row.len as usize)
    }

    /// `len` bytes from an offset. They must lie all in the source, or all in the added lines.
    pub fn span(&self, start: u64, len: usize) -> &[u8] {
        let text = self.source.text();
        let start = start as usize;
        if start < text.len() { &text[start..][..len] } else { &self.added[start - text.len()..][..len] }
    }

    /// A line as it is written. It is empty if the line is not JSON.
    pub fn entry(&self, row: RowId) -> Entry {
        // A copy, since another program can change the mapped file between two looks at the same byte.
        let line = self.bytes(row).to_vec();
        Entry::new(json::parse(&line).unwrap_or_default())
    }

    /// When an entry was written, in milliseconds since 1970.
    pub fn time_of(&self, row: RowId) -> Option<i64> {
        const KEY: &[u8] = br#","timestamp":""#;
        // Pi writes the time ahead of anything nested, where it can be read without parsing the line.
        let inside = self.bytes(row).get(1..)?;
        let top_level = &inside[..memchr::memchr(b'{', inside).unwrap_or(inside.len())];
        let Some(key_at) = memchr::memmem::find(top_level, KEY) else { return self.entry(row).time() };
        let written = top_level[key_at + KEY.len()..].split(|&byte| byte == b'"').next()?;
        time::parse(&json::decode(written))
    }

    /// The first line of the file that Pi would load. It is empty if there is none.
    pub fn first_loaded(&self) -> Entry {
        match self.table.find(|row| row.is_loaded() && !row.has(RowFlags::DERIVED)) {
            Some(row) => self.entry(row),
            None => Entry::default(),
        }
    }

    /// Whether the line is not in the source, but was made by a patch or derived by a dialect.
    pub fn is_new(&self, row: RowId) -> bool {
        self.table[row].start >= self.source.text().len() as u64
    }

    /// The same source, arranged as `lines`. Only the new ones are parsed, and they get `new_flags`.
    pub fn rearranged(&self, lines: impl Iterator<Item = Line>, new_flags: RowFlags) -> Lines {
        let mut out = Lines {
            source: self.source.clone(),
            table: self.table.without_rows(),
            added: self.added.clone(),
            end_at_a_cut: self.end_at_a_cut,
        };
        // With a little room to spare, adding a few lines does not double the list.
        out.table.rows.reserve(self.table.rows.len() + 8);
        let mut parser = LineParser::default();
        let mut parsed = Parsed::default();
        for line in lines {
            match line {
                Line::Old(row) => out.table.rows.push(self.table[row]),
                Line::New(bytes, number) => {
                    let start = self.source.text().len() + out.added.len();
                    parser.push(&bytes, start as u64, &mut parsed);
                    parsed.table.rows[0].flags |= new_flags;
                    out.table.absorb(&mut parsed.table, number.saturating_sub(1));
                    out.added.extend(bytes);
                }
            }
        }
        out
    }

    /// Drops each of these clues that no line gives any longer, as reading the new file afresh would.
    pub fn forget_lost_clues(&mut self, among: Clues) {
        let mut unseen = self.table.clues & among;
        for (at, row) in self.table.iter() {
            if unseen.is_empty() {
                break;
            }
            if row.is_loaded() {
                unseen -= parse_line(self.bytes(at)).clues;
            }
        }
        self.table.clues -= unseen;
    }

    /// The file that these lines make, in as few slices as can be.
    pub fn slices(&self) -> Vec<&[u8]> {
        let mut slices: Vec<&[u8]> = Vec::new();
        for run in self.table.rows.chunk_by(|first, second| self.are_one_slice(first, second)) {
            if run[0].has(RowFlags::DERIVED) {
                continue;
            }
            // The file's last line may have had no line feed, and now have others after it.
            if slices.last().is_some_and(|before| !before.ends_with(b"\n")) {
                slices.push(self.line_ending());
            }
            let length = run.iter().map(|row| row.len as usize).sum();
            slices.push(self.span(run[0].start, length));
        }
        slices
    }

    /// Whether two neighbouring rows also lie side by side in memory, and are both written or both not.
    fn are_one_slice(&self, first: &Row, second: &Row) -> bool {
        let touch = first.start + u64::from(first.len) == second.start;
        let crosses_into_added = second.start == self.source.text().len() as u64;
        touch && !crosses_into_added && first.has(RowFlags::DERIVED) == second.has(RowFlags::DERIVED)
    }

    /// How new lines should end: as the header does, or else the first line.
    pub fn line_ending(&self) -> &'static [u8] {
        let model = self.table.find(|row| row.kind == Kind::Header).or(self.table.find(|_| true));
        if model.is_some_and(|row| self.bytes(row).ends_with(b"\r\n")) { b"\r\n" } else { b"\n" }
    }
}
