//! The steps by which every file is made: create it, fill it, sync it, and only then give it its real name.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::attributes::{self, Attributes};
use super::provisional::Provisional;

/// How much is read or written in one call to the system.
pub(super) const BUFFER_BYTES: usize = 256 << 10;

/// A file that is being filled. Until it is finished, only its owner can read it.
pub(super) struct NewFile {
    file: File,
}

impl NewFile {
    /// Fails if the name is taken.
    pub fn create(path: &Path) -> io::Result<NewFile> {
        let mut options = OpenOptions::new();
        options.write(true).create_new(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, attributes::OWNER_ONLY);
        Ok(NewFile { file: options.open(path)? })
    }

    /// Creates a provisional file beside a session that the caller has locked.
    ///
    /// Under the lock, a file that has this name already can only be what a killed run left behind, so it is removed.
    pub fn create_under_lock(path: PathBuf) -> io::Result<(Provisional, NewFile)> {
        let _ = fs::remove_file(&path);
        Provisional::create(path, NewFile::create)
    }

    pub fn write_slices(&mut self, slices: &[&[u8]]) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, &self.file);
        for slice in slices {
            out.write_all(slice)?;
        }
        out.flush()
    }

    /// Gives the file its attributes, waits until all of it is on disk, and closes it.
    pub fn finish(self, attributes: Attributes) -> io::Result<()> {
        attributes.apply_to(&self.file)?;
        self.file.sync_all()
    }

    /// Fills the file with the bytes of `original`, and finishes it with the attributes in `metadata`.
    pub fn finish_as_copy(mut self, original: &Path, metadata: &Metadata) -> io::Result<()> {
        io::copy(&mut File::open(original)?, &mut self.file)?;
        self.finish(Attributes::SameAs(metadata))
    }
}

/// Renames `from` over the session at `to`. In the same step, `completed` cease to be provisional.
pub(super) fn publish_over(from: &Path, to: &Path, completed: &[&Provisional]) -> io::Result<()> {
    Provisional::commit(completed, || fs::rename(from, to))?;
    attributes::record_replacement(to);
    sync_folder_of(to);
    Ok(())
}

/// Renames `file` to a name that must be free. If it is not, the error is [`io::ErrorKind::AlreadyExists`].
pub(super) fn publish_new(file: &Provisional, to: &Path) -> io::Result<()> {
    Provisional::commit(&[file], || rename_to_free_name(file.path(), to))?;
    sync_folder_of(to);
    Ok(())
}

fn rename_to_free_name(from: &Path, to: &Path) -> io::Result<()> {
    let from = tempfile::TempPath::try_from_path(from)?;
    from.persist_noclobber(to).map_err(|failure| failure.error)
}

/// Makes the name of `file` last through a power cut, on systems that can sync a folder.
pub(super) fn sync_folder_of(file: &Path) {
    if let Ok(folder) = File::open(folder_of(file)) {
        let _ = folder.sync_all();
    }
}

/// The folder that holds `file`. For a bare name, that is the current folder.
pub(super) fn folder_of(file: &Path) -> &Path {
    match file.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

/// Whether anything has this name, even a symbolic link that leads nowhere.
pub(crate) fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
