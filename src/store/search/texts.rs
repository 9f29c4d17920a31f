//! Which text of an entry a search looks at.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::{Map, Value};

use crate::json;
use crate::read::row::Kind;
use crate::session::{Part, View};

/// One piece of an entry's text.
pub(super) struct SearchedText<'v> {
    /// The tool, if the text is in a call or a result.
    pub tool: Option<&'v str>,
    pub text: Cow<'v, str>,
}

/// The pieces of text in an entry, in the order in which they are searched.
pub(super) fn searched_texts(view: &View) -> Vec<SearchedText<'_>> {
    let mut texts = Vec::new();
    // The subject of a shell run is its command, and that of a result is its tool.
    if view.kind == Kind::Bash {
        texts.push(SearchedText { tool: None, text: Cow::from(&view.subject) });
    }
    let own_tool = if view.kind == Kind::ToolResult { Some(view.subject.as_str()) } else { None };
    for part in &view.parts {
        match part {
            Part::Text { text } | Part::Thinking { text } => {
                texts.push(SearchedText { tool: own_tool, text: text.into() });
            }
            Part::Call { name, arguments, .. } => CallTexts { tool: name, texts: &mut texts }.add_arguments(arguments),
            Part::Image { .. } => {}
        }
    }
    if view.kind == Kind::Assistant
        && let Some(failure) = &view.failure
    {
        texts.push(SearchedText { tool: None, text: failure.into() });
    }
    texts
}

/// Collects the strings, numbers and keys in the arguments of one call, which may be any JSON.
struct CallTexts<'v, 'list> {
    tool: &'v str,
    texts: &'list mut Vec<SearchedText<'v>>,
}

impl<'v> CallTexts<'v, '_> {
    /// The keys at the top are left out: they are the names of the tool's parameters, and not what the model wrote.
    fn add_arguments(&mut self, arguments: &'v Value) {
        match arguments {
            Value::Object(parameters) => self.add_field_values(parameters),
            other => self.add_value(other),
        }
    }

    fn add_value(&mut self, value: &'v Value) {
        match value {
            Value::String(_) | Value::Number(_) => self.add(json::as_prose(value)),
            Value::Array(items) => {
                for item in items {
                    self.add_value(item);
                }
            }
            Value::Object(fields) => {
                self.add_field_values(fields);
                for key in fields.keys() {
                    self.add(key.into());
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn add_field_values(&mut self, fields: &'v Map<String, Value>) {
        for (key, value) in fields {
            if !is_image_data(key, fields) {
                self.add_value(value);
            }
        }
    }

    fn add(&mut self, text: Cow<'v, str>) {
        self.texts.push(SearchedText { tool: Some(self.tool), text });
    }
}

/// Whether `key` holds the bytes of an image that was passed to a tool, in Pi's shape or in Anthropic's.
fn is_image_data(key: &str, object: &Map<String, Value>) -> bool {
    key == "data" && (object.contains_key("mimeType") || object.get("type").is_some_and(|kind| kind == "base64"))
}

/// The span of the base64 in each `data:` URL, where any short pattern would match by chance.
pub(super) fn base64_payloads(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(";base64,").map(|(at, mark)| base64_from(text, at + mark.len()))
}

fn base64_from(text: &str, start: usize) -> Range<usize> {
    let payload = text[start..].bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte));
    start..start + payload.count()
}
