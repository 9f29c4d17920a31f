//! The figures that describe a whole session, in time linear in its entries.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use indexmap::IndexMap;

use super::Session;
use crate::read::ledger::Usage;
use crate::read::row::{Kind, RowFlags, RowId};

/// How many of the longest entries are listed.
const LARGEST: usize = 5;

/// The tip of one branch.
#[derive(Clone, Debug)]
pub struct Leaf {
    /// The entry.
    pub entry: RowId,
    /// Whether the owner resumes here.
    pub active: bool,
    /// Entries from the root to here.
    pub entries: u32,
    /// The newest prompt on the path.
    pub last_prompt: Option<RowId>,
    /// The newest reply or model change on the path.
    pub last_model: Option<RowId>,
    /// US dollars spent on the path.
    pub cost: f64,
}

/// One compaction or reset.
#[derive(Clone, Debug)]
pub struct Fold {
    /// The entry.
    pub entry: RowId,
    /// Messages on its path that the model no longer receives.
    pub folded: u32,
    /// Messages before it that the model still receives.
    pub kept: u32,
    /// The first entry that it keeps.
    pub first_kept: Option<RowId>,
}

/// What `pisess inspect` shows.
#[derive(Clone, Debug)]
pub struct Overview {
    /// The active leaf first, then the newest.
    pub leaves: Vec<Leaf>,
    /// In file order.
    pub folds: Vec<Fold>,
    /// What each model cost, dearest first.
    pub models: Vec<(String, Usage)>,
    /// For each kind of line, how many there are and their bytes; largest first.
    pub kinds: Vec<(Kind, usize, u64)>,
    /// The longest entries, longest first.
    pub largest: Vec<RowId>,
}

/// Running figures for the path down to an entry. There is one for every row, so it must stay small.
#[derive(Clone, Copy)]
struct Trail {
    entries: u32,
    messages: u32,
    last_prompt: RowId,
    last_model: RowId,
    cost: f64,
}

/// Stands for `None` in a [`Trail`], in half the room.
const NO_ROW: RowId = RowId(u32::MAX);

impl Session {
    /// Leaves, folds, costs and sizes.
    pub fn overview(&self) -> Overview {
        // Both halves need the ledger, so it is made before they start.
        self.ledger();
        let ((leaves, folds), (models, kinds, largest)) = rayon::join(
            || self.leaves_and_folds(),
            || (self.usage_by_model(), self.sizes_by_kind(), self.largest_entries()),
        );
        Overview { leaves, folds, models, kinds, largest }
    }

    /// The size of the context that a compaction replaced, as it records that.
    pub fn tokens_before(&self, fold: RowId) -> Option<u64> {
        self.load_entry(fold).content_holder().tokens_before()
    }

    fn leaves_and_folds(&self) -> (Vec<Leaf>, Vec<Fold>) {
        let trails = self.trails();
        let mut leaves = Vec::new();
        for entry in self.leaves().into_iter().rev() {
            let trail = trails[entry.index()];
            leaves.push(Leaf {
                entry,
                active: Some(entry) == self.active_leaf(),
                entries: trail.entries,
                last_prompt: Some(trail.last_prompt).filter(|&row| row != NO_ROW),
                last_model: Some(trail.last_model).filter(|&row| row != NO_ROW),
                cost: trail.cost,
            });
        }
        leaves.sort_by_key(|leaf| !leaf.active);
        let folds = self.entries().filter(|&row| self.kind(row).is_fold());
        (leaves, folds.map(|fold| self.describe_fold(fold, &trails)).collect())
    }

    /// One for each row.
    fn trails(&self) -> Vec<Trail> {
        let ledger = self.ledger();
        let mut spends = ledger.spends.iter().peekable();
        let above_roots = Trail { entries: 0, messages: 0, last_prompt: NO_ROW, last_model: NO_ROW, cost: 0.0 };
        self.inherit(above_roots, |above, row| {
            // In a file whose parents come first, `inherit` visits the rows in file order. The spends are in that order
            // too, so they can be taken in turn, without a search for each.
            let spend = if self.parents_come_first() {
                while spends.next_if(|spend| spend.row < row).is_some() {}
                spends.next_if(|spend| spend.row == row)
            } else {
                ledger.at(row)
            };
            let kind = self.kind(row);
            let is_counted = kind.is_spoken() && kind != Kind::Compaction && kind != Kind::System;
            Trail {
                entries: above.entries + 1,
                messages: above.messages + u32::from(is_counted),
                last_prompt: if kind == Kind::User { row } else { above.last_prompt },
                last_model: if matches!(kind, Kind::Assistant | Kind::ModelChange) { row } else { above.last_model },
                cost: above.cost + spend.map_or(0.0, |spend| spend.usage.cost),
            }
        })
    }

    fn describe_fold(&self, entry: RowId, trails: &[Trail]) -> Fold {
        let messages_above = |row: RowId| self.parent(row).map_or(0, |parent| trails[parent.index()].messages);
        let first_kept = self.boundary(entry);
        let kept = if self.has(entry, RowFlags::HAS_TAIL) {
            self.load_entry(entry).take_retained_tail().len() as u32
        } else {
            messages_above(entry) - messages_above(first_kept.unwrap_or(entry))
        };
        Fold { entry, folded: messages_above(entry).saturating_sub(kept), kept, first_kept }
    }

    fn usage_by_model(&self) -> Vec<(String, Usage)> {
        let ledger = self.ledger();
        let mut models: IndexMap<&str, Usage, foldhash::fast::RandomState> = IndexMap::default();
        for run in ledger.runs_by_model() {
            *models.entry(ledger.model(&run[0])).or_default() += run.iter().map(|spend| spend.usage).sum();
        }
        models.sort_by(|_, first, _, second| second.cost.total_cmp(&first.cost));
        models.into_iter().map(|(name, usage)| (name.to_owned(), usage)).collect()
    }

    fn sizes_by_kind(&self) -> Vec<(Kind, usize, u64)> {
        let mut totals: BTreeMap<Kind, (usize, u64)> = BTreeMap::new();
        for row in &self.table().rows {
            let (count, bytes) = totals.entry(row.kind).or_default();
            *count += 1;
            *bytes += u64::from(row.len);
        }
        let mut kinds: Vec<_> = totals.into_iter().map(|(kind, (count, bytes))| (kind, count, bytes)).collect();
        kinds.sort_by_key(|&(_, _, bytes)| Reverse(bytes));
        kinds
    }

    fn largest_entries(&self) -> Vec<RowId> {
        // The smallest of the largest so far is on top.
        let mut largest = BinaryHeap::new();
        for row in self.entries() {
            let length = self.row(row).len;
            if largest.len() == LARGEST {
                if largest.peek().is_some_and(|&Reverse((smallest, _))| length <= smallest) {
                    continue;
                }
                largest.pop();
            }
            largest.push(Reverse((length, row)));
        }
        largest.into_sorted_vec().into_iter().map(|Reverse((_, row))| row).collect()
    }
}
