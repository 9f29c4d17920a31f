//! Rows together with the bytes that they stand for.

use std::sync::Arc;

use serde_json::Value;

use super::row::{Clues, Flags, Kind, Row, RowId};
use super::scan::{Scanned, Scanner, scan_line};
use super::source::Source;
use super::table::Table;
use crate::{json, time};

#[derive(Clone)]
pub(crate) struct Lines {
    pub source: Arc<Source>,
    pub table: Table,
    /// Lines that are not in the source. Their offsets go on from its end.
    added: Vec<u8>,
    /// Whether they break off where an archive was cut. Lines that have been edited are no longer the archive's.
    pub end_at_a_cut: bool,
}

/// One line of a file that is being put together.
pub(crate) enum Line {
    Old(RowId),
    /// Its text with its line feed, and the line of the file that it stands at.
    New(Vec<u8>, u32),
}

impl Lines {
    pub fn new(source: Arc<Source>, table: Table) -> Self {
        Self { end_at_a_cut: source.is_cut_archive, source, table, added: Vec::new() }
    }

    /// With the line feed.
    pub fn bytes(&self, row: RowId) -> &[u8] {
        let row = &self.table[row];
        self.span(row.start, row.len as usize)
    }

    pub fn span(&self, start: u64, len: usize) -> &[u8] {
        let (text, start) = (self.source.text(), start as usize);
        &start.checked_sub(text.len()).map_or_else(|| &text[start..], |start| &self.added[start..])[..len]
    }

    /// The line as it is written; `Null` if it is not JSON.
    pub fn value(&self, row: RowId) -> Value {
        // A copy, since another program can change the mapped file between two looks at the same byte.
        let line = self.bytes(row).to_vec();
        json::parse(&line).unwrap_or_default()
    }

    /// When an entry was written, in milliseconds since 1970.
    pub fn time_of(&self, row: RowId) -> Option<i64> {
        const KEY: &[u8] = br#","timestamp":""#;
        // Pi writes the time ahead of anything nested, where it can be read without parsing the line.
        let line = self.bytes(row).get(1..)?;
        let head = &line[..memchr::memchr(b'{', line).unwrap_or(line.len())];
        match memchr::memmem::find(head, KEY) {
            Some(at) => time::parse(&json::decode(head[at + KEY.len()..].split(|&byte| byte == b'"').next()?)),
            None => time::of(&self.value(row)["timestamp"]),
        }
    }

    /// The first line that is JSON, from the file itself.
    pub fn first_value(&self) -> Value {
        let first = self.table.iter().find(|(_, row)| row.is_loaded() && !row.has(Flags::DERIVED));
        first.map_or(Value::Null, |(row, _)| self.value(row))
    }

    /// Whether a patch wrote this line.
    pub fn is_new(&self, row: RowId) -> bool {
        self.table[row].start >= self.source.text().len() as u64
    }

    /// The same source, arranged as `lines`. Only the new ones are parsed.
    pub fn rearranged(&self, lines: impl Iterator<Item = Line>, new_flags: Flags) -> Lines {
        let mut out = Lines {
            source: self.source.clone(),
            table: self.table.without_rows(),
            added: self.added.clone(),
            end_at_a_cut: self.end_at_a_cut,
        };
        let (mut scanner, mut piece) = (Scanner::default(), Scanned::default());
        out.table.rows.reserve(self.table.rows.len() + 8);
        for line in lines {
            match line {
                Line::Old(row) => out.table.rows.push(self.table[row]),
                Line::New(bytes, number) => {
                    scanner.push(&bytes, (self.source.text().len() + out.added.len()) as u64, &mut piece);
                    piece.table.rows[0].flags |= new_flags;
                    out.table.absorb(&mut piece.table, number.saturating_sub(1));
                    out.added.extend(bytes);
                }
            }
        }
        out
    }

    /// Drops each sign of a dialect whose line has gone, as reading the new file afresh would.
    pub fn forget_lost_clues(&mut self, among: Clues) {
        let mut unseen = self.table.clues & among;
        for (row, _) in self.table.iter().filter(|(_, row)| row.is_loaded()) {
            if unseen.is_empty() {
                break;
            }
            unseen -= scan_line(self.bytes(row)).clues;
        }
        self.table.clues -= unseen;
    }

    /// The file that these lines make, in as few slices as can be.
    pub fn slices(&self) -> Vec<&[u8]> {
        let source_end = self.source.text().len() as u64;
        let touches = |a: &Row, b: &Row| a.start + u64::from(a.len) == b.start && b.start != source_end;
        let runs = self.table.rows.chunk_by(|a, b| touches(a, b) && a.has(Flags::DERIVED) == b.has(Flags::DERIVED));
        let mut slices: Vec<&[u8]> = Vec::new();
        for run in runs.filter(|run| !run[0].has(Flags::DERIVED)) {
            if slices.last().is_some_and(|before| !before.ends_with(b"\n")) {
                slices.push(self.line_ending());
            }
            slices.push(self.span(run[0].start, run.iter().map(|row| row.len as usize).sum()));
        }
        slices
    }

    pub fn line_ending(&self) -> &'static [u8] {
        let first = self.table.iter().find(|(_, row)| row.kind == Kind::Header).or(self.table.iter().next());
        if first.is_some_and(|(row, _)| self.bytes(row).ends_with(b"\r\n")) { b"\r\n" } else { b"\n" }
    }
}
