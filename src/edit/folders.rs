//! Making folders, and moving files between them without overwriting any.

use std::path::Path;
use std::{fs, io};

use super::backup;
use super::writer::{exists, sync_folder};
use crate::error::{During, Result};

/// Whether `to` is taken by anything but a second name for `from`, which an interrupted move leaves.
pub(crate) fn is_in_the_way(from: &Path, to: &Path) -> bool {
    to.symlink_metadata().is_ok()
        && !from.symlink_metadata().is_ok_and(|own| own.is_file() && backup::is_second_name(to, &own))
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
    if folder.canonicalize().ok() == like.canonicalize().ok() {
        return Ok(());
    }
    // Unlike a rename, a link fails if the name has been taken meanwhile.
    let moved = match fs::hard_link(from, to) {
        Err(_) if is_in_the_way(from, to) => return Err(exists(to)),
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => fs::rename(from, to),
        _ => {
            sync_folder(to);
            fs::remove_file(from)
        }
    };
    moved.during("move", from)
}

/// Makes a folder, and any above it, that only its owner can enter.
pub fn create_private_folder(path: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).during("create", path)
}
