//! Working out what a project's move means for each session. Nothing here writes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::side_files::OldFolders;
use super::{Move, Relocation};
use crate::config::Environment;
use crate::edit::{self, rebase};
use crate::error::{During, EditError, Result, StoreError};
use crate::read::dialect;
use crate::session::Header;
use crate::store::find;
use crate::store::paths::{flatten, normal_path, project_folder_name, real_path};

impl Move {
    /// Looks through the sessions in `folder` for those that a move from `old` to `new` touches. Nothing is written.
    pub fn plan(environment: &Environment, folder: &Path, old: &Path, new: &Path) -> Result<Move> {
        let old = normal_path(old);
        let new = as_pi_will_store(new);
        if old == new || new.to_str().is_none() {
            return Err(StoreError::UnusableNewFolder.into());
        }
        let files = read_headers(folder)?;
        let old = as_pi_has_stored(old, &new, &files);
        let rename = ProjectRename { environment, old, new };
        rename.require_repeatable(&files)?;

        let mut sessions: Vec<Relocation> = files.iter().map(|file| rename.new_cwd_and_folder(file)).collect();
        let destinations = Destinations::check(&mut sessions);
        let mut settled = 0;
        for (session, file) in sessions.iter_mut().zip(&files) {
            let Some(header) = &file.header else {
                if rename.leaves_behind(&file.path, &destinations) {
                    session.error = Some(StoreError::UnreadableHeader.into());
                }
                continue;
            };
            session.parent_session = rename.new_parent(header, &destinations);
            if session.to.is_none() && Path::new(&header.cwd).starts_with(&rename.new) {
                settled += 1;
            }
        }
        sessions.retain(|session| session.to.is_some() || session.changes_header() || session.error.is_some());
        Ok(Move { old: rename.old, new: rename.new, sessions, settled })
    }
}

struct FileWithHeader {
    path: PathBuf,
    /// `None` if the file is an archive, or its header cannot be read.
    header: Option<Header>,
}

fn read_headers(folder: &Path) -> Result<Vec<FileWithHeader>> {
    let folder = normal_path(folder);
    // A folder that cannot be read is an error, and not one with no sessions.
    folder.read_dir().during("read", &folder)?;
    let files = find(&[folder]).into_par_iter();
    Ok(files.map(|file| FileWithHeader { header: Header::read(&file.path), path: file.path }).collect())
}

fn cwds(files: &[FileWithHeader]) -> impl Iterator<Item = &Path> {
    files.iter().filter_map(|file| file.header.as_ref()).map(|header| Path::new(&header.cwd))
}

/// The `cwd` that Pi will have in the new folder. On Unix that is a real path.
fn as_pi_will_store(new: &Path) -> PathBuf {
    match new.canonicalize() {
        Ok(real) if cfg!(unix) => real,
        _ => normal_path(new),
    }
}

/// The `cwd` that Pi had in the old folder. The user may have typed a path that goes through a symbolic link.
fn as_pi_has_stored(typed: PathBuf, new: &Path, files: &[FileWithHeader]) -> PathBuf {
    if !cfg!(unix) || cwds(files).any(|cwd| cwd.starts_with(&typed)) {
        return typed;
    }
    match with_real_parent(&typed) {
        Some(real) if real != new => real,
        _ => typed,
    }
}

/// The old folder is gone, so only the links above it can be followed.
fn with_real_parent(path: &Path) -> Option<PathBuf> {
    let parent = path.parent()?.canonicalize().ok()?;
    Some(parent.join(path.file_name()?))
}

/// The project's old and new folder, each as Pi stores it.
struct ProjectRename<'e> {
    environment: &'e Environment,
    old: PathBuf,
    new: PathBuf,
}

impl ProjectRename<'_> {
    /// Fails if a session that has been moved would look as if it had not, so that a second run would move it again.
    fn require_repeatable(&self, files: &[FileWithHeader]) -> Result<()> {
        if self.new.starts_with(&self.old) {
            // Here `new_cwd` can tell which sessions have been moved.
            return Ok(());
        }
        for cwd in cwds(files) {
            if rebase(cwd, &self.old, &self.new).is_some_and(|moved| moved.starts_with(&self.old)) {
                return Err(StoreError::MoveLeadsBack { old: self.old.clone() }.into());
            }
        }
        Ok(())
    }

    /// The plan for a session by itself, without regard to its parent or to what is in its way.
    fn new_cwd_and_folder(&self, file: &FileWithHeader) -> Relocation {
        let mut session = Relocation { path: file.path.clone(), ..Relocation::default() };
        let Some(header) = &file.header else { return session };
        let cwd = Path::new(&header.cwd);
        let new_cwd = self.new_cwd(cwd);
        session.to = self.new_path(&file.path, cwd, new_cwd.as_deref());
        session.cwd = new_cwd.map(|cwd| cwd.to_string_lossy().into_owned());
        session
    }

    /// `None` for a session of another project, and for one whose header has been rewritten already.
    fn new_cwd(&self, cwd: &Path) -> Option<PathBuf> {
        if self.new.starts_with(&self.old) && cwd.starts_with(&self.new) {
            return None;
        }
        rebase(cwd, &self.old, &self.new)
    }

    /// `None` if the file stays. A folder that is not named after a project is the user's own, and keeps its files.
    fn new_path(&self, path: &Path, cwd: &Path, new_cwd: Option<&Path>) -> Option<PathBuf> {
        let own_folder = folder_name_of(path);
        let is_in_old_folder = if new_cwd.is_some() {
            let is_named_by_pi = own_folder.starts_with("--") && own_folder.ends_with("--");
            is_named_by_pi || own_folder == self.folder_name(cwd, own_folder)
        } else {
            // An interrupted run may have rewritten the header and not yet moved the file.
            let old_cwd = rebase(cwd, &self.new, &self.old)?;
            own_folder == self.folder_name(&old_cwd, own_folder)
        };
        let new_folder = self.folder_name(new_cwd.unwrap_or(cwd), own_folder);
        if !is_in_old_folder || new_folder == own_folder {
            return None;
        }
        Some(path.parent()?.with_file_name(new_folder).join(path.file_name()?))
    }

    /// The name of the session folder for `cwd`, in the same style as the name `like`.
    fn folder_name(&self, cwd: &Path, like: &str) -> String {
        if !like.starts_with("--")
            && let Some(short) = dialect::shortened_cwd(cwd, &self.environment.home, &self.environment.temp)
        {
            return flatten(&short);
        }
        project_folder_name(cwd)
    }

    /// Whether a file with no header lies among the project's sessions, and does not move as a side file of one.
    fn leaves_behind(&self, path: &Path, destinations: &Destinations) -> bool {
        let is_in_old_folder = folder_name_of(path) == project_folder_name(&self.old)
            || path.parent().is_some_and(|folder| destinations.old_folders.contains(folder));
        is_in_old_folder && !destinations.by_real_path.contains_key(&real_path(path))
    }

    /// Where the session that this one was forked from will be, if that changes.
    fn new_parent(&self, header: &Header, destinations: &Destinations) -> Option<String> {
        let parent = Path::new(header.parent_session.as_ref()?);
        if !parent.is_absolute() {
            return None;
        }
        let new_parent = destinations.of(parent).or_else(|| self.carried_with_project(parent))?;
        Some(new_parent.to_string_lossy().into_owned())
    }

    /// A session that was kept inside the project's folder has moved with it.
    fn carried_with_project(&self, session: &Path) -> Option<PathBuf> {
        let moved = rebase(session, &self.old, &self.new)?;
        if moved.exists() && !session.exists() { Some(moved) } else { None }
    }
}

/// Where each session and side file that moves will be.
#[derive(Default)]
struct Destinations {
    by_real_path: HashMap<PathBuf, PathBuf>,
    old_folders: OldFolders,
}

impl Destinations {
    /// Collects the moves of `sessions`. One that has a file in its way gets an error, and none of its files moves.
    fn check(sessions: &mut [Relocation]) -> Destinations {
        let mut destinations = Destinations::default();
        for session in sessions {
            let Some(to) = &session.to else { continue };
            let moves = destinations.old_folders.file_moves(&session.path, to);
            if let Some(blocked) = moves.iter().find(|file| edit::is_in_the_way(&file.from, &file.to)) {
                session.error = Some(EditError::AlreadyExists { path: blocked.to.clone() }.into());
                continue;
            }
            for file in moves {
                destinations.by_real_path.insert(real_path(&file.from), file.to);
            }
        }
        destinations
    }

    /// Where `path` will be, if it moves or lies in a folder that does.
    fn of(&self, path: &Path) -> Option<PathBuf> {
        let path = real_path(path);
        for from in path.ancestors() {
            if let Some(to) = self.by_real_path.get(from) {
                return rebase(&path, from, to);
            }
        }
        None
    }
}

fn folder_name_of(file: &Path) -> &str {
    let name = file.parent().and_then(Path::file_name);
    name.and_then(|name| name.to_str()).unwrap_or_default()
}
