//! Accessors for an entry that has lost some of its fields to damage.
//!
//! The usual accessors treat a missing field like an empty one. Here it matters which fields are there at all.

use serde_json::Value;

use super::{Block, BlockKind, Entry, EntryType, Message, Model, Role, ShellRun, StopReason};
use crate::json::{self, text};

fn has_all(object: &Value, keys: &[&str]) -> bool {
    keys.iter().all(|key| object.get(key).is_some())
}

impl Entry {
    /// The type as it is written, or `None` if the field is missing.
    pub fn type_json(&self) -> Option<&Value> {
        self.json().get("type")
    }

    /// The id as it is written, or `None` if the field is missing.
    pub fn id_json(&self) -> Option<&Value> {
        self.json().get("id")
    }

    /// Pi writes an entry's time as text and a message's as a number, so this tells the two apart.
    pub fn has_time_as_text(&self) -> bool {
        self.time_json().is_some_and(Value::is_string)
    }

    pub fn has_version(&self) -> bool {
        has_all(self.json(), &["version"])
    }

    pub fn has_custom_type(&self) -> bool {
        has_all(self.json(), &["customType"])
    }

    /// Whether a compaction says what it keeps, by id or by position.
    pub fn names_its_first_kept(&self) -> bool {
        has_all(self.json(), &["firstKeptEntryId"]) || has_all(self.json(), &["firstKeptEntryIndex"])
    }

    /// Whether it has the fields that Pi writes for its type, beyond those of every entry. False for an unknown type.
    pub fn has_fields_of_its_type(&self) -> bool {
        let fields: &[&str] = match self.entry_type() {
            EntryType::Header => &["id", "cwd"],
            EntryType::Message => &["message"],
            EntryType::ModelChange => &["provider", "modelId"],
            EntryType::ThinkingChange => &["thinkingLevel"],
            EntryType::SessionInfo => &["name"],
            EntryType::Label => &["targetId", "label"],
            EntryType::Custom => &["customType", "data"],
            EntryType::CustomMessage => &["content", "display"],
            EntryType::Compaction => &["summary", "tokensBefore"],
            EntryType::BranchSummary => &["summary"],
            EntryType::ContextEdit => &["targetId", "replacement"],
            EntryType::Usage => &["usage"],
            EntryType::Other => return false,
        };
        has_all(self.json(), fields)
    }

    /// Puts `message` in the place of the one that it has, or else after its other fields.
    pub fn put_message(&mut self, message: Message) {
        self.json_mut()["message"] = message.into();
    }

    /// Gives a compaction a `tokensBefore` of 0 if it has none.
    pub fn ensure_tokens_before(&mut self) {
        if !has_all(self.json(), &["tokensBefore"]) {
            self.json_mut()["tokensBefore"] = 0.into();
        }
    }

    /// Makes Pi's interface show a `custom_message`.
    pub fn make_visible(&mut self) {
        self.json_mut()["display"] = true.into();
    }
}

impl Message {
    /// The time, if it is a number as Pi writes it.
    pub fn time_as_number(&self) -> Option<&serde_json::Number> {
        self.json()["timestamp"].as_number()
    }

    /// Whether it has the fields that Pi writes for its role, apart from the time.
    pub fn has_fields_of_its_role(&self) -> bool {
        let fields: &[&str] = match self.role() {
            Role::Assistant if self.stop_reason() == StopReason::Error => &["content", "usage", "errorMessage"],
            Role::Assistant => &["content", "usage", "stopReason"],
            Role::ToolResult => &["content", "toolCallId", "isError"],
            Role::Bash => &["command", "output"],
            _ => &["content"],
        };
        has_all(self.json(), fields)
    }

    /// Whether a reply says both which provider and which model wrote it.
    pub fn names_its_model(&self) -> bool {
        has_all(self.json(), &["provider", "model"])
    }

    /// Makes a reply say that `model` wrote it.
    pub fn attribute_to(&mut self, model: &Model) {
        self.json_mut()["provider"] = model.json()["provider"].clone();
        self.json_mut()["model"] = model.json()["modelId"].clone();
    }

    pub fn forget_api(&mut self) {
        json::remove(self.json_mut(), "api");
    }

    /// Removes what a tool or an extension stored for Pi's interface.
    pub fn forget_details(&mut self) {
        json::remove(self.json_mut(), "details");
    }
}

impl ShellRun {
    pub fn has_command(&self) -> bool {
        has_all(self.json(), &["command"])
    }
}

impl Block {
    /// Whether it has a type that Pi knows, and enough of the fields of that type to be worth keeping.
    pub fn has_its_essentials(&self) -> bool {
        let is_text = |key: &str| self.json()[key].is_string();
        match self.kind() {
            BlockKind::Text | BlockKind::Thinking => self.prose().is_some_and(|prose| !prose.is_empty()),
            BlockKind::Call => is_text("id") && is_text("name"),
            BlockKind::Image => is_text("data") && is_text("mimeType"),
            BlockKind::Other => false,
        }
    }

    /// Whether it has a type, and that is spelt so.
    pub fn is_of_type(&self, name: &str) -> bool {
        self.json()["type"] == name
    }

    /// Its `text`, or with no such field its `thinking`, whatever its type says.
    pub fn text_or_thinking(&self) -> &str {
        text(self.json().get("text").unwrap_or(&self.json()["thinking"]))
    }
}
