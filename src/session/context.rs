//! What the model receives at an entry: Pi's `buildSessionContext`.
//!
//! A *fold* is a compaction or a reset. The context starts at the newest fold on the path, and leaves out what is above
//! that fold, except for the entries that the fold says to keep.

use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::Session;
use crate::json;
use crate::message::{Block, Entry, EntryType, Message, Model, Role};
use crate::read::row::{Kind, RowFlags, RowId};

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

impl Context {
    /// Its model as `provider/model`, if it has one yet.
    pub fn model_name(&self) -> Option<String> {
        if self.model.is_null() { None } else { Some(Model::of(&self.model).full_name()) }
    }
}

/// Where the content of a context message is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum StoredIn {
    /// In the entry that the message comes from.
    Entry,
    /// In this `context_edit` of that entry.
    Edit(RowId),
    /// In the `systemMessage` of a compaction.
    SystemMessage,
    /// At this place among the kept messages that a compaction carries.
    RetainedTail(usize),
}

/// One message of a context. It is parsed only when [`Session::message`] is asked for it.
#[derive(Clone, Debug)]
pub(crate) struct ContextItem {
    /// The entry that the message comes from.
    pub row: RowId,
    pub stored_in: StoredIn,
    /// The message, if it had to be parsed to find out that it is in the context.
    parsed: Option<Box<Message>>,
}

impl ContextItem {
    /// The entry whose line holds the content.
    pub fn content_row(&self) -> RowId {
        match self.stored_in {
            StoredIn::Edit(edit) => edit,
            _ => self.row,
        }
    }

    /// Whether the message is just what its entry's row describes.
    pub(super) fn is_unchanged_entry(&self) -> bool {
        self.stored_in == StoredIn::Entry && self.parsed.is_none()
    }
}

/// The settings that are in force at an entry.
pub(crate) struct SettingsInForce {
    pub thinking_level: Value,
    pub model: Option<Model>,
}

/// How the contexts of the leaves below a row reach up to it.
#[derive(Clone, Copy)]
struct UseFromBelow {
    /// Some leaf has no fold between itself and the row.
    is_unfolded: bool,
    /// The least depth from which a fold below the row keeps entries.
    kept_from_depth: u32,
}

impl Session {
    /// The context at an entry; with `None`, the empty one.
    pub fn context(&self, leaf: Option<RowId>) -> Context {
        let items = self.items(leaf);
        let settings = self.settings(leaf);
        Context {
            messages: items.par_iter().map(|item| self.message(item).into_json()).collect(),
            thinking_level: settings.thinking_level,
            model: settings.model.unwrap_or_default().into_json(),
            sources: items.iter().map(|item| item.row).collect(),
        }
    }

    /// The first entry that a fold keeps, if it keeps any from its own path.
    pub fn boundary(&self, fold: RowId) -> Option<RowId> {
        let kept = self.target(fold)?;
        let keeps_from_its_path = kept != fold && !self.has(fold, RowFlags::HAS_TAIL) && self.is_on_path(kept, fold);
        keeps_from_its_path.then_some(kept)
    }

    /// The newest fold on the path, then the entries that it keeps, then those after it.
    pub fn context_rows(&self, leaf: RowId) -> Vec<RowId> {
        // They are collected from the leaf up, and turned round at the end.
        let mut rows = Vec::new();
        for row in self.ancestors(leaf) {
            if self.kind(row).is_fold() {
                rows.extend(self.kept_by(row));
                rows.push(row);
                break;
            }
            rows.push(row);
        }
        rows.reverse();
        rows
    }

    /// The entries above a fold that it keeps, the newest first.
    fn kept_by(&self, fold: RowId) -> Vec<RowId> {
        let mut kept = Vec::new();
        let Some(boundary) = self.boundary(fold) else { return kept };
        let is_reset = self.kind(fold) == Kind::Reset;
        for row in self.ancestors(fold).skip(1) {
            let is_kept = match self.kind(row) {
                Kind::User | Kind::Assistant | Kind::ToolResult => true,
                Kind::System => false,
                _ => !is_reset,
            };
            if is_kept {
                kept.push(row);
            }
            if row == boundary {
                break;
            }
        }
        // A reset keeps a result only with its call.
        while is_reset && kept.last().is_some_and(|&oldest| self.kind(oldest) == Kind::ToolResult) {
            kept.pop();
        }
        kept
    }

    /// For each row, whether the context of any leaf draws on it. This takes linear time, however many leaves there
    /// are.
    pub(crate) fn in_any_context(&self) -> Vec<bool> {
        let depths = self.inherit(0u32, |above, _| above + 1);
        let mut uses = vec![UseFromBelow { is_unfolded: false, kept_from_depth: u32::MAX }; depths.len()];
        for leaf in self.leaves() {
            uses[leaf.index()].is_unfolded = true;
        }
        for row in self.children_first() {
            let Some(parent) = self.parent(row) else { continue };
            let mut passed_up = uses[row.index()];
            if passed_up.is_unfolded && self.kind(row).is_fold() {
                passed_up.is_unfolded = false;
                if let Some(boundary) = self.boundary(row) {
                    passed_up.kept_from_depth = passed_up.kept_from_depth.min(depths[boundary.index()]);
                }
            }
            let above = &mut uses[parent.index()];
            above.is_unfolded |= passed_up.is_unfolded;
            above.kept_from_depth = above.kept_from_depth.min(passed_up.kept_from_depth);
        }
        let rows = uses.into_iter().zip(depths);
        rows.map(|(used, depth)| used.is_unfolded || used.kept_from_depth <= depth).collect()
    }

    /// The messages of the context at an entry, as the program that owns the file builds it.
    pub(crate) fn items(&self, leaf: Option<RowId>) -> Vec<ContextItem> {
        let items = self.unfiltered_items(leaf);
        if !self.dialect.filters_messages() {
            return items;
        }
        let mut messages = items.par_iter().map(|item| self.message(item)).enumerate().collect();
        self.dialect.filter(&mut messages);
        let mut filtered = Vec::with_capacity(messages.len());
        for (place, message) in messages {
            let ContextItem { row, stored_in, .. } = items[place];
            filtered.push(ContextItem { row, stored_in, parsed: Some(message.into()) });
        }
        filtered
    }

    /// The messages of the context by Pi's rules, with those that the dialect's owner would leave out.
    pub(crate) fn unfiltered_items(&self, leaf: Option<RowId>) -> Vec<ContextItem> {
        let Some(leaf) = leaf else { return Vec::new() };
        let rows = self.context_rows(leaf);
        let edits = self.edits_among(&rows);
        let mut items = Vec::with_capacity(rows.len());
        for (place, &row) in rows.iter().enumerate() {
            let edit = edits.get(&row).copied();
            let gives_a_message = match self.kind(row) {
                Kind::BranchSummary => !self.has(row, RowFlags::NOT_SENT),
                // Any compaction but the first is an older one that lies among the kept entries.
                Kind::Compaction => place == 0 || self.dialect.reading.repeats_summaries,
                kind => kind.is_spoken(),
            };
            if !gives_a_message || edit.is_some_and(|edit| self.has(edit, RowFlags::OMITS_TARGET)) {
                continue;
            }
            if self.has(row, RowFlags::HAS_SYSTEM) {
                items.push(ContextItem { row, stored_in: StoredIn::SystemMessage, parsed: None });
            }
            items.push(ContextItem { row, stored_in: edit.map_or(StoredIn::Entry, StoredIn::Edit), parsed: None });
            if self.has(row, RowFlags::HAS_TAIL) {
                for (at, kept) in self.load_entry(row).take_retained_tail().into_iter().enumerate() {
                    items.push(ContextItem { row, stored_in: StoredIn::RetainedTail(at), parsed: Some(kept.into()) });
                }
            }
        }
        items
    }

    /// For each entry that these rows edit, its newest edit.
    fn edits_among(&self, rows: &[RowId]) -> HashMap<RowId, RowId> {
        let mut edits = HashMap::default();
        for &row in rows {
            if self.kind(row) == Kind::ContextEdit
                && self.row(row).defects.is_empty()
                && let Some(target) = self.target(row)
            {
                edits.insert(target, row);
            }
        }
        edits
    }

    /// Parses one message of a context, with its edit applied.
    pub(crate) fn message(&self, item: &ContextItem) -> Message {
        if let Some(parsed) = &item.parsed {
            return Message::clone(parsed);
        }
        let mut entry = self.load_entry(item.row);
        if item.stored_in == StoredIn::SystemMessage {
            return entry.take_system_message();
        }
        let mut message = self.message_of(entry);
        if let StoredIn::Edit(edit) = item.stored_in {
            let content = self.load_entry(edit).take_replacement_content();
            match message.role() {
                Role::Assistant | Role::ToolResult if content.is_string() => {
                    message.set_content(vec![Block::text(content)]);
                }
                Role::User | Role::Assistant | Role::ToolResult | Role::Custom => message.set_content(content),
                _ => {}
            }
        }
        message
    }

    /// The message that an entry puts into a context, before any edit.
    pub(crate) fn message_of(&self, mut entry: Entry) -> Message {
        match entry.entry_type() {
            EntryType::CustomMessage => {
                self.message_from_fields(entry, "custom", &["customType", "content", "display", "details"])
            }
            EntryType::BranchSummary => self.message_from_fields(entry, "branchSummary", &["summary", "fromId"]),
            EntryType::Compaction => self.message_from_fields(entry, "compactionSummary", &["summary", "tokensBefore"]),
            _ => {
                let mut message = entry.take_message();
                if message.content().is_null() {
                    match message.role() {
                        Role::System => message.set_content(""),
                        Role::User | Role::Assistant | Role::ToolResult => message.set_content(json!([])),
                        _ => {}
                    }
                }
                message
            }
        }
    }

    /// The message that Pi makes of an entry which holds none, with those of these fields that the entry has.
    fn message_from_fields(&self, entry: Entry, role: &str, fields: &[&str]) -> Message {
        // JavaScript's `new Date(null)` is the start of 1970.
        let time = if entry.time_json() == Some(&Value::Null) { Some(0) } else { entry.time() };
        let mut entry = entry.into_json();
        let mut message = Map::from_iter([("role".to_owned(), role.into())]);
        for &field in fields.iter().chain(self.dialect.reading.message_fields) {
            if let Some(value) = json::remove(&mut entry, field) {
                message.insert(field.to_owned(), value);
            }
        }
        let mut message = Message::new(message.into());
        if message.role() == Role::Custom && message.content().is_null() {
            message.set_content(json!([]));
        }
        message.set_time(time);
        message
    }

    /// The newest of each setting on the path.
    pub(crate) fn settings(&self, leaf: Option<RowId>) -> SettingsInForce {
        let mut level = None;
        let mut model = None;
        for row in self.path_up_from(leaf) {
            match self.kind(row) {
                Kind::ThinkingChange if level.is_none() => level = Some(self.load_entry(row).thinking_level().clone()),
                Kind::ModelChange | Kind::Assistant if model.is_none() => model = self.load_entry(row).model(),
                Kind::Compaction if self.dialect.reading.tail_ends_settings && self.has(row, RowFlags::HAS_TAIL) => {
                    break;
                }
                _ => {}
            }
            if level.is_some() && model.is_some() {
                break;
            }
        }
        SettingsInForce { thinking_level: level.unwrap_or_else(|| "off".into()), model }
    }
}
