//! Entries whose shape makes Pi's interface exit, on any branch.
//!
//! The reader has already noted these faults as the [`Defects`] of each row, so one check serves all the rules here.

use crate::check::pass::Pass;
use crate::check::{Rule, Severity};
use crate::read::dialect::InPi;
use crate::read::row::{Defects, Kind};
use crate::session::shape;

pub(crate) static MISSING_USAGE: Rule = Rule {
    code: "pi_crash::missing_usage",
    severity: Severity::Error,
    summary: "a reply has no `usage`, or a `usage` has no `cost`",
    symptom: "Pi exits on resume, even if the entry is on another branch or long since compacted.",
    cause: "A message written by an extension, an importer or a script.",
    repair: "The missing numbers are filled in with zeros.",
};

pub(crate) static BAD_CONTENT: Rule = Rule {
    code: "pi_crash::bad_content",
    severity: Severity::Error,
    summary: "`content` is null, or is a string where Pi needs a list",
    symptom: "Pi exits on resume or on `/tree`, or hides the session from `/resume`.",
    cause: "A tool or an extension that returned bare text, or nothing.",
    repair: "The value is wrapped in a text block; null becomes an empty list.",
};

pub(crate) static BAD_BLOCK: Rule = Rule {
    code: "pi_crash::bad_block",
    severity: Severity::Error,
    summary: "a content block is null, or lacks its text",
    symptom: "Pi exits on resume, or when it totals the session.",
    cause: "A stream that broke off, or a proxy that sent an empty block.",
    repair: "A null block is dropped, and missing text becomes empty text.",
};

pub(crate) static MISSING_ARGUMENTS: Rule = Rule {
    code: "pi_crash::missing_arguments",
    severity: Severity::Error,
    summary: "a tool call has no `arguments`",
    symptom: "Pi exits on `/tree`.",
    cause: "A call that was cut off, or one written in another program's spelling.",
    repair: "The call gets its `input`, or else an empty object.",
};

pub(crate) static BAD_FIELD: Rule = Rule {
    code: "pi_crash::bad_field",
    severity: Severity::Error,
    summary: "`tokensBefore`, a branch's `summary` or the session's `name` is missing or of the wrong type",
    symptom: "Pi exits on resume or on `/tree`.",
    cause: "An entry written by an extension or a script.",
    repair: "The field becomes zero, or text.",
};

pub(crate) static UNUSABLE_ENTRY: Rule = Rule {
    code: "pi_crash::unusable_entry",
    severity: Severity::Error,
    summary: "a `message` entry has no message, or a `context_edit` no replacement",
    symptom: "Pi fails on resume.",
    cause: "An entry written by an extension or a script.",
    repair: "It becomes a `custom` entry with the same id, and the old entry as its data.",
};

/// Does nothing in a file that no one gives to Pi, where such shapes do no harm.
pub(crate) fn bad_shapes(pass: &mut Pass) {
    if pass.session.dialect_traits().editing.in_pi != InPi::NeverOpened {
        bad_shapes_in_any_dialect(pass);
    }
}

pub(crate) fn bad_shapes_in_any_dialect(pass: &mut Pass) {
    for (at, row) in pass.session.table().entries() {
        if row.defects.is_empty() {
            continue;
        }
        pass.patch.edit(at, |entry| shape::mend(entry, row.defects));
        // An unusable entry is set aside whole, so its other defects no longer matter.
        let defects = if row.defects.contains(Defects::UNUSABLE) { Defects::UNUSABLE } else { row.defects };
        let kind_name = if row.kind == Kind::OtherRole { "message" } else { row.kind.name() };
        for defect in defects {
            let DefectWording { rule, field, fault, fix } = wording_of(defect, row.kind);
            pass.report(rule, at, &[field, "role", "type"], format!("this {kind_name} entry {fault}")).fix(fix);
        }
    }
}

/// How one defect is reported.
struct DefectWording {
    rule: &'static Rule,
    /// The field to show in the excerpt.
    field: &'static str,
    /// The words that follow "this … entry".
    fault: &'static str,
    fix: &'static str,
}

fn wording_of(defect: Defects, kind: Kind) -> DefectWording {
    let wording = |rule, field, fault, fix| DefectWording { rule, field, fault, fix };
    match (defect, kind) {
        (Defects::USAGE, _) => wording(&MISSING_USAGE, "usage", "has no `usage` with a `cost`", "fill in zeros"),
        (Defects::CONTENT, _) => {
            wording(&BAD_CONTENT, "content", "has `content` that is not a list of blocks", "make it a list")
        }
        (Defects::BLOCK, _) => {
            wording(&BAD_BLOCK, "content", "has a block that is null or lacks its text", "mend the block")
        }
        (Defects::ARGUMENTS, _) => {
            wording(&MISSING_ARGUMENTS, "toolCall", "has a call without `arguments`", "give it arguments")
        }
        (Defects::FIELD, Kind::Compaction) => {
            wording(&BAD_FIELD, "tokensBefore", "has no number in `tokensBefore`", "fill it in")
        }
        (Defects::FIELD, Kind::BranchSummary) => {
            wording(&BAD_FIELD, "summary", "has no text in `summary`", "make it text")
        }
        (Defects::FIELD, _) => wording(&BAD_FIELD, "name", "has a `name` that is not text", "make it text"),
        // Only `Defects::UNUSABLE` is left.
        (_, Kind::ContextEdit) => {
            wording(&UNUSABLE_ENTRY, "replacement", "has no usable `replacement`", "make it a custom entry")
        }
        _ => wording(&UNUSABLE_ENTRY, "message", "has no message", "make it a custom entry"),
    }
}
