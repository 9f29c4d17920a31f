//! Reads and changes the stored content of a message in the history, for every branch or for the active one alone.

use crate::check::pass::Pass;
use crate::message::{Block, Entry, Message};
use crate::read::row::RowId;
use crate::session::Session;
use crate::session::context::{ContextItem, StoredIn};

/// How a change that is meant for the active branch was made.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ChangeMade {
    /// In the line that stores the content.
    InPlace,
    /// By a new `context_edit`, so that other branches keep the old content.
    ByBranchEdit,
}

impl ChangeMade {
    /// The words that end the description of such a fix.
    pub fn closing_words(self) -> &'static str {
        match self {
            ChangeMade::InPlace => "",
            ChangeMade::ByBranchEdit => ", on this branch only",
        }
    }
}

/// The object that holds an item's content, within the entry that stores it.
pub(crate) fn holder_in<'e>(entry: &'e mut Entry, item: &ContextItem) -> &'e mut Message {
    match item.stored_in {
        StoredIn::RetainedTail(place) if entry.has_retained_message(place) => entry.retained_message_mut(place),
        _ => entry.content_holder(),
    }
}

/// An item's blocks as the file has them.
pub(crate) fn stored_blocks(session: &Session, item: &ContextItem) -> Vec<Block> {
    let mut entry = session.stored_entry(item.content_row());
    holder_in(&mut entry, item).take_blocks().unwrap_or_default()
}

/// The newest entry of the active path from which another branch goes off.
fn last_fork(session: &Session) -> Option<RowId> {
    let leaf = session.active_leaf()?;
    session.ancestors(leaf).find(|&row| {
        let children_on_the_path = if row == leaf { 0 } else { 1 };
        session.children(row).count() > children_on_the_path
    })
}

impl Pass<'_> {
    /// Whether another branch has this entry of the active path too.
    pub fn is_on_another_branch(&self, row: RowId) -> bool {
        let fork = self.cache.last_fork.get_or_init(|| last_fork(self.session));
        fork.is_some_and(|fork| self.session.is_on_path(row, fork))
    }

    /// Whether it takes a `context_edit` to keep a change to this item to the active branch, and one can be used.
    pub fn needs_branch_edit(&self, item: &ContextItem) -> bool {
        self.session.dialect_traits().editing.has_context_edits
            && !matches!(item.stored_in, StoredIn::RetainedTail(_))
            && self.is_on_another_branch(item.content_row())
    }

    /// Sets an item's content where it is stored, and so for every branch.
    pub fn set_blocks(&mut self, item: &ContextItem, blocks: Vec<Block>) {
        self.patch.edit(item.content_row(), |entry| holder_in(entry, item).set_content(blocks));
    }

    /// Sets an item's content for the active branch, and leaves it as it is for the others where that can be done.
    pub fn set_blocks_on_branch(&mut self, item: &ContextItem, blocks: Vec<Block>) -> ChangeMade {
        if self.needs_branch_edit(item) {
            self.append_edit_replacing(item, blocks);
            ChangeMade::ByBranchEdit
        } else {
            self.set_blocks(item, blocks);
            ChangeMade::InPlace
        }
    }

    /// Appends a `context_edit` that sends these blocks in place of the item's.
    pub fn append_edit_replacing(&mut self, item: &ContextItem, blocks: Vec<Block>) {
        self.patch.append(Entry::edit_replacing(&self.session.id(item.row), blocks));
    }

    /// Appends a `context_edit` that leaves the item out of what is sent.
    pub fn append_edit_omitting(&mut self, item: &ContextItem) {
        self.patch.append(Entry::edit_omitting(&self.session.id(item.row)));
    }
}
