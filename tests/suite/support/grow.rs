//! Builds sessions, by hand or at random.

use base64::prelude::*;
use fastrand::Rng;
use serde_json::{Value, json};

/// A session under construction. Ids are `e1`, `e2`, … by line.
#[derive(Clone)]
pub struct Log {
    pub lines: Vec<Value>,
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
    let cost = json!({ "input": input as f64 / 1024.0, "output": 0.25, "cacheRead": 0, "cacheWrite": 0, "total": input as f64 / 1024.0 + 0.25 });
    json!({ "input": input, "output": 7, "cacheRead": 30, "cacheWrite": 2, "totalTokens": input + 39, "cost": cost })
}

/// A one-pixel PNG, made as large as wanted with a private chunk.
pub fn image(padding: usize) -> Value {
    sized_image(1, padding)
}

/// The same, with a header that claims this width.
pub fn sized_image(width: u32, padding: usize) -> Value {
    let chunk = |kind: &[u8], data: &[u8]| {
        let body = [kind, data].concat();
        [&(data.len() as u32).to_be_bytes()[..], &body, &crc32fast::hash(&body).to_be_bytes()].concat()
    };
    let png = [
        b"\x89PNG\r\n\x1a\n".to_vec(),
        chunk(b"IHDR", &[&width.to_be_bytes()[..], b"\0\0\0\x01\x08\0\0\0\0"].concat()),
        chunk(b"paDd", &vec![0x5a; padding]),
        chunk(b"IDAT", b"\x78\x9c\x63\x68\0\0\0\x82\0\x81"),
        chunk(b"IEND", b""),
    ];
    json!({ "type": "image", "data": BASE64_STANDARD.encode(png.concat()), "mimeType": "image/png" })
}

impl Log {
    pub fn new() -> Log {
        let header = json!({ "type": "session", "version": 3, "id": "0199-test", "timestamp": "2026-01-01T00:00:00.000Z", "cwd": "/tmp" });
        Log { lines: vec![header], leaf: Value::Null }
    }

    pub fn entry(mut self, fields: Value) -> Log {
        let (id, time) = (json!(format!("e{}", self.lines.len())), 1_767_225_600 + self.lines.len() as i64);
        let timestamp = format!("{:.3}", jiff::Timestamp::from_second(time).unwrap());
        let mut entry = json!({ "type": fields["type"], "id": id, "parentId": self.leaf, "timestamp": timestamp });
        entry.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.lines.push(entry);
        Log { leaf: id, ..self }
    }

    pub fn message(self, mut message: Value) -> Log {
        message["timestamp"] = (1_767_225_600_000 + 1000 * self.lines.len()).into();
        self.entry(json!({ "type": "message", "message": message }))
    }

    pub fn user(self, prompt: &str) -> Log {
        self.message(json!({ "role": "user", "content": [text(prompt)] }))
    }

    pub fn reply(self, content: &[Value]) -> Log {
        let stop = if content.iter().any(|block| block["type"] == "toolCall") { "toolUse" } else { "stop" };
        let usage = usage(self.lines.len());
        let model = "claude-sonnet-4-5";
        self.message(json!({ "role": "assistant", "content": content, "api": "anthropic-messages", "provider": "anthropic", "model": model, "usage": usage, "stopReason": stop }))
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
        self.message(json!({ "role": "toolResult", "toolCallId": id, "toolName": "bash", "content": [text(output)], "isError": false }))
    }

    pub fn note(self, note: &str) -> Log {
        self.entry(json!({ "type": "custom_message", "customType": "note", "content": note, "display": true }))
    }

    pub fn compaction(self, summary: &str, kept: &str) -> Log {
        self.entry(json!({ "type": "compaction", "summary": summary, "firstKeptEntryId": kept, "tokensBefore": 1000 }))
    }

    /// Sets fields of the last message.
    pub fn with(mut self, fields: Value) -> Log {
        self.lines.last_mut().unwrap()["message"].as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self
    }

    pub fn at(self, id: &str) -> Log {
        Log { leaf: id.into(), ..self }
    }

    /// The same entries with no ids. For a log with no branch and no edit.
    pub fn version_1(mut self) -> Log {
        for line in &mut self.lines[1..] {
            let fields = line.as_object_mut().unwrap();
            fields.retain(|key, _| key != "id" && key != "parentId");
            if let Some(kept) = fields.shift_remove("firstKeptEntryId") {
                fields.insert("firstKeptEntryIndex".into(), kept.as_str().unwrap()[1..].parse::<u64>().unwrap().into());
            }
        }
        self.lines[0].as_object_mut().unwrap().shift_remove("version");
        self
    }

    pub fn text(&self) -> String {
        self.lines.iter().map(|line| format!("{line}\n")).collect()
    }
}

/// A healthy session of about this many turns, in which each message has its own mark, `[m12]`.
pub fn grow(random: &mut Rng, turns: usize, branches: bool) -> Log {
    let mut log = Log::new();
    // For each finished turn: its end, and the prompts on its path that a compaction may keep.
    let (mut ends, mut prompts) = (Vec::<(Value, Vec<String>)>::new(), Vec::<String>::new());
    let words = ["fix the parser", "修复测试", "say \"hi\"\n\tthen {stop}", "a\\b 😀", "{\"type\":\"message\"}"];
    let mark = |log: &Log, random: &mut Rng| format!("[m{}] {}", log.lines.len(), words[random.usize(..words.len())]);
    for _ in 0..turns {
        if branches && !ends.is_empty() && random.u8(..4) == 0 {
            (log.leaf, prompts) = ends[random.usize(..ends.len())].clone();
        }
        let prompt = mark(&log, random);
        log = log.user(&prompt);
        prompts.push(log.leaf.as_str().unwrap().to_owned());
        if random.u8(..8) == 0 {
            log = log.with(json!({ "content": [text(&prompt), image(random.usize(..900))] }));
        }
        for _ in 0..random.usize(..3) {
            let ids: Vec<String> = (0..random.usize(1..4)).map(|n| format!("call_{}_{n}", log.lines.len())).collect();
            let content =
                [thinking("c2lnbmVk"), text(&mark(&log, random))].into_iter().chain(ids.iter().map(|id| call(id)));
            log = log.reply(&content.collect::<Vec<_>>());
            for id in &ids {
                let output = mark(&log, random) + &"\nmore output".repeat(random.usize(..2) * 70);
                log = log.result(id, &output);
            }
        }
        let (answer, extra) = (mark(&log, random), format!("[x{}]", log.lines.len()));
        log = log.says(&answer);
        log = match random.u8(..16) {
            0 => log.reply(&[call("never_run")]).with(json!({ "stopReason": "aborted" })),
            1 => log.note(&extra),
            2 | 3 => {
                prompts.drain(..random.usize(..prompts.len()));
                log.compaction(&extra, &prompts[0])
            }
            4 => {
                let inner = json!({ "type": "message", "id": "inner", "parentId": "outer", "timestamp": "2026-01-01T00:00:00Z", "message": { "role": "user", "content": "[nested]" } });
                log.entry(json!({ "type": "custom", "customType": "copy", "data": inner }))
            }
            5 => log.entry(json!({ "type": "thinking_level_change", "thinkingLevel": "high" })),
            6 if branches => {
                log.entry(json!({ "type": "label", "targetId": prompts[0], "label": format!("label-{}", prompts[0]) }))
            }
            7 if branches => log.entry(json!({ "type": "branch_summary", "fromId": "e1", "summary": extra })),
            _ => log,
        };
        ends.push((log.leaf.clone(), prompts.clone()));
    }
    log
}
