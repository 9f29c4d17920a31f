//! What of an entry or a message is compared: its text, and hashes of that.

use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

use crate::json;
use crate::read::row::{Kind, RowId};
use crate::session::{Part, Session, View};
use crate::words::count;

/// A string of this many bytes or more is never put in quotes to tell it from JSON.
const TOO_LONG_TO_QUOTE: usize = 200;

/// The view of an entry, with what a transcript leaves out and a comparison needs.
pub(super) fn comparable_view(session: &Session, row: RowId) -> View {
    let mut view = session.view(row);
    match session.kind(row) {
        Kind::Compaction | Kind::Reset => {
            // The first row of the context is this entry itself.
            let kept_rows = session.context_rows(row).into_iter().skip(1);
            let kept_messages = kept_rows.filter(|&kept| session.kind(kept).is_spoken()).count();
            view.parts.push(Part::Text { text: format!("(keeps {})", count(kept_messages, "message")) });
        }
        Kind::Custom => {
            let entry = session.load_entry(row);
            if entry.has_custom_data() {
                view.parts.push(Part::Text { text: json::to_string_pretty(entry.custom_data()) });
            }
        }
        _ => {}
    }
    view
}

/// All that a view says, as the text that is compared word by word.
pub fn body(view: &View) -> String {
    let texts: Vec<String> = view.parts.iter().map(part_text).collect();
    texts.join("\n")
}

fn part_text(part: &Part) -> String {
    match part {
        Part::Text { text } => text.clone(),
        Part::Thinking { text } => format!("(thinking) {text}"),
        Part::Call { name, arguments, .. } => call_text(name, arguments),
        // The hash tells apart two images of one type and size.
        Part::Image { data, .. } => format!("{} {:08x}", part.gist(), xxh3_64(data.as_bytes()) as u32),
    }
}

fn call_text(name: &str, arguments: &Value) -> String {
    // The order of keys means nothing, so all calls are shown in one order.
    let mut arguments = arguments.clone();
    arguments.sort_all_objects();
    if let Some(fields) = arguments.as_object_mut() {
        put_telling_arguments_first(fields);
        quote_strings_that_look_like_json(fields);
    }
    let lines = Part::arguments_text(&arguments, str::to_owned);
    format!("→ {name}\n  {}", lines.replace('\n', "\n  "))
}

/// The arguments that say most about a call come first. An edit's old text comes next, so that it is above the new.
fn put_telling_arguments_first(fields: &mut Map<String, Value>) {
    let mut sorted: Vec<_> = std::mem::take(fields).into_iter().collect();
    sorted.sort_by_key(|(name, _)| {
        if Part::MAIN_ARGUMENTS.contains(&name.as_str()) {
            0
        } else if name.starts_with("old") {
            1
        } else {
            2
        }
    });
    fields.extend(sorted);
}

/// Strings are shown without quotes, so the string `"1"` would otherwise look like the number `1`.
fn quote_strings_that_look_like_json(fields: &mut Map<String, Value>) {
    for value in fields.values_mut() {
        let Some(text) = value.as_str() else { continue };
        if text.len() < TOO_LONG_TO_QUOTE && json::is_valid(text) {
            *value = json::to_string(value).into();
        }
    }
}

/// What an entry or a message is aligned by.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct ItemHashes {
    /// Of its role and its tool. For a reply, the tool is the first that it calls.
    pub role: u64,
    /// Of those, and of all that it says.
    pub content: u64,
}

impl ItemHashes {
    pub fn of(view: &View) -> ItemHashes {
        // Which model gave a reply is not part of what the reply says.
        let subject = if view.kind == Kind::Assistant { "" } else { &view.subject };
        let tool = match view.kind {
            Kind::ToolResult => subject,
            _ => view.calls().next().map_or("", |(name, _)| name),
        };
        let role = xxh3_64(format!("{:?} {tool}", view.kind).as_bytes());
        let everything = format!("{role} {subject:?} {:?} {:?} {}", view.failure, view.remark, body(view));
        ItemHashes { role, content: xxh3_64(everything.as_bytes()) }
    }
}
