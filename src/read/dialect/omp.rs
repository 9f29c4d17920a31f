//! oh-my-pi: a title line of a fixed size, images stored beside the file, and a stricter context.

use std::path::{Path, PathBuf};

use base64::prelude::*;
use foldhash::HashSet;
use serde_json::Value;

use super::respell::rename;
use super::{Demands, Dialect, Editing, InPi, Links, PlacedMessage, Reading, Recognition, Steps};
use crate::environment::home_folder;
use crate::json::{self, Spot};
use crate::message::{Block, Entry, Message, Role, Signature};
use crate::read::lines::Lines;
use crate::read::row::{Clues, RowId};

pub(super) const DIALECT: Dialect = Dialect {
    name: "oh-my-pi",
    owner: "oh-my-pi",
    recognition: Recognition { matches: |_, clues| clues.contains(Clues::OMP), ..Recognition::BY_CLUES },
    reading: Reading {
        has_own_kinds: true,
        demands: Demands { needs_boundary: false, ..Demands::OF_PI },
        message_fields: &["shortSummary", "tokensAfter", "method", "attribution"],
        steps: Steps { respell: Some(respell), inline: Some(inline_blobs), filter: Some(filter), ..Steps::NONE },
        ..Reading::AS_PI
    },
    editing: Editing { has_context_edits: false, in_pi: InPi::NeverOpened, ..Editing::AS_PI },
};

/// The type of a block of encrypted thinking.
pub(super) const REDACTED_THINKING: &str = "redactedThinking";
/// How many folders above a session its `blobs` are looked for.
const BLOB_SEARCH_DEPTH: usize = 5;

/// How a project's path is shortened for the name of its session folder, by a dialect that does not name it as Pi does.
///
/// oh-my-pi puts a mark in the place of the home folder or the temporary folder. `None` for a project in neither.
pub(crate) fn shortened_cwd(cwd: &Path, home: &Path, temp: &Path) -> Option<String> {
    for (base, mark) in [(home, "-"), (temp, "-tmp-")] {
        if let Ok(rest) = cwd.strip_prefix(base) {
            return Some(format!("{mark}{}", rest.to_string_lossy()));
        }
    }
    None
}

fn respell(entry: &mut Entry, _: RowId, _: &Links) {
    let fields = entry.json_mut();
    match json::text(&fields["type"]) {
        "model_change" => respell_model_change(fields),
        "thinking_level_change" if fields["thinkingLevel"].is_null() => fields["thinkingLevel"] = "off".into(),
        "title_change" => {
            fields["type"] = "session_info".into();
            rename(fields, &["title"], "name");
        }
        "model_usage" => {
            fields["type"] = "usage".into();
            rename(fields, &["purpose"], "kind");
        }
        _ => {}
    }
}

fn respell_model_change(fields: &mut Value) {
    // oh-my-pi has a model for each of several roles. The conversation is only with that of the default role.
    if fields["role"].as_str().is_some_and(|role| role != "default") {
        fields["type"] = "role_model_change".into();
    } else if let Some(Value::String(name)) = json::remove(fields, "model") {
        let (provider, id) = name.split_once('/').unwrap_or(("", &name));
        fields["provider"] = provider.into();
        fields["modelId"] = id.into();
    }
}

/// Leaves out failed replies with their results, calls that have no result, and oh-my-pi's notes to itself.
fn filter(messages: &mut Vec<PlacedMessage>) {
    let mut answered = HashSet::default();
    for (_, message) in messages.iter() {
        if let Some(id) = message.json()["toolCallId"].as_str() {
            answered.insert(id.to_owned());
        }
    }
    // The ids in the replies that have been left out since the last one that was kept.
    let mut dropped_ids = HashSet::default();
    let mut remaining = std::mem::take(messages).into_iter().peekable();
    while let Some((place, mut message)) = remaining.next() {
        let next = remaining.peek().map(|(_, next)| next);
        let is_kept = match message.role() {
            Role::Assistant if is_dropped_reply(&message, next) => {
                dropped_ids.extend(message.blocks().map(|block| block.json()["id"].to_string()));
                false
            }
            Role::Assistant => {
                dropped_ids.clear();
                let had_blocks = message.blocks().next().is_some();
                drop_unanswered_calls(&mut message, &answered);
                !had_blocks || message.blocks().next().is_some()
            }
            Role::ToolResult => !dropped_ids.contains(&message.json()["toolCallId"].to_string()),
            _ => !matches!(message.custom_type(), "prewalk-plan" | "vibe-mode-context"),
        };
        if is_kept {
            messages.push((place, message));
        }
    }
}

fn is_dropped_reply(reply: &Message, next: Option<&Message>) -> bool {
    // A reply that the user interrupted while it was thinking is kept, and the next message says so.
    let is_excused = next.is_some_and(|next| next.custom_type() == "interrupted-thinking");
    let was_retried = json::is_truthy(&reply.json()["retryRecovery"]);
    (reply.has_failed() && !is_excused) || was_retried
}

/// A reply that loses a call also loses its signed reasoning, which no longer fits it.
fn drop_unanswered_calls(reply: &mut Message, answered: &HashSet<String>) {
    let is_unanswered = |block: &Block| block.as_call().is_some_and(|call| !answered.contains(call.id()));
    if !reply.blocks().any(is_unanswered) {
        return;
    }
    reply.retain_blocks(|block| !is_unanswered(block) && block.type_name() != REDACTED_THINKING);
    for block in reply.blocks_mut() {
        block.remove_signature(Signature::Thinking);
    }
}

pub(super) fn is_blob_reference(data: &str) -> bool {
    blob_name(data).is_some()
}

fn blob_name(data: &str) -> Option<&str> {
    let hash = data.strip_prefix("blob:sha256:")?;
    let is_hash = hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash.then_some(hash)
}

/// A blob that cannot be found stays a reference, as it does for oh-my-pi.
fn inline_blobs(entry: &mut Entry, lines: &Lines) {
    json::visit_strings(entry.json_mut(), &mut |spot, text| match spot {
        Spot::Field("data" | "result") => Some(BASE64_STANDARD.encode(read_blob(text, lines)?)),
        Spot::Field("image_url") => Some(json::decode(&read_blob(text, lines)?).into_owned()),
        _ => None,
    });
}

/// `blobs` lies beside `sessions` in the agent folder, which is some way above the file or else in the home folder.
fn read_blob(reference: &str, lines: &Lines) -> Option<Vec<u8>> {
    let name = blob_name(reference)?;
    let session = std::path::absolute(&lines.source.path).ok()?;
    let mut folders_above = session.ancestors().skip(1).take(BLOB_SEARCH_DEPTH);
    let blob = match folders_above.find_map(|folder| blob_in(folder, name)) {
        Some(blob) => blob,
        None => blob_in(&home_folder()?.join(".omp/agent"), name)?,
    };
    std::fs::read(blob).ok()
}

fn blob_in(agent_folder: &Path, name: &str) -> Option<PathBuf> {
    let blob = agent_folder.join("blobs").join(name);
    // A symbolic link could lead to any file of the user's, which would then be shown or sent as an image.
    blob.symlink_metadata().ok()?.is_file().then_some(blob)
}
