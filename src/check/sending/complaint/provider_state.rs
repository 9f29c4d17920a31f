//! Recognises errors about provider state: signatures, encrypted reasoning and item ids.

use super::server::has_words_of_refusal;

/// Whether the server asks for state that it was not sent.
pub(super) fn is_said_to_be_missing(lower: &str) -> bool {
    // "`reasoning_content` must be passed back", "Function call is missing a thought_signature"
    let missing_state = pattern!(
        r"(passed|sent).back | missing.{0,30}(signature|reasoning_content) | (signature|reasoning_content).{0,12}missing
          | must.(start|begin).with.a.thinking | expected..?thinking"
    );
    missing_state.is_match(lower)
}

/// Whether the error is plainly about state that was sent.
pub(super) fn is_blamed(lower: &str) -> bool {
    // "`thinking` block", "encrypted content", "Item with id 'rs_1'", "input[41].id"
    let state = pattern!(
        r#"(thinking|reasoning|thought) [\s_`'"\\.]{0,4}
             (block|item|content|detail|state|part|context|trace|data|payload|signature|opaque|id\b)
           | redacted_?thinking | (encrypted|opaque) [\s_]? (content|reasoning|thinking|state|item)
           | \b item s? \b .{0,40} \b ids? \b | item_?id | \b (input|output|conversation).item
           | \b (rs|fc|ctc)_[a-z0-9] | \b item .{0,20} \b msg_ | input \[ \d+ \] \. id \b"#
    );
    // Where a call's id is `call|item`, these words are about the first half, which is no state.
    let call_id = pattern!(r"call_id | tool_calls");
    let names_state = state.is_match(lower) || calls_reasoning_stale(lower);
    names_state && !call_id.is_match(lower) && !is_about_a_setting(lower)
}

/// As in "This reasoning was produced under a different model" or "Referenced thoughts have expired".
fn calls_reasoning_stale(lower: &str) -> bool {
    let reasoning = pattern!(r"\b (thinking|reasoning|thoughts?|items?) \b");
    let stale = pattern!(
        r"signature | stale | expired | decrypt | no.longer | not.persisted | belong | issued
          | (different|another|other|previous) (\s\w+){0,2} .
              (model|account|organi[sz]ation|connection|resource|deployment|caller|endpoint|workspace|project|region
               |session|user|provider|api.key)"
    );
    reasoning.is_match(lower) && stale.is_match(lower)
}

/// Keys and connections have signatures too, so such a word counts only in a refusal of the request's content.
pub(super) fn is_hinted_at(lower: &str, status: Option<u16>) -> bool {
    // "messages.1", "part 3"
    let place_in_request = pattern!(r"\b (messages?|contents?|parts?|blocks?) [\s.\[] \d");
    let hint = pattern!(r"signature | (encrypted|opaque) [\s_]? (payload|blob|data)");
    let is_a_refusal =
        matches!(status, Some(400 | 422)) || has_words_of_refusal(lower) || place_in_request.is_match(lower);
    is_a_refusal && hint.is_match(lower) && !is_about_a_setting(lower)
}

/// Some settings of a request are named after reasoning, but are no part of the history.
fn is_about_a_setting(lower: &str) -> bool {
    // "'reasoning.effort' does not support 'none'", "Unsupported value for parameter 'include'"
    let setting =
        pattern!(r"effort | budget_tokens | thinking\.type | \b include \b .{0,3} [,}] | parameter .{0,4} include \b");
    setting.is_match(lower)
}
