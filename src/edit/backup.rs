//! Keeping the present state of a session under a second name, before another file takes its place.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use super::attributes::{has_other_names, is_second_name};
use super::beside::{FolderListing, FolderListings, Series, partial_copy_name};
use super::new_file::{BUFFER_BYTES, NewFile, is_taken};
use super::provisional::Provisional;

/// Makes the next backup of a locked session. `replacement_hash` is the hash of the file that will take its place.
pub(super) fn create(
    listings: &FolderListings,
    session: &Path,
    metadata: &Metadata,
    replacement_hash: u64,
) -> io::Result<Provisional> {
    let listing = listings.around(session)?;
    let mut name = prepare_next_name(&listing, session, metadata, replacement_hash)?;
    if is_taken(&name) {
        // A run that was killed after it made a copy has left the session's times alone, so the listing is stale.
        let listing = listings.list_again_around(session)?;
        name = prepare_next_name(&listing, session, metadata, replacement_hash)?;
    }
    preserve(session, metadata, name)
}

/// Removes the files that only look like backups, and returns the name that follows the real ones.
fn prepare_next_name(
    listing: &FolderListing,
    session: &Path,
    metadata: &Metadata,
    replacement_hash: u64,
) -> io::Result<PathBuf> {
    let mut backups = Vec::new();
    for file in listing.side_files(session, Series::Backup) {
        // A run that was killed before its rename left a second name for this very file, not a backup.
        if is_second_name(&file.path, metadata) {
            fs::remove_file(&file.path)?;
        } else {
            backups.push(file);
        }
    }
    Ok(Series::Backup.next_name(session, &backups, Some(replacement_hash)))
}

/// Keeps a locked session as it is now under `name`, which must be free.
///
/// It makes a hard link where it can: that is instant, and an append that races with the rename lands in it. A session
/// that has other hard links is copied, because the backup could be changed through them.
pub(super) fn preserve(session: &Path, metadata: &Metadata, name: PathBuf) -> io::Result<Provisional> {
    if !has_other_names(&session.metadata()?) {
        let linked = Provisional::create(name.clone(), |name| fs::hard_link(session, name));
        if let Ok((link, ())) = linked {
            return Ok(link);
        }
    }
    // The copy gets its name only once it is whole, so that an undo never finds half of one.
    let (partial, file) = NewFile::create_under_lock(partial_copy_name(session))?;
    file.finish_as_copy(session, metadata)?;
    // A rename overwrites, and the kind of rename that does not needs hard links on some systems.
    if is_taken(&name) {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    let (copy, ()) = Provisional::create(name, |name| fs::rename(partial.path(), name))?;
    Ok(copy)
}

/// The hash that a backup's name records, for a file that is still in memory.
pub(super) fn hash_of_slices(slices: &[&[u8]]) -> u64 {
    let mut hash = Xxh3::new();
    for slice in slices {
        hash.update(slice);
    }
    hash.digest()
}

/// The same hash for a file that has just been opened.
pub(super) fn hash_of_file(mut file: &File) -> io::Result<u64> {
    let mut hash = Xxh3::new();
    let mut buffer = vec![0; BUFFER_BYTES];
    loop {
        let length = file.read(&mut buffer)?;
        if length == 0 {
            return Ok(hash.digest());
        }
        hash.update(&buffer[..length]);
    }
}
