//! The one model of a session that every command works on, whatever its version or dialect.

pub(crate) mod context;
mod costs;
mod header;
pub(crate) mod history;
pub(crate) mod image;
mod layout;
pub(crate) mod limits;
mod names;
mod overview;
pub(crate) mod patch;
pub(crate) mod recipient;
mod refs;
pub(crate) mod sent;
pub(crate) mod shape;
mod tree;
mod view;
mod viewing;

use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

pub use context::Context;
pub use header::Header;
pub use layout::{Detail, Node};
pub use overview::{Fold, Leaf, Overview};
pub use view::{Part, View};

use crate::error::{Error, Result};
use crate::message::{Entry, Role};
use crate::read::MAX_LINE_BYTES;
use crate::read::dialect::{self, Dialect};
use crate::read::ledger::{Ledger, Totals};
use crate::read::lines::Lines;
use crate::read::parser::{LineParser, Parsed};
use crate::read::row::{Clues, Key, Kind, Pointer, Row, RowFlags, RowId};
use crate::read::scan::{OnProgress, scan};
use crate::read::source::Source;
use crate::read::table::Table;
use tree::Tree;

/// How to read a session.
#[derive(Clone, Copy)]
pub struct ReadOptions<'a> {
    /// What to note about usage in the same pass.
    pub totals: Totals,
    /// Is told how many more bytes have been read.
    pub progress: OnProgress<'a>,
}

impl Default for ReadOptions<'_> {
    fn default() -> Self {
        Self { totals: Totals::None, progress: &|_| {} }
    }
}

/// A session file, read as the program that owns it reads it. A damaged file opens too.
///
/// It holds a small row for each line. Message bodies stay in the file until they are asked for.
#[derive(Clone)]
pub struct Session {
    lines: Lines,
    dialect: &'static Dialect,
    tree: Tree,
    header_row: Option<RowId>,
    header: Header,
    ledger: OnceLock<Ledger>,
}

/// Tells whether a session's file has been rewritten since it was opened.
///
/// Bodies are read from the file when they are asked for, so after a rewrite they are garbage.
#[derive(Clone)]
pub struct Watch(Arc<Source>);

impl Watch {
    /// Fails with [`crate::Error::Changed`] if what was read so far cannot be trusted. An append does no harm.
    pub fn verify(&self) -> Result<()> {
        self.0.verify()
    }
}

/// Opening.
impl Session {
    /// Opens a file, a named pipe, or a `.gz` or `.zst` archive.
    pub fn open(path: impl AsRef<Path>) -> Result<Session> {
        Self::open_with(path, ReadOptions::default())
    }

    /// Like [`Session::open`], with options.
    pub fn open_with(path: impl AsRef<Path>, options: ReadOptions) -> Result<Session> {
        Self::read(Source::open(path.as_ref())?, options)
    }

    /// Reads a stream to its end. `name` stands for it in messages.
    pub fn from_reader(name: impl AsRef<Path>, reader: impl Read, options: ReadOptions) -> Result<Session> {
        Self::read(Source::from_reader(name.as_ref(), reader)?, options)
    }

    /// Reads a session that is already in memory. `name` stands for it in messages.
    pub fn from_bytes(name: impl AsRef<Path>, bytes: Vec<u8>) -> Result<Session> {
        Self::read(Source::from_bytes(name.as_ref(), bytes)?, ReadOptions::default())
    }

    pub(crate) fn read(source: impl Into<Arc<Source>>, options: ReadOptions) -> Result<Session> {
        let source = source.into();
        let parsed = scan(source.text(), options.totals, options.progress).map_err(|limit| source.over_limit(limit))?;
        source.verify()?;
        let mut session = Self::link(Lines::new(source, parsed.table))?;
        // Derived entries did not exist during the scan, so its ledger says nothing about them.
        if let Some(ledger) = parsed.ledger
            && !session.dialect.has_derived_entries()
        {
            session.ledger = ledger.into();
        }
        Ok(session)
    }

    /// Only some lines of a file, each with its number. `None` if they are no session, or one is over the limit.
    pub(crate) fn of_lines(source: Arc<Source>, lines: impl Iterator<Item = (Range<usize>, u32)>) -> Option<Session> {
        let mut parser = LineParser::default();
        let mut parsed = Parsed::default();
        for (span, number) in lines {
            if span.len() > MAX_LINE_BYTES {
                return None;
            }
            parser.push(&source.text()[span.clone()], span.start as u64, &mut parsed);
            parsed.table.rows.last_mut()?.line = number;
        }
        Self::link(Lines::new(source, parsed.table)).ok()
    }

    /// Recognises the dialect of some lines, and builds their tree.
    pub(crate) fn link(lines: Lines) -> Result<Session> {
        let (lines, dialect) = dialect::recognise(lines)?;
        let header_row = lines.table.find(|row| row.kind == Kind::Header);
        let header = match header_row {
            Some(row) => Header::of(&lines.entry(row)),
            None => Header { version: version_of_entries(&lines.table), ..Header::default() },
        };
        let tree = if header.version < 2 { Tree::in_file_order(&lines) } else { Tree::by_parent_ids(&lines, dialect) };
        Ok(Session { lines, dialect, tree, header_row, header, ledger: OnceLock::new() })
    }
}

/// The file as a whole.
impl Session {
    /// Where the session was read from.
    pub fn path(&self) -> &Path {
        &self.lines.source.path
    }

    /// A way to check later that its file is still the one that was read.
    pub fn watch(&self) -> Watch {
        Watch(self.lines.source.clone())
    }

    /// The length of its text in bytes.
    pub fn size(&self) -> u64 {
        self.lines.source.text().len() as u64
    }

    /// The file that this session makes, as plain UTF-8.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.lines.slices().concat()
    }

    /// The header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The name of its dialect, such as `pi` or `oh-my-pi`.
    pub fn dialect(&self) -> &'static str {
        self.dialect.name
    }

    /// How its dialect is read, and what may be done to it.
    pub(crate) fn dialect_traits(&self) -> &'static Dialect {
        self.dialect
    }

    /// The file that was read. A patched session still has the one that it came from.
    pub(crate) fn source(&self) -> &Arc<Source> {
        &self.lines.source
    }

    /// Its text, for code that works on bytes and not on entries.
    pub(crate) fn lines(&self) -> &Lines {
        &self.lines
    }

    pub(crate) fn table(&self) -> &Table {
        &self.lines.table
    }

    pub(crate) fn header_row(&self) -> Option<RowId> {
        self.header_row
    }

    /// Whether it is of version 1, where entries have no ids and each follows the one before.
    pub(crate) fn is_linear(&self) -> bool {
        self.header.version < 2
    }

    /// Whether it has a whole header or a whole entry.
    pub(crate) fn has_content(&self) -> bool {
        self.header_row.is_some() || self.entries().next().is_some()
    }

    /// Commands that sum up many sessions pass over a file that has nothing whole in it.
    pub(crate) fn require_content(&self) -> Result<()> {
        if self.has_content() {
            return Ok(());
        }
        let what = "empty, or damaged throughout; `pisess validate` says more".to_owned();
        Err(Error::NotASession { path: self.path().to_owned(), what })
    }

    pub(crate) fn first_damaged_line(&self) -> Option<u32> {
        let row = self.table().find(|row| row.kind.is_damage())?;
        Some(self.line(row))
    }
}

/// Single entries.
impl Session {
    /// Every entry of the tree, in file order.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = RowId> + Clone {
        self.table().iter().filter(|(_, row)| row.kind.is_node()).map(|(at, _)| at)
    }

    /// An entry's id. In version 1, which has none, it is the entry's position in hexadecimal.
    pub fn id(&self, row: RowId) -> String {
        if let Some(position) = self.tree.position(row) {
            return format!("{position:08x}");
        }
        let key = self.row(row).id;
        if key.is_id() { self.table().id(key) } else { format!(":{}", self.line(row)) }
    }

    /// An entry's type, or its role if it is a message.
    pub fn kind(&self, row: RowId) -> Kind {
        self.row(row).kind
    }

    /// The line that an entry is on, from 1.
    pub fn line(&self, row: RowId) -> u32 {
        self.row(row).line
    }

    /// The length of an entry's line in bytes.
    pub fn entry_size(&self, row: RowId) -> u64 {
        self.row(row).len.into()
    }

    /// An entry, spelt as Pi's version 3 spells it. Write it with [`crate::json`].
    pub fn entry(&self, row: RowId) -> Value {
        self.load_entry(row).into_json()
    }

    /// Parses an entry, and spells it as Pi's version 3 does.
    pub(crate) fn load_entry(&self, row: RowId) -> Entry {
        let mut entry = self.stored_entry(row);
        // If another program has rewritten the file, anything may now stand where the entry was.
        if !entry.json().is_object() {
            return Entry::default();
        }
        self.dialect.respell(&mut entry, row, &self.lines, self.tree.links());
        if self.header.version < 3
            && let Some(message) = entry.message_mut()
            && message.role() == Role::Hook
        {
            message.make_custom();
        }
        entry
    }

    /// Parses a line just as the file has it. This is the form to change and write back.
    pub(crate) fn stored_entry(&self, row: RowId) -> Entry {
        self.lines.entry(row)
    }

    /// The entry that a label, an edit or a compaction's boundary names, if it is in the file.
    pub fn target(&self, row: RowId) -> Option<RowId> {
        match self.table().pointer_of(self.row(row)) {
            Pointer::Id(key) if !self.is_linear() => self.find_key(key),
            Pointer::Id(_) => None,
            // Pi hands out ids as it reads a version 1 file, so a position further down names nothing yet.
            Pointer::Position(position) => self.tree.at_position(position).filter(|&target| target <= row),
        }
    }

    pub(crate) fn row(&self, row: RowId) -> &Row {
        &self.lines.table[row]
    }

    /// Whether a row has any of these flags.
    pub(crate) fn has(&self, row: RowId, flags: RowFlags) -> bool {
        self.row(row).has(flags)
    }

    pub(crate) fn find_key(&self, key: Key) -> Option<RowId> {
        self.tree.find(self.table(), key)
    }

    /// The entry that has exactly this id.
    pub(crate) fn find(&self, id: &str) -> Option<RowId> {
        if !self.is_linear() {
            return self.find_key(self.table().key(id)?);
        }
        if id.len() != 8 {
            return None;
        }
        self.tree.at_position(u32::from_str_radix(id, 16).ok()?)
    }

    /// Where the conversation stood just before this line was written.
    pub(crate) fn entry_before(&self, row: RowId) -> Option<RowId> {
        let rows_above = &self.table().rows[..row.index()];
        let above = RowId::new(rows_above.iter().rposition(|row| row.kind.is_entry())?);
        if self.kind(above) == Kind::LeafMove { self.target(above) } else { Some(above) }
    }
}

/// The version that the entries themselves are written in, whatever the header says.
pub(crate) fn version_of_entries(table: &Table) -> u32 {
    let linked = table.entries().filter(|(_, row)| row.is_linked()).count();
    if linked * 2 <= table.entries().count() { 1 } else { version_with_ids(table) }
}

/// Versions 2 and 3 both have ids, and differ only in the name of one role.
fn version_with_ids(table: &Table) -> u32 {
    if table.clues.contains(Clues::HOOK_MESSAGE) { 2 } else { 3 }
}
