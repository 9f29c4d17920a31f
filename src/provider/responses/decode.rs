//! The events of a stream in OpenAI Responses.

use serde_json::{Value, json};

use crate::json::{self, text};
use crate::message::json_view;
use crate::provider::content::is_blank;
use crate::provider::draft::{Draft, DraftBlock, ProviderStop, StopMeaning, StreamedKind};
use crate::provider::usage::ReportedTokens;

pub(super) fn recognises(answer: &Value) -> bool {
    text(&answer["type"]).starts_with("response.") || answer["object"] == "response"
}

pub(super) fn error_in(event: &Value) -> Option<Value> {
    if event["type"] == "response.failed" { Some(json!({ "error": event["response"]["error"] })) } else { None }
}

#[derive(Clone, Copy, PartialEq)]
enum ResponsesEventKind {
    ItemAdded,
    /// More text, thinking or arguments.
    More(StreamedKind),
    ItemDone,
    Completed,
    Incomplete,
    Other,
}

json_view! {
    /// One event of the stream.
    ResponsesEvent
}

impl ResponsesEvent {
    fn kind(&self) -> ResponsesEventKind {
        use ResponsesEventKind::{Completed, Incomplete, ItemAdded, ItemDone, More, Other};
        match text(&self.0["type"]) {
            "response.output_item.added" => ItemAdded,
            "response.output_text.delta" | "response.refusal.delta" => More(StreamedKind::Text),
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => More(StreamedKind::Thinking),
            "response.function_call_arguments.delta" => More(StreamedKind::Call),
            "response.output_item.done" => ItemDone,
            "response.completed" => Completed,
            "response.incomplete" => Incomplete,
            _ => Other,
        }
    }

    /// The place in the reply of the item that the event is about.
    fn item_index(&self) -> Option<&Value> {
        Some(&self.0["output_index"]).filter(|index| !index.is_null())
    }

    fn item(&self) -> &OutputItem {
        OutputItem::of(&self.0["item"])
    }

    /// Either id of the call that the event is about.
    fn id_of_call(&self) -> &str {
        text(self.0["item"].get("call_id").unwrap_or(&self.0["item_id"]))
    }

    fn delta(&self) -> &str {
        text(&self.0["delta"])
    }

    fn response(&self) -> &EndedResponse {
        EndedResponse::of(&self.0["response"])
    }
}

json_view! {
    /// One item of a reply, which becomes one block.
    OutputItem
}

impl OutputItem {
    fn kind(&self) -> Option<StreamedKind> {
        match text(&self.0["type"]) {
            "message" => Some(StreamedKind::Text),
            "reasoning" => Some(StreamedKind::Thinking),
            "function_call" => Some(StreamedKind::Call),
            _ => None,
        }
    }

    /// A call's id and the item's, as Pi stores them.
    fn joined_ids(&self) -> String {
        let ids: Vec<&str> = [&self.0["call_id"], &self.0["id"]].into_iter().filter_map(Value::as_str).collect();
        ids.join("|")
    }

    fn tool_name(&self) -> &str {
        text(&self.0["name"])
    }

    fn arguments(&self) -> Option<&str> {
        self.0["arguments"].as_str().filter(|arguments| !is_blank(arguments))
    }

    fn text(&self) -> Option<String> {
        join_parts(&self.0["content"], "")
    }

    /// What Pi keeps beside a text, to send it back as the same item.
    fn text_signature(&self) -> String {
        let mut signature = json!({ "v": 1, "id": text(&self.0["id"]) });
        if let Some(phase) = self.0["phase"].as_str() {
            signature["phase"] = phase.into();
        }
        json::to_string(&signature)
    }

    fn thinking(&self) -> Option<String> {
        join_parts(&self.0["summary"], "\n\n").or_else(|| join_parts(&self.0["content"], "\n\n"))
    }
}

/// The texts of a list of parts. `None` if that gives nothing.
fn join_parts(parts: &Value, separator: &str) -> Option<String> {
    let texts: Vec<&str> =
        json::items(parts).iter().filter_map(|part| part["text"].as_str().or(part["refusal"].as_str())).collect();
    Some(texts.join(separator)).filter(|joined| !joined.is_empty())
}

json_view! {
    /// What the last event says about the whole reply.
    EndedResponse
}

impl EndedResponse {
    fn id(&self) -> &Value {
        &self.0["id"]
    }

    fn stop_reason(&self) -> Option<&str> {
        self.0["incomplete_details"]["reason"].as_str().or(self.0["status"].as_str())
    }

    fn tokens(&self) -> ReportedTokens {
        let usage = &self.0["usage"];
        ReportedTokens {
            prompt: usage["input_tokens"].as_u64(),
            output: usage["output_tokens"].as_u64(),
            cache_read: usage["input_tokens_details"]["cached_tokens"].as_u64(),
            cache_write: usage["input_tokens_details"]["cache_write_tokens"].as_u64(),
            reasoning: usage["output_tokens_details"]["reasoning_tokens"].as_u64(),
            ..ReportedTokens::default()
        }
    }
}

pub(super) fn take_event(draft: &mut Draft, event: &Value) {
    let event = ResponsesEvent::of(event);
    match event.kind() {
        ResponsesEventKind::More(kind) => {
            let label = label_for(draft, event, kind);
            draft.append(&label, kind, event.delta());
        }
        ResponsesEventKind::ItemAdded | ResponsesEventKind::ItemDone => take_item(draft, event),
        ResponsesEventKind::Completed => take_end(draft, event.response(), "completed"),
        ResponsesEventKind::Incomplete => take_end(draft, event.response(), "incomplete"),
        ResponsesEventKind::Other => {}
    }
}

/// The label of the block that an event is about.
fn label_for(draft: &Draft, event: &ResponsesEvent, kind: StreamedKind) -> String {
    if let Some(index) = event.item_index() {
        return index.to_string();
    }
    // llama.cpp numbers no item, and sends one at a time.
    if event.kind() == ResponsesEventKind::ItemAdded {
        return draft.unused_label();
    }
    if kind == StreamedKind::Call
        && let Some(label) = draft.label_of_call(event.id_of_call())
    {
        return label;
    }
    draft.label_of_newest(kind).unwrap_or_else(|| draft.unused_label())
}

fn take_item(draft: &mut Draft, event: &ResponsesEvent) {
    let item = event.item();
    let Some(kind) = item.kind() else { return };
    let label = label_for(draft, event, kind);
    let block = draft.block(&label, kind);
    if kind == StreamedKind::Call {
        block.call_id = item.joined_ids();
        block.tool_name = item.tool_name().to_owned();
    }
    if event.kind() == ResponsesEventKind::ItemDone {
        complete_block(block, kind, item);
    }
}

/// A finished item overrides the pieces that it came in.
fn complete_block(block: &mut DraftBlock, kind: StreamedKind, item: &OutputItem) {
    let whole_text = match kind {
        StreamedKind::Text => item.text(),
        StreamedKind::Thinking => item.thinking(),
        StreamedKind::Call => item.arguments().map(str::to_owned),
    };
    if let Some(whole_text) = whole_text {
        block.text = whole_text;
    }
    block.signature = match kind {
        StreamedKind::Text => Some(item.text_signature().into()),
        StreamedKind::Thinking => Some(json::to_string(item).into()),
        StreamedKind::Call => None,
    };
}

/// `implied_reason` is for a response that gives none.
fn take_end(draft: &mut Draft, response: &EndedResponse, implied_reason: &str) {
    let reason = response.stop_reason().unwrap_or(implied_reason);
    let meaning = match reason {
        "completed" => StopMeaning::Complete,
        "max_output_tokens" => StopMeaning::Truncated,
        _ => StopMeaning::Failed,
    };
    draft.usage.update(response.tokens());
    draft.stop = Some(ProviderStop { reason: reason.to_owned(), meaning });
    draft.response_id = response.id().clone();
    draft.is_whole = true;
}
