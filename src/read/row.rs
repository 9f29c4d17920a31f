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
    /// A message that is neither the user's nor the model's, sent as if it were the user's.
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
    /// Whether the line has an id and a parent.
    pub(crate) fn is_entry(self) -> bool {
        self >= Kind::LeafMove
    }

    /// Whether the line is part of the tree.
    pub(crate) fn is_node(self) -> bool {
        self >= Kind::User
    }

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

/// An id as a number: a short one packed whole, a long one as its place in the table's list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key(pub u64);

impl Key {
    /// `null` or the empty string.
    pub const NULL: Key = Key(0);
    /// No such field, or one that is not a string.
    pub const MISSING: Key = Key(u64::MAX);
    const LISTED: u64 = 1 << 63;

    pub fn packed(id: &str) -> Option<Key> {
        let mut bytes = [0; 8];
        match id.as_bytes().try_into() {
            Ok(usual) => bytes = usual,
            Err(_) => bytes.get_mut(..id.len())?.copy_from_slice(id.as_bytes()),
        }
        (id.is_ascii() && !id.ends_with('\0')).then_some(Key(u64::from_le_bytes(bytes)))
    }

    pub fn listed(index: usize) -> Key {
        Key(Self::LISTED | index as u64)
    }

    pub fn list_index(self) -> Option<usize> {
        (self != Key::MISSING && self.0 & Self::LISTED != 0).then_some((self.0 ^ Self::LISTED) as usize)
    }

    pub fn is_id(self) -> bool {
        self != Key::NULL && self != Key::MISSING
    }
}

/// The entry that a compaction, an edit, a label or a leaf move points at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Target {
    Id(Key),
    /// Version 1 counts parsed lines, the header being 0.
    Position(u32),
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Flags: u16 {
        /// A reply that ended in an error or was aborted.
        const FAILED = 1;
        /// Pi passes over it: a falsy line, an empty summary, an excluded command, an edit to nothing.
        const VOID = 1 << 1;
        /// Holds something that a provider might refuse, so the rules must read its body.
        const SUSPECT = 1 << 2;
        const HAS_IMAGE = 1 << 3;
        /// Holds thinking with a signature.
        const SIGNED = 1 << 4;
        const INVALID_UTF8 = 1 << 5;
        /// A compaction that carries its kept messages with it.
        const HAS_TAIL = 1 << 6;
        /// A compaction that carries the system message.
        const HAS_SYSTEM = 1 << 7;
        /// OpenClaw: the entry does not move the visible leaf.
        const SIDE = 1 << 8;
        /// Made from a dialect's line for the reader's sake, and never written back.
        const DERIVED = 1 << 9;
        /// A `custom` entry with which pisess marks the place to resume from.
        const RESUME_MARK = 1 << 10;
        /// A compaction that names its boundary in the short spelling.
        const RETAINS_FROM = 1 << 11;
        /// A reply that claims more tokens than any window holds.
        const IMPOSSIBLE_USAGE = 1 << 12;
        /// A `custom` entry with which pisess marks the provider's errors above it as dealt with.
        const REPAIRED_MARK = 1 << 13;
    }

    /// Shapes that make Pi exit.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Defects: u8 {
        const USAGE = 1;
        const CONTENT = 1 << 1;
        const BLOCK = 1 << 2;
        const ARGUMENTS = 1 << 3;
        const FIELD = 1 << 4;
        const UNUSABLE = 1 << 5;
    }

    /// Signs, anywhere in a file, of who wrote it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Clues: u16 {
        const HARNESS = 1;
        const OMP = 1 << 1;
        const OPENCLAW = 1 << 2;
        const EVENTS = 1 << 3;
        /// A reply in Pi's own spelling: it has an `api`, a `usage` or a `toolCall` block.
        const FULL_REPLY = 1 << 4;
        const LEAN_REPLY = 1 << 5;
        const HOOK_MESSAGE = 1 << 6;
        /// A message with a role.
        const MESSAGE = 1 << 7;
        /// There may be a reply through OpenAI Responses, whose signatures are JSON.
        const RESPONSES = 1 << 8;
        /// The file has been recognised as a session.
        const SESSION = 1 << 9;
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub start: u64,
    pub id: Key,
    pub parent: Key,
    /// With the line feed.
    pub len: u32,
    /// In the file as it was opened, from 1. A patch's new rows take the line that they stand at.
    pub line: u32,
    /// A place in the table's calls for a reply or a result, and in its targets for the rest.
    pub extra: u32,
    pub flags: Flags,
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
        extra: 0,
        flags: Flags::empty(),
        defects: Defects::empty(),
        kind: Kind::Blank,
    };

    pub fn has(&self, flags: Flags) -> bool {
        self.flags.intersects(flags)
    }

    pub fn has_calls(&self) -> bool {
        matches!(self.kind, Kind::Assistant | Kind::ToolResult)
    }

    /// Whether the line is in the list that Pi loads.
    pub fn is_loaded(&self) -> bool {
        match self.kind {
            Kind::Blank | Kind::Unparsed => false,
            Kind::Stray => !self.has(Flags::VOID),
            _ => true,
        }
    }
}
