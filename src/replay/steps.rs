//! Step mode: each recorded reply is asked for again, several at once.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, mpsc};

use rayon::prelude::*;

use super::Recording;
use super::asker::{Asker, Place};
use super::report::StepReport;
use crate::config::TargetModel;
use crate::error::Result;
use crate::provider::{Cause, EncodedRequest, Fault, ModelRequest};

/// After this many steps in a row have outlasted their retries, the provider is taken to be down.
const MOST_OUTAGES: usize = 3;

pub(super) fn request(recording: &Recording, target: &TargetModel, step: usize) -> Result<ModelRequest> {
    let (session, reply) = (&recording.session, recording.replies[step]);
    // The step that has just made room for this one is the newest whose context is surely cached.
    recording.request(session, session.parent(reply).unwrap_or(reply), target, recording.options.jobs.min(step))
}

pub(super) fn run(asker: &Asker) -> Result<Vec<StepReport>> {
    let (recording, session) = (asker.recording, &asker.recording.session);
    let (reports, outages) = (Mutex::new(Vec::new()), AtomicUsize::new(0));
    let build = |step: usize| request(recording, asker.target, step).map(ModelRequest::encode);
    let ask = |step: usize, built: Option<Result<EncodedRequest>>| -> Result<()> {
        let recorded = recording.replies[step];
        let place =
            Place { step, parent: session.parent(recorded).map(|row| session.id(row)), recorded: Some(recorded) };
        let Some((report, _)) = asker.ask(place, Vec::new(), || built.unwrap_or_else(|| build(step)))? else {
            return Ok(());
        };
        match report.fault.as_ref().filter(|fault| fault.cause == Cause::Unavailable) {
            Some(fault) if outages.fetch_add(1, Relaxed) + 1 >= MOST_OUTAGES => {
                asker.stop(Fault::new(
                    fault.cause,
                    format!("stopped after {MOST_OUTAGES} steps in a row failed: {}", fault.message),
                ));
            }
            Some(_) => {}
            None => outages.store(0, Relaxed),
        }
        reports.lock().unwrap_or_else(PoisonError::into_inner).push(report);
        Ok(())
    };
    let is_saved =
        |&step: &usize| asker.earlier.is_some_and(|earlier| earlier.find(&asker.slots.reply(step)).is_some());
    let (saved, pending): (Vec<usize>, Vec<usize>) = (0..recording.replies.len()).partition(is_saved);
    saved.into_iter().try_for_each(|step| ask(step, None))?;

    if let Some((&first, rest)) = pending.split_first() {
        let jobs = recording.options.jobs.clamp(1, rest.len().max(1));
        // Requests are built ahead, so that a free job never waits for one, and only so far ahead.
        let (sender, receiver) = mpsc::sync_channel(jobs);
        let receiver = Mutex::new(receiver);
        let next = || receiver.lock().unwrap_or_else(PoisonError::into_inner).recv().ok();
        // A job that fails still empties the queue, so that the builder is never left waiting.
        let work = || std::iter::from_fn(next).map(|(step, built)| ask(step, Some(built))).fold(Ok(()), Result::and);
        std::thread::scope(|scope| {
            scope.spawn(move || {
                for batch in rest.chunks(rayon::current_num_threads()).take_while(|_| asker.halt.get().is_none()) {
                    let built: Vec<_> = batch.par_iter().map(|&step| (step, build(step))).collect();
                    built.into_iter().for_each(|request| drop(sender.send(request)));
                }
            });
            // The first goes alone: it fills the provider's cache, and a bad key costs one request.
            let opening = ask(first, None);
            let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
            let join = |worker: std::thread::ScopedJoinHandle<_>| {
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            workers.into_iter().map(join).fold(opening, Result::and)
        })?;
    }
    let mut reports = reports.into_inner().unwrap_or_else(PoisonError::into_inner);
    reports.sort_by_key(|report| report.step);
    Ok(reports)
}
