//! What Pi does to a history for the model that is to get it, whatever the protocol.

use foldhash::HashMap;
use serde_json::{Value, json};

use super::{Untyped, is_blank, protocol};
use crate::config::TargetModel;
use crate::json::{self, text};
use crate::session::limits::Api;
use crate::session::limits::plain_id;
use crate::untyped::text_block;

pub(super) fn adapt(target: &TargetModel, conversation: &mut Untyped) {
    let recipient = target.recipient();
    let keeps_thinking = !(conversation.is_edited && target.api == Api::Anthropic);
    // Each old id's new one, and each new id's old one.
    let (mut renamed, mut owners) = (HashMap::<String, String>::default(), HashMap::<String, String>::default());
    for message in &mut conversation.messages {
        let is_own = recipient.wrote(crate::message::Message::of(message));
        let Some(mut blocks) = message["content"].as_array_mut().map(std::mem::take) else { continue };
        if target.blocks_images {
            blocks = without_images(&blocks, "Image reading is disabled.");
        }
        match text(&message["role"]) {
            "assistant" => {
                let is_signed =
                    |block: &Value| json::is_truthy(&block["thinkingSignature"]) || block["redacted"] == true;
                blocks.retain(|block| {
                    block["type"] != "thinking"
                        || (is_own && keeps_thinking && (is_signed(block) || !is_blank(&block["thinking"])))
                });
                for block in &mut blocks {
                    if !is_own {
                        json::remove(block, "textSignature");
                        json::remove(block, "thoughtSignature");
                    }
                    if block["type"] == "toolCall" {
                        let old = text(&block["id"]).to_owned();
                        let mut new =
                            if is_own { old.clone() } else { (protocol(target.api).adapt_id)(target, &old, message) };
                        // Cutting ids to fit can make two of them the same.
                        if new.is_empty() || *owners.entry(new.clone()).or_insert(old.clone()) != old {
                            new = hashed_id(&old, &old);
                        }
                        block["id"] = new.as_str().into();
                        renamed.insert(old, new);
                    }
                }
            }
            "toolResult" => {
                if !target.takes_images() {
                    blocks = without_images(&blocks, "(tool image omitted: model does not support images)");
                }
                if let Some(new) = renamed.get(text(&message["toolCallId"])) {
                    message["toolCallId"] = new.as_str().into();
                }
            }
            _ if target.takes_images() => {}
            _ => blocks = without_images(&blocks, "(image omitted: model does not support images)"),
        }
        message["content"] = blocks.into();
    }
    conversation.tools.retain(|tool| target.api.limits().takes_tool_name(text(&tool["name"])));
    for tool in &mut conversation.tools {
        let parameters = json::remove(tool, "parameters").filter(Value::is_object);
        let parameters = parameters.unwrap_or(json!({ "type": "object", "properties": {} }));
        *tool = json!({ "name": tool["name"], "description": text(&tool["description"]), "parameters": parameters });
    }
}

/// The blocks, with one `placeholder` for each run of images.
pub(super) fn without_images(blocks: &[Value], placeholder: &str) -> Vec<Value> {
    let mut kept: Vec<Value> = Vec::new();
    for block in blocks {
        if block["type"] != "image" {
            kept.push(block.clone());
        } else if kept.last().is_none_or(|last| last["text"] != placeholder) {
            kept.push(text_block(placeholder));
        }
    }
    kept
}

/// An id of at most 40 characters: the start of `readable`, and a hash of `whole`.
pub(super) fn hashed_id(readable: &str, whole: &str) -> String {
    format!("{}_{:.8}", plain_id(readable, 31), short_hash(whole))
}

/// The cyrb53 mix in base 36, which is how Pi shortens an id.
pub(super) fn short_hash(text: &str) -> String {
    let lane = |seed: u32, prime: u32| {
        text.encode_utf16().fold(seed, |hash, unit| (hash ^ u32::from(unit)).wrapping_mul(prime))
    };
    let mix = |own: u32, other: u32| {
        (own ^ (own >> 16)).wrapping_mul(0x85EB_CA6B) ^ (other ^ (other >> 13)).wrapping_mul(0xC2B2_AE35)
    };
    let (first, second) = (lane(0xDEAD_BEEF, 0x9E37_79B1), lane(0x41C6_CE57, 0x5F35_6495));
    let low = mix(first, second);
    let digits = |number: u32| {
        let places = std::iter::successors(Some(number), |rest| Some(rest / 36).filter(|&rest| rest > 0));
        places.filter_map(|rest| char::from_digit(rest % 36, 36)).collect::<Vec<_>>().into_iter().rev()
    };
    digits(mix(second, low)).chain(digits(low)).collect()
}
