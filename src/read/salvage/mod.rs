//! Finds the entries, and the remains of entries, in lines that did not parse.
//!
//! Pi skips such a line whole, however much of it is sound. Here it is split into [`Segment`]s. This line was torn by a
//! crash, after which Pi appended the next entry to it:
//!
//! ```text
//! {"type":"message","id":"a1","parentId":null,"mess{"type":"label","id":"b2","parentId":"a1",…}
//! └───────────── the start of an entry ───────────┘└────────────── a whole entry ─────────────┘
//! ```
//!
//! - [`breaks`] goes first, and takes out line breaks that were put into entries.
//! - [`mod@split`] then makes the segments. It follows each object with [`walk`], asks [`recognise`] whether the object
//!   is an entry, and has [`tokens`] try a line that is whole but is not quite JSON.
//! - [`start`] and [`end`] read one end of an entry whose other end is gone.
//!
//! All of this only reads bytes. `check::remains` decides which of the remains become entries again.

mod breaks;
mod cuts;
mod end;
mod end_view;
mod recognise;
mod split;
mod start;
mod syntax;
mod tokens;
mod walk;

use std::ops::Range;

pub(crate) use breaks::{RejoinedLine, rejoin};
pub(crate) use cuts::{trim_cut_end, trim_cut_start};
pub(crate) use end_view::{BlockEnd, EntryEnd, MessageEnd};
pub(crate) use split::{split, split_at_line_break};
pub(crate) use start::{CutPoint, EntryStart};

use crate::message::Entry;

/// A run of bytes in damaged text, and what it turned out to be.
#[derive(Debug)]
pub(crate) struct Segment {
    pub span: Range<usize>,
    pub kind: SegmentKind,
}

#[derive(Debug)]
pub(crate) enum SegmentKind {
    /// An entry or a header.
    Entry(RecoveredEntry),
    /// The start of an entry whose end is gone. [`EntryStart`] can read it in full.
    Start {
        /// Those of its top-level fields that are whole and small.
        fields: Entry,
        /// The bytes that are its own. The segment may also have junk around them.
        own: Range<usize>,
    },
    /// The end of an entry whose start is gone.
    End(EntryEnd),
    /// A place where bytes are lost: NULs, with whatever lies unreadable between them, or a line break that stands for
    /// lost bytes.
    Gap,
    /// Bytes that show no sign of an entry.
    Junk,
}

impl Segment {
    /// How its entry was recovered, if it is an entry.
    pub fn recovery(&self) -> Option<Recovery> {
        match &self.kind {
            SegmentKind::Entry(entry) => Some(entry.recovery),
            _ => None,
        }
    }

    /// Whether it is a part of an entry, or a gap where one was, as opposed to a whole entry or junk.
    pub fn is_fragment(&self) -> bool {
        matches!(self.kind, SegmentKind::Start { .. } | SegmentKind::End(_) | SegmentKind::Gap)
    }
}

/// An entry or a header that can go back into the file.
#[derive(Debug)]
pub(crate) struct RecoveredEntry {
    /// One line of JSON, without its line feed.
    pub line: Vec<u8>,
    pub recovery: Recovery,
}

/// What had to be done to an entry's own bytes to make it a line of JSON again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Recovery {
    /// Nothing. Only what lay around it was damaged.
    Intact,
    /// A control character or a backslash in a string was escaped.
    Escaped,
    /// Its lines were put together. Its strings may have been escaped too.
    Joined,
    /// A token in it was not JSON, and what it meant is a guess.
    Retokenised,
    /// Its closing brackets were added.
    Closed,
    /// A mark took the place of a run of NULs.
    GapMarked,
    /// Only its start or its end is left.
    Partial,
}

impl Recovery {
    /// Whether some of what the entry held is gone.
    pub fn is_lossy(self) -> bool {
        matches!(self, Recovery::GapMarked | Recovery::Partial)
    }

    /// Whether the entry was in a form that Pi cannot have written, so that another program changed it later.
    pub fn shows_later_editing(self) -> bool {
        matches!(self, Recovery::Escaped | Recovery::Joined | Recovery::Retokenised)
    }
}
