//! Builds sessions, by hand or at random.
//!
//! By hand: `Log::new().user("go").reply(&[call("a")]).result("a", "ok").says("done").text()`. The entries get the ids
//! `e1`, `e2` and so on. `.with(fields)` changes the last one, as in `.with(json!({ "isError": true }))`.

use base64::prelude::*;
use fastrand::Rng;
use serde_json::{Value, json};

/// The time of every header, 2026-01-01, in seconds. Each later line is one second later.
const START_TIME: usize = 1_767_225_600;

/// A session under construction. Ids are `e1`, `e2`, … by line.
#[derive(Clone)]
pub struct Log {
    pub lines: Vec<Value>,
    /// The id of the entry that the next one follows.
    pub leaf: Value,
}

pub fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

pub fn call(id: &str) -> Value {
    json!({ "type": "toolCall", "id": id, "name": "bash", "arguments": { "command": "cargo test" } })
}

pub fn thinking(signature: &str) -> Value {
    json!({ "type": "thinking", "thinking": "Let me see.", "thinkingSignature": signature })
}

pub fn usage(input: usize) -> Value {
    // The costs are exact in binary, so that sums of them can be compared for equality.
    let input_cost = input as f64 / 1024.0;
    let total = input_cost + 0.25;
    let cost = json!({ "input": input_cost, "output": 0.25, "cacheRead": 0, "cacheWrite": 0, "total": total });
    json!({ "input": input, "output": 7, "cacheRead": 30, "cacheWrite": 2, "totalTokens": input + 39, "cost": cost })
}

/// A one-pixel PNG, made as large as wanted with a private chunk.
pub fn image(padding: usize) -> Value {
    sized_image(1, padding)
}

/// The same, with a header that claims this width.
pub fn sized_image(width: u32, padding: usize) -> Value {
    let png = [
        b"\x89PNG\r\n\x1a\n".to_vec(),
        png_chunk(b"IHDR", &[&width.to_be_bytes()[..], b"\0\0\0\x01\x08\0\0\0\0"].concat()),
        png_chunk(b"paDd", &vec![0x5a; padding]),
        png_chunk(b"IDAT", b"\x78\x9c\x63\x68\0\0\0\x82\0\x81"),
        png_chunk(b"IEND", b""),
    ];
    json!({ "type": "image", "data": BASE64_STANDARD.encode(png.concat()), "mimeType": "image/png" })
}

fn png_chunk(kind: &[u8], data: &[u8]) -> Vec<u8> {
    let length = (data.len() as u32).to_be_bytes();
    let checksum = crc32fast::hash(&[kind, data].concat()).to_be_bytes();
    [&length, kind, data, &checksum].concat()
}

/// Copies the fields of one JSON object into another.
fn set_fields(object: &mut Value, fields: &Value) {
    for (key, value) in fields.as_object().unwrap() {
        object.as_object_mut().unwrap().insert(key.clone(), value.clone());
    }
}

impl Log {
    pub fn new() -> Log {
        let header = json!({
            "type": "session",
            "version": 3,
            "id": "0199-test",
            "timestamp": "2026-01-01T00:00:00.000Z",
            "cwd": "/tmp",
        });
        Log { lines: vec![header], leaf: Value::Null }
    }

    /// The time of the next line, in seconds.
    fn next_time(&self) -> usize {
        START_TIME + self.lines.len()
    }

    /// Adds an entry with these fields under the leaf, and makes it the leaf.
    pub fn entry(mut self, fields: Value) -> Log {
        let id = json!(format!("e{}", self.lines.len()));
        let timestamp = format!("{:.3}", jiff::Timestamp::from_second(self.next_time() as i64).unwrap());
        let mut entry = json!({ "type": fields["type"], "id": id, "parentId": self.leaf, "timestamp": timestamp });
        set_fields(&mut entry, &fields);
        self.lines.push(entry);
        Log { leaf: id, ..self }
    }

    pub fn message(self, mut message: Value) -> Log {
        message["timestamp"] = (1000 * self.next_time()).into();
        self.entry(json!({ "type": "message", "message": message }))
    }

    pub fn user(self, prompt: &str) -> Log {
        self.message(json!({ "role": "user", "content": [text(prompt)] }))
    }

    pub fn reply(self, content: &[Value]) -> Log {
        let has_call = content.iter().any(|block| block["type"] == "toolCall");
        let usage = usage(self.lines.len());
        self.message(json!({
            "role": "assistant",
            "content": content,
            "api": "anthropic-messages",
            "provider": "anthropic",
            "model": "claude-sonnet-4-5",
            "usage": usage,
            "stopReason": if has_call { "toolUse" } else { "stop" },
        }))
    }

    pub fn says(self, answer: &str) -> Log {
        self.reply(&[text(answer)])
    }

    /// A request that failed with this error.
    pub fn refused(self, error: &str) -> Log {
        self.reply(&[]).with(json!({ "stopReason": "error", "errorMessage": error }))
    }

    /// Puts every reply so far on this provider and API.
    pub fn on(mut self, (provider, api): (&str, &str)) -> Log {
        for line in self.lines.iter_mut().filter(|line| line["message"]["role"] == "assistant") {
            line["message"]["provider"] = provider.into();
            line["message"]["api"] = api.into();
        }
        self
    }

    pub fn result(self, id: &str, output: &str) -> Log {
        self.message(json!({
            "role": "toolResult",
            "toolCallId": id,
            "toolName": "bash",
            "content": [text(output)],
            "isError": false,
        }))
    }

    pub fn note(self, note: &str) -> Log {
        self.entry(json!({ "type": "custom_message", "customType": "note", "content": note, "display": true }))
    }

    pub fn compaction(self, summary: &str, kept: &str) -> Log {
        self.entry(json!({ "type": "compaction", "summary": summary, "firstKeptEntryId": kept, "tokensBefore": 1000 }))
    }

    /// Sets fields of the last message.
    pub fn with(mut self, fields: Value) -> Log {
        let last = self.lines.last_mut().unwrap();
        set_fields(&mut last["message"], &fields);
        self
    }

    /// Goes back to an earlier entry, so that the next one starts a branch there.
    pub fn at(self, id: &str) -> Log {
        Log { leaf: id.into(), ..self }
    }

    /// The same entries in version 1 of the format, which has no ids. The log must have no branch and no edit.
    pub fn version_1(mut self) -> Log {
        for line in &mut self.lines[1..] {
            let fields = line.as_object_mut().unwrap();
            fields.retain(|key, _| key != "id" && key != "parentId");
            if let Some(kept) = fields.shift_remove("firstKeptEntryId") {
                // The id `e7` is that of the line with index 7.
                let index: u64 = kept.as_str().unwrap()[1..].parse().unwrap();
                fields.insert("firstKeptEntryIndex".into(), index.into());
            }
        }
        self.lines[0].as_object_mut().unwrap().shift_remove("version");
        self
    }

    pub fn text(&self) -> String {
        self.lines.iter().map(|line| format!("{line}\n")).collect()
    }
}

/// One of the choices, at random.
pub fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

/// Whether a random session may have branches, and the labels and branch summaries that go with them.
#[derive(Clone, Copy, PartialEq)]
pub enum Branches {
    Allowed,
    /// The session can then be turned into version 1.
    Never,
}

/// The end of a finished turn, where a branch may start.
#[derive(Clone)]
struct TurnEnd {
    leaf: Value,
    /// The ids of the prompts on its path that a compaction may keep.
    prompts: Vec<String>,
}

/// A healthy session of about this many turns, in which each message has its own mark, `[m12]`.
pub fn grow(random: &mut Rng, turns: usize, branches: Branches) -> Log {
    let mut log = Log::new();
    let mut ends: Vec<TurnEnd> = Vec::new();
    let mut prompts = Vec::new();
    for _ in 0..turns {
        let goes_back = branches == Branches::Allowed && !ends.is_empty() && random.u8(..4) == 0;
        if goes_back {
            let end = pick(random, &ends);
            log.leaf = end.leaf;
            prompts = end.prompts;
        }
        log = add_prompt(log, random);
        prompts.push(log.leaf.as_str().unwrap().to_owned());
        for _ in 0..random.usize(..3) {
            log = add_tool_batch(log, random);
        }
        log = finish_turn(log, random, &mut prompts, branches);
        ends.push(TurnEnd { leaf: log.leaf.clone(), prompts: prompts.clone() });
    }
    log
}

/// The mark of the next line, followed by words that are awkward in JSON.
fn marked_text(log: &Log, random: &mut Rng) -> String {
    let words = ["fix the parser", "修复测试", "say \"hi\"\n\tthen {stop}", "a\\b 😀", "{\"type\":\"message\"}"];
    format!("[m{}] {}", log.lines.len(), pick(random, &words))
}

fn add_prompt(log: Log, random: &mut Rng) -> Log {
    let prompt = marked_text(&log, random);
    let log = log.user(&prompt);
    let has_image = random.u8(..8) == 0;
    if has_image { log.with(json!({ "content": [text(&prompt), image(random.usize(..900))] })) } else { log }
}

/// Adds a reply of thinking, text and one to three calls, in that order, and then their results.
fn add_tool_batch(mut log: Log, random: &mut Rng) -> Log {
    let call_count = random.usize(1..4);
    let ids: Vec<String> = (0..call_count).map(|number| format!("call_{}_{number}", log.lines.len())).collect();
    let mut content = vec![thinking("c2lnbmVk"), text(&marked_text(&log, random))];
    content.extend(ids.iter().map(|id| call(id)));
    log = log.reply(&content);
    for id in &ids {
        let mut output = marked_text(&log, random);
        let is_long = random.usize(..2) == 1;
        if is_long {
            output += &"\nmore output".repeat(70);
        }
        log = log.result(id, &output);
    }
    log
}

/// Adds the turn's answer, and now and then one of the rarer entries after it.
fn finish_turn(log: Log, random: &mut Rng, prompts: &mut Vec<String>, branches: Branches) -> Log {
    let answer = marked_text(&log, random);
    let extra_mark = format!("[x{}]", log.lines.len());
    let log = log.says(&answer);
    match random.u8(..16) {
        0 => log.reply(&[call("never_run")]).with(json!({ "stopReason": "aborted" })),
        1 => log.note(&extra_mark),
        2 | 3 => {
            let folded = random.usize(..prompts.len());
            prompts.drain(..folded);
            log.compaction(&extra_mark, &prompts[0])
        }
        4 => {
            // Data that looks like an entry, which a repair must never take for one.
            let inner = json!({
                "type": "message",
                "id": "inner",
                "parentId": "outer",
                "timestamp": "2026-01-01T00:00:00Z",
                "message": { "role": "user", "content": "[nested]" },
            });
            log.entry(json!({ "type": "custom", "customType": "copy", "data": inner }))
        }
        5 => log.entry(json!({ "type": "thinking_level_change", "thinkingLevel": "high" })),
        6 if branches == Branches::Allowed => {
            log.entry(json!({ "type": "label", "targetId": prompts[0], "label": format!("label-{}", prompts[0]) }))
        }
        7 if branches == Branches::Allowed => {
            log.entry(json!({ "type": "branch_summary", "fromId": "e1", "summary": extra_mark }))
        }
        _ => log,
    }
}
