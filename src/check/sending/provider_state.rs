//! Finds and removes *provider state*: the signatures, encrypted reasoning and item ids that only a provider can read.
//!
//! It goes stale with another account, endpoint or edit. Taking all of it away loses no readable text.

use super::call_changes::CallEditor;
use super::content::stored_blocks;
use super::item_ids::has_call_with_item_id;
use crate::check::pass::Pass;
use crate::message::Message;
use crate::session::shape::without_state;

/// A reply that is sent, and holds provider state.
pub(crate) struct StatefulReply {
    /// Its place in the history.
    place: usize,
    pub message: Message,
}

/// Each reply is parsed only when the iterator comes to it.
pub(crate) fn replies_with_provider_state<'a>(pass: &Pass<'a>) -> impl Iterator<Item = StatefulReply> + use<'a> {
    let session = pass.session;
    let history = pass.history();
    let places = (0..history.items.len()).filter(|&place| history.outlines[place].is_good_reply());
    let replies = places.map(|place| StatefulReply { place, message: session.message(&history.items[place]) });
    replies.filter(|reply| has_provider_state(&reply.message))
}

fn has_provider_state(reply: &Message) -> bool {
    has_call_with_item_id(reply) || without_state(reply.blocks()).iter().ne(reply.blocks())
}

/// What [`strip_provider_state`] has done.
pub(crate) struct StrippedState {
    /// How many replies had some.
    pub replies: usize,
}

/// Takes all provider state off the active branch.
pub(crate) fn strip_provider_state(pass: &mut Pass) -> StrippedState {
    let mut editor = CallEditor::default();
    let mut replies = 0;
    for StatefulReply { place, message } in replies_with_provider_state(pass) {
        if has_call_with_item_id(&message) {
            editor.remove_item_ids(pass, place, &message);
        } else {
            let item = &pass.history().items[place];
            let blocks = without_state(&stored_blocks(pass.session, item));
            pass.set_blocks_on_branch(item, blocks);
        }
        replies += 1;
    }
    StrippedState { replies }
}
