//! Backups, and going back to one.
//!
//! A backup is `NAME.pisess-N-HASH.bak`. `N` counts up, and `HASH` is the XXH3 of the file that took
//! its place, which is how an undo knows whether that file has changed since.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::Serialize;
use xxhash_rust::xxh3::Xxh3;

use super::beside::{side_files, side_name};
use super::folders::move_new;
use super::writer::{Lock, Provisional, copy_attributes, create_private, is_unchanged, sync_folder};
use crate::error::{During, Error, Result, refuse};

/// What an undo did, or would do.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Undone {
    /// The backup that is now the session again.
    #[serde(serialize_with = "crate::words::serialize_path")]
    pub restored: PathBuf,
    /// Where the session was saved first, if it had changed since the backup was made.
    #[serde(serialize_with = "crate::words::serialize_optional_path")]
    pub saved: Option<PathBuf>,
}

fn next_number(taken: &[(u32, Option<u64>, PathBuf)]) -> u32 {
    taken.last().map_or(1, |(number, ..)| number.saturating_add(1))
}

pub(super) fn create(path: &Path, like: &Metadata, replacement_hash: u64) -> io::Result<Provisional> {
    // A run that was killed before its rename left a second name for this very file, not a backup.
    let (stale, backups): (Vec<_>, Vec<_>) =
        side_files(path, ".bak")?.into_iter().partition(|(.., file)| is_second_name(file, like));
    stale.iter().try_for_each(|(.., file)| fs::remove_file(file))?;
    preserve(path, like, side_name(path, "", &format!(".pisess-{}-{replacement_hash:016x}.bak", next_number(&backups))))
}

pub(super) fn is_second_name(file: &Path, of: &Metadata) -> bool {
    cfg!(unix) && file.symlink_metadata().is_ok_and(|metadata| is_unchanged(of, &metadata))
}

/// Whether the file can also be written to under another name.
fn has_other_names(file: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::nlink(file) > 1;
    #[cfg(not(unix))]
    return false;
}

/// Whether a backup has been written to through another hard link since it was made.
///
/// Making the backup sets its change time and leaves its modification time older. A later write sets both.
fn was_written_through_a_link(backup: &Metadata) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        has_other_names(backup) && (backup.mtime(), backup.mtime_nsec()) == (backup.ctime(), backup.ctime_nsec())
    }
    #[cfg(not(unix))]
    has_other_names(backup)
}

/// A hard link where that is safe: it is instant, and an append that races with the rename lands in it.
fn preserve(path: &Path, like: &Metadata, name: PathBuf) -> io::Result<Provisional> {
    if !has_other_names(&path.metadata()?)
        && let Ok((link, ())) = Provisional::create(name.clone(), |name| fs::hard_link(path, name))
    {
        return Ok(link);
    }
    // The copy gets its name only once it is whole, so that an undo never finds half of one.
    let partial = side_name(path, ".", ".pisess-copy");
    drop(fs::remove_file(&partial));
    let (partial, mut file) = Provisional::create(partial, create_private)?;
    io::copy(&mut File::open(path)?, &mut file)?;
    copy_attributes(&file, like)?;
    file.sync_all()?;
    Ok(Provisional::create(name, |name| fs::rename(&partial.0, name))?.0)
}

/// Puts back the newest backup of a session, byte for byte, even if the session has been deleted. It never merges.
pub fn undo(path: &Path, dry_run: bool) -> Result<Undone> {
    let path = &match fs::canonicalize(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return restore_deleted(path, dry_run),
        found => found.during("find", path)?,
    };
    let file = File::open(path).during("open", path)?;
    let _lock = Lock::take(&file, path)?;
    let metadata = file.metadata().during("read", path)?;
    let (restored, written) = newest_backup(path, Some(&metadata))?;
    let undone = side_files(path, ".undone").during("look beside", path)?;
    let name = side_name(path, "", &format!(".pisess-{}.undone", next_number(&undone)));
    let has_changed = Some(hash_of(&file).during("read", path)?) != written;
    if dry_run {
        return Ok(Undone { restored, saved: has_changed.then_some(name) });
    }
    let saved = preserve(path, &metadata, name).during("back up", path)?;
    if !fs::metadata(path).is_ok_and(|now| is_unchanged(&metadata, &now)) {
        return Err(Error::Changed(path.clone()));
    }
    Provisional::commit(&[&saved], || fs::rename(&restored, path)).during("restore", path)?;
    sync_folder(path);
    let is_needed = has_changed || !file.metadata().is_ok_and(|now| now.len() == metadata.len());
    if !is_needed {
        fs::remove_file(&saved.0).during("remove", &saved.0)?;
    }
    Ok(Undone { restored, saved: is_needed.then(|| saved.0.clone()) })
}

/// The backup to go back to, and the hash of the file that took its place.
fn newest_backup(path: &Path, session: Option<&Metadata>) -> Result<(PathBuf, Option<u64>)> {
    let mut backups = side_files(path, ".bak").during("look beside", path)?;
    if let Some(session) = session {
        backups.retain(|(.., backup)| !is_second_name(backup, session));
    }
    let Some((_, written, backup)) = backups.pop() else {
        refuse!("{} has no backup to go back to", path.display());
    };
    if was_written_through_a_link(&backup.metadata().during("read", &backup)?) {
        refuse!(
            "{} has changed through another hard link since it was made, so it is no longer the original. \
             Nothing was restored; if you want it as it is now, copy it over the session",
            backup.display()
        );
    }
    Ok((backup, written))
}

fn restore_deleted(named: &Path, dry_run: bool) -> Result<Undone> {
    // A symbolic link outlives its session, and the backups lie where it points.
    let path = std::path::absolute(named).during("find", named)?;
    let path = match fs::read_link(&path) {
        Ok(target) => path.with_file_name(target),
        Err(_) => path,
    };
    let (restored, _) = newest_backup(&path, None)?;
    if !dry_run {
        move_new(&restored, &path)?;
    }
    Ok(Undone { restored, saved: None })
}

pub(super) fn hash_of(mut file: &File) -> io::Result<u64> {
    let (mut hash, mut buffer) = (Xxh3::new(), vec![0; 1 << 18]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hash.digest()),
            read => hash.update(&buffer[..read]),
        }
    }
}
