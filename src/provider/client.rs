//! Sends a request, as often as it takes. Half a reply is never returned.

use std::io::Read;
use std::time::{Duration, Instant};

use reqwest::blocking::Response;
use reqwest::header::HeaderMap;

use super::draft::StreamedKind;
use super::fault::{Cause, Fault};
use super::secrets::SentSecrets;
use super::{EncodedRequest, diagnosis, http, stream};
use crate::config::Target;
use crate::error::Result;
use crate::json;
use crate::message::Message;

const MAX_ERROR_BYTES: u64 = 64 << 10;
/// The wait before the first retry, unless the provider asks for another. Each further one waits twice as long.
const FIRST_WAIT: Duration = Duration::from_millis(500);
const MAX_DOUBLINGS: u32 = 4;
/// If a provider asks for a longer wait, the run ends.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// What happens on the way to a reply.
pub(crate) enum StreamUpdate<'a> {
    /// More of the block at `place` in the reply has arrived.
    Delta { kind: StreamedKind, place: usize, delta: &'a str },
    /// The request is sent again after a wait. All that has come so far is void. `attempt` counts from 1.
    Retry { attempt: u32, wait: Duration, fault: &'a Fault },
}

pub(crate) struct ModelReply {
    /// An assistant message, as Pi stores one.
    pub message: Message,
    /// Whether the cost in the message is known. If not, it is 0.
    pub is_priced: bool,
    /// How long the attempt that succeeded took.
    pub latency: Duration,
}

pub(crate) struct Client<'t> {
    target: &'t Target,
    http: reqwest::blocking::Client,
    headers: HeaderMap,
    secrets: SentSecrets,
    max_retries: u32,
}

impl<'t> Client<'t> {
    /// Reads the key. Nothing is sent.
    pub fn new(target: &'t Target, max_retries: u32) -> Result<Self> {
        let credentials = target.credentials()?;
        let headers = http::headers(target, &credentials)?;
        let http = http::client(target)?;
        Ok(Client { target, http, headers, secrets: SentSecrets::of(&credentials), max_retries })
    }

    /// `may_retry` is asked just before each further attempt.
    pub fn send(
        &self,
        request: &EncodedRequest,
        listener: &dyn Fn(StreamUpdate),
        may_retry: &dyn Fn() -> bool,
    ) -> Result<ModelReply, Fault> {
        let mut retries = 0;
        loop {
            let mut fault = match self.send_once(request, listener) {
                Ok(reply) => return Ok(reply),
                Err(fault) => fault,
            };
            fault.message = self.secrets.hide_in_error(fault.message);
            if fault.cause != Cause::Unavailable {
                return Err(fault);
            }
            let wait = fault.wait.unwrap_or(FIRST_WAIT * 2_u32.pow(retries.min(MAX_DOUBLINGS)));
            if wait > LONGEST_WAIT {
                let seconds = wait.as_secs();
                let message = format!("{}. It asks for a wait of {seconds} s; run this again then", fault.message);
                return Err(Fault::new(Cause::Limit, message));
            }
            if retries == self.max_retries || !may_retry() {
                return Err(fault);
            }
            retries += 1;
            listener(StreamUpdate::Retry { attempt: retries, wait, fault: &fault });
            std::thread::sleep(wait);
        }
    }

    fn send_once(&self, request: &EncodedRequest, listener: &dyn Fn(StreamUpdate)) -> Result<ModelReply, Fault> {
        let began = Instant::now();
        let mut post = self.http.post(&request.url).body(request.body.clone());
        if let Some((name, value)) = request.header {
            post = post.header(name, value);
        }
        let sent = post.headers(self.headers.clone()).send();
        let response = sent.map_err(|error| diagnosis::of_transport(self.target, &error))?;
        if !response.status().is_success() {
            return Err(self.read_error(response));
        }
        let reply = stream::read_reply(response, self.target, &self.secrets, listener)?;
        let message = self.hide_secrets(reply.message);
        Ok(ModelReply { message, is_priced: reply.is_priced, latency: began.elapsed() })
    }

    /// Each event has been searched already, but a key may have arrived in pieces.
    fn hide_secrets(&self, message: Message) -> Message {
        let hidden = self.secrets.hide_in_reply(json::to_string(&message));
        json::parse(hidden.as_bytes()).map_or(message, Message::new)
    }

    fn read_error(&self, response: Response) -> Fault {
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        let mut body = Vec::new();
        // If the body breaks off, the status and the part that came still say what is wrong.
        let _ = response.take(MAX_ERROR_BYTES).read_to_end(&mut body);
        // Keys are hidden before the text is shortened, which could leave half of one.
        let body = self.secrets.hide_in_error(json::decode(&body).into_owned());
        diagnosis::of_response(self.target, status, &headers, &body)
    }
}
