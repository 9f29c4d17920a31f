//! A strict model server on loopback, for all four protocols.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use super::strict;

pub const APIS: [&str; 4] = ["anthropic-messages", "openai-completions", "openai-responses", "google-generative-ai"];

#[derive(Clone)]
pub struct Seen {
    /// From 0.
    pub number: usize,
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
}

pub enum Answer {
    /// Pi's blocks, streamed in the protocol that was asked for.
    Reply(Vec<Value>),
    /// The same, with the connection closed after this share of the stream.
    Cut(Vec<Value>, f64),
    /// A status, header lines and a body.
    Raw(u16, &'static str, String),
    /// The start of a stream, then nothing.
    Silence,
}

pub struct Mock {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

type Script = dyn Fn(&Seen) -> Answer + Send + Sync;

impl Mock {
    pub fn start(script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Mock {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Mock { url: format!("http://{}", listener.local_addr().unwrap()), seen: Arc::default() };
        let (seen, script) = (mock.seen.clone(), Arc::new(script));
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let (seen, script) = (seen.clone(), script.clone());
                std::thread::spawn(move || serve(connection, &seen, &*script));
            }
        });
        mock
    }

    pub fn saying(words: &'static str) -> Mock {
        Mock::start(move |_| Answer::Reply(vec![json!({ "type": "text", "text": words })]))
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

/// The path, headers and body of the next request on a connection.
pub fn read_request(reader: &mut BufReader<TcpStream>) -> Option<(String, HashMap<String, String>, Vec<u8>)> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        reader.read_until(b'\n', &mut head).ok().filter(|&read| read > 0)?;
    }
    let mut fields = [httparse::EMPTY_HEADER; 32];
    let mut request = httparse::Request::new(&mut fields);
    request.parse(&head).ok()?;
    let field =
        |field: &httparse::Header| (field.name.to_lowercase(), String::from_utf8_lossy(field.value).into_owned());
    let headers: HashMap<String, String> = request.headers.iter().map(field).collect();
    let mut body = vec![0; headers.get("content-length")?.parse().ok()?];
    reader.read_exact(&mut body).ok()?;
    Some((request.path?.to_owned(), headers, body))
}

fn serve(connection: TcpStream, log: &Mutex<Vec<Seen>>, script: &Script) -> Option<()> {
    connection.set_nodelay(true).ok()?;
    let mut reader = BufReader::new(connection);
    let (path, headers, body) = read_request(&mut reader)?;
    let mut seen = Seen { number: 0, path, headers, body: serde_json::from_slice(&body).unwrap_or_default() };
    log.lock().map(|mut log| (seen.number = log.len(), log.push(seen.clone()))).ok()?;
    let ends = ["/v1/messages", "/v1/chat/completions", "/v1/responses", ":streamGenerateContent?alt=sse"];
    let api = ends
        .iter()
        .position(|end| seen.path.trim_end_matches("?beta=true").ends_with(end) && !seen.path.contains("/v1/v1"))
        .map(|at| APIS[at]);
    let refusal = |status, why: &str| Answer::Raw(status, "", json!({ "error": { "message": why } }).to_string());
    let answer = match api.map(|api| strict::judge(api, &seen.body)) {
        None => refusal(404, "no such path"),
        Some(_) if seen.body.is_null() => refusal(400, "not JSON"),
        Some(Err(why)) => refusal(400, &why),
        Some(Ok(())) => script(&seen),
    };
    let mut out = reader.into_inner();
    let (status, fields, body, share) = match answer {
        Answer::Reply(blocks) => (200, "", stream(api?, &blocks), 1.0),
        Answer::Cut(blocks, share) => (200, "", stream(api?, &blocks), share),
        Answer::Raw(status, fields, body) => (status, fields, body, 1.0),
        Answer::Silence => (200, "", ": waiting\n\n".to_owned(), f64::NAN),
    };
    write!(out, "HTTP/1.1 {status} X\r\nconnection: close\r\n{fields}\r\n").ok()?;
    let mut random = fastrand::Rng::with_seed(seen.number as u64);
    let mut rest = &body.as_bytes()[..(body.len() as f64 * share.min(1.0)) as usize];
    while let Some(piece) =
        rest.split_off(..random.usize(1..40.max(body.len() / 100)).min(rest.len())).filter(|piece| !piece.is_empty())
    {
        out.write_all(piece).ok()?;
        std::thread::sleep(Duration::from_micros(20));
    }
    if share.is_nan() {
        drop(out.read(&mut [0]));
    }
    Some(())
}

/// A whole stream. Each reply has 100 input tokens, 30 more from the cache, and 20 output tokens.
pub fn stream(api: &str, blocks: &[Value]) -> String {
    let has_call = blocks.iter().any(|block| block["type"] == "toolCall");
    let mut events = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        let kind = block["type"].as_str().unwrap();
        let whole = block[kind].as_str().map_or_else(|| block["arguments"].to_string(), str::to_owned);
        let (first, second) =
            whole.split_at(whole.char_indices().nth(whole.chars().count() / 2).map_or(0, |(at, _)| at));
        let encode = [anthropic, chat, responses, google][APIS.iter().position(|&name| name == api).unwrap()];
        events.extend(encode(index, kind, block, [first, second]));
    }
    match api {
        "anthropic-messages" => {
            let usage = json!({ "input_tokens": 100, "cache_read_input_tokens": 30, "output_tokens": 1 });
            events.insert(0, json!({ "type": "message_start", "message": { "id": "msg_1", "usage": usage } }));
            let reason = if has_call { "tool_use" } else { "end_turn" };
            events.push(json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": { "output_tokens": 20 } }));
            events.push(json!({ "type": "message_stop" }));
        }
        "openai-completions" => {
            events.push(
                json!({ "choices": [{ "delta": {}, "finish_reason": if has_call { "tool_calls" } else { "stop" } }] }),
            );
            let usage = json!({ "prompt_tokens": 130, "completion_tokens": 20, "prompt_tokens_details": { "cached_tokens": 30 } });
            events.extend([json!({ "choices": [], "usage": usage }), "[DONE]".into()]);
        }
        "openai-responses" => {
            let usage =
                json!({ "input_tokens": 130, "output_tokens": 20, "input_tokens_details": { "cached_tokens": 30 } });
            events.push(json!({ "type": "response.completed", "response": { "status": "completed", "usage": usage } }));
        }
        _ => {
            let usage = json!({ "promptTokenCount": 130, "cachedContentTokenCount": 30, "candidatesTokenCount": 15, "thoughtsTokenCount": 5 });
            events.push(json!({ "candidates": [{ "finishReason": "STOP" }], "usageMetadata": usage }));
        }
    }
    let mut stream = String::new();
    for event in &events {
        if api == "anthropic-messages" {
            stream += &format!("event: {}\r\n", event["type"].as_str().unwrap());
        }
        stream += &format!("data: {}\r\n\r\n", event.as_str().map_or_else(|| event.to_string(), str::to_owned));
    }
    stream
}

fn anthropic(index: usize, kind: &str, block: &Value, halves: [&str; 2]) -> Vec<Value> {
    let (start, delta, field) = match kind {
        "toolCall" => (
            json!({ "type": "tool_use", "id": block["id"], "name": block["name"], "input": {} }),
            "input_json_delta",
            "partial_json",
        ),
        "thinking" => (json!({ "type": kind, kind: "" }), "thinking_delta", kind),
        _ => (json!({ "type": kind, kind: "" }), "text_delta", kind),
    };
    let signature = (kind == "thinking").then(|| json!({ "type": "signature_delta", "signature": "c2ln" }));
    let deltas = halves.map(|half| json!({ "type": delta, field: half })).into_iter().chain(signature);
    let deltas = deltas.map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta }));
    [json!({ "type": "content_block_start", "index": index, "content_block": start })]
        .into_iter()
        .chain(deltas)
        .chain([json!({ "type": "content_block_stop", "index": index })])
        .collect()
}

fn chat(index: usize, kind: &str, block: &Value, halves: [&str; 2]) -> Vec<Value> {
    let delta = |(place, half): (usize, &str)| match (kind, place) {
        ("text", _) => json!({ "content": half }),
        ("thinking", _) => json!({ "reasoning_content": half }),
        (_, 0) => {
            json!({ "tool_calls": [{ "index": index, "id": block["id"], "function": { "name": block["name"], "arguments": half } }] })
        }
        _ => json!({ "tool_calls": [{ "index": index, "function": { "arguments": half } }] }),
    };
    halves
        .into_iter()
        .enumerate()
        .map(|half| json!({ "choices": [{ "delta": delta(half), "finish_reason": null }] }))
        .collect()
}

fn responses(index: usize, kind: &str, block: &Value, halves: [&str; 2]) -> Vec<Value> {
    let (whole, id) = (halves.concat(), format!("fc_{index}"));
    let (item, delta) = match kind {
        "text" => (
            json!({ "type": "message", "id": "msg_1", "content": [{ "type": "output_text", "text": whole }] }),
            "output_text",
        ),
        "thinking" => {
            (json!({ "type": "reasoning", "id": "rs_1", "summary": [{ "text": whole }] }), "reasoning_summary_text")
        }
        _ => (
            json!({ "type": "function_call", "id": id, "call_id": block["id"], "name": block["name"], "arguments": whole }),
            "function_call_arguments",
        ),
    };
    let phase =
        |phase: &str| json!({ "type": format!("response.output_item.{phase}"), "output_index": index, "item": item });
    let [first, second] =
        halves.map(|half| json!({ "type": format!("response.{delta}.delta"), "output_index": index, "delta": half }));
    vec![phase("added"), first, second, phase("done")]
}

fn google(_: usize, kind: &str, block: &Value, halves: [&str; 2]) -> Vec<Value> {
    let parts = match kind {
        "toolCall" => vec![
            json!({ "functionCall": { "name": block["name"], "args": block["arguments"] }, "thoughtSignature": "c2ln" }),
        ],
        _ => halves.map(|half| json!({ "text": half, "thought": kind == "thinking" })).into(),
    };
    parts
        .into_iter()
        .map(|part| json!({ "candidates": [{ "content": { "role": "model", "parts": [part] } }] }))
        .collect()
}
