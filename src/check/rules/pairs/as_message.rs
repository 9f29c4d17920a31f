//! Turns a result that cannot be sent as one into an extension's message, so that the model still reads it.

use serde_json::{Value, json};

use crate::check::pass::Pass;
use crate::check::sending::content::holder_in;
use crate::json;
use crate::message::{Block, Entry, Message, ToolResult};
use crate::session::context::{ContextItem, StoredIn};
use crate::words::gist;

const LONGEST_NAME_IN_CAPTION: usize = 64;

/// A result that has been turned into a message.
pub(super) struct ConvertedResult {
    /// The id of the call that it named.
    pub call_id: String,
}

/// Changes the result where it is stored, and so for every branch.
pub(super) fn convert_in_place(pass: &mut Pass, item: &ContextItem) -> ConvertedResult {
    let mut call_id = String::new();
    pass.patch.edit(item.row, |entry| {
        if let StoredIn::RetainedTail(_) = item.stored_in {
            let retained = holder_in(entry, item);
            call_id = ToolResult::of(retained.json()).call_id().to_owned();
            *retained = Message::new(message_fields(std::mem::take(retained)));
            retained.make_custom();
        } else {
            let result = entry.take_message();
            call_id = ToolResult::of(result.json()).call_id().to_owned();
            let converted = Entry::custom_message(message_fields(result));
            // The entry keeps its id, its parent and its time.
            json::merge(entry.json_mut(), converted.into_json());
        }
    });
    ConvertedResult { call_id }
}

/// Leaves the result out of the active branch, and appends the message to that branch.
pub(super) fn convert_on_branch(pass: &mut Pass, item: &ContextItem) -> ConvertedResult {
    let result = pass.session.message(item);
    let call_id = ToolResult::of(result.json()).call_id().to_owned();
    pass.append_edit_omitting(item);
    pass.patch.append(Entry::custom_message(message_fields(result)));
    ConvertedResult { call_id }
}

/// The message has the result's content under a caption, and keeps the rest of the result in its `details`.
fn message_fields(mut result: Message) -> Value {
    let mut content = vec![caption(ToolResult::of(result.json()))];
    match result.take_content() {
        Value::Array(blocks) => content.extend(blocks.into_iter().map(Block::new)),
        Value::String(output) => content.push(Block::text(output)),
        _ => {}
    }
    result.remove_role();
    json!({ "customType": "pisess.result", "content": content, "display": true, "details": result })
}

fn caption(result: &ToolResult) -> Block {
    let what = if result.error_flag().as_bool() == Some(true) { "Error" } else { "Output" };
    let tool = gist(result.tool_name().unwrap_or("unknown"), LONGEST_NAME_IN_CAPTION);
    Block::text(format!("{what} from the {tool} tool:"))
}
