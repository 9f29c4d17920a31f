//! The history as Pi sends it: failed replies dropped, unanswered calls given a result.
//! `validate` judges this, and `replay` sends it.

use foldhash::HashMap;
use serde_json::{Map, Value, json};

use super::Session;
use super::context::{Item, Origin, model_in};
use super::limits::{Api, Recipient};
use crate::json::{self, text};
use crate::read::dialect::is_transcript_only;
use crate::read::row::{Flags, Kind, Row, RowId};
use crate::read::scan::scan_line;
use crate::read::table::Table;

/// The facts about a message that pairing needs.
pub(crate) struct Outline {
    pub kind: Kind,
    pub flags: Flags,
    /// Hashes of a reply's call ids, or of the one that a result answers.
    pub calls: Vec<u64>,
}

impl Outline {
    fn of(table: &Table, row: &Row) -> Outline {
        Outline { kind: row.kind, flags: row.flags, calls: table.calls_of(row).to_vec() }
    }

    /// Whether it reaches the model as a user's turn.
    pub fn is_prompt(&self) -> bool {
        let is_users = matches!(self.kind, Kind::User | Kind::Bash | Kind::Aside)
            || (self.kind.is_spoken() && !self.kind.is_message());
        is_users && !self.flags.contains(Flags::VOID)
    }

    pub fn is_good_reply(&self) -> bool {
        self.kind == Kind::Assistant && !self.flags.contains(Flags::FAILED)
    }

    pub fn is_sent(&self) -> bool {
        self.is_prompt() || self.is_good_reply() || self.kind == Kind::ToolResult
    }
}

/// How a result stands to the calls before it. `reply` is a place in the history.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pairing {
    Answers {
        reply: usize,
    },
    /// Another message came between, so Pi has already invented a result.
    Late {
        reply: usize,
    },
    Repeat,
    Orphan,
}

pub(crate) struct History {
    pub items: Vec<Item>,
    pub outlines: Vec<Outline>,
    /// Each result's place in the history, and its pairing.
    pub results: Vec<(usize, Pairing)>,
    /// The last reply, if it has calls that are still waiting at the end.
    pub waiting: Option<usize>,
}

impl Session {
    pub(crate) fn history(&self, leaf: Option<RowId>) -> History {
        self.history_of(self.items(leaf))
    }

    pub(crate) fn history_of(&self, items: Vec<Item>) -> History {
        let outlines: Vec<Outline> = items.iter().map(|item| self.outline(item)).collect();
        // For each call id, the newest reply that used it and how many results it still lacks.
        let mut calls: HashMap<u64, (usize, usize)> = HashMap::default();
        let (mut open, mut results) = (None, Vec::new());
        for (place, outline) in outlines.iter().enumerate() {
            if outline.kind == Kind::ToolResult {
                let pairing = match outline.calls.first().and_then(|id| calls.get_mut(id)) {
                    None => Pairing::Orphan,
                    Some((_, 0)) => Pairing::Repeat,
                    Some((reply, lacking)) => {
                        *lacking -= 1;
                        if open == Some(*reply) {
                            Pairing::Answers { reply: *reply }
                        } else {
                            Pairing::Late { reply: *reply }
                        }
                    }
                };
                results.push((place, pairing));
            } else if outline.is_good_reply() {
                open = Some(place);
                for &id in &outline.calls {
                    let call = calls.entry(id).or_insert((place, 0));
                    *call = (place, if call.0 == place { call.1 + 1 } else { 1 });
                }
            } else if outline.is_prompt() || outline.kind == Kind::Assistant {
                open = None;
            }
        }
        let waiting = open.filter(|&reply| outlines[reply].calls.iter().any(|id| calls[id].1 > 0));
        History { items, outlines, results, waiting }
    }

    fn outline(&self, item: &Item) -> Outline {
        if item.origin == Origin::Entry && item.ready.is_none() && self.dialect.respell.is_none() {
            return Outline::of(self.table(), self.row(item.row));
        }
        let table = scan_line(json::to_string(&json!({ "type": "message", "message": self.message(item) })).as_bytes());
        Outline::of(&table, &table.rows[0])
    }

    /// The model that the session is on at `leaf`, and the API through which it last answered.
    pub(crate) fn recipient(&self, leaf: Option<RowId>) -> Recipient {
        let path = leaf.into_iter().flat_map(|leaf| self.ancestors(leaf));
        let mut entries = path
            .filter(|&row| matches!(self.kind(row), Kind::Assistant | Kind::ModelChange))
            .map(|row| self.entry(row))
            .filter(|entry| !is_transcript_only(&entry["message"]));
        let Some((model, newest)) = entries.find_map(|entry| Some((model_in(&entry)?, entry))) else {
            return Recipient::default();
        };
        let provider = text(&model["provider"]);
        let usual = Api::usual_for(provider);
        let used = |entry: &Value| {
            entry["message"]["api"].as_str().filter(|_| entry["message"]["provider"] == provider).map(str::to_owned)
        };
        let api = used(&newest)
            .or(usual.map(|api| api.name().to_owned()))
            .or_else(|| entries.take(1000).find_map(|entry| used(&entry)));
        Recipient {
            provider: provider.to_owned(),
            api: api.unwrap_or_default(),
            model: text(&model["modelId"]).to_owned(),
            ..Recipient::default()
        }
    }

    /// The last entry on the active path after which no tool call is waiting for its result.
    pub fn save_point(&self) -> Option<RowId> {
        let history = self.history(self.active_leaf());
        history.waiting.map_or(self.active_leaf(), |reply| self.parent(history.items[reply].row))
    }

    /// The system prompt and the tools, folded from the system messages. `None` if there are none.
    pub(crate) fn instructions(&self, history: &History) -> Option<(String, Vec<Value>)> {
        let is_system = |(_, outline): &(&Item, &Outline)| outline.kind == Kind::System;
        let mut messages = history.items.iter().zip(&history.outlines).filter(is_system).peekable();
        messages.peek()?;
        let (mut texts, mut sections, mut tools) = (Vec::new(), Map::new(), Map::new());
        for message in messages.map(|(item, _)| self.message(item)) {
            texts.push(joined_text(&message["content"]));
            for (name, section) in message["sections"].as_object().into_iter().flatten() {
                match section {
                    Value::Null => sections.shift_remove(name),
                    _ => sections.insert(name.clone(), section.clone()),
                };
            }
            json::items(&message["toolsRemoved"]).iter().for_each(|tool| drop(tools.shift_remove(text(&tool["name"]))));
            tools.extend(
                json::items(&message["toolsAdded"]).iter().map(|tool| (text(&tool["name"]).into(), tool.clone())),
            );
        }
        let parts = texts.iter().map(String::as_str).chain(sections.values().map(text)).filter(|part| !part.is_empty());
        Some((parts.collect::<Vec<_>>().join("\n\n"), tools.into_values().collect()))
    }

    /// The user, assistant and result messages that go to a provider, in order.
    pub(crate) fn sent_messages(&self, history: &History) -> Vec<Value> {
        let mut sent = Vec::with_capacity(history.items.len());
        let mut unanswered: Vec<Value> = Vec::new();
        for (item, outline) in history.items.iter().zip(&history.outlines) {
            if outline.is_prompt() || outline.kind == Kind::Assistant {
                sent.append(&mut unanswered);
            }
            if !outline.is_sent() {
                continue;
            }
            let message = self.message(item);
            if outline.is_good_reply() {
                unanswered.extend(calls_in(&message).map(|call| error_result(call, "No result provided")));
            }
            if outline.kind == Kind::ToolResult {
                unanswered.retain(|invented| invented["toolCallId"] != message["toolCallId"]);
            }
            sent.push(if outline.is_prompt() { as_prompt(message) } else { message });
        }
        sent.append(&mut unanswered);
        sent
    }
}

pub(crate) fn calls_in(message: &Value) -> impl Iterator<Item = &Value> {
    json::items(&message["content"]).iter().filter(|block| block["type"] == "toolCall")
}

/// The text blocks of some content, a line feed between each.
pub(crate) fn joined_text(content: &Value) -> String {
    let texts = json::items(content).iter().filter(|block| block["type"] == "text").map(|block| &block["text"]);
    texts.chain([content]).filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
}

pub(crate) fn text_block(text: impl Into<Value>) -> Value {
    json!({ "type": "text", "text": text.into() })
}

/// A result that tells the model why `call` has no real one.
pub(crate) fn error_result(call: &Value, why: &str) -> Value {
    json!({ "role": "toolResult", "toolCallId": call["id"], "toolName": call["name"], "content": [text_block(why)], "isError": true })
}

/// The user's turn that Pi makes of a message. The wording is Pi's, since the model must get the same.
fn as_prompt(mut message: Value) -> Value {
    let summary = text(&message["summary"]);
    let content = match text(&message["role"]) {
        "user" => return message,
        "bashExecution" => json!([text_block(shell_report(&message))]),
        "compactionSummary" => json!([text_block(format!(
            "The conversation history before this point was compacted into the following summary:\n\n<summary>\n{summary}\n</summary>"
        ))]),
        "branchSummary" => json!([text_block(format!(
            "The following is a summary of a branch that this conversation came back from:\n\n<summary>\n{summary}</summary>"
        ))]),
        _ if message["content"].is_string() => json!([text_block(message["content"].take())]),
        _ => message["content"].take(),
    };
    json!({ "role": "user", "content": content })
}

fn shell_report(run: &Value) -> String {
    let output = match text(&run["output"]) {
        "" => "(no output)".to_owned(),
        output => format!("```\n{output}\n```"),
    };
    let ending = match &run["exitCode"] {
        _ if json::is_truthy(&run["cancelled"]) => "\n\n(command cancelled)".to_owned(),
        code if json::is_truthy(code) => format!("\n\nCommand exited with code {code}"),
        _ => String::new(),
    };
    let cut = match (text(&run["fullOutputPath"]), text(&run["fullOutputError"])) {
        _ if !json::is_truthy(&run["truncated"]) => String::new(),
        ("", "") => "\n\n[Output truncated]".to_owned(),
        ("", error) => format!("\n\n[Output truncated. Could not save the full output: {error}]"),
        (path, _) => format!("\n\n[Output truncated. Full output: {path}]"),
    };
    format!("Ran `{}`\n{output}{ending}{cut}", text(&run["command"]))
}
