//! The reasons for which an operation could not run.

mod config;
mod edit;
mod key;
mod reference;
mod repair;
mod replay;
mod store;

use std::io;
use std::path::{Path, PathBuf};

pub use config::ConfigError;
pub use edit::{EditError, ResultFault};
pub use key::{KeyError, UnusableValue};
pub use reference::{Match, ReferenceError};
pub use repair::RepairError;
pub use replay::ReplayError;
pub use store::{IdMatch, StoreError};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation could not run. Damage in a session is a finding, not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        /// What was tried, as a verb.
        action: &'static str,
        /// The file that it was tried on.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The input is past one of the limits in `docs/limits.md`.
    #[error("{} is over a limit: {limit}", path.display())]
    OverLimit {
        /// The input.
        path: PathBuf,
        /// The limit that it is past.
        limit: String,
    },
    /// The file is in good order, but is not a session that pisess reads.
    #[error("{} is {what}", path.display())]
    NotASession {
        /// The file.
        path: PathBuf,
        /// What it is instead.
        what: String,
    },
    /// Another program wrote to the file at the wrong moment. Nothing was changed.
    #[error("{} changed while it was in use; close the program that writes it and try again", .0.display())]
    Changed(PathBuf),
    /// The settings cannot be read, or do not lead to a model.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// There is no key or header that can be sent.
    #[error(transparent)]
    Key(#[from] KeyError),
    /// A reference names no single entry.
    #[error(transparent)]
    Reference(#[from] ReferenceError),
    /// A session cannot be mended as was asked.
    #[error(transparent)]
    Repair(#[from] RepairError),
    /// A session could not be written, restored, forked or slimmed.
    #[error(transparent)]
    Edit(#[from] EditError),
    /// Sessions could not be found, searched or moved.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A replay cannot start.
    #[error(transparent)]
    Replay(#[from] ReplayError),
}

/// Adds the action and the path to an I/O error.
pub(crate) trait During<T> {
    fn during(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> During<T> for io::Result<T> {
    fn during(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { action, path: path.to_owned(), cause })
    }
}
