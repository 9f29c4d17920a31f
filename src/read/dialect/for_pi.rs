//! Taking a dialect's own spellings out of an entry that is to be written into a session of Pi's.

use serde_json::json;

use super::{marks, omp};
use crate::json;
use crate::message::{Block, BlockKind, Entry};

/// Removes the fields that would make the new file look like one of the dialect's.
pub(crate) fn remove_foreign_fields(entry: &mut Entry) {
    json::remove(entry.json_mut(), marks::APPEND_MODE);
}

/// Replaces a block that Pi could not send with the nearest one that it can. Any other block stays as it is.
pub(crate) fn replace_foreign_block(block: &mut Block) {
    if block.kind() == BlockKind::Image && omp::is_blob_reference(block.image_data()) {
        *block = Block::text(format!("[An image was here; {} was not found.]", block.image_data()));
    } else if block.type_name() == omp::REDACTED_THINKING {
        let encrypted = &block.json()["data"];
        let thinking = json!({ "type": "thinking", "thinking": "", "thinkingSignature": encrypted, "redacted": true });
        *block = Block::new(thinking);
    }
}
