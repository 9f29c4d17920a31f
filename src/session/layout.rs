//! The tree as a list to draw, with straight runs collapsed.

use std::collections::BTreeMap;

use super::Session;
use crate::read::row::{Kind, RowId};

/// A run shorter than this takes no more room than the line that would stand for it.
const SHORTEST_COLLAPSED: usize = 3;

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

impl Session {
    /// The tree in drawing order; with `all`, nothing is collapsed.
    pub fn layout(&self, all: bool) -> Vec<Node> {
        self.layout_of(all, self.labels(), |_| true)
    }

    /// Like [`Session::layout`], as if the file held only the entries that `is_drawn` accepts, and only these labels.
    /// Whatever it accepts, it must accept the parent too.
    pub fn layout_of(
        &self,
        all: bool,
        mut labels: BTreeMap<RowId, String>,
        is_drawn: impl Fn(RowId) -> bool,
    ) -> Vec<Node> {
        let children_of = |row: RowId| self.children(row).filter(|&child| is_drawn(child));
        let mut is_active = vec![false; self.table().rows.len()];
        self.active_leaf()
            .into_iter()
            .flat_map(|leaf| self.ancestors(leaf))
            .for_each(|row| is_active[row.index()] = true);
        let mut sizes = vec![1u32; is_active.len()];
        for row in self.children_first() {
            self.parent(row).into_iter().for_each(|parent| sizes[parent.index()] += sizes[row.index()]);
        }
        let mut nodes: Vec<Node> = Vec::new();
        let roots = self.entries().filter(|&row| self.parent(row).is_none() && is_drawn(row));
        let mut pending: Vec<_> = roots.rev().map(|root| (root, None, 0, false)).collect();
        while let Some((start, mut parent, level, opens_branch)) = pending.pop() {
            let only_child = |&row: &RowId| children_of(row).next().filter(|_| children_of(row).nth(1).is_none());
            let run: Vec<RowId> = std::iter::successors(Some(start), only_child).collect();
            let end = run[run.len() - 1];
            let mut children: Vec<RowId> = children_of(end).collect();
            let last_prompt =
                run.iter().copied().rfind(|&row| self.kind(row) == Kind::User).filter(|_| children.is_empty());
            let is_landmark = |row: RowId| {
                [Some(start), Some(end), last_prompt, self.active_leaf()].contains(&Some(row))
                    || self.kind(row).is_fold()
                    || self.kind(row) == Kind::BranchSummary
                    || labels.contains_key(&row)
            };
            let stretches: Vec<&[RowId]> = run.split_inclusive(|&row| all || is_landmark(row)).collect();
            for stretch in stretches {
                let (mut hidden, shown) =
                    stretch.split_at(if stretch.len() > SHORTEST_COLLAPSED { stretch.len() - 1 } else { 0 });
                for &entry in shown {
                    nodes.push(Node {
                        entry,
                        parent: parent.replace(nodes.len()),
                        level,
                        opens_branch: opens_branch && entry == start,
                        is_tip: entry == end && children.is_empty(),
                        is_active: is_active[entry.index()],
                        skipped: hidden.len(),
                        skipped_prompts: hidden.iter().filter(|&&row| self.kind(row) == Kind::User).count(),
                        label: labels.remove(&entry),
                    });
                    hidden = &[];
                }
            }
            // Keeping the largest child at this level bounds the nesting by the logarithm of the size.
            let main =
                (0..children.len()).max_by_key(|&at| (is_active[children[at].index()], sizes[children[at].index()]));
            pending.extend(main.map(|at| (children.remove(at), parent, level, false)));
            pending.extend(children.into_iter().rev().map(|child| (child, parent, level + 1, true)));
        }
        nodes
    }
}
