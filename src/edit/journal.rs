//! A session that grows by whole lines, each on disk before the next is paid for.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde_json::Value;

use super::proof::damage_in;
use super::writer::{Lock, Provisional, write_new};
use crate::error::{During, Result, refuse};
use crate::json;
use crate::read::row::{Kind, RowId};
use crate::session::Session;

pub(crate) struct Journal<'s> {
    path: PathBuf,
    /// What the file starts as. It is not written until there is something to add.
    start: &'s Session,
    file: OnceLock<File>,
    creating: std::sync::Mutex<()>,
}

impl<'s> Journal<'s> {
    /// Takes over the file if it exists, and returns what it holds. `is_ours` fails for an unrelated one.
    pub fn open(
        path: &Path,
        start: &'s Session,
        is_ours: impl Fn(&Path) -> Result<()>,
    ) -> Result<(Self, Option<Session>)> {
        let journal = Journal { path: path.to_owned(), start, file: OnceLock::new(), creating: Default::default() };
        if path.symlink_metadata().is_err() {
            // Finding out now that the folder takes no file is cheaper than after the first reply.
            tempfile::tempfile_in(
                path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")),
            )
            .during("create", path)?;
            return Ok((journal, None));
        }
        is_ours(path)?;
        let mut file = journal.attach()?;
        let held = Session::open(path)?;
        let last = RowId::new(held.table().rows.len().saturating_sub(1));
        if held.lines().bytes(last).ends_with(b"\n") {
            let held = journal.checked(held)?;
            return Ok((journal, Some(held)));
        }
        // A crash left the last line open. If it is not whole, it is half of a reply.
        let (is_torn, start) = (held.kind(last) == Kind::Unparsed, held.row(last).start);
        drop(held);
        if is_torn {
            OpenOptions::new().write(true).open(path).and_then(|file| file.set_len(start)).during("write", path)?;
        } else {
            file.write_all(b"\n").during("write", path)?;
        }
        let held = journal.read_back()?;
        Ok((journal, Some(held)))
    }

    /// What the file holds now. Fails if it is damaged, since a reply that cannot be read would be bought again.
    pub fn read_back(&self) -> Result<Session> {
        self.checked(Session::open(&self.path)?)
    }

    fn checked(&self, session: Session) -> Result<Session> {
        if let Some(fault) = damage_in(&session)?.first() {
            let (path, line) = (self.path.display(), fault.line);
            refuse!("{path} is damaged (line {line}: {}); run `pisess repair` on it, and replay again", fault.message);
        }
        Ok(session)
    }

    fn attach(&self) -> Result<&File> {
        let file = OpenOptions::new().read(true).append(true).open(&self.path).during("open", &self.path)?;
        // Held until the file is closed. On Windows a lock would keep our own reader out too.
        if cfg!(unix) {
            std::mem::forget(Lock::take(&file, &self.path)?);
        }
        Ok(self.file.get_or_init(|| file))
    }

    pub fn exists(&self) -> bool {
        self.file.get().is_some()
    }

    pub fn append(&self, entry: &Value) -> Result<()> {
        let creating = self.creating.lock();
        let mut file = match self.file.get() {
            Some(file) => file,
            None => write_new(self.start, &self.path).and_then(|()| self.attach())?,
        };
        drop(creating);
        let line = json::to_string(entry) + "\n";
        // As a commit, so that Ctrl-C waits for the line's end.
        let write = || {
            let length = file.metadata()?.len();
            file.write_all(line.as_bytes()).inspect_err(|_| drop(file.set_len(length)))
        };
        Provisional::commit(&[], write).and_then(|()| file.sync_data()).during("write", &self.path)
    }
}
