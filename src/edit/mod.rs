//! Everything that writes a file. Commands plan their changes as data, and one writer carries them out.

mod backup;
mod export;
mod journal;
mod slim;
mod translate;
mod writer;

pub use backup::{Undone, undo};
pub use export::{Export, convert, fork};
pub(crate) use journal::Journal;
pub use slim::{Saving, Slim, SlimOptions, slim};
pub use writer::{Replaced, abandon_writes, create_private_folder, replace, write_new};
pub(crate) use writer::{is_in_the_way, move_new};
