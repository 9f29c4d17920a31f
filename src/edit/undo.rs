//! Going back to the newest backup of a session.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::attributes::{is_second_name, is_unchanged, was_written_through_a_link};
use super::backup::{hash_of_file, preserve};
use super::beside::{FolderListing, Series, SideFile};
use super::folders::move_new;
use super::lock::Lock;
use super::new_file::{is_taken, publish_over};
use super::writer::Writer;
use crate::error::{During, EditError, Error, Result};

/// What an undo did, or would do.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Undone {
    /// The backup that is now the session again.
    #[serde(serialize_with = "crate::json::serialize_path")]
    pub restored: PathBuf,
    /// Where the session was saved first, if it had changed since the backup was made.
    #[serde(serialize_with = "crate::json::serialize_optional_path")]
    pub saved: Option<PathBuf>,
}

/// Puts back the newest backup of a session, byte for byte, even if the session has been deleted. It never merges.
pub fn undo(path: &Path) -> Result<Undone> {
    Writer::new().undo(path)
}

impl Writer {
    /// Does what [`undo`] does.
    pub fn undo(&self, path: &Path) -> Result<Undone> {
        let Some(real_path) = real_path_if_present(path)? else {
            let session = deleted_session_path(path)?;
            let restored = self.backup_of_deleted(&session)?;
            move_new(&restored, &session)?;
            return Ok(Undone { restored, saved: None });
        };
        let file = File::open(&real_path).during("open", &real_path)?;
        let _lock = Lock::take(&file, &real_path)?;
        self.plan_for_locked(&real_path, &file)?.carry_out(&real_path, &file)
    }

    /// Says what [`undo`] would do, and writes nothing.
    pub fn plan_undo(&self, path: &Path) -> Result<Undone> {
        let Some(real_path) = real_path_if_present(path)? else {
            let restored = self.backup_of_deleted(&deleted_session_path(path)?)?;
            return Ok(Undone { restored, saved: None });
        };
        let file = File::open(&real_path).during("open", &real_path)?;
        let _lock = Lock::take(&file, &real_path)?;
        let plan = self.plan_for_locked(&real_path, &file)?;
        Ok(Undone { restored: plan.backup, saved: plan.has_changed.then_some(plan.save_as) })
    }

    fn plan_for_locked(&self, session: &Path, file: &File) -> Result<UndoPlan> {
        let metadata = file.metadata().during("read", session)?;
        let mut listing = self.listings.around(session).during("look beside", session)?;
        if is_taken(&next_undone_name(&listing, session)) {
            listing = self.listings.list_again_around(session).during("look beside", session)?;
        }
        let mut backups = listing.side_files(session, Series::Backup);
        // A run that was killed before its rename left a second name for this very file, not a backup.
        backups.retain(|backup| !is_second_name(&backup.path, &metadata));
        let backup = newest_backup(session, backups)?;
        let hash = hash_of_file(file).during("read", session)?;
        Ok(UndoPlan {
            metadata,
            backup: backup.path,
            save_as: next_undone_name(&listing, session),
            has_changed: backup.replacement_hash != Some(hash),
        })
    }

    fn backup_of_deleted(&self, session: &Path) -> Result<PathBuf> {
        let listing = self.listings.around(session).during("look beside", session)?;
        let backup = newest_backup(session, listing.side_files(session, Series::Backup))?;
        Ok(backup.path)
    }
}

/// How a session that still exists is to be restored.
struct UndoPlan {
    /// The session's state when the plan was made.
    metadata: Metadata,
    backup: PathBuf,
    /// Where the session's present state is kept.
    save_as: PathBuf,
    /// Whether the session has changed since it took the backup's place.
    has_changed: bool,
}

impl UndoPlan {
    /// `file` is the session, open and locked.
    fn carry_out(self, session: &Path, file: &File) -> Result<Undone> {
        // Even an unchanged session is saved at first, because Pi may append to it just before the rename.
        let saved = preserve(session, &self.metadata, self.save_as).during("back up", session)?;
        if !is_unchanged(session, &self.metadata) {
            return Err(Error::Changed(session.to_owned()));
        }
        publish_over(&self.backup, session, &[&saved]).during("restore", session)?;
        if !self.has_changed && file.metadata().is_ok_and(|now| now.len() == self.metadata.len()) {
            fs::remove_file(saved.path()).during("remove", saved.path())?;
            return Ok(Undone { restored: self.backup, saved: None });
        }
        Ok(Undone { restored: self.backup, saved: Some(saved.path().to_owned()) })
    }
}

/// The path with every symbolic link followed, or `None` if the session has been deleted.
fn real_path_if_present(path: &Path) -> Result<Option<PathBuf>> {
    match fs::canonicalize(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some).during("find", path),
    }
}

/// Where a deleted session was. A symbolic link outlives its session, and the backups lie where it points.
fn deleted_session_path(named: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(named).during("find", named)?;
    match fs::read_link(&path) {
        Ok(target) => Ok(path.with_file_name(target)),
        Err(_) => Ok(path),
    }
}

fn next_undone_name(listing: &FolderListing, session: &Path) -> PathBuf {
    let existing = listing.side_files(session, Series::Undone);
    Series::Undone.next_name(session, &existing, None)
}

/// The last of `backups`. Fails if there is none, or if it is no longer the original.
fn newest_backup(session: &Path, mut backups: Vec<SideFile>) -> Result<SideFile> {
    let Some(backup) = backups.pop() else {
        return Err(EditError::NoBackup { path: session.to_owned() }.into());
    };
    let metadata = backup.path.metadata().during("read", &backup.path)?;
    if was_written_through_a_link(&metadata) {
        return Err(EditError::BackupChanged { backup: backup.path }.into());
    }
    Ok(backup)
}
