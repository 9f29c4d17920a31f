//! Shapes that make Pi's interface exit, on any branch.

use crate::check::pass::Pass;
use crate::check::{Rule, Severity};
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

/// In a file that is meant for Pi.
pub(crate) fn shapes(pass: &mut Pass) {
    if pass.session.dialect_traits().editing.in_pi != crate::read::dialect::InPi::NeverOpened {
        shapes_in_any_dialect(pass);
    }
}

pub(crate) fn shapes_in_any_dialect(pass: &mut Pass) {
    let session = pass.session;
    for (at, row) in session.table().entries().filter(|(_, row)| !row.defects.is_empty()) {
        pass.patch.edit(at, |entry| shape::mend(entry, row.defects));
        let defects = if row.defects.contains(Defects::UNUSABLE) { Defects::UNUSABLE } else { row.defects };
        for defect in defects {
            let (rule, key, fault, fix) = match (defect, row.kind) {
                (Defects::USAGE, _) => (&MISSING_USAGE, "usage", "has no `usage` with a `cost`", "fill in zeros"),
                (Defects::CONTENT, _) => {
                    (&BAD_CONTENT, "content", "has `content` that is not a list of blocks", "make it a list")
                }
                (Defects::BLOCK, _) => {
                    (&BAD_BLOCK, "content", "has a block that is null or lacks its text", "mend the block")
                }
                (Defects::ARGUMENTS, _) => {
                    (&MISSING_ARGUMENTS, "toolCall", "has a call without `arguments`", "give it arguments")
                }
                (Defects::FIELD, Kind::Compaction) => {
                    (&BAD_FIELD, "tokensBefore", "has no number in `tokensBefore`", "fill it in")
                }
                (Defects::FIELD, Kind::BranchSummary) => {
                    (&BAD_FIELD, "summary", "has no text in `summary`", "make it text")
                }
                (Defects::FIELD, _) => (&BAD_FIELD, "name", "has a `name` that is not text", "make it text"),
                (_, Kind::ContextEdit) => {
                    (&UNUSABLE_ENTRY, "replacement", "has no usable `replacement`", "make it a custom entry")
                }
                _ => (&UNUSABLE_ENTRY, "message", "has no message", "make it a custom entry"),
            };
            let what = if row.kind == Kind::OtherRole { "message" } else { row.kind.name() };
            pass.report(rule, at, &[key, "role", "type"], format!("this {what} entry {fault}")).fix(fix);
        }
    }
}
