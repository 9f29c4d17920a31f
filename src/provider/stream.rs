//! Reads a streamed answer to its end, and judges whether it holds a whole reply.

use std::io::{self, BufReader, Read};
use std::ops::ControlFlow;

use serde_json::{Value, json};

use super::client::StreamUpdate;
use super::diagnosis;
use super::draft::{Draft, FinishedDraft, StopMeaning};
use super::fault::{Cause, Fault};
use super::protocol::{Protocol, protocol_of};
use super::secrets::SentSecrets;
use super::sse::{EventReader, ServerEvent};
use crate::config::Target;
use crate::json;
use crate::session::limits::LIMITS;

const MAX_RESPONSE_MEBIBYTES: u64 = 128;

pub(super) fn read_reply(
    response: impl Read,
    target: &Target,
    secrets: &SentSecrets,
    listener: &dyn Fn(StreamUpdate),
) -> Result<FinishedDraft, Fault> {
    let mut limited = response.take(MAX_RESPONSE_MEBIBYTES << 20);
    let mut decoder = StreamDecoder {
        target,
        protocol: protocol_of(target.api),
        secrets,
        draft: Draft::new(listener, secrets),
        has_begun: false,
        has_timed_out: false,
    };
    decoder.read_events(&mut limited)?;
    if limited.limit() == 0 {
        let message = format!("the reply is over a limit: a response may be {MAX_RESPONSE_MEBIBYTES} MiB long");
        return Err(Fault::new(Cause::Refused, message));
    }
    decoder.finish()
}

struct StreamDecoder<'a> {
    target: &'a Target,
    protocol: &'static dyn Protocol,
    secrets: &'a SentSecrets,
    draft: Draft<'a>,
    /// Whether any event has gone into the draft.
    has_begun: bool,
    has_timed_out: bool,
}

impl StreamDecoder<'_> {
    /// A stream that breaks off is no fault yet, since the reply may already be whole.
    fn read_events(&mut self, response: impl Read) -> Result<(), Fault> {
        let mut events = EventReader::new(BufReader::new(response));
        loop {
            let event = match events.next_event() {
                Ok(Some(event)) => event,
                Ok(None) => return Ok(()),
                Err(error) => {
                    self.has_timed_out = is_timeout(&error);
                    return Ok(());
                }
            };
            let next = self.take_event(event)?;
            if next.is_break() {
                return Ok(());
            }
        }
    }

    fn take_event(&mut self, event: ServerEvent) -> Result<ControlFlow<()>, Fault> {
        let is_whole_answer = event.is_bare && !self.has_begun;
        let is_end_mark = event.data.trim() == "[DONE]";
        let data = self.secrets.hide_in_reply(event.data);
        // The end mark is not JSON, so the protocol is given some that stands for it.
        let parsed = if is_end_mark { Some(json!({ "done": true })) } else { json::parse(data.as_bytes()) };
        let Some(payload) = parsed else {
            // A stream that was cut in the middle of its first word is a stream all the same.
            if is_whole_answer && !"data: event: ".contains(data.trim()) {
                return Err(diagnosis::not_a_stream(self.target, &data));
            }
            // After JSON that is broken, a piece of the reply is missing, whatever follows.
            let has_lost_a_piece = data.trim_start().starts_with('{') && !self.draft.is_whole;
            return Ok(if has_lost_a_piece { ControlFlow::Break(()) } else { ControlFlow::Continue(()) });
        };

        if event.name == "error" || diagnosis::is_error(&payload) {
            return Err(diagnosis::of_streamed_error(self.target, &payload));
        }
        let answer = diagnosis::unwrap_list(&payload);
        self.check_protocol(answer)?;
        if is_whole_answer {
            return Err(diagnosis::plain_json(self.target, answer));
        }
        if let Some(error) = self.protocol.error_in(&payload) {
            return Err(diagnosis::of_streamed_error(self.target, &error));
        }
        self.has_begun = true;
        self.protocol.decode(&mut self.draft, &payload);

        let is_over = is_end_mark || (self.draft.is_whole && !self.protocol.sends_counts_last());
        Ok(if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    /// Fails if the answer is in the shape of another protocol. One that is in no known shape passes.
    fn check_protocol(&self, answer: &Value) -> Result<(), Fault> {
        if self.protocol.recognises(answer) {
            return Ok(());
        }
        match LIMITS.iter().find(|other| protocol_of(other.api).recognises(answer)) {
            Some(other) => Err(diagnosis::wrong_protocol(self.target, other.api)),
            None => Ok(()),
        }
    }

    fn finish(mut self) -> Result<FinishedDraft, Fault> {
        if let Some(stop) = self.draft.stop.take() {
            if stop.meaning == StopMeaning::Failed {
                return Err(diagnosis::of_stop_reason(self.target, &stop.reason));
            }
            if self.draft.is_whole {
                return Ok(self.draft.finish(stop, self.target));
            }
        }
        if self.has_timed_out {
            return Err(diagnosis::silence(self.target));
        }
        let message = format!("the stream from {} ended before the reply did", self.target.host());
        Err(Fault::new(Cause::Unavailable, message))
    }
}

fn is_timeout(error: &io::Error) -> bool {
    let inner = error.get_ref().and_then(|inner| inner.downcast_ref::<reqwest::Error>());
    error.kind() == io::ErrorKind::TimedOut || inner.is_some_and(reqwest::Error::is_timeout)
}
