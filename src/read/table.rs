//! The rows of one file, with the lists that they point into.

use std::ops::{Index, IndexMut};

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::row::{Clues, Key, Pointer, Row, RowId};
use crate::message::CallKey;

/// Strings, each kept once and known by its place.
#[derive(Clone, Default)]
pub(crate) struct Names(IndexSet<Box<str>, RandomState>);

impl Names {
    /// The place of `name`, which is added if it is new.
    pub fn intern(&mut self, name: &str) -> usize {
        match self.0.get_index_of(name) {
            Some(index) => index,
            None => self.0.insert_full(name.into()).0,
        }
    }

    /// Adds the names of `other`, and returns the new place of each.
    pub fn absorb(&mut self, other: &mut Names) -> Vec<usize> {
        other.0.drain(..).map(|name| self.0.insert_full(name).0).collect()
    }

    pub fn get(&self, index: usize) -> &str {
        &self.0[index]
    }
}

/// One row for each line of a file.
#[derive(Clone)]
pub(crate) struct Table {
    pub rows: Vec<Row>,
    pub clues: Clues,
    /// For each reply and result, a count and then that many call keys. Rows that have none share place 0.
    pub(super) calls: Vec<CallKey>,
    /// What each compaction, edit, label and leaf move points at. Rows that point at nothing share place 0.
    pub(super) pointers: Vec<Pointer>,
    long_ids: Names,
}

impl Default for Table {
    fn default() -> Self {
        Self {
            rows: Vec::new(),
            clues: Clues::empty(),
            calls: vec![0],
            pointers: vec![Pointer::Id(Key::MISSING)],
            long_ids: Names::default(),
        }
    }
}

impl Table {
    /// A table with no rows yet, into which rows of this one can be copied as they are.
    pub(super) fn without_rows(&self) -> Table {
        Table {
            rows: Vec::new(),
            clues: self.clues,
            calls: self.calls.clone(),
            pointers: self.pointers.clone(),
            long_ids: self.long_ids.clone(),
        }
    }

    /// The key of `id`, which is listed if it is long and new.
    pub(super) fn intern(&mut self, id: &str) -> Key {
        Key::packed(id).unwrap_or_else(|| Key::listed(self.long_ids.intern(id)))
    }

    /// The key of `id`. `None` for a long id that no line mentions.
    pub fn key(&self, id: &str) -> Option<Key> {
        Key::packed(id).or_else(|| self.long_ids.0.get_index_of(id).map(Key::listed))
    }

    /// The id that a key stands for, or the empty string.
    pub fn id(&self, key: Key) -> String {
        match key.list_index() {
            Some(index) => self.long_ids.get(index).to_owned(),
            None if key.is_id() => key.unpacked(),
            None => String::new(),
        }
    }

    /// The calls that a reply makes, or the one that a result answers.
    pub fn calls_of(&self, row: &Row) -> &[CallKey] {
        let at = if row.has_calls() { row.references as usize } else { 0 };
        let count = self.calls[at] as usize;
        &self.calls[at + 1..][..count]
    }

    pub fn pointer_of(&self, row: &Row) -> Pointer {
        let at = if row.has_calls() { 0 } else { row.references as usize };
        self.pointers[at]
    }

    /// A leaf move has a second pointer: to the entry that the next one is appended under.
    pub(super) fn append_pointer_of(&self, leaf_move: &Row) -> Pointer {
        self.pointers[leaf_move.references as usize + 1]
    }

    /// Every line, in file order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (RowId, &Row)> + Clone {
        self.rows.iter().enumerate().map(|(index, row)| (RowId::new(index), row))
    }

    /// The lines that are entries, leaf moves included.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (RowId, &Row)> + Clone {
        self.iter().filter(|(_, row)| row.kind.is_entry())
    }

    /// The first line that passes a test.
    pub fn find(&self, test: impl Fn(&Row) -> bool) -> Option<RowId> {
        self.rows.iter().position(test).map(RowId::new)
    }

    /// Moves the rows of `piece` to the end of this table, and adds `lines_before` to their line numbers.
    pub(super) fn absorb(&mut self, piece: &mut Table, lines_before: u32) {
        let new_places = self.long_ids.absorb(&mut piece.long_ids);
        let rekey = |key: Key| match key.list_index() {
            Some(index) => Key::listed(new_places[index]),
            None => key,
        };
        // Place 0 of the piece's lists is not copied.
        let calls_before = self.calls.len() as u32 - 1;
        let pointers_before = self.pointers.len() as u32 - 1;
        self.rows.extend(piece.rows.drain(..).map(|row| {
            let shift = if row.has_calls() { calls_before } else { pointers_before };
            let references = if row.references == 0 { 0 } else { row.references + shift };
            Row { id: rekey(row.id), parent: rekey(row.parent), line: row.line + lines_before, references, ..row }
        }));
        self.calls.extend(piece.calls.drain(1..));
        for pointer in piece.pointers.drain(1..) {
            self.pointers.push(match pointer {
                Pointer::Id(key) => Pointer::Id(rekey(key)),
                Pointer::Position(_) => pointer,
            });
        }
        self.clues |= piece.clues;
    }
}

impl Index<RowId> for Table {
    type Output = Row;

    fn index(&self, row: RowId) -> &Row {
        &self.rows[row.index()]
    }
}

impl IndexMut<RowId> for Table {
    fn index_mut(&mut self, row: RowId) -> &mut Row {
        &mut self.rows[row.index()]
    }
}
