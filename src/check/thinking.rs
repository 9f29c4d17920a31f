//! Thinking blocks whose signature the provider no longer accepts.

use serde_json::Value;

use super::calls::{Edits, Rewrite, rewrite_calls, rewrites_for};
use super::outgoing::{home_of, stored_blocks};
use super::pass::Pass;
use super::{Rule, Severity};
use crate::json::{self, text};
use crate::read::row::{Clues, Flags};
use crate::session::limits::Api;
use crate::words::count;

pub(super) static BAD_SIGNATURE: Rule = Rule {
    code: "provider_reject::bad_signature",
    severity: Severity::Error,
    summary: "a thinking signature was masked or cut, or a reasoning item is not JSON",
    symptom: "Every request to the model that wrote it fails.",
    cause: "A secret scanner or a size limit that changed the signature.",
    repair: "The thinking block is removed. The reply's text and calls stay.",
};

pub(super) static STALE_SIGNATURE: Rule = Rule {
    code: "provider_reject::stale_signature",
    severity: Severity::Error,
    summary: "the last reply failed because the provider refused a thinking block",
    symptom: "Every request fails with an error such as \"Invalid `signature` in `thinking` block\".",
    cause: "A signature is bound to the history before it and to the account, and one of those has changed.",
    repair: "Every signed thinking block in the context is removed, since the error does not say which are stale.",
};

fn is_signed(block: &Value) -> bool {
    block["type"] == "thinking" && (json::is_truthy(&block["thinkingSignature"]) || json::is_truthy(&block["redacted"]))
}

pub(super) fn signatures(pass: &mut Pass) {
    let history = pass.history();
    let mut edits = None;
    let candidates = history.outlines.iter().enumerate().filter(|(_, outline)| outline.is_good_reply());
    // Plain base64 is a sound signature everywhere but in Responses.
    let has_responses = pass.session.table().clues.contains(Clues::RESPONSES);
    let doubtful = if has_responses { Flags::SIGNED | Flags::SUSPECT } else { Flags::SUSPECT };
    for (place, outline) in candidates.filter(|(_, outline)| outline.flags.intersects(doubtful)) {
        let recipient = pass.recipient();
        let is_damaged: fn(&str, bool) -> bool = match recipient.limits().map(|limits| limits.api) {
            Some(Api::Anthropic) if outline.flags.contains(Flags::SUSPECT) => is_damaged_base64,
            Some(Api::Responses) => |item, _| !json::parse(item.as_bytes()).is_some_and(|item| item.is_object()),
            _ => continue,
        };
        let is_anthropics = recipient.provider == "anthropic";
        let is_bad = |block: &Value| is_signed(block) && is_damaged(text(&block["thinkingSignature"]), is_anthropics);
        if remove_thinking(pass, place, &is_bad, false, &mut edits) > 0 {
            let message = "a thinking block's signature is damaged";
            pass.report(&BAD_SIGNATURE, home_of(&history.items[place]), &["thinkingSignature"], message)
                .fix("remove the block");
        }
    }
}

/// Other vendors that speak Anthropic's protocol sign with strings of any length.
fn is_damaged_base64(signature: &str, is_anthropics: bool) -> bool {
    let is_cut = is_anthropics && signature.len() > 8 && !signature.len().is_multiple_of(4);
    signature.is_empty()
        || is_cut
        || !signature.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte))
}

pub(super) fn stale(pass: &mut Pass) {
    let Some((failed, error)) = pass.stored_error() else { return };
    let error = error.to_lowercase();
    let says = |words: &[&str]| words.iter().all(|word| error.contains(word));
    if !(says(&["thinking", "signature"])
        || says(&["thinking", "cannot be modified"])
        || says(&["encrypted", "content"]))
    {
        return;
    }
    let outlines = pass.history().outlines.iter().enumerate();
    let signed = outlines.filter(|(_, outline)| outline.is_good_reply() && outline.flags.contains(Flags::SIGNED));
    let mut edits = None;
    let removed: usize = signed.map(|(place, _)| remove_thinking(pass, place, &is_signed, true, &mut edits)).sum();
    if removed > 0 {
        let fix = format!("remove {} from the context", count(removed, "signed thinking block"));
        pass.report(&STALE_SIGNATURE, failed, &["errorMessage"], "the provider refuses a thinking block")
            .fix(fix)
            .guess_if(true);
    }
}

/// Returns how many blocks went. Another model's thinking is never sent, so it stays.
fn remove_thinking(
    pass: &mut Pass,
    place: usize,
    goes: &dyn Fn(&Value) -> bool,
    on_branch: bool,
    edits: &mut Edits,
) -> usize {
    let item = &pass.history().items[place];
    let reply = pass.session.message(item);
    let going = json::items(&reply["content"]).iter().filter(|block| goes(block)).count();
    if going == 0 || !pass.recipient().wrote(&reply) {
        return 0;
    }
    let mut blocks = stored_blocks(pass.session, item);
    blocks.retain(|block| !goes(block));
    if pass.recipient().limits().is_some_and(|limits| limits.api == Api::Responses) {
        // An item id ties a call or a text to its reasoning item, and is refused without it.
        blocks.iter_mut().for_each(|block| drop(json::remove(block, "textSignature")));
        pass.set_blocks(item, blocks);
        let untie =
            |(_, call): (_, Rewrite)| Some(Rewrite { id: Some(call.old_id.split_once('|')?.0.to_owned()), ..call });
        rewrite_calls(pass, place, &rewrites_for(&reply).filter_map(untie).collect::<Vec<_>>(), edits);
    } else if on_branch {
        pass.set_blocks_on_branch(item, blocks);
    } else {
        pass.set_blocks(item, blocks);
    }
    going
}
