//! Collects the findings of a run. A badly damaged file has millions, so past a cap they are only counted.

use std::collections::BTreeMap;

use super::{Finding, Rule};

/// How many causes, and how many consequences, are kept for each rule.
pub(super) const MOST_KEPT_PER_RULE: usize = 1000;

/// How many findings one rule has had.
#[derive(Clone, Copy, Default)]
struct Tally {
    causes: usize,
    consequences: usize,
}

#[derive(Default)]
pub(super) struct FindingLog {
    /// In the order in which they were found.
    pub findings: Vec<Finding>,
    /// By the rule's code.
    tallies: BTreeMap<&'static str, Tally>,
    /// The newest finding, which its rule may still be filling in.
    pending: Option<Finding>,
}

/// Some of the findings of a log.
pub(super) struct FindingList {
    /// In line order.
    pub findings: Vec<Finding>,
    /// How many more each rule had.
    pub omitted: BTreeMap<&'static str, usize>,
}

impl FindingLog {
    /// The finding can be filled in until the next is added, or [`FindingLog::flush`] is called.
    pub fn add(&mut self, finding: Finding) -> &mut Finding {
        self.flush();
        self.pending.insert(finding)
    }

    /// Counts the pending finding, and keeps it unless its rule is past the cap.
    pub fn flush(&mut self) {
        let Some(finding) = self.pending.take() else { return };
        let tally = self.tallies.entry(finding.rule.code).or_default();
        let count = if finding.is_consequence { &mut tally.consequences } else { &mut tally.causes };
        *count += 1;
        // A rule's first error is kept even after a thousand warnings, or the verdict would be wrong.
        let is_like = |kept: &Finding| kept.rule == finding.rule && kept.severity == finding.severity;
        if *count <= MOST_KEPT_PER_RULE || !self.findings.iter().rev().any(is_like) {
            self.findings.push(finding);
        }
    }

    /// Whether a rule has found a cause, or has just reported anything.
    pub fn has(&self, rule: &Rule) -> bool {
        let has_a_cause = self.tallies.get(rule.code).is_some_and(|tally| tally.causes > 0);
        has_a_cause || self.pending.as_ref().is_some_and(|pending| pending.rule == rule)
    }

    /// The findings that `is_wanted` accepts, without those that only follow from others.
    pub fn causes(&self, is_wanted: impl Fn(&Finding) -> bool) -> FindingList {
        self.list(|finding| !finding.is_consequence && is_wanted(finding), |tally| past_the_cap(tally.causes))
    }

    /// Every finding that has a fix.
    pub fn fixes(&self) -> FindingList {
        self.list(
            |finding| finding.fix.is_some(),
            |tally| past_the_cap(tally.causes) + past_the_cap(tally.consequences),
        )
    }

    fn list(&self, is_listed: impl Fn(&Finding) -> bool, count_omitted: impl Fn(Tally) -> usize) -> FindingList {
        let mut findings: Vec<Finding> = self.findings.iter().filter(|finding| is_listed(finding)).cloned().collect();
        findings.sort_by_key(|finding| finding.line);
        let mut omitted = BTreeMap::new();
        for (&code, &tally) in &self.tallies {
            let more = count_omitted(tally);
            if more > 0 && findings.iter().any(|finding| finding.rule.code == code) {
                omitted.insert(code, more);
            }
        }
        FindingList { findings, omitted }
    }
}

fn past_the_cap(count: usize) -> usize {
    count.saturating_sub(MOST_KEPT_PER_RULE)
}
