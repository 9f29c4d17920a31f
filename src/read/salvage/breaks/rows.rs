//! What one row of a file shows about whether it is a piece of a longer line.

use crate::read::lines::Lines;
use crate::read::row::{Kind, RowId};
use crate::read::salvage::syntax::follows_a_value;

/// The rows of a file as text, by their indices.
#[derive(Clone, Copy)]
pub(super) struct RowTexts<'a> {
    lines: &'a Lines,
}

impl<'a> RowTexts<'a> {
    pub fn new(lines: &'a Lines) -> Self {
        RowTexts { lines }
    }

    pub fn count(self) -> usize {
        self.lines.table.rows.len()
    }

    /// A row without its line ending.
    pub fn text(self, row: usize) -> &'a [u8] {
        let bytes = self.lines.bytes(RowId::new(row));
        let bytes = bytes.strip_suffix(b"\n").unwrap_or(bytes);
        bytes.strip_suffix(b"\r").unwrap_or(bytes)
    }

    pub fn line_ending(self, row: usize) -> &'a [u8] {
        &self.lines.bytes(RowId::new(row))[self.text(row).len()..]
    }

    /// `None` past the end of the file.
    fn kind(self, row: usize) -> Option<Kind> {
        Some(self.lines.table.rows.get(row)?.kind)
    }

    pub fn is_damaged(self, row: usize) -> bool {
        self.kind(row).is_some_and(Kind::is_damage)
    }

    /// Whether a row begins as an entry does, and is not JSON.
    pub fn starts_a_broken_entry(self, row: usize) -> bool {
        self.kind(row) == Some(Kind::Unparsed) && self.text(row).starts_with(b"{\"")
    }

    /// Whether a row begins with the key that Pi writes first in each entry and each block.
    pub fn starts_with_a_type(self, row: usize) -> bool {
        self.text(row).starts_with(b"{\"type")
    }

    /// Whether a row can be the rest of the line before it.
    pub fn can_continue_a_line(self, row: usize) -> bool {
        if self.is_damaged(row) || self.kind(row) == Some(Kind::Blank) {
            return true;
        }
        // A piece can be whole JSON by chance. The next row then goes on as if it were a value inside another.
        self.is_damaged(row + 1) && self.text(row + 1).first().is_some_and(|&byte| follows_a_value(byte))
    }

    /// Whether the next row starts an object where this one ends one. Inside an entry a comma would lie between.
    pub fn ends_an_entry(self, row: usize) -> bool {
        self.text(row).ends_with(b"}") && self.starts_with_a_type(row + 1)
    }

    /// NULs cover line breaks too, so the length of a row that has any says nothing about a width.
    pub fn shows_its_length(self, row: usize) -> bool {
        memchr::memchr(0, self.text(row)).is_none()
    }
}
