//! Each rule against its fixture, and the manual against the rules.

use std::path::PathBuf;

use pisess::Session;
use pisess::check::{self, Options, RULES, Rule, Severity};

use crate::support::{Sandbox, fixture, marks_at, marks_in, repaired_with, session};

pub fn fixture_of(rule: &Rule) -> PathBuf {
    let names = ["jsonl", "jsonl.gz"].map(|ending| fixture(&format!("rules/{}.{ending}", rule.name())));
    names.into_iter().find(|path| path.exists()).unwrap_or_else(|| panic!("{} has no fixture", rule.code))
}

/// The marks that the model must read once the fixture is repaired.
pub fn expected_marks(fixture: &Session) -> Vec<String> {
    let mut marks = marks_in(&String::from_utf8_lossy(&fixture.to_bytes()));
    marks.retain(|mark| mark != "gone");
    marks.sort();
    marks.dedup();
    marks
}

#[test]
fn each_rule_finds_its_fixture_and_nothing_else_does() {
    for rule in RULES {
        let report = check::validate(&Session::open(fixture_of(rule)).unwrap(), &Options::default()).unwrap();
        let found: Vec<_> = report.findings.iter().map(|finding| (finding.rule.code, finding.severity)).collect();
        assert_eq!(found, [(rule.code, rule.severity)]);
    }
    assert_eq!(fixture("rules").read_dir().unwrap().count(), RULES.len(), "a fixture has no rule");
}

#[test]
fn each_error_is_repaired_and_each_piece_of_advice_left_alone() {
    for rule in RULES {
        let original = Session::open(fixture_of(rule)).unwrap();
        let repair = check::plan_repair(&original, &Options::default()).unwrap();
        let is_fixable = rule.severity == Severity::Error && rule.name() != "no_entries";
        assert_eq!(repair.repaired.is_some(), is_fixable, "{}", rule.code);
        if is_fixable {
            let after = session(repaired_with(&std::fs::read(fixture_of(rule)).unwrap(), &Options::default()));
            assert_eq!(marks_at(&after, after.active_leaf()), expected_marks(&original), "{}", rule.code);
            assert_eq!(repair.resume.after_repair, after.context(after.active_leaf()).messages.len());
        }
    }
}

#[test]
fn each_rule_has_its_text() {
    for rule in RULES {
        assert!(
            rule.summary.len() > 10 && [rule.symptom, rule.cause, rule.repair].iter().all(|text| text.len() > 10),
            "{}",
            rule.code
        );
        assert_eq!(RULES.iter().filter(|other| other.name() == rule.name()).count(), 1);
    }
}

#[test]
fn the_rules_page_is_what_explain_prints() {
    let page = std::fs::read_to_string(fixture("../docs/rules.md")).unwrap();
    assert!(Sandbox::new().run("explain --format markdown").out == page, "run scripts/update-generated");
}
