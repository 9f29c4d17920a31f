//! A reply while it streams in, and the Pi message that it becomes.

use serde_json::{Value, json};

use super::client::StreamUpdate;
use super::secrets::Secrets;
use crate::config::TargetModel;
use crate::json::{self, text};
use crate::session::shape::zero_usage;

pub(super) struct Draft<'a> {
    /// Pi's blocks, each beside the stream's own name for it. A call's `arguments` are still text.
    blocks: Vec<(String, Value)>,
    pub usage: Value,
    /// What the provider says the request cost, in US dollars.
    pub charged: Option<f64>,
    pub response_id: Value,
    /// The provider's word for why it stopped, and Pi's if that is no failure.
    pub stop: Option<(String, Option<&'static str>)>,
    /// Whether the stream has said all that makes the reply whole.
    pub is_whole: bool,
    /// An error that came inside the stream.
    pub error: Option<Value>,
    signal: &'a dyn Fn(StreamUpdate),
    secrets: &'a Secrets,
    /// Text that has not been signalled yet, with the type and the place of its block.
    held: (&'static str, usize, String),
}

impl<'a> Draft<'a> {
    pub fn new(signal: &'a dyn Fn(StreamUpdate), secrets: &'a Secrets) -> Self {
        let (blocks, usage, response_id) = (Vec::new(), zero_usage(), Value::Null);
        Draft {
            blocks,
            usage,
            charged: None,
            response_id,
            stop: None,
            is_whole: false,
            error: None,
            signal,
            secrets,
            held: Default::default(),
        }
    }

    /// The name of the newest block, if it is of this type.
    pub fn open(&self, kind: &str) -> Option<String> {
        self.blocks.last().filter(|(_, block)| block["type"] == kind).map(|(name, _)| name.clone())
    }

    /// The name of the newest block of this type, wherever it stands.
    pub fn newest(&self, kind: &str) -> Option<String> {
        self.blocks.iter().rfind(|(_, block)| block["type"] == kind).map(|(name, _)| name.clone())
    }

    /// The name of the call that has `id` as either half of its own.
    pub fn call_named(&self, id: &str) -> Option<String> {
        let has_id = |block: &Value| !id.is_empty() && text(&block["id"]).split('|').any(|half| half == id);
        self.blocks.iter().find(|(_, block)| has_id(block)).map(|(name, _)| name.clone())
    }

    pub fn fresh_name(&self) -> String {
        format!("#{}", self.blocks.len())
    }

    fn place(&mut self, name: &str, kind: &str) -> usize {
        let found = self.blocks.iter().rposition(|(own, block)| own == name && block["type"] == kind);
        found.unwrap_or_else(|| {
            let block = match kind {
                "toolCall" => json!({ "type": kind, "id": "", "name": "", "arguments": "" }),
                _ => json!({ "type": kind, kind: "" }),
            };
            self.blocks.push((name.to_owned(), block));
            self.blocks.len() - 1
        })
    }

    /// The block of this name and type, which is begun if it is new.
    pub fn block(&mut self, name: &str, kind: &str) -> &mut Value {
        let place = self.place(name, kind);
        &mut self.blocks[place].1
    }

    /// Adds to a block's text, its thinking or its arguments.
    pub fn extend(&mut self, name: &str, kind: &'static str, more: &Value) {
        let Some(delta) = more.as_str().filter(|delta| !delta.is_empty()) else { return };
        let place = self.place(name, kind);
        append(&mut self.blocks[place].1[if kind == "toolCall" { "arguments" } else { kind }], delta);
        if self.held.1 != place {
            self.signal_held();
        }
        (self.held.0, self.held.1) = (kind, place);
        self.held.2.push_str(delta);
        let shown = self.secrets.release(&mut self.held.2);
        self.signal_delta(&shown);
    }

    fn signal_held(&mut self) {
        let rest = std::mem::take(&mut self.held.2);
        self.signal_delta(&rest);
    }

    fn signal_delta(&self, delta: &str) {
        if !delta.is_empty() {
            let kind = match self.held.0 {
                "text" => super::StreamedKind::Text,
                "thinking" => super::StreamedKind::Thinking,
                _ => super::StreamedKind::Call,
            };
            (self.signal)(StreamUpdate::Delta { kind, place: self.held.1, delta });
        }
    }

    /// Closes the block of this name, so that the name can begin another.
    pub fn close(&mut self, name: &str) {
        self.blocks.iter_mut().filter(|(own, _)| own == name).for_each(|(own, _)| own.push('.'));
    }

    /// Sets counts of tokens, where the stream gives them.
    pub fn count(&mut self, counts: &[(&str, &Value)]) {
        counts.iter().filter(|(_, count)| count.is_u64()).for_each(|(kind, count)| self.usage[kind] = (*count).clone());
    }

    /// Sets the input from a total that includes what was cached.
    pub fn count_prompt(&mut self, total: &Value) {
        let cached = tokens(&self.usage["cacheRead"]).saturating_add(tokens(&self.usage["cacheWrite"]));
        self.count(&[("input", &total.as_u64().map(|total| total.saturating_sub(cached)).into())]);
    }

    /// The message, and whether its cost is known.
    pub fn finish(mut self, target: &TargetModel) -> (Value, bool) {
        self.signal_held();
        let now = crate::time::now();
        let mut content: Vec<Value> = Vec::new();
        for (_, mut block) in self.blocks {
            if block["type"] == "toolCall" {
                settle_arguments(&mut block);
                if text(&block["id"]).is_empty() || content.iter().any(|other| other["id"] == block["id"]) {
                    block["id"] = format!("call_{}", uuid::Uuid::now_v7().simple()).into();
                }
            }
            if block["thinkingSignature"].is_array() {
                block["thinkingSignature"] = json::to_string(&block["thinkingSignature"]).into();
            }
            content.push(block);
        }
        let kinds = ["input", "output", "cacheRead", "cacheWrite"].map(|kind| tokens(&self.usage[kind]));
        let total = kinds.into_iter().fold(0, u64::saturating_add);
        self.usage["totalTokens"] = total.into();
        let cost = target.cost_of(&self.usage).filter(|_| total > 0);
        let is_priced = cost.is_some() || self.charged.is_some();
        cost.into_iter().for_each(|cost| self.usage["cost"] = cost);
        self.charged.into_iter().for_each(|charged| self.usage["cost"]["total"] = charged.into());
        let (raw, stop) = self.stop.unwrap_or_default();
        let has_calls = content.iter().any(|block| block["type"] == "toolCall");
        let stop = stop.map(|stop| {
            if stop == "length" {
                stop
            } else if has_calls {
                "toolUse"
            } else {
                "stop"
            }
        });
        let mut message =
            json!({ "role": "assistant", "api": target.api, "provider": target.provider, "model": target.model });
        (message["content"], message["usage"]) = (content.into(), self.usage);
        json::merge(
            &mut message,
            json!({ "stopReason": stop.unwrap_or("error"), "rawStopReason": raw, "timestamp": now }),
        );
        if self.response_id.is_string() {
            message["responseId"] = self.response_id;
        }
        (message, is_priced)
    }
}

pub(super) fn tokens(count: &Value) -> u64 {
    count.as_u64().unwrap_or_default()
}

pub(super) fn append(field: &mut Value, more: &str) {
    match field {
        Value::String(text) => text.push_str(more),
        _ => *field = more.into(),
    }
}

fn settle_arguments(call: &mut Value) {
    let Some(source) = call["arguments"].as_str().map(str::to_owned) else { return };
    let parsed = json::parse(source.as_bytes()).filter(Value::is_object);
    if parsed.is_none() && !source.trim().is_empty() {
        call["argumentsError"] =
            format!("The arguments are not a JSON object: {}", crate::words::gist(&source, 2000)).into();
    }
    call["arguments"] = parsed.unwrap_or(json!({}));
}
