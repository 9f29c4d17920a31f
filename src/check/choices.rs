//! Changes that no rule can decide on, and that the user asks for.

use serde_json::{Value, json};

use super::outgoing::stored_blocks;
use super::pass::Pass;
use super::report::Remedy;
use super::rewrite::{self, Edits};
use super::state;
use crate::error::{Result, refuse};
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

const NOTE: &str = "[pisess: the content of this message was left out at the user's request.]";

pub(super) fn make_portable(pass: &mut Pass) {
    let stripped = state::strip(pass);
    if stripped > 0 {
        pass.memory.has_made_portable = true;
        let replies = count(stripped, "reply");
        pass.memory.chosen.push(format!("Take signatures, encrypted reasoning and item ids off {replies}"));
    }
}

pub(super) fn set_parent(pass: &mut Pass, row: RowId, parent: RowId) -> Result<()> {
    let session = pass.session;
    let (id, parent_id) = (pass.id(row), pass.id(parent));
    if session.is_on_path(row, parent) {
        refuse!("{id} cannot go under {parent_id}, which would make it its own ancestor");
    }
    // The user has settled the guess, so its other candidates no longer matter.
    let full_id = session.id(row);
    for finding in &mut pass.memory.log.findings {
        if matches!(finding.remedies.first(), Some(Remedy::Parent(entry, _)) if *entry == full_id) {
            finding.remedies.clear();
            finding.candidates.clear();
        }
    }
    if session.parent(row) != Some(parent) {
        pass.patch.set_parent(row, Some(parent));
        pass.memory.chosen.push(format!("Put {id} under {parent_id}"));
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
pub(super) fn untie_before_omitting(pass: &mut Pass, row: RowId) {
    let Some(place) = place_of(pass, row) else { return };
    let reply = pass.session.message(&pass.history().items[place]);
    if state::has_tied_call(&reply) {
        rewrite::untie(pass, place, &reply, &mut Edits::default());
    }
}

pub(super) fn omit(pass: &mut Pass, row: RowId) -> Result<()> {
    let (session, id) = (pass.session, pass.id(row));
    let Some(place) = place_of(pass, row) else {
        refuse!("{id} is not a message that the model receives on the active branch; `pisess context` lists those");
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
        (false, _) => refuse!(
            "a {} file cannot leave out {id} on one branch alone; `pisess convert` makes one that can",
            session.dialect()
        ),
    }
    pass.memory.has_omitted = true;
    pass.memory.chosen.push(format!("Send a note in place of {id} ({})", session.kind(row).name()));
    Ok(())
}
