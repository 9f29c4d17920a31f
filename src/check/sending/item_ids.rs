//! The item ids of OpenAI Responses.
//!
//! In that protocol a reply is a list of *items*: reasoning, text and calls. Each has an id, by which the server ties
//! the text and the calls to the reasoning before them, and it refuses them if that reasoning is not sent too.
//! Pi keeps a call's item id in the second half of the call's id, and the other items as JSON in their signatures.

use crate::json::{self, text};
use crate::message::{Block, Message, Signature, is_responses_api, json_view, split_item_id};

/// Whether a reply came through Responses, or one of its relatives.
pub(crate) fn has_item_ids(reply: &Message) -> bool {
    reply.api().is_some_and(is_responses_api)
}

pub(crate) fn has_call_with_item_id(reply: &Message) -> bool {
    has_item_ids(reply) && reply.calls().any(|call| split_item_id(call.id()).is_some())
}

/// The id of the item that a block stands for. It is empty if there is none.
pub(crate) fn item_id_of(block: &Block) -> String {
    if let Some(id) = split_item_id(block.id()) {
        return id.item.to_owned();
    }
    let which = if block.has_signature_field(Signature::Thinking) { Signature::Thinking } else { Signature::Text };
    let item = SignatureItem::parse(block.signature(which)).unwrap_or_default();
    item.id().to_owned()
}

json_view! {
    /// An item as Pi keeps it in the signature of a thinking block or a text block.
    SignatureItem
}

impl SignatureItem {
    /// `None` if the signature is not a JSON object.
    pub fn parse(signature: &str) -> Option<SignatureItem> {
        let item = json::parse(signature.as_bytes())?;
        item.is_object().then_some(SignatureItem(item))
    }

    fn id(&self) -> &str {
        text(&self.0["id"])
    }

    pub fn encrypted_content(&self) -> &str {
        text(&self.0["encrypted_content"])
    }
}
