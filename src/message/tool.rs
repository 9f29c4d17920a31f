//! The tools that a model is given, and the results of calling them.

use serde_json::{Value, json};

use super::{Block, Call, CallKey, Message, call_key, json_view};
use crate::json::{self, text};

json_view! {
    /// The definition of a tool, as the model is given it.
    Tool
}

impl Tool {
    pub fn name(&self) -> &str {
        text(&self.0["name"])
    }

    pub fn description(&self) -> &str {
        text(&self.0["description"])
    }

    /// The JSON Schema of its arguments.
    pub fn parameters(&self) -> &Value {
        &self.0["parameters"]
    }
}

json_view! {
    /// A message that answers a [`Call`].
    ToolResult
}

impl ToolResult {
    /// A result that tells the model why `call` has no real one.
    pub fn error_for(call: &Call, why: &str) -> Message {
        Message::new(json!({
            "role": "toolResult",
            "toolCallId": call.id_json(),
            "toolName": call.name_json(),
            "content": [Block::text(why)],
            "isError": true,
        }))
    }

    pub fn as_message(&self) -> &Message {
        Message::of(&self.0)
    }

    pub fn call_id(&self) -> &str {
        text(self.call_id_json())
    }

    /// The call's id as it is stored, which in a damaged result may be missing or not text.
    pub fn call_id_json(&self) -> &Value {
        &self.0["toolCallId"]
    }

    pub fn call_key(&self) -> CallKey {
        call_key(self.call_id())
    }

    pub fn set_call_id(&mut self, id: &str) {
        self.0["toolCallId"] = id.into();
    }

    /// Makes it the answer to `call`.
    pub fn set_call(&mut self, call: &Call) {
        self.0["toolCallId"] = call.id_json().clone();
    }

    pub fn tool_name(&self) -> Option<&str> {
        self.tool_name_json().as_str()
    }

    /// The tool's name as it is stored, which in a damaged result may be missing or not text.
    pub fn tool_name_json(&self) -> &Value {
        &self.0["toolName"]
    }

    pub fn set_tool_name(&mut self, name: &str) {
        self.0["toolName"] = name.into();
    }

    /// The `isError` field as it is stored. Pi sends it on unchanged to some providers.
    pub fn error_flag(&self) -> &Value {
        &self.0["isError"]
    }

    pub fn is_error(&self) -> bool {
        json::is_truthy(self.error_flag())
    }

    /// Removes what the tool stored for Pi's interface. No model receives it.
    pub fn take_details(&mut self) -> Option<Value> {
        json::remove(&mut self.0, "details")
    }
}
