//! A session that grows by whole lines. A replay has each reply on disk before it pays for the next.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use serde_json::Value;

use super::lock::Lock;
use super::new_file::{folder_of, is_taken};
use super::proof::damage_in;
use super::provisional::without_interruption;
use super::writer::write_new;
use crate::error::{During, EditError, Result};
use crate::json;
use crate::read::row::{Kind, RowId};
use crate::session::Session;

/// A session file to which any number of threads can append entries.
pub(crate) struct Journal<'s> {
    path: PathBuf,
    /// What a new file starts as. It is not written until there is something to add.
    start: &'s Session,
    /// The file, open and locked, as soon as it exists.
    file: OnceLock<File>,
    /// Held by the thread that may be creating the file.
    creating: Mutex<()>,
}

impl<'s> Journal<'s> {
    /// Takes over the file if it exists, and returns what it holds. `require_ours` must fail for an unrelated file.
    pub fn open(
        path: &Path,
        start: &'s Session,
        require_ours: impl Fn(&Path) -> Result<()>,
    ) -> Result<(Journal<'s>, Option<Session>)> {
        let journal = Journal { path: path.to_owned(), start, file: OnceLock::new(), creating: Mutex::new(()) };
        if !is_taken(path) {
            // Finding out now that no file can be made in the folder is cheaper than after the first reply.
            tempfile::tempfile_in(folder_of(path)).during("create", path)?;
            return Ok((journal, None));
        }
        require_ours(path)?;
        let earlier = journal.take_over()?;
        Ok((journal, Some(earlier)))
    }

    /// Whether the file has been created or taken over.
    pub fn exists(&self) -> bool {
        self.file.get().is_some()
    }

    /// Adds one line, and waits until it is on disk.
    pub fn append(&self, entry: &Value) -> Result<()> {
        let file = self.create_if_needed()?;
        let line = json::to_string(entry) + "\n";
        without_interruption(|| append_whole(file, line.as_bytes())).during("write", &self.path)?;
        file.sync_data().during("write", &self.path)
    }

    /// What the file holds now. Fails if it is damaged, since a reply that cannot be read would be bought again.
    pub fn read_back(&self) -> Result<Session> {
        let session = Session::open(&self.path)?;
        self.require_sound(&session)?;
        Ok(session)
    }

    /// Locks the file of an earlier run, makes it end with a whole line, and returns what it holds.
    fn take_over(&self) -> Result<Session> {
        let mut file = self.open_for_appending()?;
        let earlier = Session::open(&self.path)?;
        let last = RowId::new(earlier.table().rows.len().saturating_sub(1));
        if earlier.lines().bytes(last).ends_with(b"\n") {
            self.require_sound(&earlier)?;
            return Ok(earlier);
        }
        // A crash left the last line open. If it does not parse, it is half of a reply, and is cut off.
        let is_torn = earlier.kind(last) == Kind::Unparsed;
        let last_line_start = earlier.row(last).start;
        // The session may be mapped, and a mapped file must not be cut.
        drop(earlier);
        if is_torn {
            let writable = OpenOptions::new().write(true).open(&self.path).during("write", &self.path)?;
            writable.set_len(last_line_start).during("write", &self.path)?;
        } else {
            file.write_all(b"\n").during("write", &self.path)?;
        }
        self.read_back()
    }

    fn require_sound(&self, session: &Session) -> Result<()> {
        let damage = damage_in(session)?;
        let Some(first) = damage.into_iter().next() else { return Ok(()) };
        Err(EditError::DamagedJournal { path: self.path.clone(), line: first.line, problem: first.message }.into())
    }

    fn create_if_needed(&self) -> Result<&File> {
        let _creating = self.creating.lock();
        if let Some(file) = self.file.get() {
            return Ok(file);
        }
        write_new(self.start, &self.path)?;
        self.open_for_appending()
    }

    fn open_for_appending(&self) -> Result<&File> {
        let file = OpenOptions::new().read(true).append(true).open(&self.path).during("open", &self.path)?;
        // On Windows a lock would keep our own reader out too.
        if cfg!(unix) {
            Lock::take(&file, &self.path)?.keep_until_closed();
        }
        Ok(self.file.get_or_init(|| file))
    }
}

/// Appends all of `line`. If that fails, as on a full disk, the part that was written is cut off again.
fn append_whole(mut file: &File, line: &[u8]) -> io::Result<()> {
    let length_before = file.metadata()?.len();
    let outcome = file.write_all(line);
    if outcome.is_err() {
        let _ = file.set_len(length_before);
    }
    outcome
}
