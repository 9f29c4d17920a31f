//! Why a request failed, whether to try again, and what the user can do.

use std::error::Error as _;
use std::time::Duration;

use reqwest::header::HeaderMap;
use serde::Serialize;
use serde_json::Value;

use crate::check::is_overflow;
use crate::config::TargetModel;
use crate::json::{self, text};
use crate::words::gist;

/// The kind of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Cause {
    /// The key was refused, or has no credit.
    Key,
    /// The URL, the model or the protocol is wrong, or the host cannot be reached.
    Endpoint,
    /// The context does not fit the model.
    TooLong,
    /// The provider refused this request, or ended its reply with a refusal.
    #[serde(rename = "refused")]
    RequestRefused,
    /// A passing fault, which outlasted the retries.
    Unavailable,
    /// The run reached a limit that the user set.
    Limit,
}

/// A request that gave no reply.
#[derive(Clone, Debug, Serialize)]
pub struct Fault {
    /// Its kind.
    pub cause: Cause,
    /// What happened and what to do. It never holds a key.
    pub message: String,
    /// How long the provider asks us to wait.
    #[serde(skip)]
    pub(super) wait: Option<Duration>,
}

impl Fault {
    pub(crate) fn new(cause: Cause, message: String) -> Fault {
        Fault { cause, message, wait: None }
    }

    /// Whether every other request to this model would fail too.
    pub fn ends_the_run(&self) -> bool {
        matches!(self.cause, Cause::Key | Cause::Endpoint | Cause::Limit)
    }

    /// An error body, with its HTTP status; 200 for one that came inside a stream.
    pub(super) fn of_answer(target: &TargetModel, status: u16, headers: &HeaderMap, body: &str) -> Fault {
        let parsed = json::parse(body.as_bytes()).unwrap_or_default();
        let answer = parsed.get(0).unwrap_or(&parsed);
        let error = answer.get("error").filter(|error| !error.is_null()).unwrap_or(answer);
        let said = error["message"].as_str().or(error.as_str()).unwrap_or(body);
        // OpenRouter passes on the real provider's words there.
        let said = gist(&format!("{said} {}", text(&error["metadata"]["raw"])), 400);
        let lower = gist(body, 4000).to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let code = match (status, text(&error["type"])) {
            (200, "authentication_error") => 401,
            (200, "permission_error") => 403,
            (200, "invalid_request_error") => 400,
            (200, _) => error["code"].as_u64().filter(|code| (400..600).contains(code)).map_or(500, |code| code as u16),
            _ => status,
        };
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let (host, key) = (target.host(), target.key_name());
        let (cause, advice) = match code {
            300..400 => (
                Cause::Endpoint,
                "Redirects are not followed, so that no key goes astray; give the final base URL".into(),
            ),
            _ if code == 402 || says(&["insufficient_quota", "out of budget", "billing_error", "credit balance"]) => {
                (Cause::Key, format!("The account is out of credit or quota (key: {key})"))
            }
            _ if matches!(code, 401 | 403)
                || says(&[
                    "api_key_invalid",
                    "invalid_api_key",
                    "api key not valid",
                    "incorrect api key",
                    "invalid api key",
                ]) =>
            {
                (
                    Cause::Key,
                    format!(
                        "The API key was refused (key: {key}); check it and its access to the model, or name another with --api-key-env"
                    ),
                )
            }
            _ if matches!(code, 404 | 405) || says(&["model_not_found", "not_found_error", "not a valid model"]) => (
                Cause::Endpoint,
                format!(
                    "Check the base URL ({}), the model id ({}) and the protocol ({})",
                    target.base_url,
                    target.model,
                    target.api.name()
                ),
            ),
            407 => (Cause::Endpoint, "A proxy in the way wants a login; check HTTPS_PROXY and NO_PROXY".into()),
            _ if code == 413 || (is_overflow(&lower) && code != 429 && !says(&["rate limit", "too many requests"])) => (
                Cause::TooLong,
                "The context is too long for this model; choose one with a larger window, or earlier steps with --at"
                    .into(),
            ),
            _ if header("x-should-retry") == Some("false") => (Cause::RequestRefused, String::new()),
            408 | 409 | 429 | 500.. => (Cause::Unavailable, String::new()),
            _ => (Cause::RequestRefused, String::new()),
        };
        let what = if status == 200 {
            "reported an error in its stream".to_owned()
        } else {
            format!("answered HTTP {status}")
        };
        let said = if said.is_empty() { said } else { format!(": {}", said.trim_end_matches('.')) };
        let message = format!("{host} {what}{said}{}{advice}", if advice.is_empty() { "" } else { ". " });
        Fault { cause, message, wait: wait_asked(header("retry-after-ms"), header("retry-after"), error) }
    }

    /// A request that got no answer at all.
    pub(super) fn of_transport(target: &TargetModel, error: &reqwest::Error, has_proxy: bool) -> Fault {
        let causes = || std::iter::successors(error.source(), |&cause| cause.source());
        let root = causes().last().map_or_else(|| "no answer".to_owned(), ToString::to_string);
        let host = target.host();
        match error.is_connect() {
            _ if error.is_timeout() => Fault::silence(target),
            true if has_proxy => Fault::new(
                Cause::Endpoint,
                format!(
                    "cannot connect to {host} through the proxy: {root}. Check HTTPS_PROXY, HTTP_PROXY, NO_PROXY and Pi's httpProxy"
                ),
            ),
            true => Fault::new(
                Cause::Endpoint,
                format!(
                    "cannot connect to {host}: {root}. Check that the server is running, and that the base URL is right"
                ),
            ),
            false => Fault::new(Cause::Unavailable, format!("the connection to {host} broke: {root}")),
        }
    }

    pub(super) fn silence(target: &TargetModel) -> Fault {
        let (host, seconds) = (target.host(), target.patience.as_secs_f64());
        Fault::new(
            Cause::Unavailable,
            format!("{host} timed out: it was silent for {seconds} s; --timeout waits longer"),
        )
    }
}

fn wait_asked(millis: Option<&str>, after: Option<&str>, error: &Value) -> Option<Duration> {
    let number = |text: &str| text.trim().trim_end_matches('s').parse::<f64>().ok();
    let until = |date: &str| {
        let time = jiff::fmt::rfc2822::parse(date).ok()?.timestamp().as_millisecond();
        Some((time - crate::time::now()) as f64 / 1000.0)
    };
    let in_body = || json::items(&error["details"]).iter().find_map(|detail| number(detail["retryDelay"].as_str()?));
    let seconds = millis.and_then(number).map(|millis| millis / 1000.0);
    let seconds = seconds.or_else(|| number(after?).or_else(|| until(after?))).or_else(in_body)?;
    Some(Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX))
}
