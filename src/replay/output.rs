//! The file that a replay writes: the recorded path, and after it each new entry as it comes.

use std::path::Path;

use serde_json::json;

use super::Recording;
use crate::edit::{Journal, is_taken};
use crate::error::{ReplayError, Result};
use crate::message::{Entry, RecordingMark};
use crate::read::RESUME_MARK;
use crate::session::{Header, Session};
use crate::{json, time};

/// What the file held before this run, if it was there.
pub(super) struct EarlierRuns(Option<Session>);

impl EarlierRuns {
    pub fn contains(&self, id: &str) -> bool {
        self.0.as_ref().is_some_and(|session| session.find(id).is_some())
    }

    pub fn load(&self, id: &str) -> Option<Entry> {
        let session = self.0.as_ref()?;
        let row = session.find(id)?;
        Some(session.load_entry(row))
    }
}

/// Reads the file without locking or changing it.
pub(super) fn read_earlier_runs(path: &Path, recording: &Recording) -> Result<EarlierRuns> {
    if !is_taken(path) {
        return Ok(EarlierRuns(None));
    }
    require_replay_of(recording, path)?;
    Ok(EarlierRuns(Some(Session::open(path)?)))
}

fn require_replay_of(recording: &Recording, path: &Path) -> Result<()> {
    let mark = RecordingMark::for_fingerprint(&recording.fingerprint);
    let is_ours = path.is_file() && Header::read_line(path).is_some_and(|header| *header.recording_mark() == mark);
    if !is_ours {
        return Err(ReplayError::UnrelatedOutput { path: path.to_owned() }.into());
    }
    Ok(())
}

/// The file, taken over for one run. A new one is not created until there is something to save.
pub(super) struct ReplayFile<'r> {
    journal: Journal<'r>,
    pub earlier: EarlierRuns,
}

impl<'r> ReplayFile<'r> {
    pub fn open(path: &Path, recording: &'r Recording) -> Result<ReplayFile<'r>> {
        let (journal, earlier) = Journal::open(path, &recording.session, |path| require_replay_of(recording, path))?;
        Ok(ReplayFile { journal, earlier: EarlierRuns(earlier) })
    }

    pub fn exists(&self) -> bool {
        self.journal.exists()
    }

    /// Appends an entry, unless an earlier run has saved it.
    pub fn save(&self, entry: &Entry) -> Result<()> {
        if self.earlier.contains(entry.id().unwrap_or_default()) {
            return Ok(());
        }
        self.journal.append(entry.json())
    }

    /// Makes Pi resume on the branch of this reply. Replies arrive in any order, and Pi resumes from the last line.
    pub fn resume_from(&self, reply_id: &str) -> Result<()> {
        let saved = self.journal.read_back()?;
        if !self.needs_resume_mark(&saved, reply_id) {
            return Ok(());
        }
        let id = format!("{reply_id}-{}", saved.entries().count());
        let mark = new_entry(&id, Some(reply_id), Entry::custom(RESUME_MARK));
        self.journal.append(mark.json())
    }

    fn needs_resume_mark(&self, saved: &Session, reply_id: &str) -> bool {
        let Some(reply) = saved.find(reply_id) else { return false };
        let Some(leaf) = saved.active_leaf() else { return false };
        if !saved.is_on_path(reply, leaf) {
            return true;
        }
        // A rerun from the first prompt adds a second root. The mark tells the checks that this is not damage.
        let has_grown = self.earlier.0.as_ref().is_none_or(|earlier| earlier.size() != saved.size());
        has_grown && saved.ancestors(leaf).last() != saved.entries().next()
    }
}

/// `body` with this id, this parent and the present time, in place of any that it has.
pub(super) fn new_entry(id: &str, parent_id: Option<&str>, body: Entry) -> Entry {
    // The type, id, parent and time come first, in the order in which Pi writes them.
    let mut entry = Entry::new(json!({ "type": body.type_name(), "id": null, "parentId": null, "timestamp": null }));
    json::merge(entry.json_mut(), body.into_json());
    entry.set_id(id);
    entry.set_parent_id(parent_id);
    entry.set_time(time::now());
    entry
}
