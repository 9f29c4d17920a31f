//! Mends the links to entries that are not in the file.
//!
//! The entries that name a lost one are left as they are. A *stand-in* is put in for it: a `custom` entry that has its
//! id and that no model receives. So every reference to it holds again, and only one link has to be found, that of the
//! stand-in to its own parent.
//!
//! ```text
//! {"id":"a",…}
//! {"type":"custom","customType":"pisess.lost","id":"b","parentId":"a",…}   <- the stand-in
//! {"id":"c","parentId":"b",…}
//! ```

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::{DANGLING_PARENT, describe_new_parent};
use crate::check::log::MOST_KEPT_PER_RULE;
use crate::check::pass::{Pass, shown};
use crate::check::remains::parentage::{ParentGuess, ParentGuesser};
use crate::check::report::{Finding, Remedy, Tip};
use crate::check::rules::header::BAD_HEADER;
use crate::json;
use crate::message::Entry;
use crate::read::row::{Key, Kind, Pointer, RowId};
use crate::session::Session;

pub(crate) fn dangling_parents(pass: &mut Pass) {
    let session = pass.session;
    let may_miss_an_entry = !session.dangling().is_empty()
        || !pass.notes.losses.is_empty()
        || session.dialect_traits().reading.demands.needs_every_line;
    if session.is_linear() || !may_miss_an_entry {
        return;
    }
    let mut guesser = LazyGuesser { session, guesser: None };
    let mut previous = None;
    for lost in &find_lost_entries(pass) {
        let parent = choose_parent(pass, lost, previous, &mut guesser);
        insert_stand_in(pass, lost, parent.id.as_deref());
        report_stand_in(pass, lost, &parent);
        pass.notes.stand_ins.push(lost.id.clone());
        previous = Some(lost);
    }
    for &row in session.dangling() {
        if session.row(row).parent == Key::MISSING {
            give_parent(pass, row, guesser.guess(row));
        }
    }
}

/// A guesser walks the whole session when it is made, and often nothing needs to be guessed.
struct LazyGuesser<'s> {
    session: &'s Session,
    guesser: Option<ParentGuesser<'s>>,
}

impl LazyGuesser<'_> {
    fn guess(&mut self, row: RowId) -> ParentGuess {
        self.guesser.get_or_insert_with(|| ParentGuesser::new(self.session)).guess(row)
    }
}

/// An entry that is referred to and is not in the file.
struct LostEntry {
    id: String,
    /// The row that its stand-in goes before.
    place: RowId,
    /// If a fragment of it was found: the index of that among the losses.
    fragment: Option<usize>,
}

impl LostEntry {
    /// The top-level fields that its fragment has.
    fn surviving_fields<'p>(&self, pass: &'p Pass) -> Option<&'p Entry> {
        Some(&pass.notes.losses[self.fragment?].fields)
    }

    /// The line of its fragment, or else of its place.
    fn line(&self, pass: &Pass) -> u32 {
        match self.fragment {
            Some(index) => pass.notes.losses[index].line,
            None => pass.session.line(self.place),
        }
    }
}

/// An id that an entry names.
struct IdReference {
    id: String,
    /// The row of that entry, or of its stand-in.
    from: RowId,
}

/// In the order in which their stand-ins go into the file.
fn find_lost_entries(pass: &Pass) -> Vec<LostEntry> {
    let session = pass.session;
    let losses = &pass.notes.losses;
    let mut fragments: HashMap<&str, usize> = HashMap::default();
    for (index, loss) in losses.iter().enumerate() {
        if let Some(id) = loss.fields.id() {
            fragments.insert(id, index);
        }
    }
    // They are taken from the end of this list, so that each id is first met at the earliest entry that names it.
    let mut pending = references_that_must_hold(session, &fragments);
    pending.sort_by_key(|reference| Reverse(reference.from));

    let mut lost_entries = Vec::new();
    let mut seen = HashSet::default();
    while let Some(IdReference { id, from }) = pending.pop() {
        if session.find(&id).is_some() || seen.contains(&id) {
            continue;
        }
        seen.insert(id.clone());
        let fragment = fragments.get(id.as_str()).copied();
        let mut place = from;
        if let Some(index) = fragment {
            // The stand-in goes where the fragment was, but below the header and above the entry that names it.
            let loss = &losses[index];
            let after_fragment = RowId::new(session.table().rows.partition_point(|row| row.line < loss.line));
            if Some(after_fragment) > session.header_row() {
                place = after_fragment.min(from);
            }
            // The parent that the fragment names may be lost too.
            if let Some(parent) = loss.fields.parent_id()
                && !parent.is_empty()
            {
                pending.push(IdReference { id: parent.to_owned(), from: place });
            }
        }
        lost_entries.push(LostEntry { id, place, fragment });
    }
    // An entry that only a fragment names was found after that fragment's own, and goes before it.
    lost_entries.reverse();
    lost_entries.sort_by_key(|lost| (lost.place, lost.fragment));
    lost_entries
}

/// Every dangling parent, and those targets that get a stand-in if they are missing.
fn references_that_must_hold(session: &Session, fragments: &HashMap<&str, usize>) -> Vec<IdReference> {
    let table = session.table();
    let mut references = Vec::new();
    for &row in session.dangling() {
        if table[row].parent.is_id() {
            references.push(IdReference { id: table.id(table[row].parent), from: row });
        }
    }
    let owner_is_strict = session.dialect_traits().reading.demands.needs_every_line;
    for (at, row) in table.entries() {
        let Pointer::Id(target) = table.pointer_of(row) else { continue };
        if !target.is_id() {
            continue;
        }
        let id = table.id(target);
        if (row.kind == Kind::LeafMove && owner_is_strict) || fragments.contains_key(id.as_str()) {
            references.push(IdReference { id, from: at });
        }
    }
    references
}

/// The parent that a stand-in gets.
struct StandInParent {
    /// `None` makes it a root.
    id: Option<String>,
    is_guess: bool,
    /// The other entries that it could be, the likeliest first.
    others: Vec<RowId>,
}

/// `previous` is the lost entry whose stand-in was put in last.
fn choose_parent(
    pass: &Pass,
    lost: &LostEntry,
    previous: Option<&LostEntry>,
    guesser: &mut LazyGuesser,
) -> StandInParent {
    if let Some(written) = lost.surviving_fields(pass).and_then(Entry::parent_json)
        && (written.is_null() || written.is_string())
    {
        return StandInParent { id: written.as_str().map(str::to_owned), is_guess: false, others: Vec::new() };
    }
    // Entries that were lost at one place are taken to have followed each other.
    if let Some(previous) = previous
        && previous.place == lost.place
    {
        return StandInParent { id: Some(previous.id.clone()), is_guess: true, others: Vec::new() };
    }
    let guess = guesser.guess(lost.place);
    StandInParent { id: guess.parent.map(|row| pass.session.id(row)), is_guess: true, others: guess.others }
}

fn insert_stand_in(pass: &mut Pass, lost: &LostEntry, parent_id: Option<&str>) {
    let mut stand_in = Entry::custom("pisess.lost");
    stand_in.set_id(&lost.id);
    stand_in.set_parent_id(parent_id);
    match lost.surviving_fields(pass).and_then(Entry::time_json) {
        Some(time) => stand_in.set_time_json(time.clone()),
        None => {
            let neighbour = pass.session.entry_before(lost.place).unwrap_or(lost.place);
            stand_in.set_time(pass.patch.time_beside(Some(neighbour)));
        }
    }
    let line = lost.line(pass);
    pass.patch.insert_line_before(lost.place, json::to_string(&stand_in).into_bytes(), line);
}

fn report_stand_in(pass: &mut Pass, lost: &LostEntry, parent: &StandInParent) {
    let line = lost.line(pass);
    let entry_before = pass.session.entry_before(lost.place);
    let line_before = entry_before.map_or(0, |row| pass.session.line(row));
    let damaged_line = match lost.fragment {
        Some(_) => Some(line),
        None => pass.notes.first_loss_within(line_before..=line),
    };
    let went_with_the_header = entry_before.is_none() && pass.notes.log.has(&BAD_HEADER);
    let is_explained = damaged_line.is_some() || went_with_the_header;

    let id = shown(&lost.id);
    let message = if is_explained {
        format!("later entries hang from the lost entry {id}")
    } else {
        format!("the parent {id} is not in the file")
    };
    let fix = match &parent.id {
        Some(parent_id) => format!("stand in for {id} under {}", shown(parent_id)),
        None => format!("stand in for {id} as the root"),
    };
    let candidates = describe_candidates(pass, &parent.others);
    let finding = pass.report(&DANGLING_PARENT, lost.place, &["parentId"], message).fix(fix);
    finding.line = damaged_line.unwrap_or(line);
    if parent.is_guess {
        finding.mark_as_guess();
    }
    // A choice that is left to the user must be shown, even if it follows from another finding.
    if is_explained && parent.others.is_empty() {
        finding.mark_as_consequence();
    }
    offer_candidates(finding, &lost.id, candidates);
}

/// Mends an entry that has no `parentId` at all, and so needs no stand-in.
fn give_parent(pass: &mut Pass, row: RowId, guess: ParentGuess) {
    let session = pass.session;
    pass.patch.set_parent(row, guess.parent);
    let line_before = session.entry_before(row).map_or(0, |before| session.line(before));
    let is_explained = pass.notes.lost_within(line_before..=session.line(row));

    let message = format!("entry {} names no parent", pass.shown_id(row));
    let fix = describe_new_parent(pass, guess.parent);
    let candidates = describe_candidates(pass, &guess.others);
    let finding = pass.report(&DANGLING_PARENT, row, &["parentId", "id"], message).fix(fix).mark_as_guess();
    if is_explained && guess.others.is_empty() {
        finding.mark_as_consequence();
    }
    offer_candidates(finding, &session.id(row), candidates);
}

fn describe_candidates(pass: &Pass, rows: &[RowId]) -> Vec<Tip> {
    // Describing a tip takes a walk up its path, which is not worth it for a finding that is only counted.
    if pass.notes.stand_ins.len() > MOST_KEPT_PER_RULE {
        return Vec::new();
    }
    rows.iter().map(|&row| pass.tip(row)).collect()
}

/// Lists the other entries that could be the parent of `child_id`, and the ways to pick one.
fn offer_candidates(finding: &mut Finding, child_id: &str, candidates: Vec<Tip>) {
    for candidate in &candidates {
        finding.remedies.push(Remedy::Parent(child_id.to_owned(), candidate.id.clone()));
    }
    if let Some(likeliest) = candidates.first() {
        finding.remedies.push(Remedy::Leaf(likeliest.id.clone()));
    }
    finding.candidates = candidates;
}
