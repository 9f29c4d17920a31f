//! AgentHarness version 3: `leaf` lines move the leaf, and a compaction may carry its kept messages.

use super::{Dialect, Links, PI};
use crate::read::lines::Lines;
use crate::read::row::{Flags, Key, Kind, Row, Target};
use crate::read::table::IdIndex;

pub(super) const DIALECT: Dialect = Dialect {
    name: "harness-v3",
    owner: "AgentHarness",
    has_context_edits: false,
    boundary_is_optional: true,
    is_strict: true,
    repeats_summaries: true,
    tail_ends_settings: true,
    relink: Some(relink),
    ..PI
};

pub(super) fn relink(links: &mut Links, lines: &Lines, index: &IdIndex) {
    let table = &lines.table;
    for (at, row) in table.entries() {
        // The walk passes through a `leaf` line as through any other.
        if let Some(parent) = links.parents[at.index()].filter(|&parent| table[parent].kind == Kind::LeafMove) {
            links.parents[at.index()] = links.parents[parent.index()].filter(|&above| table[above].kind.is_node());
        }
        links.leaf = match (row.kind, table.target_of(row)) {
            (Kind::LeafMove, Target::Id(Key::NULL)) => None,
            (Kind::LeafMove, Target::Id(key)) => {
                index.find(table, key).filter(|&target| table[target].kind.is_node()).or(links.leaf)
            }
            _ => Some(at),
        };
    }
    // A fork copies only the path from its last compaction's boundary, so its first parent is absent.
    let Some((first, _)) = table.entries().next().filter(|(first, _)| links.dangling.contains(first)) else { return };
    let is_fork = lines.first_value()["parentSession"].is_string();
    let ends_the_walk = |row: &Row| {
        row.kind == Kind::Compaction
            && (row.has(Flags::HAS_TAIL) || table.target_of(row) == Target::Id(table[first].id))
    };
    if (is_fork || table[first].has(Flags::HAS_TAIL)) && table.rows.iter().any(ends_the_walk) {
        links.dangling.retain(|&row| row != first);
    }
}
