//! What the commands show, as data. Nothing here writes, or knows about colour or the width of the screen.
//!
//! A type that derives `Serialize` is part of a command's JSON output, so the names and the order of its fields are
//! public. A view of something that can be huge, such as a transcript, borrows the session and gives out one entry
//! at a time.

pub mod context;
pub mod diff;
pub mod doctor;
pub mod entry;
pub mod explain;
pub mod export;
pub mod files;
pub mod findings;
pub mod hunk;
pub mod inspect;
pub mod ls;
pub mod relocate;
pub mod repair;
pub mod replay;
pub mod search;
pub mod slim;
pub mod stats;
pub mod transcript;
pub mod tree;
pub mod validate;

/// Stands in a table for a figure that does not apply.
pub const NO_FIGURE: &str = "–";

/// Whether long text is shortened. `--full` chooses.
#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    Short,
    Full,
}
