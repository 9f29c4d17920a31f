//! What became of the files that a command was given.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use serde::Serialize;

/// The files of a command that takes many, each with the result of the work on it or the reason for having none.
pub struct Visited<T> {
    pub done: Vec<(PathBuf, T)>,
    pub passed_over: PassedOver,
}

impl<T> Visited<T> {
    pub fn results(&self) -> impl Iterator<Item = &T> {
        self.done.iter().map(|(_, result)| result)
    }
}

#[derive(Serialize)]
pub struct PassedOver {
    /// Files in a folder that turned out not to be sessions.
    pub skipped: Vec<PassedFile>,
    pub unreadable: Vec<PassedFile>,
}

#[derive(Serialize)]
pub struct PassedFile {
    pub path: String,
    pub message: String,
}

/// Whether the user named exactly one file. A report on several leaves out the dull ones and ends with a total.
#[derive(Clone, Copy, PartialEq)]
pub enum Selection {
    OneFile,
    Several,
}

/// Where a changed session went. Both are `None` if nothing was written.
#[derive(Default)]
pub struct Saved {
    /// The original, after the session was replaced.
    pub backup: Option<PathBuf>,
    /// The new file, after the session was left as it is.
    pub output: Option<PathBuf>,
}

/// The paths that a command which rewrites files lists for each of them.
#[derive(Serialize)]
pub struct SavedJson<'a> {
    path: Cow<'a, str>,
    backup: Option<Cow<'a, str>>,
    output: Option<Cow<'a, str>>,
}

impl<'a> SavedJson<'a> {
    pub fn new(path: &'a Path, saved: &'a Saved) -> SavedJson<'a> {
        SavedJson {
            path: path.to_string_lossy(),
            backup: saved.backup.as_deref().map(Path::to_string_lossy),
            output: saved.output.as_deref().map(Path::to_string_lossy),
        }
    }

    /// For a file that got neither a backup nor a copy.
    pub fn path_only(path: &'a Path) -> SavedJson<'a> {
        SavedJson { path: path.to_string_lossy(), backup: None, output: None }
    }
}

/// What `repair` or `slim` did to its files, or would do in a dry run.
pub struct Rewritten<T> {
    pub files: Visited<T>,
    pub selection: Selection,
    pub dry_run: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RewrittenJson<'a, F> {
    dry_run: bool,
    files: Vec<F>,
    #[serde(flatten)]
    passed_over: &'a PassedOver,
}

impl<T> Rewritten<T> {
    /// The JSON of the whole run. `file_json` gives that of one file.
    pub fn json<'a, F: Serialize>(&'a self, file_json: impl Fn(&'a Path, &'a T) -> F) -> impl Serialize {
        let files = self.files.done.iter().map(|(path, file)| file_json(path, file)).collect();
        RewrittenJson { dry_run: self.dry_run, files, passed_over: &self.files.passed_over }
    }
}
