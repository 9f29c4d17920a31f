//! The one safe writer. Whatever happens, a session is either the old file or the whole new one.

use std::fs::{self, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use xxhash_rust::xxh3::Xxh3;

use super::beside::side_name;
use super::{backup, proof};
use crate::error::{During, Error, Result, refuse};
use crate::session::Session;

/// Files of writes that have not been completed.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the side files of every write in progress, and blocks all further ones.
/// For a program that is about to exit, as on Ctrl-C.
pub fn abandon_writes() {
    let files = unfinished();
    files.iter().for_each(|file| drop(fs::remove_file(file)));
    std::mem::forget(files);
}

/// A side file that is removed unless the write it belongs to is completed.
pub(super) struct Provisional(pub PathBuf);

impl Provisional {
    pub fn create<T>(path: PathBuf, create: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<(Self, T)> {
        let mut files = unfinished();
        let created = create(&path)?;
        files.push(path.clone());
        Ok((Self(path), created))
    }

    /// Runs the step that completes a write, after which `files` are no longer provisional.
    pub fn commit(files: &[&Provisional], step: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let mut unfinished = unfinished();
        step()?;
        unfinished.retain(|path| files.iter().all(|file| file.0 != *path));
        Ok(())
    }
}

impl Drop for Provisional {
    fn drop(&mut self) {
        let mut files = unfinished();
        if let Some(place) = files.iter().position(|path| *path == self.0) {
            drop(fs::remove_file(files.swap_remove(place)));
        }
    }
}

/// A session that was replaced.
#[derive(Clone, Debug, Serialize)]
pub struct Replaced {
    /// Where the original is.
    #[serde(serialize_with = "crate::words::serialize_path")]
    pub backup: PathBuf,
}

/// The points at which a write can fail. Tests make it fail at each.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Backup,
    Write,
    Sync,
    Check,
    Rename,
}

type Hook<'a> = &'a dyn Fn(Step) -> io::Result<()>;

/// Puts `changed` in the place of the file that it was read from, and keeps the original beside it.
///
/// Fails, with nothing changed, if the file has been written to since it was read.
pub fn replace(changed: &Session) -> Result<Replaced> {
    replace_with(changed, &|_| Ok(()))
}

fn replace_with(changed: &Session, before: Hook) -> Result<Replaced> {
    let source = &changed.source();
    let Some(origin) = source.opened.as_ref().filter(|_| !source.is_archive) else {
        refuse!("{} is a pipe or an archive, and cannot be changed in place; use -o FILE", source.path.display());
    };
    let path = &fs::canonicalize(&source.path).during("find", &source.path)?;
    let _lock = Lock::take(&origin.file, path)?;
    let verify = || match fs::metadata(path) {
        Ok(now) if is_unchanged(&origin.metadata, &now) => source.verify(),
        _ => Err(Error::Changed(path.clone())),
    };
    verify()?;
    let slices = changed.lines().slices();
    let mut hash = Xxh3::new();
    slices.iter().for_each(|slice| hash.update(slice));

    let backup = before(Step::Backup)
        .and_then(|()| backup::create(path, &origin.metadata, hash.digest()))
        .during("back up", path)?;
    // Under the lock, a file of this name can only be what a killed run left behind.
    let name = side_name(path, ".", ".pisess-tmp");
    drop(fs::remove_file(&name));
    let (temporary, file) = Provisional::create(name, create_private).during("write beside", path)?;
    before(Step::Write).and_then(|()| write_slices(&file, &slices)).during("write", &temporary.0)?;
    before(Step::Sync)
        .and_then(|()| copy_attributes(&file, &origin.metadata))
        .and_then(|()| file.sync_all())
        .during("write", &temporary.0)?;
    before(Step::Check).during("check", path)?;
    proof::read_back(changed, &temporary.0)?;
    verify()?;
    before(Step::Rename)
        .and_then(|()| Provisional::commit(&[&backup, &temporary], || fs::rename(&temporary.0, path)))
        .during("replace", path)?;
    sync_folder(path);
    carry_over(&origin.file, origin.metadata.len(), path).during("append to", path)?;
    Ok(Replaced { backup: backup.0.clone() })
}

/// An append between the last check and the rename went to the old file. It belongs in the new one.
fn carry_over(mut old: &File, read_to: u64, path: &Path) -> io::Result<()> {
    let mut late = Vec::new();
    old.seek(SeekFrom::Start(read_to))?;
    if old.read_to_end(&mut late)? > 0 {
        OpenOptions::new().append(true).open(path)?.write_all(&late)?;
    }
    Ok(())
}

/// Writes a session to a file that must not exist, no more readable than the one it comes from.
pub fn write_new(session: &Session, path: &Path) -> Result<()> {
    let exists = || exists(path);
    if path.symlink_metadata().is_ok() {
        return Err(exists());
    }
    let source = &session.source();
    let mut slices = session.lines().slices();
    // Whoever appends next must start on a line of its own.
    if slices.last().is_some_and(|last| !last.ends_with(b"\n")) {
        slices.push(session.lines().line_ending());
    }
    let name = side_name(path, ".", &format!(".pisess-tmp{}", std::process::id()));
    let (temporary, file) = Provisional::create(name, create_private).during("create", path)?;
    write_slices(&file, &slices).during("write", path)?;
    if let Some(origin) = &source.opened {
        file.set_permissions(writable_by_owner(&origin.metadata)).during("write", path)?;
    }
    file.sync_all().during("write", path)?;
    drop(file);
    source.verify()?;
    proof::read_back(session, &temporary.0)?;
    let persist =
        || tempfile::TempPath::try_from_path(&temporary.0)?.persist_noclobber(path).map_err(|failed| failed.error);
    match Provisional::commit(&[&temporary], persist) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Err(exists()),
        other => other.during("create", path)?,
    }
    sync_folder(path);
    Ok(())
}

pub(super) fn exists(path: &Path) -> Error {
    Error::Refused(format!("{} already exists, and is never overwritten", path.display()))
}

/// Keeps a second pisess away from a file. Pi itself takes no lock.
pub(crate) struct Lock<'a>(&'a File);

impl<'a> Lock<'a> {
    pub fn take(file: &'a File, path: &Path) -> Result<Self> {
        // A file system without locks is no reason to stop: the check before the rename still holds.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            refuse!("another pisess is changing {}; try again when it has finished", path.display());
        }
        Ok(Self(file))
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        drop(self.0.unlock());
    }
}

fn write_slices(file: &File, slices: &[&[u8]]) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 18, file);
    slices.iter().try_for_each(|slice| out.write_all(slice))?;
    out.flush()
}

pub(super) fn create_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

/// `pi --continue` picks by modification time, so that is kept along with owner and mode.
pub(super) fn copy_attributes(file: &File, like: &Metadata) -> io::Result<()> {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut permissions = like.permissions();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
        if fchown(file, Some(like.uid()), Some(like.gid())).or_else(|_| fchown(file, None, Some(like.gid()))).is_err() {
            // The file stays in another group, which must not gain the old group's rights.
            permissions.set_mode(permissions.mode() & !0o070);
        }
    }
    file.set_modified(like.modified()?)?;
    file.set_permissions(permissions)
}

/// Pi appends to whatever it opens, so a copy of a read-only session must not be read-only.
fn writable_by_owner(like: &Metadata) -> fs::Permissions {
    let mut permissions = like.permissions();
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        // A new file may fall into another group, so it is shared with all or with nobody.
        permissions.set_mode(if permissions.mode() & 0o044 == 0o044 { 0o644 } else { 0o600 });
    }
    #[cfg(not(unix))]
    #[allow(clippy::permissions_set_readonly_false)]
    permissions.set_readonly(false);
    permissions
}

pub(super) fn is_unchanged(then: &Metadata, now: &Metadata) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        if (then.dev(), then.ino()) != (now.dev(), now.ino()) {
            return false;
        }
    }
    then.len() == now.len() && then.modified().ok() == now.modified().ok()
}

/// Makes a rename last through a power cut, where the system can.
pub(super) fn sync_folder(file: &Path) {
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    drop(File::open(folder).and_then(|folder| folder.sync_all()));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::{Options, plan_repair};

    const WHOLE: &str = "{\"type\":\"session\",\"version\":3,\"id\":\"s\"}\n";
    const STEPS: [Step; 5] = [Step::Backup, Step::Write, Step::Sync, Step::Check, Step::Rename];

    fn torn_file() -> (tempfile::TempDir, PathBuf, Session) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("s.jsonl");
        fs::write(&path, format!("{WHOLE}{{\"type\":\"mess")).unwrap();
        let repair = plan_repair(&Session::open(&path).unwrap(), &Options::default()).unwrap();
        (folder, path, repair.repaired.unwrap())
    }

    #[test]
    fn a_failure_at_any_step_leaves_the_old_file_and_nothing_else() {
        for failing in STEPS {
            let (folder, path, repaired) = torn_file();
            let original = fs::read(&path).unwrap();
            let hook = |step| if step == failing { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) };
            assert!(matches!(replace_with(&repaired, &hook), Err(Error::Io { .. })), "{failing:?}");
            assert_eq!(fs::read(&path).unwrap(), original);
            assert_eq!(folder.path().read_dir().unwrap().count(), 1, "{failing:?}");
            assert_eq!(fs::read(replace(&repaired).unwrap().backup).unwrap(), original);
            assert_eq!(fs::read_to_string(&path).unwrap(), WHOLE);
        }
    }

    #[test]
    fn a_result_that_is_not_what_was_planned_is_not_kept() {
        for extra in ["junk\n", "{\"type\":\"custom\",\"id\":\"a\",\"parentId\":null}\n"] {
            let (folder, path, repaired) = torn_file();
            let original = fs::read(&path).unwrap();
            let spoil = |step| match step {
                Step::Check => fs::write(side_name(&path, ".", ".pisess-tmp"), format!("{WHOLE}{extra}")),
                _ => Ok(()),
            };
            assert!(replace_with(&repaired, &spoil).unwrap_err().to_string().contains("not kept"), "{extra}");
            assert_eq!((fs::read(&path).unwrap(), folder.path().read_dir().unwrap().count()), (original, 1));
        }
    }

    #[test]
    fn an_append_at_any_step_stays_in_the_session() {
        for racing in STEPS {
            let (_folder, path, repaired) = torn_file();
            let hook = |step| {
                if step == racing { OpenOptions::new().append(true).open(&path)?.write_all(b"late\n") } else { Ok(()) }
            };
            let outcome = replace_with(&repaired, &hook);
            assert_eq!(matches!(outcome, Err(Error::Changed(_))), racing != Step::Rename, "{racing:?}");
            assert!(fs::read_to_string(&path).unwrap().ends_with("late\n"), "{racing:?}");
        }
    }

    #[test]
    fn a_second_repair_at_any_step_is_turned_away() {
        for racing in STEPS {
            let (folder, path, repaired) = torn_file();
            let rival = plan_repair(&Session::open(&path).unwrap(), &Options::default()).unwrap().repaired.unwrap();
            let hook = |step| {
                assert!(step != racing || matches!(replace(&rival), Err(Error::Refused(_))));
                Ok(())
            };
            replace_with(&repaired, &hook).unwrap();
            assert!(matches!(replace(&rival), Err(Error::Changed(_))));
            assert_eq!(folder.path().read_dir().unwrap().count(), 2);
        }
    }
}
