//! Takes out line breaks that were put into entries.
//!
//! Pi writes no raw line break inside an entry, and one that is there now has one of two meanings:
//!
//! ```text
//! {"type":"mess⏎age",…         It was added, and must be taken out.
//! …"text":"Dear Ann,⏎How are…  It may be a `\n` of the text that some tool has unescaped, and must then be kept.
//! ```
//!
//! If the file was wrapped at a fixed width, as by `fold` or a mail program, the breaks at that width were all added,
//! wherever they fall: see [`wrapping`]. Otherwise each break is judged by where it falls: see [`stray`].

mod joiner;
mod rows;
mod stray;
mod wrapping;

use std::ops::Range;

use crate::read::lines::Lines;
use rows::RowTexts;
use wrapping::Wrapping;

/// Rows that were one line.
pub(crate) struct RejoinedLine {
    pub rows: Range<usize>,
    /// Without its line feed. In a wrapped file it may still be damaged in another way.
    pub line: Vec<u8>,
}

/// What [`rejoin`] found.
pub(crate) struct Rejoining {
    /// In file order.
    pub lines: Vec<RejoinedLine>,
    /// The width at which the file was wrapped, if it was.
    pub width: Option<usize>,
}

/// Finds the rows to put together again.
///
/// An entry whose breaks may all belong to its text is left to [`super::split()`], which escapes them.
pub(crate) fn rejoin(lines: &Lines) -> Rejoining {
    let rows = RowTexts::new(lines);
    match Wrapping::detect(rows) {
        Some(wrapping) => Rejoining { lines: wrapping.unwrap_all(rows), width: Some(wrapping.width) },
        None => Rejoining { lines: stray::remove_all(rows), width: None },
    }
}
