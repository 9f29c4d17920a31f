//! Seeded properties of repair, over random sessions and random mixes of damage.

use fastrand::Rng;
use pisess::check::{self, Options};
use pisess::{RowId, Session, edit, json};
use serde_json::Value;

use crate::support::faults::{Damaged, Faults, damage};
use crate::support::grow::{Branches, Log, grow, pick};
use crate::support::{Sandbox, errors_at, marks_at, repaired_with, session};

/// The seeds to try. `PISESS_SEEDS=20000 cargo test damage` runs more.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("PISESS_SEEDS").map_or(usual, |seeds| seeds.parse().unwrap())
}

/// How many of the lines a repair keeps: all of them, unless they end with a reply that lacks some of its results.
fn save_point(lines: &[Value]) -> usize {
    let Some(last) = lines.iter().rposition(|line| line["message"]["role"] != "toolResult") else { return lines.len() };
    let message = &lines[last]["message"];
    let calls = json::items(&message["content"]).iter().filter(|block| block["type"] == "toolCall").count();
    let results = lines.len() - last - 1;
    let is_waiting = message["stopReason"] == "toolUse" && results < calls;
    if is_waiting { last } else { lines.len() }
}

#[test]
fn a_cut_at_any_byte_is_closed_or_repaired_to_the_last_save_point() {
    let mut logs = (0..).map(|seed| grow(&mut Rng::with_seed(seed), 3, Branches::Allowed));
    let with_nested_entry = logs.find(|log| log.text().contains("nested")).unwrap();
    assert_every_cut_is_repaired(&with_nested_entry);
    assert_every_cut_is_repaired(&grow(&mut Rng::with_seed(2), 2, Branches::Never).version_1());
}

fn assert_every_cut_is_repaired(log: &Log) {
    let bytes = log.text().into_bytes();
    let line_ends: Vec<usize> = (0..bytes.len()).filter(|&at| bytes[at] == b'\n').map(|at| at + 1).collect();
    for line in 1..line_ends.len() {
        let start = line_ends[line - 1];
        let line_feed = line_ends[line] - 1;
        let saved_lines = save_point(&log.lines[..line]);
        let rolled_back = &bytes[..line_ends[saved_lines - 1]];
        let closed = &bytes[..=line_feed];

        let closing_brackets = if log.lines[line]["type"] == "message" { 2 } else { 1 };
        // Digits may be missing from such a number, so the line cannot be closed.
        let ends_in_a_number = closing_brackets == 1 && bytes[line_feed - 2].is_ascii_digit();
        for cut in start + 1..line_feed {
            let lacks_only_brackets = cut >= line_feed - closing_brackets && !ends_in_a_number;
            let expected = if lacks_only_brackets { closed } else { rolled_back };
            let mut torn = bytes[..cut].to_vec();
            if cut % 2 == 1 {
                torn.push(b'\n');
            }
            assert!(repaired_with(&torn, &Options::default()) == expected, "{}", String::from_utf8_lossy(&torn));
        }
    }
}

/// Damages `log` and checks everything that a repair promises.
pub fn holds_under_damage(log: &Log, seed: u64, faults: Faults) {
    let healthy = session(log.text());
    let repair = check::plan_repair(&healthy, &Options::default()).unwrap();
    assert!(repair.repaired.is_none(), "seed {seed}: a healthy file is changed");

    let Damaged { bytes, lost } = damage(log, &mut Rng::with_seed(seed), faults);
    let damaged = session(bytes.clone());
    let mut repaired = session(repaired_with(&bytes, &Options::default()));
    // Where the file leaves a parent open, the right one must be among those that are offered.
    let choices = true_parents_on_offer(log, &damaged);
    if !choices.parents.is_empty() {
        repaired = check::plan_repair_with(&damaged, &Options::default(), &choices).unwrap().repaired.unwrap();
    }

    let trial = Trial { seed, healthy, damaged, repaired, lost };
    for leaf in trial.healthy.leaves() {
        if Some(leaf) != trial.healthy.active_leaf() {
            let repaired_leaf = trial.repaired.resolve(&trial.healthy.id(leaf)).ok();
            trial.assert_marks_survive(Some(leaf), repaired_leaf);
            trial.assert_no_new_error(repaired_leaf);
        }
    }
    trial.assert_marks_survive(trial.healthy.active_leaf(), trial.repaired.active_leaf());
    trial.assert_no_new_error(trial.repaired.active_leaf());
}

/// Of the parents that the findings offer, chooses those that the entries had before the damage.
fn true_parents_on_offer(log: &Log, damaged: &Session) -> check::Choices {
    let mut choices = check::Choices::default();
    let report = check::validate(damaged, &Options::default()).unwrap();
    for remedy in report.findings.iter().flat_map(|finding| &finding.remedies) {
        if let check::Remedy::Parent(entry, parent) = remedy
            && log.lines.iter().any(|line| line["id"] == **entry && line["parentId"] == **parent)
        {
            choices.parents.push((entry.clone(), parent.clone()));
        }
    }
    choices
}

/// One session as it was, as it was damaged, and as it was repaired.
struct Trial {
    seed: u64,
    healthy: Session,
    damaged: Session,
    repaired: Session,
    /// The marks that the damage destroyed.
    lost: Vec<String>,
}

impl Trial {
    /// Every mark that the damage spared still reaches the model, in the same order.
    fn assert_marks_survive(&self, healthy_leaf: Option<RowId>, repaired_leaf: Option<RowId>) {
        let sent = marks_at(&self.repaired, repaired_leaf);
        let mut rest = &sent[..];
        for mark in marks_at(&self.healthy, healthy_leaf) {
            if self.lost.contains(&mark) {
                continue;
            }
            let Some(index) = rest.iter().position(|other| *other == mark) else {
                panic!("[{mark}] no longer reaches the model in its place; {}", self.story());
            };
            rest = &rest[index + 1..];
        }
        assert!(!sent.contains(&"nested".to_owned()), "{}", self.story());
    }

    fn assert_no_new_error(&self, repaired_leaf: Option<RowId>) {
        let id = self.id_of_side_leaf(repaired_leaf);
        for error in errors_at(&self.repaired, id.clone()) {
            let old_errors = errors_at(&self.damaged, id.clone());
            // A lost call leaves orphans on its branch, which only a repair at that leaf mends.
            let is_excused = old_errors.contains(&error) || !self.lost.is_empty();
            assert!(is_excused, "another leaf got worse, with {error}; {}", self.story());
        }
    }

    /// The id of a leaf, unless it is the active one or the damaged file does not have it.
    fn id_of_side_leaf(&self, repaired_leaf: Option<RowId>) -> Option<String> {
        if repaired_leaf == self.repaired.active_leaf() {
            return None;
        }
        let id = self.repaired.id(repaired_leaf?);
        self.damaged.resolve(&id).ok()?;
        Some(id)
    }

    fn story(&self) -> String {
        format!(
            "seed {}:\n{}\nbecame\n{}",
            self.seed,
            String::from_utf8_lossy(&self.damaged.to_bytes()),
            String::from_utf8_lossy(&self.repaired.to_bytes())
        )
    }
}

#[test]
fn random_damage_loses_nothing_that_survived_it() {
    for seed in seeds(400) {
        let random = &mut Rng::with_seed(seed);
        let log = if seed % 4 == 0 {
            grow(random, 5, Branches::Never).version_1()
        } else {
            grow(random, 6, Branches::Allowed)
        };
        holds_under_damage(&log, seed, Faults::StructureAndContent);
    }
}

#[test]
fn undo_gives_back_the_exact_bytes() {
    let sandbox = Sandbox::new();
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let log = grow(random, 4, Branches::Allowed);
        let bytes = damage(&log, random, Faults::StructureAndContent).bytes;
        let path = sandbox.write("s.jsonl", &bytes);
        let repaired = check::plan_repair(&Session::open(&path).unwrap(), &Options::default()).unwrap().repaired;
        if let Some(repaired) = repaired {
            edit::replace(&repaired).unwrap();
            assert_ne!(sandbox.read("s.jsonl"), bytes);
            assert!(edit::undo(&path).unwrap().saved.is_none());
        }
        assert_eq!(sandbox.read("s.jsonl"), bytes);
        assert_eq!(sandbox.names("").len(), 1);
    }
}

/// Changes one byte, or zeroes, removes or copies a span, with no regard for lines.
fn scramble(bytes: &mut Vec<u8>, random: &mut Rng) {
    let start = random.usize(..bytes.len() - 1);
    let end = bytes.len().min(start + random.usize(1..400));
    match random.u8(..4) {
        0 => bytes[start] = pick(random, b"\0\n\"\\{}[],:e1\xff"),
        1 => bytes[start..end].fill(0),
        2 if bytes.len() > 900 => {
            bytes.drain(start..end);
        }
        _ => {
            let copy = bytes[start..end].to_vec();
            let target = random.usize(..bytes.len());
            bytes.splice(target..target, copy);
        }
    }
}

#[test]
fn bytes_changed_anywhere_still_give_a_stable_result() {
    for seed in seeds(1500) {
        let random = &mut Rng::with_seed(seed);
        let mut bytes = grow(random, 3, Branches::Allowed).text().into_bytes();
        for _ in 0..random.usize(1..8) {
            scramble(&mut bytes, random);
        }
        let repair = check::plan_repair(&session(bytes.clone()), &Options::default());
        let repair = repair.unwrap_or_else(|error| panic!("seed {seed}: {error}\n{}", String::from_utf8_lossy(&bytes)));
        if repair.remaining.is_empty() {
            // This requires that the result needs no second repair.
            repaired_with(&bytes, &Options::default());
        }
    }
}
