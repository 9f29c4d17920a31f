//! The new branch of a rerun, as it grows in memory.

use std::borrow::Cow;

use super::turns::RecordedTurn;
use crate::config::Target;
use crate::error::Result;
use crate::message::{Entry, Message};
use crate::provider::Request;
use crate::read::row::{Kind, RowId};
use crate::replay::ids::EntryIds;
use crate::replay::output::new_entry;
use crate::replay::{Mode, Recording};
use crate::session::Session;
use crate::session::patch::Patch;
use crate::time;

/// Steps run one after the other, so the request before this one is in the provider's cache.
const CACHED_REPLIES_AGO: usize = 1;

/// It starts beside the first entry that is replayed, or for a new question at the end of the path.
pub(super) struct NewBranch<'a> {
    recording: &'a Recording,
    ids: &'a EntryIds,
    /// The recording, with the branch as it was at the last request.
    session: Cow<'a, Session>,
    /// The entries since then. They are put into `session` only when a request is built.
    pending: Vec<Entry>,
    /// The last entry of the branch, or the one that it starts under.
    tip_id: Option<String>,
    /// How many of its entries are not replies.
    other_entries: usize,
    copies: Vec<CopiedInput>,
}

/// A recorded input that has a copy on the branch.
struct CopiedInput {
    original: RowId,
    copy_id: String,
}

impl<'a> NewBranch<'a> {
    pub fn new(recording: &'a Recording, ids: &'a EntryIds) -> Self {
        let session = &recording.session;
        let parent = match recording.replayed_rows.first() {
            Some(&first) => session.parent(first),
            None => Some(recording.leaf),
        };
        NewBranch {
            recording,
            ids,
            session: Cow::Borrowed(session),
            pending: Vec::new(),
            tip_id: parent.map(|row| session.id(row)),
            other_entries: 0,
            copies: Vec::new(),
        }
    }

    pub fn tip_id(&self) -> Option<String> {
        self.tip_id.clone()
    }

    /// Adds the new question, or copies of the turn's inputs. Returns the entries that it added.
    pub fn begin_turn(&mut self, turn: &RecordedTurn) -> Vec<Entry> {
        let first_added = self.pending.len();
        if let Mode::Prompt(question) = &self.recording.options.mode {
            self.add_message(Message::prompt(question.as_str()));
        }
        for &original in &turn.inputs {
            if let Some(copy) = self.copy_of(original) {
                let copy_id = self.next_id();
                self.add(copy);
                self.copies.push(CopiedInput { original, copy_id });
            }
        }
        self.pending[first_added..].to_vec()
    }

    /// Adds a reply, which already has its id and its parent.
    pub fn add_reply(&mut self, reply: Entry) {
        self.tip_id = reply.id().map(str::to_owned);
        self.pending.push(reply);
    }

    /// Adds a prompt or a result, with the present time. Returns its entry.
    pub fn add_message(&mut self, mut message: Message) -> &Entry {
        message.set_time(Some(time::now()));
        self.add(Entry::for_message(message))
    }

    /// What Pi would send from the end of the branch.
    pub fn request(&mut self, target: &Target) -> Result<Request> {
        let mut patch = Patch::new(&self.session);
        for entry in self.pending.drain(..) {
            patch.append(entry);
        }
        self.session = Cow::Owned(patch.apply()?);
        let leaf = self.session.active_leaf().unwrap_or(self.recording.leaf);
        let conversation = self.recording.conversation_at(&self.session, leaf, target, CACHED_REPLIES_AGO)?;
        Ok(Request::new(target, conversation))
    }

    fn next_id(&self) -> String {
        self.ids.other_entry(self.other_entries)
    }

    fn add(&mut self, body: Entry) -> &Entry {
        let id = self.next_id();
        self.pending.push(new_entry(&id, self.tip_id.as_deref(), body));
        self.tip_id = Some(id);
        self.other_entries += 1;
        &self.pending[self.pending.len() - 1]
    }

    /// A recorded input as the branch is to have it. `None` for an edit of something that the branch does not have.
    fn copy_of(&self, original: RowId) -> Option<Entry> {
        let session = &self.recording.session;
        let mut copy = session.load_entry(original);
        // The rerun did not spend those tokens.
        copy.remove_usage();

        let Some(target) = session.target(original) else { return Some(copy) };
        // The entries above the branch are on its path too, so a reference to one of them still holds.
        if target < self.recording.replayed_rows[0] {
            return Some(copy);
        }
        match session.kind(original) {
            Kind::Compaction => copy.set_first_kept_id(&self.first_kept_id(original, target)),
            Kind::ContextEdit => {
                let copied_target = self.copies.iter().find(|input| input.original == target)?;
                copy.set_target_id(&copied_target.copy_id);
            }
            _ => {}
        }
        Some(copy)
    }

    /// Where the copy of a compaction starts to keep, if the recorded one started at `kept`.
    fn first_kept_id(&self, compaction: RowId, kept: RowId) -> String {
        // A reply or a result has no copy, so the nearest input before it stands for it.
        if kept != compaction
            && let Some(nearest) = self.copies.iter().rfind(|input| input.original <= kept)
        {
            return nearest.copy_id.clone();
        }
        // A compaction that names itself keeps nothing.
        self.next_id()
    }
}
