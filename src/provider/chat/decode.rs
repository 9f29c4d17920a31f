//! The chunks of a stream in Chat Completions.

use serde_json::{Value, json};

use crate::json::{self, text};
use crate::message::{Signature, json_view};
use crate::provider::content::is_blank;
use crate::provider::draft::{Draft, ProviderStop, StopMeaning, StreamedKind, append_text};
use crate::provider::usage::ReportedTokens;

/// A reply has at most one block of text and one of thinking, so these need no label.
const NO_LABEL: &str = "";

pub(super) fn recognises(answer: &Value) -> bool {
    answer["choices"].is_array()
}

/// One event of the stream.
struct ChatChunk<'a> {
    id: &'a Value,
    delta: &'a ChatDelta,
    usage: Option<&'a ChatUsage>,
    finish_reason: Option<&'a str>,
    is_end_mark: bool,
}

impl<'a> ChatChunk<'a> {
    fn read(chunk: &'a Value) -> Self {
        let choice = &chunk["choices"][0];
        let usage = [&chunk["usage"], &choice["usage"]].into_iter().find(|usage| usage.is_object());
        ChatChunk {
            id: &chunk["id"],
            delta: ChatDelta::of(&choice["delta"]),
            usage: usage.map(ChatUsage::of),
            finish_reason: choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()),
            is_end_mark: chunk["done"] == true,
        }
    }
}

json_view! {
    /// What a chunk adds to the reply.
    ChatDelta
}

impl ChatDelta {
    fn content(&self) -> &str {
        text(&self.0["content"])
    }

    fn refusal(&self) -> &str {
        text(&self.0["refusal"])
    }

    /// The first field that holds thinking, and its text.
    fn reasoning(&self) -> Option<(&'static str, &str)> {
        let mut fields = Signature::REASONING_FIELDS.into_iter().map(|field| (field, text(&self.0[field])));
        fields.find(|(_, thinking)| !thinking.is_empty())
    }

    fn reasoning_details(&self) -> impl Iterator<Item = &Value> {
        json::items(&self.0["reasoning_details"]).iter().filter(|detail| detail.is_object())
    }

    fn call_pieces(&self) -> impl Iterator<Item = CallPiece<'_>> {
        json::items(&self.0["tool_calls"]).iter().map(CallPiece::read)
    }
}

/// A piece of a call. Any of its strings may be empty.
struct CallPiece<'a> {
    index: &'a Value,
    id: &'a str,
    name: &'a str,
    arguments: &'a str,
}

impl<'a> CallPiece<'a> {
    fn read(piece: &'a Value) -> Self {
        let function = &piece["function"];
        CallPiece {
            index: &piece["index"],
            id: text(&piece["id"]),
            name: text(&function["name"]),
            arguments: text(&function["arguments"]),
        }
    }
}

json_view! {
    /// What a request used.
    ChatUsage
}

impl ChatUsage {
    fn tokens(&self) -> ReportedTokens {
        let usage = &self.0;
        let details = &usage["prompt_tokens_details"];
        let spellings_of_cached =
            [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
        ReportedTokens {
            prompt: usage["prompt_tokens"].as_u64(),
            output: usage["completion_tokens"].as_u64(),
            cache_read: spellings_of_cached.into_iter().find_map(Value::as_u64),
            cache_write: details["cache_write_tokens"].as_u64(),
            reasoning: usage["completion_tokens_details"]["reasoning_tokens"].as_u64(),
            ..ReportedTokens::default()
        }
    }

    /// US dollars, from OpenRouter. If the user brought their own key for the real provider, it is not the whole cost.
    fn charged(&self) -> Option<f64> {
        if self.0["is_byok"] == false { self.0["cost"].as_f64() } else { None }
    }
}

pub(super) fn take_event(draft: &mut Draft, event: &Value) {
    let chunk = ChatChunk::read(event);
    if draft.response_id.is_null() {
        draft.response_id = chunk.id.clone();
    }
    take_thinking(draft, chunk.delta);
    draft.append(NO_LABEL, StreamedKind::Text, chunk.delta.content());
    draft.append(NO_LABEL, StreamedKind::Text, chunk.delta.refusal());
    for piece in chunk.delta.call_pieces() {
        take_call_piece(draft, &piece);
    }
    if let Some(usage) = chunk.usage {
        draft.usage.update(usage.tokens());
        draft.usage.charged = usage.charged();
    }
    if let Some(reason) = chunk.finish_reason {
        draft.stop = Some(stop_for(reason));
    }
    // Usage may follow the reason, so the reply is not whole until it or the end mark has come.
    draft.is_whole = draft.stop.is_some() && (chunk.is_end_mark || draft.usage.has_output());
}

fn take_thinking(draft: &mut Draft, delta: &ChatDelta) {
    if let Some((field, thinking)) = delta.reasoning() {
        draft.append(NO_LABEL, StreamedKind::Thinking, thinking);
        // The field's name serves as the signature, so that the thinking can go back in the same field.
        let block = draft.block(NO_LABEL, StreamedKind::Thinking);
        if block.signature.is_none() {
            block.signature = Some(field.into());
        }
    }
    for piece in delta.reasoning_details() {
        let block = draft.block(NO_LABEL, StreamedKind::Thinking);
        match &mut block.signature {
            Some(Value::Array(details)) => add_detail(details, piece),
            other => *other = Some(json!([piece])),
        }
    }
}

/// Details arrive in pieces, and go back as a list in which each is whole.
fn add_detail(details: &mut Vec<Value>, piece: &Value) {
    let Some(last) = details.last_mut().filter(|last| continues_detail(last, piece)) else {
        details.push(piece.clone());
        return;
    };
    for field in ["text", "summary", "signature"] {
        if let Some(more) = piece[field].as_str() {
            append_text(&mut last[field], more);
        }
    }
}

/// A piece with encrypted `data` is always a whole detail.
fn continues_detail(detail: &Value, piece: &Value) -> bool {
    detail["type"] == piece["type"] && detail["index"] == piece["index"] && piece["data"].is_null()
}

fn take_call_piece(draft: &mut Draft, piece: &CallPiece) {
    let label = if !piece.index.is_null() {
        piece.index.to_string()
    } else if !piece.id.is_empty() {
        piece.id.to_owned()
    } else {
        draft.label_of_last(StreamedKind::Call).unwrap_or_default()
    };
    // Some servers give every call the same index.
    let known_id = &draft.block(&label, StreamedKind::Call).call_id;
    let has_other_id = !piece.id.is_empty() && !known_id.is_empty() && piece.id != known_id;
    if has_other_id && !is_blank(piece.name) {
        draft.free_label(&label);
    }

    let call = draft.block(&label, StreamedKind::Call);
    if call.call_id.is_empty() {
        call.call_id = piece.id.to_owned();
    }
    if call.tool_name.is_empty() {
        call.tool_name = piece.name.to_owned();
    }
    draft.append(&label, StreamedKind::Call, piece.arguments);
}

fn stop_for(reason: &str) -> ProviderStop {
    let meaning = match reason {
        "stop" | "end" | "tool_calls" | "function_call" => StopMeaning::Complete,
        "length" => StopMeaning::Truncated,
        _ => StopMeaning::Failed,
    };
    ProviderStop { reason: reason.to_owned(), meaning }
}
