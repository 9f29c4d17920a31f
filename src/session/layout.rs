//! The tree as a list to draw, with straight runs collapsed.

use std::collections::BTreeMap;

use super::Session;
use crate::read::row::{Kind, RowId};

/// Fewer entries than this take no more room than the line that would stand for them.
const FEWEST_COLLAPSED: usize = 3;

/// How much of a tree to draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Forks, tips, folds, labels and last prompts, with the straight runs between them collapsed.
    Landmarks,
    /// Every entry.
    Everything,
}

/// One entry of the drawn tree. Side branches come before the main line that they leave.
#[derive(Clone, Debug)]
pub struct Node {
    /// The entry.
    pub entry: RowId,
    /// The place in the list of the nearest ancestor that is drawn.
    pub parent: Option<usize>,
    /// How many side branches deep it is.
    pub level: usize,
    /// Whether it is the first of a side branch.
    pub opens_branch: bool,
    /// Whether it has no children.
    pub is_tip: bool,
    /// Whether it is on the path to the active leaf.
    pub is_active: bool,
    /// The entries that are left out just above it.
    pub skipped: usize,
    /// The prompts among those.
    pub skipped_prompts: usize,
    /// Its label.
    pub label: Option<String>,
}

/// A chain of entries with no fork in it, which is yet to be drawn. The fields mean what they do in its first [`Node`].
struct StraightRun {
    start: RowId,
    parent: Option<usize>,
    level: usize,
    opens_branch: bool,
}

struct Layout<'s, F> {
    session: &'s Session,
    detail: Detail,
    labels: BTreeMap<RowId, String>,
    is_drawn: F,
    /// For each row.
    is_active: Vec<bool>,
    /// For each row, the size of its subtree.
    sizes: Vec<u32>,
    /// The next to be drawn is the last.
    pending: Vec<StraightRun>,
    nodes: Vec<Node>,
}

impl Session {
    /// The tree in drawing order.
    pub fn layout(&self, detail: Detail) -> Vec<Node> {
        self.layout_of(detail, self.labels(), |_| true)
    }

    /// Like [`Session::layout`], as if the file held only the entries that `is_drawn` accepts, and only these labels.
    /// If it accepts an entry, it must accept that entry's parent too.
    pub fn layout_of(
        &self,
        detail: Detail,
        labels: BTreeMap<RowId, String>,
        is_drawn: impl Fn(RowId) -> bool,
    ) -> Vec<Node> {
        let mut sizes = vec![1u32; self.table().rows.len()];
        for row in self.children_first() {
            if let Some(parent) = self.parent(row) {
                sizes[parent.index()] += sizes[row.index()];
            }
        }
        let roots = self.entries().rev().filter(|&row| self.parent(row).is_none() && is_drawn(row));
        let pending = roots.map(|start| StraightRun { start, parent: None, level: 0, opens_branch: false }).collect();
        let is_active = self.active_rows();
        let mut layout =
            Layout { session: self, detail, labels, is_drawn, is_active, sizes, pending, nodes: Vec::new() };
        while let Some(run) = layout.pending.pop() {
            layout.draw(&run);
        }
        layout.nodes
    }
}

impl<F: Fn(RowId) -> bool> Layout<'_, F> {
    fn children(&self, row: RowId) -> impl Iterator<Item = RowId> {
        self.session.children(row).filter(|&child| (self.is_drawn)(child))
    }

    fn only_child(&self, row: RowId) -> Option<RowId> {
        let mut children = self.children(row);
        let first = children.next()?;
        children.next().is_none().then_some(first)
    }

    fn is_prompt(&self, row: RowId) -> bool {
        self.session.kind(row) == Kind::User
    }

    /// Whether an entry is drawn wherever in a run it stands.
    fn is_landmark(&self, row: RowId) -> bool {
        let kind = self.session.kind(row);
        self.detail == Detail::Everything
            || Some(row) == self.session.active_leaf()
            || kind.is_fold()
            || kind == Kind::BranchSummary
            || self.labels.contains_key(&row)
    }

    fn draw(&mut self, run: &StraightRun) {
        let rows: Vec<RowId> = std::iter::successors(Some(run.start), |&row| self.only_child(row)).collect();
        let end = rows[rows.len() - 1];
        let children: Vec<RowId> = self.children(end).collect();
        // The last prompt of a branch is what tells it from the others.
        let last_prompt =
            if children.is_empty() { rows.iter().copied().rfind(|&row| self.is_prompt(row)) } else { None };
        // Each stretch ends in an entry that must be drawn.
        let must_be_drawn = |&row: &RowId| row == run.start || Some(row) == last_prompt || self.is_landmark(row);
        let stretches: Vec<&[RowId]> = rows.split_inclusive(must_be_drawn).collect();

        let mut parent = run.parent;
        for stretch in stretches {
            let before_its_end = stretch.len() - 1;
            let (mut skipped, shown) =
                stretch.split_at(if before_its_end >= FEWEST_COLLAPSED { before_its_end } else { 0 });
            for &entry in shown {
                self.nodes.push(Node {
                    entry,
                    parent,
                    level: run.level,
                    opens_branch: run.opens_branch && entry == run.start,
                    is_tip: entry == end && children.is_empty(),
                    is_active: self.is_active[entry.index()],
                    skipped: skipped.len(),
                    skipped_prompts: skipped.iter().filter(|&&row| self.is_prompt(row)).count(),
                    label: self.labels.remove(&entry),
                });
                parent = Some(self.nodes.len() - 1);
                skipped = &[];
            }
        }
        self.queue_branches(&children, parent, run.level);
    }

    fn queue_branches(&mut self, children: &[RowId], parent: Option<usize>, level: usize) {
        // The main line is the active branch, or else the largest. That bounds the nesting by the logarithm of the
        // size.
        let weight = |child: &&RowId| (self.is_active[child.index()], self.sizes[child.index()]);
        let Some(&main) = children.iter().max_by_key(weight) else { return };
        self.pending.push(StraightRun { start: main, parent, level, opens_branch: false });
        for &child in children.iter().rev() {
            if child != main {
                self.pending.push(StraightRun { start: child, parent, level: level + 1, opens_branch: true });
            }
        }
    }
}
