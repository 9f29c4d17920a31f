//! How one new reply compares with the recorded one.

use super::report::StepReport;
use crate::diff::similarity;
use crate::message::{Call, Entry, Message};
use crate::provider::Fault;
use crate::read::row::RowId;
use crate::session::Session;

/// The report of one step. `outcome` is the entry of the new reply, or why there is none.
pub(super) fn score_step(
    session: &Session,
    step: usize,
    recorded_row: Option<RowId>,
    outcome: Result<&Entry, Fault>,
) -> StepReport {
    let mut report = StepReport { step, recorded: recorded_row.map(|row| session.id(row)), ..StepReport::default() };
    let recorded = recorded_row.map(|row| session.load_entry(row).take_message());
    if let Some(recorded) = &recorded {
        report.recorded_said = gist_of(session, recorded);
    }
    match outcome {
        Err(fault) => report.fault = Some(fault),
        Ok(reply) => {
            describe_reply(&mut report, session, reply);
            if let Some(recorded) = &recorded {
                compare(&mut report, recorded, reply.message());
            }
        }
    }
    report
}

fn describe_reply(report: &mut StepReport, session: &Session, reply: &Entry) {
    let message = reply.message();
    let record = reply.reply_record();
    report.reply = Some(reply.id().unwrap_or_default().to_owned());
    report.said = gist_of(session, message);
    report.input = message.prompt_tokens();
    report.output = message.output_tokens().unwrap_or_default();
    report.latency_ms = record.latency_ms();
    if record.is_priced() {
        report.cost = message.cost();
    }
}

fn compare(report: &mut StepReport, recorded: &Message, new: &Message) {
    report.same_tools = Some(sorted_calls(recorded, Call::name) == sorted_calls(new, Call::name));
    report.same_arguments = Some(sorted_calls(recorded, Call::meaning) == sorted_calls(new, Call::meaning));
    report.similarity = text_similarity(&recorded.joined_text(), &new.joined_text());
    // Pi records a cost of 0 for a model whose price it does not know.
    report.recorded_cost = recorded.cost().filter(|&cost| cost > 0.0);
}

/// One property of each call, sorted so that the order of the calls does not matter.
fn sorted_calls<'m, T: Ord>(reply: &'m Message, property: impl Fn(&'m Call) -> T) -> Vec<T> {
    let mut properties: Vec<T> = reply.calls().map(property).collect();
    properties.sort();
    properties
}

fn text_similarity(recorded: &str, new: &str) -> Option<f64> {
    if recorded.trim().is_empty() && new.trim().is_empty() {
        return None;
    }
    Some(similarity(recorded, new))
}

fn gist_of(session: &Session, reply: &Message) -> String {
    // A view takes its id and line from a row. A gist shows neither, so any row will do.
    session.view_message(RowId(0), reply.json().clone()).gist()
}
