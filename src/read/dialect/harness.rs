//! AgentHarness version 3: `leaf` lines move the leaf, and a compaction may carry its kept messages.

use super::{Demands, Dialect, Editing, Links, Reading, Recognition, Steps};
use crate::read::index::IdIndex;
use crate::read::lines::Lines;
use crate::read::row::{Clues, Key, Kind, Pointer, RowFlags, RowId};
use crate::read::table::Table;

pub(super) const DIALECT: Dialect = Dialect {
    name: "harness-v3",
    owner: "AgentHarness",
    recognition: Recognition { matches: |_, clues| clues.contains(Clues::HARNESS), ..Recognition::BY_CLUES },
    reading: Reading {
        has_own_kinds: true,
        demands: Demands { needs_boundary: false, needs_every_line: true, ..Demands::OF_PI },
        repeats_summaries: true,
        tail_ends_settings: true,
        steps: Steps { relink: Some(relink), ..Steps::NONE },
        ..Reading::AS_PI
    },
    editing: Editing { has_context_edits: false, ..Editing::AS_PI },
};

pub(super) fn relink(links: &mut Links, lines: &Lines, index: &IdIndex) {
    let table = &lines.table;
    for (at, row) in table.entries() {
        links.parents[at.index()] = past_leaf_move(links.parents[at.index()], links, table);
        if row.kind != Kind::LeafMove {
            links.leaf = Some(at);
            continue;
        }
        match table.pointer_of(row) {
            Pointer::Id(Key::NULL) => links.leaf = None,
            Pointer::Id(key) => {
                let target = index.find(table, key).filter(|&target| table[target].kind.is_node());
                links.leaf = target.or(links.leaf);
            }
            Pointer::Position(_) => links.leaf = Some(at),
        }
    }
    if let Some(first) = table.find(|row| row.kind.is_entry())
        && links.dangling.contains(&first)
        && starts_at_a_boundary(lines, first)
    {
        links.dangling.retain(|&row| row != first);
    }
}

/// A `leaf` line is not part of the tree, so what hangs from one hangs from that line's own parent.
pub(super) fn past_leaf_move(row: Option<RowId>, links: &Links, table: &Table) -> Option<RowId> {
    let row = row?;
    if table[row].kind != Kind::LeafMove {
        return Some(row);
    }
    links.parents[row.index()].filter(|&above| table[above].kind.is_node())
}

/// A fork copies only the path from its last compaction's boundary, so it is no damage that its first parent is absent.
fn starts_at_a_boundary(lines: &Lines, first: RowId) -> bool {
    let table = &lines.table;
    let is_fork = lines.first_loaded().json()["parentSession"].is_string();
    if !is_fork && !table[first].has(RowFlags::HAS_TAIL) {
        return false;
    }
    let mut compactions = table.rows.iter().filter(|row| row.kind == Kind::Compaction);
    compactions.any(|row| row.has(RowFlags::HAS_TAIL) || table.pointer_of(row) == Pointer::Id(table[first].id))
}
