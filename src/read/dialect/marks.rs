//! What gives a dialect away in a single line. These are asked while a file is first read, before its dialect is known.

use super::omp;
use crate::read::row::{Clues, Key, Kind, Row, RowFlags};
use crate::read::tape::Cursor;

/// OpenClaw's field for an entry that is not simply appended to the conversation.
pub(crate) const APPEND_MODE: &str = "appendMode";
/// The short spelling of `firstKeptEntryId`.
pub(crate) const RETAIN_FROM_ID: &str = "retainFromId";
/// Only AgentHarness writes a compaction that carries its kept messages.
pub(in crate::read) const OF_RETAINED_TAIL: Clues = Clues::HARNESS;

/// What an entry of a type that Pi does not have is, and whose it is.
pub(in crate::read) fn foreign_type(name: &str, id: Key) -> (Kind, Clues) {
    match name {
        "leaf" => (Kind::LeafMove, Clues::HARNESS),
        "active_tools_change" => (Kind::Custom, Clues::HARNESS),
        "reset" => (Kind::Reset, Clues::OPENCLAW),
        "reset_boundary" => (Kind::Reset, Clues::OMP),
        "model_usage" => (Kind::Usage, Clues::OMP),
        "title" if !id.is_id() => (Kind::Bookkeeping, Clues::OMP),
        "title_change" => (Kind::SessionInfo, Clues::OMP),
        "service_tier_change" | "mode_change" | "ttsr_injection" | "credential_pin" | "session_init" => {
            (Kind::Custom, Clues::OMP)
        }
        "agent_start" | "message_end" if !id.is_id() => (Kind::Unknown, Clues::EVENTS),
        _ => (Kind::Unknown, Clues::empty()),
    }
}

/// Whether a type that Pi does not have is a dialect's name for `usage`.
pub(in crate::read) fn is_usage_type(name: &str) -> bool {
    foreign_type(name, Key::MISSING).0 == Kind::Usage
}

/// For an entry that has an [`APPEND_MODE`].
pub(in crate::read) fn note_append_mode(mode: Cursor, row: &mut Row, clues: &mut Clues) {
    *clues |= Clues::OPENCLAW;
    if mode.text() == "side" {
        row.flags |= RowFlags::SIDE_ENTRY;
    }
}

/// The entry that a leaf move says to append under, if it names one apart from its target.
pub(in crate::read) fn append_target<'t>(leaf_move: Cursor<'t>, clues: &mut Clues) -> Option<Cursor<'t>> {
    let id = leaf_move.get("appendParentId");
    if id.is_absent() {
        return None;
    }
    *clues |= Clues::OPENCLAW;
    Some(id)
}

pub(in crate::read) fn in_header(header: Cursor) -> Clues {
    let mut clues = Clues::empty();
    if header.get("metadata").is_object() {
        clues |= Clues::HARNESS;
    }
    if header.get("title").str().is_some() {
        clues |= Clues::OMP;
    }
    clues
}

pub(in crate::read) fn in_model_change(entry: Cursor) -> Clues {
    let names_both_in_one = entry.get("model").str().is_some() && entry.get("modelId").is_absent();
    if names_both_in_one { Clues::OMP } else { Clues::empty() }
}

pub(in crate::read) fn in_custom_type(name: &str) -> Clues {
    if name == "model-snapshot" || name.starts_with("openclaw") { Clues::OPENCLAW } else { Clues::empty() }
}

pub(in crate::read) fn in_provider(provider: &str) -> Clues {
    if provider == "openclaw" { Clues::OPENCLAW } else { Clues::empty() }
}

pub(in crate::read) fn in_image_data(data: &str) -> Clues {
    if omp::is_blob_reference(data) { Clues::OMP } else { Clues::empty() }
}
