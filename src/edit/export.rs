//! New Pi version 3 sessions made from another session: from one path of it, or from all of it.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::Serialize;

use super::translate;
use crate::check::{self, Finding};
use crate::error::{EditError, Result};
use crate::message::{Entry, Message};
use crate::read::lines::Line;
use crate::read::row::{Clues, Kind, RowFlags, RowId};
use crate::session::Session;
use crate::session::context::StoredIn;
use crate::session::patch::Patch;
use crate::time;

/// The version of Pi's format that an export is written in.
const VERSION: u32 = 3;
/// How many entries one task copies.
const ENTRIES_PER_TASK: usize = 4096;

/// A new session in memory. [`super::write_new`] writes it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Export {
    /// The session, with a new id, and its source as its parent.
    #[serde(skip)]
    pub session: Session,
    /// The entry types that Pi has no counterpart for, and how many of each became `custom` entries.
    pub set_aside: BTreeMap<String, usize>,
    /// What had to be mended on the way.
    pub fixes: Vec<Finding>,
}

/// The path to `at`, or to the active leaf, as a session of its own.
pub fn fork(source: &Session, at: Option<&str>) -> Result<Export> {
    let mended = check::mend_structure(source, at)?;
    let session = &*mended.session;
    let Some(leaf) = mended.leaf else {
        return Err(EditError::NothingToFork { path: source.path().to_owned() }.into());
    };
    let to_copy = EntriesToCopy::path_to(session, leaf);
    let copy = to_copy.copy()?;

    let mut patch = Patch::new(&copy.session);
    match_context(session, Some(leaf), &mut patch);
    let copied_rows: HashSet<RowId> = to_copy.entries.iter().map(|entry| entry.row).collect();
    for (target, label) in session.labels() {
        if copied_rows.contains(&target) {
            patch.append(Entry::labelling(&session.id(target), &label));
        }
    }
    Ok(Export { session: patch.apply()?, set_aside: copy.set_aside, fixes: mended.fixes })
}

/// The whole tree as Pi spells it, with the same context at the same leaf, and every error mended.
pub fn convert(source: &Session) -> Result<Export> {
    let mended = check::mend_structure(source, None)?;
    let session = &*mended.session;
    let copy = EntriesToCopy::whole_tree(session).copy()?;

    let mut patch = Patch::new(&copy.session);
    let leaf = mended.leaf.and_then(|leaf| copy.session.find(&session.id(leaf)));
    if leaf != copy.session.active_leaf() {
        patch.resume_from(leaf);
    }
    match_context(session, mended.leaf, &mut patch);
    if let Some(name) = session.name()
        && copy.session.name().as_ref() != Some(&name)
    {
        patch.append(Entry::naming_the_session(&name));
    }
    let converted = patch.apply()?;

    let repair = check::plan_repair(&converted, &check::Options::default())?;
    let mut fixes = mended.fixes;
    fixes.extend(repair.fixes);
    Ok(Export { session: repair.repaired.unwrap_or(converted), set_aside: copy.set_aside, fixes })
}

/// The entries of a session that are to be copied.
struct EntriesToCopy<'s> {
    session: &'s Session,
    entries: Vec<EntryToCopy>,
    /// For each entry that is left behind, the next one on the path that is not. A fold that kept everything from the
    /// first keeps everything from the second in the copy.
    successors: HashMap<RowId, RowId>,
}

#[derive(Clone, Copy)]
struct EntryToCopy {
    row: RowId,
    /// Its parent in the copy.
    parent: Option<RowId>,
}

/// A new session with just the copied entries.
struct CopiedSession {
    session: Session,
    /// As in [`Export::set_aside`].
    set_aside: BTreeMap<String, usize>,
}

/// What one task makes of its entries.
#[derive(Default)]
struct CopiedLines {
    lines: Vec<Line>,
    /// The type of each entry that was set aside.
    set_aside: Vec<String>,
}

impl<'s> EntriesToCopy<'s> {
    fn whole_tree(session: &'s Session) -> EntriesToCopy<'s> {
        let entries = session.entries().map(|row| EntryToCopy { row, parent: session.parent(row) }).collect();
        EntriesToCopy { session, entries, successors: HashMap::default() }
    }

    fn path_to(session: &'s Session, leaf: RowId) -> EntriesToCopy<'s> {
        let mut to_copy = EntriesToCopy { session, entries: Vec::new(), successors: HashMap::default() };
        let mut parent = None;
        let mut passed_over = Vec::new();
        for row in session.path_to(leaf) {
            if is_left_behind_by_a_fork(session, row) {
                passed_over.push(row);
                continue;
            }
            for left_behind in passed_over.drain(..) {
                to_copy.successors.insert(left_behind, row);
            }
            to_copy.entries.push(EntryToCopy { row, parent });
            parent = Some(row);
        }
        to_copy
    }

    /// Puts the entries below a new header.
    fn copy(&self) -> Result<CopiedSession> {
        let tasks = self.entries.par_chunks(ENTRIES_PER_TASK);
        let parts: Vec<CopiedLines> = tasks.map(|entries| self.copy_entries(entries)).collect();
        let mut set_aside = BTreeMap::new();
        for type_name in parts.iter().flat_map(|part| &part.set_aside) {
            *set_aside.entry(type_name.clone()).or_default() += 1;
        }

        let header = Line::of_entry(&header_for(self.session), 1);
        let body = parts.into_iter().flat_map(|part| part.lines);
        let mut lines = self.session.lines().rearranged(std::iter::once(header).chain(body), RowFlags::empty());
        // The copy is Pi's, so it keeps no clue to the dialect of its source.
        lines.table.clues = Clues::SESSION | Clues::MESSAGE | (lines.table.clues & Clues::RESPONSES);
        Ok(CopiedSession { session: Session::link(lines)?, set_aside })
    }

    fn copy_entries(&self, entries: &[EntryToCopy]) -> CopiedLines {
        let session = self.session;
        let is_current_format = session.dialect_traits().is_read_as_written() && session.header().version >= VERSION;
        let mut copied = CopiedLines::default();
        for &EntryToCopy { row, parent } in entries {
            let new_boundary = self.new_boundary(row);
            let has_same_links = parent == session.parent(row) && new_boundary.is_none();
            // A line that Pi reads rightly as it is keeps its bytes.
            if is_current_format && has_same_links && session.row(row).defects.is_empty() {
                copied.lines.push(Line::Old(row));
                continue;
            }
            let mut entry = session.load_entry(row);
            session.spell_out_links(row, &mut entry);
            entry.set_parent_id(parent.map(|parent| session.id(parent)).as_deref());
            if let Some(kept) = new_boundary {
                entry.set_first_kept_id(&session.id(kept));
            }
            let translation = translate::for_pi(session, row, entry);
            for entry in translation.entries {
                copied.lines.push(translate::mended_line(entry, session.line(row)));
            }
            if let Some(type_name) = translation.set_aside {
                copied.set_aside.push(type_name);
            }
        }
        copied
    }

    /// For a fold whose first kept entry is left behind, the entry that it is to name instead.
    fn new_boundary(&self, row: RowId) -> Option<RowId> {
        if !self.session.kind(row).is_fold() {
            return None;
        }
        self.successors.get(&self.session.target(row)?).copied()
    }
}

fn is_left_behind_by_a_fork(session: &Session, row: RowId) -> bool {
    match session.kind(row) {
        // As in Pi, the labels that apply are written anew at the end.
        Kind::Label => true,
        // An edit of an entry that is not above it would have no target in the fork.
        Kind::ContextEdit => !session.target(row).is_some_and(|target| session.is_on_path(target, row)),
        _ => false,
    }
}

fn header_for(source: &Session) -> Entry {
    let mut header = Entry::header(VERSION, &uuid::Uuid::now_v7().to_string(), time::now());
    if !source.header().cwd.is_empty() {
        header.set_cwd(&source.header().cwd);
    }
    header.set_parent_session(&name_as_parent(source));
    if !source.dialect_traits().is_read_as_written() {
        header.set_converted_from(source.dialect());
    }
    header
}

/// A session's absolute path. One that came through a pipe has none, and is known by its id.
fn name_as_parent(session: &Session) -> String {
    if session.source().opened.is_some()
        && let Ok(path) = std::path::absolute(session.path())
    {
        return path.to_string_lossy().into_owned();
    }
    session.header().id.clone()
}

/// Appends the edits that make Pi leave out of the context what the program that wrote `source` leaves out.
fn match_context(source: &Session, leaf: Option<RowId>, patch: &mut Patch) {
    if !source.dialect_traits().filters_messages() {
        return;
    }
    let mut sent_by_owner: HashMap<RowId, Message> = HashMap::default();
    for item in source.items(leaf) {
        if item.stored_in == StoredIn::Entry {
            sent_by_owner.insert(item.row, source.message(&item));
        }
    }
    for item in source.unfiltered_items(leaf) {
        if item.stored_in != StoredIn::Entry {
            continue;
        }
        let edit = match sent_by_owner.remove(&item.row) {
            Some(message) if message == source.message(&item) => continue,
            Some(mut message) => Entry::edit_replacing(&source.id(item.row), message.take_content()),
            None => Entry::edit_omitting(&source.id(item.row)),
        };
        patch.append(edit);
    }
}
