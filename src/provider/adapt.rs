//! What Pi does to a history for the model that is to get it, whatever the protocol.

use serde_json::json;

use super::Conversation;
use super::call_ids::CallIds;
use super::content::{is_blank, without_images};
use super::protocol::protocol_of;
use crate::config::Target;
use crate::json;
use crate::message::{Block, BlockKind, Message, Role, Signature, Tool};
use crate::session::limits::Api;
use crate::session::recipient::Recipient;

const BLOCKED_IMAGE: &str = "Image reading is disabled.";
const OMITTED_IMAGE: &str = "(image omitted: model does not support images)";
const OMITTED_TOOL_IMAGE: &str = "(tool image omitted: model does not support images)";

pub(super) fn adapt(target: &Target, conversation: &mut Conversation) {
    let mut adapter = HistoryAdapter {
        target,
        recipient: target.recipient(),
        keeps_own_thinking: !(conversation.is_edited && target.api == Api::Anthropic),
        call_ids: CallIds::default(),
    };
    for message in &mut conversation.messages {
        adapter.adapt_message(message);
    }
    conversation.tools.retain(|tool| target.api.limits().takes_tool_name(tool.name()));
    for tool in &mut conversation.tools {
        *tool = plain_tool(tool);
    }
}

/// A tool with a name, a description and a schema that is an object, and with nothing else.
fn plain_tool(tool: &Tool) -> Tool {
    let no_parameters = json!({ "type": "object", "properties": {} });
    let parameters = if tool.parameters().is_object() { tool.parameters() } else { &no_parameters };
    Tool::new(json!({ "name": tool.name(), "description": tool.description(), "parameters": parameters }))
}

struct HistoryAdapter<'a> {
    target: &'a Target,
    recipient: Recipient,
    /// Anthropic's signatures hold only for the history that the thinking followed.
    keeps_own_thinking: bool,
    call_ids: CallIds,
}

impl HistoryAdapter<'_> {
    fn adapt_message(&mut self, message: &mut Message) {
        let Some(mut blocks) = message.take_blocks() else { return };
        if self.target.blocks_images {
            blocks = without_images(blocks, BLOCKED_IMAGE);
        }
        let role = message.role();
        if role == Role::Assistant {
            self.adapt_reply(message, &mut blocks);
        } else if !self.target.facts.takes_images() {
            let placeholder = if role == Role::ToolResult { OMITTED_TOOL_IMAGE } else { OMITTED_IMAGE };
            blocks = without_images(blocks, placeholder);
        }
        message.set_content(blocks);

        if let Some(result) = message.as_result_mut()
            && let Some(id) = self.call_ids.assigned_to(result.call_id())
        {
            result.set_call_id(id);
        }
    }

    /// `blocks` have been taken out of `reply`.
    fn adapt_reply(&mut self, reply: &Message, blocks: &mut Vec<Block>) {
        let is_own = self.recipient.wrote(reply);
        let keeps_thinking = is_own && self.keeps_own_thinking;
        blocks.retain(|block| block.kind() != BlockKind::Thinking || (keeps_thinking && has_thought(block)));
        for block in blocks {
            if !is_own {
                block.remove_signature(Signature::Text);
                block.remove_signature(Signature::Call);
            }
            let Some(call) = block.as_call_mut() else { continue };
            let wanted_id = if is_own {
                call.id().to_owned()
            } else {
                protocol_of(self.target.api).adapt_call_id(self.target, call.id(), reply)
            };
            let id = self.call_ids.assign(call.id(), wanted_id);
            call.set_id(&id);
        }
    }
}

/// Whether a thinking block holds anything, in words or in its signature.
fn has_thought(block: &Block) -> bool {
    block.is_signed_thinking() || !is_blank(json::text(block.thinking_json()))
}
