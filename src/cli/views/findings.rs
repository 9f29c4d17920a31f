//! What every format says about a finding: what it costs, and which commands deal with it.

use std::collections::BTreeMap;
use std::path::Path;

use pisess::check::{CUT_ARCHIVE, Finding, NEEDS_CONVERT, Remedy, Report, Severity};

use crate::cli::text::{shell_path, shell_word};
use crate::words::count;

/// More findings of one rule would bury the others.
pub const MOST_SHOWN_PER_RULE: usize = 10;

/// For each rule's code, how many of its findings are not listed.
pub type Omitted = BTreeMap<&'static str, usize>;

/// The one command to run next for a finding.
pub fn next_step(path: &Path, finding: &Finding) -> String {
    if finding.rule == &CUT_ARCHIVE {
        return format!("pisess repair {} -o NEW.jsonl", shell_path(path));
    }
    if finding.fix.is_some() {
        return format!("pisess repair {}", shell_path(path));
    }
    if finding.rule == &NEEDS_CONVERT {
        return command_for(path, &Remedy::Convert);
    }
    match commands(path, finding).into_iter().next() {
        Some(likeliest) => likeliest,
        None => format!("pisess explain {}", finding.rule.name()),
    }
}

/// The commands for what only the user can decide, the likeliest first.
pub fn commands(path: &Path, finding: &Finding) -> Vec<String> {
    if finding.remedies.is_empty() && !finding.candidates.is_empty() {
        return vec![format!("pisess repair {} --leaf ID", shell_path(path))];
    }
    finding.remedies.iter().map(|remedy| command_for(path, remedy)).collect()
}

/// Those of `commands` that `next_step` does not give.
pub fn other_commands(path: &Path, finding: &Finding) -> Vec<String> {
    let next = next_step(path, finding);
    let mut others = commands(path, finding);
    others.retain(|command| *command != next);
    others
}

/// An id is text from the session, so it is quoted like any other.
fn command_for(path: &Path, remedy: &Remedy) -> String {
    let file = shell_path(path);
    let option = match remedy {
        Remedy::Convert => return format!("pisess convert {file} -o NEW.jsonl"),
        Remedy::Portable => "--portable".to_owned(),
        Remedy::Omit(entry) => option_with_value("--omit", &shell_word(entry)),
        Remedy::Leaf(entry) => option_with_value("--leaf", &shell_word(entry)),
        Remedy::Parent(entry, parent) => {
            option_with_value("--parent", &format!("{}={}", shell_word(entry), shell_word(parent)))
        }
    };
    format!("pisess repair {option} {file}")
}

/// A value that could pass for another option is joined on with `=`.
fn option_with_value(option: &str, quoted_value: &str) -> String {
    let unquoted = quoted_value.trim_start_matches(['"', '\'']);
    let joint = if unquoted.starts_with('-') { '=' } else { ' ' };
    format!("{option}{joint}{quoted_value}")
}

/// What a finding costs the user, as a sentence without its full stop.
pub fn cost(report: &Report, finding: &Finding) -> String {
    if finding.severity == Severity::Error
        && let Some(resume) = &report.resume
    {
        return resume.cost();
    }
    finding.rule.symptom.trim_end_matches('.').to_owned()
}

/// The first error, what the errors cost and what to run. It is `None` if there are no errors.
pub fn damage(path: &Path, report: &Report) -> Option<String> {
    let first = report.findings.iter().find(|finding| finding.severity == Severity::Error)?;
    let lead = match report.count(Severity::Error) {
        1 => "1 error, on".to_owned(),
        errors => format!("{}, the first on", count(errors, "error")),
    };
    let cost = cost(report, first);
    let next = next_step(path, first);
    Some(format!("{lead} line {}: {}. {cost}. Run `{next}`.", first.line, first.message))
}

/// The findings that a person is shown: the first few of each rule and severity.
pub struct Shortlist<'a> {
    pub listed: Vec<&'a Finding>,
    pub omitted: Omitted,
}

impl<'a> Shortlist<'a> {
    /// `already_omitted` counts what the library left out of `findings`.
    pub fn of(findings: &'a [Finding], already_omitted: &Omitted) -> Shortlist<'a> {
        let mut shortlist = Shortlist { listed: Vec::new(), omitted: already_omitted.clone() };
        let mut seen = BTreeMap::new();
        for finding in findings {
            let so_far = seen.entry((finding.rule.code, finding.severity)).or_insert(0);
            *so_far += 1;
            if *so_far <= MOST_SHOWN_PER_RULE {
                shortlist.listed.push(finding);
            } else {
                *shortlist.omitted.entry(finding.rule.code).or_default() += 1;
            }
        }
        shortlist
    }
}
