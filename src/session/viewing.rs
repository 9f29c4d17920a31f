//! Makes the [`View`] of an entry or a message. Long texts are moved into it, not copied.

use serde_json::Value;

use super::{Part, Session, View};
use crate::json;
use crate::message::{Block, BlockKind, Entry, Message, Role, StopReason};
use crate::read::dialect::{describe_foreign_entry, foreign_content};
use crate::read::row::{Kind, RowId};
use crate::words::number;

impl Session {
    /// An entry as something to read.
    pub fn view(&self, row: RowId) -> View {
        let mut entry = self.load_entry(row);
        let time = entry.time();
        if self.kind(row).is_spoken() {
            return View { time, ..self.view_message(row, self.message_of(entry).into_json()) };
        }
        let subject = self.subject_of(row, &entry);
        View { subject, time, parts: parts_of(entry.take_replacement_content()), ..self.empty_view(row) }
    }

    fn empty_view(&self, row: RowId) -> View {
        View {
            id: self.id(row),
            line: self.line(row),
            kind: self.kind(row),
            subject: String::new(),
            time: None,
            failure: None,
            remark: None,
            call_id: String::new(),
            parts: Vec::new(),
        }
    }

    /// A few words on an entry that puts no message into the context.
    fn subject_of(&self, row: RowId, entry: &Entry) -> String {
        if let Some(words) = describe_foreign_entry(self.kind(row), entry) {
            return words;
        }
        match self.kind(row) {
            Kind::ModelChange => entry.model().unwrap_or_default().full_name(),
            Kind::ThinkingChange => json::text(entry.thinking_level()).to_owned(),
            Kind::ContextEdit if entry.omits_target() => format!("omits {}", self.target_id(row, entry)),
            Kind::ContextEdit => format!("replaces {}", self.target_id(row, entry)),
            Kind::Label if entry.label().is_empty() => format!("taken off {}", self.target_id(row, entry)),
            Kind::Label => format!("{} on {}", entry.label(), self.target_id(row, entry)),
            Kind::SessionInfo => entry.session_name().to_owned(),
            Kind::Usage => entry.usage_kind().to_owned(),
            _ => entry.custom_type_or_type().to_owned(),
        }
    }

    /// The id of the entry that an edit or a label is about, even if that is not in the file.
    fn target_id(&self, row: RowId, entry: &Entry) -> String {
        match self.target(row) {
            Some(target) => self.id(target),
            None => entry.target_id().unwrap_or_default().to_owned(),
        }
    }

    /// A context message as something to read. `row` is the entry that it comes from.
    pub fn view_message(&self, row: RowId, message: Value) -> View {
        let message = Message::new(message);
        let mut view = View { time: message.time(), kind: kind_of(message.role()), ..self.empty_view(row) };
        describe(&message, &mut view);
        view.parts = Part::all_in(message.into_json());
        view
    }
}

impl Part {
    /// What a message says, such as one from a [`super::Context`] or from a replay's events.
    pub fn all_in(message: Value) -> Vec<Part> {
        parts_of(content_of(Message::new(message)))
    }
}

fn kind_of(role: Role) -> Kind {
    match role {
        Role::User => Kind::User,
        Role::Assistant => Kind::Assistant,
        Role::ToolResult => Kind::ToolResult,
        Role::Bash => Kind::Bash,
        Role::System => Kind::System,
        Role::Custom => Kind::CustomMessage,
        Role::BranchSummary => Kind::BranchSummary,
        Role::CompactionSummary => Kind::Compaction,
        Role::Hook | Role::Other => Kind::OtherRole,
    }
}

/// Fills in the subject, the failure and the remark.
fn describe(message: &Message, view: &mut View) {
    if let Some(result) = message.as_result() {
        view.subject = result.tool_name().unwrap_or_default().to_owned();
        view.call_id = result.call_id().to_owned();
        if result.is_error() {
            view.failure = Some(String::new());
        }
    }
    if let Some(run) = message.as_shell_run() {
        view.subject = run.command().to_owned();
        view.failure = run.failure_status().map(|status| format!("exit status {status}"));
        if run.is_excluded() {
            view.remark = Some("not sent to the model");
        }
    }
    match message.role() {
        Role::Assistant => {
            view.subject = message.model().to_owned();
            if message.has_failed() {
                view.failure = Some(message.error_message().unwrap_or(message.stop_reason_name()).to_owned());
            }
            if message.stop_reason() == StopReason::Length {
                view.remark = Some("cut off at the token limit");
            }
        }
        Role::Custom => view.subject = message.custom_type().to_owned(),
        Role::CompactionSummary => {
            if let Some(tokens) = message.tokens_before() {
                view.subject = format!("{} tokens before", number(tokens));
            }
        }
        Role::Hook | Role::Other => view.subject = message.role_name().unwrap_or_default().to_owned(),
        _ => {}
    }
}

/// What a message says, as blocks or bare strings.
fn content_of(mut message: Message) -> Value {
    if let Some(run) = message.as_shell_run_mut() {
        return run.take_output();
    }
    match message.role() {
        Role::System => system_content(message).into(),
        Role::BranchSummary | Role::CompactionSummary => message.take_summary(),
        Role::Hook | Role::Other => foreign_content(message).into(),
        _ => message.take_content(),
    }
}

fn system_content(mut message: Message) -> Vec<Value> {
    let mut content = as_list(message.take_content());
    for (name, section) in message.sections() {
        content.push(if section.is_null() { format!("(section {name} removed)").into() } else { section.clone() });
    }
    let tools: Vec<&str> = message.tools_added().map(|tool| tool.name()).collect();
    if !tools.is_empty() {
        content.push(format!("(tools: {})", tools.join(", ")).into());
    }
    content
}

fn as_list(content: Value) -> Vec<Value> {
    match content {
        Value::Array(blocks) => blocks,
        other => vec![other],
    }
}

fn parts_of(content: Value) -> Vec<Part> {
    let mut parts = Vec::new();
    for block in as_list(content) {
        match part_of(Block::new(block)) {
            Part::Text { text } | Part::Thinking { text } if text.is_empty() => {}
            part => parts.push(part),
        }
    }
    parts
}

fn part_of(mut block: Block) -> Part {
    if let Some(call) = block.as_call_mut() {
        let arguments = call.arguments_mut().take();
        return Part::Call { id: call.id().to_owned(), name: call.name().to_owned(), arguments };
    }
    match block.kind() {
        BlockKind::Text => Part::Text { text: block.take_prose() },
        BlockKind::Thinking => Part::Thinking { text: block.take_prose() },
        BlockKind::Image => Part::Image { mime_type: block.mime_type().to_owned(), data: block.take_image_data() },
        // Content may be a bare string.
        _ if block.type_name().is_empty() => Part::Text { text: json::into_text(block.into_json()) },
        _ => Part::Text { text: format!("({} block)", block.type_name()) },
    }
}
