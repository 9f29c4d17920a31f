//! One step, in any mode: take the saved reply, or pay for one and save it.

use serde_json::Value;

use super::event::{Event, Listener};
use super::ids::EntryIds;
use super::output::{ReplayFile, new_entry};
use super::report::StepReport;
use super::score::score_step;
use super::sender::{EarlyStop, SendOutcome, Sender};
use super::{Recording, estimate};
use crate::error::Result;
use crate::message::{Entry, Pricing, ReplyRecord};
use crate::provider::{Cause, EncodedRequest, Fault, ModelReply};
use crate::read::row::RowId;

/// A reply to ask for, and where it belongs.
pub(super) struct StepToAsk {
    /// The place of the step in the run, from 0.
    pub index: usize,
    pub parent_id: Option<String>,
    /// The recorded reply that the new one is compared with.
    pub recorded: Option<RowId>,
    /// New entries that lead up to the reply. They are saved just before it, and only if it arrives.
    pub lead_up: Vec<Entry>,
}

impl StepToAsk {
    /// Events and reports count steps from 1.
    fn number(&self) -> usize {
        self.index + 1
    }
}

/// A step that is over.
pub(super) struct FinishedStep {
    pub report: StepReport,
    /// The entry of the new reply; `None` if the step failed.
    pub reply: Option<Entry>,
}

/// Gets the replies of one model. Several threads may use it at once.
pub(super) struct Asker<'a> {
    pub recording: &'a Recording,
    pub sender: &'a Sender<'a>,
    pub ids: EntryIds,
    file: &'a ReplayFile<'a>,
    listener: Listener<'a>,
}

impl<'a> Asker<'a> {
    pub fn new(recording: &'a Recording, file: &'a ReplayFile, sender: &'a Sender, listener: Listener<'a>) -> Self {
        Asker { recording, sender, ids: EntryIds::new(recording, sender.target), file, listener }
    }

    /// Whether an earlier run has saved the reply of the step with this index.
    pub fn is_saved(&self, index: usize) -> bool {
        self.file.earlier.contains(&self.ids.reply(index))
    }

    /// Gives `None` if the step was not tried, because the run has stopped.
    ///
    /// `build_request` is called only if the reply has to be bought.
    pub fn ask(
        &self,
        step: &StepToAsk,
        build_request: impl FnOnce() -> Result<EncodedRequest>,
    ) -> Result<Option<FinishedStep>> {
        let reply_id = self.ids.reply(step.index);
        if let Some(reply) = self.file.earlier.load(&reply_id) {
            (self.listener)(Event::TurnStart { model: &self.sender.model_name, step: step.number() });
            let report = StepReport { is_saved: true, ..self.score(step, Ok(&reply)) };
            return Ok(Some(self.finish(report, Some(reply))));
        }
        if self.sender.is_stopped() {
            return Ok(None);
        }
        let request = build_request()?;
        let expected_output = estimate::expected_output(&self.recording.session, step.recorded);
        match self.sender.send(&request, expected_output, step.number()) {
            SendOutcome::OverBudget => Ok(None),
            SendOutcome::Failed(fault) => {
                let report = self.score(step, Err(fault));
                Ok(Some(self.finish(report, None)))
            }
            SendOutcome::Replied(reply) => {
                let reply = self.entry_for(reply, &reply_id, step);
                for entry in &step.lead_up {
                    self.save(entry)?;
                }
                self.save(&reply)?;
                let report = self.score(step, Ok(&reply));
                Ok(Some(self.finish(report, Some(reply))))
            }
        }
    }

    /// If an entry cannot be saved, the run stops, since further replies would be paid for and lost.
    pub fn save(&self, entry: &Entry) -> Result<()> {
        let outcome = self.file.save(entry);
        if let Err(error) = &outcome {
            self.sender.stop(EarlyStop::Fault(Fault::new(Cause::Limit, error.to_string())));
        }
        outcome
    }

    fn entry_for(&self, reply: ModelReply, id: &str, step: &StepToAsk) -> Entry {
        let recorded_id = step.recorded.map(|row| self.recording.session.id(row));
        let pricing = if reply.is_priced { Pricing::Known } else { Pricing::Unknown };
        let mut entry = new_entry(id, step.parent_id.as_deref(), Entry::for_message(reply.message));
        entry.set_reply_record(ReplyRecord::for_reply(recorded_id.as_deref(), reply.latency, pricing));
        entry
    }

    fn score(&self, step: &StepToAsk, outcome: Result<&Entry, Fault>) -> StepReport {
        score_step(&self.recording.session, step.number(), step.recorded, outcome)
    }

    /// Tells the listener how the step ended.
    fn finish(&self, report: StepReport, reply: Option<Entry>) -> FinishedStep {
        let model = &self.sender.model_name;
        let step = report.step;
        let mut message = &Value::Null;
        if let Some(reply) = &reply {
            message = reply.message().json();
            (self.listener)(Event::MessageEnd { model, step, message });
        }
        (self.listener)(Event::TurnEnd { model, step, message, result: &report });
        FinishedStep { report, reply }
    }
}
