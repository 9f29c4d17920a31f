//! Rerun mode, and one new question: the model's own replies are carried forward on a new branch.

mod branch;
mod results;
mod turns;

use std::ops::ControlFlow;

use super::asker::{Asker, FinishedStep, StepToAsk};
use super::ids::EntryIds;
use super::report::StepReport;
use super::{Mode, Recording};
use crate::config::Target;
use crate::error::Result;
use crate::message::{Call, ToolResult};
use crate::provider::Request;
use branch::NewBranch;
use results::RecordedResults;
use turns::{RecordedTurn, recorded_turns};

/// Unless the caller sets a limit, the new model may reply to a prompt this many times as often as the recorded one.
const STEPS_PER_RECORDED_REPLY: usize = 2;
/// That limit is never lower than this.
const LOWEST_STEP_LIMIT: usize = 10;

/// The result that the model gets for a call that is not in the recording.
const NOT_IN_RECORDING: &str = "This call was not run. The conversation is a replay, and the recording has no result \
                                for a call with these arguments.";

pub(super) fn first_request(recording: &Recording, target: &Target) -> Result<Request> {
    let ids = EntryIds::new(recording, target);
    let mut branch = NewBranch::new(recording, &ids);
    if let Some(turn) = recorded_turns(recording).first() {
        branch.begin_turn(turn);
    }
    branch.request(target)
}

/// Goes through the turns until they end, a step fails or the run is stopped. Gives the reports of the steps.
pub(super) fn run(asker: &Asker) -> Result<Vec<StepReport>> {
    let recording = asker.recording;
    let turns = recorded_turns(recording);
    let results = match recording.options.mode {
        Mode::Rerun => Some(RecordedResults::new(&recording.session, &turns)),
        _ => None,
    };
    let branch = NewBranch::new(recording, &asker.ids);
    let mut rerun = Rerun { asker, turns: &turns, results, branch, reports: Vec::new() };
    for turn_index in 0..turns.len() {
        let flow = rerun.run_turn(turn_index)?;
        if flow.is_break() {
            break;
        }
    }
    Ok(rerun.reports)
}

/// One model's way through the turns.
struct Rerun<'a> {
    asker: &'a Asker<'a>,
    turns: &'a [RecordedTurn],
    /// `None` for a new question. It gets one reply, whose calls are not answered.
    results: Option<RecordedResults<'a>>,
    branch: NewBranch<'a>,
    reports: Vec<StepReport>,
}

impl Rerun<'_> {
    /// Sends a turn's prompts, and answers calls until the model makes none. Breaks if a step gets no reply.
    fn run_turn(&mut self, turn_index: usize) -> Result<ControlFlow<()>> {
        let turn = &self.turns[turn_index];
        let step_limit = self.step_limit(turn);
        let steps = if self.was_interrupted(turn_index) { step_limit.min(turn.replies.len()) } else { step_limit };
        let mut lead_up = self.branch.begin_turn(turn);
        for step_in_turn in 0..steps {
            let step = StepToAsk {
                index: self.reports.len(),
                parent_id: self.branch.tip_id(),
                recorded: turn.replies.get(step_in_turn).copied(),
                lead_up: std::mem::take(&mut lead_up),
            };
            let target = self.asker.sender.target;
            let finished = self.asker.ask(&step, || Ok(self.branch.request(target)?.encode()))?;
            let Some(FinishedStep { mut report, reply }) = finished else { return Ok(ControlFlow::Break(())) };
            let Some(reply) = reply else {
                self.reports.push(report);
                return Ok(ControlFlow::Break(()));
            };

            let calls: Vec<Call> = reply.message().calls().cloned().collect();
            self.branch.add_reply(reply);
            if calls.is_empty() || self.results.is_none() {
                self.reports.push(report);
                break;
            }
            report.divergences = self.answer_calls(&calls, turn_index)?;
            report.is_cut_off = step_in_turn + 1 == step_limit;
            self.reports.push(report);
        }
        Ok(ControlFlow::Continue(()))
    }

    /// The most replies that the new model may give in a turn.
    fn step_limit(&self, turn: &RecordedTurn) -> usize {
        match self.asker.recording.options.max_steps {
            Some(limit) => limit,
            None => LOWEST_STEP_LIMIT.max(STEPS_PER_RECORDED_REPLY * turn.replies.len()),
        }
    }

    /// Whether the user typed the next prompt while the recorded model was still calling tools.
    ///
    /// The new model then gets that prompt after as many replies as the recorded one had given.
    fn was_interrupted(&self, turn_index: usize) -> bool {
        let is_last_turn = turn_index + 1 == self.turns.len();
        let Some(&last_reply) = self.turns[turn_index].replies.last() else { return false };
        !is_last_turn && self.asker.recording.session.makes_calls(last_reply)
    }

    /// Adds a result for each call to the branch, and saves it. Returns how many calls are not in the recording.
    fn answer_calls(&mut self, calls: &[Call], turn_index: usize) -> Result<usize> {
        let Some(results) = &mut self.results else { return Ok(0) };
        let mut divergences = 0;
        for call in calls {
            let mut message = match results.take(call, turn_index) {
                Some(recorded) => recorded,
                None => {
                    divergences += 1;
                    ToolResult::error_for(call, NOT_IN_RECORDING)
                }
            };
            // The rerun did not spend the tokens that the recorded tool did.
            message.remove_usage();
            if let Some(result) = message.as_result_mut() {
                result.set_call(call);
            }
            let entry = self.branch.add_message(message);
            self.asker.save(entry)?;
        }
        Ok(divergences)
    }
}
