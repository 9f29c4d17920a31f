//! Typed views of what a session stores, so that a misspelt field is a compile error and not a silent null.
//!
//! An [`Entry`] is one line. It may hold a [`Message`], whose content is a list of [`Block`]s. A block may be a
//! [`Call`], and a message may be the [`ToolResult`] that answers one.
//!
//! Damaged sessions are read through the same views, so reading never fails. An accessor that returns `&str` gives the
//! empty string for a field that is missing or is not text, and one that returns an `Option` gives `None`.
//!
//! Setting a field needs an object, and panics on a string, a number or a list. A value is known to be an object once
//! it has shown a type, a role or a kind, so test that first.

mod block;
mod call_id;
mod entry;
mod pairing;
mod partial;
mod replay;
mod shell;
mod tool;
mod view;

use serde_json::{Value, json};

pub(crate) use block::{Block, BlockKind, Call, CallMeaning, Signature};
pub(crate) use call_id::{TwoPartId, is_responses_api, split_item_id};
pub(crate) use entry::{Entry, EntryType, Model};
pub(crate) use pairing::{CallKey, Pairer, Pairing, call_key};
pub(crate) use replay::{Pricing, RecordingMark, ReplyRecord};
pub(crate) use shell::ShellRun;
pub(crate) use tool::{Tool, ToolResult};
pub(crate) use view::json_view;

use crate::json::{self, text};
use crate::time;

/// Who a message is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    User,
    Assistant,
    ToolResult,
    System,
    /// A shell command that the user ran.
    Bash,
    /// Text from an extension.
    Custom,
    /// What version 2 calls [`Role::Custom`].
    Hook,
    BranchSummary,
    CompactionSummary,
    /// A role that Pi does not know, or none.
    Other,
}

impl Role {
    pub fn named(name: &str) -> Role {
        match name {
            "user" => Role::User,
            "assistant" => Role::Assistant,
            "toolResult" => Role::ToolResult,
            "system" => Role::System,
            "bashExecution" => Role::Bash,
            "custom" => Role::Custom,
            "hookMessage" => Role::Hook,
            "branchSummary" => Role::BranchSummary,
            "compactionSummary" => Role::CompactionSummary,
            _ => Role::Other,
        }
    }
}

/// Why a reply ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StopReason {
    Stop,
    ToolUse,
    /// It reached the token limit.
    Length,
    Error,
    /// The user interrupted it.
    Aborted,
    /// A reason that Pi does not know, or none.
    Other,
}

impl StopReason {
    pub fn named(name: &str) -> StopReason {
        match name {
            "stop" => StopReason::Stop,
            "toolUse" => StopReason::ToolUse,
            "length" => StopReason::Length,
            "error" => StopReason::Error,
            "aborted" => StopReason::Aborted,
            _ => StopReason::Other,
        }
    }

    /// Pi keeps a failed reply in the file, but never sends it to the model.
    pub fn is_failure(self) -> bool {
        matches!(self, StopReason::Error | StopReason::Aborted)
    }
}

json_view! {
    /// One message of a conversation, with any role.
    Message
}

impl Message {
    /// A message from the user with one block of text. It has no time.
    pub fn prompt(text: impl Into<Value>) -> Message {
        Message(json!({ "role": "user", "content": [Block::text(text)] }))
    }

    pub fn role(&self) -> Role {
        Role::named(text(&self.0["role"]))
    }

    /// The role as it is written.
    pub fn role_name(&self) -> Option<&str> {
        self.0["role"].as_str()
    }

    /// Marks the message as text from an extension.
    pub fn make_custom(&mut self) {
        self.0["role"] = "custom".into();
    }

    pub fn remove_role(&mut self) {
        json::remove(&mut self.0, "role");
    }

    /// When it was made, in milliseconds since 1970.
    pub fn time(&self) -> Option<i64> {
        time::of(&self.0["timestamp"])
    }

    /// Whether it has a time, even one that cannot be read.
    pub fn has_time(&self) -> bool {
        !self.0["timestamp"].is_null()
    }

    pub fn set_time(&mut self, millis: Option<i64>) {
        self.0["timestamp"] = millis.into();
    }

    /// The extension that a custom message is from.
    pub fn custom_type(&self) -> &str {
        text(&self.0["customType"])
    }

    /// The text of a branch summary or a compaction summary.
    pub fn summary(&self) -> &str {
        text(&self.0["summary"])
    }

    /// Removes that text, and returns it.
    pub fn take_summary(&mut self) -> Value {
        json::take(&mut self.0, "summary")
    }

    /// The size of the context that a compaction summary replaced.
    pub fn tokens_before(&self) -> Option<u64> {
        self.0["tokensBefore"].as_u64()
    }

    /// The content as it is stored: a list of blocks, a bare string, or in a damaged entry anything.
    pub fn content(&self) -> &Value {
        &self.0["content"]
    }

    /// The `content` field, which is made if it is missing.
    pub fn content_mut(&mut self) -> &mut Value {
        &mut self.0["content"]
    }

    pub fn has_content(&self) -> bool {
        self.0.get("content").is_some()
    }

    pub fn set_content(&mut self, content: impl Into<Value>) {
        self.0["content"] = content.into();
    }

    /// Removes the content, and returns it.
    pub fn take_content(&mut self) -> Value {
        json::take(&mut self.0, "content")
    }

    /// The blocks of the content. A bare string has none.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = &Block> + Clone {
        json::items(self.content()).iter().map(Block::of)
    }

    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        json::items_mut(&mut self.0, "content").iter_mut().map(Block::of_mut)
    }

    /// Removes the blocks that `keep` rejects.
    pub fn retain_blocks(&mut self, mut keep: impl FnMut(&Block) -> bool) {
        if let Some(Value::Array(blocks)) = self.0.get_mut("content") {
            blocks.retain(|block| keep(Block::of(block)));
        }
    }

    /// Moves the blocks out, and leaves an empty list in their place. `None` if the content is not a list.
    pub fn take_blocks(&mut self) -> Option<Vec<Block>> {
        let blocks = self.0.get_mut("content")?.as_array_mut()?;
        Some(std::mem::take(blocks).into_iter().map(Block::new).collect())
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> + Clone {
        self.blocks().filter_map(Block::as_call)
    }

    pub fn calls_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        self.blocks_mut().filter_map(Block::as_call_mut)
    }

    pub fn images(&self) -> impl Iterator<Item = &Block> {
        self.blocks().filter(|block| block.kind() == BlockKind::Image)
    }

    /// The text blocks with a line feed between each, or the content itself if that is a bare string.
    pub fn joined_text(&self) -> String {
        if let Some(bare) = self.content().as_str() {
            return bare.to_owned();
        }
        let text_blocks = self.blocks().filter(|block| block.kind() == BlockKind::Text);
        let texts: Vec<&str> = text_blocks.filter_map(Block::prose).collect();
        texts.join("\n")
    }

    /// The fields that make up nearly all of its length, whatever its role. One that it lacks is null.
    pub fn bulky_fields(&self) -> [&Value; 5] {
        ["content", "summary", "output", "sections", "toolsAdded"].map(|field| &self.0[field])
    }

    pub fn as_result(&self) -> Option<&ToolResult> {
        if self.role() == Role::ToolResult { Some(ToolResult::of(&self.0)) } else { None }
    }

    pub fn as_result_mut(&mut self) -> Option<&mut ToolResult> {
        if self.role() == Role::ToolResult { Some(ToolResult::of_mut(&mut self.0)) } else { None }
    }

    pub fn as_shell_run(&self) -> Option<&ShellRun> {
        if self.role() == Role::Bash { Some(ShellRun::of(&self.0)) } else { None }
    }

    pub fn as_shell_run_mut(&mut self) -> Option<&mut ShellRun> {
        if self.role() == Role::Bash { Some(ShellRun::of_mut(&mut self.0)) } else { None }
    }
}

/// What only a reply has.
impl Message {
    /// The protocol that the reply came through, by Pi's name for it.
    pub fn api(&self) -> Option<&str> {
        self.0["api"].as_str()
    }

    /// Whether it has an `api`, even one that is not text.
    pub fn has_api(&self) -> bool {
        !self.0["api"].is_null()
    }

    pub fn set_api(&mut self, name: &str) {
        self.0["api"] = name.into();
    }

    pub fn provider(&self) -> &str {
        text(&self.0["provider"])
    }

    pub fn model(&self) -> &str {
        text(&self.0["model"])
    }

    pub fn stop_reason(&self) -> StopReason {
        StopReason::named(self.stop_reason_name())
    }

    /// The stop reason as it is written.
    pub fn stop_reason_name(&self) -> &str {
        text(&self.0["stopReason"])
    }

    pub fn has_failed(&self) -> bool {
        self.stop_reason().is_failure()
    }

    /// What the provider said when the reply failed.
    pub fn error_message(&self) -> Option<&str> {
        self.0["errorMessage"].as_str()
    }

    /// Every input token, cached or not.
    pub fn prompt_tokens(&self) -> u64 {
        let counts = ["input", "cacheRead", "cacheWrite"].map(|kind| self.0["usage"][kind].as_u64());
        counts.into_iter().flatten().fold(0, u64::saturating_add)
    }

    /// In US dollars.
    pub fn cost(&self) -> Option<f64> {
        self.0["usage"]["cost"]["total"].as_f64()
    }

    pub fn remove_usage(&mut self) {
        json::remove(&mut self.0, "usage");
    }

    pub fn output_tokens(&self) -> Option<u64> {
        self.0["usage"]["output"].as_u64()
    }

    pub fn total_tokens(&self) -> Option<f64> {
        self.0["usage"]["totalTokens"].as_f64()
    }

    pub fn has_usage(&self) -> bool {
        self.0["usage"].is_object()
    }

    /// The `usage` field, which is made if it is missing.
    pub fn usage_mut(&mut self) -> &mut Value {
        &mut self.0["usage"]
    }
}

/// What only a system message has.
impl Message {
    /// The sections of the system prompt that it sets, by name. A null one is removed from the prompt.
    pub fn sections(&self) -> impl Iterator<Item = (&String, &Value)> {
        json::fields(&self.0["sections"])
    }

    pub fn tools_added(&self) -> impl Iterator<Item = &Tool> {
        json::items(&self.0["toolsAdded"]).iter().map(Tool::of)
    }

    pub fn tools_removed(&self) -> impl Iterator<Item = &Tool> {
        json::items(&self.0["toolsRemoved"]).iter().map(Tool::of)
    }
}
