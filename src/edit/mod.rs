//! Everything that writes a file. Commands plan their changes as data, and one writer carries them out.

mod backup;
mod writer;

pub use backup::{Undone, undo};
pub use writer::{Replaced, abandon_writes, replace, write_new};
