//! An entry as something to read: what transcripts, diffs and searches are made from.

use serde::Serialize;
use serde_json::Value;

use crate::json;
use crate::read::row::Kind;
use crate::time;
use crate::words::{gist, size};

/// The most characters in a gist.
const GIST_LENGTH: usize = 200;
/// More parts than this would not fit into a gist.
const PARTS_IN_A_GIST: usize = 8;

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

impl Part {
    /// The arguments that say most about a call, the most telling first.
    pub(crate) const MAIN_ARGUMENTS: [&str; 6] = ["command", "pattern", "query", "path", "file_path", "url"];

    /// The argument that says most about a call, such as its command or its path.
    pub fn main_argument(arguments: &Value) -> String {
        for name in Self::MAIN_ARGUMENTS {
            if let Some(text) = arguments[name].as_str() {
                return text.to_owned();
            }
        }
        let has_none = arguments.as_object().is_some_and(serde_json::Map::is_empty);
        if has_none { String::new() } else { json::to_string(arguments) }
    }

    /// Arguments as `name: value` lines, with strings as they are. Each value goes through `shorten`.
    pub fn arguments_text(arguments: &Value, shorten: impl Fn(&str) -> String) -> String {
        let Some(fields) = arguments.as_object() else { return shorten(&json::to_string(arguments)) };
        let mut lines = Vec::new();
        for (name, value) in fields {
            let text = shorten(&json::as_prose(value));
            if text.contains('\n') {
                lines.push(format!("{name}:\n  {}", text.replace('\n', "\n  ")));
            } else {
                lines.push(format!("{name}: {text}"));
            }
        }
        lines.join("\n")
    }

    /// The part in a line, such as `[bash: cargo test]`.
    pub fn gist(&self) -> String {
        match self {
            Part::Text { text } | Part::Thinking { text } => gist(text, GIST_LENGTH),
            Part::Call { name, arguments, .. } => {
                let name = gist(name, GIST_LENGTH);
                let argument = gist(&Part::main_argument(arguments), GIST_LENGTH);
                if argument.is_empty() { format!("[{name}]") } else { format!("[{name}: {argument}]") }
            }
            Part::Image { mime_type, data } => {
                let decoded_bytes = data.len() as u64 / 4 * 3;
                format!("[{}, {}]", gist(mime_type, 20), size(decoded_bytes))
            }
        }
    }
}

impl View {
    /// Its text parts, without thinking, calls or images.
    pub fn text(&self) -> String {
        let mut texts = Vec::new();
        for part in &self.parts {
            if let Part::Text { text } = part {
                texts.push(text.as_str());
            }
        }
        texts.join("\n")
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
        let gists: Vec<String> = calls.chain(rest).take(PARTS_IN_A_GIST).map(Part::gist).collect();
        gist(&gists.join(" "), GIST_LENGTH)
    }

    /// What it is and what it says, on one line.
    pub fn headline(&self) -> String {
        let kind = self.kind.name();
        let subject = gist(&self.subject, GIST_LENGTH);
        let lead = match self.kind {
            Kind::User | Kind::Assistant | Kind::System => format!("{kind}:"),
            Kind::ToolResult => format!("{subject} →"),
            _ if subject.is_empty() => format!("[{kind}]"),
            _ => format!("[{kind}: {subject}]"),
        };
        let failure = match self.failure.as_deref() {
            None => String::new(),
            Some("") => "(failed) ".to_owned(),
            Some(why) => format!("(failed: {}) ", gist(why, 80)),
        };
        format!("{lead} {failure}{}", self.gist()).trim_end().to_owned()
    }
}
