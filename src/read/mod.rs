//! Bytes to lines to one small row per line, in parallel. Only this module knows dialect spellings.

mod abridge;
pub(crate) mod dialect;
mod facts;
pub(crate) mod ledger;
pub(crate) mod lines;
mod map;
pub(crate) mod row;
pub(crate) mod salvage;
pub(crate) mod scan;
pub(crate) mod source;
pub(crate) mod table;
mod tape;

pub use map::{a_mapped_file_shrank, survive_truncation};

/// Node cannot hold a longer string, so Pi can neither write nor read a longer line.
pub(crate) const MAX_LINE_BYTES: usize = 512 << 20;
pub(crate) const MAX_LINES: usize = 20_000_000;
pub(crate) const MAX_UNPACKED_BYTES: u64 = 2 << 30;
pub(crate) const MAX_PIPED_BYTES: u64 = 16 << 30;

pub(crate) fn line_limit() -> String {
    format!("a line may be {} MiB long", MAX_LINE_BYTES >> 20)
}
