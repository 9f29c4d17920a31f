//! Estimates of tokens, made before anything is sent: how long a request is, and how long its reply may be.

use serde_json::Value;

use crate::config::{Target, Thinking};
use crate::message::{Block, BlockKind};

/// Pi's rule of thumb.
const CHARACTERS_PER_TOKEN: f64 = 3.5;
/// What Pi counts an image as.
const CHARACTERS_PER_IMAGE: usize = 4800;
/// For a number, a boolean or null.
const CHARACTERS_PER_SCALAR: usize = 4;

/// The cap on a reply, apart from its thinking, for a model whose own limit is not known.
const USUAL_REPLY_CAP: u64 = 8192;
/// A smaller cap would waste the request.
const SMALLEST_REPLY_CAP: u64 = 1024;
/// The margins by which a request may be longer than its estimate.
const SMALLEST_MARGIN: u64 = 4096;
const MARGIN_PERCENT: u64 = 15;
/// The wider margin never cuts a reply to less than this.
const AMPLE_REPLY: u64 = 32_768;

pub(crate) fn estimate_tokens(characters: usize) -> u64 {
    (characters as f64 / CHARACTERS_PER_TOKEN).ceil() as u64
}

/// The characters that a value counts for. Keys and signatures count for none.
pub(crate) fn counted_length(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(counted_length).sum(),
        Value::Object(_) if Block::of(value).kind() == BlockKind::Image => CHARACTERS_PER_IMAGE,
        Value::Object(fields) => {
            let counted = fields.iter().filter(|(key, _)| !key.ends_with("Signature"));
            counted.map(|(_, field)| counted_length(field)).sum()
        }
        _ => CHARACTERS_PER_SCALAR,
    }
}

/// The cap to put on the reply to a request of so many tokens. Some providers refuse one that does not fit in the
/// model's window beside the request.
pub(super) fn max_reply_tokens(target: &Target, request_tokens: u64) -> u64 {
    let usual = USUAL_REPLY_CAP + thinking_budget(target.thinking);
    let wanted = target.reply_cap.or(target.facts.max_reply_tokens()).unwrap_or(usual);

    let window = target.facts.context_window().unwrap_or(u64::MAX);
    let wide_margin = (request_tokens * MARGIN_PERCENT / 100).max(SMALLEST_MARGIN);
    let safe_room = window.saturating_sub(request_tokens + wide_margin);
    let likely_room = window.saturating_sub(request_tokens + SMALLEST_MARGIN);
    let room = safe_room.max(likely_room.min(AMPLE_REPLY));
    wanted.min(room.max(SMALLEST_REPLY_CAP))
}

/// The tokens that a model may spend on thinking at a level.
pub(super) fn thinking_budget(level: Thinking) -> u64 {
    match level {
        Thinking::Off => 0,
        Thinking::Minimal => 1024,
        Thinking::Low => 2048,
        Thinking::Medium => 8192,
        Thinking::High | Thinking::XHigh | Thinking::Max => 16_384,
    }
}
