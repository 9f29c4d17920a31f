//! Why a replay cannot start.

use std::path::PathBuf;

/// Why a replay cannot start. A request that fails later is in the report, and is not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// The path is empty.
    #[error("{} has no entry to replay", path.display())]
    NoEntries {
        /// The session.
        path: PathBuf,
    },
    /// The entry to start from is on another branch, or comes after the end of the path.
    #[error("`{reference}` is not on the path that is replayed")]
    StartNotOnPath {
        /// What was asked for.
        reference: String,
    },
    /// In step mode, the chosen part of the path has no reply that can be asked for again.
    #[error("there is no recorded reply to replay there")]
    NoReplies,
    /// In a rerun, the chosen part of the path has no prompt.
    #[error("there is no prompt to send again there")]
    NoPrompts,
    /// The file that is to give the system prompt does not exist.
    #[error("there is no file {}", path.display())]
    NoSystemPromptFile {
        /// The file.
        path: PathBuf,
    },
    /// The file to write exists, and no replay of this recording wrote it.
    #[error("{} already exists, and is not a replay of this recording; name another file", path.display())]
    UnrelatedOutput {
        /// The file.
        path: PathBuf,
    },
    /// There is a limit on cost, and a model has no price.
    #[error("a limit on cost needs a price, and that of {model} is unknown")]
    UnknownPrice {
        /// The model, as `provider/model`.
        model: String,
    },
}
