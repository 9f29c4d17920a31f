//! Pieces that several protocols need to turn Pi's messages into their own.

use serde_json::{Value, json};

use crate::message::{Block, BlockKind, Message, Role, ToolResult};

/// Stands for the text of a result that has only images.
pub(super) const SEE_IMAGE: &str = "(see attached image)";
/// Stands for the text of a result that has nothing.
pub(super) const NO_OUTPUT: &str = "(no tool output)";

/// What one side says before the other goes on.
pub(super) enum SentTurn<'a> {
    Prompt(&'a Message),
    Reply(&'a Message),
    /// All the results of one reply.
    Results(Vec<&'a ToolResult>),
}

pub(super) fn turns(messages: &[Message]) -> impl Iterator<Item = SentTurn<'_>> {
    let runs = messages.chunk_by(|before, after| before.role() == Role::ToolResult && after.role() == Role::ToolResult);
    runs.map(|run| match run[0].role() {
        Role::ToolResult => SentTurn::Results(run.iter().filter_map(Message::as_result).collect()),
        Role::Assistant => SentTurn::Reply(&run[0]),
        _ => SentTurn::Prompt(&run[0]),
    })
}

/// Whether a text has only white space, in which JavaScript includes the byte order mark.
pub(super) fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || c == '\u{FEFF}')
}

/// What `convert` makes of each block of a message. Content that is a bare string counts as one text block.
pub(super) fn convert_blocks(message: &Message, convert: impl Fn(&Block) -> Option<Value>) -> Vec<Value> {
    match message.content().as_str() {
        Some(bare) => [Block::text(bare)].iter().filter_map(convert).collect(),
        None => message.blocks().filter_map(convert).collect(),
    }
}

/// The blocks, with one `placeholder` for each run of images.
pub(super) fn without_images(blocks: impl IntoIterator<Item = Block>, placeholder: &str) -> Vec<Block> {
    let mut kept: Vec<Block> = Vec::new();
    for block in blocks {
        if block.kind() != BlockKind::Image {
            kept.push(block);
        } else if kept.last().is_none_or(|last| last.text_json() != placeholder) {
            kept.push(Block::text(placeholder));
        }
    }
    kept
}

pub(super) fn has_images(result: &ToolResult) -> bool {
    result.as_message().images().next().is_some()
}

/// Only `true` itself marks a result as an error in a request.
pub(super) fn is_sent_as_error(result: &ToolResult) -> bool {
    *result.error_flag() == true
}

/// A result's text, or what stands for it if it has none.
pub(super) fn result_text(result: &ToolResult, if_empty: &str) -> String {
    let text = result.as_message().joined_text();
    if !text.trim().is_empty() {
        text
    } else if has_images(result) {
        SEE_IMAGE.to_owned()
    } else {
        if_empty.to_owned()
    }
}

pub(super) fn data_url(image: &Block) -> String {
    format!("data:{};base64,{}", image.mime_type(), image.image_data())
}

/// A piece of text as Anthropic's protocol and Chat Completions spell it, which is as Pi does.
pub(super) fn text_part(text: impl Into<Value>) -> Value {
    Block::text(text).into_json()
}

pub(super) fn is_text_part(part: &Value) -> bool {
    Block::of(part).kind() == BlockKind::Text
}

/// A message as all but Google's protocol spell it. Unlike `json!`, this does not copy the content.
pub(super) fn message_from(role: &str, content: impl Into<Value>) -> Value {
    Value::from_iter([("role", role.into()), ("content", content.into())])
}

/// Asks Anthropic to cache the request up to the end of this part of it.
pub(super) fn mark_for_cache(part: &mut Value) {
    part["cache_control"] = json!({ "type": "ephemeral" });
}
