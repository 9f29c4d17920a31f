//! One step, in any mode: take the saved reply, or pay for one and save it.

use std::sync::OnceLock;

use serde_json::{Value, json};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::budget::Budget;
use super::event::{Delta, Event, Listener};
use super::report::StepReport;
use super::{Mode, Recording};
use crate::config::TargetModel;
use crate::edit::Journal;
use crate::error::Result;
use crate::provider::{Cause, Client, EncodedRequest, Fault, ModelReply, StreamUpdate, StreamedKind};
use crate::read::row::RowId;
use crate::session::Session;
use crate::{json, time};

/// The ids of a run's entries. They follow from what is asked, which is how a later run finds them.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Slots {
    run: u64,
    /// In step mode a reply is known by the one that it stands beside, whatever range was asked for.
    recorded: Vec<u32>,
}

impl Slots {
    pub fn new(recording: &Recording, target: &TargetModel) -> Slots {
        let options = &recording.options;
        let (mode, recorded) = match &options.mode {
            Mode::Step => (json!(["step"]), recording.replies.iter().map(|row| row.0).collect()),
            Mode::Rerun => (json!(["rerun", recording.stretch[0].0, options.max_steps]), Vec::new()),
            Mode::Prompt(question) => (json!(["prompt", question]), Vec::new()),
        };
        let model =
            json!([target.name(), target.api, target.base_url.as_str(), target.thinking.name(), target.reply_cap]);
        Slots { run: xxh3_64(json::to_string(&json!([mode, model, recording.system])).as_bytes()), recorded }
    }

    pub fn id(&self, kind: &str, number: usize) -> String {
        format!("{:012x}", xxh3_64_with_seed(format!("{kind} {number}").as_bytes(), self.run) >> 16)
    }

    pub fn reply(&self, step: usize) -> String {
        self.id("reply", self.recorded.get(step).map_or(step, |&row| row as usize))
    }
}

/// An entry of the result: `body` with its place in the tree and the time.
pub(super) fn entry(id: &str, parent: Option<&str>, mut body: Value) -> Value {
    let mut entry = json!({ "type": body["type"], "id": id, "parentId": parent, "timestamp": time::iso(time::now()) });
    ["id", "parentId", "timestamp"].into_iter().for_each(|key| drop(json::remove(&mut body, key)));
    json::merge(&mut entry, body);
    entry
}

pub(super) struct Asker<'a> {
    pub recording: &'a Recording,
    pub target: &'a TargetModel,
    pub client: Client<'a>,
    pub slots: Slots,
    pub journal: &'a Journal<'a>,
    pub earlier: Option<&'a Session>,
    pub budget: &'a Budget,
    pub listener: Listener<'a>,
    /// Why no further request goes to this model.
    pub halt: OnceLock<Fault>,
}

/// Where a reply belongs.
pub(super) struct Place {
    /// From 0.
    pub step: usize,
    pub parent: Option<String>,
    pub recorded: Option<RowId>,
}

impl Asker<'_> {
    fn saved(&self, id: &str) -> Option<Value> {
        self.earlier.and_then(|earlier| Some(earlier.entry(earlier.find(id)?)))
    }

    /// The step's report and its reply's entry, if it has one; `None` if the run has stopped.
    /// `request` is called only if no reply is saved. `lead_up` is saved just before the reply.
    pub fn ask(
        &self,
        place: Place,
        lead_up: Vec<Value>,
        request: impl FnOnce() -> Result<EncodedRequest>,
    ) -> Result<Option<(StepReport, Option<Value>)>> {
        let (model, step, id) = (&*self.target.name(), place.step + 1, self.slots.reply(place.step));
        let saved = self.saved(&id);
        let is_saved = saved.is_some();
        let outcome = match saved {
            Some(entry) => {
                (self.listener)(Event::TurnStart { model, step });
                Ok(entry)
            }
            None if self.halt.get().is_some() => return Ok(None),
            None => match self.send(&request()?, model, &place) {
                None => return Ok(None),
                Some(Err(fault)) => Err(fault),
                Some(Ok(ModelReply { message, is_priced, latency })) => {
                    let recorded = place.recorded.map(|row| self.recording.session.id(row));
                    let about =
                        json!({ "recorded": recorded, "latencyMs": latency.as_millis() as u64, "priced": is_priced });
                    let entry = entry(
                        &id,
                        place.parent.as_deref(),
                        json!({ "type": "message", "message": message, "replay": about }),
                    );
                    self.save(&[lead_up, vec![entry.clone()]].concat())?;
                    Ok(entry)
                }
            },
        };
        let result = StepReport::of(&self.recording.session, &place, outcome.as_ref(), is_saved);
        let entry = outcome.ok();
        let message = entry.as_ref().map_or(&Value::Null, |entry| &entry["message"]);
        entry.iter().for_each(|_| (self.listener)(Event::MessageEnd { model, step, message }));
        (self.listener)(Event::TurnEnd { model, step, message, result: &result });
        Ok(Some((result, entry)))
    }

    /// Appends those entries that the result does not have yet.
    pub fn save(&self, entries: &[Value]) -> Result<()> {
        let is_new =
            |entry: &&Value| self.earlier.is_none_or(|earlier| earlier.find(json::text(&entry["id"])).is_none());
        let saved = entries.iter().filter(is_new).try_for_each(|entry| self.journal.append(entry));
        saved.inspect_err(|error| self.stop(Fault::new(Cause::Limit, error.to_string())))
    }

    pub fn stop(&self, fault: Fault) {
        drop(self.halt.set(fault));
    }

    fn send(&self, request: &EncodedRequest, model: &str, place: &Place) -> Option<Result<ModelReply, Fault>> {
        let estimate = self.target.price_of(request.tokens, self.recording.expected_output(place.recorded));
        let hold = self.budget.hold(estimate.unwrap_or_default()).map_err(|fault| self.stop(fault)).ok()?;
        let step = place.step + 1;
        (self.listener)(Event::TurnStart { model, step });
        let relay = |signal: StreamUpdate| {
            (self.listener)(match signal {
                StreamUpdate::Delta { kind, place, delta } => {
                    let kind = match kind {
                        StreamedKind::Text => "text_delta",
                        StreamedKind::Thinking => "thinking_delta",
                        StreamedKind::Call => "toolcall_delta",
                    };
                    Event::MessageUpdate {
                        model,
                        step,
                        assistant_message_event: Delta { kind, content_index: place, delta },
                    }
                }
                StreamUpdate::Retry { attempt, wait, why } => Event::AutoRetryStart {
                    model,
                    step,
                    attempt,
                    delay_ms: wait.as_millis() as u64,
                    error_message: why,
                },
            })
        };
        let outcome = self.client.send(request, &relay, &|| self.halt.get().is_none() && self.budget.take_request());
        let cost = outcome
            .as_ref()
            .ok()
            .and_then(|reply| reply.message["usage"]["cost"]["total"].as_f64().filter(|_| reply.is_priced));
        // A reply that reports no usage was not free.
        self.budget.settle(hold, cost.or(estimate.filter(|_| outcome.is_ok())).unwrap_or_default());
        outcome
            .as_ref()
            .err()
            .filter(|fault| fault.ends_the_run())
            .into_iter()
            .for_each(|fault| self.stop(fault.clone()));
        Some(outcome)
    }
}
