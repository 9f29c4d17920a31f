//! Recognises errors that are about the server or the account: a key, a quota, the set-up or an outage.

use super::provider_state;

/// The HTTP status, as in "400 …", "… (400)" or `"code": 400`.
pub(super) fn status_in(lower: &str) -> Option<u16> {
    let status = pattern!(r#"(?: ^ \s* | \( | (?: status | code | error | http ) [\s"':=\\]{1,6} ) ([45]\d\d) \b"#);
    status.captures(lower)?[1].parse().ok()
}

/// Whether it says that the request itself is bad. A gateway may pass that on under a status of its own, or under none.
pub(super) fn has_words_of_refusal(lower: &str) -> bool {
    let refusal = pattern!(
        r"invalid.?(request|argument|param) | bad.?request | validation | \b400\b | not.support | invalid_encrypted"
    );
    refusal.is_match(lower)
}

/// A local server answers 500 when its chat template cannot take the history. That is no outage: it will do so again.
pub(super) fn has_failed_on_the_content(lower: &str, status: Option<u16>) -> bool {
    // "Jinja Exception: Conversation roles must alternate"
    let template_error = pattern!(r"jinja | template | roles? \s must | failed.to.parse .{0,20} (tool|message|input)");
    status == Some(500) && template_error.is_match(lower) && !has_words_of_refusal(lower)
}

pub(super) fn is_quota_or_outage(lower: &str, status: Option<u16>) -> bool {
    match status {
        // These stand for an unpaid bill, a rate limit, a request that timed out or was closed, and an overload.
        Some(402 | 408 | 429 | 499 | 504 | 529) => return true,
        // A refusal of stale state may mention a quota in passing.
        Some(400 | 422) if provider_state::is_blamed(lower) => return false,
        _ => {}
    }
    if mentions_a_quota(lower) {
        return true;
    }
    match status {
        Some(400..500) => false,
        Some(_) => !has_words_of_refusal(lower),
        None => mentions_an_outage(lower) && !has_words_of_refusal(lower) && !provider_state::is_blamed(lower),
    }
}

fn mentions_a_quota(lower: &str) -> bool {
    let quota = pattern!(
        r"rate.?limit | too.many.requests | throttl | per.min | quota | billing | credit | balance | usage.?limit
          | out.of.(budget|extra.usage) | allowance | resource.?exhausted | (daily|weekly|monthly).limit"
    );
    // A tool's name must not count, as in "Invalid schema for function 'get_billing'".
    let quoted_name = pattern!(r#"(function|tool|property|name) \s [\\'"`]+ [\w.-]+"#);
    quota.is_match(&quoted_name.replace_all(lower, " "))
}

fn mentions_an_outage(lower: &str) -> bool {
    let outage = pattern!(
        r"overload | capacity | busy | high.demand | unavailable | (server|internal|network|socket).?error | api_error
          | time.?out | timed.out | connect | socket | fetch.failed | terminated | aborted | econn | enotfound | eai_again
          | epipe | getaddrinfo | stream | other.side.closed | empty.response | try.again | retry"
    );
    outage.is_match(lower)
}

/// Whether it is about a key, a login, a certificate or the name of the model.
pub(super) fn is_about_the_set_up(lower: &str, status: Option<u16>) -> bool {
    let set_up = pattern!(
        r"api.?key | authenticat | unauthori[sz]ed | credential | oauth | jwt | log.?in | (access|security|bearer).token
          | token.{0,12}(expired|invalid) | request.signature | signature.expired | authorization | sigv4
          | signaturedoesnotmatch | signatureexception | certificate | \b (ssl|tls) | x509 | leaf.signature
          | model.{0,60}(not.found|does.not.exist|not.available|deprecated|retired) | (unknown|invalid).model
          | not_found_error"
    );
    // "403 Your input was flagged by moderation" denies access, but because of the history.
    let moderation = pattern!(r"flagged | moderation | content.(policy|filter)");
    let denies_access = matches!(status, Some(401 | 403 | 407));
    set_up.is_match(lower) || (denies_access && !moderation.is_match(lower))
}
