//! Changes that no rule can decide on, and that the user asks for.

use serde_json::json;

use super::Remedy;
use super::pass::Pass;
use super::sending::call_changes::CallEditor;
use super::sending::content::stored_blocks;
use super::sending::item_ids::has_call_with_item_id;
use super::sending::provider_state::strip_provider_state;
use crate::error::{RepairError, Result};
use crate::message::{Block, Entry};
use crate::read::dialect::Reach;
use crate::read::row::{Kind, RowId};
use crate::session::context::{ContextItem, StoredIn};
use crate::words::count;

/// What the user wants changed, beyond the errors. Entries are named as [`crate::Session::resolve`] takes them.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    /// Take signatures, encrypted reasoning and item ids off the active branch.
    pub portable: bool,
    /// On the active branch, send a note in place of each of these entries.
    pub omit: Vec<String>,
    /// Put the first entry of each pair under the second.
    pub parents: Vec<(String, String)>,
}

impl Choices {
    pub(super) fn edits_content(&self) -> bool {
        self.portable || !self.omit.is_empty()
    }

    /// How much of a file must be open to change for these choices to be carried out.
    pub(super) fn needed_reach(&self) -> Reach {
        if self.edits_content() {
            Reach::Everything
        } else if !self.parents.is_empty() {
            Reach::Structure
        } else {
            Reach::Nothing
        }
    }
}

pub(super) fn make_portable(pass: &mut Pass) {
    let stripped = strip_provider_state(pass);
    if stripped.replies > 0 {
        pass.notes.has_made_portable = true;
        let replies = count(stripped.replies, "reply");
        pass.notes.chosen.push(format!("Take signatures, encrypted reasoning and item ids off {replies}"));
    }
}

pub(super) fn set_parent(pass: &mut Pass, row: RowId, parent: RowId) -> Result<()> {
    let session = pass.session;
    let id = pass.shown_id(row);
    let parent_id = pass.shown_id(parent);
    if session.is_on_path(row, parent) {
        return Err(RepairError::OwnAncestor { id, parent_id }.into());
    }
    // If a rule had to guess this entry's parent, the user has now settled that, so the other candidates are dropped.
    let full_id = session.id(row);
    for finding in &mut pass.notes.log.findings {
        if matches!(finding.remedies.first(), Some(Remedy::Parent(entry, _)) if *entry == full_id) {
            finding.remedies.clear();
            finding.candidates.clear();
        }
    }
    if session.parent(row) != Some(parent) {
        pass.patch.set_parent(row, Some(parent));
        pass.notes.chosen.push(format!("Put {id} under {parent_id}"));
    }
    Ok(())
}

/// The calls of an omitted reply are still sent, but its reasoning is not. So they must lose the item ids that tie
/// them to that reasoning.
pub(super) fn remove_item_ids_before_omitting(pass: &mut Pass, row: RowId) {
    let Some(place) = place_of(pass, row) else { return };
    let reply = pass.session.message(&pass.history().items[place]);
    if has_call_with_item_id(&reply) {
        CallEditor::default().remove_item_ids(pass, place, &reply);
    }
}

/// Sends a note in place of an entry's message, on the active branch alone.
pub(super) fn omit(pass: &mut Pass, row: RowId) -> Result<()> {
    let session = pass.session;
    let id = pass.shown_id(row);
    let Some(place) = place_of(pass, row) else {
        return Err(RepairError::NotSent { id }.into());
    };
    let item = &pass.history().items[place];
    let old_blocks = stored_blocks(session, item);
    let blocks = note_in_place_of(&old_blocks);
    let is_already_omitted = blocks == old_blocks;
    if is_already_omitted {
        return Ok(());
    }
    let has_content = session.message(item).has_content();
    if session.dialect_traits().editing.has_context_edits {
        if has_content {
            pass.append_edit_replacing(item, blocks);
        } else {
            leave_out_and_append_note(pass, item);
        }
    } else if has_content && !pass.is_on_another_branch(row) {
        pass.set_blocks(item, blocks);
    } else {
        return Err(RepairError::CannotOmitOnOneBranch { dialect: session.dialect(), id }.into());
    }
    pass.notes.has_omitted = true;
    pass.notes.chosen.push(format!("Send a note in place of {id} ({})", session.kind(row).name()));
    Ok(())
}

/// The place in the history of the message that an entry sends.
fn place_of(pass: &Pass, row: RowId) -> Option<usize> {
    let history = pass.history();
    history.items.iter().zip(&history.outlines).position(|(item, outline)| {
        item.row == row && matches!(item.stored_in, StoredIn::Entry | StoredIn::Edit(_)) && outline.is_sent()
    })
}

/// The calls stay, without their arguments, since their results would be refused without them.
fn note_in_place_of(old_blocks: &[Block]) -> Vec<Block> {
    let mut blocks = vec![Block::text("[pisess: the content of this message was left out at the user's request.]")];
    for call in old_blocks.iter().filter_map(Block::as_call) {
        let bare_call = json!({ "type": "toolCall", "id": call.id_json(), "name": call.name_json(), "arguments": {} });
        blocks.push(Block::new(bare_call));
    }
    blocks
}

/// An edit can replace only `content`, which a shell command or a summary does not have. Such a message can only be
/// left out, so its note comes at the end of the branch.
fn leave_out_and_append_note(pass: &mut Pass, item: &ContextItem) {
    pass.append_edit_omitting(item);
    let what = if pass.session.kind(item.row) == Kind::Bash { "shell command" } else { "summary" };
    let note = format!("[pisess: an earlier {what} was left out at the user's request.]");
    let fields = json!({ "customType": "pisess.omitted", "content": note, "display": true });
    pass.patch.append(Entry::custom_message(fields));
}
