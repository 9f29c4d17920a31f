//! Naming and finding the side files that lie beside a session.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::xxh3_64;

use super::attributes;
use super::new_file::is_taken;

/// A longer name leaves too little room for a suffix within the 255 bytes that file systems allow.
const LONGEST_PLAIN_NAME: usize = 200;

/// How far a file's recorded time can lag behind the clock. The coarsest file systems count in steps of 2 s.
const FILE_TIME_LAG: Duration = Duration::from_secs(3);

/// Where the replacement for a locked session is written.
pub(super) fn temporary_name(path: &Path) -> PathBuf {
    hidden_name(path, "tmp")
}

/// Where a new session is written. There is no file to lock yet, so each process has a name of its own.
pub(super) fn temporary_name_for_this_process(path: &Path) -> PathBuf {
    hidden_name(path, &format!("tmp{}", std::process::id()))
}

/// Where a copy lies until it is whole.
pub(super) fn partial_copy_name(path: &Path) -> PathBuf {
    hidden_name(path, "copy")
}

/// `.NAME.pisess-SUFFIX`.
fn hidden_name(path: &Path, suffix: &str) -> PathBuf {
    let mut name = OsString::from(".");
    name.push(side_file_start(path));
    name.push(suffix);
    path.with_file_name(name)
}

/// `NAME.pisess-`, where a hash stands in for a name that is too long.
fn side_file_start(path: &Path) -> OsString {
    let own_name = path.file_name().unwrap_or_default();
    let mut start = OsString::new();
    if own_name.len() > LONGEST_PLAIN_NAME {
        start.push(format!("{:016x}", xxh3_64(own_name.as_encoded_bytes())));
    } else {
        start.push(own_name);
    }
    start.push(".pisess-");
    start
}

/// The two series of numbered side files, each of which holds an earlier state of a session.
#[derive(Clone, Copy, Debug)]
pub(super) enum Series {
    /// `NAME.pisess-N-HASH.bak` is the session before it was replaced.
    Backup,
    /// `NAME.pisess-N.undone` is the session before an undo.
    Undone,
}

impl Series {
    fn ending(self) -> &'static str {
        match self {
            Series::Backup => ".bak",
            Series::Undone => ".undone",
        }
    }

    /// The name for the next file of the series, after the `existing` ones, which are sorted.
    pub fn next_name(self, session: &Path, existing: &[SideFile], replacement_hash: Option<u64>) -> PathBuf {
        let number = existing.last().map_or(1, |newest| newest.number.saturating_add(1));
        let mut name = side_file_start(session);
        name.push(number.to_string());
        if let Some(hash) = replacement_hash {
            name.push(format!("-{hash:016x}"));
        }
        name.push(self.ending());
        session.with_file_name(name)
    }
}

/// One numbered side file. The order of the fields makes the oldest sort first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SideFile {
    /// It counts up from 1.
    pub number: u32,
    /// For a backup, the XXH3 of the file that took its place. An undo knows by it whether that has changed since.
    pub replacement_hash: Option<u64>,
    pub path: PathBuf,
}

/// The names that one folder held at one moment, sorted.
pub(crate) struct FolderListing {
    names: Vec<OsString>,
    /// When the listing was begun.
    taken: SystemTime,
}

impl FolderListing {
    pub fn of(folder: &Path) -> io::Result<FolderListing> {
        let taken = SystemTime::now();
        let mut names = Vec::new();
        for file in folder.read_dir()? {
            names.push(file?.file_name());
        }
        names.sort_unstable_by(|a, b| a.as_encoded_bytes().cmp(b.as_encoded_bytes()));
        Ok(FolderListing { names, taken })
    }

    /// Each name that is `start` followed by UTF-8 text, together with that text.
    pub fn starting_with(&self, start: &OsStr) -> Vec<(&OsStr, &str)> {
        let start = start.as_encoded_bytes();
        let first = self.names.partition_point(|name| name.as_encoded_bytes() < start);
        let mut found = Vec::new();
        for name in &self.names[first..] {
            let Some(rest) = name.as_encoded_bytes().strip_prefix(start) else { break };
            if let Ok(rest) = str::from_utf8(rest) {
                found.push((name.as_os_str(), rest));
            }
        }
        found
    }

    /// The side files of `session` in one series, oldest first.
    pub(super) fn side_files(&self, session: &Path, series: Series) -> Vec<SideFile> {
        let mut files = Vec::new();
        for (name, rest) in self.starting_with(&side_file_start(session)) {
            let Some(middle) = rest.strip_suffix(series.ending()) else { continue };
            let (number, hash) = middle.split_once('-').unwrap_or((middle, ""));
            let Ok(number) = number.parse() else { continue };
            let replacement_hash = u64::from_str_radix(hash, 16).ok();
            files.push(SideFile { number, replacement_hash, path: session.with_file_name(name) });
        }
        files.sort();
        files
    }

    /// Whether the listing still shows the side files that `session` has.
    ///
    /// To add one, a pisess links to the session or renames a file over it, and either sets the session's change time.
    fn is_current_for(&self, session: &Path) -> bool {
        let Ok(metadata) = session.metadata() else { return false };
        let Some(changed) = attributes::last_change(&metadata) else { return false };
        let is_older = self.taken.duration_since(changed).is_ok_and(|age| age > FILE_TIME_LAG);
        if !is_older {
            return false;
        }
        // The user may have deleted one.
        let listed = self.starting_with(&side_file_start(session));
        listed.iter().all(|(name, _)| is_taken(&session.with_file_name(name)))
    }
}

/// The newest listing of each folder in a run. Listing a folder again for each session would take quadratic time.
#[derive(Default)]
pub(super) struct FolderListings {
    by_folder: Mutex<HashMap<PathBuf, Arc<FolderListing>>>,
}

impl FolderListings {
    /// A listing that shows the side files of `session`. The folder is read only if the last listing may be stale.
    ///
    /// The caller holds the session's lock, so that no other pisess can add a side file while the listing is in use.
    pub fn around(&self, session: &Path) -> io::Result<Arc<FolderListing>> {
        let folder = session.parent().unwrap_or(session);
        let last = self.lock().get(folder).cloned();
        match last {
            Some(listing) if listing.is_current_for(session) => Ok(listing),
            _ => self.list_again_around(session),
        }
    }

    /// Reads the folder of `session`, however new its last listing is.
    pub fn list_again_around(&self, session: &Path) -> io::Result<Arc<FolderListing>> {
        let folder = session.parent().unwrap_or(session);
        let listing = Arc::new(FolderListing::of(folder)?);
        self.lock().insert(folder.to_owned(), Arc::clone(&listing));
        Ok(listing)
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<PathBuf, Arc<FolderListing>>> {
        self.by_folder.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use super::*;
    use crate::edit::backup;

    fn backup_numbers(listings: &FolderListings, session: &Path) -> Vec<u32> {
        let backups = listings.around(session).unwrap().side_files(session, Series::Backup);
        backups.iter().map(|backup| backup.number).collect()
    }

    #[test]
    fn a_listing_serves_many_sessions_until_it_is_stale_for_one() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        for name in ["a.jsonl", "b.jsonl", "b.jsonl.pisess-10-ff.bak", "b.jsonl.pisess-9-0a.bak", "c.jsonl"] {
            fs::write(path(name), "").unwrap();
        }
        std::thread::sleep(FILE_TIME_LAG + Duration::from_millis(100));
        let listings = FolderListings::default();
        let first = listings.around(&path("a.jsonl")).unwrap();
        assert!(Arc::ptr_eq(&first, &listings.around(&path("b.jsonl")).unwrap()));
        assert_eq!(backup_numbers(&listings, &path("a.jsonl")), [0; 0]);
        assert_eq!(backup_numbers(&listings, &path("b.jsonl")), [9, 10]);

        // Another pisess makes a backup.
        fs::hard_link(path("a.jsonl"), path("a.jsonl.pisess-1-00.bak")).unwrap();
        assert_eq!(backup_numbers(&listings, &path("a.jsonl")), [1]);

        // The user deletes one.
        fs::remove_file(path("b.jsonl.pisess-10-ff.bak")).unwrap();
        assert_eq!(backup_numbers(&listings, &path("b.jsonl")), [9]);

        // A copy takes the very name that is next, and leaves the session's times alone.
        let unlisted = path("c.jsonl.pisess-1-00000000000000ff.bak");
        fs::write(&unlisted, "earlier").unwrap();
        let metadata = path("c.jsonl").metadata().unwrap();
        let made = backup::create(&listings, &path("c.jsonl"), &metadata, 0xff).unwrap();
        assert_eq!(made.path(), path("c.jsonl.pisess-2-00000000000000ff.bak"));
        assert_eq!(fs::read_to_string(&unlisted).unwrap(), "earlier");
    }
}
