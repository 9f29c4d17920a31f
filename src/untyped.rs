//! Untyped forms of what `message` has, for code that does not use the typed views yet.

use serde_json::Value;

use crate::message::{Block, Call, Entry, Message, ToolResult};
use crate::session::shape;

pub(crate) fn calls_in(message: &Value) -> impl Iterator<Item = &Value> {
    Message::of(message).calls().map(Call::json)
}

pub(crate) fn joined_text(content: &Value) -> String {
    Message::new(serde_json::json!({ "content": content })).joined_text()
}

pub(crate) fn text_block(text: impl Into<Value>) -> Value {
    Block::text(text).into_json()
}

pub(crate) fn error_result(call: &Value, why: &str) -> Value {
    ToolResult::error_for(Call::of(call), why).into_json()
}

pub(crate) fn content_holder(entry: &mut Value) -> &mut Value {
    Entry::of_mut(entry).content_holder().json_mut()
}

pub(crate) fn without_state(blocks: &[Value]) -> Vec<Value> {
    shape::without_state(blocks.iter().map(Block::of)).into_iter().map(Block::into_json).collect()
}
