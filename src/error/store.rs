//! Why sessions could not be found, searched or moved.

use std::fmt::Write;
use std::path::PathBuf;

/// How many of the sessions that an ambiguous id matches are named in the message.
const MOST_LISTED: usize = 10;

/// Why something in [`crate::store`] was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// No session has an id that starts so.
    #[error("there is no file `{id}`, and no session with that id in {}", folder.display())]
    UnknownId {
        /// What was asked for.
        id: String,
        /// Where it was looked for.
        folder: PathBuf,
    },
    /// Several sessions do.
    #[error("`{id}` matches {} sessions:{}", matches.len(), list(matches))]
    AmbiguousId {
        /// What was asked for.
        id: String,
        /// All the sessions that it matches.
        matches: Vec<IdMatch>,
    },
    /// Pi would have no session to continue.
    #[error("{} has no session for {}", folder.display(), cwd.display())]
    NoSessionForProject {
        /// The session folder.
        folder: PathBuf,
        /// The project.
        cwd: PathBuf,
    },
    /// There is nothing to search for.
    #[error("the pattern cannot be used: it is empty")]
    EmptyPattern,
    /// The pattern is not a regular expression, or is too large a one.
    #[error("the pattern cannot be used: {problem}")]
    BadPattern {
        /// What is wrong with it.
        problem: String,
    },
    /// A project's new folder is its old one, or has a name that a header cannot hold.
    #[error("the new folder must differ from the old one, and have a name in UTF-8")]
    UnusableNewFolder,
    /// Some sessions would still belong to the old folder after the move, so that a second run would move them again.
    #[error("some sessions would end up inside {} again; move them in two steps, by way of another name", old.display())]
    MoveLeadsBack {
        /// The old folder.
        old: PathBuf,
    },
    /// A file among a project's sessions cannot be moved with them.
    #[error("it is an archive, or its header cannot be read")]
    UnreadableHeader,
    /// The header of a session has to change, and its dialect does not allow that.
    #[error("pisess does not rewrite the header of a {dialect} file")]
    FixedHeader {
        /// The name of the dialect.
        dialect: &'static str,
    },
}

/// A session whose id starts with what was asked for.
#[derive(Debug)]
pub struct IdMatch {
    /// Its whole id.
    pub id: String,
    /// Its file.
    pub path: PathBuf,
}

fn list(matches: &[IdMatch]) -> String {
    let mut lines = String::new();
    for IdMatch { id, path } in matches.iter().take(MOST_LISTED) {
        let _ = write!(lines, "\n  {id}  {}", path.display());
    }
    lines
}
