//! A reply while it streams in, and the message of Pi's that it becomes.

use serde_json::{Value, json};

use super::client::StreamUpdate;
use super::secrets::SentSecrets;
use super::usage::ReplyUsage;
use crate::config::Target;
use crate::json;
use crate::message::{Block, Message, Signature};
use crate::words::gist;

/// How much of arguments that cannot be parsed is kept, in characters.
const LONGEST_QUOTED_ARGUMENTS: usize = 2000;

/// The kinds of block that a reply is streamed in.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum StreamedKind {
    #[default]
    Text,
    Thinking,
    Call,
}

/// Why the provider stopped.
pub(super) struct ProviderStop {
    /// The provider's own word.
    pub reason: String,
    pub meaning: StopMeaning,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum StopMeaning {
    /// The model had said all that it wanted to.
    Complete,
    /// The reply reached its cap on tokens.
    Truncated,
    /// Anything else, such as a refusal. The reply cannot be used.
    Failed,
}

/// One block of a reply that is still arriving.
#[derive(Default)]
pub(super) struct DraftBlock {
    /// What the stream calls the block, such as its index. Later pieces find the block by its label and its kind.
    label: String,
    kind: StreamedKind,
    /// Its words, or a call's arguments as the text of JSON.
    pub text: String,
    /// It is a list while the pieces of a signature that is JSON arrive.
    pub signature: Option<Value>,
    pub is_redacted: bool,
    pub call_id: String,
    pub tool_name: String,
    /// A call's arguments, if they came as an object. They then count in place of `text`.
    parsed_arguments: Option<Value>,
}

impl DraftBlock {
    pub fn set_arguments(&mut self, arguments: Value) {
        self.text.clear();
        self.parsed_arguments = Some(arguments);
    }

    fn into_block(self) -> Block {
        let (mut block, signature_field) = match self.kind {
            StreamedKind::Text => (Block::text(self.text), Signature::Text),
            StreamedKind::Thinking => {
                (Block::new(json!({ "type": "thinking", "thinking": self.text })), Signature::Thinking)
            }
            StreamedKind::Call => return self.into_call(),
        };
        match self.signature {
            Some(list @ Value::Array(_)) => block.set_signature(signature_field, json::to_string(&list)),
            Some(signature) => block.set_signature(signature_field, signature),
            None => {}
        }
        if self.is_redacted {
            block.json_mut()["redacted"] = true.into();
        }
        block
    }

    fn into_call(self) -> Block {
        let arguments = self.parsed_arguments.or_else(|| json::parse(self.text.as_bytes()).filter(Value::is_object));
        let is_malformed = arguments.is_none() && !self.text.trim().is_empty();
        let mut call = json!({ "type": "toolCall", "id": self.call_id, "name": self.tool_name });
        call["arguments"] = arguments.unwrap_or(json!({}));
        if let Some(signature) = self.signature {
            call[Signature::Call.field()] = signature;
        }
        if is_malformed {
            let quoted = gist(&self.text, LONGEST_QUOTED_ARGUMENTS);
            call["argumentsError"] = format!("The arguments are not a JSON object: {quoted}").into();
        }
        Block::new(call)
    }
}

/// Adds to a string in some JSON. Anything that is not a string is replaced.
pub(super) fn append_text(field: &mut Value, more: &str) {
    match field {
        Value::String(text) => text.push_str(more),
        _ => *field = more.into(),
    }
}

/// Passes the text of a reply on as it arrives, but holds back what could be the start of a key.
struct DeltaRelay<'a> {
    listener: &'a dyn Fn(StreamUpdate),
    secrets: &'a SentSecrets,
    held: String,
    /// The kind and the place of the block that the held text belongs to.
    kind: StreamedKind,
    place: usize,
}

impl DeltaRelay<'_> {
    fn push(&mut self, kind: StreamedKind, place: usize, delta: &str) {
        if self.place != place {
            self.flush();
        }
        self.kind = kind;
        self.place = place;
        self.held.push_str(delta);
        let shown = self.secrets.take_safe_part(&mut self.held);
        self.tell(&shown);
    }

    fn flush(&mut self) {
        let rest = std::mem::take(&mut self.held);
        self.tell(&rest);
    }

    fn tell(&self, delta: &str) {
        if !delta.is_empty() {
            (self.listener)(StreamUpdate::Delta { kind: self.kind, place: self.place, delta });
        }
    }
}

pub(super) struct Draft<'a> {
    blocks: Vec<DraftBlock>,
    pub usage: ReplyUsage,
    /// It is kept only if it is a string.
    pub response_id: Value,
    pub stop: Option<ProviderStop>,
    /// Whether the stream has said all that makes the reply whole.
    pub is_whole: bool,
    relay: DeltaRelay<'a>,
}

/// A whole reply, as Pi stores one.
pub(super) struct FinishedDraft {
    pub message: Message,
    /// Whether its cost is known.
    pub is_priced: bool,
}

impl<'a> Draft<'a> {
    pub fn new(listener: &'a dyn Fn(StreamUpdate), secrets: &'a SentSecrets) -> Self {
        Draft {
            blocks: Vec::new(),
            usage: ReplyUsage::new(),
            response_id: Value::Null,
            stop: None,
            is_whole: false,
            relay: DeltaRelay { listener, secrets, held: String::new(), kind: StreamedKind::default(), place: 0 },
        }
    }

    /// The label of the last block, if that is of this kind.
    pub fn label_of_last(&self, kind: StreamedKind) -> Option<String> {
        let last = self.blocks.last().filter(|block| block.kind == kind)?;
        Some(last.label.clone())
    }

    /// The label of the newest block of this kind, wherever it stands.
    pub fn label_of_newest(&self, kind: StreamedKind) -> Option<String> {
        let newest = self.blocks.iter().rfind(|block| block.kind == kind)?;
        Some(newest.label.clone())
    }

    /// The label of the call that has `id` as either half of its own.
    pub fn label_of_call(&self, id: &str) -> Option<String> {
        if id.is_empty() {
            return None;
        }
        let call = self.blocks.iter().find(|block| block.call_id.split('|').any(|half| half == id))?;
        Some(call.label.clone())
    }

    /// A label that no block has yet.
    pub fn unused_label(&self) -> String {
        format!("#{}", self.blocks.len())
    }

    /// Takes a label away from the blocks that have it, so that it can begin another.
    pub fn free_label(&mut self, label: &str) {
        for block in &mut self.blocks {
            if block.label == label {
                block.label.push('.');
            }
        }
    }

    /// The block with this label and kind, which is begun if it is new.
    pub fn block(&mut self, label: &str, kind: StreamedKind) -> &mut DraftBlock {
        let place = self.find_or_begin(label, kind);
        &mut self.blocks[place]
    }

    fn find_or_begin(&mut self, label: &str, kind: StreamedKind) -> usize {
        if let Some(place) = self.blocks.iter().rposition(|block| block.label == label && block.kind == kind) {
            return place;
        }
        self.blocks.push(DraftBlock { label: label.to_owned(), kind, ..DraftBlock::default() });
        self.blocks.len() - 1
    }

    /// Adds to a block's text, its thinking or its arguments, and tells the listener. An empty piece begins no block.
    pub fn append(&mut self, label: &str, kind: StreamedKind, delta: &str) {
        if delta.is_empty() {
            return;
        }
        let place = self.find_or_begin(label, kind);
        let block = &mut self.blocks[place];
        block.parsed_arguments = None;
        block.text.push_str(delta);
        self.relay.push(kind, place, delta);
    }

    pub fn finish(mut self, stop: ProviderStop, target: &Target) -> FinishedDraft {
        self.relay.flush();
        self.give_each_call_its_own_id();
        let has_calls = self.blocks.iter().any(|block| block.kind == StreamedKind::Call);
        let stop_reason = match stop.meaning {
            StopMeaning::Complete if has_calls => "toolUse",
            StopMeaning::Complete => "stop",
            StopMeaning::Truncated => "length",
            StopMeaning::Failed => "error",
        };
        let usage = self.usage.finish(target);
        let mut message =
            json!({ "role": "assistant", "api": target.api, "provider": target.provider, "model": target.model });
        message["content"] = self.blocks.into_iter().map(DraftBlock::into_block).collect();
        message["usage"] = usage.json;
        message["stopReason"] = stop_reason.into();
        message["rawStopReason"] = stop.reason.into();
        message["timestamp"] = crate::time::now().into();
        if self.response_id.is_string() {
            message["responseId"] = self.response_id;
        }
        FinishedDraft { message: Message::new(message), is_priced: usage.is_priced }
    }

    /// Some servers give a call no id, or give several the same.
    fn give_each_call_its_own_id(&mut self) {
        let mut taken = Vec::new();
        for call in self.blocks.iter_mut().filter(|block| block.kind == StreamedKind::Call) {
            if call.call_id.is_empty() || taken.contains(&&call.call_id) {
                call.call_id = format!("call_{}", uuid::Uuid::now_v7().simple());
            }
            taken.push(&call.call_id);
        }
    }
}
