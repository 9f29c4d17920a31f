//! The `parentId` graph. Chains are very deep, so nothing here recurses.

use std::sync::OnceLock;

use petgraph::Direction::Outgoing;
use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};

use super::Session;
use crate::read::dialect::{Dialect, Links};
use crate::read::lines::Lines;
use crate::read::row::{Key, Kind, RowId};
use crate::read::table::{IdIndex, Table};

#[derive(Clone)]
pub(crate) struct Tree {
    pub links: Links,
    pub index: IdIndex,
    /// The earliest entry of each cycle. It is given no parent, so that every walk ends.
    pub cycles: Vec<RowId>,
    /// Version 1 only: the lines that Pi loads, by position.
    loaded: Vec<RowId>,
    pub parents_come_first: bool,
    /// One node for each row, and an edge from each parent to each child.
    graph: OnceLock<DiGraph<(), ()>>,
    /// For each row, its number in a depth-first walk and the size of its subtree.
    intervals: OnceLock<Vec<(u32, u32)>>,
}

impl Tree {
    pub fn new(lines: &Lines, dialect: &Dialect, is_linear: bool) -> Tree {
        let table = &lines.table;
        let index = IdIndex::new(table);
        let mut links = link(table, &index, is_linear);
        if let Some(relink) = dialect.relink.filter(|_| !is_linear) {
            relink(&mut links, lines, &index);
        }
        let parents_come_first =
            links.parents.iter().enumerate().all(|(at, parent)| parent.is_none_or(|p| p.index() < at));
        let cycles = if parents_come_first { Vec::new() } else { cut_cycles(&mut links.parents) };
        let loaded = match is_linear {
            true => table.iter().filter(|(_, row)| row.is_loaded()).map(|(at, _)| at).collect(),
            false => Vec::new(),
        };
        Tree { links, index, cycles, loaded, parents_come_first, graph: OnceLock::new(), intervals: OnceLock::new() }
    }

    pub fn position(&self, row: RowId) -> Option<usize> {
        self.loaded.binary_search(&row).ok()
    }

    pub fn at_position(&self, position: u32) -> Option<RowId> {
        self.loaded.get(position as usize).copied().filter(|_| position > 0)
    }

    fn graph(&self) -> &DiGraph<(), ()> {
        self.graph.get_or_init(|| graph_of(&self.links.parents))
    }

    /// Every row, each after its parent.
    fn order(&self) -> Vec<RowId> {
        if self.parents_come_first {
            return (0..self.links.parents.len()).map(RowId::new).collect();
        }
        toposort(self.graph(), None).unwrap_or_default().into_iter().map(|node| RowId::new(node.index())).collect()
    }

    fn intervals(&self) -> &[(u32, u32)] {
        self.intervals.get_or_init(|| {
            let (parents, order) = (&self.links.parents, self.order());
            let mut intervals = vec![(0, 1); parents.len()];
            // A child's start is first taken relative to its parent's.
            let mut roots = 0;
            for row in order.iter().rev() {
                let size = intervals[row.index()].1;
                let taken = parents[row.index()].map_or(&mut roots, |parent| &mut intervals[parent.index()].1);
                let start = std::mem::replace(taken, *taken + size);
                intervals[row.index()].0 = start;
            }
            for row in order {
                intervals[row.index()].0 += parents[row.index()].map_or(0, |parent| intervals[parent.index()].0);
            }
            intervals
        })
    }
}

fn link(table: &Table, index: &IdIndex, is_linear: bool) -> Links {
    let mut links = Links { parents: vec![None; table.rows.len()], ..Links::default() };
    let mut previous: Option<RowId> = None;
    for (at, row) in table.iter() {
        if row.kind == Kind::Stray && row.is_loaded() && !is_linear {
            // Pi takes it for an entry with no parent.
            links.leaf = None;
        }
        if !row.kind.is_entry() {
            continue;
        }
        let follows = previous.is_some_and(|previous| table[previous].id == row.parent) && index.repeats.is_empty();
        let parent =
            if is_linear || (follows && row.parent.is_id()) { previous } else { index.find(table, row.parent) };
        let is_root = row.parent == Key::NULL || (row.parent == Key::MISSING && previous.is_none());
        if parent.is_none() && !is_root && !is_linear {
            links.dangling.push(at);
        }
        links.parents[at.index()] = parent;
        (previous, links.leaf) = (Some(at), Some(at));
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

fn cut_cycles(parents: &mut [Option<RowId>]) -> Vec<RowId> {
    let components = kosaraju_scc(&graph_of(parents));
    let is_cycle =
        |nodes: &&Vec<NodeIndex>| nodes.len() > 1 || parents[nodes[0].index()] == Some(RowId::new(nodes[0].index()));
    let earliest = components.iter().filter(is_cycle).filter_map(|nodes| nodes.iter().min());
    let mut cuts: Vec<RowId> = earliest.map(|node| RowId::new(node.index())).collect();
    cuts.sort_unstable();
    cuts.iter().for_each(|cut| parents[cut.index()] = None);
    cuts
}

impl Session {
    /// The entry that the owner resumes from.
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
        std::iter::successors(Some(row), |&row| self.parent(row))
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
        self.entries().filter_map(|row| self.parent(row)).for_each(|parent| is_parent[parent.index()] = true);
        self.entries().filter(|&row| !is_parent[row.index()] || Some(row) == self.active_leaf()).collect()
    }

    /// Whether the entry is a root only because its link to its parent is broken.
    pub fn is_cut_off(&self, row: RowId) -> bool {
        self.tree.links.dangling.binary_search(&row).is_ok() || self.tree.cycles.binary_search(&row).is_ok()
    }

    /// Whether `ancestor` is on the path to `row`, which includes `row`.
    pub fn is_on_path(&self, ancestor: RowId, row: RowId) -> bool {
        // A short walk settles the usual case without numbering the whole tree.
        if self.tree.intervals.get().is_none() && self.ancestors(row).take(256).any(|above| above == ancestor) {
            return true;
        }
        let intervals = self.tree.intervals();
        let (start, size) = intervals[ancestor.index()];
        (start..start + size).contains(&intervals[row.index()].0)
    }

    /// A value for each row, made from its parent's: linear, however many leaves ask for theirs.
    pub(crate) fn inherit<T: Clone>(&self, root: T, mut step: impl FnMut(&T, RowId) -> T) -> Vec<T> {
        let mut values = vec![root.clone(); self.table().rows.len()];
        for row in self.tree.order().into_iter().filter(|&row| self.kind(row).is_node()) {
            values[row.index()] = step(self.parent(row).map_or(&root, |parent| &values[parent.index()]), row);
        }
        values
    }

    /// Every entry, each before its parent.
    pub(crate) fn children_first(&self) -> impl Iterator<Item = RowId> {
        self.tree.order().into_iter().rev().filter(|&row| self.kind(row).is_node())
    }
}
