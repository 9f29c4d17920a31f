//! Why a session could not be written, restored, forked or slimmed.

use std::path::PathBuf;

/// Why something in [`crate::edit`] was refused. No session has been changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EditError {
    /// The session was not read from a plain file, so there is none to replace.
    #[error("{} is a pipe or an archive, and cannot be changed in place", path.display())]
    NotAPlainFile {
        /// The session.
        path: PathBuf,
    },
    /// The name for a new file is taken.
    #[error("{} already exists, and is never overwritten", path.display())]
    AlreadyExists {
        /// The file that is in the way.
        path: PathBuf,
    },
    /// Another program holds the session's lock.
    #[error("another pisess is changing {}; try again when it has finished", path.display())]
    Locked {
        /// The session.
        path: PathBuf,
    },
    /// The file that was written failed its check. This is a bug in pisess.
    #[error("the result for {} {fault}, so it was not kept; please report this", path.display())]
    BadResult {
        /// The session that the result was made from.
        path: PathBuf,
        /// What was wrong with the result.
        fault: ResultFault,
    },
    /// There is nothing to undo.
    #[error("{} has no backup to go back to", path.display())]
    NoBackup {
        /// The session.
        path: PathBuf,
    },
    /// The newest backup has been written to.
    #[error(
        "{} has changed through another hard link since it was made, so it is no longer the original. \
         Nothing was restored; if you want it as it is now, copy it over the session",
        backup.display()
    )]
    BackupChanged {
        /// The backup.
        backup: PathBuf,
    },
    /// The file that a replay appends to has an error.
    #[error("{} is damaged (line {line}: {problem})", path.display())]
    DamagedJournal {
        /// The file.
        path: PathBuf,
        /// The line of its first error.
        line: u32,
        /// What is wrong there.
        problem: String,
    },
    /// The session has no active leaf.
    #[error("{} has no entry to fork from", path.display())]
    NothingToFork {
        /// The session.
        path: PathBuf,
    },
    /// What the entries of this dialect hold is left to the program that writes them.
    #[error("pisess does not shrink {}, a {dialect} file", path.display())]
    CannotSlimDialect {
        /// The session.
        path: PathBuf,
        /// The name of its dialect.
        dialect: &'static str,
    },
    /// The session's structure is damaged, so it is not known what its contexts use.
    #[error("{} is damaged (line {line}: {problem})", path.display())]
    CannotSlimDamaged {
        /// The session.
        path: PathBuf,
        /// The line of its first such error.
        line: u32,
        /// What is wrong there.
        problem: String,
    },
}

/// What was wrong with a file that had just been written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ResultFault {
    /// It is not read as a session.
    #[error("would have too little left to be a session")]
    NotASession,
    /// It has another number of entries, or another active leaf.
    #[error("does not read back as it was planned")]
    NotAsPlanned,
    /// It has a kind of damage that its source lacks.
    #[error("would be damaged (line {line}: {problem})")]
    Damaged {
        /// The line of the damage.
        line: u32,
        /// What is wrong there.
        problem: String,
    },
}
