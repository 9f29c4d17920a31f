//! Decides which remains of damaged lines become entries again.
//!
//! What comes after a torn entry shows whether it was ever part of the conversation:
//!
//! ```text
//! {"id":"b","parentId":"a","mess      Pi crashed while it wrote `b`, and was restarted. Nothing hangs from `b`,
//! {"id":"c","parentId":"a",…}         so it goes.
//!
//! {"id":"b","parentId":"a","mess      Pi went on from `b`, so the line was damaged later. What can be read of it
//! {"id":"c","parentId":"b",…}         is put back.
//! ```
//!
//! An entry that is put back may itself hang from an earlier torn one, so the file is worked through backwards.

use std::cell::OnceCell;

use foldhash::HashSet;

use super::restore;
use super::stretch::DamagedStretch;
use crate::json;
use crate::message::{Entry, Message, Role};
use crate::read::dialect::InPi;
use crate::read::row::{Kind, Pointer, RowId};
use crate::read::salvage::{self, EntryEnd, EntryStart, RecoveredEntry, Recovery, Segment, SegmentKind};
use crate::session::{Session, shape};

/// Less than the end of one entry and the start of the next, so a shorter gap lies inside one entry.
const SHORTEST_GAP_BETWEEN_ENTRIES: usize = 80;
/// How many lines above a reply the model that wrote it is looked for.
const MODEL_REACH: usize = 1000;

/// Turns into entries those segments of each stretch that should be. The stretches are in file order.
pub(crate) fn revive(session: &Session, stretches: &mut [DamagedStretch]) {
    let mut reviver = Reviver {
        session,
        missing_from_the_file: OnceCell::new(),
        named_by_recovered: HashSet::default(),
        recovered: HashSet::default(),
        next: None,
    };
    for stretch in stretches.iter_mut().rev() {
        reviver.revive_stretch(stretch);
    }
}

/// What is known of the entry that follows some remains.
struct NextEntry {
    /// `None` if it names no parent, as in version 1.
    parent: Option<String>,
    /// It is a reply or a result, which goes on with a turn.
    is_in_a_turn: bool,
    /// Its times are in the order in which Pi writes them, so those of its neighbours can be trusted.
    has_times_in_order: bool,
}

impl NextEntry {
    fn of(entry: &Entry) -> NextEntry {
        let message = entry.message();
        NextEntry {
            parent: entry.parent_id().map(str::to_owned),
            is_in_a_turn: matches!(message.role(), Role::Assistant | Role::ToolResult),
            has_times_in_order: message.time_as_number().is_some() && !restore::was_written_before(entry, message),
        }
    }
}

/// An entry that has been made of remains.
struct RevivedEntry {
    entry: Entry,
    recovery: Recovery,
}

impl RevivedEntry {
    fn partial(entry: Entry) -> RevivedEntry {
        RevivedEntry { entry, recovery: Recovery::Partial }
    }
}

struct Reviver<'s> {
    session: &'s Session,
    /// The ids that an undamaged entry refers to, and that no undamaged entry has. They are found when first needed.
    missing_from_the_file: OnceCell<HashSet<String>>,
    /// The ids that the entries recovered so far refer to.
    named_by_recovered: HashSet<String>,
    /// The ids that those entries have.
    recovered: HashSet<String>,
    /// The entry after the segment that is being decided on.
    next: Option<NextEntry>,
}

/// Going through one stretch.
impl Reviver<'_> {
    fn revive_stretch(&mut self, stretch: &mut DamagedStretch) {
        let mut pending = std::mem::take(&mut stretch.segments);
        self.next = match stretch.next_row {
            Some(row) if pending.iter().any(needs_a_decision) => Some(NextEntry::of(&self.session.stored_entry(row))),
            _ => None,
        };
        if let Some(two_ends) = self.undo_false_join(stretch.text, &pending) {
            pending = two_ends;
        }
        let mut done: Vec<Segment> = Vec::with_capacity(pending.len());
        while let Some(mut segment) = pending.pop() {
            if let SegmentKind::Entry(found) = &segment.kind {
                self.note_recovered(&Entry::new(json::parse(&found.line).unwrap_or_default()));
            } else if let Some(revived) = self.revive_segment(stretch.text, &pending, &segment, done.last()) {
                if revived.recovery == Recovery::GapMarked {
                    // The entry takes in the start and the gap before this segment.
                    let start_and_gap = pending.split_off(pending.len() - 2);
                    segment.span.start = start_and_gap[0].span.start;
                }
                segment.kind = SegmentKind::Entry(self.finish(revived, stretch.first_row()));
            }
            done.push(segment);
        }
        done.reverse();
        stretch.segments = done;
    }

    /// The entry to put in the place of `segment`, if any. `before` and `after` are its neighbours in the stretch.
    fn revive_segment(
        &self,
        text: &[u8],
        before: &[Segment],
        segment: &Segment,
        after: Option<&Segment>,
    ) -> Option<RevivedEntry> {
        match &segment.kind {
            SegmentKind::Start { own, .. } => self.revive_start(&text[own.clone()], after),
            SegmentKind::End(end) => match self.join_across_gap(&text[..segment.span.end], before, end) {
                Some(entry) => Some(RevivedEntry { entry, recovery: Recovery::GapMarked }),
                None => restore::from_end(end).map(RevivedEntry::partial),
            },
            SegmentKind::Junk => self.revive_junk(&text[segment.span.clone()]),
            SegmentKind::Entry(_) | SegmentKind::Gap => None,
        }
    }

    /// Makes a revived entry ready for the file. `row` is where its stretch begins.
    fn finish(&mut self, revived: RevivedEntry, row: RowId) -> RecoveredEntry {
        let RevivedEntry { mut entry, recovery } = revived;
        if recovery.is_lossy()
            && let Some(message) = entry.message_mut()
            && message.role() == Role::Assistant
        {
            complete_reply(self.session, message, row);
        }
        self.note_recovered(&entry);
        RecoveredEntry { line: json::to_string(&entry).into_bytes(), recovery }
    }

    /// Takes in an entry that will be in the file, and that follows whatever is decided on next.
    fn note_recovered(&mut self, entry: &Entry) {
        if let Some(id) = entry.id() {
            self.recovered.insert(id.to_owned());
        }
        for id in [entry.parent_id(), entry.first_kept_id(), entry.target_id()].into_iter().flatten() {
            self.named_by_recovered.insert(id.to_owned());
        }
        self.next = Some(NextEntry::of(entry));
    }
}

/// The decisions.
impl Reviver<'_> {
    /// A line that was cut and one that lost its start can pass for one entry with a line break in its text.
    /// Returns them as two if the entry that follows shows that they are.
    fn undo_false_join(&self, text: &[u8], segments: &[Segment]) -> Option<Vec<Segment>> {
        let [Segment { span, kind: SegmentKind::Entry(joined) }] = segments else { return None };
        if joined.recovery != Recovery::Joined {
            return None;
        }
        let text = &text[..span.end];
        let line_breaks: Vec<usize> = memchr::memchr_iter(b'\n', text).take(2).collect();
        let [only_break] = line_breaks[..] else { return None };
        let entry = Entry::new(json::parse(&joined.line)?);
        let hides_an_entry = self.next_lacks_its_parent() && entry.id() != self.next_parent();
        let can_trust_times = self.next.as_ref().is_some_and(|next| next.has_times_in_order);
        let has_a_later_message = can_trust_times && restore::was_written_before(&entry, entry.message());
        if hides_an_entry || has_a_later_message { salvage::split_at_line_break(text, only_break) } else { None }
    }

    /// The one entry that `end` makes with the start and the gap before it, if they are shown to be one.
    /// `text` stops where `end` does.
    fn join_across_gap(&self, text: &[u8], before: &[Segment], end: &EntryEnd) -> Option<Entry> {
        let [.., Segment { kind: SegmentKind::Start { own, .. }, .. }, gap] = before else { return None };
        let line = &text[own.start..];
        if !matches!(gap.kind, SegmentKind::Gap) || own.end != gap.span.start || line.contains(&b'\n') {
            return None;
        }
        let start = EntryStart::read(&text[own.clone()])?;
        let is_short = gap.span.len() < SHORTEST_GAP_BETWEEN_ENTRIES;
        let are_one = match linked_id(&start) {
            // The next entry hangs from the start, so no other entry lay between them.
            Some(id) if Some(id) == self.next_parent() => true,
            // If the next entry hangs from one that is missing, the end probably belongs to that.
            Some(_) => is_short && !self.next_lacks_its_parent(),
            None => is_short,
        };
        if !are_one || restore::are_of_different_entries(&start, end) {
            return None;
        }
        let entry = restore::from_both_ends(line, &start, end)?;
        if entry.type_json()?.is_string() { Some(entry) } else { None }
    }

    /// The entry that the start of one makes, if it should be kept. `after` is the next segment of its stretch.
    fn revive_start(&self, bytes: &[u8], after: Option<&Segment>) -> Option<RevivedEntry> {
        let start = EntryStart::read(bytes)?;
        let id = linked_id(&start);
        let after = after.map(|segment| &segment.kind);
        let is_written_again = matches!(after, Some(SegmentKind::Entry(entry)) if entry.line.starts_with(bytes));
        if is_written_again || id.is_some_and(|id| self.has_entry(id)) {
            return None;
        }
        if restore::lacks_only_brackets(&start) {
            return Some(RevivedEntry { entry: start.entry, recovery: Recovery::Closed });
        }
        // With no entry after it, the session never went on from it.
        let next = self.next.as_ref()?;
        let ends_in_a_gap = matches!(after, Some(SegmentKind::Gap));
        let was_in_the_conversation = match (id, &next.parent) {
            (Some(id), _) if self.is_missing(id) => true,
            // The entry that hangs from this one may be in the gap.
            (Some(_), Some(parent)) => ends_in_a_gap && self.is_missing(parent),
            // This one's id is lost, and may be the one that is missing.
            (None, Some(parent)) => self.is_missing(parent),
            // There are no ids to go by. A Pi that has been restarted goes on with a prompt or a setting, not in a
            // turn.
            (_, None) => ends_in_a_gap || (id.is_none() && next.is_in_a_turn),
        };
        if !was_in_the_conversation {
            return None;
        }
        restore::from_start(&start).map(RevivedEntry::partial)
    }

    /// One line of junk just above an entry whose parent is missing may be the end of that parent.
    fn revive_junk(&self, bytes: &[u8]) -> Option<RevivedEntry> {
        if !self.next_lacks_its_parent() || bytes.contains(&b'\n') {
            return None;
        }
        restore::from_end(&EntryEnd::read(bytes)?).map(RevivedEntry::partial)
    }
}

/// Which entries are there, and which are missed.
impl Reviver<'_> {
    fn has_entry(&self, id: &str) -> bool {
        let is_in_the_file = self.session.table().key(id).is_some_and(|key| self.session.find_key(key).is_some());
        is_in_the_file || self.recovered.contains(id)
    }

    /// Whether some entry refers to this id, and none has it.
    fn is_missing(&self, id: &str) -> bool {
        let is_named = self.named_by_recovered.contains(id)
            || self.missing_from_the_file.get_or_init(|| missing_ids(self.session)).contains(id);
        is_named && !self.has_entry(id)
    }

    fn next_parent(&self) -> Option<&str> {
        self.next.as_ref()?.parent.as_deref()
    }

    fn next_lacks_its_parent(&self) -> bool {
        self.next_parent().is_some_and(|parent| self.is_missing(parent))
    }
}

/// Whether what becomes of a segment can depend on the entry after it. Even a joined entry may turn out to be two.
fn needs_a_decision(segment: &Segment) -> bool {
    matches!(segment.recovery(), None | Some(Recovery::Joined))
}

/// The id of a torn entry, if its parent can be read too. Only then is the id certainly whole.
fn linked_id(start: &EntryStart) -> Option<&str> {
    if start.entry.parent_json().is_some() { start.entry.id() } else { None }
}

/// The ids that entries name as their parents or targets, and that no entry has.
fn missing_ids(session: &Session) -> HashSet<String> {
    let table = session.table();
    let mut missing = HashSet::default();
    for (_, row) in table.entries() {
        if row.parent.is_id() && session.find_key(row.parent).is_none() {
            missing.insert(table.id(row.parent));
        }
        if let Pointer::Id(target) = table.pointer_of(row)
            && target.is_id()
            && session.find_key(target).is_none()
        {
            missing.insert(table.id(target));
        }
    }
    missing
}

/// Gives a reply that goes in at `row` the fields without which Pi would exit, or would lose track of the model.
fn complete_reply(session: &Session, reply: &mut Message, row: RowId) {
    // In the short spelling a `usage` would make the file pass for Pi's own.
    if !matches!(session.dialect_traits().editing.in_pi, InPi::NeedsConverting(_)) {
        shape::complete_usage(reply);
    }
    if reply.names_its_model() {
        return;
    }
    let mut rows_above = (row.index().saturating_sub(MODEL_REACH)..row.index()).map(RowId::new);
    if let Some(above) = rows_above.rfind(|&above| matches!(session.kind(above), Kind::Assistant | Kind::ModelChange))
        && let Some(model) = session.load_entry(above).model()
    {
        reply.attribute_to(&model);
    }
    // With no `api`, Pi sends it as another model's reply, without state that may no longer hold.
    reply.forget_api();
}
