//! The rows of one file, with the lists that they point into.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use indexmap::IndexSet;
use rayon::prelude::*;

use super::row::{Clues, Key, Row, RowId, Target};

/// Strings, each kept once and known by its place.
#[derive(Clone, Default)]
pub(crate) struct Names(IndexSet<Box<str>, RandomState>);

impl Names {
    pub fn intern(&mut self, name: &str) -> usize {
        self.0.get_index_of(name).unwrap_or_else(|| self.0.insert_full(name.into()).0)
    }

    /// Adds the names of `other`, and returns the new place of each.
    pub fn absorb(&mut self, other: &mut Names) -> Vec<usize> {
        other.0.drain(..).map(|name| self.0.insert_full(name).0).collect()
    }

    pub fn get(&self, index: usize) -> &str {
        &self.0[index]
    }
}

#[derive(Clone)]
pub(crate) struct Table {
    pub rows: Vec<Row>,
    /// For each reply and result, a count and then that many hashes of call ids. Place 0 is "none".
    pub calls: Vec<u64>,
    /// Place 0 is "none".
    pub targets: Vec<Target>,
    pub clues: Clues,
    long_ids: Names,
}

impl Default for Table {
    fn default() -> Self {
        let targets = vec![Target::Id(Key::MISSING)];
        Self { rows: Vec::new(), calls: vec![0], targets, clues: Clues::empty(), long_ids: Names::default() }
    }
}

impl Table {
    /// A table in which this one's rows would mean the same.
    pub fn without_rows(&self) -> Table {
        let (calls, targets, long_ids) = (self.calls.clone(), self.targets.clone(), self.long_ids.clone());
        Table { rows: Vec::new(), calls, targets, clues: self.clues, long_ids }
    }

    pub fn intern(&mut self, id: &str) -> Key {
        Key::packed(id).unwrap_or_else(|| Key::listed(self.long_ids.intern(id)))
    }

    /// The key of `id`, if any row could have it.
    pub fn key(&self, id: &str) -> Option<Key> {
        Key::packed(id).or_else(|| self.long_ids.0.get_index_of(id).map(Key::listed))
    }

    pub fn id(&self, key: Key) -> String {
        match key.list_index() {
            Some(index) => self.long_ids.get(index).to_owned(),
            None if key.is_id() => String::from_utf8_lossy(&key.0.to_le_bytes()).trim_end_matches('\0').to_owned(),
            None => String::new(),
        }
    }

    pub fn calls_of(&self, row: &Row) -> &[u64] {
        let at = if row.has_calls() { row.extra as usize } else { 0 };
        &self.calls[at + 1..][..self.calls[at] as usize]
    }

    pub fn target_of(&self, row: &Row) -> Target {
        self.targets[if row.has_calls() { 0 } else { row.extra as usize }]
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (RowId, &Row)> + Clone {
        self.rows.iter().enumerate().map(|(index, row)| (RowId::new(index), row))
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (RowId, &Row)> + Clone {
        self.iter().filter(|(_, row)| row.kind.is_entry())
    }

    /// Moves the rows of `piece` to the end of this table, `lines` further down than they were.
    pub fn absorb(&mut self, piece: &mut Table, lines: u32) {
        let places = self.long_ids.absorb(&mut piece.long_ids);
        let rekey = |key: Key| key.list_index().map_or(key, |index| Key::listed(places[index]));
        let (calls, targets) = (self.calls.len() as u32 - 1, self.targets.len() as u32 - 1);
        self.rows.extend(piece.rows.drain(..).map(|row| {
            let shift = if row.has_calls() { calls } else { targets };
            let extra = if row.extra == 0 { 0 } else { row.extra + shift };
            Row { id: rekey(row.id), parent: rekey(row.parent), line: row.line + lines, extra, ..row }
        }));
        self.calls.extend(piece.calls.drain(1..));
        self.targets.extend(piece.targets.drain(1..).map(|target| match target {
            Target::Id(key) => Target::Id(rekey(key)),
            position => position,
        }));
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

/// Finds an entry by its id. As in Pi, the last holder of an id wins.
#[derive(Clone)]
pub(crate) struct IdIndex {
    /// Each holds the ids of one range of hashes, so that they can be filled at once. A power of two.
    shards: Vec<HashTable<RowId>>,
    hasher: RandomState,
    /// Entries whose id an earlier entry has too, in file order.
    pub repeats: Vec<RowId>,
}

/// The table itself uses the lowest and the highest bits of a hash.
fn shard_of(hash: u64, shards: usize) -> usize {
    (hash >> 40) as usize & (shards - 1)
}

impl IdIndex {
    pub fn new(table: &Table) -> Self {
        let hasher = RandomState::default();
        let count = if table.rows.len() < 50_000 { 1 } else { 1 << rayon::current_num_threads().min(8).ilog2() };
        let fill = |shard: usize| {
            let (mut holders, mut repeats) = (HashTable::<RowId>::with_capacity(table.rows.len() / count), Vec::new());
            let hashes = table
                .entries()
                .filter(|(_, row)| row.id.is_id())
                .map(|(at, row)| (at, row.id, hasher.hash_one(row.id)));
            for (at, id, hash) in hashes.filter(|&(.., hash)| shard_of(hash, count) == shard) {
                match holders.entry(hash, |&other| table[other].id == id, |&other| hasher.hash_one(table[other].id)) {
                    Entry::Vacant(free) => drop(free.insert(at)),
                    Entry::Occupied(mut taken) => {
                        *taken.get_mut() = at;
                        repeats.push(at);
                    }
                }
            }
            (holders, repeats)
        };
        let (shards, repeats): (Vec<_>, Vec<Vec<RowId>>) = (0..count).into_par_iter().map(fill).unzip();
        let mut repeats = repeats.concat();
        repeats.sort_unstable();
        Self { shards, hasher, repeats }
    }

    pub fn find(&self, table: &Table, key: Key) -> Option<RowId> {
        let hash = self.hasher.hash_one(key);
        self.shards[shard_of(hash, self.shards.len())].find(hash, |&row| table[row].id == key).copied()
    }
}
