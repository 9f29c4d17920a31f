//! From paths, ids and the current project to session files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;
use walkdir::WalkDir;

use super::Found;
use super::paths::{project_folder_name, real_path};
use crate::config::SessionFolder;
use crate::error::{IdMatch, Result, StoreError};
use crate::session::Header;

const SESSION_ENDINGS: [&str; 3] = [".jsonl", ".jsonl.gz", ".jsonl.zst"];

/// Asking for the sizes of fewer files than this is not worth a task of its own.
const FEWEST_MEASURED_PER_TASK: usize = 64;

/// Each named file, and the sessions anywhere under each named folder, hidden ones included.
///
/// A file that can be reached in several ways is listed once.
pub fn find(paths: &[PathBuf]) -> Vec<Found> {
    let mut walk = FolderWalk::default();
    for path in paths {
        if path.is_dir() {
            walk.add_sessions_under(path);
        } else {
            walk.files.push(Found::named(path.clone()));
        }
    }
    let mut files = walk.files;
    // Finding a real path is slow, so it is done only if a file can have been met twice.
    if paths.len() > 1 || walk.has_followed_a_link {
        files = without_repeats(files);
    }
    files.par_iter_mut().with_min_len(FEWEST_MEASURED_PER_TASK).for_each(Found::measure);
    files
}

#[derive(Default)]
struct FolderWalk {
    files: Vec<Found>,
    has_followed_a_link: bool,
}

impl FolderWalk {
    fn add_sessions_under(&mut self, folder: &Path) {
        let entries = WalkDir::new(folder).follow_links(true);
        for entry in entries.sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str())) {
            match entry {
                Ok(entry) => self.add_entry(entry),
                Err(error) => self.add_error(error, folder),
            }
        }
    }

    fn add_entry(&mut self, entry: walkdir::DirEntry) {
        if entry.path_is_symlink() {
            self.has_followed_a_link = true;
        }
        if entry.file_type().is_file() && has_session_name(entry.path()) {
            self.files.push(Found::in_folder(entry.into_path()));
        }
    }

    /// An error is kept only if it may hide a session.
    fn add_error(&mut self, error: walkdir::Error, folder: &Path) {
        // A link back up the tree leads only to what the walk finds anyway.
        if error.loop_ancestor().is_some() {
            return;
        }
        let path = error.path().unwrap_or(folder).to_owned();
        let Some(cause) = error.into_io_error() else { return };
        if has_session_name(&path) || path.is_dir() {
            self.files.push(Found::unreadable(path, cause));
        }
    }
}

fn has_session_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    SESSION_ENDINGS.iter().any(|ending| name.ends_with(ending.as_bytes()))
}

fn without_repeats(files: Vec<Found>) -> Vec<Found> {
    let mut seen = HashSet::new();
    let mut distinct = Vec::with_capacity(files.len());
    for file in files {
        let is_new = seen.insert(real_path(&file.path));
        if is_new {
            distinct.push(file);
        }
    }
    distinct
}

/// The session in `folder` whose id is `id`, or else the one whose id starts with it.
pub fn session_by_id(folder: &Path, id: &str) -> Result<PathBuf> {
    let files = if folder.is_dir() { find(&[folder.to_owned()]) } else { Vec::new() };
    let mut matches: Vec<IdMatch> = files.into_par_iter().filter_map(|file| match_id(file.path, id)).collect();
    if matches.iter().any(|found| found.id == id) {
        matches.retain(|found| found.id == id);
    }
    match matches.as_slice() {
        [] => Err(StoreError::UnknownId { id: id.to_owned(), folder: folder.to_owned() }.into()),
        [only] => Ok(only.path.clone()),
        _ => Err(StoreError::AmbiguousId { id: id.to_owned(), matches }.into()),
    }
}

fn match_id(path: PathBuf, start: &str) -> Option<IdMatch> {
    let id = match Header::read(&path) {
        Some(header) => header.id,
        None => id_in_name(&path)?.to_owned(),
    };
    if start.is_empty() || !id.starts_with(start) {
        return None;
    }
    Some(IdMatch { id, path })
}

/// A session whose header is broken still has its id in its name, after a time that ends in `Z`.
fn id_in_name(path: &Path) -> Option<&str> {
    path.file_stem()?.to_str()?.rsplit("Z_").next()
}

/// The session that `pi --continue` would open in `cwd`.
pub fn continued_session(folder: &SessionFolder, cwd: &Path) -> Result<PathBuf> {
    let project_folder = folder.path.join(project_folder_name(cwd));
    if let Some(path) = newest_session(&project_folder, |_| true) {
        return Ok(path);
    }
    // In a folder that the user chose, the sessions of all projects lie side by side.
    if let Some(path) = newest_session(&folder.path, |header| Path::new(&header.cwd) == cwd) {
        return Ok(path);
    }
    if folder.is_local
        && let Some(path) = newest_session(&folder.path, |_| true)
    {
        return Ok(path);
    }
    Err(StoreError::NoSessionForProject { folder: folder.path.clone(), cwd: cwd.to_owned() }.into())
}

/// The last modified file directly in `folder` whose header can be read and is wanted.
fn newest_session(folder: &Path, is_wanted: impl Fn(&Header) -> bool) -> Option<PathBuf> {
    let mut files = Vec::new();
    for entry in folder.read_dir().ok()?.flatten() {
        let path = entry.path();
        if path.extension().is_some_and(|extension| extension == "jsonl")
            && let Some(modified) = modification_time_of_file(&path)
        {
            files.push((modified, path));
        }
    }
    files.sort();
    let mut newest_first = files.into_iter().rev().map(|(_, path)| path);
    newest_first.find(|path| Header::read(path).is_some_and(|header| is_wanted(&header)))
}

/// `None` for anything but a regular file.
fn modification_time_of_file(path: &Path) -> Option<SystemTime> {
    let metadata = path.metadata().ok()?;
    if metadata.is_file() { metadata.modified().ok() } else { None }
}
