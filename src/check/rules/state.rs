//! State that only its provider can read: signatures, encrypted reasoning and item ids.
//!
//! It goes stale with another account, endpoint or edit. Taking all of it away loses no readable text.

use serde_json::Value;

use crate::check::pass::Pass;
use crate::check::sending::complaint::Complaint;
use crate::check::sending::outgoing::{home_of, stored_blocks};
use crate::check::sending::rewrite::{self, Edits};
use crate::check::{Rule, Severity};
use crate::json::{self, text};
use crate::read::row::{Clues, Flags};
use crate::session::limits::Api;
use crate::session::recipient::Recipient;
use crate::untyped::calls_in;
use crate::untyped::without_state;
use crate::words::count;

pub(crate) static BAD_SIGNATURE: Rule = Rule {
    code: "provider_reject::bad_signature",
    severity: Severity::Error,
    summary: "a thinking signature was masked or cut, or a reasoning item is not JSON",
    symptom: "Every request to the model that wrote it fails.",
    cause: "A secret scanner or a size limit that changed the signature.",
    repair: "The thinking block is removed. The reply's text and calls stay.",
};

pub(crate) static STALE_SIGNATURE: Rule = Rule {
    code: "provider_reject::stale_signature",
    severity: Severity::Error,
    summary: "the last request was refused over a signature, encrypted reasoning or an item id",
    symptom: "Every request fails with an error such as \"Invalid `signature` in `thinking` block\" or \"Item not found\".",
    cause: "Such state is bound to the account, the endpoint and the history before it, and one of those has changed.",
    repair: "All of it is taken off the active branch, as by `--portable`, since the error does not say how much is \
             stale. The text of the thinking stays.",
};

fn is_signed(block: &Value) -> bool {
    block["type"] == "thinking" && (json::is_truthy(&block["thinkingSignature"]) || json::is_truthy(&block["redacted"]))
}

pub(crate) fn signatures(pass: &mut Pass) {
    let (session, history) = (pass.session, pass.history());
    let mut edits = Edits::default();
    // Plain base64 is a sound signature everywhere but in Responses.
    let has_responses = session.table().clues.contains(Clues::RESPONSES);
    let doubtful = if has_responses { Flags::HAS_SIGNATURE | Flags::NEEDS_READING } else { Flags::NEEDS_READING };
    for (place, outline) in history.outlines.iter().enumerate() {
        if !outline.is_good_reply() || !outline.flags.intersects(doubtful) {
            continue;
        }
        let (item, recipient) = (&history.items[place], pass.recipient());
        let is_bad = |block: &Value| is_signed(block) && is_damaged(text(&block["thinkingSignature"]), recipient);
        let reply = session.message(item);
        // Another model's thinking is never sent.
        if !recipient.wrote(&reply) || !json::items(&reply["content"]).iter().any(is_bad) {
            continue;
        }
        let mut blocks = stored_blocks(session, item);
        blocks.retain(|block| !is_bad(block));
        pass.set_blocks(item, blocks);
        if has_item_ids(&reply) {
            rewrite::untie(pass, place, &reply, &mut edits);
        }
        let message = "a thinking block's signature is damaged";
        pass.report(&BAD_SIGNATURE, home_of(item), &["thinkingSignature"], message).fix("remove the block");
    }
}

fn is_damaged(signature: &str, recipient: &Recipient) -> bool {
    let is_masked = |data: &str| data.contains(['*', '<', '[', ' ', '…', '█']) || data.contains("...");
    match recipient.limits().map(|limits| limits.api) {
        Some(Api::Responses) => match json::parse(signature.as_bytes()) {
            Some(item) if item.is_object() => is_masked(text(&item["encrypted_content"])),
            _ => true,
        },
        Some(Api::Anthropic) if recipient.provider == "anthropic" => {
            let is_base64 = signature.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte));
            let is_cut = signature.len() > 8 && !signature.len().is_multiple_of(4);
            signature.is_empty() || !is_base64 || is_cut
        }
        // Other servers sign with strings of their own making.
        Some(Api::Anthropic) => signature.is_empty() || is_masked(signature),
        None => recipient.api == "bedrock-converse-stream" && is_masked(signature),
        // Pi leaves out a signature that it cannot read.
        Some(Api::Chat | Api::Google) => false,
    }
}

/// In Responses, a reply's text and calls have ids that tie them to its reasoning, and are refused without it.
pub(crate) fn has_item_ids(reply: &Value) -> bool {
    text(&reply["api"]).ends_with("responses")
}

/// Whether a call's id is `call|item`.
pub(crate) fn has_tied_call(reply: &Value) -> bool {
    has_item_ids(reply) && calls_in(reply).any(|call| text(&call["id"]).contains('|'))
}

fn has_state(reply: &Value) -> bool {
    let blocks = json::items(&reply["content"]);
    has_tied_call(reply) || without_state(blocks) != blocks
}

/// The replies that are sent and hold state, each with its place in the history.
fn replies_with_state<'a>(pass: &Pass<'a>) -> impl Iterator<Item = (usize, crate::message::Message)> + use<'a> {
    let (session, history) = (pass.session, pass.history());
    let places = (0..history.items.len()).filter(|&place| history.outlines[place].is_good_reply());
    places.map(|place| (place, session.message(&history.items[place]))).filter(|(_, reply)| has_state(reply))
}

pub(crate) fn is_in_history(pass: &Pass) -> bool {
    replies_with_state(pass).next().is_some()
}

pub(crate) fn stale(pass: &mut Pass) {
    let Some(failures) = pass.failures() else { return };
    let (failure, recipient) = (failures.newest(), pass.recipient());
    let is_blamed = match failures.complaint {
        // Of another model's state, Pi sends only the item ids of calls.
        Complaint::ProviderState => {
            replies_with_state(pass).any(|(_, reply)| recipient.wrote(&reply) || has_tied_call(&reply))
        }
        Complaint::Unknown => replies_with_state(pass).any(|(_, reply)| quotes_an_item(&failure.error, &reply)),
        _ => false,
    };
    if !is_blamed {
        return;
    }
    let follows_damage = pass.notes.log.has(&BAD_SIGNATURE);
    let fix = format!("take signatures, encrypted reasoning and item ids off {}", count(strip(pass), "reply"));
    let message = "the provider no longer accepts its own state in the history";
    pass.report(&STALE_SIGNATURE, failure.row, &["errorMessage"], message).fix(fix).consequence_if(follows_damage);
}

/// Whether an error, in whatever words, names one of a reply's items by its id.
fn quotes_an_item(error: &str, reply: &Value) -> bool {
    /// A shorter id could be in the error by chance.
    const SHORTEST: usize = 5;
    json::items(&reply["content"]).iter().any(|block| {
        let signature = block.get("thinkingSignature").unwrap_or(&block["textSignature"]);
        let item = json::parse(text(signature).as_bytes()).unwrap_or_default();
        let id = text(&block["id"]).split_once('|').map_or(text(&item["id"]), |(_, item)| item);
        id.len() >= SHORTEST && error.contains(id)
    })
}

/// Takes all state off the active branch. Returns how many replies had some.
pub(crate) fn strip(pass: &mut Pass) -> usize {
    let mut edits = Edits::default();
    let mut stripped = 0;
    for (place, reply) in replies_with_state(pass) {
        let item = &pass.history().items[place];
        if has_tied_call(&reply) {
            rewrite::untie(pass, place, &reply, &mut edits);
        } else {
            pass.set_blocks_on_branch(item, without_state(&stored_blocks(pass.session, item)));
        }
        stripped += 1;
    }
    stripped
}
