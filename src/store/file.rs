//! A file that may be a session, and doing the same work for many such files.

use std::io::Read;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::read::source::Source;
use crate::session::{ReadOptions, Session};

/// A file that may be a session.
pub struct Found {
    /// Where it is.
    pub path: PathBuf,
    /// Its size in bytes, or 0 if that is not known.
    pub size: u64,
    /// Whether the user named it, and not a folder above it.
    pub is_named: bool,
    /// Why the walk through its folder could not look at it.
    walk_error: Option<Error>,
    /// What is read in place of the file at `path`.
    stream: Option<Mutex<Box<dyn Read + Send>>>,
}

impl Found {
    /// A file that the user named.
    pub fn named(path: PathBuf) -> Found {
        let mut file = Found { is_named: true, ..Found::in_folder(path) };
        file.measure();
        file
    }

    /// A file that was met in a folder. It has no size until it is measured.
    pub(super) fn in_folder(path: PathBuf) -> Found {
        Found { path, size: 0, is_named: false, walk_error: None, stream: None }
    }

    /// Something in a folder that could not be read.
    pub(super) fn unreadable(path: PathBuf, cause: std::io::Error) -> Found {
        let error = Error::Io { action: "read", path: path.clone(), cause };
        Found { walk_error: Some(error), ..Found::in_folder(path) }
    }

    pub(super) fn measure(&mut self) {
        self.size = self.path.metadata().map_or(0, |metadata| metadata.len());
    }

    /// Takes the session's text from `stream`, such as a pipe. The path is then only its name in messages.
    pub fn read_from(&mut self, stream: impl Read + Send + 'static) {
        self.stream = Some(Mutex::new(Box::new(stream)));
    }

    /// Reads the session.
    pub fn open(&self, options: ReadOptions) -> Result<Session> {
        Session::read(self.source()?, options)
    }

    pub(super) fn source(&self) -> Result<Source> {
        let Some(stream) = &self.stream else { return Source::open(&self.path) };
        let mut stream = stream.lock().unwrap_or_else(PoisonError::into_inner);
        Source::from_reader(&self.path, &mut *stream)
    }
}

/// What came of one file.
pub enum Visit<T> {
    /// The work was done.
    Done(T),
    /// It was met in a folder, and is well-formed JSONL of another kind. The text says which.
    Skipped(String),
    /// It could not be read, or the work failed.
    Failed(Error),
}

/// Does `work` for each file, in parallel, and returns the outcomes in order. One that fails does not stop the rest.
pub fn visit<T: Send>(files: Vec<Found>, work: impl Fn(&Found) -> Result<T> + Sync) -> Vec<(PathBuf, Visit<T>)> {
    // Sizes vary widely, so each file is its own task.
    files.into_par_iter().with_max_len(1).map(|file| visit_one(file, &work)).collect()
}

fn visit_one<T>(file: Found, work: impl Fn(&Found) -> Result<T>) -> (PathBuf, Visit<T>) {
    if let Some(error) = file.walk_error {
        return (file.path, Visit::Failed(error));
    }
    let outcome = match work(&file) {
        Ok(done) => Visit::Done(done),
        Err(Error::NotASession { what, .. }) if !file.is_named => Visit::Skipped(what),
        Err(error) => Visit::Failed(error),
    };
    (file.path, outcome)
}
