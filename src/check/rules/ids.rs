//! Ids that are missing, or used twice.
//!
//! The entries that have one id are its *holders*. A later holder that is a copy of an earlier one is removed, and any
//! other is renamed.

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_128;

use super::header::WRONG_VERSION;
use crate::check::pass::Pass;
use crate::check::{Rule, Severity};
use crate::read::dialect::boundary_field;
use crate::read::row::{Key, Pointer, RowId};
use crate::session::Session;
use crate::words::count;

pub(crate) static MISSING_ID: Rule = Rule {
    code: "session_corrupt::missing_id",
    severity: Severity::Error,
    summary: "an entry has no id",
    symptom: "Pi forgets the history before it, or the entry itself.",
    cause: "A line that a script appended, or one from an older version of Pi.",
    repair: "It gets the id that the next entry is missing as its parent, or else a new one. With no parent of its \
             own, it is chained to the entry before it.",
};

pub(crate) static REPEATED_LINE: Rule = Rule {
    code: "session_corrupt::repeated_line",
    severity: Severity::Error,
    summary: "an entry is in the file twice",
    symptom: "`/tree` freezes or runs out of memory, and Pi may resume from the copy.",
    cause: "A write that was tried again, a sync tool, or a merge.",
    repair: "The later copies are removed.",
};

pub(crate) static DUPLICATE_ID: Rule = Rule {
    code: "session_corrupt::duplicate_id",
    severity: Severity::Error,
    summary: "two different entries have the same id",
    symptom: "Pi sees only the later one, so it forgets history or follows a cycle until it runs out of memory.",
    cause: "Two writers that drew the same id, or entries copied in from another session.",
    repair: "The later entry gets a new id, and each reference is bound to the nearest holder above it.",
};

/// The holders of each id that has more than one, in file order.
fn holders_of_repeated_ids(session: &Session) -> HashMap<Key, Vec<RowId>> {
    let mut holders: HashMap<Key, Vec<RowId>> = HashMap::default();
    if session.is_linear() || session.repeated_ids().is_empty() {
        return holders;
    }
    for &row in session.repeated_ids() {
        holders.insert(session.row(row).id, Vec::new());
    }
    for (at, row) in session.table().entries() {
        if let Some(rows) = holders.get_mut(&row.id) {
            rows.push(at);
        }
    }
    holders
}

pub(crate) fn repeated_lines(pass: &mut Pass) {
    let session = pass.session;
    let mut copies = Vec::new();
    for holders in holders_of_repeated_ids(session).values() {
        copies.extend(copies_among(session, holders));
    }
    copies.sort_unstable();
    // Neighbouring copies have one cause.
    for run in copies.chunk_by(|first, second| first.index() + 1 == second.index()) {
        for &row in run {
            pass.patch.remove(row);
        }
        pass.notes.seams.push(session.line(run[0]));
        let message = match run.len() {
            1 => format!("entry {} is in the file twice", pass.shown_id(run[0])),
            copies => format!("{} from here on are in the file twice", count(copies, "entry")),
        };
        let fix = format!("remove {}", count(run.len(), "repeated line"));
        pass.report(&REPEATED_LINE, run[0], &["id"], message).fix(fix);
    }
}

/// Those holders of one id that repeat an earlier one.
fn copies_among(session: &Session, holders: &[RowId]) -> Vec<RowId> {
    let mut seen_lines = HashSet::default();
    let mut copies = Vec::new();
    for (place, &row) in holders.iter().enumerate() {
        let is_new_line = seen_lines.insert(xxh3_128(session.lines().bytes(row).trim_ascii()));
        // A copy may also be spelt differently. Finding that out takes parsing, so it is done only for the second
        // holder.
        if !is_new_line || (place == 1 && session.stored_entry(row) == session.stored_entry(holders[0])) {
            copies.push(row);
        }
    }
    copies
}

pub(crate) fn duplicate_ids(pass: &mut Pass) {
    let session = pass.session;
    let holders = holders_of_repeated_ids(session);
    if holders.is_empty() {
        return;
    }
    let mut new_ids = HashMap::default();
    for &row in session.repeated_ids() {
        let id = pass.patch.new_id();
        pass.patch.edit(row, |entry| entry.set_id(&id));
        let first_holder = holders[&session.row(row).id][0];
        let message = format!("the id {} is also on line {}", pass.shown_id(row), session.line(first_holder));
        pass.report(&DUPLICATE_ID, row, &["id"], message).fix(format!("rename this entry to {id}")).mark_as_guess();
        new_ids.insert(row, id);
    }
    rebind_references(pass, &Renaming { holders, new_ids });
}

/// The new ids of the later holders.
struct Renaming {
    holders: HashMap<Key, Vec<RowId>>,
    new_ids: HashMap<RowId, String>,
}

impl Renaming {
    /// The new id of the last holder of `key` at or above `row`, if that holder has been renamed.
    fn new_id_seen_from(&self, row: RowId, key: Key) -> Option<&str> {
        let holders = self.holders.get(&key)?;
        let nearest = holders[..holders.partition_point(|&holder| holder <= row)].last()?;
        self.new_ids.get(nearest).map(String::as_str)
    }
}

/// Makes each reference to a repeated id name the nearest holder above it.
fn rebind_references(pass: &mut Pass, renaming: &Renaming) {
    let table = pass.session.table();
    for (at, row) in table.entries() {
        // An entry cannot be its own parent, but it can be its own target, as a compaction that keeps nothing is.
        let row_above = RowId::new(at.index().saturating_sub(1));
        if let Some(id) = renaming.new_id_seen_from(row_above, row.parent) {
            pass.patch.edit(at, |entry| entry.set_parent_id(Some(id)));
        }
        if let Pointer::Id(target) = table.pointer_of(row)
            && let Some(id) = renaming.new_id_seen_from(at, target)
        {
            let field = if row.kind.is_fold() { boundary_field(row) } else { "targetId" };
            pass.patch.edit(at, |entry| entry.json_mut()[field] = id.into());
        }
    }
}

pub(crate) fn missing_ids(pass: &mut Pass) {
    let session = pass.session;
    if session.is_linear() || session.table().entries().all(|(_, row)| row.id.is_id()) {
        return;
    }
    let entries: Vec<RowId> = session.table().entries().map(|(at, _)| at).collect();
    let mut adopted_ids = HashSet::default();
    let mut previous_id: Option<String> = None;
    let mut previous_had_no_id = false;
    for (place, &at) in entries.iter().enumerate() {
        let row = session.row(at);
        let has_no_id = !row.id.is_id();
        let id = if has_no_id {
            let next = entries.get(place + 1).copied();
            let id = choose_id(pass, at, next, &mut adopted_ids);
            give_id(pass, at, &id);
            id
        } else {
            session.id(at)
        };
        // What Pi appends after an entry with no id has no `parentId` either.
        if row.parent == Key::MISSING && (has_no_id || previous_had_no_id) {
            pass.patch.edit(at, |entry| entry.set_parent_id(previous_id.as_deref()));
        }
        previous_id = Some(id);
        previous_had_no_id = has_no_id;
    }
}

/// The id that the `next` entry is missing as its parent, unless an earlier entry has adopted that. Or else a new one.
fn choose_id(pass: &mut Pass, row: RowId, next: Option<RowId>, adopted_ids: &mut HashSet<Key>) -> String {
    let session = pass.session;
    if let Some(next) = next
        && session.is_cut_off(next)
    {
        let wanted = session.row(next).parent;
        let is_free = wanted.is_id() && session.find_key(wanted).is_none() && !adopted_ids.contains(&wanted);
        // An entry that names the same missing parent is the next one's sibling.
        if is_free && wanted != session.row(row).parent {
            adopted_ids.insert(wanted);
            return session.table().id(wanted);
        }
    }
    pass.patch.new_id()
}

fn give_id(pass: &mut Pass, at: RowId, id: &str) {
    let row = pass.session.row(at);
    pass.patch.edit(at, |entry| entry.set_id(id));
    let no_entry_has_an_id = pass.notes.log.has(&WRONG_VERSION);
    let was_cut = pass.notes.lost_within(row.line..=row.line);
    let finding = pass.report(&MISSING_ID, at, &["id", "type"], "this entry has no id");
    finding.fix(format!("give it the id {id}"));
    // Where no entry has an id, the order of the lines is the tree, so nothing is guessed.
    if row.parent == Key::MISSING && !no_entry_has_an_id {
        finding.mark_as_guess();
    }
    if no_entry_has_an_id || was_cut {
        finding.mark_as_consequence();
    }
}
