//! Finding many sessions, and working through them on every core.

mod find;
mod listing;
mod relocate;
mod scope;
mod search;
mod sieve;
mod stats;

use std::path::PathBuf;

use rayon::prelude::*;

pub use find::{Found, continued_session, find, project_folder_name, session_by_id};

pub use listing::{Listing, nest_forks};
pub use relocate::{Move, Relocation};
pub use scope::Scope;
pub use search::{Hit, Hits, Query, Search};
pub use stats::{Group, Grouping, Spending, Stats};

use crate::error::{Error, Result};
use crate::read::source::Source;
use crate::session::{ReadOptions, Session};

/// What came of one file.
pub enum Visit<T> {
    /// The work was done.
    Done(T),
    /// It was met in a folder, and is well-formed JSONL of another kind. The text says which.
    Skipped(String),
    /// It could not be read.
    Failed(Error),
}

/// Does `work` for each file, in parallel. One that fails does not stop the rest.
pub fn visit<T: Send>(files: Vec<Found>, work: impl Fn(&Found) -> Result<T> + Sync) -> Vec<(PathBuf, Visit<T>)> {
    let visit = |mut file: Found| {
        let outcome = match file.fault.take().map_or_else(|| work(&file), Err) {
            Ok(done) => Visit::Done(done),
            Err(Error::NotASession { what, .. }) if !file.is_named => Visit::Skipped(what),
            Err(error) => Visit::Failed(error),
        };
        (file.path, outcome)
    };
    // Sizes vary widely, so each file is its own task.
    files.into_par_iter().with_max_len(1).map(visit).collect()
}

impl Found {
    /// Opens the file; the name `-` is standard input.
    pub fn open(&self, options: ReadOptions) -> Result<Session> {
        Session::read(self.source()?, options)
    }

    pub(crate) fn source(&self) -> Result<Source> {
        if self.path.as_os_str() == "-" {
            Source::from_reader(&self.path, std::io::stdin())
        } else {
            Source::open(&self.path)
        }
    }
}
