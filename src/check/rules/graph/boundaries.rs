//! Mends a compaction whose *boundary*, the first entry that it keeps, is not on its path.
//!
//! The new boundary is the first of these that there is:
//!
//! 1. The entry at the position that the compaction names, if it names one as version 1 does.
//! 2. The nearest stand-in above it, if the old boundary is nowhere in the file.
//! 3. The last prompt above it.
//! 4. The compaction itself, which then keeps nothing.

use super::LOST_BOUNDARY;
use crate::check::pass::Pass;
use crate::check::rules::header::WRONG_VERSION;
use crate::read::dialect::boundary_field;
use crate::read::row::{Kind, Pointer, RowFlags, RowId};
use crate::session::Session;

/// The entries on a path that could be a boundary for a compaction at its end.
#[derive(Clone, Copy, Default)]
struct Landmarks {
    last_prompt: Option<RowId>,
    /// Only one since the last compaction counts.
    last_stand_in: Option<RowId>,
}

pub(crate) fn lost_boundaries(pass: &mut Pass) {
    let session = pass.session;
    let mut compactions = Vec::new();
    for (at, row) in session.table().iter() {
        if row.kind == Kind::Compaction && has_lost_its_boundary(pass, at) {
            compactions.push(at);
        }
    }
    if compactions.is_empty() {
        return;
    }
    let loaded: Vec<RowId> = session.table().iter().filter(|(_, row)| row.is_loaded()).map(|(at, _)| at).collect();
    let landmarks = landmarks_of_each_row(pass);
    for compaction in compactions {
        let above = match session.parent(compaction) {
            Some(parent) => landmarks[parent.index()],
            None => Landmarks::default(),
        };
        let by_position = entry_at_named_position(session, compaction, &loaded);
        set_boundary(pass, compaction, by_position, above);
    }
}

fn has_lost_its_boundary(pass: &Pass, compaction: RowId) -> bool {
    let session = pass.session;
    let row = session.row(compaction);
    // A position that names nothing is left as Pi has always read it, unless Pi has never been able to read the line.
    if session.is_linear() {
        return pass.notes.revived_compactions.contains(&row.line) && session.target(compaction).is_none();
    }
    // One that carries its kept messages needs no boundary.
    if row.has(RowFlags::HAS_TAIL) {
        return false;
    }
    let names_none = matches!(session.table().pointer_of(row), Pointer::Id(key) if !key.is_id());
    if names_none && !session.dialect_traits().reading.demands.needs_boundary {
        return false;
    }
    !session.target(compaction).is_some_and(|kept| session.is_on_path(kept, compaction))
}

/// For each row, the landmarks on the path that ends there.
fn landmarks_of_each_row(pass: &Pass) -> Vec<Landmarks> {
    let session = pass.session;
    let stand_ins = pass.notes.stand_in_rows(session);
    session.inherit(Landmarks::default(), |above, row| {
        let mut landmarks = *above;
        if session.kind(row) == Kind::User {
            landmarks.last_prompt = Some(row);
        } else if stand_ins.contains(&row) {
            landmarks.last_stand_in = Some(row);
        } else if session.kind(row) == Kind::Compaction {
            landmarks.last_stand_in = None;
        }
        landmarks
    })
}

/// The entry that a compaction names by its position among the `loaded` lines, if that is on its path.
fn entry_at_named_position(session: &Session, compaction: RowId, loaded: &[RowId]) -> Option<RowId> {
    let Pointer::Position(position) = session.table().pointer_of(session.row(compaction)) else { return None };
    let kept = *loaded.get(position as usize)?;
    if session.kind(kept).is_node() && session.is_on_path(kept, compaction) { Some(kept) } else { None }
}

fn set_boundary(pass: &mut Pass, compaction: RowId, by_position: Option<RowId>, above: Landmarks) {
    let session = pass.session;
    // A boundary that is nowhere in the file most likely went with the lines that were lost.
    let stand_in = if session.target(compaction).is_none() { above.last_stand_in } else { None };
    let kept = by_position.or(stand_in).or(above.last_prompt).unwrap_or(compaction);
    pass.patch.set_boundary(compaction, kept);

    let follows_from_the_version = by_position.is_some() && pass.notes.log.has(&WRONG_VERSION);
    let fix = if kept == compaction {
        "keep nothing".to_owned()
    } else {
        format!("keep from {} on line {}", pass.shown_id(kept), session.line(kept))
    };
    let fields = ["firstKeptEntryId", boundary_field(session.row(compaction)), "firstKeptEntryIndex"];
    let message = "this compaction's first kept entry is not on its path";
    let finding = pass.report(&LOST_BOUNDARY, compaction, &fields, message).fix(fix);
    if by_position.is_none() {
        finding.mark_as_guess();
    }
    if stand_in.is_some() || follows_from_the_version {
        finding.mark_as_consequence();
    }
}
