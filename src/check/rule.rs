//! What a rule is.

use serde::Serialize;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Harmless today.
    Note,
    /// Legal, but probably not what the user wants.
    Warning,
    /// History is lost, Pi exits, or every request fails.
    Error,
}

impl Severity {
    /// `error`, `warning` or `note`.
    pub fn name(self) -> &'static str {
        match self {
            Severity::Note => "note",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

/// What the faults of a rule lead to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Class {
    /// Pi forgets history, hangs, or refuses the file.
    SessionCorrupt,
    /// Pi's interface exits.
    PiCrash,
    /// The provider rejects every request.
    ProviderReject,
    /// Nothing is broken, but something is probably not as the user wants it.
    Advice,
}

impl Class {
    /// Every class, in the order of the manual.
    pub const ALL: [Class; 4] = [Class::SessionCorrupt, Class::PiCrash, Class::ProviderReject, Class::Advice];

    /// What the codes of its rules start with, such as `session_corrupt`.
    pub fn name(self) -> &'static str {
        match self {
            Class::SessionCorrupt => "session_corrupt",
            Class::PiCrash => "pi_crash",
            Class::ProviderReject => "provider_reject",
            Class::Advice => "advice",
        }
    }
}

/// One kind of fault, and its manual.
#[derive(Debug)]
pub struct Rule {
    /// `class::rule`, such as `session_corrupt::dangling_parent`.
    pub code: &'static str,
    /// A `provider_reject` finding is only a warning where nothing shows that this server has the rule.
    pub severity: Severity,
    /// The fault in a few words.
    pub summary: &'static str,
    /// What the user meets.
    pub symptom: &'static str,
    /// How it comes about.
    pub cause: &'static str,
    /// What `pisess repair` does, or what the user can do.
    pub repair: &'static str,
}

impl Rule {
    /// The class that its code starts with.
    pub fn class(&self) -> Class {
        let (class_name, _) = self.code_parts();
        Class::ALL.into_iter().find(|class| class.name() == class_name).expect("a rule's code starts with a class")
    }

    /// The part of the code after `::`.
    pub fn name(&self) -> &'static str {
        let (_, name) = self.code_parts();
        name
    }

    fn code_parts(&self) -> (&'static str, &'static str) {
        self.code.split_once("::").expect("a rule's code is `class::name`")
    }

    /// Whether `pattern` is this rule's code, its name or its class.
    pub fn matches(&self, pattern: &str) -> bool {
        [self.code, self.name(), self.class().name()].contains(&pattern)
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Rule) -> bool {
        self.code == other.code
    }
}
