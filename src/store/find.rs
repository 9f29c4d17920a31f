//! From paths, ids and the current project to session files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use walkdir::WalkDir;

use crate::config::SessionFolder;
use crate::error::{Error, Result, refuse};
use crate::session::Header;

/// A file that may be a session.
pub struct Found {
    /// Where it is.
    pub path: PathBuf,
    /// Its size in bytes, if that is known.
    pub size: u64,
    /// Whether the user named it, and not a folder above it.
    pub is_named: bool,
    pub(super) fault: Option<Error>,
}

impl Found {
    /// A file that the user named.
    pub fn named(path: PathBuf) -> Found {
        Found { size: path.metadata().map_or(0, |metadata| metadata.len()), path, is_named: true, fault: None }
    }
}

/// Each named file, and the sessions anywhere under each named folder, hidden ones included.
/// A file that can be reached by several ways is listed once.
pub fn find(paths: &[PathBuf]) -> Vec<Found> {
    let mut files = Vec::new();
    let mut may_repeat = paths.len() > 1;
    for path in paths {
        if !path.is_dir() {
            files.push(Found::named(path.clone()));
            continue;
        }
        for entry in
            WalkDir::new(path).follow_links(true).sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()))
        {
            match entry {
                Ok(entry) => {
                    may_repeat |= entry.path_is_symlink();
                    if entry.file_type().is_file() && has_session_name(entry.path()) {
                        files.push(Found { path: entry.into_path(), size: 0, is_named: false, fault: None });
                    }
                }
                // A link back up the tree leads only to what the walk finds anyway.
                Err(error) if error.loop_ancestor().is_some() => {}
                Err(error) => {
                    let path = error.path().unwrap_or(path).to_owned();
                    if let Some(cause) = error.into_io_error().filter(|_| has_session_name(&path) || path.is_dir()) {
                        let fault = Some(Error::Io { action: "read", path: path.clone(), cause });
                        files.push(Found { path, size: 0, is_named: false, fault });
                    }
                }
            }
        }
    }
    if may_repeat {
        let mut seen = HashSet::new();
        files.retain(|file| seen.insert(file.path.canonicalize().unwrap_or_else(|_| file.path.clone())));
    }
    files
        .par_iter_mut()
        .with_min_len(64)
        .for_each(|file| file.size = file.path.metadata().map_or(0, |metadata| metadata.len()));
    files
}

fn has_session_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    [".jsonl", ".jsonl.gz", ".jsonl.zst"].iter().any(|ending| name.ends_with(ending.as_bytes()))
}

/// The session in `folder` whose id is `id`, or starts with it.
pub fn session_by_id(folder: &Path, id: &str) -> Result<PathBuf> {
    let id_of = |file: &Found| {
        // A session whose header is broken still has its id in its name.
        let in_name = || Some(file.path.file_stem()?.to_str()?.rsplit("Z_").next()?.to_owned());
        Header::read(&file.path)
            .map(|header| header.id)
            .or_else(in_name)
            .filter(|own| own.starts_with(id) && !id.is_empty())
    };
    let files = if folder.is_dir() { find(&[folder.to_owned()]) } else { Vec::new() };
    let mut matches: Vec<(String, PathBuf)> =
        files.into_par_iter().filter_map(|file| Some((id_of(&file)?, file.path))).collect();
    if matches.iter().any(|(own, _)| own == id) {
        matches.retain(|(own, _)| own == id);
    }
    match &matches[..] {
        [] => refuse!("there is no file `{id}`, and no session with that id in {}", folder.display()),
        [(_, path)] => Ok(path.clone()),
        _ => {
            let list: String =
                matches.iter().take(10).map(|(own, path)| format!("\n  {own}  {}", path.display())).collect();
            refuse!("`{id}` matches {} sessions:{list}", matches.len())
        }
    }
}

/// The name of the folder in which Pi keeps a project's sessions.
pub fn project_folder_name(cwd: &Path) -> String {
    let cwd = cwd.to_string_lossy();
    format!("--{}--", cwd.strip_prefix(['/', '\\']).unwrap_or(&cwd).replace(['/', '\\', ':'], "-"))
}

/// The session that `pi --continue` would open in `cwd`.
pub fn continued_session(folder: &SessionFolder, cwd: &Path) -> Result<PathBuf> {
    let newest_in = |place: &Path, is_wanted: &dyn Fn(Header) -> bool| {
        let files = place
            .read_dir()
            .ok()?
            .flatten()
            .map(|file| file.path())
            .filter(|file| file.extension().is_some_and(|e| e == "jsonl"));
        let modified = |file: &Path| file.metadata().ok().filter(|metadata| metadata.is_file())?.modified().ok();
        let mut files: Vec<_> = files.filter_map(|file| Some((modified(&file)?, file))).collect();
        files.sort();
        files.into_iter().rev().map(|(_, file)| file).find(|file| Header::read(file).is_some_and(is_wanted))
    };
    let found = newest_in(&folder.path.join(project_folder_name(cwd)), &|_| true)
        .or_else(|| newest_in(&folder.path, &|header| Path::new(&header.cwd) == cwd))
        .or_else(|| newest_in(&folder.path, &|_| folder.is_local));
    match found {
        Some(path) => Ok(path),
        None => refuse!("{} has no session for {}; name one, or see `pisess ls`", folder.path.display(), cwd.display()),
    }
}
