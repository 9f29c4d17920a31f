//! One line of a session: the header, or an entry of the tree.

use serde_json::{Map, Value, json};

use super::{Message, json_view};
use crate::json::{self, text};
use crate::time;

/// The `type` of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryType {
    Header,
    Message,
    CustomMessage,
    Compaction,
    BranchSummary,
    ContextEdit,
    ModelChange,
    ThinkingChange,
    Usage,
    Label,
    SessionInfo,
    Custom,
    /// A type that Pi does not know, or none.
    Other,
}

impl EntryType {
    pub fn named(name: &str) -> EntryType {
        match name {
            "message" => EntryType::Message,
            "session" => EntryType::Header,
            "custom_message" => EntryType::CustomMessage,
            "compaction" => EntryType::Compaction,
            "branch_summary" => EntryType::BranchSummary,
            "context_edit" => EntryType::ContextEdit,
            "model_change" => EntryType::ModelChange,
            "thinking_level_change" => EntryType::ThinkingChange,
            "usage" => EntryType::Usage,
            "label" => EntryType::Label,
            "session_info" => EntryType::SessionInfo,
            "custom" => EntryType::Custom,
            _ => EntryType::Other,
        }
    }
}

json_view! {
    /// One line of a session.
    Entry
}

/// New entries. They have no id, parent or time yet: `Patch::append` adds those.
impl Entry {
    pub fn for_message(message: Message) -> Entry {
        Entry(json!({ "type": "message", "message": message }))
    }

    /// An entry that no model receives.
    pub fn custom(custom_type: &str) -> Entry {
        Entry(json!({ "type": "custom", "customType": custom_type, "data": {} }))
    }

    /// Text that is sent to the model as an extension's. `fields` has its `customType`, `content` and so on.
    pub fn custom_message(fields: Value) -> Entry {
        let mut entry = json!({ "type": "custom_message" });
        json::merge(&mut entry, fields);
        Entry(entry)
    }

    /// An edit that sends other content in place of the target's.
    pub fn edit_replacing(target_id: &str, content: impl Into<Value>) -> Entry {
        Entry(json!({ "type": "context_edit", "targetId": target_id, "replacement": { "content": content.into() } }))
    }

    /// An edit that leaves the target out of what is sent.
    pub fn edit_omitting(target_id: &str) -> Entry {
        Entry(json!({ "type": "context_edit", "targetId": target_id, "replacement": null }))
    }

    /// An empty label takes the target's label off.
    pub fn labelling(target_id: &str, label: &str) -> Entry {
        Entry(json!({ "type": "label", "targetId": target_id, "label": label }))
    }

    pub fn naming_the_session(name: &str) -> Entry {
        Entry(json!({ "type": "session_info", "name": name }))
    }
}

/// What every entry has.
impl Entry {
    pub fn entry_type(&self) -> EntryType {
        EntryType::named(self.type_name())
    }

    /// The type as it is written.
    pub fn type_name(&self) -> &str {
        text(&self.0["type"])
    }

    pub fn id(&self) -> Option<&str> {
        self.0["id"].as_str()
    }

    pub fn set_id(&mut self, id: &str) {
        self.0["id"] = id.into();
    }

    pub fn parent_id(&self) -> Option<&str> {
        self.0["parentId"].as_str()
    }

    /// The parent as it is written: null for a root, and `None` if the field is missing.
    pub fn parent_json(&self) -> Option<&Value> {
        self.0.get("parentId")
    }

    /// `None` makes it a root.
    pub fn set_parent_id(&mut self, id: Option<&str>) {
        self.0["parentId"] = id.into();
    }

    /// When it was written, in milliseconds since 1970.
    pub fn time(&self) -> Option<i64> {
        time::of(&self.0["timestamp"])
    }

    /// The time as it is written.
    pub fn time_json(&self) -> Option<&Value> {
        self.0.get("timestamp")
    }

    pub fn set_time(&mut self, millis: i64) {
        self.0["timestamp"] = time::iso(millis).into();
    }

    pub fn set_time_json(&mut self, time: Value) {
        self.0["timestamp"] = time;
    }
}

/// What only entries of some types have.
impl Entry {
    /// The message of a `message` entry. For any other it is empty.
    pub fn message(&self) -> &Message {
        Message::of(&self.0["message"])
    }

    pub fn message_mut(&mut self) -> Option<&mut Message> {
        self.0.get_mut("message").map(Message::of_mut)
    }

    /// Removes the message, and returns it.
    pub fn take_message(&mut self) -> Message {
        Message::new(json::take(&mut self.0, "message"))
    }

    /// The object that has the entry's `content` and `usage`: its message, an edit's replacement, or the entry itself.
    pub fn content_holder(&mut self) -> &mut Message {
        let field = match self.entry_type() {
            EntryType::Message => Some("message"),
            EntryType::ContextEdit => Some("replacement"),
            _ => None,
        };
        match field {
            Some(field) if self.0[field].is_object() => Message::of_mut(&mut self.0[field]),
            _ => Message::of_mut(&mut self.0),
        }
    }

    /// The extension that a `custom` entry or a `custom_message` is from.
    pub fn custom_type(&self) -> Option<&str> {
        self.0["customType"].as_str()
    }

    /// The best name for what an entry is, if it is of no type that pisess reads.
    pub fn custom_type_or_type(&self) -> &str {
        self.0.get("customType").map_or(self.type_name(), text)
    }

    /// What an extension stored in a `custom` entry.
    pub fn custom_data(&self) -> &Value {
        &self.0["data"]
    }

    /// Whether it has such data, even if that is null.
    pub fn has_custom_data(&self) -> bool {
        self.0.get("data").is_some()
    }

    /// Gives a `custom` entry another type and other data.
    pub fn set_custom(&mut self, custom_type: &str, data: Value) {
        self.0["customType"] = custom_type.into();
        self.0["data"] = data;
    }

    /// The entry that an edit or a label is about.
    pub fn target_id(&self) -> Option<&str> {
        self.0["targetId"].as_str()
    }

    pub fn set_target_id(&mut self, id: &str) {
        self.0["targetId"] = id.into();
    }

    /// Removes what the entry itself cost, as a summary records it. The usage of a message stays.
    pub fn remove_usage(&mut self) {
        json::remove(&mut self.0, "usage");
    }

    /// Whether an edit leaves its target out, as opposed to replacing its content.
    pub fn omits_target(&self) -> bool {
        self.0["replacement"].is_null()
    }

    /// Removes the content that an edit sends in place of its target's, and returns it.
    pub fn take_replacement_content(&mut self) -> Value {
        match self.0.get_mut("replacement") {
            Some(replacement) => json::take(replacement, "content"),
            None => Value::Null,
        }
    }

    pub fn label(&self) -> &str {
        text(&self.0["label"])
    }

    /// The name in a `session_info` entry.
    pub fn session_name(&self) -> &str {
        text(&self.0["name"])
    }

    /// What the tokens of a `usage` entry were spent on.
    pub fn usage_kind(&self) -> &str {
        text(&self.0["kind"])
    }

    /// The level that a `thinking_level_change` sets.
    pub fn thinking_level(&self) -> &Value {
        &self.0["thinkingLevel"]
    }

    /// The model that wrote a reply, or that a `model_change` switches to.
    pub fn model(&self) -> Option<Model> {
        match self.entry_type() {
            EntryType::Message => Some(Model::from_fields(&self.0["message"], "model")),
            EntryType::ModelChange => Some(Model::from_fields(&self.0, "modelId")),
            _ => None,
        }
    }

    /// The text of a compaction or a branch summary.
    pub fn summary(&self) -> Option<&str> {
        self.0["summary"].as_str()
    }

    /// The first entry that a compaction keeps.
    pub fn first_kept_id(&self) -> Option<&str> {
        self.0["firstKeptEntryId"].as_str()
    }

    pub fn set_first_kept_id(&mut self, id: &str) {
        self.0["firstKeptEntryId"] = id.into();
    }

    /// Version 1 names the first kept entry by its position among the lines.
    pub fn set_first_kept_position(&mut self, position: usize) {
        self.0["firstKeptEntryIndex"] = position.into();
    }

    /// Removes the version 1 position of the first kept entry, and returns it.
    pub fn take_first_kept_position(&mut self) -> Option<Value> {
        json::remove(&mut self.0, "firstKeptEntryIndex")
    }

    /// Removes the system message that a compaction carries, and returns it.
    pub fn take_system_message(&mut self) -> Message {
        Message::new(json::take(&mut self.0, "systemMessage"))
    }

    /// The kept messages of a compaction that carries them itself, and does not point to them.
    pub fn retained_tail_mut(&mut self) -> impl Iterator<Item = &mut Message> {
        json::items_mut(&mut self.0, "retainedTail").iter_mut().map(Message::of_mut)
    }

    /// Whether there is a message at this place among them. In a damaged entry, anything may stand there.
    pub fn has_retained_message(&self, place: usize) -> bool {
        self.0["retainedTail"][place].is_object()
    }

    /// Panics unless [`Entry::has_retained_message`] is true of the place.
    pub fn retained_message_mut(&mut self, place: usize) -> &mut Message {
        Message::of_mut(&mut self.0["retainedTail"][place])
    }

    /// Removes the kept messages that a compaction carries, and returns them.
    pub fn take_retained_tail(&mut self) -> Vec<Message> {
        match json::take(&mut self.0, "retainedTail") {
            Value::Array(messages) => messages.into_iter().map(Message::new).collect(),
            _ => Vec::new(),
        }
    }
}

/// What only the header has.
impl Entry {
    /// The header of a session that starts at `millis`.
    pub fn header(version: u32, id: &str, millis: i64) -> Entry {
        Entry(json!({ "type": "session", "version": version, "id": id, "timestamp": time::iso(millis) }))
    }

    /// Records the dialect of the session that this one was made from.
    pub fn set_converted_from(&mut self, dialect: &str) {
        self.0["convertedFrom"] = dialect.into();
    }

    /// A header with no version is of version 1.
    pub fn version(&self) -> u32 {
        let version = &self.0["version"];
        let number = match version.as_str() {
            Some(digits) => digits.parse().ok(),
            None => version.as_f64(),
        };
        number.map_or(1, |number| number as u32)
    }

    pub fn set_version(&mut self, version: u32) {
        self.0["version"] = version.into();
    }

    /// The project folder.
    pub fn cwd(&self) -> Option<&str> {
        self.0["cwd"].as_str()
    }

    pub fn set_cwd(&mut self, cwd: &str) {
        self.0["cwd"] = cwd.into();
    }

    /// The file that the session was forked from. Early versions of Pi call it `branchedFrom`.
    pub fn parent_session(&self) -> Option<&str> {
        self.0["parentSession"].as_str().or(self.0["branchedFrom"].as_str())
    }

    /// Keeps the spelling that the header has.
    pub fn set_parent_session(&mut self, path: &str) {
        let field = if self.0["branchedFrom"].is_string() { "branchedFrom" } else { "parentSession" };
        self.0[field] = path.into();
    }
}

json_view! {
    /// A provider and one of its models, as in the `model` of Pi's context.
    Model
}

impl Model {
    /// As in Pi, a field that the entry lacks is left out.
    fn from_fields(holder: &Value, id_field: &str) -> Model {
        let mut fields = Map::new();
        if let Some(provider) = holder.get("provider") {
            fields.insert("provider".to_owned(), provider.clone());
        }
        if let Some(id) = holder.get(id_field) {
            fields.insert("modelId".to_owned(), id.clone());
        }
        Model(fields.into())
    }

    pub fn provider(&self) -> &str {
        self.stated_provider().unwrap_or_default()
    }

    /// Unlike [`Model::provider`], this tells a provider that is missing from one that is empty.
    pub fn stated_provider(&self) -> Option<&str> {
        self.0["provider"].as_str()
    }

    pub fn id(&self) -> &str {
        text(&self.0["modelId"])
    }

    pub fn full_name(&self) -> String {
        format!("{}/{}", self.provider(), self.id())
    }
}
