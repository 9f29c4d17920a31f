//! Making folders, and moving files between them without overwriting any.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use super::backup::{self, hash_of};
use super::beside::side_name;
use super::writer::{copy_attributes, create_private, exists, sync_folder};
use crate::error::{During, Result};

/// Whether `to` is taken by anything but a second name or a whole copy of `from`, which an interrupted move leaves.
pub(crate) fn is_in_the_way(from: &Path, to: &Path) -> bool {
    if to.symlink_metadata().is_err() {
        return false;
    }
    let is_second_name = from.symlink_metadata().is_ok_and(|own| own.is_file() && backup::is_second_name(to, &own));
    !is_second_name && !is_copied(from, to).unwrap_or(false)
}

/// Whether all that is in `from` is in `to` as well, with the same bytes.
fn is_copied(from: &Path, to: &Path) -> io::Result<bool> {
    for entry in WalkDir::new(from).follow_root_links(false) {
        let entry = entry?;
        let copy = counterpart(entry.path(), from, to);
        let (own, other) = (entry.path().symlink_metadata()?, copy.symlink_metadata()?);
        let is_same = if own.file_type() != other.file_type() {
            false
        } else if own.is_file() {
            own.len() == other.len() && hash_of(&File::open(entry.path())?)? == hash_of(&File::open(copy)?)?
        } else {
            own.is_dir() || fs::read_link(entry.path())? == fs::read_link(copy)?
        };
        if !is_same {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Where `path`, which is `from` or lies in it, is in a copy at `to`.
fn counterpart(path: &Path, from: &Path, to: &Path) -> PathBuf {
    // Collecting drops the final slash that joining an empty path leaves.
    to.join(path.strip_prefix(from).unwrap_or(path)).components().collect()
}

/// Moves a file or a folder to a name that must be free.
pub(crate) fn move_new(from: &Path, to: &Path) -> Result<()> {
    if is_in_the_way(from, to) {
        return Err(exists(to));
    }
    let (folder, like) = (to.parent().unwrap_or(to), from.parent().unwrap_or(from));
    if !folder.exists() {
        create_private_folder(folder)?;
        like.metadata().and_then(|like| fs::set_permissions(folder, like.permissions())).during("create", folder)?;
    }
    if from.file_name() == to.file_name() && folder.canonicalize().ok() == like.canonicalize().ok() {
        return Ok(());
    }
    // Unlike a rename, a link fails if the name has been taken meanwhile.
    if fs::hard_link(from, to).is_err() && to.symlink_metadata().is_err() {
        match fs::rename(from, to) {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => copy_whole(from, to).during("copy", from)?,
            renamed => return renamed.during("move", from),
        }
    }
    // The original goes only if the other is still its equal: Pi may have appended to it meanwhile.
    if is_in_the_way(from, to) {
        return Err(exists(to));
    }
    sync_folder(to);
    remove(from).during("move", from)
}

fn remove(path: &Path) -> io::Result<()> {
    if path.symlink_metadata()?.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}

/// Copies a file or a folder to another file system. The copy gets its name only once it is whole and on disk.
fn copy_whole(from: &Path, to: &Path) -> io::Result<()> {
    let partial = side_name(to, ".", ".pisess-copy");
    drop(remove(&partial));
    let copied = copy_tree(from, &partial).and_then(|()| fs::rename(&partial, to));
    if copied.is_err() {
        drop(remove(&partial));
    }
    copied
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(from).follow_root_links(false) {
        let entry = entry?;
        let (like, copy) = (entry.path().symlink_metadata()?, counterpart(entry.path(), from, to));
        if like.is_dir() {
            fs::create_dir(&copy)?;
            fs::set_permissions(&copy, like.permissions())?;
            continue;
        }
        #[cfg(unix)]
        if like.is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(entry.path())?, &copy)?;
            continue;
        }
        let mut file = create_private(&copy)?;
        io::copy(&mut File::open(entry.path())?, &mut file)?;
        copy_attributes(&file, &like)?;
        file.sync_all()?;
    }
    Ok(())
}

/// Makes a folder, and any above it, that only its owner can enter.
pub fn create_private_folder(path: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).during("create", path)
}
