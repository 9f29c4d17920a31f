//! Where two paths part, and how they differ from there.

mod activity;
mod align;
mod content;
mod words;

use rayon::prelude::*;

pub use activity::Summary;
pub use align::Step;
pub use content::body;
pub use words::{Change, Span, similarity, word_changes};

use crate::read::row::{Kind, RowId};
use crate::session::context::ContextItem;
use crate::session::{Session, View};
use align::align;
use content::{ItemHashes, comparable_view};

/// Two paths, aligned by role, tool and content.
pub struct Diff<'s> {
    /// The first path.
    pub left: Branch<'s>,
    /// The second path.
    pub right: Branch<'s>,
    /// The entries up to the base, which they share.
    pub shared: usize,
    /// The alignment of the rest.
    pub steps: Vec<Step>,
}

impl<'s> Diff<'s> {
    /// Compares two paths of one session or of two. Each is given by its session and its last entry.
    ///
    /// With `context`, the messages that the model receives at their ends are compared, in place of their entries.
    #[expect(clippy::fn_params_excessive_bools, reason = "the signature is released")]
    pub fn new(left: (&'s Session, Option<RowId>), right: (&'s Session, Option<RowId>), context: bool) -> Diff<'s> {
        let labels = if std::ptr::eq(left.0, right.0) { LabelEntries::Compared } else { LabelEntries::Ignored };
        let mut left = ComparedPath::new(left, labels);
        let mut right = ComparedPath::new(right, labels);
        find_shared_start(&mut left, &mut right);
        let shared = left.shared;

        let items_of = if context { ComparedPath::context_messages } else { ComparedPath::own_entries };
        let left = left.to_branch(items_of(&left));
        let right = right.to_branch(items_of(&right));
        let steps = align(&left.hashes(), &right.hashes());
        Diff { left, right, shared, steps }
    }

    /// Whether both say the same.
    pub fn is_equal(&self) -> bool {
        self.steps.iter().all(|step| matches!(step, Step::Same(_)))
    }
}

/// One of the two paths.
pub struct Branch<'s> {
    /// Its session.
    pub session: &'s Session,
    /// Its last entry.
    pub leaf: Option<RowId>,
    /// The last entry that it shares with the other.
    pub base: Option<RowId>,
    /// Its entries after the base.
    pub rows: Vec<RowId>,
    /// What happened in those.
    pub summary: Summary,
    items: Vec<ComparedItem>,
}

impl Branch<'_> {
    /// The entry or message that a [`Step`] names.
    pub fn view(&self, place: usize) -> View {
        match &self.items[place] {
            ComparedItem::Entry(row) => comparable_view(self.session, *row),
            ComparedItem::Message(item) => {
                let message = self.session.message(item);
                self.session.view_message(item.row, message.into_json())
            }
        }
    }

    fn hashes(&self) -> Vec<ItemHashes> {
        let places = (0..self.items.len()).into_par_iter();
        places.map(|place| ItemHashes::of(&self.view(place))).collect()
    }
}

/// One of the things that are aligned.
enum ComparedItem {
    Entry(RowId),
    Message(ContextItem),
}

/// A fork does not copy the entries that set labels, so those are ignored when two files are compared.
#[derive(Clone, Copy, PartialEq)]
enum LabelEntries {
    Compared,
    Ignored,
}

/// A whole path, from its root.
struct ComparedPath<'s> {
    session: &'s Session,
    leaf: Option<RowId>,
    rows: Vec<RowId>,
    labels: LabelEntries,
    /// How many of `rows`, from the first, are shared with the other path.
    shared: usize,
}

impl<'s> ComparedPath<'s> {
    fn new((session, leaf): (&'s Session, Option<RowId>), labels: LabelEntries) -> Self {
        let rows = leaf.map(|leaf| session.path_to(leaf)).unwrap_or_default();
        ComparedPath { session, leaf, rows, labels, shared: 0 }
    }

    fn is_compared(&self, row: RowId) -> bool {
        self.labels == LabelEntries::Compared || self.session.kind(row) != Kind::Label
    }

    /// The place of the first entry to compare that is not known to be shared.
    fn next_place(&self) -> Option<usize> {
        (self.shared..self.rows.len()).find(|&place| self.is_compared(self.rows[place]))
    }

    /// The entries to compare after the shared ones.
    fn own_entries(&self) -> Vec<ComparedItem> {
        let rows = self.rows[self.shared..].iter().copied();
        rows.filter(|&row| self.is_compared(row)).map(ComparedItem::Entry).collect()
    }

    fn context_messages(&self) -> Vec<ComparedItem> {
        self.session.items(self.leaf).into_iter().map(ComparedItem::Message).collect()
    }

    fn to_branch(&self, items: Vec<ComparedItem>) -> Branch<'s> {
        let (shared_rows, own_rows) = self.rows.split_at(self.shared);
        Branch {
            session: self.session,
            leaf: self.leaf,
            base: shared_rows.last().copied(),
            rows: own_rows.to_vec(),
            summary: Summary::of(self.session, own_rows),
            items,
        }
    }
}

/// Sets `shared` in both paths.
fn find_shared_start(left: &mut ComparedPath, right: &mut ComparedPath) {
    while let Some(left_place) = left.next_place()
        && let Some(right_place) = right.next_place()
        && is_same_entry(left.session, left.rows[left_place], right.session, right.rows[right_place])
    {
        left.shared = left_place + 1;
        right.shared = right_place + 1;
    }
}

/// Entries of two files are the same if they have one id and say the same.
fn is_same_entry(left: &Session, left_row: RowId, right: &Session, right_row: RowId) -> bool {
    if std::ptr::eq(left, right) {
        return left_row == right_row;
    }
    if left.id(left_row) != right.id(right_row) {
        return false;
    }
    // Equal lines need no parsing.
    if left.lines().bytes(left_row) == right.lines().bytes(right_row) {
        return true;
    }
    ItemHashes::of(&comparable_view(left, left_row)) == ItemHashes::of(&comparable_view(right, right_row))
}
