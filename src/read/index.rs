//! Finds an entry by its id.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rayon::prelude::*;

use super::row::{Key, RowId};
use super::table::Table;

/// With fewer rows than this, one thread fills the index sooner than several.
const FEWEST_ROWS_FOR_SHARDS: usize = 50_000;
const MOST_SHARDS: usize = 8;

/// The row of each id. As in Pi, the last entry that has an id wins.
#[derive(Clone)]
pub(crate) struct IdIndex {
    /// Each holds the ids of one range of hashes, so that they can be filled in parallel. Their number is a power of 2.
    shards: Vec<HashTable<RowId>>,
    hasher: RandomState,
    /// Entries whose id an earlier entry has too, in file order.
    pub repeats: Vec<RowId>,
}

/// A hash table uses the lowest and the highest bits of a hash, so the shard is chosen by those in the middle.
fn shard_of(hash: u64, shard_count: usize) -> usize {
    (hash >> 40) as usize & (shard_count - 1)
}

impl IdIndex {
    pub fn new(table: &Table) -> Self {
        let hasher = RandomState::default();
        let mut shard_count = 1;
        if table.rows.len() >= FEWEST_ROWS_FOR_SHARDS {
            shard_count = 1 << rayon::current_num_threads().min(MOST_SHARDS).ilog2();
        }
        let (shards, repeats): (Vec<_>, Vec<_>) =
            (0..shard_count).into_par_iter().map(|shard| fill_shard(table, &hasher, shard, shard_count)).unzip();
        let mut repeats = repeats.concat();
        repeats.sort_unstable();
        Self { shards, hasher, repeats }
    }

    pub fn find(&self, table: &Table, key: Key) -> Option<RowId> {
        let hash = self.hasher.hash_one(key);
        let shard = &self.shards[shard_of(hash, self.shards.len())];
        shard.find(hash, |&row| table[row].id == key).copied()
    }
}

/// One shard, and the entries in it whose id an earlier entry has too.
fn fill_shard(table: &Table, hasher: &RandomState, shard: usize, shard_count: usize) -> (HashTable<RowId>, Vec<RowId>) {
    let mut rows = HashTable::<RowId>::with_capacity(table.rows.len() / shard_count);
    let mut repeats = Vec::new();
    for (at, row) in table.entries() {
        let hash = hasher.hash_one(row.id);
        if !row.id.is_id() || shard_of(hash, shard_count) != shard {
            continue;
        }
        match rows.entry(hash, |&other| table[other].id == row.id, |&other| hasher.hash_one(table[other].id)) {
            Entry::Vacant(free) => {
                free.insert(at);
            }
            Entry::Occupied(mut taken) => {
                *taken.get_mut() = at;
                repeats.push(at);
            }
        }
    }
    (rows, repeats)
}
