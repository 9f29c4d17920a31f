//! The chunks of a stream from Google Gemini.

use serde_json::{Value, json};

use crate::json::{self, text};
use crate::message::json_view;
use crate::provider::content::is_blank;
use crate::provider::draft::{Draft, ProviderStop, StopMeaning, StreamedKind};
use crate::provider::usage::ReportedTokens;

pub(super) fn recognises(answer: &Value) -> bool {
    answer["candidates"].is_array() || answer["promptFeedback"].is_object()
}

json_view! {
    /// One event of the stream.
    GeminiChunk
}

impl GeminiChunk {
    fn candidate(&self) -> &Value {
        &self.0["candidates"][0]
    }

    fn parts(&self) -> impl Iterator<Item = &GeminiPart> {
        json::items(&self.candidate()["content"]["parts"]).iter().map(GeminiPart::of)
    }

    /// Why the model stopped, or why the prompt never reached it.
    fn stop_reason(&self) -> Option<&str> {
        self.candidate()["finishReason"].as_str().or(self.0["promptFeedback"]["blockReason"].as_str())
    }

    fn response_id(&self) -> &Value {
        &self.0["responseId"]
    }

    fn tokens(&self) -> Option<ReportedTokens> {
        let usage = self.0.get("usageMetadata")?;
        let answer = usage["candidatesTokenCount"].as_u64().unwrap_or_default();
        let reasoning = usage["thoughtsTokenCount"].as_u64();
        Some(ReportedTokens {
            prompt: usage["promptTokenCount"].as_u64(),
            output: Some(answer.saturating_add(reasoning.unwrap_or_default())),
            cache_read: usage["cachedContentTokenCount"].as_u64(),
            reasoning,
            ..ReportedTokens::default()
        })
    }
}

json_view! {
    /// A piece of text or of thinking, or a whole call.
    GeminiPart
}

impl GeminiPart {
    fn kind(&self) -> StreamedKind {
        if self.call().is_object() {
            StreamedKind::Call
        } else if self.0["thought"] == true {
            StreamedKind::Thinking
        } else {
            StreamedKind::Text
        }
    }

    fn text(&self) -> &str {
        text(&self.0["text"])
    }

    fn signature(&self) -> Option<&str> {
        self.0["thoughtSignature"].as_str().filter(|signature| !is_blank(signature))
    }

    fn call(&self) -> &Value {
        &self.0["functionCall"]
    }

    fn call_id(&self) -> &str {
        text(&self.call()["id"])
    }

    fn tool_name(&self) -> &str {
        text(&self.call()["name"])
    }

    fn arguments(&self) -> Value {
        let arguments = &self.call()["args"];
        if arguments.is_object() { arguments.clone() } else { json!({}) }
    }
}

pub(super) fn take_event(draft: &mut Draft, event: &Value) {
    let chunk = GeminiChunk::of(event);
    for part in chunk.parts() {
        take_part(draft, part);
    }
    if let Some(tokens) = chunk.tokens() {
        draft.usage.update(tokens);
    }
    if let Some(reason) = chunk.stop_reason() {
        draft.stop = Some(stop_for(reason));
        draft.response_id = chunk.response_id().clone();
        draft.is_whole = true;
    }
}

/// Each call is a block of its own. Text and thinking go on in the last block, if that is of their kind.
fn take_part(draft: &mut Draft, part: &GeminiPart) {
    let kind = part.kind();
    let label;
    if kind == StreamedKind::Call {
        label = draft.unused_label();
        let call = draft.block(&label, kind);
        call.call_id = part.call_id().to_owned();
        call.tool_name = part.tool_name().to_owned();
        call.set_arguments(part.arguments());
    } else {
        label = draft.label_of_last(kind).unwrap_or_else(|| draft.unused_label());
        draft.append(&label, kind, part.text());
    }
    if let Some(signature) = part.signature() {
        draft.block(&label, kind).signature = Some(signature.into());
    }
}

fn stop_for(reason: &str) -> ProviderStop {
    let meaning = match reason {
        "STOP" => StopMeaning::Complete,
        "MAX_TOKENS" | "CONTINUATION" => StopMeaning::Truncated,
        _ => StopMeaning::Failed,
    };
    ProviderStop { reason: reason.to_owned(), meaning }
}
