//! What is shown while a replay runs: its events, the answer as it comes, or a progress bar.

use pisess::Part;
use pisess::replay::{DeltaKind, Event, StepReport};
use serde_json::Value;

use crate::cli::hints::replay::{name_flag, name_flags, with_cure};
use crate::cli::render::json;
use crate::cli::text::{safe, safe_line};
use crate::cli::ui::style::{BLUE, BOLD};
use crate::cli::ui::{ProgressBar, Ui};
use crate::cli::views::Length;
use crate::cli::views::entry::arguments_text;

pub enum LiveDisplay {
    /// Each event as a line of JSON.
    Events,
    /// The answer to one new prompt. If several models are asked, each answer comes under the model's name.
    Answer {
        names_the_model: bool,
    },
    Progress(ProgressBar),
}

impl LiveDisplay {
    pub fn progress(ui: &Ui, steps: usize) -> LiveDisplay {
        LiveDisplay::Progress(ui.progress(steps as u64, "{bar:30} step {pos} of {len}, {elapsed}"))
    }

    pub fn show(&self, ui: &Ui, event: Event) {
        match self {
            LiveDisplay::Events => ui.print_live(&(encode_event(event) + "\n")),
            LiveDisplay::Answer { names_the_model } => {
                if *names_the_model && let Event::TurnStart { model, .. } = event {
                    ui.print_live(&format!("\n{}\n", ui.screen().paint(BOLD, safe_line(model))));
                }
                show_answer(ui, event);
            }
            LiveDisplay::Progress(bar) => show_progress(ui, bar, event),
        }
    }
}

/// An event as JSON, with the command line's hints in its messages.
fn encode_event(event: Event) -> String {
    match event {
        Event::AutoRetryStart { model, step, attempt, delay_ms, error_message, cure } => {
            let error_message = &with_cure(error_message, cure);
            json::encode(&Event::AutoRetryStart { model, step, attempt, delay_ms, error_message, cure })
        }
        Event::TurnEnd { model, step, message, result } => {
            let mut result = result.clone();
            if let Some(fault) = &mut result.fault {
                name_flag(fault);
            }
            json::encode(&Event::TurnEnd { model, step, message, result: &result })
        }
        Event::AgentEnd { report } => {
            let mut report = report.clone();
            name_flags(&mut report);
            json::encode(&Event::AgentEnd { report: &report })
        }
        _ => json::encode(&event),
    }
}

fn show_progress(ui: &Ui, bar: &ProgressBar, event: Event) {
    match event {
        Event::TurnStart { .. } => bar.show(),
        Event::TurnEnd { .. } => bar.advance(1),
        Event::AutoRetryStart { step, delay_ms, error_message, cure, .. } => {
            bar.suspend(|| warn_of_retry(ui, step, delay_ms, &with_cure(error_message, cure)));
        }
        _ => {}
    }
}

fn show_answer(ui: &Ui, event: Event) {
    match event {
        Event::MessageUpdate { assistant_message_event: piece, .. } if piece.kind == DeltaKind::Text => {
            ui.print_live(&safe(piece.delta));
        }
        Event::TurnEnd { message, result, .. } if result.fault.is_none() => finish_answer(ui, message, result),
        Event::AutoRetryStart { step, delay_ms, error_message, cure, .. } => {
            // The answer may have broken off in the middle of a line.
            ui.print_live("\n");
            warn_of_retry(ui, step, delay_ms, &with_cure(error_message, cure));
        }
        _ => {}
    }
}

/// Prints what was not streamed: the calls, and the text of a reply that an earlier run had saved.
fn finish_answer(ui: &Ui, message: &Value, result: &StepReport) {
    for part in Part::all_in(message.clone()) {
        match part {
            Part::Text { text } if result.is_saved => ui.print_live(&safe(&text)),
            Part::Call { name, arguments, .. } => {
                let call = ui.screen().paint(BLUE, format!("→ {} (not run)", safe_line(&name)));
                let arguments = arguments_text(&arguments, Length::Full);
                ui.print_live(&format!("\n{call}\n{}", safe(&arguments)));
            }
            _ => {}
        }
    }
    ui.print_live("\n");
}

fn warn_of_retry(ui: &Ui, step: usize, delay_ms: u64, error: &str) {
    ui.warn(&format!("step {step}: {error}; trying again in {} s", delay_ms as f64 / 1000.0));
}
