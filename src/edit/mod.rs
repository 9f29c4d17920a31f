//! Everything that writes a file, and the plans for new and smaller sessions.
//!
//! A command works out its result in memory, as a [`Session`](crate::Session). [`replace`] puts that in the place of
//! the file that it came from and keeps a backup, which [`undo()`] restores. [`write_new`] gives it a file of its own.
//! A [`Writer`] replaces or restores many sessions in one run.

mod attributes;
mod backup;
mod beside;
mod export;
mod folders;
mod journal;
mod lock;
mod new_file;
mod proof;
mod provisional;
mod slim;
mod translate;
mod undo;
mod writer;

pub(crate) use beside::FolderListing;
pub use export::{Export, convert, fork};
pub use folders::create_private_folder;
pub(crate) use folders::{is_in_the_way, move_new, rebase};
pub(crate) use journal::Journal;
pub(crate) use new_file::is_taken;
pub use provisional::abandon_writes;
pub use slim::{Saving, SavingKind, Slim, SlimOptions, slim};
pub use undo::{Undone, undo};
pub use writer::{Replaced, Writer, replace, write_new};
