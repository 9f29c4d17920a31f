//! The one model of a session that every command works on, whatever its version or dialect.

pub(crate) mod context;
mod header;
pub(crate) mod image;
mod layout;
pub(crate) mod limits;
mod overview;
pub(crate) mod patch;
mod refs;
pub(crate) mod sent;
pub(crate) mod shape;
mod tree;
mod view;

use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use serde_json::Value;

pub use context::Context;
pub use header::Header;
pub use layout::Node;
pub use overview::{Fold, Leaf, Overview};
pub use view::{Part, View};

use crate::error::Result;
use crate::json;
use crate::read::dialect::{self, Dialect};
use crate::read::ledger::{Ledger, Totals, Usage};
use crate::read::lines::Lines;
use crate::read::row::{Flags, Key, Kind, Row, RowId, Target};
use crate::read::scan::{self, Progress, Scanned, Scanner};
use crate::read::source::Source;
use crate::read::table::Table;
use tree::Tree;

/// How to read a session.
#[derive(Clone, Copy)]
pub struct ReadOptions<'a> {
    /// What to note about usage in the same pass.
    pub totals: Totals,
    /// Is told how many more bytes have been read.
    pub progress: Progress<'a>,
}

impl Default for ReadOptions<'_> {
    fn default() -> Self {
        Self { totals: Totals::None, progress: &|_| {} }
    }
}

/// A session file, read as its owner reads it. A damaged file opens too.
///
/// It holds a small row for each line. Message bodies stay in the file until they are asked for.
#[derive(Clone)]
pub struct Session {
    pub(crate) lines: Lines,
    pub(crate) dialect: &'static Dialect,
    pub(crate) tree: Tree,
    pub(crate) header_row: Option<RowId>,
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
        let scanned =
            scan::scan(source.text(), options.totals, options.progress).map_err(|limit| source.over_limit(limit))?;
        source.verify()?;
        let mut session = Self::link(Lines::new(source, scanned.table))?;
        if let Some(ledger) = scanned.ledger.filter(|_| session.dialect.translate.is_none()) {
            session.ledger = ledger.into();
        }
        Ok(session)
    }

    /// Only some lines of a file, each with its number. `None` if they are no session, or one is over the limit.
    pub(crate) fn of_lines(source: Arc<Source>, lines: impl Iterator<Item = (Range<usize>, u32)>) -> Option<Session> {
        let (mut scanner, mut scanned) = (Scanner::default(), Scanned::default());
        for (span, number) in lines {
            let line = Some(&source.text()[span.clone()]).filter(|line| line.len() <= crate::read::MAX_LINE_BYTES)?;
            scanner.push(line, span.start as u64, &mut scanned);
            scanned.table.rows.last_mut()?.line = number;
        }
        Self::link(Lines::new(source, scanned.table)).ok()
    }

    pub(crate) fn link(lines: Lines) -> Result<Session> {
        let (lines, dialect) = dialect::recognise(lines)?;
        let header_row = lines.table.iter().find(|(_, row)| row.kind == Kind::Header).map(|(at, _)| at);
        let header = match header_row {
            Some(row) => Header::of(&lines.value(row)),
            None => Header { version: version_of_entries(&lines.table), ..Header::default() },
        };
        let tree = Tree::new(&lines, dialect, header.version < 2);
        Ok(Session { lines, dialect, tree, header_row, header, ledger: OnceLock::new() })
    }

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

    /// The name that the user last gave it.
    pub fn name(&self) -> Option<String> {
        let last = self.table().iter().rev().find(|(_, row)| row.kind == Kind::SessionInfo);
        // oh-my-pi's first line holds the title, and overrides the rest.
        let first = self.lines.first_value();
        let name = match last {
            _ if first["type"] == "title" => first["title"].clone(),
            Some((row, _)) => self.entry(row)["name"].take(),
            None => first["title"].clone(),
        };
        Some(json::text(&name).trim().to_owned()).filter(|name| !name.is_empty())
    }

    /// The name that these entries give it, for output that must hold nothing of any other entry.
    pub fn name_among(&self, rows: impl Iterator<Item = RowId>) -> Option<String> {
        let is_naming = |&row: &RowId| self.kind(row) == Kind::SessionInfo;
        let newest = rows.filter(is_naming).max();
        if newest == self.entries().rfind(is_naming) {
            return self.name();
        }
        let entry = self.entry(newest?);
        let name = json::text(&entry["name"]).trim();
        if name.is_empty() { None } else { Some(name.to_owned()) }
    }

    /// Every entry of the tree, in file order.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = RowId> + Clone {
        self.table().iter().filter(|(_, row)| row.kind.is_node()).map(|(at, _)| at)
    }

    /// An entry's id. In version 1, which has none, it is the entry's position in hexadecimal.
    pub fn id(&self, row: RowId) -> String {
        match self.tree.position(row) {
            Some(position) => format!("{position:08x}"),
            None if self.row(row).id.is_id() => self.table().id(self.row(row).id),
            None => format!(":{}", self.line(row)),
        }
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
        let mut entry = self.lines.value(row);
        // A rewrite can put anything where the entry was.
        if !entry.is_object() {
            return Value::Null;
        }
        if let Some(respell) = self.dialect.respell {
            respell(&mut entry, &self.tree.links, row);
        }
        if let Some(inline) = self.dialect.inline {
            inline(&mut entry, &self.lines);
        }
        if self.header.version < 3 && entry["message"]["role"] == "hookMessage" {
            entry["message"]["role"] = "custom".into();
        }
        entry
    }

    /// The entry that a label, an edit or a compaction's boundary names, if it is in the file.
    pub fn target(&self, row: RowId) -> Option<RowId> {
        match (self.table().target_of(self.row(row)), self.is_linear()) {
            // Pi hands out ids as it goes, so a position further down names nothing yet.
            (Target::Position(position), true) => self.tree.at_position(position).filter(|&target| target <= row),
            (Target::Id(key), false) => self.find_key(key),
            _ => None,
        }
    }

    /// What all branches together have cost.
    pub fn usage(&self) -> Usage {
        self.ledger().total()
    }

    /// The model that an entry's usage is put down to, as `provider/model`.
    pub fn model_at(&self, row: RowId) -> Option<&str> {
        let ledger = self.ledger();
        ledger.at(row).map(|spend| ledger.model(spend))
    }

    /// What these entries cost.
    pub fn usage_of(&self, rows: &[RowId]) -> Usage {
        let parts: Vec<Usage> =
            rows.par_chunks(1024).map(|rows| self.ledger_of(rows.iter().copied()).total()).collect();
        parts.into_iter().sum()
    }

    pub(crate) fn ledger(&self) -> &Ledger {
        self.ledger.get_or_init(|| self.ledger_of(self.table().iter().map(|(at, _)| at)))
    }

    fn ledger_of(&self, rows: impl Iterator<Item = RowId>) -> Ledger {
        let mut scanned = Scanned::new(Totals::Itemised);
        let bytes = |row: RowId| if self.kind(row).is_node() { self.lines.bytes(row) } else { b"" };
        Scanner::with(|scanner| rows.for_each(|row| scanner.push(bytes(row), 0, &mut scanned)));
        scanned.ledger.unwrap_or_default()
    }

    pub(crate) fn into_itemised_ledger(mut self) -> Ledger {
        if self.ledger().detail < Totals::Itemised {
            self.ledger.take();
            self.ledger();
        }
        self.ledger.into_inner().unwrap_or_default()
    }

    /// For what sums up many sessions, a file with nothing whole in it is not one.
    pub(crate) fn require_content(&self) -> Result<()> {
        let what = "empty, or damaged throughout; `pisess validate` says more".to_owned();
        let has_content = self.header_row.is_some() || self.entries().next().is_some();
        has_content.then_some(()).ok_or(crate::Error::NotASession { path: self.path().to_owned(), what })
    }

    pub(crate) fn first_damaged_line(&self) -> Option<u32> {
        self.table().rows.iter().find(|row| row.kind.is_damage()).map(|row| row.line)
    }

    pub(crate) fn table(&self) -> &Table {
        &self.lines.table
    }

    pub(crate) fn row(&self, row: RowId) -> &Row {
        &self.lines.table[row]
    }

    pub(crate) fn has(&self, row: RowId, flags: Flags) -> bool {
        self.row(row).has(flags)
    }

    /// Version 1: no ids, and each entry follows the one before.
    pub(crate) fn is_linear(&self) -> bool {
        self.header.version < 2
    }

    pub(crate) fn find_key(&self, key: Key) -> Option<RowId> {
        self.tree.index.find(self.table(), key)
    }

    pub(crate) fn find(&self, id: &str) -> Option<RowId> {
        if self.is_linear() {
            return self.tree.at_position(u32::from_str_radix(id, 16).ok().filter(|_| id.len() == 8)?);
        }
        self.find_key(self.table().key(id)?)
    }

    /// Where the conversation stood just before this line was written.
    pub(crate) fn entry_before(&self, row: RowId) -> Option<RowId> {
        let above = RowId::new(self.table().rows[..row.index()].iter().rposition(|row| row.kind.is_entry())?);
        if self.kind(above).is_node() { Some(above) } else { self.target(above) }
    }
}

/// The version that the entries themselves are written in.
pub(crate) fn version_of_entries(table: &Table) -> u32 {
    let linked = table.entries().filter(|(_, row)| row.id.is_id() && row.parent != Key::MISSING).count();
    match table.clues.contains(crate::read::row::Clues::HOOK_MESSAGE) {
        _ if linked * 2 <= table.entries().count() => 1,
        true => 2,
        false => 3,
    }
}
