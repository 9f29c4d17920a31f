//! Turns a patch into a new session.

use std::collections::BTreeMap;

use super::{Fate, LineChange, Patch};
use crate::error::Result;
use crate::read::dialect::boundary_field;
use crate::read::lines::Line;
use crate::read::row::{Kind, Pointer, RowFlags, RowId};
use crate::session::Session;

/// A session after a patch, and where its lines went.
struct Patched {
    session: Session,
    /// For each old row its new place. For one that was removed, it is that of the line after it.
    new_rows: Vec<RowId>,
    /// Version 1 only: the new place of each line that Pi counted, by its position.
    counted: Vec<RowId>,
}

/// A line that Pi counted when it wrote the positions in a version 1 file.
struct CountedLine {
    /// The row that it was, or that it is inserted before.
    old_row: RowId,
    new_row: RowId,
    is_inserted: bool,
}

/// The lines of the new file, as they are put in order.
struct Arrangement<'s> {
    old: &'s Session,
    line_ending: &'static [u8],
    lines: Vec<Line>,
    new_rows: Vec<RowId>,
    counted: Vec<CountedLine>,
}

impl Patch<'_> {
    pub fn apply(mut self) -> Result<Session> {
        let session = self.session;
        let boundaries = std::mem::take(&mut self.boundaries);
        if session.is_linear() {
            return renumber_boundaries(session, self.rearrange()?, &boundaries);
        }
        for (compaction, kept) in boundaries {
            self.edit(compaction, |entry| {
                entry.take_first_kept_position();
                entry.json_mut()[boundary_field(session.row(compaction))] = session.id(kept).into();
            });
        }
        Ok(self.rearrange()?.session)
    }

    fn rearrange(mut self) -> Result<Patched> {
        let old = self.session;
        let mut arrangement = Arrangement::new(old);
        // Few lines change, so the map is looked into only for those.
        let changed: Vec<RowId> = self.changes.keys().copied().collect();
        let mut changed = changed.into_iter().peekable();
        for (row, _) in old.table().iter() {
            if changed.next_if_eq(&row).is_none() {
                arrangement.add(row, LineChange::default());
                continue;
            }
            // A moved line is added after the line that it follows, which may have happened already.
            if self.changes.get(&row).is_none_or(|change| change.is_moved) {
                continue;
            }
            let mut pending = vec![row];
            while let Some(row) = pending.pop() {
                let change = self.changes.remove(&row).unwrap_or_default();
                pending.extend(change.followers.iter().rev());
                arrangement.add(row, change);
            }
        }
        let last_line = old.table().rows.iter().map(|row| row.line).max().unwrap_or_default();
        for (text, line) in self.appended.into_iter().zip(last_line + 1..) {
            arrangement.add_new(text, line);
        }
        arrangement.finish()
    }
}

impl<'s> Arrangement<'s> {
    fn new(old: &'s Session) -> Self {
        let row_count = old.table().rows.len();
        Self {
            old,
            line_ending: old.lines.line_ending(),
            lines: Vec::with_capacity(row_count),
            new_rows: vec![RowId(0); row_count],
            counted: Vec::new(),
        }
    }

    fn next_row(&self) -> RowId {
        RowId::new(self.lines.len())
    }

    fn add(&mut self, old_row: RowId, change: LineChange) {
        let counts_lines = self.old.is_linear();
        for insertion in change.before {
            if counts_lines && insertion.is_counted {
                self.counted.push(CountedLine { old_row, new_row: self.next_row(), is_inserted: true });
            }
            self.add_new(insertion.text, insertion.line);
        }
        self.new_rows[old_row.index()] = self.next_row();
        if counts_lines && self.old.row(old_row).is_loaded() && !change.is_uncounted {
            self.counted.push(CountedLine { old_row, new_row: self.next_row(), is_inserted: false });
        }
        match change.fate {
            Fate::Keep => self.lines.push(Line::Old(old_row)),
            Fate::Replace(text) => self.add_new(text, self.old.line(old_row)),
            Fate::Remove => {}
        }
    }

    fn add_new(&mut self, mut text: Vec<u8>, line: u32) {
        text.extend_from_slice(self.line_ending);
        self.lines.push(Line::New(text, line));
    }

    fn finish(mut self) -> Result<Patched> {
        let mut lines = self.old.lines.rearranged(self.lines.into_iter(), RowFlags::empty());
        lines.end_at_a_cut = false;
        self.old.dialect.forget_lost_clues(&mut lines);
        // A rejoined line that still does not parse was damaged before it was wrapped, so Pi never counted it.
        self.counted.retain(|line| !line.is_inserted || lines.table[line.new_row].is_loaded());
        self.counted.sort_by_key(|line| line.old_row);
        let counted = self.counted.iter().map(|line| line.new_row).collect();
        Ok(Patched { session: Session::link(lines)?, new_rows: self.new_rows, counted })
    }
}

/// A version 1 boundary is a position, so it must follow its entry when lines come or go.
///
/// `chosen` has the boundaries that the patch sets, by the rows of `old`.
fn renumber_boundaries(old: &Session, patched: Patched, chosen: &BTreeMap<RowId, RowId>) -> Result<Session> {
    let Patched { session, new_rows, counted } = patched;
    let mut boundaries = BTreeMap::new();
    // Positions count from the header. If that was not the first line, there is no telling what they meant.
    if old.header_row.is_some_and(|header| old.tree.position(header) == Some(0)) {
        for compaction in session.entries().filter(|&row| session.kind(row) == Kind::Compaction) {
            if let Pointer::Position(position @ 1..) = session.table().pointer_of(session.row(compaction))
                && let Some(&kept) = counted.get(position as usize)
                && kept <= compaction
            {
                boundaries.insert(compaction, kept);
            }
        }
    }
    for (compaction, kept) in chosen {
        boundaries.insert(new_rows[compaction.index()], new_rows[kept.index()]);
    }

    let mut renumbering = Patch::new(&session);
    for (compaction, kept) in boundaries {
        // If the kept line has gone or does not parse, the next one that has a position takes its place.
        let mut from_kept_on = (kept.index()..session.table().rows.len()).map(RowId::new);
        if let Some(position) = from_kept_on.find_map(|row| session.tree.position(row))
            && session.table().pointer_of(session.row(compaction)) != Pointer::Position(position as u32)
        {
            renumbering.edit(compaction, |entry| entry.set_first_kept_position(position));
        }
    }
    if renumbering.is_empty() {
        return Ok(session);
    }
    Ok(renumbering.rearrange()?.session)
}
