//! From one parsed line to its row.
//!
//! This runs for every line of every file, so it reads the parser's tape and builds no value.

use super::abridge;
use super::dialect::marks;
use super::row::{Clues, Defects, Key, Kind, Pointer, Row, RowFlags};
use super::table::Table;
use super::tape::{Cursor, pick};
use crate::message::{BlockKind, EntryType, Role, StopReason, call_key, is_responses_api};

/// The `customType` of the entry that marks where to resume.
pub(crate) const RESUME_MARK: &str = "pisess.resume";
/// The `customType` of an entry that says the provider's errors above it have been dealt with.
pub(crate) const REPAIRED_MARK: &str = "pisess.repaired";

/// More than any model's context window holds.
const MOST_TOKENS: f64 = 12e6;
/// The longest call id that every API takes.
const LONGEST_PLAIN_ID: usize = 40;
/// The longest tool name that every API takes.
const LONGEST_PLAIN_NAME: usize = 64;

/// What has been learnt about one line.
pub(super) struct Facts<'a> {
    table: &'a mut Table,
    pub row: Row,
    /// Whether the row rests on a string that is long enough for abridging to have cut it.
    pub rests_on_a_long_string: bool,
}

impl<'a> Facts<'a> {
    /// Reads a line. The ids that it refers to, and its clues, go into `table`.
    pub fn of(line: Cursor, table: &'a mut Table) -> Self {
        let mut facts = Facts { table, row: Row::BLANK, rests_on_a_long_string: false };
        facts.row.kind = facts.entry(line);
        facts
    }

    /// A string whose every byte matters.
    fn whole<'t>(&mut self, value: Cursor<'t>) -> &'t str {
        self.rests_on_a_long_string |= abridge::may_have_cut(value.text());
        value.text()
    }

    fn key(&mut self, value: Cursor) -> Key {
        if value.str().is_some() {
            let id = self.whole(value);
            self.table.intern(id)
        } else if value.is_null() {
            Key::NULL
        } else {
            Key::MISSING
        }
    }

    fn point_at(&mut self, pointer: Pointer) {
        self.row.references = self.table.pointers.len() as u32;
        self.table.pointers.push(pointer);
    }

    fn point_at_id(&mut self, id: Cursor) {
        let key = self.key(id);
        self.point_at(Pointer::Id(key));
    }

    fn entry(&mut self, entry: Cursor) -> Kind {
        pick!(entry => kind = "type", id = "id", parent = "parentId", message = "message", mode = marks::APPEND_MODE);
        let name = kind.text();
        let is_linked = id.str().is_some() && !parent.is_absent();
        // A content block on a line of its own has a `type` too.
        if !is_linked && (name.is_empty() || BlockKind::named(name) != BlockKind::Other) {
            if !entry.is_truthy() {
                self.row.flags |= RowFlags::FALSY;
            }
            return Kind::Stray;
        }
        self.row.id = self.key(id);
        self.row.parent = self.key(parent);
        if !mode.is_absent() {
            marks::note_append_mode(mode, &mut self.row, &mut self.table.clues);
        }
        match EntryType::named(name) {
            EntryType::Message => self.message(message),
            EntryType::Header => {
                self.table.clues |= marks::in_header(entry);
                Kind::Header
            }
            EntryType::Compaction => self.compaction(entry),
            EntryType::BranchSummary => self.branch_summary(entry),
            EntryType::CustomMessage => {
                self.content(entry.get("content"), Kind::CustomMessage);
                Kind::CustomMessage
            }
            EntryType::ContextEdit => self.context_edit(entry),
            EntryType::Usage => {
                self.required_usage(entry.get("usage"));
                Kind::Usage
            }
            EntryType::Label => {
                self.point_at_id(entry.get("targetId"));
                Kind::Label
            }
            EntryType::SessionInfo => self.session_info(entry),
            EntryType::ModelChange => {
                self.table.clues |= marks::in_model_change(entry);
                Kind::ModelChange
            }
            EntryType::ThinkingChange => Kind::ThinkingChange,
            EntryType::Custom => self.custom(entry),
            EntryType::Other => self.foreign_entry(name, entry),
        }
    }

    fn branch_summary(&mut self, entry: Cursor) -> Kind {
        pick!(entry => summary = "summary", usage = "usage");
        if summary.str().is_none() {
            self.row.defects |= Defects::FIELD;
        }
        if !summary.is_truthy() {
            self.row.flags |= RowFlags::NOT_SENT;
        }
        self.optional_usage(usage);
        Kind::BranchSummary
    }

    fn context_edit(&mut self, entry: Cursor) -> Kind {
        pick!(entry => target = "targetId", replacement = "replacement");
        self.point_at_id(target);
        let content = replacement.get("content");
        if replacement.is_null() {
            self.row.flags |= RowFlags::OMITS_TARGET;
        } else if !content.is_array() && content.str().is_none() {
            self.row.defects |= Defects::UNUSABLE;
        }
        self.blocks(content, Kind::ContextEdit);
        Kind::ContextEdit
    }

    fn session_info(&mut self, entry: Cursor) -> Kind {
        let name = entry.get("name");
        if !name.is_nullish() && name.str().is_none() {
            self.row.defects |= Defects::FIELD;
        }
        Kind::SessionInfo
    }

    fn custom(&mut self, entry: Cursor) -> Kind {
        match entry.get("customType").text() {
            RESUME_MARK => self.row.flags |= RowFlags::RESUME_MARK,
            REPAIRED_MARK => self.row.flags |= RowFlags::REPAIRED_MARK,
            other => self.table.clues |= marks::in_custom_type(other),
        }
        Kind::Custom
    }

    /// An entry of a type that Pi does not have.
    fn foreign_entry(&mut self, name: &str, entry: Cursor) -> Kind {
        let (kind, clues) = marks::foreign_type(name, self.row.id);
        self.table.clues |= clues;
        if kind == Kind::Reset {
            self.point_at_id(entry.get("firstKeptEntryId"));
        }
        if kind == Kind::LeafMove {
            let target = entry.get("targetId");
            self.point_at_id(target);
            let append_under = marks::append_target(entry, &mut self.table.clues).unwrap_or(target);
            let key = self.key(append_under);
            self.table.pointers.push(Pointer::Id(key));
        }
        kind
    }

    fn compaction(&mut self, entry: Cursor) -> Kind {
        pick!(entry => kept = "firstKeptEntryId", position = "firstKeptEntryIndex", respelt = marks::RETAIN_FROM_ID,
            tokens = "tokensBefore", usage = "usage", tail = "retainedTail", system = "systemMessage");
        let position = position.number().filter(|number| *number >= 0.0 && number.fract() == 0.0);
        // Version 1 has no ids, so there a position counts even beside a `firstKeptEntryId`.
        if let Some(position) = position
            && (kept.is_absent() || !self.row.id.is_id())
        {
            self.point_at(Pointer::Position(position as u32));
        } else {
            self.point_at_id(if kept.is_absent() { respelt } else { kept });
        }
        if kept.is_absent() && !respelt.is_absent() {
            self.row.flags |= RowFlags::BOUNDARY_RESPELT;
        }
        if tokens.number().is_none() {
            self.row.defects |= Defects::FIELD;
        }
        self.optional_usage(usage);
        if tail.is_array() {
            self.row.flags |= RowFlags::HAS_TAIL;
            // The replies in the tail are not read here, so any of them may have come through Responses.
            self.table.clues |= marks::OF_RETAINED_TAIL | Clues::RESPONSES;
        }
        if system.is_truthy() {
            self.row.flags |= RowFlags::HAS_SYSTEM;
        }
        Kind::Compaction
    }

    fn required_usage(&mut self, usage: Cursor) {
        pick!(usage => cost = "cost", total = "totalTokens");
        if !cost.is_object() {
            self.row.defects |= Defects::USAGE;
        }
        if total.number() > Some(MOST_TOKENS) {
            self.row.flags |= RowFlags::IMPOSSIBLE_USAGE;
        }
    }

    fn optional_usage(&mut self, usage: Cursor) {
        if usage.is_truthy() && !usage.get("cost").is_object() {
            self.row.defects |= Defects::USAGE;
        }
    }

    fn message(&mut self, message: Cursor) -> Kind {
        pick!(message => role = "role", content = "content", usage = "usage", stop = "stopReason", api = "api",
            provider = "provider", call = "toolCallId", excluded = "excludeFromContext");
        if !message.is_object() {
            self.row.defects |= Defects::UNUSABLE;
        }
        if role.str().is_some() {
            self.table.clues |= Clues::MESSAGE;
        }
        let kind = match Role::named(role.text()) {
            Role::User => Kind::User,
            Role::Assistant => Kind::Assistant,
            Role::ToolResult => Kind::ToolResult,
            Role::Custom => Kind::Aside,
            Role::Hook => {
                self.table.clues |= Clues::HOOK_MESSAGE;
                Kind::Aside
            }
            Role::Bash => {
                if excluded.is_truthy() {
                    self.row.flags |= RowFlags::NOT_SENT;
                }
                return Kind::Bash;
            }
            Role::System => return Kind::System,
            Role::BranchSummary | Role::CompactionSummary => return Kind::Aside,
            Role::Other => return Kind::OtherRole,
        };
        // The count goes before the calls in the list, and is filled in once they have been read.
        let count_at = self.table.calls.len();
        self.table.calls.push(0);
        self.content(content, kind);
        if kind == Kind::ToolResult {
            self.call_id(call);
        }
        let call_count = self.close_call_list(count_at);
        if kind != Kind::Assistant {
            self.optional_usage(usage);
            return kind;
        }
        self.required_usage(usage);
        let is_lean = api.is_absent() && usage.is_absent() && call_count == 0;
        self.table.clues |= if is_lean { Clues::LEAN_REPLY } else { Clues::FULL_REPLY };
        self.table.clues |= marks::in_provider(provider.text());
        if is_responses_api(api.text()) {
            self.table.clues |= Clues::RESPONSES;
        }
        if StopReason::named(stop.text()).is_failure() {
            self.row.flags |= RowFlags::FAILED;
        }
        kind
    }

    fn call_id(&mut self, id: Cursor) {
        let key = call_key(self.whole(id));
        self.table.calls.push(key);
    }

    /// Fills in the count at `count_at`, or takes it out again if no call follows it. Returns the count.
    fn close_call_list(&mut self, count_at: usize) -> usize {
        let count = self.table.calls.len() - count_at - 1;
        if count == 0 {
            self.table.calls.truncate(count_at);
        } else {
            self.table.calls[count_at] = count as u64;
            self.row.references = count_at as u32;
        }
        count
    }

    /// `holder` is the kind of the entry that has the content.
    fn content(&mut self, content: Cursor, holder: Kind) {
        let pi_can_read_it = match holder {
            Kind::Assistant => content.is_array(),
            Kind::ToolResult => content.is_array() || content.is_nullish(),
            _ => content.is_array() || content.str().is_some(),
        };
        if !pi_can_read_it {
            self.row.defects |= Defects::CONTENT;
        }
        self.blocks(content, holder);
    }

    fn blocks(&mut self, content: Cursor, holder: Kind) {
        for block in content.items() {
            pick!(block => kind = "type", text = "text", thinking = "thinking", signature = "thinkingSignature",
                redacted = "redacted", id = "id", name = "name", arguments = "arguments", data = "data");
            match BlockKind::named(kind.text()) {
                BlockKind::Text => self.require_text(text),
                BlockKind::Thinking => {
                    self.require_text(thinking);
                    self.signature(signature, redacted);
                }
                BlockKind::Call => self.call(id, name, arguments, holder),
                BlockKind::Image => {
                    self.row.flags |= RowFlags::HAS_IMAGE;
                    self.table.clues |= marks::in_image_data(data.text());
                }
                BlockKind::Other => {
                    if !block.is_object() {
                        self.row.defects |= Defects::BLOCK;
                    }
                    self.row.flags |= RowFlags::NEEDS_READING;
                }
            }
        }
    }

    fn require_text(&mut self, text: Cursor) {
        if text.str().is_none() {
            self.row.defects |= Defects::BLOCK;
        }
    }

    fn signature(&mut self, signature: Cursor, redacted: Cursor) {
        if signature.is_truthy() {
            self.row.flags |= RowFlags::HAS_SIGNATURE;
        }
        let may_have_lost_it = !signature.is_truthy() && !redacted.is_absent();
        if !is_padded_base64(self.whole(signature)) || may_have_lost_it {
            self.row.flags |= RowFlags::NEEDS_READING;
        }
    }

    fn call(&mut self, id: Cursor, name: Cursor, arguments: Cursor, holder: Kind) {
        if arguments.is_nullish() {
            self.row.defects |= Defects::ARGUMENTS;
        }
        if !is_plain_call(id.text(), name.text()) || !arguments.is_object() || holder != Kind::Assistant {
            self.row.flags |= RowFlags::NEEDS_READING;
        }
        if holder == Kind::Assistant {
            self.call_id(id);
        }
    }
}

/// Whether the text has nothing but letters, digits and the two `marks`.
#[expect(clippy::needless_bitwise_bool, reason = "with no branch, the compiler can test many bytes at once")]
fn is_made_of(text: &str, marks: [u8; 2]) -> bool {
    let mut is_allowed = true;
    for byte in text.bytes() {
        is_allowed &= byte.is_ascii_alphanumeric() | (byte == marks[0]) | (byte == marks[1]);
    }
    is_allowed
}

fn is_padded_base64(text: &str) -> bool {
    text.len().is_multiple_of(4) && is_made_of(text.trim_end_matches('='), *b"+/")
}

/// Whether every API takes this id and name as they are.
fn is_plain_call(id: &str, name: &str) -> bool {
    let is_plain_id = (1..=LONGEST_PLAIN_ID).contains(&id.len()) && is_made_of(id, *b"_-");
    let is_plain_name = name.len() <= LONGEST_PLAIN_NAME && is_made_of(name, *b"_-");
    is_plain_id && is_plain_name && name.starts_with(|first: char| first.is_ascii_alphabetic())
}
