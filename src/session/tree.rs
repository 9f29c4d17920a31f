//! The `parentId` graph. Chains are very deep, so nothing here recurses.

use std::ops::Range;
use std::sync::OnceLock;

use petgraph::Direction::Outgoing;
use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};

use super::Session;
use crate::read::dialect::{Dialect, Links};
use crate::read::index::IdIndex;
use crate::read::lines::Lines;
use crate::read::row::{Key, Kind, RowId};
use crate::read::table::Table;

/// Up to this many steps, walking up a path is cheaper than numbering the whole tree.
const SHORT_WALK: usize = 256;

#[derive(Clone)]
pub(super) struct Tree {
    links: Links,
    index: IdIndex,
    /// The earliest entry of each cycle. It is given no parent, so that every walk ends.
    cycle_cuts: Vec<RowId>,
    /// Version 1 only: the lines that Pi loads, by position.
    by_position: Vec<RowId>,
    /// Whether every parent is above its child in the file, as it is unless lines were moved.
    parents_come_first: bool,
    /// One node for each row, and an edge from each parent to each child.
    graph: OnceLock<DiGraph<(), ()>>,
    /// For each row.
    subtrees: OnceLock<Vec<Subtree>>,
}

/// If the rows are numbered in a depth-first walk, a row and its descendants have consecutive numbers.
#[derive(Clone, Copy)]
struct Subtree {
    /// The row's own number.
    number: u32,
    size: u32,
}

impl Subtree {
    fn numbers(self) -> Range<u32> {
        self.number..self.number + self.size
    }
}

impl Tree {
    /// The tree of version 1, in which each entry follows the one before.
    pub fn in_file_order(lines: &Lines) -> Tree {
        let table = &lines.table;
        let mut links = Links::unlinked(table.rows.len());
        for (at, _) in table.entries() {
            links.parents[at.index()] = links.leaf;
            links.leaf = Some(at);
        }
        let by_position = table.iter().filter(|(_, row)| row.is_loaded()).map(|(at, _)| at).collect();
        Tree { by_position, ..Tree::new(links, IdIndex::new(table)) }
    }

    /// The tree of any later version.
    pub fn by_parent_ids(lines: &Lines, dialect: &Dialect) -> Tree {
        let index = IdIndex::new(&lines.table);
        let mut links = link_as_pi_does(&lines.table, &index);
        dialect.relink(&mut links, lines, &index);
        Tree::new(links, index)
    }

    fn new(mut links: Links, index: IdIndex) -> Tree {
        let mut parents = links.parents.iter().enumerate();
        let parents_come_first = parents.all(|(child, parent)| parent.is_none_or(|parent| parent.index() < child));
        let cycle_cuts = if parents_come_first { Vec::new() } else { cut_cycles(&mut links.parents) };
        Tree {
            links,
            index,
            cycle_cuts,
            by_position: Vec::new(),
            parents_come_first,
            graph: OnceLock::new(),
            subtrees: OnceLock::new(),
        }
    }

    pub fn links(&self) -> &Links {
        &self.links
    }

    pub fn find(&self, table: &Table, key: Key) -> Option<RowId> {
        self.index.find(table, key)
    }

    /// A line's position in version 1. `None` in any other version.
    pub fn position(&self, row: RowId) -> Option<usize> {
        self.by_position.binary_search(&row).ok()
    }

    /// The entry at a version 1 position. Position 0 is the header, which is no entry.
    pub fn at_position(&self, position: u32) -> Option<RowId> {
        if position == 0 { None } else { self.by_position.get(position as usize).copied() }
    }

    fn graph(&self) -> &DiGraph<(), ()> {
        self.graph.get_or_init(|| graph_of(&self.links.parents))
    }

    /// Every row, each after its parent.
    fn parents_first(&self) -> Vec<RowId> {
        if self.parents_come_first {
            return (0..self.links.parents.len()).map(RowId::new).collect();
        }
        let nodes = toposort(self.graph(), None).unwrap_or_default();
        nodes.into_iter().map(|node| RowId::new(node.index())).collect()
    }

    fn subtrees(&self) -> &[Subtree] {
        self.subtrees.get_or_init(|| self.number_subtrees())
    }

    fn number_subtrees(&self) -> Vec<Subtree> {
        let parents = &self.links.parents;
        let order = self.parents_first();
        let mut subtrees = vec![Subtree { number: 0, size: 1 }; parents.len()];
        let mut size_of_all_roots = 0;
        // Going up, each row takes the next free numbers in its parent's subtree, counted from that parent.
        for row in order.iter().rev() {
            let size = subtrees[row.index()].size;
            let taken = match parents[row.index()] {
                Some(parent) => &mut subtrees[parent.index()].size,
                None => &mut size_of_all_roots,
            };
            let offset = *taken;
            *taken += size;
            subtrees[row.index()].number = offset;
        }
        // Going down, each parent's own number is added.
        for row in order {
            if let Some(parent) = parents[row.index()] {
                subtrees[row.index()].number += subtrees[parent.index()].number;
            }
        }
        subtrees
    }
}

/// Each entry hangs from the last one that has its `parentId`, and the last entry of the file is the leaf.
fn link_as_pi_does(table: &Table, index: &IdIndex) -> Links {
    let mut links = Links::unlinked(table.rows.len());
    let mut previous: Option<RowId> = None;
    for (at, row) in table.iter() {
        // Pi takes any JSON for an entry. This one has no id, so nothing leads from it to the conversation.
        if row.kind == Kind::Stray && row.is_loaded() {
            links.leaf = None;
        }
        if !row.kind.is_entry() {
            continue;
        }
        // The parent is nearly always the entry before, which spares a look-up unless some id is used twice.
        let names_the_previous =
            row.parent.is_id() && previous.is_some_and(|previous| table[previous].id == row.parent);
        let parent =
            if names_the_previous && index.repeats.is_empty() { previous } else { index.find(table, row.parent) };
        let is_root = row.parent == Key::NULL || (row.parent == Key::MISSING && previous.is_none());
        if parent.is_none() && !is_root {
            links.dangling.push(at);
        }
        links.parents[at.index()] = parent;
        links.leaf = Some(at);
        previous = Some(at);
    }
    links
}

fn graph_of(parents: &[Option<RowId>]) -> DiGraph<(), ()> {
    let mut graph = DiGraph::with_capacity(parents.len(), parents.len());
    for _ in parents {
        graph.add_node(());
    }
    // petgraph lists the newest edge first, so this puts children in file order.
    for (child, parent) in parents.iter().enumerate().rev() {
        if let Some(parent) = parent {
            graph.add_edge(NodeIndex::new(parent.index()), NodeIndex::new(child), ());
        }
    }
    graph
}

/// Takes the parent from the earliest entry of each cycle. Returns those entries in file order.
fn cut_cycles(parents: &mut [Option<RowId>]) -> Vec<RowId> {
    let mut cuts = Vec::new();
    for component in kosaraju_scc(&graph_of(parents)) {
        let Some(earliest) = component.iter().min() else { continue };
        let earliest = RowId::new(earliest.index());
        let is_its_own_parent = parents[earliest.index()] == Some(earliest);
        if component.len() > 1 || is_its_own_parent {
            parents[earliest.index()] = None;
            cuts.push(earliest);
        }
    }
    cuts.sort_unstable();
    cuts
}

impl Session {
    /// The entry that the session resumes from.
    pub fn active_leaf(&self) -> Option<RowId> {
        self.tree.links.leaf
    }

    /// An entry's parent, if it has one that is in the file.
    pub fn parent(&self, row: RowId) -> Option<RowId> {
        self.tree.links.parents[row.index()]
    }

    /// An entry's children, in file order.
    pub fn children(&self, row: RowId) -> impl Iterator<Item = RowId> {
        let nodes = self.tree.graph().neighbors_directed(NodeIndex::new(row.index()), Outgoing);
        nodes.map(|node| RowId::new(node.index())).filter(|&child| self.kind(child).is_node())
    }

    /// The entry, its parent, and so on up to the root.
    pub fn ancestors(&self, row: RowId) -> impl Iterator<Item = RowId> {
        self.path_up_from(Some(row))
    }

    /// Like [`Session::ancestors`]. With no entry, the path is empty.
    pub(crate) fn path_up_from(&self, leaf: Option<RowId>) -> impl Iterator<Item = RowId> {
        std::iter::successors(leaf, |&row| self.parent(row))
    }

    /// For each row, whether it is on the path to the active leaf.
    pub(crate) fn active_rows(&self) -> Vec<bool> {
        let mut is_active = vec![false; self.table().rows.len()];
        for row in self.path_up_from(self.active_leaf()) {
            is_active[row.index()] = true;
        }
        is_active
    }

    /// The entries from the root down to this one.
    pub fn path_to(&self, row: RowId) -> Vec<RowId> {
        let mut path: Vec<RowId> = self.ancestors(row).collect();
        path.reverse();
        path
    }

    /// The entries with no children, and the active leaf even if it has some; in file order.
    pub fn leaves(&self) -> Vec<RowId> {
        let mut is_parent = vec![false; self.table().rows.len()];
        for parent in self.entries().filter_map(|row| self.parent(row)) {
            is_parent[parent.index()] = true;
        }
        self.entries().filter(|&row| !is_parent[row.index()] || Some(row) == self.active_leaf()).collect()
    }

    /// Whether the entry is a root only because its link to its parent is broken.
    pub fn is_cut_off(&self, row: RowId) -> bool {
        self.dangling().binary_search(&row).is_ok() || self.cycle_cuts().binary_search(&row).is_ok()
    }

    /// The entries whose parent is not in the file, or is not given; in file order.
    pub(crate) fn dangling(&self) -> &[RowId] {
        &self.tree.links.dangling
    }

    /// The earliest entry of each cycle, in file order. It is treated as a root, so that every walk ends.
    pub(crate) fn cycle_cuts(&self) -> &[RowId] {
        &self.tree.cycle_cuts
    }

    /// The entries whose id an earlier entry has too, in file order.
    pub(crate) fn repeated_ids(&self) -> &[RowId] {
        &self.tree.index.repeats
    }

    /// Whether every parent is above its child in the file.
    pub(crate) fn parents_come_first(&self) -> bool {
        self.tree.parents_come_first
    }

    /// Whether `ancestor` is on the path to `row`, which includes `row`.
    pub fn is_on_path(&self, ancestor: RowId, row: RowId) -> bool {
        let is_numbered = self.tree.subtrees.get().is_some();
        if !is_numbered && self.ancestors(row).take(SHORT_WALK).any(|above| above == ancestor) {
            return true;
        }
        let subtrees = self.tree.subtrees();
        subtrees[ancestor.index()].numbers().contains(&subtrees[row.index()].number)
    }

    /// A value for each row, which `step` makes from its parent's, or for a root from `above_roots`.
    ///
    /// This takes linear time, where walking up from each leaf would take leaves times depth.
    pub(crate) fn inherit<T: Clone>(&self, above_roots: T, mut step: impl FnMut(&T, RowId) -> T) -> Vec<T> {
        let mut values = vec![above_roots.clone(); self.table().rows.len()];
        for row in self.tree.parents_first() {
            if self.kind(row).is_node() {
                let above = self.parent(row).map_or(&above_roots, |parent| &values[parent.index()]);
                values[row.index()] = step(above, row);
            }
        }
        values
    }

    /// Every entry, each before its parent.
    pub(crate) fn children_first(&self) -> impl Iterator<Item = RowId> {
        self.tree.parents_first().into_iter().rev().filter(|&row| self.kind(row).is_node())
    }
}
