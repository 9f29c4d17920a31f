//! A file's owner, mode, times and links: what they tell us, and how a new file gets them.
//!
//! Systems differ here more than anywhere else, so each has a `system` module at the end of this file.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

#[cfg(unix)]
pub(super) use system::OWNER_ONLY;
pub(super) use system::{has_other_names, last_change, record_replacement, was_written_through_a_link};

/// The attributes that a new file is to have.
#[derive(Clone, Copy)]
pub(super) enum Attributes<'m> {
    /// Only its owner can read it.
    Private,
    /// The owner, the mode and the modification time of another file. `pi --continue` picks a session by that time.
    SameAs(&'m Metadata),
    /// No more readable than another file, but writable by its owner even if that one is not, because Pi appends to
    /// whatever it opens.
    NoMoreReadableThan(&'m Metadata),
}

impl Attributes<'_> {
    pub fn apply_to(self, file: &File) -> io::Result<()> {
        match self {
            Attributes::Private => Ok(()),
            Attributes::SameAs(original) => {
                let permissions = system::copy_owner(file, original);
                file.set_modified(original.modified()?)?;
                file.set_permissions(permissions)
            }
            Attributes::NoMoreReadableThan(original) => file.set_permissions(system::writable_by_owner(original)),
        }
    }
}

/// Whether `path` still names the file that `then` describes, and nothing has been written to it since.
pub(super) fn is_unchanged(path: &Path, then: &Metadata) -> bool {
    path.metadata().is_ok_and(|now| is_same_state(then, &now))
}

/// Whether `path` is a hard link to the file that `file` describes. Only Unix can tell; elsewhere the answer is no.
pub(super) fn is_second_name(path: &Path, file: &Metadata) -> bool {
    cfg!(unix) && path.symlink_metadata().is_ok_and(|named| is_same_state(file, &named))
}

fn is_same_state(then: &Metadata, now: &Metadata) -> bool {
    system::may_be_one_file(then, now) && then.len() == now.len() && then.modified().ok() == now.modified().ok()
}

#[cfg(unix)]
mod system {
    use std::fs::{File, Metadata, Permissions};
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
    use std::path::Path;
    use std::time::{Duration, SystemTime};

    pub const OWNER_ONLY: u32 = 0o600;
    const READABLE_BY_ALL: u32 = 0o044;
    const GROUP_RIGHTS: u32 = 0o070;

    /// Gives `file` the owner and the group of `original` as far as we may, and returns the permissions to go with
    /// them.
    pub fn copy_owner(file: &File, original: &Metadata) -> Permissions {
        let mut outcome = fchown(file, Some(original.uid()), Some(original.gid()));
        if outcome.is_err() {
            outcome = fchown(file, None, Some(original.gid()));
        }
        let mut permissions = original.permissions();
        if outcome.is_err() {
            // The file stays in another group, which must not gain the old group's rights.
            permissions.set_mode(permissions.mode() & !GROUP_RIGHTS);
        }
        permissions
    }

    pub fn writable_by_owner(original: &Metadata) -> Permissions {
        // A new file may fall into another group, so it is shared with all or with nobody.
        if original.mode() & READABLE_BY_ALL == READABLE_BY_ALL {
            Permissions::from_mode(OWNER_ONLY | READABLE_BY_ALL)
        } else {
            Permissions::from_mode(OWNER_ONLY)
        }
    }

    pub fn may_be_one_file(first: &Metadata, second: &Metadata) -> bool {
        first.dev() == second.dev() && first.ino() == second.ino()
    }

    /// Whether the file can also be written to under another name.
    pub fn has_other_names(file: &Metadata) -> bool {
        file.nlink() > 1
    }

    /// Whether a backup has been written to through another hard link since it was made.
    ///
    /// Making the backup sets its change time and leaves its modification time older. A later write sets both.
    pub fn was_written_through_a_link(backup: &Metadata) -> bool {
        has_other_names(backup) && backup.mtime() == backup.ctime() && backup.mtime_nsec() == backup.ctime_nsec()
    }

    /// When the file was last written to, linked or renamed, in whole seconds.
    pub fn last_change(file: &Metadata) -> Option<SystemTime> {
        let seconds = u64::try_from(file.ctime()).ok()?;
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds))
    }

    /// Makes [`last_change`] show that the file has just taken another's place. Here the rename has done so already.
    pub fn record_replacement(_path: &Path) {}
}

/// The same functions for Windows, where the standard library gives no owner, inode, link count or change time.
#[cfg(windows)]
mod system {
    use std::fs::{File, FileTimes, Metadata, Permissions};
    use std::os::windows::fs::{FileTimesExt, OpenOptionsExt};
    use std::path::Path;
    use std::time::SystemTime;

    /// The right to set a file's times, which is granted even for a read-only file.
    const FILE_WRITE_ATTRIBUTES: u32 = 0x100;

    pub fn copy_owner(_file: &File, original: &Metadata) -> Permissions {
        original.permissions()
    }

    #[expect(clippy::permissions_set_readonly_false, reason = "only on Unix does this let everyone write")]
    pub fn writable_by_owner(original: &Metadata) -> Permissions {
        let mut permissions = original.permissions();
        permissions.set_readonly(false);
        permissions
    }

    pub fn may_be_one_file(_first: &Metadata, _second: &Metadata) -> bool {
        true
    }

    pub fn has_other_names(_file: &Metadata) -> bool {
        false
    }

    pub fn was_written_through_a_link(_backup: &Metadata) -> bool {
        false
    }

    pub fn last_change(file: &Metadata) -> Option<SystemTime> {
        let created = file.created().ok()?;
        let modified = file.modified().ok()?;
        Some(created.max(modified))
    }

    /// A restored backup has its old creation time, and Windows may give a replacement that of the file it replaced.
    pub fn record_replacement(path: &Path) {
        if let Ok(file) = File::options().access_mode(FILE_WRITE_ATTRIBUTES).open(path) {
            let _ = file.set_times(FileTimes::new().set_created(SystemTime::now()));
        }
    }
}
