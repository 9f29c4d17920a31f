//! Sends requests to one model, within the budget, until something stops the run.

use std::sync::OnceLock;

use super::budget::{Budget, LimitReached};
use super::event::{Delta, DeltaKind, Event, Listener};
use crate::config::Target;
use crate::provider::{Client, EncodedRequest, Fault, ModelReply, StreamUpdate, StreamedKind};

pub(super) enum SendOutcome {
    Replied(ModelReply),
    Failed(Fault),
    /// Nothing was sent, and the run has stopped.
    OverBudget,
}

/// Why no further request goes to a model.
pub(super) enum EarlyStop {
    Limit(LimitReached),
    Fault(Fault),
}

/// The way to one model. Several threads may use it at once.
pub(super) struct Sender<'a> {
    pub target: &'a Target,
    /// As events give it.
    pub model_name: String,
    client: Client<'a>,
    budget: &'a Budget,
    listener: Listener<'a>,
    stop: OnceLock<EarlyStop>,
}

impl<'a> Sender<'a> {
    pub fn new(target: &'a Target, client: Client<'a>, budget: &'a Budget, listener: Listener<'a>) -> Self {
        Sender { target, model_name: target.name(), client, budget, listener, stop: OnceLock::new() }
    }

    /// `expected_output` is a guess at the tokens in the reply, and `step` is the number for the events.
    pub fn send(&self, request: &EncodedRequest, expected_output: u64, step: usize) -> SendOutcome {
        let expected_cost = self.target.price_of(request.tokens, expected_output).unwrap_or_default();
        let reservation = match self.budget.reserve(expected_cost) {
            Ok(reservation) => reservation,
            Err(limit) => {
                self.stop(EarlyStop::Limit(limit));
                return SendOutcome::OverBudget;
            }
        };
        (self.listener)(Event::TurnStart { model: &self.model_name, step });
        match self.client.send(request, &|update| self.relay(update, step), &|| self.try_count_retry()) {
            Ok(reply) => {
                // A reply that reports no usage was not free.
                let cost = reported_cost(&reply).unwrap_or(expected_cost);
                self.budget.settle(reservation, cost);
                SendOutcome::Replied(reply)
            }
            Err(fault) => {
                self.budget.settle(reservation, 0.0);
                if fault.ends_the_run() {
                    self.stop(EarlyStop::Fault(fault.clone()));
                }
                SendOutcome::Failed(fault)
            }
        }
    }

    /// Ends this model's run. If it has already been stopped, the first reason stands.
    pub fn stop(&self, why: EarlyStop) {
        let _ = self.stop.set(why);
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.get().is_some()
    }

    /// Why the run stopped early, if it did.
    pub fn into_stop(self) -> Option<EarlyStop> {
        self.stop.into_inner()
    }

    /// Whether a request may be sent again. If so, that is counted against the budget.
    fn try_count_retry(&self) -> bool {
        if self.is_stopped() {
            return false;
        }
        self.budget.try_count_retry()
    }

    /// Passes news from the stream on to the listener.
    fn relay(&self, update: StreamUpdate, step: usize) {
        let model = &self.model_name;
        let event = match update {
            StreamUpdate::Delta { kind, place, delta } => {
                let delta = Delta { kind: delta_kind(kind), content_index: place, delta };
                Event::MessageUpdate { model, step, assistant_message_event: delta }
            }
            StreamUpdate::Retry { attempt, wait, fault } => Event::AutoRetryStart {
                model,
                step,
                attempt,
                delay_ms: wait.as_millis() as u64,
                error_message: &fault.message,
                cure: fault.cure,
            },
        };
        (self.listener)(event);
    }
}

fn reported_cost(reply: &ModelReply) -> Option<f64> {
    if reply.is_priced { reply.message.cost() } else { None }
}

fn delta_kind(kind: StreamedKind) -> DeltaKind {
    match kind {
        StreamedKind::Text => DeltaKind::Text,
        StreamedKind::Thinking => DeltaKind::Thinking,
        StreamedKind::Call => DeltaKind::Call,
    }
}
