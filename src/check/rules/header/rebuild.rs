//! Makes a header for a session that has lost its own, or a part of it.
//!
//! Each field comes from the first of these that has it:
//!
//! - The id: the old header, the file's name, or a hash of the first entry.
//! - The time: the old header, the file's name, or the first entry.
//! - The project folder: the old header, the sessions beside this one, or the current folder.

use std::path::{Path, PathBuf};

use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_128;

use crate::environment::Environment;
use crate::message::Entry;
use crate::session::{Header, Session, version_of_entries};
use crate::{json, time};

/// How many sessions are asked for a lost `cwd`, however many the folder has.
const MOST_NEIGHBOURS: usize = 50;

pub(super) struct RebuiltHeader {
    pub header: Entry,
    /// Its id or its folder had to be guessed.
    pub is_guess: bool,
}

impl RebuiltHeader {
    /// `known` has whichever fields of the old header survive.
    pub fn new(session: &Session, known: &Entry) -> RebuiltHeader {
        let stem = session.path().file_stem().unwrap_or_default().to_string_lossy();
        let file_name = FileNameClues::of(&stem);
        let real_id = known.id().or(file_name.id);
        let id = match real_id {
            Some(id) => id.to_owned(),
            None => invented_id(session),
        };
        let created = known.time().or(file_name.created).or_else(|| time_of_first_entry(session));
        let cwd = match known.cwd() {
            Some(cwd) => cwd.to_owned(),
            None => guess_cwd(session),
        };

        let version = version_of_entries(session.table());
        let mut header = Entry::header(version, &id, created.unwrap_or_default());
        header.set_cwd(&cwd);
        // A header of version 1 states none.
        if version == 1 {
            json::remove(header.json_mut(), "version");
        }
        // The other fields of the old header stay just as they were written.
        for (key, value) in json::fields(known.json()) {
            if !matches!(key.as_str(), "type" | "version" | "id") {
                header.json_mut()[key] = value.clone();
            }
        }
        RebuiltHeader { header, is_guess: real_id.is_none() || known.cwd().is_none() }
    }
}

/// What the name of a session's file says about it.
#[derive(Default)]
struct FileNameClues<'a> {
    id: Option<&'a str>,
    created: Option<i64>,
}

impl FileNameClues<'_> {
    /// Pi names a file `2026-01-31T09-15-00-000Z_<id>`. A name that is just a UUID is taken for the id too.
    fn of(stem: &str) -> FileNameClues<'_> {
        if let Some((when, id)) = stem.split_once("Z_")
            && let Ok(when) = jiff::civil::DateTime::strptime("%Y-%m-%dT%H-%M-%S-%3f", when)
            && let Some(created) = time::parse(&format!("{when}Z"))
        {
            FileNameClues { id: Some(id), created: Some(created) }
        } else if Uuid::try_parse(stem).is_ok() {
            FileNameClues { id: Some(stem), created: None }
        } else {
            FileNameClues::default()
        }
    }
}

/// A UUID that depends only on the first entry, so that a dry run and the real one agree.
fn invented_id(session: &Session) -> String {
    let first_entry = match session.entries().next() {
        Some(row) => session.lines().bytes(row),
        None => &[],
    };
    uuid::Builder::from_random_bytes(xxh3_128(first_entry).to_le_bytes()).into_uuid().to_string()
}

fn time_of_first_entry(session: &Session) -> Option<i64> {
    session.stored_entry(session.entries().next()?).time()
}

fn guess_cwd(session: &Session) -> String {
    match cwd_of_neighbours(session.path()) {
        Some(cwd) => cwd,
        None => Environment::current().unwrap_or_default().cwd.to_string_lossy().into_owned(),
    }
}

/// Pi keeps one folder for each project, so the sessions beside this one say which it is.
fn cwd_of_neighbours(path: &Path) -> Option<String> {
    let folder = std::path::absolute(path).ok()?.parent()?.read_dir().ok()?;
    let paths = folder.flatten().map(|file| file.path());
    let mut neighbours: Vec<PathBuf> =
        paths.filter(|path| path.extension() == Some("jsonl".as_ref())).take(MOST_NEIGHBOURS).collect();
    neighbours.sort();
    for neighbour in neighbours {
        if neighbour.is_file()
            && let Some(header) = Header::read(&neighbour)
            && !header.cwd.is_empty()
        {
            return Some(header.cwd);
        }
    }
    None
}
