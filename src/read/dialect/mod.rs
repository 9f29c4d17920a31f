//! The programs that write Pi-like files. Their own spellings stay in this folder.
//!
//! What a dialect adds to the model itself, such as a reset or a compaction that carries its kept messages, has a kind
//! or a flag in the row. Other code handles that without knowing whose it is.
//!
//! Each has a file with a [`Dialect`] that says how it differs from Pi. To add one, write such a file, list it in
//! [`ALL`], and add to [`marks`] whatever gives its lines away.

mod for_pi;
mod harness;
mod json_log;
pub(crate) mod marks;
mod omp;
mod openclaw;
mod others;
mod questions;
mod recognise;
mod respell;
mod short;
mod transactions;

use foldhash::HashMap;

use super::index::IdIndex;
use super::lines::Lines;
use super::row::{Clues, RowId};
use crate::message::{Entry, EntryType, Message};

pub(crate) use for_pi::{remove_foreign_fields, replace_foreign_block};
pub(crate) use omp::shortened_cwd;
pub(crate) use questions::{
    boundary_field, describe_foreign_entry, foreign_content, header_among, is_foreign_state, is_transcript_only,
    session_title,
};
pub(crate) use recognise::recognise;

/// Every dialect. A file is of the first one that recognises it.
const ALL: [&Dialect; 7] = [
    &transactions::DIALECT,
    &json_log::DIALECT,
    &omp::DIALECT,
    &openclaw::DIALECT,
    &short::DIALECT,
    &harness::DIALECT,
    &PI,
];

/// One kind of session file.
pub(crate) struct Dialect {
    pub name: &'static str,
    /// The program that opens such a file.
    pub owner: &'static str,
    recognition: Recognition,
    pub reading: Reading,
    pub editing: Editing,
}

const PI: Dialect = Dialect {
    name: "pi",
    owner: "Pi",
    // Without its last full reply, a file with lean ones would be taken for the short spelling.
    recognition: Recognition { matches: |_, _| true, deciding_clues: Clues::FULL_REPLY, ..Recognition::BY_CLUES },
    reading: Reading::AS_PI,
    editing: Editing::AS_PI,
};

/// How a file is known to be of a dialect.
struct Recognition {
    /// Is given the file's first line, and the clues from all of its lines.
    matches: fn(&Entry, Clues) -> bool,
    /// Whether a match counts even in a file whose lines do not look like Pi's entries.
    is_conclusive: bool,
    /// The clues whose loss in a repair can make the file one of another dialect.
    deciding_clues: Clues,
}

impl Recognition {
    const BY_CLUES: Recognition = Recognition {
        matches: |_, _| false,
        is_conclusive: false,
        deciding_clues: Clues::HARNESS.union(Clues::OMP).union(Clues::OPENCLAW).union(Clues::LEAN_REPLY),
    };
}

/// How the owner reads a file.
pub(crate) struct Reading {
    pub demands: Demands,
    /// A compaction in the kept range of a later one still gives its summary.
    pub repeats_summaries: bool,
    /// Settings from before a compaction that carries its own tail are forgotten.
    pub tail_ends_settings: bool,
    /// Fields of an entry that go into its context message, beyond Pi's.
    pub message_fields: &'static [&'static str],
    /// The owner writes types of entry or roles that Pi does not have, so one that pisess does not know is no surprise.
    pub has_own_kinds: bool,
    steps: Steps,
}

impl Reading {
    const AS_PI: Reading = Reading {
        demands: Demands::OF_PI,
        repeats_summaries: false,
        tail_ends_settings: false,
        message_fields: &[],
        has_own_kinds: false,
        steps: Steps::NONE,
    };
}

/// What the owner needs a file to be like.
pub(crate) struct Demands {
    pub newest_version: u32,
    /// A compaction must name its first kept entry.
    pub needs_boundary: bool,
    /// The owner refuses a file with a bad line, where Pi passes over the line.
    pub needs_every_line: bool,
    /// A last line counts only once its line feed is written.
    pub needs_final_newline: bool,
}

impl Demands {
    const OF_PI: Demands =
        Demands { newest_version: 3, needs_boundary: true, needs_every_line: false, needs_final_newline: false };
}

/// The steps that turn a dialect's lines into what Pi would have, in the order in which they are taken.
struct Steps {
    /// For lines that are not entries: gives the entries that they stand for, each beside the line that it comes from.
    derive: Option<fn(&Lines) -> Vec<DerivedEntry>>,
    /// Corrects the tree that Pi would make of the entries.
    relink: Option<fn(&mut Links, &Lines, &IdIndex)>,
    /// Rewrites one entry as Pi spells it.
    respell: Option<fn(&mut Entry, RowId, &Links)>,
    /// Puts back into an entry what is stored outside the file.
    inline: Option<fn(&mut Entry, &Lines)>,
    /// Changes or removes messages of a context, as the owner does before it sends them.
    filter: Option<fn(&mut Vec<PlacedMessage>)>,
}

impl Steps {
    const NONE: Steps = Steps { derive: None, relink: None, respell: None, inline: None, filter: None };
}

/// An entry, and the line that stands for it.
type DerivedEntry = (RowId, Entry);
/// A message, and its place in the context before any was removed.
pub(crate) type PlacedMessage = (usize, Message);

/// What pisess may do to a file.
pub(crate) struct Editing {
    pub reach: Reach,
    /// The owner understands `context_edit` entries, so a message can be changed for one branch alone.
    pub has_context_edits: bool,
    pub in_pi: InPi,
}

impl Editing {
    const AS_PI: Editing = Editing { reach: Reach::Everything, has_context_edits: true, in_pi: InPi::Opens };
}

/// How much of a file `repair` may rewrite. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    Nothing,
    TornTail,
    /// The bytes and the graph. What entries hold is left to the owner.
    Structure,
    Everything,
}

/// What comes of giving a file to Pi itself.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum InPi {
    Opens,
    /// It looks as if Pi could resume it, but it must be converted first. The text says why.
    NeedsConverting(&'static str),
    /// No one gives it to Pi, so the shapes that make Pi exit do no harm in it.
    NeverOpened,
}

/// The tree of a file. It is first made by Pi's rules, and the dialect then corrects it.
#[derive(Clone, Default)]
pub(crate) struct Links {
    /// For each row.
    pub parents: Vec<Option<RowId>>,
    pub leaf: Option<RowId>,
    /// Entries whose parent is not in the file, or is not given.
    pub dangling: Vec<RowId>,
    /// Call ids that the file leaves to be inferred: a reply's in order, or the one of a result.
    call_ids: HashMap<RowId, Vec<String>>,
}

impl Links {
    /// So many rows, none of which has a parent yet.
    pub fn unlinked(rows: usize) -> Links {
        Links { parents: vec![None; rows], ..Links::default() }
    }
}

impl Dialect {
    /// Whether each line means just what it would to Pi, and can be copied or searched by itself.
    pub fn is_read_as_written(&self) -> bool {
        matches!(self.reading.steps, Steps { derive: None, relink: None, respell: None, inline: None, filter: None })
    }

    /// Whether its lines are not entries themselves, but only stand for some.
    pub fn has_derived_entries(&self) -> bool {
        self.reading.steps.derive.is_some()
    }

    /// Whether its entries are respelt when they are read, so that a row does not know all of its calls.
    pub fn respells_entries(&self) -> bool {
        self.reading.steps.respell.is_some()
    }

    /// Whether the owner sends less of a context than Pi would.
    pub fn filters_messages(&self) -> bool {
        self.reading.steps.filter.is_some()
    }

    /// Whether an image's `data` is not the image, but the name of a file that holds it.
    pub fn is_image_reference(&self, data: &str) -> bool {
        self.reading.steps.inline.is_some() && omp::is_blob_reference(data)
    }

    /// Whether Pi would get as far as the entries of this file, whoever wrote it.
    pub fn would_open_in_pi(&self, lines: &Lines) -> bool {
        let needs_converting = matches!(self.editing.in_pi, InPi::NeedsConverting(_));
        !needs_converting && lines.first_loaded().entry_type() == EntryType::Header
    }

    pub fn relink(&self, links: &mut Links, lines: &Lines, index: &IdIndex) {
        if let Some(relink) = self.reading.steps.relink {
            relink(links, lines, index);
        }
    }

    /// Makes an entry as it is written into one that is spelt as Pi spells it.
    pub fn respell(&self, entry: &mut Entry, row: RowId, lines: &Lines, links: &Links) {
        if let Some(respell) = self.reading.steps.respell {
            respell(entry, row, links);
        }
        if let Some(inline) = self.reading.steps.inline {
            inline(entry, lines);
        }
    }

    pub fn filter(&self, messages: &mut Vec<PlacedMessage>) {
        if let Some(filter) = self.reading.steps.filter {
            filter(messages);
        }
    }

    /// After lines have been taken out, drops the clues that went with them.
    pub fn forget_lost_clues(&self, lines: &mut Lines) {
        // Looking for a clue can take a pass over the file, so only those that matter are looked for.
        lines.forget_lost_clues(self.recognition.deciding_clues);
    }
}
