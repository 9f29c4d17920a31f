//! Bytes to lines to one small row for each line, in parallel.
//!
//! [`source`] gets the text, [`scan`] shares its lines out among the cores, [`parser`] parses each, and [`facts`] makes
//! its row. [`dialect`] then works out which program wrote the file. [`salvage`] reads what did not parse.

mod abridge;
pub(crate) mod dialect;
mod facts;
pub(crate) mod index;
pub(crate) mod ledger;
pub(crate) mod lines;
mod map;
pub(crate) mod parser;
pub(crate) mod row;
pub(crate) mod salvage;
pub(crate) mod scan;
pub(crate) mod source;
pub(crate) mod table;
mod tape;

pub(crate) use facts::{REPAIRED_MARK, RESUME_MARK};
pub use map::{a_mapped_file_shrank, survive_truncation};

/// Node cannot hold a longer string, so Pi can neither write nor read a longer line.
pub(crate) const MAX_LINE_BYTES: usize = 512 << 20;
pub(crate) const MAX_LINES: usize = 20_000_000;
pub(crate) const MAX_UNPACKED_BYTES: u64 = 2 << 30;
pub(crate) const MAX_PIPED_BYTES: u64 = 16 << 30;

pub(crate) fn line_limit() -> String {
    format!("a line may be {} MiB long", MAX_LINE_BYTES >> 20)
}
