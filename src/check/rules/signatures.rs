//! Signatures and other provider state that were damaged in the file, or that the provider no longer accepts.

use crate::check::pass::Pass;
use crate::check::sending::call_changes::CallEditor;
use crate::check::sending::complaint::Complaint;
use crate::check::sending::content::stored_blocks;
use crate::check::sending::failures::RecentFailures;
use crate::check::sending::item_ids::{SignatureItem, has_call_with_item_id, has_item_ids, item_id_of};
use crate::check::sending::provider_state::{replies_with_provider_state, strip_provider_state};
use crate::check::{Rule, Severity};
use crate::message::{Block, Message, Signature};
use crate::read::row::{Clues, RowFlags};
use crate::session::limits::Api;
use crate::session::recipient::Recipient;
use crate::words::count;

pub(crate) static BAD_SIGNATURE: Rule = Rule {
    code: "provider_reject::bad_signature",
    severity: Severity::Error,
    summary: "a thinking signature was masked or cut, or a reasoning item is not JSON",
    symptom: "Every request to the model that wrote it fails.",
    cause: "A secret scanner or a size limit that changed the signature.",
    repair: "The thinking block is removed. The reply's text and calls stay.",
};

pub(super) fn bad_signatures(pass: &mut Pass) {
    let session = pass.session;
    let history = pass.history();
    // The reader flags each signature that is not plain base64. Only in Responses is a plain one unsound too.
    let mut suspect_flags = RowFlags::NEEDS_READING;
    if session.table().clues.contains(Clues::RESPONSES) {
        suspect_flags |= RowFlags::HAS_SIGNATURE;
    }
    let mut editor = CallEditor::default();
    for (place, outline) in history.outlines.iter().enumerate() {
        if !outline.is_good_reply() || !outline.flags.intersects(suspect_flags) {
            continue;
        }
        let item = &history.items[place];
        let recipient = pass.recipient();
        let reply = session.message(item);
        // Another model's thinking is never sent.
        if !recipient.wrote(&reply) || !reply.blocks().any(|block| has_bad_signature(block, recipient)) {
            continue;
        }
        let mut blocks = stored_blocks(session, item);
        blocks.retain(|block| !has_bad_signature(block, recipient));
        pass.set_blocks(item, blocks);
        if has_item_ids(&reply) {
            editor.remove_item_ids(pass, place, &reply);
        }
        let message = "a thinking block's signature is damaged";
        pass.report(&BAD_SIGNATURE, item.content_row(), &["thinkingSignature"], message).fix("remove the block");
    }
}

fn has_bad_signature(block: &Block, recipient: &Recipient) -> bool {
    if !block.is_signed_thinking() {
        return false;
    }
    let signature = block.signature(Signature::Thinking);
    match recipient.limits().map(|limits| limits.api) {
        Some(Api::Responses) => SignatureItem::parse(signature).is_none_or(|item| is_masked(item.encrypted_content())),
        Some(Api::Anthropic) if recipient.provider == "anthropic" => !is_whole_base64(signature),
        // Other servers that speak this protocol sign with strings of their own making.
        Some(Api::Anthropic) => signature.is_empty() || is_masked(signature),
        // With these, Pi leaves out a signature that it cannot read.
        Some(Api::Chat | Api::Google) => false,
        None => recipient.api == "bedrock-converse-stream" && is_masked(signature),
    }
}

/// Whether it has the marks that are left where text has been hidden or cut, as in `***` or `[REDACTED]`.
fn is_masked(signature: &str) -> bool {
    signature.contains(['*', '<', '[', ' ', '…', '█']) || signature.contains("...")
}

fn is_whole_base64(signature: &str) -> bool {
    /// A signature no longer than this is never taken to have been cut.
    const VERY_SHORT: usize = 8;
    let is_base64 = signature.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte));
    // Base64 comes in groups of four characters.
    let is_cut = signature.len() > VERY_SHORT && !signature.len().is_multiple_of(4);
    !signature.is_empty() && is_base64 && !is_cut
}

pub(crate) static STALE_SIGNATURE: Rule = Rule {
    code: "provider_reject::stale_signature",
    severity: Severity::Error,
    summary: "the last request was refused over a signature, encrypted reasoning or an item id",
    symptom: "Every request fails with an error such as \"Invalid `signature` in `thinking` block\" or \"Item not found\".",
    cause: "Such state is bound to the account, the endpoint and the history before it, and one of those has changed.",
    repair: "All of it is taken off the active branch, as by `--portable`, since the error does not say how much is \
             stale. The text of the thinking stays.",
};

pub(super) fn stale_signatures(pass: &mut Pass) {
    let Some(failures) = pass.failures() else { return };
    if !is_provider_state_to_blame(pass, failures) {
        return;
    }
    let follows_from_damage = pass.notes.log.has(&BAD_SIGNATURE);
    let stripped = strip_provider_state(pass);
    let message = "the provider no longer accepts its own state in the history";
    let finding = pass.report(&STALE_SIGNATURE, failures.newest().row, &["errorMessage"], message);
    finding.fix(format!("take signatures, encrypted reasoning and item ids off {}", count(stripped.replies, "reply")));
    if follows_from_damage {
        finding.mark_as_consequence();
    }
}

/// Whether the newest error is about provider state that the history really sends.
fn is_provider_state_to_blame(pass: &Pass, failures: &RecentFailures) -> bool {
    let recipient = pass.recipient();
    let mut replies = replies_with_provider_state(pass).map(|reply| reply.message);
    match failures.complaint {
        // Of another model's state, Pi sends only the item ids of calls.
        Complaint::ProviderState => replies.any(|reply| recipient.wrote(&reply) || has_call_with_item_id(&reply)),
        Complaint::Unknown => replies.any(|reply| quotes_an_item_id(&failures.newest().error, &reply)),
        _ => false,
    }
}

/// Whether an error, in whatever words, names one of a reply's items by its id.
fn quotes_an_item_id(error: &str, reply: &Message) -> bool {
    /// A shorter id could be in the error by chance.
    const SHORTEST_ID: usize = 5;
    reply.blocks().map(item_id_of).any(|id| id.len() >= SHORTEST_ID && error.contains(&id))
}
