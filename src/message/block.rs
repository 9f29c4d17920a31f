//! The blocks that a message's content is made of.

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::{CallKey, call_key, json_view};
use crate::json::{self, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BlockKind {
    Text,
    Thinking,
    Call,
    Image,
    /// A type that Pi does not know, or none.
    Other,
}

impl BlockKind {
    pub fn named(name: &str) -> BlockKind {
        match name {
            "text" => BlockKind::Text,
            "thinking" => BlockKind::Thinking,
            "toolCall" => BlockKind::Call,
            "image" => BlockKind::Image,
            _ => BlockKind::Other,
        }
    }
}

/// The fields in which a provider keeps state that only it can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signature {
    /// On thinking: a signature, or in OpenAI Responses a whole reasoning item as JSON.
    Thinking,
    /// On text: in OpenAI Responses the id of its item, and in Gemini a signature.
    Text,
    /// On a call: Gemini's signature of the reasoning that led to it.
    Call,
}

impl Signature {
    pub const ALL: [Signature; 3] = [Signature::Thinking, Signature::Text, Signature::Call];

    /// On Chat Completions, the fields in which one server or another puts a model's thinking. Pi stores the field's
    /// name as the signature, in order to send the thinking back in the same one.
    pub const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];

    pub fn field(self) -> &'static str {
        match self {
            Signature::Thinking => "thinkingSignature",
            Signature::Text => "textSignature",
            Signature::Call => "thoughtSignature",
        }
    }
}

json_view! {
    /// One piece of a message's content.
    Block
}

impl Block {
    pub fn text(text: impl Into<Value>) -> Block {
        Block(json!({ "type": "text", "text": text.into() }))
    }

    pub fn kind(&self) -> BlockKind {
        BlockKind::named(self.type_name())
    }

    /// The type as it is written.
    pub fn type_name(&self) -> &str {
        text(&self.0["type"])
    }

    /// The id of a call, or of a block of any other type that has one.
    pub fn id(&self) -> &str {
        text(&self.0["id"])
    }

    /// The words of a text block or a thinking block.
    pub fn prose(&self) -> Option<&str> {
        self.0[self.prose_field()?].as_str()
    }

    /// The field that holds the words of a text block or a thinking block.
    pub fn prose_field(&self) -> Option<&'static str> {
        match self.kind() {
            BlockKind::Text => Some("text"),
            BlockKind::Thinking => Some("thinking"),
            _ => None,
        }
    }

    /// Removes those words, and returns them.
    pub fn take_prose(&mut self) -> String {
        match self.prose_field() {
            Some(field) => json::into_text(self.0[field].take()),
            None => String::new(),
        }
    }

    /// Removes an image's bytes, and returns them in base64.
    pub fn take_image_data(&mut self) -> String {
        json::into_text(json::take(&mut self.0, "data"))
    }

    /// The `text` field as it is stored, whatever the block's type. Pi sends it on unchecked.
    pub fn text_json(&self) -> &Value {
        &self.0["text"]
    }

    /// The `thinking` field as it is stored, whatever the block's type. Pi sends it on unchecked.
    pub fn thinking_json(&self) -> &Value {
        &self.0["thinking"]
    }

    /// An image's bytes, in base64.
    pub fn image_data(&self) -> &str {
        text(self.image_data_json())
    }

    pub fn image_data_json(&self) -> &Value {
        &self.0["data"]
    }

    /// The type that an image claims to have.
    pub fn mime_type(&self) -> &str {
        text(self.mime_type_json())
    }

    pub fn mime_type_json(&self) -> &Value {
        &self.0["mimeType"]
    }

    pub fn set_mime_type(&mut self, mime_type: &str) {
        self.0["mimeType"] = mime_type.into();
    }

    /// A signature as it is stored. It is null if the block has none.
    pub fn signature_json(&self, which: Signature) -> &Value {
        &self.0[which.field()]
    }

    pub fn signature(&self, which: Signature) -> &str {
        text(self.signature_json(which))
    }

    /// Whether it has the field for a signature, even an empty or a null one.
    pub fn has_signature_field(&self, which: Signature) -> bool {
        self.0.get(which.field()).is_some()
    }

    pub fn has_signature(&self, which: Signature) -> bool {
        json::is_truthy(self.signature_json(which))
    }

    pub fn set_signature(&mut self, which: Signature, signature: impl Into<Value>) {
        self.0[which.field()] = signature.into();
    }

    pub fn remove_signature(&mut self, which: Signature) {
        json::remove(&mut self.0, which.field());
    }

    /// Whether it is thinking that the provider encrypted. Its signature then holds the encrypted text.
    pub fn is_redacted(&self) -> bool {
        json::is_truthy(&self.0["redacted"])
    }

    /// Whether it is thinking that goes back to its provider together with a signature.
    pub fn is_signed_thinking(&self) -> bool {
        self.kind() == BlockKind::Thinking && (self.has_signature(Signature::Thinking) || self.is_redacted())
    }

    pub fn as_call(&self) -> Option<&Call> {
        if self.kind() == BlockKind::Call { Some(Call::of(&self.0)) } else { None }
    }

    pub fn as_call_mut(&mut self) -> Option<&mut Call> {
        if self.kind() == BlockKind::Call { Some(Call::of_mut(&mut self.0)) } else { None }
    }
}

json_view! {
    /// A block in which the model calls a tool.
    Call
}

impl Call {
    pub fn id(&self) -> &str {
        text(self.id_json())
    }

    /// The id as it is stored, which in a damaged call may be missing or not text.
    pub fn id_json(&self) -> &Value {
        &self.0["id"]
    }

    pub fn key(&self) -> CallKey {
        call_key(self.id())
    }

    /// Returns the id that it had.
    pub fn set_id(&mut self, id: &str) -> Value {
        std::mem::replace(&mut self.0["id"], id.into())
    }

    /// The tool that is called.
    pub fn name(&self) -> &str {
        text(self.name_json())
    }

    /// The name as it is stored, which in a damaged call may be missing or not text.
    pub fn name_json(&self) -> &Value {
        &self.0["name"]
    }

    /// Returns the name that it had.
    pub fn set_name(&mut self, name: &str) -> Value {
        std::mem::replace(&mut self.0["name"], name.into())
    }

    /// An object, unless the call is damaged.
    pub fn arguments(&self) -> &Value {
        &self.0["arguments"]
    }

    pub fn arguments_mut(&mut self) -> &mut Value {
        &mut self.0["arguments"]
    }

    /// Two calls are the same call if this is equal, whatever their ids.
    pub fn meaning(&self) -> CallMeaning {
        let mut arguments = self.arguments().clone();
        arguments.sort_all_objects();
        let text = format!("{} {}", self.name_json(), json::stringify(&arguments));
        CallMeaning(xxh3_64(text.as_bytes()))
    }

    /// Records the id that the call had before a repair gave it another.
    pub fn keep_original_id(&mut self, id: Value) {
        self.0["originalId"] = id;
    }

    /// Records the name that the call had before a repair. It goes into the arguments, where the model still sees it.
    pub fn keep_original_name(&mut self, name: Value) {
        self.0["arguments"]["originalName"] = name;
    }
}

/// What a call asks for: a hash of its tool and its arguments, in whatever order those are written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct CallMeaning(u64);
