//! Finds each run of damaged lines, and splits it into segments.
//!
//! Neighbouring damaged lines are read as one text, since one entry may be spread over several of them.

use std::cell::OnceCell;
use std::ops::Range;

use foldhash::HashSet;
use serde_json::Value;

use crate::message::Entry;
use crate::read::row::{Key, Kind, RowId};
use crate::read::salvage::{self, Segment, SegmentKind};
use crate::session::Session;

/// Neighbouring damaged lines, with any blank lines between them.
pub(crate) struct DamagedStretch<'s> {
    session: &'s Session,
    pub rows: Range<usize>,
    pub text: &'s [u8],
    /// What `text` is made of. There is at least one.
    pub segments: Vec<Segment>,
    /// No entry comes before it.
    pub is_at_start: bool,
    /// The first line after it that is not blank. `None` at the end of the file.
    pub next_row: Option<RowId>,
}

impl DamagedStretch<'_> {
    pub fn first_row(&self) -> RowId {
        RowId::new(self.rows.start)
    }

    /// The row that an offset in the text lies in.
    pub fn row_at(&self, offset: usize) -> RowId {
        let rows = &self.session.table().rows[self.rows.clone()];
        let in_file = rows[0].start + offset as u64;
        let rows_begun = rows.partition_point(|row| row.start <= in_file);
        RowId::new(self.rows.start + rows_begun - 1)
    }

    /// The offset in the text at which one of its rows begins.
    pub fn offset_of(&self, row: RowId) -> usize {
        (self.session.row(row).start - self.session.row(self.first_row()).start) as usize
    }
}

/// In file order.
pub(crate) fn damaged_stretches(session: &Session) -> Vec<DamagedStretch<'_>> {
    let rows = &session.table().rows;
    let finder = StretchFinder { session, parents: OnceCell::new() };
    let mut stretches = Vec::new();
    let mut at = 0;
    while let Some(first) = (at..rows.len()).find(|&row| rows[row].kind.is_damage()) {
        let next = (first + 1..rows.len()).find(|&row| !finder.continues_stretch(first, row));
        at = next.unwrap_or(rows.len());
        let last = (first..at).rfind(|&row| rows[row].kind.is_damage()).unwrap_or(first);
        stretches.push(finder.read(first..last + 1, next.map(RowId::new)));
    }
    stretches
}

struct StretchFinder<'s> {
    session: &'s Session,
    /// Every id that some line names as its parent. It is seldom needed.
    parents: OnceCell<HashSet<Key>>,
}

impl<'s> StretchFinder<'s> {
    /// Whether `row` belongs to the stretch that begins at `first`, given that the rows between them do.
    fn continues_stretch(&self, first: usize, row: usize) -> bool {
        let lines = self.session.lines();
        let above = &lines.table.rows[row - 1];
        let this = &lines.table.rows[row];
        let is_good = !this.kind.is_damage() && this.kind != Kind::Blank;
        // A stretch is one slice of memory. A line that has been rejoined is stored apart from those of the file.
        let touches_above = this.start == above.start + u64::from(above.len);
        let is_in_the_same_store = lines.is_new(RowId::new(row)) == lines.is_new(RowId::new(first));
        !is_good && touches_above && is_in_the_same_store
    }

    fn read(&self, rows: Range<usize>, next_row: Option<RowId>) -> DamagedStretch<'s> {
        let session = self.session;
        let first = &session.table().rows[rows.start];
        let last = &session.table().rows[rows.end - 1];
        let length = (last.start - first.start) as usize + last.len as usize;
        let text = session.lines().span(first.start, length);

        let entry_above = session.entry_before(RowId::new(rows.start));
        let mut segments = salvage::split(text, &|torn, inner| self.is_next_entry(inner, torn, entry_above));
        if segments.is_empty() {
            // The line has only white space that JSON does not allow. It must still be reported and removed.
            segments.push(Segment { span: 0..1, kind: SegmentKind::Junk });
        }
        DamagedStretch { session, rows, text, segments, is_at_start: entry_above.is_none(), next_row }
    }

    /// Whether an object at the end of a torn entry's payload is the next entry of the file, and not data.
    ///
    /// It is if its id is new and it fits into the tree here: some entry hangs from it, or it hangs from the torn entry
    /// or from the one above that.
    fn is_next_entry(&self, inner: &Entry, torn: &Entry, entry_above: Option<RowId>) -> bool {
        let session = self.session;
        let id = inner.id().unwrap_or_default();
        if session.find(id).is_some() {
            return false;
        }
        let has_a_child = session.table().key(id).is_some_and(|key| self.parents().contains(&key));
        // These are also equal if both are missing, as in version 1.
        let parent = inner.parent_json().unwrap_or(&Value::Null);
        let follows_the_torn_one = parent == torn.id_json().unwrap_or(&Value::Null);
        let follows_the_one_above = entry_above.is_some_and(|row| *parent == session.id(row));
        has_a_child || follows_the_torn_one || follows_the_one_above
    }

    fn parents(&self) -> &HashSet<Key> {
        self.parents.get_or_init(|| self.session.table().rows.iter().map(|row| row.parent).collect())
    }
}
