//! Re-homing a renamed project's sessions.
//!
//! Every header is rewritten before any file is moved, and side files move before their session.
//! So whatever is left after an interruption can be seen in the files, and a second run finishes it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use super::scope::whole_path;
use super::{find, project_folder_name};
use crate::edit;
use crate::error::{During, Result, refuse};
use crate::read::dialect::Reach;
use crate::session::patch::Patch;
use crate::session::{Header, Session};
use crate::words::{serialize_optional_path, serialize_path};

/// What is to be done to one session.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Relocation {
    /// Where it is.
    #[serde(serialize_with = "serialize_path")]
    pub path: PathBuf,
    /// Where it goes, if it moves.
    #[serde(serialize_with = "serialize_optional_path")]
    pub to: Option<PathBuf>,
    /// Its new `cwd`, if that changes.
    pub cwd: Option<String>,
    /// Its new `parentSession`, if that changes.
    pub parent_session: Option<String>,
    /// Why it is left as it is, or was not finished.
    pub error: Option<String>,
}

/// The move of a project from one folder to another.
pub struct Move {
    /// Where the project was.
    pub old: PathBuf,
    /// Where it is now.
    pub new: PathBuf,
    /// The sessions that it touches.
    pub sessions: Vec<Relocation>,
    /// How many sessions of the new folder need nothing.
    pub settled: usize,
}

fn rebased(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(to.join(path.strip_prefix(from).ok()?).components().collect())
}

fn folder_name_of(file: &Path) -> &str {
    file.parent().and_then(Path::file_name).and_then(|name| name.to_str()).unwrap_or_default()
}

/// The name of a project's folder, in the style of `like`. oh-my-pi leaves out the home or temporary folder.
fn folder_for(cwd: &Path, like: &str) -> String {
    let bases = [(std::env::home_dir().unwrap_or_default(), "-"), (std::env::temp_dir(), "-tmp-")];
    let short =
        bases.iter().find_map(|(base, mark)| Some(format!("{mark}{}", cwd.strip_prefix(base).ok()?.to_string_lossy())));
    short
        .filter(|_| !like.starts_with("--"))
        .map_or_else(|| project_folder_name(cwd), |name| name.replace(['/', '\\', ':'], "-"))
}

impl Move {
    /// Looks through the sessions in `folder`. Nothing is written.
    pub fn plan(folder: &Path, old: &Path, new: &Path) -> Result<Move> {
        let (old, new) =
            (whole_path(old), new.canonicalize().ok().filter(|_| cfg!(unix)).unwrap_or_else(|| whole_path(new)));
        if old == new || new.to_str().is_none() {
            refuse!("the new folder must differ from the old one, and have a name in UTF-8");
        }
        let folder = whole_path(folder);
        folder.read_dir().during("read", &folder)?;
        let files: Vec<_> = find(&[folder]).into_par_iter().map(|file| (Header::read(&file.path), file.path)).collect();
        let cwds = || files.iter().filter_map(|(header, _)| Some(Path::new(&header.as_ref()?.cwd)));
        // Pi stores a real path, and the user may have typed one that goes through a link.
        let real_old =
            old.parent().zip(old.file_name()).and_then(|(above, name)| Some(above.canonicalize().ok()?.join(name)));
        let old = real_old
            .filter(|real| *real != new && cfg!(unix) && !cwds().any(|cwd| cwd.starts_with(&old)))
            .unwrap_or(old);
        if !new.starts_with(&old) && cwds().filter_map(|cwd| rebased(cwd, &old, &new)).any(|cwd| cwd.starts_with(&old))
        {
            refuse!(
                "some sessions would end up inside {} again; move them in two steps, by way of another name",
                old.display()
            );
        }
        let mut plan = Move { old, new, sessions: Vec::new(), settled: 0 };
        let mut all: Vec<Relocation> =
            files.iter().map(|(header, path)| plan.relocation(path, header.as_ref())).collect();
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let (mut folders, mut moved) = (Folders::default(), HashMap::new());
        for session in &mut all {
            let Some(to) = &session.to else { continue };
            let moves = folders.moves_for(&session.path, to);
            match moves.iter().find(|(from, to)| edit::is_in_the_way(from, to)) {
                Some((_, taken)) => {
                    session.error = Some(format!("{} already exists, and is never overwritten", taken.display()))
                }
                None => moved.extend(moves.into_iter().map(|(from, to)| (real(&from), to))),
            }
        }
        for (session, (header, path)) in all.iter_mut().zip(&files) {
            let Some(header) = header else {
                let is_left_behind = folder_name_of(path) == project_folder_name(&plan.old)
                    || path.parent().is_some_and(|folder| folders.0.contains_key(folder));
                let why = "it is an archive, or its header cannot be read; `pisess validate` says which";
                session.error = (is_left_behind && !moved.contains_key(&real(path))).then(|| why.to_owned());
                continue;
            };
            let parent = header.parent_session.as_deref().map(Path::new).filter(|parent| parent.is_absolute());
            let moving =
                |parent: PathBuf| parent.ancestors().find_map(|above| rebased(&parent, above, moved.get(above)?));
            // Sessions that are kept inside the project have moved with it.
            let carried =
                |parent: &Path| rebased(parent, &plan.old, &plan.new).filter(|now| now.exists() && !parent.exists());
            let now = parent.and_then(|parent| moving(real(parent)).or_else(|| carried(parent)));
            session.parent_session = now.map(|now| now.to_string_lossy().into_owned());
            plan.settled += usize::from(Path::new(&header.cwd).starts_with(&plan.new) && session.to.is_none());
        }
        all.retain(|session| {
            session.to.is_some() || session.cwd.is_some() || session.parent_session.is_some() || session.error.is_some()
        });
        Ok(Move { sessions: all, ..plan })
    }

    fn relocation(&self, path: &Path, header: Option<&Header>) -> Relocation {
        let mut session = Relocation { path: path.to_owned(), ..Relocation::default() };
        let (own_folder, old, new) = (folder_name_of(path), &self.old, &self.new);
        let Some(header) = header else { return session };
        let cwd = Path::new(&header.cwd);
        let renamed = rebased(cwd, old, new).filter(|_| !(new.starts_with(old) && cwd.starts_with(new)));
        // A folder that is not named after a project is the user's own, and its files stay in it.
        let is_in_old_folder = match &renamed {
            Some(_) => {
                (own_folder.starts_with("--") && own_folder.ends_with("--"))
                    || own_folder == folder_for(cwd, own_folder)
            }
            None => rebased(cwd, new, old).is_some_and(|before| own_folder == folder_for(&before, own_folder)),
        };
        let new_folder = folder_for(renamed.as_deref().unwrap_or(cwd), own_folder);
        if is_in_old_folder && new_folder != own_folder {
            session.to =
                path.parent().zip(path.file_name()).map(|(folder, name)| folder.with_file_name(new_folder).join(name));
        }
        session.cwd = renamed.map(|cwd| cwd.to_string_lossy().into_owned());
        session
    }

    /// Carries out the plan. A session that fails gets its `error`, and does not stop the rest.
    pub fn run(&mut self, progress: &(dyn Fn() + Sync)) {
        self.sessions.par_iter_mut().filter(|session| session.error.is_none()).for_each(|session| {
            session.error = session.rewrite_header().err().map(|error| error.to_string());
            progress();
        });
        let mut folders = Folders::default();
        for session in self.sessions.iter_mut().filter(|session| session.error.is_none()) {
            let moves = session.to.as_ref().map(|to| folders.moves_for(&session.path, to)).unwrap_or_default();
            session.error =
                moves.iter().try_for_each(|(from, to)| edit::move_new(from, to)).err().map(|error| error.to_string());
        }
        folders.0.keys().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

impl Relocation {
    fn rewrite_header(&self) -> Result<()> {
        if self.cwd.is_none() && self.parent_session.is_none() {
            return Ok(());
        }
        let session = Session::open(&self.path)?;
        let Some(row) = session.header_row().filter(|_| session.dialect_traits().editing.reach >= Reach::Structure)
        else {
            refuse!("pisess does not rewrite the header of a {} file", session.dialect());
        };
        let mut patch = Patch::new(&session);
        patch.edit(row, |header| {
            let parent_key = if header["branchedFrom"].is_string() { "branchedFrom" } else { "parentSession" };
            for (key, value) in [("cwd", &self.cwd), (parent_key, &self.parent_session)] {
                value.iter().for_each(|value| header[key] = value.as_str().into());
            }
        });
        edit::replace(&patch.apply()?).map(drop)
    }
}

/// The names in each folder that a session leaves, read once.
#[derive(Default)]
struct Folders(HashMap<PathBuf, edit::Listing>);

impl Folders {
    /// From and to: for each side file, which is named as the session is up to its ending, and then for the session.
    fn moves_for(&mut self, path: &Path, to: &Path) -> Vec<(PathBuf, PathBuf)> {
        let folder = path.parent().unwrap_or(path).to_owned();
        let names = self.0.entry(folder).or_insert_with_key(|folder| edit::Listing::of(folder).unwrap_or_default());
        let is_side_file = |ending: &str| {
            ending.is_empty()
                || ending.starts_with(".jsonl.")
                || (ending.starts_with('.') && !ending.contains(".jsonl"))
        };
        let (stem, mut moves) = (path.file_stem().unwrap_or_default().to_string_lossy(), Vec::new());
        for start in [stem.to_string(), format!(".{stem}")] {
            moves.extend(
                names
                    .starting_with(start.as_ref())
                    .filter(|(_, ending)| is_side_file(ending))
                    .map(|(name, _)| (path.with_file_name(name), to.with_file_name(name))),
            );
        }
        moves.push((path.to_owned(), to.to_owned()));
        moves
    }
}
