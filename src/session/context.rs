//! What the model receives at an entry: Pi's `buildSessionContext`.

use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::Session;
use crate::read::row::{Flags, Kind, RowId};
use crate::{json, time};

/// The messages and settings that a request would be built from.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Context {
    /// Pi's agent messages, in order. Write them with [`crate::json`].
    pub messages: Vec<Value>,
    /// Such as `"off"` or `"high"`.
    pub thinking_level: Value,
    /// `provider` and `modelId`, or null.
    pub model: Value,
    /// The entry that each message comes from.
    #[serde(skip)]
    pub sources: Vec<RowId>,
}

/// Where the text of a context message is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Origin {
    Entry,
    /// In the `context_edit` given.
    Edited(RowId),
    /// The system message that a compaction carries.
    Preamble,
    /// Among the kept messages that a compaction carries.
    Tail(usize),
}

/// One message of a context, not yet parsed unless that was needed to find it.
#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub row: RowId,
    pub origin: Origin,
    pub ready: Option<Box<Value>>,
}

impl Session {
    /// The context at an entry; with `None`, the empty one.
    pub fn context(&self, leaf: Option<RowId>) -> Context {
        let items = self.items(leaf);
        let (thinking_level, model) = self.settings(leaf);
        let messages = items.par_iter().map(|item| self.message(item)).collect();
        Context { messages, thinking_level, model, sources: items.iter().map(|item| item.row).collect() }
    }

    /// The first entry that a fold keeps, if it keeps any from its own path.
    pub fn boundary(&self, fold: RowId) -> Option<RowId> {
        self.target(fold)
            .filter(|&kept| kept != fold && !self.has(fold, Flags::HAS_TAIL) && self.is_on_path(kept, fold))
    }

    /// The newest fold on the path, then the entries that it keeps, then those after it.
    pub fn context_rows(&self, leaf: RowId) -> Vec<RowId> {
        let mut path = self.ancestors(leaf);
        let mut rows = Vec::new();
        let fold = path.by_ref().inspect(|&row| rows.push(row)).find(|&row| self.kind(row).is_fold());
        if let Some((fold, boundary)) = fold.and_then(|fold| Some((fold, self.boundary(fold)?))) {
            let is_kept = |kind: Kind| match self.kind(fold) {
                Kind::Reset => matches!(kind, Kind::User | Kind::Assistant | Kind::ToolResult),
                _ => kind != Kind::System,
            };
            rows.pop();
            let after = rows.len();
            rows.extend(
                path.take_while(|&row| row != boundary).chain([boundary]).filter(|&row| is_kept(self.kind(row))),
            );
            // A reset keeps a result only with its call.
            while self.kind(fold) == Kind::Reset
                && rows[after..].last().is_some_and(|&row| self.kind(row) == Kind::ToolResult)
            {
                rows.pop();
            }
            rows.push(fold);
        }
        rows.reverse();
        rows
    }

    /// For each row, whether the context of any leaf draws on it; linear, however many leaves there are.
    pub(crate) fn in_any_context(&self) -> Vec<bool> {
        let depths = self.inherit(0u32, |above, _| above + 1);
        // Whether a leaf reaches the row with no fold between, and the least depth that a fold below it keeps.
        let mut reach = vec![(false, u32::MAX); depths.len()];
        self.leaves().into_iter().for_each(|leaf| reach[leaf.index()].0 = true);
        for row in self.children_first() {
            let ((is_open, kept), is_fold) = (reach[row.index()], self.kind(row).is_fold());
            let own = (is_open && is_fold)
                .then(|| self.boundary(row))
                .flatten()
                .map_or(u32::MAX, |first| depths[first.index()]);
            if let Some(above) = self.parent(row).map(|parent| &mut reach[parent.index()]) {
                *above = (above.0 || (is_open && !is_fold), above.1.min(kept).min(own));
            }
        }
        reach.into_iter().zip(depths).map(|((is_open, kept), depth)| is_open || kept <= depth).collect()
    }

    pub(crate) fn items(&self, leaf: Option<RowId>) -> Vec<Item> {
        let items = self.unfiltered_items(leaf);
        let Some(filter) = self.dialect.filter else { return items };
        let mut messages = items.par_iter().map(|item| self.message(item)).enumerate().collect();
        filter(&mut messages);
        messages
            .into_iter()
            .map(|(at, message)| Item { row: items[at].row, origin: items[at].origin, ready: Some(message.into()) })
            .collect()
    }

    /// The context by Pi's rules, before the dialect has its say.
    pub(crate) fn unfiltered_items(&self, leaf: Option<RowId>) -> Vec<Item> {
        let rows = leaf.map(|leaf| self.context_rows(leaf)).unwrap_or_default();
        let edits = rows.iter().filter(|&&row| self.kind(row) == Kind::ContextEdit && self.row(row).defects.is_empty());
        let edits: HashMap<RowId, RowId> = edits.filter_map(|&edit| Some((self.target(edit)?, edit))).collect();
        let mut items = Vec::with_capacity(rows.len());
        for (place, &row) in rows.iter().enumerate() {
            let (kind, edit) = (self.kind(row), edits.get(&row).copied());
            let is_silent = !kind.is_spoken()
                || edit.is_some_and(|edit| self.has(edit, Flags::VOID))
                || (kind == Kind::BranchSummary && self.has(row, Flags::VOID))
                || (kind == Kind::Compaction && place > 0 && !self.dialect.repeats_summaries);
            if is_silent {
                continue;
            }
            if self.has(row, Flags::HAS_SYSTEM) {
                items.push(Item { row, origin: Origin::Preamble, ready: None });
            }
            items.push(Item { row, origin: edit.map_or(Origin::Entry, Origin::Edited), ready: None });
            if self.has(row, Flags::HAS_TAIL) {
                let mut entry = self.entry(row);
                let tail = json::items_mut(&mut entry, "retainedTail").iter_mut().enumerate();
                items.extend(tail.map(|(at, kept)| Item {
                    row,
                    origin: Origin::Tail(at),
                    ready: Some(kept.take().into()),
                }));
            }
        }
        items
    }

    pub(crate) fn message(&self, item: &Item) -> Value {
        if let Some(ready) = &item.ready {
            return (**ready).clone();
        }
        let mut entry = self.entry(item.row);
        if item.origin == Origin::Preamble {
            return entry["systemMessage"].take();
        }
        let mut message = self.message_of(entry);
        if let Origin::Edited(edit) = item.origin {
            let content = self.entry(edit)["replacement"]["content"].take();
            match json::text(&message["role"]) {
                "assistant" | "toolResult" if content.is_string() => {
                    message["content"] = json!([{ "type": "text", "text": content }])
                }
                "user" | "assistant" | "toolResult" | "custom" => message["content"] = content,
                _ => {}
            }
        }
        message
    }

    /// The message that an entry puts into a context, before any edit.
    pub(crate) fn message_of(&self, mut entry: Value) -> Value {
        let (role, fields): (_, &[&str]) = match json::text(&entry["type"]) {
            "custom_message" => ("custom", &["customType", "content", "display", "details"]),
            "branch_summary" => ("branchSummary", &["summary", "fromId"]),
            "compaction" => ("compactionSummary", &["summary", "tokensBefore"]),
            _ => {
                let mut message = json::remove(&mut entry, "message").unwrap_or_default();
                match json::text(&message["role"]) {
                    _ if !message["content"].is_null() => {}
                    "system" => message["content"] = "".into(),
                    "user" | "assistant" | "toolResult" => message["content"] = json!([]),
                    _ => {}
                }
                return message;
            }
        };
        let mut message = Map::from_iter([("role".to_owned(), role.into())]);
        let present = fields.iter().chain(self.dialect.message_fields);
        message.extend(present.filter_map(|&key| Some((key.to_owned(), json::remove(&mut entry, key)?))));
        if role == "custom" && message.get("content").is_none_or(Value::is_null) {
            message.insert("content".into(), json!([]));
        }
        let time = entry.get("timestamp").and_then(|time| if time.is_null() { Some(0) } else { time::of(time) });
        message.insert("timestamp".into(), time.into());
        message.into()
    }

    /// The thinking level and the model in force at an entry.
    pub(crate) fn settings(&self, leaf: Option<RowId>) -> (Value, Value) {
        let (mut level, mut model) = (None, None);
        for row in leaf.into_iter().flat_map(|leaf| self.ancestors(leaf)) {
            match self.kind(row) {
                Kind::ThinkingChange if level.is_none() => level = Some(self.entry(row)["thinkingLevel"].take()),
                Kind::ModelChange | Kind::Assistant if model.is_none() => model = model_in(&self.entry(row)),
                Kind::Compaction if self.dialect.tail_ends_settings && self.has(row, Flags::HAS_TAIL) => break,
                _ => continue,
            }
            if level.is_some() && model.is_some() {
                break;
            }
        }
        (level.unwrap_or_else(|| "off".into()), model.unwrap_or_default())
    }
}

pub(crate) fn model_in(entry: &Value) -> Option<Value> {
    let (holder, id) = match json::text(&entry["type"]) {
        "message" => (&entry["message"], "model"),
        "model_change" => (entry, "modelId"),
        _ => return None,
    };
    let fields = [("provider", holder.get("provider")), ("modelId", holder.get(id))];
    Some(Value::Object(fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.clone()))).collect()))
}
