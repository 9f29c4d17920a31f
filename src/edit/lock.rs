//! The lock that keeps a second pisess away from a file. Pi itself takes no lock.

use std::fs::{File, TryLockError};
use std::path::Path;

use crate::error::{EditError, Result};

/// A lock on a file, which is released when this value is dropped.
pub(super) struct Lock<'f> {
    file: &'f File,
}

impl<'f> Lock<'f> {
    /// Fails at once if another program holds the lock. `path` names the file in that error.
    pub fn take(file: &'f File, path: &Path) -> Result<Lock<'f>> {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Err(EditError::Locked { path: path.to_owned() }.into()),
            // A file system without locks is no reason to stop: the check before the rename still holds.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(Lock { file }),
        }
    }

    /// Leaves the file locked for as long as it is open.
    pub fn keep_until_closed(self) {
        std::mem::forget(self);
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}
