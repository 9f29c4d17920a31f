//! History that is in the file, and that Pi hides by accident.
//!
//! Pi resumes from the last line, and shows only the entries on the path to it. So one stray line can hide a day's
//! work:
//!
//! ```text
//! {"id":"a",…}
//! {"id":"b","parentId":"a",…}                         a whole conversation goes on from here,
//! {"type":"session_info","id":"z","parentId":"a",…}   and then a window that was left open renames the session
//! ```
//!
//! Going back with `/tree` hides history too, and leaves no mark. So a branch is reported only on a sign that one Pi,
//! writing one entry after another, would not have left. A *tip* is an entry with no child.

use std::collections::VecDeque;

use crate::check::pass::Pass;
use crate::check::{Rule, Severity};
use crate::read::row::{Kind, Row, RowFlags, RowId};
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
/// How far up a branch an entry is looked for, to tell whether a jump stayed on that branch.
const ANCESTOR_REACH: usize = 1000;

/// What to report.
struct HiddenHistory {
    rule: &'static Rule,
    /// The entry that hides it.
    row: RowId,
    message: String,
    /// The ends of the hidden history, the likeliest first.
    tips: Vec<RowId>,
}

/// Reports the first sign of an accident that the session shows, if it shows any.
pub(crate) fn hidden_history(pass: &mut Pass) {
    let session = pass.session;
    if session.dialect_traits().has_derived_entries() {
        return;
    }
    let Some(leaf) = session.active_leaf() else { return };
    let survey = BranchSurvey::of(session, leaf);
    if survey.tips.is_empty() {
        return;
    }
    let hidden = behind_a_setting(session, leaf)
        .or_else(|| behind_an_older_line(session, leaf, &survey))
        .or_else(|| behind_a_second_writer(session, leaf, &survey))
        .or_else(|| behind_a_merged_copy(pass, leaf, &survey))
        .or_else(|| behind_a_second_root(session, leaf, &survey));
    let Some(hidden) = hidden else { return };
    let mut candidates = vec![pass.tip(leaf)];
    for &tip in hidden.tips.iter().take(MOST_TIPS - 1) {
        candidates.push(pass.tip(tip));
    }
    pass.report(hidden.rule, hidden.row, &["parentId"], hidden.message).candidates = candidates;
}

/// What one walk notices about the entries since the user last chose a leaf.
#[derive(Default)]
struct BranchSurvey {
    /// The entry that records that choice.
    choice: Option<RowId>,
    /// The entries that take up a branch that was lately left, since the last sign that `/tree` was used.
    returns: Vec<RowId>,
    /// The last tips, but for the active leaf, in file order.
    tips: Vec<RowId>,
}

impl BranchSurvey {
    fn of(session: &Session, leaf: RowId) -> BranchSurvey {
        let mut survey = BranchSurvey::default();
        let mut has_child = vec![false; session.table().rows.len()];
        // The entries after which the file jumped to another branch, the newest first.
        let mut lately_left: VecDeque<RowId> = VecDeque::new();
        let mut previous = None;
        for (at, row) in session.table().entries() {
            let parent = session.parent(at);
            if let Some(parent) = parent
                && let Some(previous) = previous
                && parent < previous
            {
                if let Some(place) = lately_left.iter().position(|&left| left == parent)
                    && !has_child[parent.index()]
                {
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
            if records_a_choice(row) {
                survey.choice = Some(at);
                survey.returns.clear();
            }
            // Only `/tree` writes a summary of the branch that it leaves.
            if row.kind == Kind::BranchSummary {
                survey.returns.clear();
            }
            previous = Some(at);
        }
        let since_the_choice = session.entries().rev().take_while(|&row| Some(row) > survey.choice);
        let tips = since_the_choice
            .filter(|&row| !has_child[row.index()] && row != leaf && !session.has(row, RowFlags::SIDE_ENTRY));
        survey.tips = tips.take(RECENT_TIPS).collect();
        survey.tips.reverse();
        survey
    }
}

/// Whether an entry shows that the leaf was put where it is on purpose.
fn records_a_choice(row: &Row) -> bool {
    row.has(RowFlags::RESUME_MARK | RowFlags::SIDE_ENTRY) || row.kind == Kind::LeafMove
}

fn is_shortly_above(session: &Session, ancestor: RowId, row: RowId) -> bool {
    let mut nearby = session.ancestors(row).take(ANCESTOR_REACH).take_while(|&above| above >= ancestor);
    nearby.any(|above| above == ancestor)
}

/// How many messages on the path to `tip` are not on the path to `other`.
fn messages_apart(session: &Session, tip: RowId, other: RowId) -> usize {
    let apart = session.ancestors(tip).take_while(|&row| !session.is_on_path(row, other));
    apart.filter(|&row| session.kind(row).is_spoken()).count()
}

/// A replay's steps run at once and are saved as they arrive, so its file looks like the work of several writers.
fn is_a_replay(session: &Session) -> bool {
    session.lines().first_loaded().is_replay_header()
}

/// The last lines are a name or a setting, and the last entry of the conversation is not on their path.
fn behind_a_setting(session: &Session, leaf: RowId) -> Option<HiddenHistory> {
    let mut entries = session.table().entries();
    let (last, row) =
        entries.rfind(|(_, row)| row.kind.is_spoken() || row.kind == Kind::ContextEdit || records_a_choice(row))?;
    if records_a_choice(row) || session.is_on_path(last, leaf) {
        return None;
    }
    let hidden = count(messages_apart(session, last, leaf), "message");
    let message = format!("this {} entry hides the {hidden} written before it", session.kind(leaf).name());
    Some(HiddenHistory { rule: &STALE_LEAF, row: leaf, message, tips: vec![last] })
}

/// The last line is not the newest: other entries go on from it, or have a later time.
fn behind_an_older_line(session: &Session, leaf: RowId, survey: &BranchSurvey) -> Option<HiddenHistory> {
    let leaf_time = session.lines().time_of(leaf);
    let mut newer = Vec::new();
    for &tip in &survey.tips {
        let time = session.lines().time_of(tip);
        let has_a_later_time = leaf_time.is_some() && time > leaf_time;
        let goes_on_from_it = !session.parents_come_first() && session.is_on_path(leaf, tip);
        if has_a_later_time || goes_on_from_it {
            newer.push((time, tip));
        }
    }
    newer.sort_unstable();
    let tips: Vec<RowId> = newer.into_iter().rev().map(|(_, tip)| tip).take(MOST_TIPS).collect();
    let newest = *tips.first()?;
    let hidden = messages_apart(session, newest, leaf);
    if hidden == 0 || is_a_replay(session) {
        return None;
    }
    let message = format!("this last line is out of order, and hides {}", count(hidden, "newer message"));
    Some(HiddenHistory { rule: &STALE_LEAF, row: leaf, message, tips })
}

/// Two chains grow by turns.
fn behind_a_second_writer(session: &Session, leaf: RowId, survey: &BranchSurvey) -> Option<HiddenHistory> {
    let first_return = *survey.returns.first()?;
    let left_behind = session.entry_before(first_return)?;
    let tips: Vec<RowId> = survey.tips.iter().rev().copied().take_while(|&tip| tip >= left_behind).collect();
    let last_tip = *tips.first()?;
    let hidden = messages_apart(session, last_tip, leaf);
    // With `/tree` one goes on with a prompt. A reply or a result means that the chain was running meanwhile.
    let was_running = session.row(first_return).has_calls() && session.kind(left_behind).is_message();
    // Going back once to a branch is common, so by itself that counts only if it hides the longer one.
    let is_accident = survey.returns.len() > 1 || was_running || hidden > messages_apart(session, leaf, last_tip);
    if !is_accident || hidden == 0 || is_a_replay(session) {
        return None;
    }
    let message = format!("two writers took turns from here on, which hides {}", count(hidden, "message"));
    Some(HiddenHistory { rule: &TWO_WRITERS, row: first_return, message, tips })
}

/// The active branch follows another in the file, but it was begun before that one ended, or there is a seam between.
fn behind_a_merged_copy(pass: &Pass, leaf: RowId, survey: &BranchSurvey) -> Option<HiddenHistory> {
    let session = pass.session;
    let first_tip = *survey.tips.first()?;
    for row in session.ancestors(leaf).take_while(|&row| row > first_tip) {
        let Some(above) = session.entry_before(row) else { continue };
        let follows_another_tip = Some(above) != session.parent(row) && survey.tips.binary_search(&above).is_ok();
        if !follows_another_tip {
            continue;
        }
        let lines_between = session.line(above)..session.line(row);
        let has_seam = pass.notes.seams.iter().any(|seam| lines_between.contains(seam));
        let overlaps = session.lines().time_of(row).is_some_and(|time| Some(time) < session.lines().time_of(above));
        if !has_seam && !overlaps {
            continue;
        }
        let hidden = messages_apart(session, above, leaf);
        if hidden > 0 && !is_a_replay(session) {
            let message =
                format!("another copy of the session was merged in here, and hides {}", count(hidden, "message"));
            return Some(HiddenHistory { rule: &TWO_WRITERS, row, message, tips: vec![above] });
        }
    }
    None
}

/// The active branch starts at a root that has other entries above it, and the user has not chosen a leaf since.
fn behind_a_second_root(session: &Session, leaf: RowId, survey: &BranchSurvey) -> Option<HiddenHistory> {
    let root = session.ancestors(leaf).last()?;
    let entry_above = session.entry_before(root)?;
    if survey.choice >= Some(root) {
        return None;
    }
    let has_several_roots = session.entries().filter(|&row| session.parent(row).is_none()).nth(1).is_some();
    if !has_several_roots {
        return None;
    }
    let message = "the active branch starts afresh here, without the entries above".to_owned();
    Some(HiddenHistory { rule: &SECOND_ROOT, row: root, message, tips: vec![entry_above] })
}
