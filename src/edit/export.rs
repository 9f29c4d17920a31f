//! New Pi version 3 sessions made from another: one path of it, or all of it.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::translate;
use crate::check::{self, Finding};
use crate::error::{Result, refuse};
use crate::read::lines::Line;
use crate::read::row::{Clues, Flags, Kind, RowId};
use crate::session::Session;
use crate::session::context::StoredIn;
use crate::session::patch::Patch;
use crate::{json, time};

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
    let Some(leaf) = mended.leaf else { refuse!("{} has no entry to fork from", source.path().display()) };
    let path = session.path_to(leaf);
    // As in Pi, a label's line is left behind, and the labels that apply are written anew.
    let is_left_behind = |row: RowId| match session.kind(row) {
        Kind::ContextEdit => !session.target(row).is_some_and(|target| session.is_on_path(target, row)),
        kind => kind == Kind::Label,
    };
    let (mut rows, mut successors, mut passed) = (Vec::new(), HashMap::default(), Vec::new());
    for &row in &path {
        if is_left_behind(row) {
            passed.push(row);
        } else {
            successors.extend(passed.drain(..).map(|label| (label, row)));
            rows.push((row, rows.last().map(|&(parent, _)| parent)));
        }
    }
    let (copy, set_aside) = copy(session, &rows, &successors)?;
    let mut patch = Patch::new(&copy);
    match_context(session, Some(leaf), &mut patch);
    let kept: HashSet<RowId> = rows.iter().map(|&(row, _)| row).collect();
    for (target, label) in session.labels().into_iter().filter(|(target, _)| kept.contains(target)) {
        patch.append(crate::message::Entry::new(
            json!({ "type": "label", "targetId": session.id(target), "label": label }),
        ));
    }
    Ok(Export { session: patch.apply()?, set_aside, fixes: mended.fixes })
}

/// The whole tree as Pi spells it, with the same context at the same leaf, and every error mended.
pub fn convert(source: &Session) -> Result<Export> {
    let mended = check::mend_structure(source, None)?;
    let session = &*mended.session;
    let rows: Vec<_> = session.entries().map(|row| (row, session.parent(row))).collect();
    let (copy, set_aside) = copy(session, &rows, &HashMap::default())?;
    let mut patch = Patch::new(&copy);
    let leaf = mended.leaf.and_then(|leaf| copy.find(&session.id(leaf)));
    if leaf != copy.active_leaf() {
        patch.resume_from(leaf);
    }
    match_context(session, mended.leaf, &mut patch);
    if let Some(name) = session.name().filter(|name| copy.name().as_ref() != Some(name)) {
        patch.append(crate::message::Entry::new(json!({ "type": "session_info", "name": name })));
    }
    let converted = patch.apply()?;
    let repair = check::plan_repair(&converted, &check::Options::default())?;
    Ok(Export {
        session: repair.repaired.unwrap_or(converted),
        set_aside,
        fixes: [mended.fixes, repair.fixes].concat(),
    })
}

/// Each row under the parent given, below a new header. Lines that Pi reads as they are stay as they are.
fn copy(
    session: &Session,
    rows: &[(RowId, Option<RowId>)],
    successors: &HashMap<RowId, RowId>,
) -> Result<(Session, BTreeMap<String, usize>)> {
    let is_current = session.dialect_traits().is_read_as_written() && session.header().version >= 3;
    let line = |entry: &Value, number| Line::New((json::to_string(entry) + "\n").into_bytes(), number);
    let copy_row = |(mut lines, mut names): (Vec<Line>, Vec<String>), &(row, parent): &(RowId, Option<RowId>)| {
        let boundary =
            session.target(row).filter(|_| session.kind(row).is_fold()).and_then(|kept| successors.get(&kept));
        if is_current && parent == session.parent(row) && boundary.is_none() && session.row(row).defects.is_empty() {
            lines.push(Line::Old(row));
            return (lines, names);
        }
        let mut entry = session.load_entry(row);
        session.spell_out_links(row, &mut entry);
        entry["parentId"] = parent.map(|parent| session.id(parent)).into();
        boundary.into_iter().for_each(|&kept| entry["firstKeptEntryId"] = session.id(kept).into());
        let (entries, set_aside) = translate::for_pi(session, row, entry.into_json());
        lines.extend(entries.iter().map(|entry| line(entry, session.line(row))));
        names.extend(set_aside);
        (lines, names)
    };
    let copied: Vec<_> = rows.par_chunks(4096).map(|rows| rows.iter().fold(Default::default(), copy_row)).collect();
    let mut set_aside = BTreeMap::new();
    let lines = copied.into_iter().flat_map(|(lines, names)| {
        names.into_iter().for_each(|name| *set_aside.entry(name).or_default() += 1);
        lines
    });
    let mut lines =
        session.lines().rearranged([line(&header_for(session), 1)].into_iter().chain(lines), Flags::empty());
    lines.table.clues = Clues::SESSION | Clues::MESSAGE | (lines.table.clues & Clues::RESPONSES);
    Ok((Session::link(lines)?, set_aside))
}

fn header_for(source: &Session) -> Value {
    let (id, now) = (uuid::Uuid::now_v7().to_string(), time::iso(time::now()));
    let mut header = json!({ "type": "session", "version": 3, "id": id, "timestamp": now });
    if !source.header().cwd.is_empty() {
        header["cwd"] = source.header().cwd.as_str().into();
    }
    // What came through a pipe has no path, and is known by its id.
    let path = source.source().opened.as_ref().and_then(|_| std::path::absolute(source.path()).ok());
    header["parentSession"] =
        path.map_or(source.header().id.clone(), |path| path.to_string_lossy().into_owned()).into();
    if !source.dialect_traits().is_read_as_written() {
        header["convertedFrom"] = source.dialect().into();
    }
    header
}

/// Appends the edits that make Pi leave out what the source's owner leaves out.
fn match_context(source: &Session, leaf: Option<RowId>, patch: &mut Patch) {
    if source.dialect_traits().filters_messages() == false {
        return;
    }
    let owners = source.items(leaf).into_iter().filter(|item| item.stored_in == StoredIn::Entry);
    let mut owners: HashMap<RowId, crate::message::Message> =
        owners.map(|item| (item.row, source.message(&item))).collect();
    for item in source.unfiltered_items(leaf).iter().filter(|item| item.stored_in == StoredIn::Entry) {
        let replacement = match owners.remove(&item.row) {
            Some(message) if message == source.message(item) => continue,
            Some(message) => json!({ "content": message["content"] }),
            None => Value::Null,
        };
        patch.append(crate::message::Entry::new(
            json!({ "type": "context_edit", "targetId": source.id(item.row), "replacement": replacement }),
        ));
    }
}
