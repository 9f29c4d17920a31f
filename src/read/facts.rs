//! From one parsed line to its row.

use xxhash_rust::xxh3::xxh3_64;

use super::row::{Clues, Defects, Flags, Key, Kind, Row, Target};
use super::table::Table;
use super::tape::{Cursor, pick};
use super::{abridge, dialect};

/// The `customType` of the entry that marks where to resume.
pub(crate) const RESUME_MARK: &str = "pisess.resume";
/// The `customType` of an entry that says the provider's errors above it have been dealt with.
pub(crate) const REPAIRED_MARK: &str = "pisess.repaired";

const MOST_TOKENS: f64 = 12e6;

pub(super) struct Facts<'a> {
    table: &'a mut Table,
    row: Row,
    read_a_long_string: bool,
}

impl<'a> Facts<'a> {
    /// The row for `line`, and whether it rests on a string that abridging could have cut.
    pub fn of(line: Cursor, table: &'a mut Table) -> (Row, bool) {
        let mut facts = Facts { table, row: Row::BLANK, read_a_long_string: false };
        facts.row.kind = facts.entry(line);
        (facts.row, facts.read_a_long_string)
    }

    /// A string whose every byte matters.
    fn whole<'t>(&mut self, value: Cursor<'t>) -> &'t str {
        self.read_a_long_string |= abridge::may_have_cut(value.text());
        value.text()
    }

    fn key(&mut self, value: Cursor) -> Key {
        match value.str() {
            Some(_) => {
                let id = self.whole(value);
                self.table.intern(id)
            }
            None if value.is_nullish() && !value.is_absent() => Key::NULL,
            None => Key::MISSING,
        }
    }

    fn target(&mut self, target: Target) {
        self.row.extra = self.table.targets.len() as u32;
        self.table.targets.push(target);
    }

    fn target_id(&mut self, value: Cursor) {
        let key = self.key(value);
        self.target(Target::Id(key));
    }

    fn flag(&mut self, flags: Flags, when: bool) {
        if when {
            self.row.flags |= flags;
        }
    }

    fn defect(&mut self, defect: Defects, when: bool) {
        if when {
            self.row.defects |= defect;
        }
    }

    fn clue(&mut self, clue: Clues, when: bool) {
        if when {
            self.table.clues |= clue;
        }
    }

    fn entry(&mut self, entry: Cursor) -> Kind {
        pick!(entry => kind = "type", id = "id", parent = "parentId", message = "message", mode = "appendMode");
        let is_linked = id.str().is_some() && !parent.is_absent();
        if matches!(kind.text(), "" | "text" | "image" | "thinking" | "toolCall") && !is_linked {
            self.flag(Flags::VOID, !entry.is_truthy());
            return Kind::Stray;
        }
        self.row.id = self.key(id);
        self.row.parent = self.key(parent);
        self.clue(Clues::OPENCLAW, !mode.is_absent());
        self.flag(Flags::SIDE, mode.text() == "side");
        match kind.text() {
            "message" => self.message(message),
            "session" => {
                self.clue(Clues::HARNESS, entry.get("metadata").is_object());
                self.clue(Clues::OMP, entry.get("title").str().is_some());
                Kind::Header
            }
            "compaction" => self.compaction(entry),
            "branch_summary" => {
                pick!(entry => summary = "summary", usage = "usage");
                self.defect(Defects::FIELD, summary.str().is_none());
                self.flag(Flags::VOID, !summary.is_truthy());
                self.usage(usage, false);
                Kind::BranchSummary
            }
            "custom_message" => {
                self.content(entry.get("content"), Kind::CustomMessage);
                Kind::CustomMessage
            }
            "context_edit" => {
                pick!(entry => target = "targetId", replacement = "replacement");
                self.target_id(target);
                let omits = replacement.is_nullish() && !replacement.is_absent();
                let content = replacement.get("content");
                self.flag(Flags::VOID, omits);
                self.defect(Defects::UNUSABLE, !omits && !content.is_array() && content.str().is_none());
                self.blocks(content, Kind::ContextEdit);
                Kind::ContextEdit
            }
            "usage" => {
                self.usage(entry.get("usage"), true);
                Kind::Usage
            }
            "label" => {
                self.target_id(entry.get("targetId"));
                Kind::Label
            }
            "session_info" => {
                let name = entry.get("name");
                self.defect(Defects::FIELD, !name.is_nullish() && name.str().is_none());
                Kind::SessionInfo
            }
            "model_change" => {
                self.clue(Clues::OMP, entry.get("model").str().is_some() && entry.get("modelId").is_absent());
                Kind::ModelChange
            }
            "thinking_level_change" => Kind::ThinkingChange,
            "custom" => {
                let name = entry.get("customType").text();
                self.clue(Clues::OPENCLAW, name == "model-snapshot" || name.starts_with("openclaw"));
                self.flag(Flags::RESUME_MARK, name == RESUME_MARK);
                self.flag(Flags::REPAIRED_MARK, name == REPAIRED_MARK);
                Kind::Custom
            }
            other => self.foreign_entry(other, entry),
        }
    }

    fn foreign_entry(&mut self, name: &str, entry: Cursor) -> Kind {
        let (kind, clue) = dialect::entry_type(name, self.row.id.is_id());
        self.clue(clue, true);
        match kind {
            Kind::Reset => self.target_id(entry.get("firstKeptEntryId")),
            Kind::LeafMove => {
                pick!(entry => target = "targetId", append_to = "appendParentId");
                self.target_id(target);
                self.clue(Clues::OPENCLAW, !append_to.is_absent());
                // OpenClaw's second cursor takes the next place in the list.
                let key = self.key(if append_to.is_absent() { target } else { append_to });
                self.table.targets.push(Target::Id(key));
            }
            _ => {}
        }
        kind
    }

    fn compaction(&mut self, entry: Cursor) -> Kind {
        pick!(entry => kept = "firstKeptEntryId", position = "firstKeptEntryIndex", short = "retainFromId",
            tokens = "tokensBefore", usage = "usage", tail = "retainedTail", system = "systemMessage");
        match position.number() {
            Some(position)
                if position >= 0.0 && position.fract() == 0.0 && (kept.is_absent() || !self.row.id.is_id()) =>
            {
                self.target(Target::Position(position as u32));
            }
            _ => self.target_id(if kept.is_absent() { short } else { kept }),
        }
        self.flag(Flags::RETAINS_FROM, kept.is_absent() && !short.is_absent());
        self.defect(Defects::FIELD, tokens.number().is_none());
        self.usage(usage, false);
        self.flag(Flags::HAS_TAIL, tail.is_array());
        self.clue(Clues::HARNESS | Clues::RESPONSES, tail.is_array());
        self.flag(Flags::HAS_SYSTEM, system.is_truthy());
        Kind::Compaction
    }

    fn usage(&mut self, usage: Cursor, required: bool) {
        pick!(usage => cost = "cost", total = "totalTokens");
        self.defect(Defects::USAGE, (required || usage.is_truthy()) && !cost.is_object());
        self.flag(Flags::IMPOSSIBLE_USAGE, required && total.number() > Some(MOST_TOKENS));
    }

    fn message(&mut self, message: Cursor) -> Kind {
        pick!(message => role = "role", content = "content", usage = "usage", stop = "stopReason", api = "api",
            provider = "provider", call = "toolCallId", excluded = "excludeFromContext");
        self.defect(Defects::UNUSABLE, !message.is_object());
        self.clue(Clues::MESSAGE, role.str().is_some());
        let kind = match role.text() {
            "user" => Kind::User,
            "assistant" => Kind::Assistant,
            "toolResult" => Kind::ToolResult,
            "system" => return Kind::System,
            "bashExecution" => {
                self.flag(Flags::VOID, excluded.is_truthy());
                return Kind::Bash;
            }
            "branchSummary" | "compactionSummary" => return Kind::Aside,
            "custom" => Kind::Aside,
            "hookMessage" => {
                self.clue(Clues::HOOK_MESSAGE, true);
                Kind::Aside
            }
            _ => return Kind::OtherRole,
        };
        let calls = self.table.calls.len();
        self.table.calls.push(0);
        self.content(content, kind);
        self.usage(usage, kind == Kind::Assistant);
        if kind == Kind::Assistant {
            let has_call = self.table.calls.len() > calls + 1;
            let is_lean = api.is_absent() && usage.is_absent() && !has_call;
            self.clue(if is_lean { Clues::LEAN_REPLY } else { Clues::FULL_REPLY }, true);
            self.clue(Clues::OPENCLAW, provider.text() == "openclaw");
            self.clue(Clues::RESPONSES, api.text().ends_with("responses"));
            self.flag(Flags::FAILED, matches!(stop.text(), "error" | "aborted"));
        } else if kind == Kind::ToolResult {
            self.call_id(call);
        }
        match self.table.calls.len() - calls - 1 {
            0 => self.table.calls.truncate(calls),
            count => (self.table.calls[calls], self.row.extra) = (count as u64, calls as u32),
        }
        kind
    }

    fn content(&mut self, content: Cursor, of: Kind) {
        let fits = content.is_array()
            || match of {
                Kind::Assistant => false,
                Kind::ToolResult => content.is_nullish(),
                _ => content.str().is_some(),
            };
        self.defect(Defects::CONTENT, !fits);
        self.blocks(content, of);
    }

    fn blocks(&mut self, content: Cursor, of: Kind) {
        for block in content.items() {
            pick!(block => kind = "type", text = "text", thinking = "thinking", signature = "thinkingSignature",
                redacted = "redacted", id = "id", name = "name", arguments = "arguments", data = "data");
            match kind.text() {
                "text" => self.defect(Defects::BLOCK, text.str().is_none()),
                "thinking" => {
                    self.defect(Defects::BLOCK, thinking.str().is_none());
                    let is_plain =
                        is_padded_base64(self.whole(signature)) && (signature.is_truthy() || redacted.is_absent());
                    self.flag(Flags::SUSPECT, !is_plain);
                    self.flag(Flags::SIGNED, signature.is_truthy());
                }
                "toolCall" => {
                    self.defect(Defects::ARGUMENTS, arguments.is_nullish());
                    let is_plain = is_plain_call(id.text(), name.text()) && arguments.is_object();
                    self.flag(Flags::SUSPECT, !is_plain || of != Kind::Assistant);
                    if of == Kind::Assistant {
                        self.call_id(id);
                    }
                }
                "image" => {
                    self.flag(Flags::HAS_IMAGE, true);
                    self.clue(Clues::OMP, dialect::is_blob_reference(data.text()));
                }
                _ => {
                    self.defect(Defects::BLOCK, !block.is_object());
                    self.flag(Flags::SUSPECT, true);
                }
            }
        }
    }

    fn call_id(&mut self, id: Cursor) {
        let hash = xxh3_64(self.whole(id).as_bytes());
        self.table.calls.push(hash);
    }
}

fn all_in(text: &str, extra: [u8; 2]) -> bool {
    text.bytes().fold(true, |all, byte| all & (byte.is_ascii_alphanumeric() | (byte == extra[0]) | (byte == extra[1])))
}

fn is_padded_base64(text: &str) -> bool {
    text.len().is_multiple_of(4) && all_in(text.trim_end_matches('='), *b"+/")
}

/// Whether every API takes this id and name as they are.
fn is_plain_call(id: &str, name: &str) -> bool {
    let is_word = |text: &str, longest| (1..=longest).contains(&text.len()) && all_in(text, *b"_-");
    is_word(id, 40) && is_word(name, 64) && name.starts_with(|c: char| c.is_ascii_alphabetic())
}
