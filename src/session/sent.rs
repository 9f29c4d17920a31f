//! The history as Pi sends it: failed replies dropped, unanswered calls given a result, other roles made prompts.
//!
//! The fixed phrases here are Pi's, since the model must get what Pi would send.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::Session;
use super::history::History;
use crate::json::text;
use crate::message::{Message, Role, ShellRun, Tool, ToolResult};
use crate::read::row::Kind;

/// What a model is told before the conversation.
pub(crate) struct Instructions {
    pub system_prompt: String,
    pub tools: Vec<Tool>,
}

impl Session {
    /// What the system messages of a history add up to. `None` if it has none.
    pub(crate) fn instructions(&self, history: &History) -> Option<Instructions> {
        let mut texts = Vec::new();
        let mut sections: IndexMap<String, String> = IndexMap::new();
        let mut tools: IndexMap<String, Tool> = IndexMap::new();
        for (item, outline) in history.items.iter().zip(&history.outlines) {
            if outline.kind != Kind::System {
                continue;
            }
            let message = self.message(item);
            texts.push(message.joined_text());
            for (name, section) in message.sections() {
                if section.is_null() {
                    sections.shift_remove(name);
                } else {
                    sections.insert(name.clone(), text(section).to_owned());
                }
            }
            for tool in message.tools_removed() {
                tools.shift_remove(tool.name());
            }
            for tool in message.tools_added() {
                tools.insert(tool.name().to_owned(), tool.clone());
            }
        }
        if texts.is_empty() {
            return None;
        }
        texts.extend(sections.into_values());
        texts.retain(|text| !text.is_empty());
        Some(Instructions { system_prompt: texts.join("\n\n"), tools: tools.into_values().collect() })
    }

    /// The user, assistant and result messages that go to a provider, in order.
    pub(crate) fn sent_messages(&self, history: &History) -> Vec<Message> {
        let mut sent = Vec::with_capacity(history.items.len());
        // Pi puts these after the batch's real results.
        let mut invented_results = Vec::new();
        for (place, outline) in history.outlines.iter().enumerate() {
            if outline.ends_a_batch() {
                sent.append(&mut invented_results);
            }
            if !outline.is_sent() {
                continue;
            }
            let message = self.message(&history.items[place]);
            if outline.is_good_reply() && !outline.calls.is_empty() {
                for (call, is_answered) in message.calls().zip(history.answered_calls(place)) {
                    if !is_answered {
                        invented_results.push(ToolResult::error_for(call, "No result provided"));
                    }
                }
            }
            sent.push(if outline.is_prompt() { as_prompt(message) } else { message });
        }
        sent.append(&mut invented_results);
        sent
    }
}

/// The user's turn that Pi makes of a message.
fn as_prompt(mut message: Message) -> Message {
    if let Some(run) = message.as_shell_run() {
        return Message::prompt(shell_report(run));
    }
    let summary = message.summary();
    match message.role() {
        Role::User => message,
        Role::CompactionSummary => {
            let lead = "The conversation history before this point was compacted into the following summary:";
            Message::prompt(format!("{lead}\n\n<summary>\n{summary}\n</summary>"))
        }
        Role::BranchSummary => {
            let lead = "The following is a summary of a branch that this conversation came back from:";
            Message::prompt(format!("{lead}\n\n<summary>\n{summary}</summary>"))
        }
        _ => match message.take_content() {
            text @ Value::String(_) => Message::prompt(text),
            content => Message::new(json!({ "role": "user", "content": content })),
        },
    }
}

fn shell_report(run: &ShellRun) -> String {
    let mut report = format!("Ran `{}`\n", run.command());
    match run.output() {
        "" => report += "(no output)",
        output => report += &format!("```\n{output}\n```"),
    }
    if run.was_cancelled() {
        report += "\n\n(command cancelled)";
    } else if let Some(status) = run.failure_status() {
        report += &format!("\n\nCommand exited with code {status}");
    }
    if run.is_truncated() {
        report += &match (run.full_output_path(), run.full_output_error()) {
            ("", "") => "\n\n[Output truncated]".to_owned(),
            ("", error) => format!("\n\n[Output truncated. Could not save the full output: {error}]"),
            (path, _) => format!("\n\n[Output truncated. Full output: {path}]"),
        };
    }
    report
}
