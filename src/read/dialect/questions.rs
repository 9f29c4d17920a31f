//! Questions about an entry or a message whose answers depend on some dialect's spelling.
//!
//! They hold in a file of any dialect, since a converted or damaged file can have lines of another.

use serde_json::Value;

use super::{marks, omp};
use crate::json::{self, text};
use crate::message::{Block, Entry, EntryType, Message};
use crate::read::row::{Kind, Row, RowFlags};

/// Whether a reply is one that OpenClaw wrote into the transcript itself. No server gave it.
pub(crate) fn is_transcript_only(reply: &Message) -> bool {
    reply.provider() == "openclaw" && matches!(reply.model(), "delivery-mirror" | "gateway-injected")
}

/// Whether a block of a type that Pi does not have holds nothing but a provider's state.
pub(crate) fn is_foreign_state(block: &Block) -> bool {
    block.type_name() == omp::REDACTED_THINKING
}

/// The field in which a compaction or a reset names its first kept entry.
pub(crate) fn boundary_field(fold: &Row) -> &'static str {
    if fold.has(RowFlags::BOUNDARY_RESPELT) { marks::RETAIN_FROM_ID } else { "firstKeptEntryId" }
}

/// The header, given the first lines of a file that are JSON.
pub(crate) fn header_among(mut first_lines: impl Iterator<Item = Entry>) -> Option<Entry> {
    let first = first_lines.find(|line| !is_title_line(line))?;
    let is_header = first.entry_type() == EntryType::Header || first.json()["kind"] == "header";
    is_header.then_some(first)
}

/// oh-my-pi keeps a line for the title above the header, and rewrites it in place.
fn is_title_line(line: &Entry) -> bool {
    line.type_name() == "title"
}

/// The title in a file's first line. `newest_name` is the last entry that names the session, if there is one.
pub(crate) fn session_title<'e>(first_line: &'e Entry, newest_name: Option<&'e Entry>) -> &'e str {
    match newest_name {
        Some(entry) if !is_title_line(first_line) => entry.session_name(),
        _ => text(&first_line.json()["title"]),
    }
}

/// A few words on an entry that Pi has no counterpart for. `None` if it is not such an entry.
pub(crate) fn describe_foreign_entry(kind: Kind, entry: &Entry) -> Option<String> {
    let fields = entry.json();
    match kind {
        Kind::Reset => Some(text(&fields["reason"]).to_owned()),
        // oh-my-pi has a model for each of several roles, such as planning.
        Kind::ModelChange if fields["modelId"].is_null() => {
            Some(format!("{} for {}", text(&fields["model"]), text(&fields["role"])))
        }
        _ => None,
    }
}

/// What a message says whose role Pi does not know, such as oh-my-pi's record of a Python run.
pub(crate) fn foreign_content(message: Message) -> Vec<Value> {
    let mut fields = message.into_json();
    let mut parts = Vec::new();
    for key in ["content", "code", "output"] {
        match json::take(&mut fields, key) {
            Value::Null => {}
            Value::Array(blocks) => parts.extend(blocks),
            other => parts.push(other),
        }
    }
    parts
}
