//! Step mode: each recorded reply is asked for again, several at once.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

use rayon::prelude::*;

use super::Recording;
use super::asker::{Asker, StepToAsk};
use super::report::StepReport;
use super::sender::EarlyStop;
use crate::config::Target;
use crate::error::Result;
use crate::provider::{Cause, EncodedRequest, Request};

/// After this many steps in a row have outlasted their retries, the provider is taken to be down.
const MOST_OUTAGES: usize = 3;

/// The request for the step with this index: the context that the recorded reply was given.
pub(super) fn request(recording: &Recording, target: &Target, index: usize) -> Result<Request> {
    let session = &recording.session;
    let reply = recording.replies[index];
    let leaf = session.parent(reply).unwrap_or(reply);
    // Steps run `jobs` at a time, so this one starts when the step that many before it has ended. That one is the
    // newest whose context is sure to be in the provider's cache.
    let cached_replies_ago = recording.options.jobs.min(index);
    let conversation = recording.conversation_at(session, leaf, target, cached_replies_ago)?;
    Ok(Request::new(target, conversation))
}

/// Asks for every step, and gives their reports in order.
pub(super) fn run(asker: &Asker) -> Result<Vec<StepReport>> {
    let run = StepRun { asker, reports: Mutex::default(), outages_in_a_row: AtomicUsize::new(0) };
    let mut unsaved = Vec::new();
    for index in 0..asker.recording.replies.len() {
        if asker.is_saved(index) {
            run.ask(index, || run.build_request(index))?;
        } else {
            unsaved.push(index);
        }
    }
    run.ask_in_parallel(&unsaved)?;

    let mut reports = run.reports.into_inner().unwrap_or_else(PoisonError::into_inner);
    reports.sort_by_key(|report| report.step);
    Ok(reports)
}

/// What the threads of one model's run share.
struct StepRun<'a> {
    asker: &'a Asker<'a>,
    /// In the order in which the steps ended.
    reports: Mutex<Vec<StepReport>>,
    outages_in_a_row: AtomicUsize,
}

/// A step whose request is built, and which waits for a free job.
struct QueuedStep {
    index: usize,
    request: Result<EncodedRequest>,
}

impl StepRun<'_> {
    /// One thread builds the requests, and one for each job sends them.
    fn ask_in_parallel(&self, indexes: &[usize]) -> Result<()> {
        let Some((&first, rest)) = indexes.split_first() else { return Ok(()) };
        let jobs = self.asker.recording.options.jobs.min(rest.len()).max(1);
        // Requests are built ahead, so that a free job never waits for one. Each holds a whole context, so the queue
        // is short.
        let (queue_input, queue_output) = mpsc::sync_channel(jobs);
        let queue_output = Mutex::new(queue_output);
        thread::scope(|scope| {
            scope.spawn(move || self.fill_queue(rest, queue_input));
            // The first goes alone: it fills the provider's cache, and a bad key costs only one request.
            let mut outcome = self.ask(first, || self.build_request(first));
            let mut workers = Vec::new();
            for _ in 0..jobs {
                workers.push(scope.spawn(|| self.empty_queue(&queue_output)));
            }
            for worker in workers {
                match worker.join() {
                    Ok(worker_outcome) => outcome = outcome.and(worker_outcome),
                    Err(payload) => panic::resume_unwind(payload),
                }
            }
            outcome
        })
    }

    /// The queue closes when this returns.
    fn fill_queue(&self, indexes: &[usize], queue: SyncSender<QueuedStep>) {
        for batch in indexes.chunks(rayon::current_num_threads()) {
            if self.asker.sender.is_stopped() {
                return;
            }
            let built: Vec<QueuedStep> =
                batch.par_iter().map(|&index| QueuedStep { index, request: self.build_request(index) }).collect();
            for step in built {
                // This cannot fail, since the other end of the queue outlives all the threads.
                let _ = queue.send(step);
            }
        }
    }

    /// Returns the first error. It goes on after an error, so that the builder is never left waiting for room.
    fn empty_queue(&self, queue: &Mutex<Receiver<QueuedStep>>) -> Result<()> {
        let mut outcome = Ok(());
        while let Some(step) = next_in(queue) {
            let step_outcome = self.ask(step.index, || step.request);
            outcome = outcome.and(step_outcome);
        }
        outcome
    }

    fn build_request(&self, index: usize) -> Result<EncodedRequest> {
        Ok(request(self.asker.recording, self.asker.sender.target, index)?.encode())
    }

    fn ask(&self, index: usize, build_request: impl FnOnce() -> Result<EncodedRequest>) -> Result<()> {
        let session = &self.asker.recording.session;
        let recorded = self.asker.recording.replies[index];
        let parent_id = session.parent(recorded).map(|row| session.id(row));
        let step = StepToAsk { index, parent_id, recorded: Some(recorded), lead_up: Vec::new() };
        if let Some(finished) = self.asker.ask(&step, build_request)? {
            self.watch_for_outage(&finished.report);
            self.reports.lock().unwrap_or_else(PoisonError::into_inner).push(finished.report);
        }
        Ok(())
    }

    /// Stops the run if the provider seems to be down.
    fn watch_for_outage(&self, report: &StepReport) {
        let Some(fault) = report.fault.as_ref().filter(|fault| fault.cause == Cause::Unavailable) else {
            self.outages_in_a_row.store(0, Ordering::Relaxed);
            return;
        };
        let outages = self.outages_in_a_row.fetch_add(1, Ordering::Relaxed) + 1;
        if outages >= MOST_OUTAGES {
            let message = format!("stopped after {MOST_OUTAGES} steps in a row failed: {}", fault.message);
            let mut stop = fault.clone();
            stop.message = message;
            self.asker.sender.stop(EarlyStop::Fault(stop));
        }
    }
}

/// Waits for the next step; `None` once the queue is closed and empty. The lock is not held while the step is asked.
fn next_in(queue: &Mutex<Receiver<QueuedStep>>) -> Option<QueuedStep> {
    let queue = queue.lock().unwrap_or_else(PoisonError::into_inner);
    queue.recv().ok()
}
