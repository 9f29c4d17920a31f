//! Sends a request and reads its stream, as often as it takes. Half a reply is never returned.

use std::io::{self, BufReader, Read};
use std::time::{Duration, Instant};

use reqwest::blocking::Response;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Value, json};

use super::draft::Draft;
use super::fault::{Cause, Fault};
use super::secrets::Secrets;
use super::sse::Events;
use super::{ModelRequest, anthropic, protocol};
use crate::config::{TargetModel, is_loopback};
use crate::error::{Error, Result};
use crate::json;
use crate::session::limits::Api;
use crate::session::limits::LIMITS;
use crate::words::gist;

const MAX_RESPONSE_BYTES: u64 = 128 << 20;
const MAX_ERROR_BYTES: u64 = 64 << 10;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// The kinds of block that a reply is streamed in.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum StreamedKind {
    #[default]
    Text,
    Thinking,
    Call,
}

/// What happens on the way to a reply.
pub(crate) enum StreamUpdate<'a> {
    /// More of the block at `place`, whose type is `kind`.
    Delta { kind: StreamedKind, place: usize, delta: &'a str },
    /// All that has come so far is void.
    Retry { attempt: u32, wait: Duration, why: &'a str },
}

/// A request as the bytes that are posted.
pub(crate) struct EncodedRequest {
    url: String,
    body: bytes::Bytes,
    beta: Option<&'static str>,
    pub tokens: u64,
}

impl ModelRequest {
    pub(crate) fn encode(self) -> EncodedRequest {
        let (body, beta) = (json::to_string(&self.body).into(), anthropic::beta_for(&self.body));
        EncodedRequest { url: self.url, body, beta, tokens: self.tokens }
    }
}

pub(crate) struct ModelReply {
    /// An assistant message, as Pi stores one.
    pub message: crate::message::Message,
    pub is_priced: bool,
    pub latency: Duration,
}

pub(crate) struct Client<'t> {
    target: &'t TargetModel,
    http: reqwest::blocking::Client,
    headers: HeaderMap,
    secrets: Secrets,
    has_proxy: bool,
    retries: u32,
}

impl<'t> Client<'t> {
    /// Reads the key. Nothing is sent.
    pub fn new(target: &'t TargetModel, retries: u32) -> Result<Self> {
        let credentials = target.credentials()?;
        let mut fields = vec![("content-type".to_owned(), "application/json".to_owned())];
        fields.extend((target.api == Api::Anthropic).then(|| ("anthropic-version".into(), "2023-06-01".into())));
        fields.extend(credentials.key.iter().map(|key| match target.api {
            Api::Anthropic if !credentials.is_bearer => ("x-api-key".into(), key.clone()),
            Api::Google if !credentials.is_bearer => ("x-goog-api-key".into(), key.clone()),
            _ => ("authorization".into(), format!("Bearer {key}")),
        }));
        let mut headers = HeaderMap::new();
        for (name, value) in fields.iter().chain(&credentials.headers) {
            let unfit = || Error::Refused(format!("the header {name} has characters that HTTP does not allow"));
            let mut value = HeaderValue::try_from(value).map_err(|_| unfit())?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name).map_err(|_| unfit())?, value);
        }
        let secrets = Secrets::of(&credentials);
        let unusable = |error: reqwest::Error| {
            let cause = std::error::Error::source(&error).map(|cause| format!(": {cause}")).unwrap_or_default();
            Error::Refused(format!("cannot set up a connection to {}{cause}", target.host()))
        };
        let mut builder = reqwest::blocking::Client::builder()
            .user_agent(concat!("pisess/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .timeout(target.patience);
        let is_local = is_loopback(&target.base_url);
        if is_local {
            builder = builder.no_proxy();
        } else if let Some(proxy) = &target.proxy {
            builder =
                builder.proxy(reqwest::Proxy::all(proxy).map_err(unusable)?.no_proxy(reqwest::NoProxy::from_env()));
        }
        if is_local && target.base_url.scheme() == "http" {
            // Loading the system's roots is slow, and fails where it has none.
            builder = builder.tls_certs_only([]);
        }
        let is_set =
            |name: &str| [name.to_owned(), name.to_lowercase()].iter().any(|name| std::env::var_os(name).is_some());
        let has_proxy =
            !is_local && (target.proxy.is_some() || ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"].into_iter().any(is_set));
        Ok(Client { target, http: builder.build().map_err(unusable)?, headers, secrets, has_proxy, retries })
    }

    /// `may_retry` is asked before each further attempt.
    pub fn send(
        &self,
        request: &EncodedRequest,
        signal: &dyn Fn(StreamUpdate),
        may_retry: &dyn Fn() -> bool,
    ) -> Result<ModelReply, Fault> {
        let mut attempt = 0;
        loop {
            let mut fault = match self.attempt(request, signal) {
                Ok(reply) => return Ok(reply),
                Err(fault) => fault,
            };
            fault.message = self.secrets.hide_in_error(fault.message);
            let wait = fault.wait.unwrap_or(Duration::from_millis(500 << attempt.min(4)));
            attempt += 1;
            if fault.cause == Cause::Unavailable && wait > LONGEST_WAIT {
                let message =
                    format!("{}. It asks for a wait of {} s; run this again then", fault.message, wait.as_secs());
                return Err(Fault::new(Cause::Limit, message));
            }
            if fault.cause != Cause::Unavailable || attempt > self.retries || !may_retry() {
                return Err(fault);
            }
            signal(StreamUpdate::Retry { attempt, wait, why: &fault.message });
            std::thread::sleep(wait);
        }
    }

    fn attempt(&self, request: &EncodedRequest, signal: &dyn Fn(StreamUpdate)) -> Result<ModelReply, Fault> {
        let (target, began) = (self.target, Instant::now());
        let mut post = self.http.post(&request.url).body(request.body.clone());
        if let Some(beta) = request.beta.filter(|_| target.api == Api::Anthropic) {
            post = post.header("anthropic-beta", beta);
        }
        let sent = post.headers(self.headers.clone()).send();
        let response = sent.map_err(|error| Fault::of_transport(target, &error, self.has_proxy))?;
        if response.status().is_success() {
            let (message, is_priced) = self.read_stream(response, signal)?.finish(target);
            let redacted = self.secrets.hide_in_reply(json::to_string(&message));
            let message = crate::message::Message::new(json::parse(redacted.as_bytes()).unwrap_or(message));
            return Ok(ModelReply { message, is_priced, latency: began.elapsed() });
        }
        let (status, headers, mut body) = (response.status().as_u16(), response.headers().clone(), Vec::new());
        drop(response.take(MAX_ERROR_BYTES).read_to_end(&mut body));
        // Before the text is shortened, which could leave half of a key.
        Err(Fault::of_answer(target, status, &headers, &self.secrets.hide_in_error(json::decode(&body).into_owned())))
    }

    fn read_stream<'s>(&'s self, response: Response, signal: &'s dyn Fn(StreamUpdate)) -> Result<Draft<'s>, Fault> {
        let (target, host) = (self.target, self.target.host());
        let mut limited = response.take(MAX_RESPONSE_BYTES);
        let mut events = Events::new(BufReader::new(&mut limited));
        let mut draft = Draft::new(signal, &self.secrets);
        let mut cut = Fault::new(Cause::Unavailable, format!("the stream from {host} ended before the reply did"));
        let mut has_begun = false;
        loop {
            let event = match events.next() {
                Ok(Some(event)) => event,
                Ok(None) => break,
                Err(error) => {
                    cut = if is_timeout(&error) { Fault::silence(target) } else { cut };
                    break;
                }
            };
            let is_done = event.data.trim() == "[DONE]";
            let data = self.secrets.hide_in_reply(event.data);
            let Some(value) = (if is_done { Some(json!({ "done": true })) } else { json::parse(data.as_bytes()) })
            else {
                if event.is_bare && !has_begun && !"data: event: ".contains(data.trim()) {
                    let fix = "Check the base URL, and any proxy in the way";
                    return Err(Fault::new(
                        Cause::Endpoint,
                        format!("{host} answered with something other than a stream: {}. {fix}", gist(&data, 120)),
                    ));
                }
                // A piece of the reply is missing, whatever follows.
                if data.trim_start().starts_with('{') && !draft.is_whole {
                    break;
                }
                continue;
            };
            let first = value.get(0).unwrap_or(&value);
            if event.name == "error" || value["type"] == "error" || json::is_truthy(&first["error"]) {
                draft.error = Some(value);
            } else {
                self.check_shape(first, event.is_bare && !has_begun)?;
                has_begun = true;
                (protocol(target.api).decode)(&mut draft, &value);
            }
            if let Some(error) = &draft.error {
                return Err(Fault::of_answer(target, 200, &HeaderMap::new(), &json::to_string(error)));
            }
            // These two protocols may send their counts after the reason for stopping.
            if is_done || (draft.is_whole && !matches!(target.api, Api::Chat | Api::Google)) {
                break;
            }
        }
        match &draft.stop {
            _ if limited.limit() == 0 => Err(Fault::new(
                Cause::RequestRefused,
                format!("the reply is over a limit: a response may be {} MiB long", MAX_RESPONSE_BYTES >> 20),
            )),
            Some((_, Some(_))) if draft.is_whole => Ok(draft),
            Some((reason, None)) if reason.contains("error") => {
                Err(Fault::new(Cause::Unavailable, format!("{host} ended the reply with `{}`", gist(reason, 80))))
            }
            Some((reason, None)) => {
                let cause = if reason.contains("context_window") { Cause::TooLong } else { Cause::RequestRefused };
                Err(Fault::new(cause, format!("{host} gave no usable reply: it stopped with `{}`", gist(reason, 80))))
            }
            _ => Err(cut),
        }
    }

    fn check_shape(&self, value: &Value, is_unstreamed: bool) -> Result<(), Fault> {
        let (own, host) = (self.target.api, self.target.host());
        let is_own = (protocol(own).recognises)(value);
        let message = match LIMITS.iter().find(|other| !is_own && (protocol(other.api).recognises)(value)) {
            Some(other) => {
                let mark = ["content", "choices", "output", "candidates"];
                format!(
                    "{host} answered in the shape of {} (`{}`), and {} (`{}`) was expected; use --api {}, or fix provider.type in agent.config",
                    other.title,
                    mark[other.api as usize],
                    own.limits().title,
                    mark[own as usize],
                    other.name
                )
            }
            None if is_unstreamed => format!(
                "{host} answered with plain JSON where a stream was asked for: {}. Check the base URL, and any proxy in the way",
                gist(&json::to_string(value), 120)
            ),
            None => return Ok(()),
        };
        Err(Fault::new(Cause::Endpoint, message))
    }
}

fn is_timeout(error: &io::Error) -> bool {
    let inner = error.get_ref().and_then(|inner| inner.downcast_ref::<reqwest::Error>());
    error.kind() == io::ErrorKind::TimedOut || inner.is_some_and(reqwest::Error::is_timeout)
}
