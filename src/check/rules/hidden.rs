//! History that is in the file, and that Pi hides by accident.
//!
//! Going back with `/tree` hides history too, and leaves no mark. So a branch is reported only on a
//! sign that one Pi, writing one entry after another, would not have left.

use std::collections::VecDeque;

use crate::check::pass::Pass;
use crate::check::{Rule, Severity};
use crate::read::row::{Flags, Kind, Row, RowId};
use crate::session::Session;
use crate::words::count;

const CHOOSE: &str = "It can be deliberate, so nothing is changed. `pisess repair FILE --leaf REF` makes the session resume from the tip you choose.";

pub(crate) static STALE_LEAF: Rule = Rule {
    code: "advice::stale_leaf",
    severity: Severity::Warning,
    summary: "the last line hides history that is newer than it or its parent",
    symptom: "Pi resumes from that point, and hides the later turns.",
    cause: "A second Pi, opened earlier, that renamed the session or changed a setting; or a line that a sync \
            tool or a merge put out of order.",
    repair: CHOOSE,
};

pub(crate) static TWO_WRITERS: Rule = Rule {
    code: "advice::two_writers",
    severity: Severity::Warning,
    summary: "two chains of entries were written side by side",
    symptom: "Pi resumes whichever wrote last, and the other conversation seems to be gone.",
    cause: "The same session open in two terminals, or two copies of it that were merged.",
    repair: CHOOSE,
};

pub(crate) static SECOND_ROOT: Rule = Rule {
    code: "advice::second_root",
    severity: Severity::Warning,
    summary: "the active branch starts at a second root",
    symptom: "Pi resumes without any of the earlier conversation.",
    cause: "Editing the first prompt with `/tree`, or a program that opened the file without reading it.",
    repair: CHOOSE,
};

/// How many tips a finding lists.
const MOST_TIPS: usize = 6;
/// How many tips are looked at. An accident hides what was written shortly before it.
const RECENT_TIPS: usize = 64;
/// How many other windows are expected on one file. A jump to a tip that was left longer ago is a choice.
const OTHER_WINDOWS: usize = 3;

/// What to report.
struct Hidden {
    rule: &'static Rule,
    row: RowId,
    message: String,
    /// The ends of the hidden history, the likeliest first.
    tips: Vec<RowId>,
}

/// What one walk notices about the entries since the user last chose a leaf.
#[derive(Default)]
struct Survey {
    /// The entry that records that choice.
    choice: Option<RowId>,
    /// Entries that take up a branch that was lately left, since the last sign that `/tree` was used.
    returns: Vec<RowId>,
    /// The last entries with no child, but for the active leaf, in file order.
    tips: Vec<RowId>,
}

pub(crate) fn advise(pass: &mut Pass) {
    let session = pass.session;
    let Some(leaf) = session.active_leaf().filter(|_| session.dialect_traits().has_derived_entries() == false) else {
        return;
    };
    let survey = survey(session, leaf);
    if survey.tips.is_empty() {
        return;
    }
    let hidden = behind_a_setting(session, leaf)
        .or_else(|| out_of_order(session, leaf, &survey))
        .or_else(|| taking_turns(session, leaf, &survey))
        .or_else(|| merged(pass, leaf, &survey))
        .or_else(|| second_root(session, leaf, &survey));
    let Some(Hidden { rule, row, message, tips }) = hidden else { return };
    let candidates = [leaf].into_iter().chain(tips).take(MOST_TIPS).map(|tip| pass.tip(tip)).collect();
    pass.report(rule, row, &["parentId"], message).candidates = candidates;
}

fn is_choice(row: &Row) -> bool {
    row.has(Flags::RESUME_MARK | Flags::SIDE_ENTRY) || row.kind == Kind::LeafMove
}

fn survey(session: &Session, leaf: RowId) -> Survey {
    let mut survey = Survey::default();
    let mut has_child = vec![false; session.table().rows.len()];
    let mut previous = None;
    let mut lately_left: VecDeque<RowId> = VecDeque::new();
    for (at, row) in session.table().entries() {
        let parent = session.parent(at);
        if let (Some(parent), Some(previous)) = (parent, previous)
            && parent < previous
        {
            if let Some(place) = lately_left.iter().position(|&tip| tip == parent && !has_child[tip.index()]) {
                lately_left.remove(place);
                survey.returns.push(at);
            } else if !survey.returns.is_empty() && !is_shortly_above(session, parent, previous) {
                // A window knows only its own branch, so whoever jumped into another was looking at the tree.
                survey.returns.clear();
            }
            lately_left.push_front(previous);
            lately_left.truncate(OTHER_WINDOWS);
        }
        if let Some(parent) = parent {
            has_child[parent.index()] = true;
        }
        if is_choice(row) {
            survey.choice = Some(at);
            survey.returns.clear();
        }
        // Only `/tree` writes a summary of the branch that it leaves.
        if row.kind == Kind::BranchSummary {
            survey.returns.clear();
        }
        previous = Some(at);
    }
    let is_tip = |&row: &RowId| !has_child[row.index()] && row != leaf && !session.has(row, Flags::SIDE_ENTRY);
    let since_the_choice = session.entries().rev().take_while(|&row| Some(row) > survey.choice);
    survey.tips = since_the_choice.filter(is_tip).take(RECENT_TIPS).collect();
    survey.tips.reverse();
    survey
}

fn is_shortly_above(session: &Session, ancestor: RowId, row: RowId) -> bool {
    session.ancestors(row).take(1000).take_while(|&above| above >= ancestor).any(|above| above == ancestor)
}

/// How many messages on the path to `tip` are not on the path to `other`.
fn messages_apart(session: &Session, tip: RowId, other: RowId) -> usize {
    let apart = session.ancestors(tip).take_while(|&row| !session.is_on_path(row, other));
    apart.filter(|&row| session.kind(row).is_spoken()).count()
}

/// The last lines are a name or a setting, and the last turn of the file is not on their path.
fn behind_a_setting(session: &Session, leaf: RowId) -> Option<Hidden> {
    let is_turn = |row: &Row| row.kind.is_spoken() || row.kind == Kind::ContextEdit || is_choice(row);
    let (turn, row) = session.table().entries().rfind(|(_, row)| is_turn(row))?;
    if is_choice(row) || session.is_on_path(turn, leaf) {
        return None;
    }
    let hidden = count(messages_apart(session, turn, leaf), "message");
    let message = format!("this {} entry hides the {hidden} written before it", session.kind(leaf).name());
    Some(Hidden { rule: &STALE_LEAF, row: leaf, message, tips: vec![turn] })
}

/// The last line is not the newest: other entries go on from it, or have a later time.
fn out_of_order(session: &Session, leaf: RowId, survey: &Survey) -> Option<Hidden> {
    let leaf_time = session.lines().time_of(leaf);
    let mut newer = Vec::new();
    for &tip in &survey.tips {
        let time = session.lines().time_of(tip);
        let goes_on_from_it = !session.parents_come_first() && session.is_on_path(leaf, tip);
        if (leaf_time.is_some() && time > leaf_time) || goes_on_from_it {
            newer.push((time, tip));
        }
    }
    newer.sort_unstable();
    let tips: Vec<RowId> = newer.into_iter().rev().map(|(_, tip)| tip).take(MOST_TIPS).collect();
    let hidden = messages_apart(session, *tips.first()?, leaf);
    if hidden == 0 || is_a_replay(session) {
        return None;
    }
    let message = format!("this last line is out of order, and hides {}", count(hidden, "newer message"));
    Some(Hidden { rule: &STALE_LEAF, row: leaf, message, tips })
}

/// A replay's steps run at once, and are saved as they arrive.
fn is_a_replay(session: &Session) -> bool {
    session.lines().first_loaded()["replay"].is_object()
}

/// Two chains grow by turns. Going back once to a branch is common, so that counts only if it hides the longer one.
fn taking_turns(session: &Session, leaf: RowId, survey: &Survey) -> Option<Hidden> {
    let &first = survey.returns.first()?;
    let left = session.entry_before(first)?;
    let tips: Vec<RowId> = survey.tips.iter().rev().copied().take_while(|&tip| tip >= left).collect();
    let hidden = messages_apart(session, *tips.first()?, leaf);
    // With `/tree` one goes on with a prompt. A reply or a result means that the chain was running meanwhile.
    let was_running = session.row(first).has_calls() && session.kind(left).is_message();
    let is_accident = survey.returns.len() > 1 || was_running || hidden > messages_apart(session, leaf, tips[0]);
    if !is_accident || hidden == 0 || is_a_replay(session) {
        return None;
    }
    let message = format!("two writers took turns from here on, which hides {}", count(hidden, "message"));
    Some(Hidden { rule: &TWO_WRITERS, row: first, message, tips })
}

/// The active branch follows another in the file, but it was begun before that one ended, or there is a seam between.
fn merged(pass: &Pass, leaf: RowId, survey: &Survey) -> Option<Hidden> {
    let session = pass.session;
    for row in session.ancestors(leaf).take_while(|&row| row > survey.tips[0]) {
        let Some(above) = session.entry_before(row).filter(|&above| Some(above) != session.parent(row)) else {
            continue;
        };
        if survey.tips.binary_search(&above).is_err() {
            continue;
        }
        let has_seam = pass.notes.seams.iter().any(|seam| (session.line(above)..session.line(row)).contains(seam));
        let overlaps = session.lines().time_of(row).is_some_and(|time| Some(time) < session.lines().time_of(above));
        if !has_seam && !overlaps {
            continue;
        }
        let hidden = messages_apart(session, above, leaf);
        if hidden > 0 && !is_a_replay(session) {
            let message =
                format!("another copy of the session was merged in here, and hides {}", count(hidden, "message"));
            return Some(Hidden { rule: &TWO_WRITERS, row, message, tips: vec![above] });
        }
    }
    None
}

fn second_root(session: &Session, leaf: RowId, survey: &Survey) -> Option<Hidden> {
    let root = session.ancestors(leaf).last()?;
    let before = session.entry_before(root).filter(|_| survey.choice < Some(root))?;
    session.entries().filter(|&row| session.parent(row).is_none()).nth(1)?;
    let message = "the active branch starts afresh here, without the entries above".to_owned();
    Some(Hidden { rule: &SECOND_ROOT, row: root, message, tips: vec![before] })
}
