//! Works out which dialect a file is in.

use super::others::{self, Signs};
use super::{ALL, DerivedEntry, Dialect};
use crate::error::{Error, Result};
use crate::read::lines::{Line, Lines};
use crate::read::row::{Clues, Key, Kind, RowFlags};

/// The file's dialect, and its lines with any entries that they stand for.
pub(crate) fn recognise(mut lines: Lines) -> Result<(Lines, &'static Dialect)> {
    // Once a file is known to be a session, it stays one while a repair takes it apart.
    let signs = if lines.table.clues.contains(Clues::SESSION) { Signs::Session } else { others::signs_in(&lines) };
    lines.table.clues.set(Clues::SESSION, signs == Signs::Session);
    let dialect = detect(&lines, signs).map_err(|what| Error::NotASession { path: lines.source.path.clone(), what })?;
    if let Some(derive) = dialect.reading.steps.derive {
        lines = with_derived_entries(&lines, derive);
    }
    Ok((lines, dialect))
}

/// The error says what the file is instead of a session.
fn detect(lines: &Lines, signs: Signs) -> Result<&'static Dialect, String> {
    let first = lines.first_loaded();
    if let Some(what) = others::identify(first.json()) {
        return Err(what);
    }
    for dialect in ALL {
        let recognition = &dialect.recognition;
        if (recognition.matches)(&first, lines.table.clues) && (recognition.is_conclusive || signs != Signs::Foreign) {
            return Ok(dialect);
        }
    }
    Err("JSONL, but not a session".into())
}

/// Puts after each line the entries that it stands for, and takes the line itself out of the tree.
fn with_derived_entries(lines: &Lines, derive: fn(&Lines) -> Vec<DerivedEntry>) -> Lines {
    // After a patch the entries are derived afresh, so those from before are left out.
    let written = lines.table.iter().filter(|(_, row)| !row.has(RowFlags::DERIVED));
    let lines = lines.rearranged(written.map(|(at, _)| Line::Old(at)), RowFlags::empty());

    let mut entries = derive(&lines).into_iter().peekable();
    let mut arranged = Vec::new();
    for (at, row) in lines.table.iter() {
        arranged.push(Line::Old(at));
        while let Some((_, entry)) = entries.next_if(|(from, _)| *from <= at) {
            arranged.push(Line::of_entry(&entry, row.line));
        }
    }
    let mut lines = lines.rearranged(arranged.into_iter(), RowFlags::DERIVED);
    for row in &mut lines.table.rows {
        if row.is_loaded() && !row.has(RowFlags::DERIVED) {
            row.kind = Kind::Bookkeeping;
            row.id = Key::MISSING;
            row.references = 0;
        }
    }
    lines
}
