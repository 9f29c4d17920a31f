//! Everything that writes a file. Commands plan their changes as data, and one writer carries them out.

mod backup;
mod beside;
mod export;
mod folders;
mod journal;
mod proof;
mod slim;
mod translate;
mod writer;

pub use backup::{Undone, undo};
pub(crate) use beside::Listing;
pub use export::{Export, convert, fork};
pub use folders::create_private_folder;
pub(crate) use folders::{is_in_the_way, move_new};
pub(crate) use journal::Journal;
pub use slim::{Saving, Slim, SlimOptions, slim};
pub use writer::{Replaced, abandon_writes, replace, write_new};
