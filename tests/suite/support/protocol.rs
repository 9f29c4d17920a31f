//! The four protocols, and the stream of events in which a server sends a reply on each.

use serde_json::{Value, json};

pub const ANTHROPIC: &str = "anthropic-messages";
pub const COMPLETIONS: &str = "openai-completions";
pub const RESPONSES: &str = "openai-responses";
pub const GOOGLE: &str = "google-generative-ai";
pub const APIS: [&str; 4] = [ANTHROPIC, COMPLETIONS, RESPONSES, GOOGLE];

/// The signature that the server puts on whatever its protocol signs.
const SIGNATURE: &str = "c2ln";

/// The whole stream for a reply that is given as Pi's blocks.
///
/// Each reply has 100 input tokens, 30 more from the cache, and 20 output tokens.
pub fn stream(api: &str, blocks: &[Value]) -> String {
    let events = match api {
        ANTHROPIC => anthropic_events(blocks),
        COMPLETIONS => completions_events(blocks),
        RESPONSES => responses_events(blocks),
        GOOGLE => google_events(blocks),
        _ => panic!("{api} is not a protocol"),
    };
    let mut stream = String::new();
    for event in &events {
        if api == ANTHROPIC {
            stream += &format!("event: {}\r\n", type_of(event));
        }
        stream += &format!("data: {event}\r\n\r\n");
    }
    if api == COMPLETIONS {
        stream += "data: [DONE]\r\n\r\n";
    }
    stream
}

fn type_of(value: &Value) -> &str {
    value["type"].as_str().unwrap()
}

fn has_call(blocks: &[Value]) -> bool {
    blocks.iter().any(|block| type_of(block) == "toolCall")
}

/// The part of a block that is streamed: its text, its thinking, or its arguments as JSON.
fn payload(block: &Value) -> String {
    match block[type_of(block)].as_str() {
        Some(text) => text.to_owned(),
        None => block["arguments"].to_string(),
    }
}

/// The payload in two deltas, so that the client has to join them.
fn halves(block: &Value) -> [String; 2] {
    let payload = payload(block);
    let middle = payload.chars().count() / 2;
    [payload.chars().take(middle).collect(), payload.chars().skip(middle).collect()]
}

fn anthropic_events(blocks: &[Value]) -> Vec<Value> {
    let usage = json!({ "input_tokens": 100, "cache_read_input_tokens": 30, "output_tokens": 1 });
    let mut events = vec![json!({ "type": "message_start", "message": { "id": "msg_1", "usage": usage } })];
    for (index, block) in blocks.iter().enumerate() {
        let start = match type_of(block) {
            "toolCall" => json!({ "type": "tool_use", "id": block["id"], "name": block["name"], "input": {} }),
            kind => json!({ "type": kind, kind: "" }),
        };
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
        for delta in anthropic_deltas(block) {
            events.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        }
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let reason = if has_call(blocks) { "tool_use" } else { "end_turn" };
    let usage = json!({ "output_tokens": 20 });
    events.push(json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage }));
    events.push(json!({ "type": "message_stop" }));
    events
}

fn anthropic_deltas(block: &Value) -> Vec<Value> {
    let mut deltas = Vec::new();
    for half in halves(block) {
        deltas.push(match type_of(block) {
            "toolCall" => json!({ "type": "input_json_delta", "partial_json": half }),
            "thinking" => json!({ "type": "thinking_delta", "thinking": half }),
            _ => json!({ "type": "text_delta", "text": half }),
        });
    }
    if type_of(block) == "thinking" {
        deltas.push(json!({ "type": "signature_delta", "signature": SIGNATURE }));
    }
    deltas
}

fn completions_events(blocks: &[Value]) -> Vec<Value> {
    let mut events = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        for delta in completions_deltas(index, block) {
            events.push(json!({ "choices": [{ "delta": delta, "finish_reason": null }] }));
        }
    }
    let reason = if has_call(blocks) { "tool_calls" } else { "stop" };
    events.push(json!({ "choices": [{ "delta": {}, "finish_reason": reason }] }));
    let cached = json!({ "cached_tokens": 30 });
    let usage = json!({ "prompt_tokens": 130, "completion_tokens": 20, "prompt_tokens_details": cached });
    events.push(json!({ "choices": [], "usage": usage }));
    events
}

fn completions_deltas(index: usize, block: &Value) -> [Value; 2] {
    match type_of(block) {
        "text" => halves(block).map(|half| json!({ "content": half })),
        "thinking" => halves(block).map(|half| json!({ "reasoning_content": half })),
        _ => {
            // Only the first delta of a call has its id and its name.
            let [first, second] = halves(block);
            let function = json!({ "name": block["name"], "arguments": first });
            [
                json!({ "tool_calls": [{ "index": index, "id": block["id"], "function": function }] }),
                json!({ "tool_calls": [{ "index": index, "function": { "arguments": second } }] }),
            ]
        }
    }
}

fn responses_events(blocks: &[Value]) -> Vec<Value> {
    let mut events = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        let item = responses_item(index, block);
        let delta_type = match type_of(block) {
            "text" => "response.output_text.delta",
            "thinking" => "response.reasoning_summary_text.delta",
            _ => "response.function_call_arguments.delta",
        };
        events.push(json!({ "type": "response.output_item.added", "output_index": index, "item": item }));
        for half in halves(block) {
            events.push(json!({ "type": delta_type, "output_index": index, "delta": half }));
        }
        events.push(json!({ "type": "response.output_item.done", "output_index": index, "item": item }));
    }
    let usage = json!({ "input_tokens": 130, "output_tokens": 20, "input_tokens_details": { "cached_tokens": 30 } });
    events.push(json!({ "type": "response.completed", "response": { "status": "completed", "usage": usage } }));
    events
}

fn responses_item(index: usize, block: &Value) -> Value {
    let payload = payload(block);
    match type_of(block) {
        "text" => json!({ "type": "message", "id": "msg_1", "content": [{ "type": "output_text", "text": payload }] }),
        "thinking" => json!({ "type": "reasoning", "id": "rs_1", "summary": [{ "text": payload }] }),
        _ => json!({
            "type": "function_call",
            "id": format!("fc_{index}"),
            "call_id": block["id"],
            "name": block["name"],
            "arguments": payload,
        }),
    }
}

fn google_events(blocks: &[Value]) -> Vec<Value> {
    let mut events = Vec::new();
    for part in blocks.iter().flat_map(google_parts) {
        events.push(json!({ "candidates": [{ "content": { "role": "model", "parts": [part] } }] }));
    }
    let usage = json!({
        "promptTokenCount": 130,
        "cachedContentTokenCount": 30,
        "candidatesTokenCount": 15,
        "thoughtsTokenCount": 5,
    });
    events.push(json!({ "candidates": [{ "finishReason": "STOP" }], "usageMetadata": usage }));
    events
}

fn google_parts(block: &Value) -> Vec<Value> {
    if type_of(block) == "toolCall" {
        let call = json!({ "name": block["name"], "args": block["arguments"] });
        return vec![json!({ "functionCall": call, "thoughtSignature": SIGNATURE })];
    }
    let is_thought = type_of(block) == "thinking";
    halves(block).map(|half| json!({ "text": half, "thought": is_thought })).into()
}
