//! From what went wrong with a request to a [`Fault`]: its cause, and what the user can do about it.

use std::error::Error as _;
use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::fault::{Cause, Cure, Fault};
use super::http::may_use_proxy;
use super::protocol::protocol_of;
use crate::check::is_overflow;
use crate::config::Target;
use crate::json::{self, text};
use crate::message::json_view;
use crate::session::limits::Api;
use crate::words::gist;

/// How many characters are quoted: of an error's words, of an answer that is no stream, and of a reason for stopping.
const QUOTED_ERROR: usize = 400;
const QUOTED_ANSWER: usize = 120;
const QUOTED_REASON: usize = 80;
/// How many characters of an error's body are searched for the phrases below.
const SEARCHED: usize = 4000;

const NO_CREDIT: &[&str] = &["insufficient_quota", "out of budget", "billing_error", "credit balance"];
const BAD_KEY: &[&str] =
    &["api_key_invalid", "invalid_api_key", "api key not valid", "incorrect api key", "invalid api key"];
const NOT_FOUND: &[&str] = &["model_not_found", "not_found_error", "not a valid model"];
const RATE_LIMIT: &[&str] = &["rate limit", "too many requests"];

const CHECK_THE_WAY: &str = "Check the base URL, and any proxy in the way";

/// Google may wrap what it answers in a list.
pub(super) fn unwrap_list(answer: &Value) -> &Value {
    answer.get(0).unwrap_or(answer)
}

/// Whether an event of a stream reports an error, in the way of any protocol.
pub(super) fn is_error(event: &Value) -> bool {
    event["type"] == "error" || json::is_truthy(&unwrap_list(event)["error"])
}

json_view! {
    /// What a provider says about an error: an object, or just a string.
    ProviderError
}

impl ProviderError {
    /// The `error` field of an answer, or else the answer itself.
    fn in_answer(answer: &Value) -> &ProviderError {
        let answer = unwrap_list(answer);
        let error = &answer["error"];
        ProviderError::of(if error.is_null() { answer } else { error })
    }

    fn message(&self) -> Option<&str> {
        self.0["message"].as_str().or(self.0.as_str())
    }

    /// The real provider's words, which OpenRouter passes on.
    fn upstream_message(&self) -> &str {
        text(&self.0["metadata"]["raw"])
    }

    /// The HTTP status that an error inside a stream stands for.
    fn implied_status(&self) -> u16 {
        match (text(&self.0["type"]), self.0["code"].as_u64()) {
            ("authentication_error", _) => 401,
            ("permission_error", _) => 403,
            ("invalid_request_error", _) => 400,
            (_, Some(code @ 400..600)) => code as u16,
            _ => 500,
        }
    }

    /// The seconds that Google asks us to wait.
    fn retry_delay(&self) -> Option<f64> {
        json::items(&self.0["details"]).iter().find_map(|detail| parse_number(detail["retryDelay"].as_str()?))
    }
}

/// An answer with an HTTP status that is no success.
pub(super) fn of_response(target: &Target, status: u16, headers: &HeaderMap, body: &str) -> Fault {
    let parsed = json::parse(body.as_bytes()).unwrap_or_default();
    let answer = ErrorAnswer { status, headers, body, error: ProviderError::in_answer(&parsed) };
    answer.fault(target, &format!("answered HTTP {status}"))
}

/// An error that came inside a stream, after a status that promised success.
pub(super) fn of_streamed_error(target: &Target, event: &Value) -> Fault {
    let error = ProviderError::in_answer(event);
    let answer = ErrorAnswer {
        status: error.implied_status(),
        headers: &HeaderMap::new(),
        body: &json::to_string(event),
        error,
    };
    answer.fault(target, "reported an error in its stream")
}

struct ErrorAnswer<'a> {
    status: u16,
    headers: &'a HeaderMap,
    body: &'a str,
    error: &'a ProviderError,
}

impl ErrorAnswer<'_> {
    /// `what_it_did` follows the host's name in the message.
    fn fault(&self, target: &Target, what_it_did: &str) -> Fault {
        let mut message = format!("{} {what_it_did}", target.host());
        let words = format!("{} {}", self.error.message().unwrap_or(self.body), self.error.upstream_message());
        let quoted = gist(&words, QUOTED_ERROR);
        if !quoted.is_empty() {
            message += &format!(": {}", quoted.trim_end_matches('.'));
        }
        let trouble = self.trouble();
        if let Some(advice) = trouble.advice(target) {
            message += &format!(". {advice}");
        }
        Fault { cause: trouble.cause(), message, cure: trouble.cure(), wait: self.wait() }
    }

    /// Servers disagree about which status means what, so their words count too.
    fn trouble(&self) -> ServerTrouble {
        let status = self.status;
        let words = gist(self.body, SEARCHED).to_lowercase();
        let is_rate_limit = status == 429 || has_any(&words, RATE_LIMIT);
        let forbids_retry = self.header("x-should-retry") == Some("false");
        if matches!(status, 300..400) {
            ServerTrouble::Redirect
        } else if status == 402 || has_any(&words, NO_CREDIT) {
            ServerTrouble::NoCredit
        } else if matches!(status, 401 | 403) || has_any(&words, BAD_KEY) {
            ServerTrouble::BadKey
        } else if matches!(status, 404 | 405) || has_any(&words, NOT_FOUND) {
            ServerTrouble::NotFound
        } else if status == 407 {
            ServerTrouble::ProxyLogin
        } else if status == 413 || (is_overflow(&words) && !is_rate_limit) {
            ServerTrouble::TooLong
        } else if matches!(status, 408 | 409 | 429 | 500..) && !forbids_retry {
            ServerTrouble::Passing
        } else {
            ServerTrouble::OtherRefusal
        }
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// How long the provider asks us to wait.
    fn wait(&self) -> Option<Duration> {
        let seconds = self.seconds_in_headers().or_else(|| self.error.retry_delay())?;
        Some(Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX))
    }

    fn seconds_in_headers(&self) -> Option<f64> {
        if let Some(millis) = self.header("retry-after-ms").and_then(parse_number) {
            return Some(millis / 1000.0);
        }
        let after = self.header("retry-after")?;
        parse_number(after).or_else(|| seconds_until(after))
    }
}

fn has_any(words: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| words.contains(phrase))
}

/// A number, which may have an `s` for seconds after it.
fn parse_number(text: &str) -> Option<f64> {
    text.trim().trim_end_matches('s').parse().ok()
}

fn seconds_until(http_date: &str) -> Option<f64> {
    let then = jiff::fmt::rfc2822::parse(http_date).ok()?.timestamp().as_millisecond();
    Some((then - crate::time::now()) as f64 / 1000.0)
}

/// What an error from a server is about.
#[derive(Clone, Copy)]
enum ServerTrouble {
    Redirect,
    NoCredit,
    BadKey,
    NotFound,
    ProxyLogin,
    TooLong,
    /// The same request may well work later.
    Passing,
    OtherRefusal,
}

impl ServerTrouble {
    fn cause(self) -> Cause {
        match self {
            Self::Redirect | Self::NotFound | Self::ProxyLogin => Cause::Endpoint,
            Self::NoCredit | Self::BadKey => Cause::Key,
            Self::TooLong => Cause::TooLong,
            Self::Passing => Cause::Unavailable,
            Self::OtherRefusal => Cause::Refused,
        }
    }

    fn cure(self) -> Option<Cure> {
        match self {
            Self::BadKey => Some(Cure::OtherKey),
            Self::TooLong => Some(Cure::EarlierSteps),
            _ => None,
        }
    }

    fn advice(self, target: &Target) -> Option<String> {
        let key = target.key_place();
        let advice = match self {
            Self::Redirect => "Redirects are not followed, so that no key goes astray; give the final base URL".into(),
            Self::NoCredit => format!("The account is out of credit or quota (key: {key})"),
            Self::BadKey => format!("The API key was refused (key: {key}); check it and its access to the model"),
            Self::NotFound => format!(
                "Check the base URL ({}), the model id ({}) and the protocol ({})",
                target.base_url,
                target.model,
                target.api.name()
            ),
            Self::ProxyLogin => "A proxy in the way wants a login; check HTTPS_PROXY and NO_PROXY".into(),
            Self::TooLong => "The context is too long for this model; choose one with a larger window".into(),
            Self::Passing | Self::OtherRefusal => return None,
        };
        Some(advice)
    }
}

/// A request that got no answer at all.
pub(super) fn of_transport(target: &Target, error: &reqwest::Error) -> Fault {
    if error.is_timeout() {
        return silence(target);
    }
    let host = target.host();
    let root = root_cause(error);
    if !error.is_connect() {
        return Fault::new(Cause::Unavailable, format!("the connection to {host} broke: {root}"));
    }
    let message = if may_use_proxy(target) {
        format!(
            "cannot connect to {host} through the proxy: {root}. \
             Check HTTPS_PROXY, HTTP_PROXY, NO_PROXY and Pi's httpProxy"
        )
    } else {
        format!("cannot connect to {host}: {root}. Check that the server is running, and that the base URL is right")
    };
    Fault::new(Cause::Endpoint, message)
}

fn root_cause(error: &reqwest::Error) -> String {
    let Some(mut cause) = error.source() else { return "no answer".to_owned() };
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    cause.to_string()
}

pub(super) fn silence(target: &Target) -> Fault {
    let host = target.host();
    let seconds = target.patience.as_secs_f64();
    Fault::new(Cause::Unavailable, format!("{host} timed out: it was silent for {seconds} s"))
        .cured_by(Cure::MorePatience)
}

/// An answer that is neither events nor JSON, such as a web page.
pub(super) fn not_a_stream(target: &Target, answer: &str) -> Fault {
    let host = target.host();
    let quoted = gist(answer, QUOTED_ANSWER);
    let message = format!("{host} answered with something other than a stream: {quoted}. {CHECK_THE_WAY}");
    Fault::new(Cause::Endpoint, message)
}

pub(super) fn plain_json(target: &Target, answer: &Value) -> Fault {
    let host = target.host();
    let quoted = gist(&json::to_string(answer), QUOTED_ANSWER);
    let message = format!("{host} answered with plain JSON where a stream was asked for: {quoted}. {CHECK_THE_WAY}");
    Fault::new(Cause::Endpoint, message)
}

pub(super) fn wrong_protocol(target: &Target, spoken: Api) -> Fault {
    let message = format!(
        "{} answered in the shape of {}, and {} was expected",
        target.host(),
        describe_shape(spoken),
        describe_shape(target.api),
    );
    Fault::new(Cause::Endpoint, message).cured_by(Cure::Protocol(spoken))
}

fn describe_shape(api: Api) -> String {
    format!("{} (`{}`)", api.limits().title, protocol_of(api).telltale_field())
}

/// A reply that the provider stopped for a reason which makes it unusable.
pub(super) fn of_stop_reason(target: &Target, reason: &str) -> Fault {
    let host = target.host();
    let quoted = gist(reason, QUOTED_REASON);
    if reason.contains("error") {
        return Fault::new(Cause::Unavailable, format!("{host} ended the reply with `{quoted}`"));
    }
    let cause = if reason.contains("context_window") { Cause::TooLong } else { Cause::Refused };
    Fault::new(cause, format!("{host} gave no usable reply: it stopped with `{quoted}`"))
}
