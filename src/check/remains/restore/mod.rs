//! Makes entries of what is left of damaged lines: of a [`start`], of an [`end`], or of [`both_ends`].
//!
//! Nothing is invented, and text is never joined across a gap. Wherever something is missing, a mark says so. It stands
//! in the content, where both the model and the user see it. A line that breaks off in `"text":"The tests pa` comes
//! back with this text:
//!
//! ```text
//! The tests pa
//! [pisess: the rest of this entry was lost to damage in the session file.]
//! ```

mod both_ends;
mod end;
mod start;

pub(crate) use both_ends::{are_of_different_entries, from_both_ends, was_written_before};
pub(crate) use end::from_end;
pub(crate) use start::{from_start, lacks_only_brackets, prompt_in};

use crate::json::text;
use crate::message::{Block, BlockKind, Entry, EntryType};
use crate::read::row::Defects;
use crate::session::shape;

const END_LOST: &str = "[pisess: the rest of this entry was lost to damage in the session file.]";
const START_LOST: &str = "[pisess: the start of this entry was lost to damage in the session file.]";
const PART_LOST: &str = "[pisess: part of this entry was lost here to damage in the session file.]";
const CALL_LOST: &str = "[pisess: what follows is left of the arguments of a tool call.]";

/// Makes sure that `mark` stands in the entry's own text, and not only in thinking or in a call.
fn marked(mut entry: Entry, mark: &str) -> Entry {
    if entry.entry_type() == EntryType::CustomMessage {
        entry.make_visible();
    }
    let holder = entry.content_holder();
    if let Some(bare_text) = holder.content().as_str() {
        if !bare_text.contains(mark) {
            holder.set_content(format!("{bare_text}\n{mark}"));
        }
    } else if holder.content().is_array() {
        // A signature no longer fits what it signed.
        let mut blocks = shape::without_state(holder.blocks());
        // An image with a gap in its bytes cannot be decoded.
        blocks.retain(|block| !block.image_data().contains(mark));
        if !has_mark_in_text(&blocks, mark) {
            let first_call = blocks.iter().position(|block| block.kind() == BlockKind::Call);
            blocks.insert(first_call.unwrap_or(blocks.len()), Block::text(mark));
        }
        holder.set_content(blocks);
        // A call may have been cut before its arguments.
        shape::mend(&mut entry, Defects::ARGUMENTS);
    }
    entry
}

fn has_mark_in_text(blocks: &[Block], mark: &str) -> bool {
    blocks.iter().any(|block| text(block.text_json()).contains(mark))
}
