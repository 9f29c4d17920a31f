//! An entry as something to read: what transcripts, diffs and searches are made from.

use serde::Serialize;
use serde_json::Value;

use super::Session;
use crate::json::{self, text};
use crate::read::row::{Kind, RowId};
use crate::{time, words};

/// One piece of what an entry says.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Part {
    /// Prose, or a tool's output.
    Text {
        /// The text.
        text: String,
    },
    /// The model's reasoning.
    Thinking {
        /// The text, without its signature.
        text: String,
    },
    /// A tool call.
    Call {
        /// The id that its result names.
        id: String,
        /// The tool.
        name: String,
        /// Its arguments.
        arguments: Value,
    },
    /// A picture.
    Image {
        /// Its type, as the session claims it.
        mime_type: String,
        /// Its bytes in base64.
        #[serde(skip)]
        data: String,
    },
}

/// An entry, or a context message, as something to read. Its text is the session's: not yet safe to print.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct View {
    /// The entry's id.
    pub id: String,
    /// The entry's line.
    pub line: u32,
    /// What it is.
    pub kind: Kind,
    /// A reply's model, a result's tool, a shell command, or the value that a setting takes.
    pub subject: String,
    /// Milliseconds since 1970.
    #[serde(serialize_with = "time::serialize")]
    pub time: Option<i64>,
    /// Why a reply, a tool or a command failed. It may be empty.
    pub failure: Option<String>,
    /// Something else that sets it apart, such as that it is not sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<&'static str>,
    /// The call that a result answers.
    #[serde(skip)]
    pub call_id: String,
    /// What it says.
    pub parts: Vec<Part>,
}

impl Session {
    /// An entry as something to read.
    pub fn view(&self, row: RowId) -> View {
        let mut entry = self.entry(row);
        let time = time::of(&entry["timestamp"]);
        if self.kind(row).is_spoken() {
            return View { time, ..self.view_message(row, self.message_of(entry)) };
        }
        let target = || self.target(row).map_or_else(|| text(&entry["targetId"]).to_owned(), |target| self.id(target));
        let subject = match self.kind(row) {
            Kind::ModelChange if entry["modelId"].is_null() => {
                format!("{} for {}", text(&entry["model"]), text(&entry["role"]))
            }
            Kind::ModelChange => format!("{}/{}", text(&entry["provider"]), text(&entry["modelId"])),
            Kind::ThinkingChange => text(&entry["thinkingLevel"]).to_owned(),
            Kind::ContextEdit if entry["replacement"].is_null() => format!("omits {}", target()),
            Kind::ContextEdit => format!("replaces {}", target()),
            Kind::Label if text(&entry["label"]).is_empty() => format!("taken off {}", target()),
            Kind::Label => format!("{} on {}", text(&entry["label"]), target()),
            Kind::SessionInfo => text(&entry["name"]).to_owned(),
            Kind::Usage => text(&entry["kind"]).to_owned(),
            Kind::Reset => text(&entry["reason"]).to_owned(),
            _ => text(entry.get("customType").unwrap_or(&entry["type"])).to_owned(),
        };
        let parts = entry.pointer_mut("/replacement/content").map(Value::take).map(parts_of).unwrap_or_default();
        let (id, line, kind) = (self.id(row), self.line(row), self.kind(row));
        View { id, line, kind, subject, time, failure: None, remark: None, call_id: String::new(), parts }
    }

    /// A context message as something to read. `row` is the entry that it comes from.
    pub fn view_message(&self, row: RowId, mut message: Value) -> View {
        let mut take = |key: &str| json::remove(&mut message, key).unwrap_or_default();
        let string = |value: Value| if let Value::String(text) = value { text } else { String::new() };
        let (mut failure, mut remark) = (None, None);
        let (kind, subject, content) = match string(take("role")).as_str() {
            "user" => (Kind::User, Value::Null, take("content")),
            "assistant" => {
                let stop = string(take("stopReason"));
                let why = take("errorMessage").as_str().map_or(stop.clone(), str::to_owned);
                failure = matches!(stop.as_str(), "error" | "aborted").then_some(why);
                remark = (stop == "length").then_some("cut off at the token limit");
                (Kind::Assistant, take("model"), take("content"))
            }
            "toolResult" => {
                failure = json::is_truthy(&take("isError")).then(String::new);
                (Kind::ToolResult, take("toolName"), take("content"))
            }
            "bashExecution" => {
                failure = Some(take("exitCode")).filter(json::is_truthy).map(|code| format!("exit status {code}"));
                remark = json::is_truthy(&take("excludeFromContext")).then_some("not sent to the model");
                (Kind::Bash, take("command"), take("output"))
            }
            "system" => (Kind::System, Value::Null, system_text(take("content"), take("sections"), take("toolsAdded"))),
            "custom" => (Kind::CustomMessage, take("customType"), take("content")),
            "branchSummary" => (Kind::BranchSummary, Value::Null, take("summary")),
            "compactionSummary" => {
                let tokens =
                    take("tokensBefore").as_u64().map(|tokens| format!("{} tokens before", words::number(tokens)));
                (Kind::Compaction, tokens.into(), take("summary"))
            }
            role => {
                let content = ["content", "code", "output"].map(&mut take).into_iter().filter(|part| !part.is_null());
                (Kind::OtherRole, role.into(), content.flat_map(blocks_of).collect())
            }
        };
        let (call_id, time) = (string(take("toolCallId")), time::of(&take("timestamp")));
        View {
            id: self.id(row),
            line: self.line(row),
            kind,
            subject: string(subject),
            time,
            failure,
            remark,
            call_id,
            parts: parts_of(content),
        }
    }
}

fn blocks_of(content: Value) -> Vec<Value> {
    match content {
        Value::Array(blocks) => blocks,
        other => vec![other],
    }
}

fn system_text(content: Value, sections: Value, tools: Value) -> Value {
    let sections = sections.as_object().into_iter().flatten().map(|(name, body)| match body {
        Value::Null => format!("(section {name} removed)").into(),
        body => body.clone(),
    });
    let names: Vec<&str> = json::items(&tools).iter().map(|tool| text(&tool["name"])).collect();
    let tools = (!names.is_empty()).then(|| format!("(tools: {})", names.join(", ")).into());
    blocks_of(content).into_iter().chain(sections).chain(tools).collect()
}

fn parts_of(content: Value) -> Vec<Part> {
    let part = |mut block: Value| {
        let mut take = |key: &str| json::remove(&mut block, key).unwrap_or_default();
        let string = |value: Value| if let Value::String(text) = value { text } else { String::new() };
        let part = match string(take("type")).as_str() {
            "thinking" => Part::Thinking { text: string(take("thinking")) },
            "toolCall" => {
                Part::Call { id: string(take("id")), name: string(take("name")), arguments: take("arguments") }
            }
            "image" => Part::Image { mime_type: string(take("mimeType")), data: string(take("data")) },
            "text" => Part::Text { text: string(take("text")) },
            "" => Part::Text { text: string(block) },
            other => Part::Text { text: format!("({other} block)") },
        };
        Some(part).filter(|part| !matches!(part, Part::Text { text } | Part::Thinking { text } if text.is_empty()))
    };
    blocks_of(content).into_iter().filter_map(part).collect()
}

impl Part {
    pub(crate) const MAIN_ARGUMENTS: [&str; 6] = ["command", "pattern", "query", "path", "file_path", "url"];

    /// The argument that says most about a call, such as its command or its path.
    pub fn main_argument(arguments: &Value) -> String {
        let known = Self::MAIN_ARGUMENTS.iter().find_map(|key| arguments[key].as_str());
        match known {
            Some(text) => text.to_owned(),
            None if arguments.as_object().is_some_and(serde_json::Map::is_empty) => String::new(),
            None => json::to_string(arguments),
        }
    }

    /// Arguments as `name: value` lines, with strings as they are. Each value goes through `shorten`.
    pub fn arguments_text(arguments: &Value, shorten: impl Fn(&str) -> String) -> String {
        let Some(fields) = arguments.as_object() else { return shorten(&json::to_string(arguments)) };
        let field = |(name, value): (&String, &Value)| match shorten(&json::as_prose(value)) {
            text if text.contains('\n') => format!("{name}:\n  {}", text.replace('\n', "\n  ")),
            text => format!("{name}: {text}"),
        };
        fields.iter().map(field).collect::<Vec<_>>().join("\n")
    }

    /// The part in a line, such as `[bash: cargo test]`.
    pub fn gist(&self) -> String {
        match self {
            Part::Text { text } | Part::Thinking { text } => words::gist(text, View::GIST),
            Part::Call { name, arguments, .. } => match words::gist(&Part::main_argument(arguments), View::GIST) {
                argument if argument.is_empty() => format!("[{}]", words::gist(name, View::GIST)),
                argument => format!("[{}: {argument}]", words::gist(name, View::GIST)),
            },
            Part::Image { mime_type, data } => {
                format!("[{}, {}]", words::gist(mime_type, 20), words::size(data.len() as u64 / 4 * 3))
            }
        }
    }
}

impl View {
    const GIST: usize = 200;

    /// Its text parts, without thinking, calls or images.
    pub fn text(&self) -> String {
        let texts = self
            .parts
            .iter()
            .filter_map(|part| if let Part::Text { text } = part { Some(text.as_str()) } else { None });
        texts.collect::<Vec<_>>().join("\n")
    }

    /// The tool and arguments of each call.
    pub fn calls(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.parts.iter().filter_map(|part| match part {
            Part::Call { name, arguments, .. } => Some((name.as_str(), arguments)),
            _ => None,
        })
    }

    /// What it says, on one line. Calls come first, since they are what a reply did.
    pub fn gist(&self) -> String {
        let calls = self.parts.iter().filter(|part| matches!(part, Part::Call { .. }));
        let rest = self.parts.iter().filter(|part| matches!(part, Part::Text { .. } | Part::Image { .. }));
        words::gist(&calls.chain(rest).take(8).map(Part::gist).collect::<Vec<_>>().join(" "), Self::GIST)
    }

    /// What it is and what it says, on one line.
    pub fn headline(&self) -> String {
        let (name, subject, gist) = (self.kind.name(), words::gist(&self.subject, Self::GIST), self.gist());
        let failure = self
            .failure
            .as_ref()
            .map(|why| format!("(failed{}{}) ", if why.is_empty() { "" } else { ": " }, words::gist(why, 80)));
        let failure = failure.unwrap_or_default();
        let line = match self.kind {
            Kind::User | Kind::Assistant | Kind::System => format!("{name}: {failure}{gist}"),
            Kind::ToolResult => format!("{subject} → {failure}{gist}"),
            _ if subject.is_empty() => format!("[{name}] {failure}{gist}"),
            _ => format!("[{name}: {subject}] {failure}{gist}"),
        };
        line.trim_end().to_owned()
    }
}
