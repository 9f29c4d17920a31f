//! Making folders, and moving files between them without overwriting any.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::attributes::is_second_name;
use super::backup::hash_of_file;
use super::beside::partial_copy_name;
use super::new_file::{NewFile, is_taken, sync_folder_of};
use crate::error::{During, EditError, Result};

/// Makes a folder, and any above it, that only its owner can enter.
pub fn create_private_folder(path: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).during("create", path)
}

/// Moves a file or a folder to a name that must be free.
pub(crate) fn move_new(from: &Path, to: &Path) -> Result<()> {
    require_free(from, to)?;
    let old_folder = from.parent().unwrap_or(from);
    let new_folder = to.parent().unwrap_or(to);
    if !new_folder.exists() {
        create_private_folder(new_folder)?;
        let permissions = old_folder.metadata().during("create", new_folder)?.permissions();
        fs::set_permissions(new_folder, permissions).during("create", new_folder)?;
    }
    // If one folder is a link to the other, the file is there already, and removing `from` would lose it.
    if from.file_name() == to.file_name() && new_folder.canonicalize().ok() == old_folder.canonicalize().ok() {
        return Ok(());
    }
    // A link is tried first because, unlike a rename, it fails if the name has been taken meanwhile.
    let linked = fs::hard_link(from, to);
    if linked.is_err() && !is_taken(to) {
        match fs::rename(from, to) {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => copy_whole(from, to).during("copy", from)?,
            outcome => return outcome.during("move", from),
        }
    }
    // The original goes only if the other is still its equal: Pi may have appended to it meanwhile.
    require_free(from, to)?;
    sync_folder_of(to);
    remove(from).during("move", from)
}

fn require_free(from: &Path, to: &Path) -> Result<()> {
    if is_in_the_way(from, to) {
        return Err(EditError::AlreadyExists { path: to.to_owned() }.into());
    }
    Ok(())
}

/// Whether something at `to` keeps `from` from moving there.
///
/// A second name or a whole copy of `from` does not: an interrupted move leaves those, and the next one finishes it.
pub(crate) fn is_in_the_way(from: &Path, to: &Path) -> bool {
    if !is_taken(to) {
        return false;
    }
    let is_linked = from.symlink_metadata().is_ok_and(|own| own.is_file() && is_second_name(to, &own));
    !is_linked && !is_whole_copy(from, to).unwrap_or(false)
}

/// Whether all that is in `from` is in `to` as well, with the same bytes.
fn is_whole_copy(from: &Path, to: &Path) -> io::Result<bool> {
    for entry in WalkDir::new(from).follow_root_links(false) {
        let entry = entry?;
        if !are_alike(entry.path(), &counterpart(entry.path(), from, to))? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether both are folders, or files with the same bytes, or symbolic links to the same place.
fn are_alike(original: &Path, copy: &Path) -> io::Result<bool> {
    let original_metadata = original.symlink_metadata()?;
    let copy_metadata = copy.symlink_metadata()?;
    if original_metadata.file_type() != copy_metadata.file_type() {
        return Ok(false);
    }
    if original_metadata.is_dir() {
        return Ok(true);
    }
    if !original_metadata.is_file() {
        return Ok(fs::read_link(original)? == fs::read_link(copy)?);
    }
    if original_metadata.len() != copy_metadata.len() {
        return Ok(false);
    }
    Ok(hash_of_file(&File::open(original)?)? == hash_of_file(&File::open(copy)?)?)
}

/// Where `path` is after `from` has become `to`. `None` unless it is `from` or lies in it.
pub(crate) fn rebase(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    let relative = path.strip_prefix(from).ok()?;
    // Collecting drops the final slash that joining an empty path leaves.
    Some(to.join(relative).components().collect())
}

/// Where `path`, which a walk through `from` has met, is in a copy at `to`.
fn counterpart(path: &Path, from: &Path, to: &Path) -> PathBuf {
    rebase(path, from, to).expect("a walk stays inside its root")
}

/// Copies a file or a folder to another file system. The copy gets its name only once it is whole and on disk.
fn copy_whole(from: &Path, to: &Path) -> io::Result<()> {
    let partial = partial_copy_name(to);
    // An interrupted move may have left one behind.
    let _ = remove(&partial);
    let outcome = copy_tree(from, &partial).and_then(|()| fs::rename(&partial, to));
    if outcome.is_err() {
        let _ = remove(&partial);
    }
    outcome
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(from).follow_root_links(false) {
        let entry = entry?;
        copy_one(entry.path(), &counterpart(entry.path(), from, to))?;
    }
    Ok(())
}

/// Copies a file, a symbolic link, or a folder without what is in it.
fn copy_one(original: &Path, copy: &Path) -> io::Result<()> {
    let metadata = original.symlink_metadata()?;
    if metadata.is_dir() {
        fs::create_dir(copy)?;
        return fs::set_permissions(copy, metadata.permissions());
    }
    #[cfg(unix)]
    if metadata.is_symlink() {
        return std::os::unix::fs::symlink(fs::read_link(original)?, copy);
    }
    NewFile::create(copy)?.finish_as_copy(original, &metadata)
}

fn remove(path: &Path) -> io::Result<()> {
    if path.symlink_metadata()?.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}
