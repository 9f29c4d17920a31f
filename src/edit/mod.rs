//! Everything that writes a file. Commands plan their changes as data, and one writer carries them out.

mod backup;
mod export;
mod journal;
mod translate;
mod writer;

pub use backup::{Undone, undo};
pub use export::{Export, convert, fork};
pub(crate) use journal::Journal;
pub use writer::{Replaced, abandon_writes, create_private_folder, replace, write_new};
