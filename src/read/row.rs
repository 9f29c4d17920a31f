//! The few facts that are kept about each line.

use bitflags::bitflags;
use serde::Serialize;

/// An entry of one session. It means nothing in any other session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RowId(pub(crate) u32);

impl RowId {
    pub(crate) fn new(index: usize) -> Self {
        Self(index as u32)
    }

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a line is: for a message, its role; for any other entry, its type.
// The order matters: the methods below test for ranges of kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// An empty line.
    Blank,
    /// A line that is not JSON.
    Unparsed,
    /// JSON that is not an entry.
    Stray,
    /// The session's header.
    Header,
    /// A line that a dialect keeps for itself, outside the tree.
    Bookkeeping,
    /// A dialect's record of a move to another entry.
    LeafMove,
    /// A prompt.
    User,
    /// A reply.
    Assistant,
    /// The result of a tool call.
    ToolResult,
    /// A change to the system prompt or the tools.
    System,
    /// A shell command that the user ran.
    Bash,
    /// A `message` entry that holds an extension's text or a summary. It is sent as if it were the user's.
    Aside,
    /// A message with a role that Pi does not know.
    OtherRole,
    /// Text that an extension adds to the context.
    CustomMessage,
    /// A summary that takes the place of older history.
    Compaction,
    /// A summary of a branch that was left.
    BranchSummary,
    /// A change to how an earlier message is sent.
    ContextEdit,
    /// A dialect's fresh start, with no summary.
    Reset,
    /// A switch of model.
    ModelChange,
    /// A switch of thinking level.
    ThinkingChange,
    /// Tokens spent outside any message.
    Usage,
    /// A name for another entry.
    Label,
    /// A name for the session.
    SessionInfo,
    /// An extension's or a dialect's own data.
    Custom,
    /// An entry of a type that pisess does not know.
    Unknown,
}

impl Kind {
    /// Whether the line is of a kind that has an id and a parent.
    pub(crate) fn is_entry(self) -> bool {
        self >= Kind::LeafMove
    }

    /// Whether the line is part of the tree, as every entry is but a leaf move.
    pub(crate) fn is_node(self) -> bool {
        self >= Kind::User
    }

    /// Whether the line is no part of a session as it stands.
    pub(crate) fn is_damage(self) -> bool {
        matches!(self, Kind::Unparsed | Kind::Stray)
    }

    /// Whether the entry's type is `message`.
    pub fn is_message(self) -> bool {
        (Kind::User..=Kind::OtherRole).contains(&self)
    }

    /// Whether the entry puts a message into the context.
    pub fn is_spoken(self) -> bool {
        (Kind::User..=Kind::BranchSummary).contains(&self)
    }

    /// Whether the entry starts the context afresh.
    pub fn is_fold(self) -> bool {
        matches!(self, Kind::Compaction | Kind::Reset)
    }

    /// The kind in a word or two.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Blank => "blank line",
            Kind::Unparsed | Kind::Stray => "damaged line",
            Kind::Header => "header",
            Kind::Bookkeeping => "bookkeeping",
            Kind::LeafMove => "leaf move",
            Kind::User => "user",
            Kind::Assistant => "assistant",
            Kind::ToolResult => "result",
            Kind::System => "system",
            Kind::Bash => "shell",
            Kind::Aside | Kind::CustomMessage => "note",
            Kind::OtherRole => "other message",
            Kind::Compaction => "compaction",
            Kind::BranchSummary => "branch summary",
            Kind::ContextEdit => "context edit",
            Kind::Reset => "reset",
            Kind::ModelChange => "model",
            Kind::ThinkingChange => "thinking level",
            Kind::Usage => "usage",
            Kind::Label => "label",
            Kind::SessionInfo => "name",
            Kind::Custom => "custom",
            Kind::Unknown => "unknown",
        }
    }
}

/// An entry's id as a number, so that rows hold no strings.
///
/// An ASCII id of up to eight bytes, as Pi makes them, is the number itself. A longer one is known by its place in the
/// table's list of long ids, with the top bit set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key(u64);

impl Key {
    /// `null` or the empty string.
    pub const NULL: Key = Key(0);
    /// No such field, or one that is not a string.
    pub const MISSING: Key = Key(u64::MAX);
    const LISTED: u64 = 1 << 63;

    /// `None` if the id is one that must be listed.
    pub(super) fn packed(id: &str) -> Option<Key> {
        let mut bytes = [0; 8];
        // Pi's own ids have exactly eight bytes, and a copy of a fixed length is much faster.
        match id.as_bytes().try_into() {
            Ok(usual) => bytes = usual,
            Err(_) => bytes.get_mut(..id.len())?.copy_from_slice(id.as_bytes()),
        }
        let can_be_unpacked = id.is_ascii() && !id.ends_with('\0');
        can_be_unpacked.then_some(Key(u64::from_le_bytes(bytes)))
    }

    /// The id of a key that [`Key::packed`] made.
    pub(super) fn unpacked(self) -> String {
        String::from_utf8_lossy(&self.0.to_le_bytes()).trim_end_matches('\0').to_owned()
    }

    pub(super) fn listed(index: usize) -> Key {
        Key(Self::LISTED | index as u64)
    }

    pub(super) fn list_index(self) -> Option<usize> {
        let is_listed = self != Key::MISSING && self.0 & Self::LISTED != 0;
        is_listed.then_some((self.0 ^ Self::LISTED) as usize)
    }

    pub fn is_id(self) -> bool {
        self != Key::NULL && self != Key::MISSING
    }
}

/// How a compaction, an edit, a label or a leaf move names the entry that it is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pointer {
    Id(Key),
    /// Version 1 counts the lines that parse, the header being 0.
    Position(u32),
}

bitflags! {
    /// What is known of a line without parsing it again.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct RowFlags: u16 {
        /// A reply that ended in an error or was aborted.
        const FAILED = 1;
        /// A line of JSON that JavaScript takes for false, such as `null` or `0`. Pi does not load it.
        const FALSY = 1 << 1;
        /// A branch summary with no text, or a shell command that the user kept from the model.
        const NOT_SENT = 1 << 2;
        /// An edit that leaves its target out of what is sent.
        const OMITS_TARGET = 1 << 3;
        /// The row is not enough to show that every provider takes the line, so the rules must read its body.
        const NEEDS_READING = 1 << 4;
        const HAS_IMAGE = 1 << 5;
        /// Holds thinking with a signature.
        const HAS_SIGNATURE = 1 << 6;
        const INVALID_UTF8 = 1 << 7;
        /// A compaction that carries its kept messages with it.
        const HAS_TAIL = 1 << 8;
        /// A compaction that carries the system message.
        const HAS_SYSTEM = 1 << 9;
        /// An entry that its dialect writes to one side, without making it the active leaf.
        const SIDE_ENTRY = 1 << 10;
        /// Not a line of the file, but an entry that a dialect's line stands for. It is never written back.
        const DERIVED = 1 << 11;
        /// A `custom` entry with which pisess marks the place to resume from.
        const RESUME_MARK = 1 << 12;
        /// A `custom` entry with which pisess marks the provider's errors above it as dealt with.
        const REPAIRED_MARK = 1 << 13;
        /// A compaction that names its first kept entry in a dialect's field, and not in Pi's.
        const BOUNDARY_RESPELT = 1 << 14;
        /// A reply that claims more tokens than any context window holds.
        const IMPOSSIBLE_USAGE = 1 << 15;
    }

    /// Shapes of an entry that make Pi exit.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Defects: u8 {
        /// No `usage` where one is needed, or one without a `cost`.
        const USAGE = 1;
        /// `content` of the wrong type.
        const CONTENT = 1 << 1;
        /// A block that is no object, or lacks its text.
        const BLOCK = 1 << 2;
        /// A call without `arguments`.
        const ARGUMENTS = 1 << 3;
        /// A compaction's `tokensBefore`, a branch's `summary` or the session's `name` of the wrong type.
        const FIELD = 1 << 4;
        /// A `message` entry without a message, or an edit without a replacement.
        const UNUSABLE = 1 << 5;
    }

    /// Signs, anywhere in a file, of which program wrote it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Clues: u16 {
        const HARNESS = 1;
        const OMP = 1 << 1;
        const OPENCLAW = 1 << 2;
        /// An event that `pi --mode json` prints.
        const EVENTS = 1 << 3;
        /// A reply in Pi's own spelling: it has an `api`, a `usage` or a `toolCall` block.
        const FULL_REPLY = 1 << 4;
        /// A reply with none of those.
        const LEAN_REPLY = 1 << 5;
        /// A message with a role that only version 2 has.
        const HOOK_MESSAGE = 1 << 6;
        /// A message with any role.
        const MESSAGE = 1 << 7;
        /// There may be a reply through OpenAI Responses, whose signatures are JSON.
        const RESPONSES = 1 << 8;
        /// The file has been recognised as a session.
        const SESSION = 1 << 9;
    }
}

/// What is kept in memory about one line. Files have millions of lines, so it must stay small.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    /// The offset of the line's first byte.
    pub start: u64,
    pub id: Key,
    pub parent: Key,
    /// In bytes, with the line feed.
    pub len: u32,
    /// In the file as it was opened, from 1. A line that a patch adds has the number of the line that it stands at.
    pub line: u32,
    /// Where the table lists what the line refers to, or 0 for nothing. Read it with `Table::calls_of` or `pointer_of`.
    pub(super) references: u32,
    pub flags: RowFlags,
    pub defects: Defects,
    pub kind: Kind,
}

impl Row {
    pub const BLANK: Row = Row {
        start: 0,
        id: Key::MISSING,
        parent: Key::MISSING,
        len: 0,
        line: 0,
        references: 0,
        flags: RowFlags::empty(),
        defects: Defects::empty(),
        kind: Kind::Blank,
    };

    /// Whether it has any of these flags.
    pub fn has(&self, flags: RowFlags) -> bool {
        self.flags.intersects(flags)
    }

    /// Whether it is of a kind that refers to calls: a reply or a result.
    pub fn has_calls(&self) -> bool {
        matches!(self.kind, Kind::Assistant | Kind::ToolResult)
    }

    /// Whether it has an id, and says what its parent is.
    pub fn is_linked(&self) -> bool {
        self.id.is_id() && self.parent != Key::MISSING
    }

    /// Whether the line is in the list that Pi loads.
    pub fn is_loaded(&self) -> bool {
        match self.kind {
            Kind::Blank | Kind::Unparsed => false,
            Kind::Stray => !self.has(RowFlags::FALSY),
            _ => true,
        }
    }
}
