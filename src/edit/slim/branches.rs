//! Removing every branch but the active one.

use std::collections::BTreeSet;

use super::{SavingKind, Savings};
use crate::error::Result;
use crate::message::Entry;
use crate::read::row::RowId;
use crate::session::Session;
use crate::session::patch::Patch;

/// The session with only its active path. It keeps its leaf, its name and the labels on that path.
pub(super) fn remove(session: &Session, savings: &mut Savings) -> Result<Session> {
    let is_active = session.active_rows();
    let pruned = remove_inactive_entries(session, &is_active, savings)?;

    let mut patch = Patch::new(&pruned);
    let leaf = session.active_leaf().and_then(|leaf| same_entry(session, leaf, &pruned));
    if leaf != pruned.active_leaf() {
        patch.resume_from(leaf);
    }
    // A name or a label holds for the whole session, whichever branch it was written on.
    let name = session.name();
    if pruned.name() != name {
        patch.append(Entry::naming_the_session(&name.unwrap_or_default()));
    }
    restore_labels(session, &is_active, &pruned, &mut patch);
    patch.apply()
}

fn remove_inactive_entries(session: &Session, is_active: &[bool], savings: &mut Savings) -> Result<Session> {
    let mut patch = Patch::new(session);
    // The table's entries include leaf moves, which are on no path and are removed too.
    for (row, _) in session.table().entries() {
        if !is_active[row.index()] {
            patch.remove(row);
            savings.add_one(SavingKind::Branches, session.entry_size(row));
            continue;
        }
        // The parent that a line names is not always its parent in the tree, and may be about to go.
        let named_parent = session.find_key(session.row(row).parent);
        if named_parent.is_some_and(|named| !is_active[named.index()]) {
            patch.set_parent(row, session.parent(row));
        }
    }
    patch.apply()
}

/// Sets again each label that a removed entry had set, changed or taken off.
fn restore_labels(original: &Session, is_active: &[bool], pruned: &Session, patch: &mut Patch) {
    let wanted_labels = original.labels();
    let remaining_labels = pruned.labels();
    let mut labelled: BTreeSet<RowId> = wanted_labels.keys().copied().collect();
    labelled.extend(remaining_labels.keys().filter_map(|&row| same_entry(pruned, row, original)));
    for row in labelled {
        if !is_active[row.index()] {
            continue;
        }
        let wanted = wanted_labels.get(&row);
        let remaining = same_entry(original, row, pruned).and_then(|kept| remaining_labels.get(&kept));
        if remaining != wanted {
            patch.append(Entry::labelling(&original.id(row), wanted.map_or("", String::as_str)));
        }
    }
}

/// The entry of `other` that has the id of `row` in `session`.
fn same_entry(session: &Session, row: RowId, other: &Session) -> Option<RowId> {
    other.find(&session.id(row))
}
