//! Changes to a session as data. Applying one makes a new session in memory, and writes nothing.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Session;
use crate::error::Result;
use crate::read::lines::Line;
use crate::read::row::{Clues, Flags, Kind, RowId, Target};
use crate::read::scan::RESUME_MARK;
use crate::{json, time};

#[derive(Default)]
enum Fate {
    #[default]
    Keep,
    Remove,
    Replace(Vec<u8>),
}

struct Insertion {
    text: Vec<u8>,
    /// The line of the file that it stands for.
    line: u32,
    /// It was in the file, whole, when Pi counted the lines for a version 1 boundary.
    is_counted: bool,
}

/// A session after a patch, and where things went.
struct Spliced {
    session: Session,
    /// For each old row its new place, or that of the row after a removed one.
    new_rows: Vec<RowId>,
    /// Version 1 only: the new place of each line that Pi counted, by its position.
    counted: Vec<RowId>,
}

#[derive(Default)]
struct Change {
    before: Vec<Insertion>,
    fate: Fate,
    /// The row is a piece of an entry, and was no line of its own when Pi counted them.
    is_uncounted: bool,
    /// Rows that are moved to just after this one.
    followers: Vec<RowId>,
    is_moved: bool,
}

pub(crate) struct Patch<'s> {
    session: &'s Session,
    changes: BTreeMap<RowId, Change>,
    appended: Vec<Vec<u8>>,
    /// Each compaction's new first kept entry.
    boundaries: BTreeMap<RowId, RowId>,
    new_ids: HashSet<String>,
    /// The id that the next appended entry hangs from, once one has been appended.
    tip: Option<String>,
}

impl<'s> Patch<'s> {
    pub fn new(session: &'s Session) -> Self {
        let (changes, boundaries) = Default::default();
        Self { session, changes, appended: Vec::new(), boundaries, new_ids: HashSet::default(), tip: None }
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.appended.is_empty() && self.boundaries.is_empty()
    }

    fn change(&mut self, row: RowId) -> &mut Change {
        self.changes.entry(row).or_default()
    }

    pub fn remove(&mut self, row: RowId) {
        self.change(row).fate = Fate::Remove;
    }

    pub fn replace(&mut self, row: RowId, entry: &Value) {
        self.change(row).fate = Fate::Replace(json::to_string(entry).into_bytes());
    }

    /// Changes an entry as it is written, on top of any earlier change to it.
    pub fn edit(&mut self, row: RowId, change: impl FnOnce(&mut Value)) {
        let mut entry = match self.changes.get(&row).map(|change| &change.fate) {
            Some(Fate::Remove) => return,
            Some(Fate::Replace(line)) => json::parse(line).unwrap_or_default(),
            _ => self.session.lines.value(row),
        };
        let before = entry.clone();
        if entry.is_object() {
            change(&mut entry);
        }
        if entry != before {
            self.replace(row, &entry);
        }
    }

    pub fn insert_line_before(&mut self, row: RowId, text: Vec<u8>, line: u32) {
        self.change(row).before.push(Insertion { text, line, is_counted: false });
    }

    /// Puts back an entry that was broken after Pi wrote it, so that version 1 positions already count it.
    pub fn insert_counted_line_before(&mut self, row: RowId, text: Vec<u8>, line: u32) {
        self.change(row).before.push(Insertion { text, line, is_counted: true });
    }

    /// Removes a piece of such an entry.
    pub fn remove_uncounted(&mut self, row: RowId) {
        self.remove(row);
        self.change(row).is_uncounted = true;
    }

    pub fn insert_before(&mut self, row: RowId, entry: &Value) {
        self.insert_line_before(row, json::to_string(entry).into_bytes(), self.session.line(row));
    }

    pub fn move_after(&mut self, anchor: RowId, row: RowId) {
        self.change(row).is_moved = true;
        self.change(anchor).followers.push(row);
    }

    /// Does nothing in version 1, where an entry's place in the file is its only link.
    pub fn set_parent(&mut self, row: RowId, parent: Option<RowId>) {
        let session = self.session;
        if !session.is_linear() {
            self.edit(row, |entry| entry["parentId"] = parent.map(|parent| session.id(parent)).into());
        }
    }

    pub fn set_boundary(&mut self, compaction: RowId, kept: RowId) {
        self.boundaries.insert(compaction, kept);
    }

    /// An unused id. It depends only on the session, so that a dry run and the real one agree.
    pub fn new_id(&mut self) -> String {
        let seed = self.session.size() + self.session.table().rows.len() as u64;
        let candidate = |attempt: usize| format!("{:08x}", xxh3_64_with_seed(&attempt.to_le_bytes(), seed) as u32);
        let mut candidates = (self.new_ids.len()..).map(candidate);
        candidates.find(|id| self.session.find(id).is_none() && self.new_ids.insert(id.clone())).unwrap_or_default()
    }

    /// The time of an entry, for another that is put beside it.
    pub fn time_of(&self, row: Option<RowId>) -> Value {
        let written = row.or(self.session.header_row).map(|row| self.session.lines.value(row)["timestamp"].take());
        time::iso(written.as_ref().and_then(time::of).unwrap_or_default()).into()
    }

    /// Adds an entry at the end, under the active leaf or the entry appended before it.
    pub fn append(&mut self, body: Value) -> String {
        let parent = self.tip.take().or_else(|| self.session.active_leaf().map(|leaf| self.session.id(leaf)));
        self.append_under(parent, body)
    }

    fn append_under(&mut self, parent: Option<String>, body: Value) -> String {
        let id = self.new_id();
        let mut entry = json!({ "type": body["type"] });
        if !self.session.is_linear() {
            (entry["id"], entry["parentId"]) = (id.clone().into(), parent.into());
        }
        entry["timestamp"] = self.time_of(self.session.entries().next_back());
        json::merge(&mut entry, body);
        self.appended.push(json::to_string(&entry).into_bytes());
        self.tip.insert(id).clone()
    }

    /// Makes the owner resume from `row`, or from nothing. Not for version 1.
    pub fn resume_from(&mut self, row: Option<RowId>) {
        self.append_under(
            row.map(|row| self.session.id(row)),
            json!({ "type": "custom", "customType": RESUME_MARK, "data": {} }),
        );
    }

    /// Writes out the ids that version 1 leaves implicit, which makes it a later version.
    pub fn spell_out_ids(&mut self) {
        let session = self.session;
        for row in session.entries() {
            self.edit(row, |entry| session.spell_out_links(row, entry));
        }
        let version = if session.table().clues.contains(Clues::HOOK_MESSAGE) { 2 } else { 3 };
        session.header_row.into_iter().for_each(|row| self.edit(row, |header| header["version"] = version.into()));
    }

    pub fn apply(mut self) -> Result<Session> {
        let session = self.session;
        if session.is_linear() {
            return self.apply_and_renumber();
        }
        for (compaction, kept) in std::mem::take(&mut self.boundaries) {
            let key = if session.has(compaction, Flags::RETAINS_FROM) { "retainFromId" } else { "firstKeptEntryId" };
            self.edit(compaction, |entry| {
                json::remove(entry, "firstKeptEntryIndex");
                entry[key] = session.id(kept).into();
            });
        }
        Ok(self.splice()?.session)
    }

    /// A version 1 boundary is a position, so it must follow its entry when lines come or go.
    fn apply_and_renumber(mut self) -> Result<Session> {
        let old = self.session;
        let chosen = std::mem::take(&mut self.boundaries);
        let Spliced { session: new, new_rows, counted } = self.splice()?;
        let mut boundaries = BTreeMap::new();
        // Without its header Pi resolved nothing, and positions count from a line that is not there.
        if old.header_row.is_some_and(|header| old.tree.position(header) == Some(0)) {
            for compaction in new.entries().filter(|&row| new.kind(row) == Kind::Compaction) {
                if let Target::Position(position @ 1..) = new.table().target_of(new.row(compaction))
                    && let Some(&kept) = counted.get(position as usize).filter(|&&kept| kept <= compaction)
                {
                    boundaries.insert(compaction, kept);
                }
            }
        }
        for (compaction, kept) in chosen {
            boundaries.insert(new_rows[compaction.index()], new_rows[kept.index()]);
        }
        let mut renumbering = Patch::new(&new);
        for (compaction, kept) in boundaries {
            let kept = (kept.index()..new.table().rows.len()).find_map(|row| new.tree.position(RowId::new(row)));
            if let Some(position) = kept
                && new.table().target_of(new.row(compaction)) != Target::Position(position as u32)
            {
                renumbering.edit(compaction, |entry| entry["firstKeptEntryIndex"] = position.into());
            }
        }
        if renumbering.is_empty() { Ok(new) } else { Ok(renumbering.splice()?.session) }
    }

    fn splice(mut self) -> Result<Spliced> {
        let (old, ending) = (&self.session.lines, self.session.lines.line_ending());
        let new = |text: Vec<u8>, line| Line::New([&text, ending].concat(), line);
        let mut lines = Vec::with_capacity(old.table.rows.len());
        let mut new_rows = vec![RowId(0); old.table.rows.len()];
        // Each counted line as its old row, whether it is an insertion before that, and its new row.
        let mut counted: Vec<(RowId, bool, RowId)> = Vec::new();
        let is_linear = self.session.is_linear();
        let mut queue = Vec::new();
        let mut changed = self.changes.keys().copied().collect::<Vec<_>>().into_iter().peekable();
        for (at, _) in old.table.iter() {
            let is_changed = changed.next_if_eq(&at).is_some();
            if is_changed && self.changes.get(&at).is_none_or(|change| change.is_moved) {
                continue;
            }
            queue.push(at);
            while let Some(row) = queue.pop() {
                let change = if is_changed { self.changes.remove(&row).unwrap_or_default() } else { Change::default() };
                for insertion in change.before {
                    if is_linear && insertion.is_counted {
                        counted.push((row, true, RowId::new(lines.len())));
                    }
                    lines.push(new(insertion.text, insertion.line));
                }
                new_rows[row.index()] = RowId::new(lines.len());
                if is_linear && old.table[row].is_loaded() && !change.is_uncounted {
                    counted.push((row, false, RowId::new(lines.len())));
                }
                match change.fate {
                    Fate::Keep => lines.push(Line::Old(row)),
                    Fate::Replace(text) => lines.push(new(text, old.table[row].line)),
                    Fate::Remove => {}
                }
                queue.extend(change.followers.into_iter().rev());
            }
        }
        let last_line = old.table.rows.iter().map(|row| row.line).max().unwrap_or_default();
        lines.extend(self.appended.into_iter().zip(last_line + 1..).map(|(text, line)| new(text, line)));
        let mut lines = old.rearranged(lines.into_iter(), Flags::empty());
        lines.end_at_a_cut = false;
        // Looking for a clue can take a pass over the file, so only those that decided the dialect are looked for.
        let foreign = Clues::HARNESS | Clues::OMP | Clues::OPENCLAW | Clues::LEAN_REPLY;
        lines.forget_lost_clues(if self.session.dialect.is_pi() { Clues::FULL_REPLY } else { foreign });
        // A rejoined line that is still damaged was so before it was wrapped.
        counted.retain(|&(_, is_insertion, row)| !is_insertion || lines.table[row].is_loaded());
        counted.sort_by_key(|&(old_row, ..)| old_row);
        let counted = counted.into_iter().map(|(.., row)| row).collect();
        Ok(Spliced { session: Session::link(lines)?, new_rows, counted })
    }
}

impl Session {
    /// Writes into `entry` the id, parent and boundary that the tree gives it.
    pub(crate) fn spell_out_links(&self, row: RowId, entry: &mut Value) {
        entry["id"] = self.id(row).into();
        entry["parentId"] = self.parent(row).map(|parent| self.id(parent)).into();
        if json::remove(entry, "firstKeptEntryIndex").is_some() && self.is_linear() {
            entry["firstKeptEntryId"] = self.id(self.target(row).unwrap_or(row)).into();
        }
    }
}
