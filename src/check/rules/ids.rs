//! Ids that are missing, or used twice.

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_128;

use super::header::WRONG_VERSION;
use crate::check::pass::Pass;
use crate::check::{Rule, Severity};
use crate::read::row::{Flags, Key, Kind, Pointer, RowId};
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
fn holders(session: &Session) -> HashMap<Key, Vec<RowId>> {
    let repeats = if session.is_linear() { &[][..] } else { session.repeated_ids() };
    let mut holders: HashMap<Key, Vec<RowId>> = repeats.iter().map(|&row| (session.row(row).id, Vec::new())).collect();
    if !holders.is_empty() {
        session
            .table()
            .entries()
            .for_each(|(at, row)| holders.get_mut(&row.id).into_iter().for_each(|list| list.push(at)));
    }
    holders
}

pub(crate) fn repeated_lines(pass: &mut Pass) {
    let session = pass.session;
    let mut copies = Vec::new();
    for rows in holders(session).values() {
        let mut seen = HashSet::default();
        let first = std::cell::LazyCell::new(|| session.stored_entry(rows[0]));
        let is_copy = |&&row: &&RowId| {
            !seen.insert(xxh3_128(session.lines().bytes(row).trim_ascii()))
                || (row == rows[1] && session.stored_entry(row) == *first)
        };
        copies.extend(rows.iter().filter(is_copy).copied());
    }
    copies.sort_unstable();
    for run in copies.chunk_by(|a, b| a.index() + 1 == b.index()) {
        for &row in run {
            pass.patch.remove(row);
        }
        pass.notes.seams.push(session.line(run[0]));
        let message = match run.len() {
            1 => format!("entry {} is in the file twice", pass.shown_id(run[0])),
            copies => format!("{} from here on are in the file twice", count(copies, "entry")),
        };
        pass.report(&REPEATED_LINE, run[0], &["id"], message)
            .fix(format!("remove {}", count(run.len(), "repeated line")));
    }
}

pub(crate) fn duplicates(pass: &mut Pass) {
    let session = pass.session;
    let holders = holders(session);
    if holders.is_empty() {
        return;
    }
    let mut renamed: HashMap<RowId, String> = HashMap::default();
    for &row in session.repeated_ids() {
        let id = pass.patch.new_id();
        pass.patch.edit(row, |entry| entry["id"] = id.as_str().into());
        let message =
            format!("the id {} is also on line {}", pass.shown_id(row), session.line(holders[&session.row(row).id][0]));
        pass.report(&DUPLICATE_ID, row, &["id"], message).fix(format!("rename this entry to {id}")).guess_if(true);
        renamed.insert(row, id);
    }
    for (at, row) in session.table().entries() {
        let meant = |key: Key, last: RowId| {
            let rows = holders.get(&key)?;
            renamed.get(rows[..rows.partition_point(|&holder| holder <= last)].last()?)
        };
        if let Some(id) = meant(row.parent, RowId(at.0.saturating_sub(1))) {
            pass.patch.edit(at, |entry| entry["parentId"] = id.as_str().into());
        }
        if let Pointer::Id(key) = session.table().pointer_of(row)
            && let Some(id) = meant(key, at)
        {
            let field = match row.kind {
                Kind::Compaction if row.has(Flags::BOUNDARY_RESPELT) => "retainFromId",
                Kind::Compaction | Kind::Reset => "firstKeptEntryId",
                _ => "targetId",
            };
            pass.patch.edit(at, |entry| entry[field] = id.as_str().into());
        }
    }
}

pub(crate) fn missing(pass: &mut Pass) {
    let session = pass.session;
    if session.is_linear() || session.table().entries().all(|(_, row)| row.id.is_id()) {
        return;
    }
    let is_whole_file = pass.notes.log.has(&WRONG_VERSION);
    let entries: Vec<RowId> = session.table().entries().map(|(at, _)| at).collect();
    let (mut previous, mut previous_was_nameless, mut adopted) = (None::<String>, false, HashSet::default());
    for (place, &at) in entries.iter().enumerate() {
        let row = session.row(at);
        let mut id = session.id(at);
        if !row.id.is_id() {
            let wanted =
                entries.get(place + 1).filter(|&&next| session.is_cut_off(next)).map(|&next| session.row(next).parent);
            let wanted = wanted.filter(|&key| {
                key.is_id() && session.find_key(key).is_none() && key != row.parent && adopted.insert(key)
            });
            id = wanted.map_or_else(|| pass.patch.new_id(), |key| session.table().id(key));
            pass.patch.edit(at, |entry| entry["id"] = id.as_str().into());
            let was_cut = pass.notes.lost_within(row.line..=row.line);
            let finding = pass.report(&MISSING_ID, at, &["id", "type"], "this entry has no id");
            finding
                .fix(format!("give it the id {id}"))
                .guess_if(row.parent == Key::MISSING && !is_whole_file)
                .consequence_if(is_whole_file || was_cut);
        }
        // What Pi appends after an entry with no id has no `parentId` either.
        if row.parent == Key::MISSING && (!row.id.is_id() || previous_was_nameless) {
            pass.patch.edit(at, |entry| entry["parentId"] = previous.as_deref().into());
        }
        (previous, previous_was_nameless) = (Some(id), !row.id.is_id());
    }
}
