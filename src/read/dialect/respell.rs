//! Respellings that several dialects need.

use serde_json::Value;

use crate::json;
use crate::message::Message;

/// Renames the first of `from` that is present to `to`, unless `to` is there already.
pub(super) fn rename(object: &mut Value, from: &[&str], to: &str) {
    if object.get(to).is_some() {
        return;
    }
    for key in from {
        if let Some(value) = json::remove(object, key) {
            object[to] = value;
            return;
        }
    }
}

/// Rewrites each call in a message as Pi spells it.
pub(super) fn respell_calls(message: &mut Message) {
    let spellings = ["toolCall", "toolUse", "functionCall", "tool_call", "tool_use", "function_call"];
    for block in message.blocks_mut() {
        if spellings.contains(&block.type_name()) {
            block.json_mut()["type"] = "toolCall".into();
            rename(block.json_mut(), &["input"], "arguments");
        }
    }
}
