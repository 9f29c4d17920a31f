//! Changes that no rule can decide on, and that the user asks for.

use serde_json::{Value, json};

use super::pass::Pass;
use super::report::Remedy;
use super::rules::state;
use super::sending::outgoing::stored_blocks;
use super::sending::rewrite::{self, Edits};
use crate::error::{RepairError, Result};
use crate::read::dialect::Reach;
use crate::read::row::{Kind, RowId};
use crate::session::context::StoredIn;
use crate::untyped::text_block;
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

const NOTE: &str = "[pisess: the content of this message was left out at the user's request.]";

pub(crate) fn make_portable(pass: &mut Pass) {
    let stripped = state::strip(pass);
    if stripped > 0 {
        pass.notes.has_made_portable = true;
        let replies = count(stripped, "reply");
        pass.notes.chosen.push(format!("Take signatures, encrypted reasoning and item ids off {replies}"));
    }
}

pub(crate) fn set_parent(pass: &mut Pass, row: RowId, parent: RowId) -> Result<()> {
    let session = pass.session;
    let (id, parent_id) = (pass.shown_id(row), pass.shown_id(parent));
    if session.is_on_path(row, parent) {
        return Err(RepairError::OwnAncestor { id, parent_id }.into());
    }
    // The user has settled the guess, so its other candidates no longer matter.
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

/// The place in the history of the message that an entry sends.
fn place_of(pass: &Pass, row: RowId) -> Option<usize> {
    let history = pass.history();
    (0..history.items.len()).find(|&place| {
        let item = &history.items[place];
        item.row == row
            && matches!(item.stored_in, StoredIn::Entry | StoredIn::Edit(_))
            && history.outlines[place].is_sent()
    })
}

/// A call whose reasoning is left out must lose the item id that ties it to that reasoning.
pub(crate) fn untie_before_omitting(pass: &mut Pass, row: RowId) {
    let Some(place) = place_of(pass, row) else { return };
    let reply = pass.session.message(&pass.history().items[place]);
    if state::has_tied_call(&reply) {
        rewrite::untie(pass, place, &reply, &mut Edits::default());
    }
}

pub(crate) fn omit(pass: &mut Pass, row: RowId) -> Result<()> {
    let (session, id) = (pass.session, pass.shown_id(row));
    let Some(place) = place_of(pass, row) else {
        return Err(RepairError::NotSent { id }.into());
    };
    let item = &pass.history().items[place];
    let old_blocks = stored_blocks(session, item);
    let mut blocks = vec![text_block(NOTE)];
    for call in old_blocks.iter().filter(|block| block["type"] == "toolCall") {
        blocks.push(json!({ "type": "toolCall", "id": call["id"], "name": call["name"], "arguments": {} }));
    }
    if blocks == old_blocks {
        return Ok(());
    }
    let has_content = session.message(item).get("content").is_some();
    match (session.dialect_traits().editing.has_context_edits, has_content) {
        (true, true) => pass.append_edit(item, json!({ "content": blocks })),
        (true, false) => {
            // Pi can replace only `content`. A shell command or a summary can just be left out, so its note comes last.
            pass.append_edit(item, Value::Null);
            let what = if session.kind(row) == Kind::Bash { "shell command" } else { "summary" };
            let note = format!("[pisess: an earlier {what} was left out at the user's request.]");
            let entry =
                json!({ "type": "custom_message", "customType": "pisess.omitted", "content": note, "display": true });
            pass.patch.append(crate::message::Entry::new(entry));
        }
        (false, true) if !pass.is_shared(row) => pass.set_blocks(item, blocks),
        (false, _) => return Err(RepairError::CannotOmitOnOneBranch { dialect: session.dialect(), id }.into()),
    }
    pass.notes.has_omitted = true;
    pass.notes.chosen.push(format!("Send a note in place of {id} ({})", session.kind(row).name()));
    Ok(())
}
