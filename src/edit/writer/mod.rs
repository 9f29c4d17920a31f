//! Putting a session on disk. Whatever happens, its file is either the old one or the whole new one.

#[cfg(test)]
mod tests;

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::attributes::{Attributes, is_unchanged};
use super::beside::{FolderListings, temporary_name, temporary_name_for_this_process};
use super::lock::Lock;
use super::new_file::{NewFile, is_taken, publish_new, publish_over};
use super::provisional::Provisional;
use super::{backup, proof};
use crate::error::{During, EditError, Error, Result};
use crate::read::source::Source;
use crate::session::Session;

/// A session that was replaced.
#[derive(Clone, Debug, Serialize)]
pub struct Replaced {
    /// Where the original is.
    #[serde(serialize_with = "crate::json::serialize_path")]
    pub backup: PathBuf,
}

/// Puts `changed` in the place of the file that it was read from, and keeps the original beside it.
///
/// Fails, with nothing changed, if the file has been written to since it was read. Each call lists the file's folder,
/// so use a [`Writer`] for many sessions.
pub fn replace(changed: &Session) -> Result<Replaced> {
    Writer::new().replace(changed)
}

/// Replaces or restores many sessions in one run, from any number of threads.
///
/// To find a session's backups, its folder has to be listed. A writer keeps that listing for the folder's other
/// sessions, and lists again only for one that may have changed since.
#[derive(Default)]
pub struct Writer {
    pub(super) listings: FolderListings,
}

/// The steps of a replacement. Tests make it fail, or race with it, just before each.
#[derive(Clone, Copy, Debug, PartialEq)]
enum ReplaceStep {
    Backup,
    Write,
    Sync,
    Check,
    Rename,
}

impl Writer {
    /// A writer that has listed no folder yet.
    pub fn new() -> Writer {
        Writer::default()
    }

    /// Does what [`replace`] does.
    pub fn replace(&self, changed: &Session) -> Result<Replaced> {
        self.replace_in_steps(changed, &|_| Ok(()))
    }

    fn replace_in_steps(&self, changed: &Session, before: &dyn Fn(ReplaceStep) -> io::Result<()>) -> Result<Replaced> {
        let source = changed.source();
        let original = match &source.opened {
            Some(original) if !source.is_archive => original,
            _ => return Err(EditError::NotAPlainFile { path: source.path.clone() }.into()),
        };
        let path = &fs::canonicalize(&source.path).during("find", &source.path)?;
        let _lock = Lock::take(&original.file, path)?;
        require_unchanged(path, &original.metadata, source)?;
        let slices = changed.lines().slices();
        let hash = backup::hash_of_slices(&slices);

        before(ReplaceStep::Backup).during("back up", path)?;
        let backup = backup::create(&self.listings, path, &original.metadata, hash).during("back up", path)?;

        let (temporary, mut file) = NewFile::create_under_lock(temporary_name(path)).during("write beside", path)?;
        before(ReplaceStep::Write).during("write", temporary.path())?;
        file.write_slices(&slices).during("write", temporary.path())?;

        before(ReplaceStep::Sync).during("write", temporary.path())?;
        file.finish(Attributes::SameAs(&original.metadata)).during("write", temporary.path())?;

        before(ReplaceStep::Check).during("check", path)?;
        proof::read_back(changed, temporary.path())?;
        require_unchanged(path, &original.metadata, source)?;

        before(ReplaceStep::Rename).during("replace", path)?;
        publish_over(temporary.path(), path, &[&backup, &temporary]).during("replace", path)?;
        carry_over_late_append(&original.file, original.metadata.len(), path).during("append to", path)?;
        Ok(Replaced { backup: backup.path().to_owned() })
    }
}

/// Fails if the file at `path` is not as it was when `source` was read from it.
fn require_unchanged(path: &Path, then: &Metadata, source: &Source) -> Result<()> {
    if !is_unchanged(path, then) {
        return Err(Error::Changed(path.to_owned()));
    }
    source.verify()
}

/// An append between the last check and the rename went to the old file. It belongs in the new one, at `path`.
fn carry_over_late_append(mut old_file: &File, old_length: u64, path: &Path) -> io::Result<()> {
    let mut appended = Vec::new();
    old_file.seek(SeekFrom::Start(old_length))?;
    old_file.read_to_end(&mut appended)?;
    if appended.is_empty() {
        return Ok(());
    }
    let mut new_file = OpenOptions::new().append(true).open(path)?;
    new_file.write_all(&appended)
}

/// Writes a session to a file that must not exist, and makes it no more readable than the file that it comes from.
pub fn write_new(session: &Session, path: &Path) -> Result<()> {
    if is_taken(path) {
        return Err(EditError::AlreadyExists { path: path.to_owned() }.into());
    }
    let source = session.source();
    let mut slices = session.lines().slices();
    // Whoever appends next must start on a line of its own.
    if slices.last().is_some_and(|last| !last.ends_with(b"\n")) {
        slices.push(session.lines().line_ending());
    }
    let attributes = match &source.opened {
        Some(original) => Attributes::NoMoreReadableThan(&original.metadata),
        None => Attributes::Private,
    };

    let name = temporary_name_for_this_process(path);
    let (temporary, mut file) = Provisional::create(name, NewFile::create).during("create", path)?;
    file.write_slices(&slices).during("write", path)?;
    file.finish(attributes).during("write", path)?;

    source.verify()?;
    proof::read_back(session, temporary.path())?;
    match publish_new(&temporary, path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            Err(EditError::AlreadyExists { path: path.to_owned() }.into())
        }
        outcome => outcome.during("create", path),
    }
}
