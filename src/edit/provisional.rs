//! The files of unfinished writes, which are removed if the write fails or the program is interrupted.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

/// The path of every provisional file. While a thread holds this mutex, [`abandon_writes`] has to wait.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn lock_unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the side files of every write in progress, and blocks all further writes.
///
/// This is for a program that is about to exit, as on Ctrl-C.
pub fn abandon_writes() {
    let unfinished = lock_unfinished();
    for path in unfinished.iter() {
        let _ = fs::remove_file(path);
    }
    // The mutex stays locked, so that no other thread can start or complete a write before the program exits.
    std::mem::forget(unfinished);
}

/// Runs `step`, and makes [`abandon_writes`] wait until it has ended.
pub(super) fn without_interruption(step: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    Provisional::commit(&[], step)
}

/// A side file that is removed when this value is dropped, unless it has been committed.
pub(super) struct Provisional {
    path: PathBuf,
}

impl Provisional {
    /// Calls `create` to make a file at `path`. No interruption can come between making the file and recording it.
    pub fn create<T>(path: PathBuf, create: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<(Provisional, T)> {
        let mut unfinished = lock_unfinished();
        let created = create(&path)?;
        unfinished.push(path.clone());
        Ok((Provisional { path }, created))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Runs the step that completes a write. If it succeeds, `files` are no longer provisional.
    pub fn commit(files: &[&Provisional], step: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let mut unfinished = lock_unfinished();
        step()?;
        for file in files {
            unfinished.retain(|path| *path != file.path);
        }
        Ok(())
    }
}

impl Drop for Provisional {
    fn drop(&mut self) {
        let mut unfinished = lock_unfinished();
        if let Some(place) = unfinished.iter().position(|path| *path == self.path) {
            unfinished.swap_remove(place);
            let _ = fs::remove_file(&self.path);
        }
    }
}
