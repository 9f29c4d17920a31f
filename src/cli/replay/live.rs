//! What is shown while a replay runs: events, the answer as it comes, or a bar.

use std::io::Write;

use pisess::json::{self, items, text};
use pisess::replay::Event;

use crate::cli::app::{Format, Progress};
use crate::cli::render::transcript::arguments_text;
use crate::cli::render::{self, BLUE, BOLD, paint, safe};

pub enum Live {
    Events,
    Answer { has_rivals: bool },
    Bar(Progress),
}

/// A reader that has gone is no reason to lose replies that are paid for.
fn print(text: &str) {
    let mut out = std::io::stdout().lock();
    drop(out.write_all(text.as_bytes()).and_then(|()| out.flush()));
}

impl Live {
    pub fn new(format: Format, is_streamed: bool, steps: usize) -> Live {
        match format {
            Format::Jsonl => Live::Events,
            _ if is_streamed => Live::Answer { has_rivals: steps > 1 },
            _ => Live::Bar(Progress::new(steps as u64, "{bar:30} step {pos} of {len}, {elapsed}")),
        }
    }

    pub fn show(&self, event: Event) {
        match (self, event) {
            (Live::Events, event) => print(&(render::inert_json(&json::to_string(&event)).into_owned() + "\n")),
            (_, Event::AutoRetryStart { step, delay_ms, error_message, .. }) => {
                let warn = || {
                    render::warn(&format!(
                        "step {step}: {error_message}; trying again in {} s",
                        delay_ms as f64 / 1000.0
                    ))
                };
                if let Live::Bar(bar) = self {
                    bar.suspend(warn)
                } else {
                    print("\n");
                    warn();
                }
            }
            (Live::Answer { has_rivals: true }, Event::TurnStart { model, .. }) => {
                print(&format!("\n{}\n", paint(BOLD, render::line(model))))
            }
            (Live::Bar(bar), Event::TurnStart { .. }) => bar.show(),
            (Live::Bar(bar), Event::TurnEnd { .. }) => bar.advance(1),
            (Live::Answer { .. }, Event::MessageUpdate { assistant_message_event: piece, .. })
                if piece.kind == "text_delta" =>
            {
                print(&safe(piece.delta));
            }
            (Live::Answer { .. }, Event::TurnEnd { message, result, .. }) if result.fault.is_none() => {
                for block in items(&message["content"]) {
                    match text(&block["type"]) {
                        "text" if result.is_saved => print(&safe(text(&block["text"]))),
                        "toolCall" => {
                            let call = paint(BLUE, format!("→ {} (not run)", render::line(text(&block["name"]))));
                            print(&format!("\n{call}\n{}", safe(&arguments_text(&block["arguments"], true))));
                        }
                        _ => {}
                    }
                }
                print("\n");
            }
            _ => {}
        }
    }
}
