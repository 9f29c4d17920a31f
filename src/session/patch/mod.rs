//! Changes to a session as data. Applying them makes a new session in memory, and writes nothing.

mod apply;

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Session, version_with_ids};
use crate::json;
use crate::message::Entry;
use crate::read::RESUME_MARK;
use crate::read::row::RowId;

/// What becomes of a line itself.
#[derive(Default)]
enum Fate {
    #[default]
    Keep,
    Remove,
    Replace(Vec<u8>),
}

/// A new line that goes above an old one.
struct Insertion {
    text: Vec<u8>,
    /// The line of the file that it stands for.
    line: u32,
    /// It was in the file, whole, when Pi counted the lines for a version 1 boundary.
    is_counted: bool,
}

/// All that happens at one old line.
#[derive(Default)]
struct LineChange {
    before: Vec<Insertion>,
    fate: Fate,
    /// The line is a piece of an entry, and was no line of its own when Pi counted them.
    is_uncounted: bool,
    /// Lines that are moved to just after this one.
    followers: Vec<RowId>,
    /// It is one of another line's followers.
    is_moved: bool,
}

/// Planned changes to one session. Rows are always those of the session as it is.
pub(crate) struct Patch<'s> {
    session: &'s Session,
    changes: BTreeMap<RowId, LineChange>,
    appended: Vec<Vec<u8>>,
    /// Each compaction's new first kept entry.
    boundaries: BTreeMap<RowId, RowId>,
    new_ids: HashSet<String>,
    last_appended_id: Option<String>,
    /// The time that appended entries get. Finding it parses the last entry, so that is done once.
    appended_time: Option<i64>,
}

impl<'s> Patch<'s> {
    pub fn new(session: &'s Session) -> Self {
        Self {
            session,
            changes: BTreeMap::new(),
            appended: Vec::new(),
            boundaries: BTreeMap::new(),
            new_ids: HashSet::default(),
            last_appended_id: None,
            appended_time: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.appended.is_empty() && self.boundaries.is_empty()
    }

    fn change(&mut self, row: RowId) -> &mut LineChange {
        self.changes.entry(row).or_default()
    }

    pub fn remove(&mut self, row: RowId) {
        self.change(row).fate = Fate::Remove;
    }

    pub fn replace(&mut self, row: RowId, entry: &Entry) {
        self.change(row).fate = Fate::Replace(json::to_string(entry).into_bytes());
    }

    /// Changes an entry as it is written, on top of any earlier change to it. If nothing changes, its bytes stay.
    pub fn edit(&mut self, row: RowId, change: impl FnOnce(&mut Entry)) {
        let mut entry = match self.changes.get(&row).map(|change| &change.fate) {
            Some(Fate::Remove) => return,
            Some(Fate::Replace(line)) => Entry::new(json::parse(line).unwrap_or_default()),
            Some(Fate::Keep) | None => self.session.stored_entry(row),
        };
        if !entry.json().is_object() {
            return;
        }
        let before = entry.clone();
        change(&mut entry);
        if entry != before {
            self.replace(row, &entry);
        }
    }

    /// `text` has no line feed, and `line` is the line of the file that it stands for.
    pub fn insert_line_before(&mut self, row: RowId, text: Vec<u8>, line: u32) {
        self.change(row).before.push(Insertion { text, line, is_counted: false });
    }

    /// Puts back an entry that was broken after Pi wrote it, so that version 1 positions already count it.
    pub fn insert_counted_line_before(&mut self, row: RowId, text: Vec<u8>, line: u32) {
        self.change(row).before.push(Insertion { text, line, is_counted: true });
    }

    /// Removes a piece of such an entry. Version 1 positions never counted it as a line.
    pub fn remove_uncounted(&mut self, row: RowId) {
        self.remove(row);
        self.change(row).is_uncounted = true;
    }

    pub fn insert_before(&mut self, row: RowId, entry: &Entry) {
        self.insert_line_before(row, json::to_string(entry).into_bytes(), self.session.line(row));
    }

    /// Moves the line `row` to just after `anchor`, and after any that were moved there before.
    pub fn move_after(&mut self, anchor: RowId, row: RowId) {
        self.change(row).is_moved = true;
        self.change(anchor).followers.push(row);
    }

    /// Does nothing in version 1, where an entry's place in the file is its only link.
    pub fn set_parent(&mut self, row: RowId, parent: Option<RowId>) {
        if !self.session.is_linear() {
            let id = parent.map(|parent| self.session.id(parent));
            self.edit(row, |entry| entry.set_parent_id(id.as_deref()));
        }
    }

    /// Makes `kept` the first entry that a compaction keeps.
    pub fn set_boundary(&mut self, compaction: RowId, kept: RowId) {
        self.boundaries.insert(compaction, kept);
    }

    /// An unused id. It depends only on the session, so that a dry run and the real one agree.
    pub fn new_id(&mut self) -> String {
        let seed = self.session.size() + self.session.table().rows.len() as u64;
        let mut attempt = self.new_ids.len();
        loop {
            let id = format!("{:08x}", xxh3_64_with_seed(&attempt.to_le_bytes(), seed) as u32);
            if self.session.find(&id).is_none() && !self.new_ids.contains(&id) {
                self.new_ids.insert(id.clone());
                return id;
            }
            attempt += 1;
        }
    }

    /// The time for a new entry that is put beside `row`: that of `row`, or with none that of the header.
    pub fn time_beside(&self, row: Option<RowId>) -> i64 {
        let Some(row) = row.or(self.session.header_row) else { return 0 };
        self.session.stored_entry(row).time().unwrap_or_default()
    }

    /// Adds an entry at the end, under the active leaf or the entry appended before it. Returns its id.
    pub fn append(&mut self, body: Entry) -> String {
        let leaf = self.session.active_leaf().map(|leaf| self.session.id(leaf));
        let parent = self.last_appended_id.take().or(leaf);
        self.append_under(parent.as_deref(), body)
    }

    fn append_under(&mut self, parent: Option<&str>, body: Entry) -> String {
        let id = self.new_id();
        // The fields come in the order in which Pi writes them.
        let mut entry = Entry::new(json!({ "type": body.type_name() }));
        if !self.session.is_linear() {
            entry.set_id(&id);
            entry.set_parent_id(parent);
        }
        let time = self.appended_time.unwrap_or_else(|| self.time_beside(self.session.entries().next_back()));
        self.appended_time = Some(time);
        entry.set_time(time);
        json::merge(entry.json_mut(), body.into_json());
        self.appended.push(json::to_string(&entry).into_bytes());
        self.last_appended_id = Some(id.clone());
        id
    }

    /// Makes the session resume from `row`, or from nothing, by appending a mark under it. Not for version 1.
    pub fn resume_from(&mut self, row: Option<RowId>) {
        let parent = row.map(|row| self.session.id(row));
        self.append_under(parent.as_deref(), Entry::custom(RESUME_MARK));
    }

    /// Writes out the ids that version 1 leaves implicit, which makes it a later version.
    pub fn spell_out_ids(&mut self) {
        let session = self.session;
        for row in session.entries() {
            self.edit(row, |entry| session.spell_out_links(row, entry));
        }
        if let Some(row) = session.header_row {
            self.edit(row, |header| header.set_version(version_with_ids(session.table())));
        }
    }
}

impl Session {
    /// Writes into `entry` the id, parent and boundary that the tree gives it.
    pub(crate) fn spell_out_links(&self, row: RowId, entry: &mut Entry) {
        entry.set_id(&self.id(row));
        entry.set_parent_id(self.parent(row).map(|parent| self.id(parent)).as_deref());
        let position = entry.take_first_kept_position();
        if position.is_some() && self.is_linear() {
            // A compaction that names itself keeps nothing.
            entry.set_first_kept_id(&self.id(self.target(row).unwrap_or(row)));
        }
    }
}
