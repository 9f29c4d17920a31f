//! Links that lead nowhere, or in a circle.

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::header::{BAD_HEADER, WRONG_VERSION};
use crate::check::pass::Pass;
use crate::check::remains::parentage::{Guess, Guesser};
use crate::check::report::{Remedy, Tip};
use crate::check::{Rule, Severity};
use crate::json::text;
use crate::read::row::{Flags, Key, Kind, Pointer, Row, RowId};
use crate::words::gist;

pub(crate) static DANGLING_PARENT: Rule = Rule {
    code: "session_corrupt::dangling_parent",
    severity: Severity::Error,
    summary: "an entry's parent is not in the file",
    symptom: "Pi silently forgets everything before the entry.",
    cause: "A line that was deleted or never written, or a running Pi that went on from an entry a repair had removed.",
    repair: "A `custom` entry with the missing id is put in, so that every reference holds. Its parent is a guess, \
             from call ids, times and the tips of the other branches. The finding names the other candidates, and \
             `--parent` picks one.",
};

pub(crate) static CYCLE: Rule = Rule {
    code: "session_corrupt::cycle",
    severity: Severity::Error,
    summary: "an entry is its own ancestor",
    symptom: "Pi follows the parents until it runs out of memory.",
    cause: "A `parentId` that was edited, or ids that collided.",
    repair: "The cycle is broken at its earliest line, which is put under the entry before it, as a guess.",
};

pub(crate) static LOST_BOUNDARY: Rule = Rule {
    code: "session_corrupt::lost_boundary",
    severity: Severity::Error,
    summary: "a compaction's first kept entry is not on its path",
    symptom: "Pi silently keeps nothing: the model gets the summary and none of the recent messages.",
    cause: "Entries that were removed or given new ids, or a fork that left the entry behind.",
    repair: "The compaction keeps from the last prompt before it, as a guess. So does a version 1 compaction that a \
             repair brings back, if its position names no entry.",
};

/// For a dialect whose graph pisess does not rewrite.
pub(crate) fn report_only(pass: &mut Pass) {
    let session = pass.session;
    let cut_off = session.entries().filter(|&row| session.is_cut_off(row));
    for row in cut_off.filter(|_| !session.table().rows.iter().any(|row| row.kind == Kind::Unparsed)) {
        pass.report(
            &DANGLING_PARENT,
            row,
            &["parentId"],
            format!("the parent of {} is not above it in the file", pass.shown_id(row)),
        );
    }
    if session.header_row().is_none() {
        pass.report_line(&BAD_HEADER, 1, "the file has no header");
    }
}

pub(crate) fn cycles(pass: &mut Pass) {
    let session = pass.session;
    for &row in session.cycle_cuts() {
        let parent = session.entry_before(row).filter(|&before| !session.is_on_path(row, before));
        pass.patch.set_parent(row, parent);
        let fix =
            parent.map_or("make it a root".to_owned(), |parent| format!("put it under {}", pass.shown_id(parent)));
        pass.report(&CYCLE, row, &["parentId"], format!("entry {} is its own ancestor", pass.shown_id(row)))
            .fix(fix)
            .guess_if(true);
    }
}

/// An entry that is referred to and is not in the file.
struct Gap {
    id: String,
    /// The row that its stand-in goes before.
    place: RowId,
    /// Its fragment's place among the losses.
    fragment: Option<usize>,
}

pub(crate) fn dangling(pass: &mut Pass) {
    let session = pass.session;
    if session.is_linear()
        || (session.dangling().is_empty()
            && pass.notes.losses.is_empty()
            && !session.dialect_traits().reading.demands.needs_every_line)
    {
        return;
    }
    let mut previous: Option<(RowId, String)> = None;
    let gaps = find_gaps(pass);
    let mut guesser = None;
    for gap in &gaps {
        let (line, fields) = match gap.fragment.map(|at| &pass.notes.losses[at]) {
            Some(loss) => (loss.line, loss.fields.json().clone()),
            None => (session.line(gap.place), Value::Null),
        };
        let before = session.entry_before(gap.place);
        let known = fields.get("parentId").filter(|parent| parent.is_null() || parent.is_string());
        let mut others = Vec::new();
        let parent = match (known, previous.take()) {
            (Some(known), _) => known.clone(),
            (None, Some((place, stand_in))) if place == gap.place => stand_in.into(),
            (None, _) => {
                let guess = guesser.get_or_insert_with(|| Guesser::new(session)).guess(gap.place);
                others = guess.others;
                guess.parent.map(|row| session.id(row)).into()
            }
        };
        let timestamp = fields
            .get("timestamp")
            .cloned()
            .unwrap_or_else(|| crate::time::iso(pass.patch.time_beside(before.or(Some(gap.place)))).into());
        let stand_in = json!({ "type": "custom", "customType": "pisess.lost", "data": {}, "id": gap.id, "parentId": parent, "timestamp": timestamp });
        pass.patch.insert_line_before(gap.place, crate::json::to_string(&stand_in).into_bytes(), line);

        let lost_at = pass.notes.first_loss_within(before.map_or(0, |row| session.line(row))..=line);
        let was_seen =
            gap.fragment.is_some() || lost_at.is_some() || (before.is_none() && pass.notes.log.has(&BAD_HEADER));
        let id = gist(&gap.id, 40);
        let fix = format!(
            "stand in for {id}{}",
            parent.as_str().map_or(" as the root".to_owned(), |parent| format!(" under {}", gist(parent, 40)))
        );
        let message = if was_seen {
            format!("later entries hang from the lost entry {id}")
        } else {
            format!("the parent {id} is not in the file")
        };
        let (candidates, remedies) = alternatives(pass, &gap.id, &others);
        let finding = pass.report(&DANGLING_PARENT, gap.place, &["parentId"], message);
        // A choice that is left to the user must be shown, even if it follows from another finding.
        finding.fix(fix).guess_if(known.is_none()).consequence_if(was_seen && others.is_empty());
        finding.candidates = candidates;
        finding.remedies = remedies;
        finding.line = lost_at.filter(|_| gap.fragment.is_none()).unwrap_or(line);
        pass.notes.stand_ins.push(gap.id.clone());
        previous = Some((gap.place, gap.id.clone()));
    }
    for &row in session.dangling().iter().filter(|&&row| session.row(row).parent == Key::MISSING) {
        let Guess { parent, others } = guesser.get_or_insert_with(|| Guesser::new(session)).guess(row);
        pass.patch.set_parent(row, parent);
        let since = session.entry_before(row).map_or(0, |before| session.line(before));
        let was_seen = pass.notes.lost_within(since..=session.line(row));
        let fix =
            parent.map_or("make it a root".to_owned(), |parent| format!("put it under {}", pass.shown_id(parent)));
        let (candidates, remedies) = alternatives(pass, &session.id(row), &others);
        let finding = pass.report(
            &DANGLING_PARENT,
            row,
            &["parentId", "id"],
            format!("entry {} names no parent", pass.shown_id(row)),
        );
        finding.fix(fix).guess_if(true).consequence_if(was_seen && others.is_empty());
        finding.candidates = candidates;
        finding.remedies = remedies;
    }
}

/// The other entries that could be the parent of `id`, and the ways to pick one.
fn alternatives(pass: &Pass, id: &str, others: &[RowId]) -> (Vec<Tip>, Vec<Remedy>) {
    // Describing a tip takes a walk up its path, which is not worth it for a finding that is only counted.
    if others.is_empty() || pass.notes.stand_ins.len() > crate::check::log::MOST_PER_RULE {
        return (Vec::new(), Vec::new());
    }
    let tips: Vec<Tip> = others.iter().map(|&row| pass.tip(row)).collect();
    let mut remedies: Vec<Remedy> = tips.iter().map(|tip| Remedy::Parent(id.to_owned(), tip.id.clone())).collect();
    remedies.push(Remedy::Leaf(tips[0].id.clone()));
    (tips, remedies)
}

/// In the order in which their stand-ins go into the file.
fn find_gaps(pass: &Pass) -> Vec<Gap> {
    let (session, losses) = (pass.session, &pass.notes.losses);
    let table = session.table();
    let fragments: HashMap<&str, usize> =
        losses.iter().enumerate().filter_map(|(at, loss)| Some((loss.fields["id"].as_str()?, at))).collect();
    let parents = session.dangling().iter().map(|&row| (table[row].parent, row));
    let targets = table.entries().filter_map(|(at, row)| match table.pointer_of(row) {
        Pointer::Id(key) if row.kind == Kind::LeafMove && session.dialect_traits().reading.demands.needs_every_line => {
            Some((key, at))
        }
        Pointer::Id(key) if key.is_id() && fragments.contains_key(table.id(key).as_str()) => Some((key, at)),
        _ => None,
    });
    let mut wanted: Vec<(String, RowId)> =
        parents.chain(targets).filter(|(key, _)| key.is_id()).map(|(key, row)| (table.id(key), row)).collect();
    wanted.sort_by_key(|&(_, row)| std::cmp::Reverse(row));
    let (mut gaps, mut seen) = (Vec::new(), HashSet::default());
    while let Some((id, referrer)) = wanted.pop() {
        if session.find(&id).is_some() || !seen.insert(id.clone()) {
            continue;
        }
        let fragment = fragments.get(id.as_str()).copied();
        let after_fragment =
            fragment.map(|at| RowId::new(table.rows.partition_point(|row| row.line < losses[at].line)));
        let place = after_fragment
            .filter(|&place| Some(place) > session.header_row())
            .map_or(referrer, |place| place.min(referrer));
        let parent = fragment.map_or("", |at| text(&losses[at].fields["parentId"]));
        wanted.extend((!parent.is_empty()).then(|| (parent.to_owned(), place)));
        gaps.push(Gap { id, place, fragment });
    }
    // A gap that only a fragment names was found after that fragment's, and goes before it.
    gaps.reverse();
    gaps.sort_by_key(|gap| (gap.place, gap.fragment));
    gaps
}

pub(crate) fn boundaries(pass: &mut Pass) {
    let session = pass.session;
    let is_lost = |&(at, row): &(RowId, &Row)| {
        if row.kind != Kind::Compaction {
            return false;
        }
        // A position that names nothing is left as Pi has always read it, unless Pi has never read it.
        if session.is_linear() {
            return pass.notes.revived_compactions.contains(&row.line) && session.target(at).is_none();
        }
        let is_unset = matches!(session.table().pointer_of(row), Pointer::Id(key) if !key.is_id());
        let needs_none =
            row.has(Flags::HAS_TAIL) || (!session.dialect_traits().reading.demands.needs_boundary && is_unset);
        !needs_none && !session.target(at).is_some_and(|kept| session.is_on_path(kept, at))
    };
    let lost: Vec<RowId> = session.table().iter().filter(is_lost).map(|(at, _)| at).collect();
    if lost.is_empty() {
        return;
    }
    let loaded: Vec<RowId> = session.table().iter().filter(|(_, row)| row.is_loaded()).map(|(at, _)| at).collect();
    let stand_ins: HashSet<RowId> = pass.notes.stand_ins.iter().filter_map(|id| session.find(id)).collect();
    let above = session.inherit((None, None), |&(prompt, gap), row| match session.kind(row) {
        Kind::User => (Some(row), gap),
        _ if stand_ins.contains(&row) => (prompt, Some(row)),
        kind => (prompt, gap.filter(|_| kind != Kind::Compaction)),
    });
    for compaction in lost {
        let (prompt, gap) = session.parent(compaction).map_or((None, None), |parent| above[parent.index()]);
        // A boundary that is nowhere in the file most likely went with the lines that were lost.
        let gap = gap.filter(|_| session.target(compaction).is_none());
        let by_position = match session.table().pointer_of(session.row(compaction)) {
            Pointer::Position(position) => {
                let kept = loaded.get(position as usize).copied();
                kept.filter(|&kept| session.kind(kept).is_node() && session.is_on_path(kept, compaction))
            }
            Pointer::Id(_) => None,
        };
        let kept = by_position.or(gap).or(prompt).unwrap_or(compaction);
        pass.patch.set_boundary(compaction, kept);
        let follows = gap.is_some() || (by_position.is_some() && pass.notes.log.has(&WRONG_VERSION));
        let fix = if kept == compaction {
            "keep nothing".to_owned()
        } else {
            format!("keep from {} on line {}", pass.shown_id(kept), session.line(kept))
        };
        let keys = ["firstKeptEntryId", "retainFromId", "firstKeptEntryIndex"];
        let finding =
            pass.report(&LOST_BOUNDARY, compaction, &keys, "this compaction's first kept entry is not on its path");
        finding.fix(fix).guess_if(by_position.is_none()).consequence_if(follows);
    }
}
