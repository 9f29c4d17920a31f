//! Typed views of the end of an entry, in which the keys that led to the cut are lost.
//!
//! In `{"?":{"?":[{"?":"lo"}],"stopReason":"stop","timestamp":7}}` no key says that there is a message, a list of
//! blocks or a text. The fields that survive beside each lost key show what it was.

use serde_json::{Value, json};

use super::end::LOST_KEY;
use crate::json::{self, text};
use crate::message::{Block, Entry, Message, Signature, json_view};

json_view! {
    /// The end of an entry whose start is gone.
    EntryEnd
}

impl EntryEnd {
    /// Its message, whether or not the key of that survives.
    pub fn message(&self) -> Option<&MessageEnd> {
        let message = field_or_cut_value(&self.0, "message");
        let is_a_message = message["timestamp"].is_number() || message["role"].is_string();
        if is_a_message { Some(MessageEnd::of(message)) } else { None }
    }

    /// Its top-level fields that are whole.
    pub fn into_whole_fields(mut self) -> Entry {
        json::remove(&mut self.0, LOST_KEY);
        Entry::new(self.0)
    }

    /// Gives `entry` each whole top-level field that it lacks.
    pub fn add_whole_fields_to(&self, entry: &mut Entry) {
        add_whole_fields(&self.0, entry.json_mut());
    }

    /// Whether `entry` has any of its top-level keys.
    pub fn shares_a_key_with(&self, entry: &Entry) -> bool {
        share_a_key(&self.0, entry.json())
    }
}

json_view! {
    /// A message that may have lost its start.
    MessageEnd
}

impl MessageEnd {
    /// For the fields whose keys survive.
    pub fn as_message(&self) -> &Message {
        Message::of(&self.0)
    }

    /// Whether the cut fell before the message.
    pub fn is_whole(&self) -> bool {
        !self.has(LOST_KEY)
    }

    /// The role as Pi spells it, if it survives or the other fields leave no doubt of it.
    pub fn role_name(&self) -> Option<&str> {
        if let Some(role) = self.as_message().role_name() {
            Some(role)
        } else if self.has("stopReason") {
            Some("assistant")
        } else if self.has("isError") {
            Some("toolResult")
        } else if self.has_only_content_and_time() {
            Some("user")
        } else {
            None
        }
    }

    /// A prompt has nothing else after its role.
    fn has_only_content_and_time(&self) -> bool {
        let Some(fields) = self.0.as_object() else { return false };
        // The lost key and the time, and also `content` if the lost key is not that.
        let most_fields = if self.has("content") { 3 } else { 2 };
        self.content().is_array() && fields.len() <= most_fields
    }

    /// The blocks of its content. The first may have lost its start.
    pub fn blocks(&self) -> impl Iterator<Item = &BlockEnd> {
        json::items(self.content()).iter().map(BlockEnd::of)
    }

    /// Gives `message` each whole field that it lacks.
    pub fn add_whole_fields_to(&self, message: &mut Message) {
        add_whole_fields(&self.0, message.json_mut());
    }

    /// Whether `message` has any of its keys.
    pub fn shares_a_key_with(&self, message: &Message) -> bool {
        share_a_key(&self.0, message.json())
    }

    fn content(&self) -> &Value {
        field_or_cut_value(&self.0, "content")
    }

    fn has(&self, key: &str) -> bool {
        self.0.get(key).is_some()
    }
}

json_view! {
    /// A block that may have lost its start.
    BlockEnd
}

impl BlockEnd {
    /// The block with the type that its fields show. `None` if it has lost its start and they show none.
    pub fn to_block(&self, holder: &MessageEnd) -> Option<Block> {
        let mut fields = self.0.clone();
        let Some(cut_value) = json::remove(&mut fields, LOST_KEY) else { return Some(Block::new(fields)) };
        if self.has("text") {
            return Some(Block::text(fields["text"].take()));
        }
        if self.has("thinking") || self.has(Signature::Thinking.field()) {
            let thinking = field_or_cut_value(&self.0, "thinking");
            return Some(Block::new(json!({ "type": "thinking", "thinking": thinking })));
        }
        if self.has("id") && self.has("arguments") {
            fields["type"] = "toolCall".into();
            return Some(Block::new(fields));
        }
        let is_all_that_is_left = fields == json!({});
        if self.has(Signature::Text.field()) || (is_all_that_is_left && is_prose(text(&cut_value), holder)) {
            return Some(Block::text(cut_value));
        }
        None
    }

    /// What is left of its arguments, if it was a call.
    pub fn arguments(&self) -> Option<&Value> {
        let arguments = field_or_cut_value(&self.0, "arguments");
        if arguments.is_object() { Some(arguments) } else { None }
    }

    fn has(&self, key: &str) -> bool {
        self.0.get(key).is_some()
    }
}

/// Whether the end of a block's last string is its text. That string may also be a signature, an image or a type.
fn is_prose(string_end: &str, holder: &MessageEnd) -> bool {
    /// No word is longer than this, so a longer run of base64 is encoded data.
    const LONGEST_WORD: usize = 200;
    const TYPE_NAMES: [&str; 5] = ["text", "image/png", "image/jpeg", "image/gif", "image/webp"];
    let is_base64 = string_end.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte));
    let is_json = ["\"}", "]}", "}]"].iter().any(|end| string_end.ends_with(end));
    // Only a reply has signatures.
    let is_signature = holder.has("stopReason") && (is_base64 || is_json);
    let is_image = is_base64 && string_end.len() > LONGEST_WORD;
    let is_type = TYPE_NAMES.iter().any(|name| name.ends_with(string_end));
    !is_signature && !is_image && !is_type
}

/// The field with this key if the object has one, and else the value whose key is lost.
fn field_or_cut_value<'a>(object: &'a Value, key: &str) -> &'a Value {
    object.get(key).unwrap_or(&object[LOST_KEY])
}

fn add_whole_fields(from: &Value, to: &mut Value) {
    let Some(fields) = from.as_object() else { return };
    for (key, value) in fields {
        if key != LOST_KEY && to.get(key).is_none() {
            to[key] = value.clone();
        }
    }
}

fn share_a_key(first: &Value, second: &Value) -> bool {
    first.as_object().is_some_and(|fields| fields.keys().any(|key| second.get(key).is_some()))
}
