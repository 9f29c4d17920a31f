//! The figures that describe a whole session, in time linear in its entries.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use indexmap::IndexMap;

use super::Session;
use crate::read::ledger::Usage;
use crate::read::row::{Flags, Kind, RowId};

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

/// Running figures for the path down to an entry. To keep it small, "no row" is `u32::MAX`.
#[derive(Clone, Copy)]
struct Trail {
    entries: u32,
    messages: u32,
    prompt: u32,
    model: u32,
    cost: f64,
}

impl Session {
    /// Leaves, folds, costs and sizes.
    pub fn overview(&self) -> Overview {
        self.ledger();
        let ((leaves, folds), (models, (kinds, largest))) =
            rayon::join(|| self.leaves_and_folds(), || (self.usage_by_model(), self.sizes()));
        Overview { leaves, folds, models, kinds, largest }
    }

    fn leaves_and_folds(&self) -> (Vec<Leaf>, Vec<Fold>) {
        let ledger = self.ledger();
        let mut costs = ledger.spends.iter().peekable();
        let root = Trail { entries: 0, messages: 0, prompt: u32::MAX, model: u32::MAX, cost: 0.0 };
        let trails = self.inherit(root, |above, row| {
            // Rows nearly always come in file order, which spares a search for each.
            while costs.next_if(|spend| spend.row < row).is_some() {}
            let spend = costs.peek().copied().filter(|spend| spend.row == row);
            let kind = self.kind(row);
            let spend = spend.or_else(|| if self.tree.parents_come_first { None } else { ledger.at(row) });
            Trail {
                entries: above.entries + 1,
                messages: above.messages
                    + u32::from(kind.is_spoken() && kind != Kind::Compaction && kind != Kind::System),
                prompt: if kind == Kind::User { row.0 } else { above.prompt },
                model: if matches!(kind, Kind::Assistant | Kind::ModelChange) { row.0 } else { above.model },
                cost: above.cost + spend.map_or(0.0, |spend| spend.usage.cost),
            }
        });
        let some = |row: u32| (row != u32::MAX).then_some(RowId(row));
        let leaf = |entry: RowId| {
            let Trail { entries, prompt, model, cost, .. } = trails[entry.index()];
            Leaf {
                entry,
                active: Some(entry) == self.active_leaf(),
                entries,
                last_prompt: some(prompt),
                last_model: some(model),
                cost,
            }
        };
        let mut leaves: Vec<Leaf> = self.leaves().into_iter().rev().map(leaf).collect();
        leaves.sort_by_key(|leaf| !leaf.active);
        let messages_above = |row: RowId| self.parent(row).map_or(0, |parent| trails[parent.index()].messages);
        let fold = |entry: RowId| {
            let first_kept = self.boundary(entry);
            let kept = match self.has(entry, Flags::HAS_TAIL) {
                true => crate::json::items(&self.entry(entry)["retainedTail"]).len() as u32,
                false => messages_above(entry) - messages_above(first_kept.unwrap_or(entry)),
            };
            Fold { entry, folded: messages_above(entry).saturating_sub(kept), kept, first_kept }
        };
        let folds = self.entries().filter(|&row| self.kind(row).is_fold()).map(fold).collect();
        (leaves, folds)
    }

    fn usage_by_model(&self) -> Vec<(String, Usage)> {
        let ledger = self.ledger();
        let mut models: IndexMap<&str, Usage, foldhash::fast::RandomState> = IndexMap::default();
        for run in ledger.spends.chunk_by(|a, b| std::ptr::eq(ledger.model(a), ledger.model(b))) {
            *models.entry(ledger.model(&run[0])).or_default() += run.iter().map(|spend| spend.usage).sum();
        }
        models.sort_by(|_, a, _, b| b.cost.total_cmp(&a.cost));
        models.into_iter().map(|(name, usage)| (name.to_owned(), usage)).collect()
    }

    fn sizes(&self) -> (Vec<(Kind, usize, u64)>, Vec<RowId>) {
        let mut kinds: BTreeMap<Kind, (usize, u64)> = BTreeMap::new();
        let mut largest = BinaryHeap::new();
        for (at, row) in self.table().iter() {
            let (count, bytes) = kinds.entry(row.kind).or_default();
            (*count, *bytes) = (*count + 1, *bytes + u64::from(row.len));
            let is_larger = largest.len() < LARGEST || largest.peek().is_some_and(|&Reverse((len, _))| row.len > len);
            if row.kind.is_node() && is_larger {
                largest.push(Reverse((row.len, at)));
                if largest.len() > LARGEST {
                    largest.pop();
                }
            }
        }
        let mut kinds: Vec<_> = kinds.into_iter().map(|(kind, (count, bytes))| (kind, count, bytes)).collect();
        kinds.sort_by_key(|&(_, _, bytes)| Reverse(bytes));
        (kinds, largest.into_sorted_vec().into_iter().map(|Reverse((_, row))| row).collect())
    }
}
