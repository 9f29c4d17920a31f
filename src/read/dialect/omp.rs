//! oh-my-pi: a fixed-size title line, images stored beside the file, and a stricter context.

use std::path::PathBuf;

use base64::prelude::*;
use foldhash::HashSet;
use serde_json::{Value, json};

use super::{Dialect, Links, PI, rename};
use crate::json::{self, text};
use crate::read::lines::Lines;
use crate::read::row::RowId;

pub(super) const DIALECT: Dialect = Dialect {
    name: "oh-my-pi",
    owner: "oh-my-pi",
    has_context_edits: false,
    boundary_is_optional: true,
    opens_in_pi: false,
    message_fields: &["shortSummary", "tokensAfter", "method", "attribution"],
    respell: Some(respell),
    filter: Some(filter),
    inline: Some(inline_blobs),
    ..PI
};

/// Entry types that only oh-my-pi has, and that put nothing into the context.
pub(super) const OWN_TYPES: [&str; 5] =
    ["service_tier_change", "mode_change", "ttsr_injection", "credential_pin", "session_init"];

pub(crate) fn is_blob_reference(data: &str) -> bool {
    blob_name(data).is_some()
}

fn blob_name(data: &str) -> Option<&str> {
    data.strip_prefix("blob:sha256:").filter(|hash| hash.len() == 64 && hash.bytes().all(|b| b.is_ascii_hexdigit()))
}

fn respell(entry: &mut Value, _: &Links, _: RowId) {
    match text(&entry["type"]) {
        // Only the default role's model is the one that the conversation is with.
        "model_change" if !matches!(entry["role"].as_str(), None | Some("default")) => {
            entry["type"] = "role_model_change".into();
        }
        "model_change" => {
            if let Some(Value::String(name)) = json::remove(entry, "model") {
                let (provider, id) = name.split_once('/').unwrap_or(("", &name));
                (entry["provider"], entry["modelId"]) = (provider.into(), id.into());
            }
        }
        "thinking_level_change" if entry["thinkingLevel"].is_null() => entry["thinkingLevel"] = "off".into(),
        "title_change" => {
            entry["type"] = "session_info".into();
            rename(entry, &["title"], "name");
        }
        "model_usage" => {
            entry["type"] = "usage".into();
            rename(entry, &["purpose"], "kind");
        }
        _ => {}
    }
}

fn filter(messages: &mut Vec<(usize, Value)>) {
    let call_id = |(_, message): &(usize, Value)| message["toolCallId"].as_str().map(str::to_owned);
    let answered: HashSet<String> = messages.iter().filter_map(call_id).collect();
    let is_excused: Vec<bool> =
        messages.iter().skip(1).map(|(_, next)| next["customType"] == "interrupted-thinking").chain([false]).collect();
    let mut excused = is_excused.into_iter();
    let mut dropped_calls = HashSet::default();
    messages.retain_mut(|(_, message)| {
        let is_excused = excused.next().unwrap_or_default();
        match text(&message["role"]) {
            "assistant" => {
                let has_failed = matches!(text(&message["stopReason"]), "error" | "aborted") && !is_excused;
                if has_failed || json::is_truthy(&message["retryRecovery"]) {
                    dropped_calls.extend(json::items(&message["content"]).iter().map(|block| block["id"].to_string()));
                    return false;
                }
                dropped_calls.clear();
                drop_unanswered_calls(message, &answered)
            }
            "toolResult" => !dropped_calls.contains(&message["toolCallId"].to_string()),
            _ => !matches!(text(&message["customType"]), "prewalk-plan" | "vibe-mode-context"),
        }
    });
}

/// Returns whether the reply is still worth sending.
fn drop_unanswered_calls(reply: &mut Value, answered: &HashSet<String>) -> bool {
    let is_unanswered = |block: &Value| block["type"] == "toolCall" && !answered.contains(text(&block["id"]));
    let Some(blocks) = reply["content"].as_array_mut().filter(|blocks| blocks.iter().any(is_unanswered)) else {
        return true;
    };
    blocks.retain(|block| !is_unanswered(block) && block["type"] != "redactedThinking");
    blocks.iter_mut().for_each(|block| drop(json::remove(block, "thinkingSignature")));
    !blocks.is_empty()
}

/// A blob that cannot be found stays a reference, as it does for oh-my-pi.
fn inline_blobs(value: &mut Value, lines: &Lines) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| inline_blobs(item, lines)),
        Value::Object(fields) => {
            for (key, field) in fields {
                match (key.as_str(), blob_name(text(field)).and_then(|name| find_blob(name, lines))) {
                    ("data" | "result", Some(bytes)) => *field = BASE64_STANDARD.encode(bytes).into(),
                    ("image_url", Some(bytes)) => *field = json!(json::decode(&bytes)),
                    _ => inline_blobs(field, lines),
                }
            }
        }
        _ => {}
    }
}

/// `blobs` lies beside `sessions` in the agent folder, some way above the file.
fn find_blob(name: &str, lines: &Lines) -> Option<Vec<u8>> {
    let file = std::path::absolute(&lines.source.path).ok()?;
    let home = std::env::home_dir().map(|home| home.join(".omp/agent"));
    let folders = file.ancestors().skip(1).take(5).map(PathBuf::from).chain(home);
    let is_plain_file = |path: &PathBuf| path.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
    std::fs::read(folders.map(|folder| folder.join("blobs").join(name)).find(is_plain_file)?).ok()
}
