//! Why a repair cannot be planned.

use std::path::PathBuf;

/// Why a session cannot be mended as was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RepairError {
    /// Nothing that can be used is left in the file.
    #[error("{}: {why}", path.display())]
    Unsalvageable {
        /// The session.
        path: PathBuf,
        /// The message of the finding that says so.
        why: String,
    },
    /// A choice would change entries that pisess leaves to the program that wrote them.
    #[error("pisess does not edit the entries of a {dialect} file")]
    EntriesNotEditable {
        /// The file's dialect.
        dialect: &'static str,
    },
    /// Another leaf was chosen in a file to which pisess appends nothing.
    #[error("pisess does not move the leaf of a {dialect} file")]
    LeafNotMovable {
        /// The file's dialect.
        dialect: &'static str,
    },
    /// The chosen parent is a descendant of the entry.
    #[error("{id} cannot go under {parent_id}, which would make it its own ancestor")]
    OwnAncestor {
        /// The entry.
        id: String,
        /// The parent that was chosen for it.
        parent_id: String,
    },
    /// The entry to leave out is not sent in any case.
    #[error("{id} is not a message that the model receives on the active branch")]
    NotSent {
        /// The entry.
        id: String,
    },
    /// The dialect has no `context_edit`, and the entry cannot be changed where it is.
    #[error("a {dialect} file cannot leave out {id} on one branch alone")]
    CannotOmitOnOneBranch {
        /// The file's dialect.
        dialect: &'static str,
        /// The entry.
        id: String,
    },
    /// Two fixes undo each other. This is a bug in pisess.
    #[error("the fixes for {} do not settle, so none is made; please report this", path.display())]
    FixesDoNotSettle {
        /// The session.
        path: PathBuf,
    },
}
