//! What `explain` shows: rules, grouped by class.

use pisess::check::{Class, RULES, Rule, Severity};
use serde::Serialize;

/// Each class and its description, in the order of the list. A new class fails to compile until it is here.
const CLASSES: [(Class, &str); Class::ALL.len()] = [
    (Class::SessionCorrupt, "The bytes or the graph are broken. Looked for in the whole file."),
    (Class::PiCrash, "The shape of a field makes Pi exit. Looked for in the whole file."),
    (
        Class::ProviderReject,
        "Every next request will fail. Looked for in what would be sent from the active leaf, or from `--at`. \
         A warning, and not an error, where the limit is that of another API than the one the session is on.",
    ),
    (Class::Advice, "Legal, but probably not what you want. `repair` leaves these alone."),
];

pub struct RuleList {
    pub rules: Vec<&'static Rule>,
}

pub struct RuleGroup {
    pub class: &'static str,
    pub about: &'static str,
    pub rules: Vec<&'static Rule>,
}

impl RuleList {
    /// The rules that `code` names, or all of them.
    pub fn matching(code: Option<&str>) -> RuleList {
        let mut rules = RULES.to_vec();
        if let Some(code) = code {
            rules.retain(|rule| rule.matches(code));
        }
        RuleList { rules }
    }

    /// One group for each class that has a rule in the list.
    pub fn groups(&self) -> Vec<RuleGroup> {
        let mut groups = Vec::new();
        for (class, about) in CLASSES {
            let rules: Vec<&Rule> = self.rules.iter().copied().filter(|rule| rule.class() == class).collect();
            if !rules.is_empty() {
                groups.push(RuleGroup { class: class.name(), about, rules });
            }
        }
        groups
    }

    pub fn json(&self) -> impl Serialize {
        RuleListJson { rules: self.rules.iter().copied().map(RuleJson::new).collect() }
    }
}

#[derive(Serialize)]
struct RuleListJson {
    rules: Vec<RuleJson>,
}

#[derive(Serialize)]
struct RuleJson {
    code: &'static str,
    severity: Severity,
    summary: &'static str,
    symptom: &'static str,
    cause: &'static str,
    repair: &'static str,
}

impl RuleJson {
    fn new(rule: &Rule) -> RuleJson {
        RuleJson {
            code: rule.code,
            severity: rule.severity,
            summary: rule.summary,
            symptom: rule.symptom,
            cause: rule.cause,
            repair: rule.repair,
        }
    }
}
