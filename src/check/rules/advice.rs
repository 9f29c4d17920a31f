//! What is legal, but probably not what the user wants. `repair` leaves all of it alone.
//!
//! Each rule is followed by its check, and each check is listed in [`super::ADVICE`].

use crate::check::pass::{Pass, shown};
use crate::check::{Remedy, Rule, Severity};
use crate::read::dialect::InPi;
use crate::read::row::{Kind, RowFlags, RowId};
use crate::words::{count, number, size};

/// The file must be converted before Pi can resume it.
pub static NEEDS_CONVERT: Rule = Rule {
    code: "advice::needs_convert",
    severity: Severity::Warning,
    summary: "the file looks like a Pi session, but Pi cannot resume it",
    symptom: "Pi exits on the short spelling, and opens a `--mode json` log as an empty conversation.",
    cause: "It was written by an AgentHarness set-up, or by redirecting `pi --mode json`.",
    repair: "`pisess convert FILE -o NEW` writes a session that Pi opens.",
};

pub(super) fn needs_convert(pass: &mut Pass) {
    if let InPi::NeedsConverting(why) = pass.session.dialect_traits().editing.in_pi {
        pass.report_line(&NEEDS_CONVERT, 1, why);
    }
}

pub(crate) static FUTURE_VERSION: Rule = Rule {
    code: "advice::future_version",
    severity: Severity::Warning,
    summary: "the header's version is newer than pisess knows",
    symptom: "The file is read as version 3, so findings may be wrong.",
    cause: "A newer Pi.",
    repair: "Upgrade pisess.",
};

pub(super) fn future_version(pass: &mut Pass) {
    let session = pass.session;
    let Some(header) = session.header_row() else { return };
    let version = session.header().version;
    if version > session.dialect_traits().reading.demands.newest_version {
        pass.report(&FUTURE_VERSION, header, &["version"], format!("the header says version {version}"));
    }
}

pub(crate) static NO_FINAL_NEWLINE: Rule = Rule {
    code: "advice::no_final_newline",
    severity: Severity::Warning,
    summary: "the last line has no line feed",
    symptom: "Pi before 0.84.4, and AgentHarness, glue the next entry to it.",
    cause: "An editor, or the download button of Pi's HTML export.",
    repair: "Add one: `echo >> FILE`.",
};

pub(super) fn no_final_newline(pass: &mut Pass) {
    let session = pass.session;
    let Some((last, row)) = session.table().iter().rfind(|(_, row)| !row.has(RowFlags::DERIVED)) else { return };
    if matches!(row.kind, Kind::Blank | Kind::Unparsed) {
        return;
    }
    if !session.lines().bytes(last).ends_with(b"\n") {
        pass.report_line(&NO_FINAL_NEWLINE, row.line, "the last line has no line feed");
    }
}

pub(crate) static INVALID_UTF8: Rule = Rule {
    code: "advice::invalid_utf8",
    severity: Severity::Warning,
    summary: "a line is not valid UTF-8",
    symptom: "Pi reads the bad bytes as U+FFFD.",
    cause: "An editor that saved the file in another encoding.",
    repair: "None is needed, unless the lost characters matter.",
};

pub(crate) static UNKNOWN_KIND: Rule = Rule {
    code: "advice::unknown_kind",
    severity: Severity::Note,
    summary: "an entry's type or a message's role is unknown",
    symptom: "Pi keeps the entry, and does not send it.",
    cause: "An extension, or a newer Pi.",
    repair: "None is needed.",
};

/// These two rules share a check because each must look at every row, and a file can have millions.
pub(super) fn invalid_utf8_and_unknown_kind(pass: &mut Pass) {
    let mut invalid = Vec::new();
    let mut unknown = Vec::new();
    for (at, row) in pass.session.table().entries() {
        if row.has(RowFlags::INVALID_UTF8) {
            invalid.push(at);
        }
        if matches!(row.kind, Kind::Unknown | Kind::OtherRole) {
            unknown.push(at);
        }
    }
    report_invalid_utf8(pass, &invalid);
    if !pass.session.dialect_traits().reading.has_own_kinds {
        report_unknown_kind(pass, &unknown);
    }
}

fn report_invalid_utf8(pass: &mut Pass, rows: &[RowId]) {
    let Some(&first) = rows.first() else { return };
    let message = format!("invalid UTF-8 on {}", count(rows.len(), "line"));
    pass.report_line(&INVALID_UTF8, pass.session.line(first), message);
}

fn report_unknown_kind(pass: &mut Pass, rows: &[RowId]) {
    let Some(&first) = rows.first() else { return };
    let name = shown(&pass.session.view(first).subject);
    let example = if name.is_empty() { "(none)" } else { &name };
    let message = format!("{} of an unknown type or role, such as `{example}`", count(rows.len(), "entry"));
    pass.report_line(&UNKNOWN_KIND, pass.session.line(first), message);
}

pub(crate) static EMPTY_SUMMARY: Rule = Rule {
    code: "advice::empty_summary",
    severity: Severity::Warning,
    summary: "the compaction in force has an empty summary, or only Pi's file lists and headings",
    symptom: "The model knows nothing of the folded history.",
    cause: "The model returned no text when it was asked for the summary.",
    repair: "Step back to before the compaction with `pisess repair FILE --leaf REF`, and compact again.",
};

pub(super) fn empty_summary(pass: &mut Pass) {
    let Some(compaction) = pass.compaction_in_force() else { return };
    let entry = pass.session.load_entry(compaction);
    if says_nothing(entry.summary().unwrap_or_default()) {
        pass.report(&EMPTY_SUMMARY, compaction, &["summary"], "this compaction has an empty summary");
    }
}

/// Whether a summary has nothing but what Pi puts around the model's words: file lists, headings and dividing lines.
fn says_nothing(summary: &str) -> bool {
    let mut is_in_file_list = false;
    for line in summary.lines().map(str::trim) {
        match line {
            "<read-files>" | "<modified-files>" => is_in_file_list = true,
            "</read-files>" | "</modified-files>" => is_in_file_list = false,
            "" | "---" | "No prior history." | "**Turn Context (split turn):**" => {}
            _ => {
                if !is_in_file_list && !line.starts_with("##") {
                    return false;
                }
            }
        }
    }
    true
}

pub(crate) static KEEPS_NOTHING: Rule = Rule {
    code: "advice::keeps_nothing",
    severity: Severity::Warning,
    summary: "a version 1 compaction's `firstKeptEntryIndex` names no entry before it",
    symptom: "The model gets the summary and none of the recent messages.",
    cause: "Lines that were removed from the file, which shifts every later position.",
    repair: "The entry that was meant cannot be known, so the number is left as it is.",
};

pub(super) fn keeps_nothing(pass: &mut Pass) {
    let Some(compaction) = pass.compaction_in_force() else { return };
    if pass.session.is_linear() && pass.session.target(compaction).is_none() {
        let message = "this compaction's boundary names no entry before it";
        pass.report(&KEEPS_NOTHING, compaction, &["firstKeptEntryIndex"], message);
    }
}

pub(crate) static GIANT_MESSAGE: Rule = Rule {
    code: "advice::giant_message",
    severity: Severity::Warning,
    summary: "one message in the context has over a megabyte of text",
    symptom: "Requests overflow the context window, and compaction cannot split the message.",
    cause: "A tool that does not limit its output, or a pasted log.",
    repair: "Leave it out with `pisess repair FILE --omit REF`, or step back to before it with `--leaf REF`.",
};

pub(super) fn giant_message(pass: &mut Pass) {
    const GIANT_BYTES: u64 = 1_000_000;
    let session = pass.session;
    let history = pass.history();
    for (item, outline) in history.items.iter().zip(&history.outlines) {
        let row = item.content_row();
        // Only a long line can hold that much text, so no other is parsed.
        if !outline.is_sent() || session.entry_size(row) <= GIANT_BYTES {
            continue;
        }
        // An image makes a line long without making its text so, and is costly to parse.
        if session.has(row, RowFlags::HAS_IMAGE) {
            continue;
        }
        let view = session.view_message(item.row, session.message(item).into_json());
        let length = view.text().len() as u64;
        if length > GIANT_BYTES {
            let message = format!("this message has {} of text", size(length));
            let finding = pass.report(&GIANT_MESSAGE, row, &["content"], message);
            finding.remedies = vec![Remedy::Omit(session.id(item.row))];
        }
    }
}

pub(crate) static IMPOSSIBLE_USAGE: Rule = Rule {
    code: "advice::impossible_usage",
    severity: Severity::Warning,
    summary: "the last reply claims more tokens than any context window holds",
    symptom: "Pi takes the context for full, and asks the model for one token.",
    cause: "A proxy that reports a running total in place of the request's own count.",
    repair: "Run `/compact` in Pi, or step back with `pisess repair FILE --leaf REF`.",
};

pub(super) fn impossible_usage(pass: &mut Pass) {
    let history = pass.history();
    let Some(last_reply) = history.outlines.iter().rposition(|outline| outline.is_good_reply()) else { return };
    if !history.outlines[last_reply].flags.contains(RowFlags::IMPOSSIBLE_USAGE) {
        return;
    }
    let item = &history.items[last_reply];
    if let Some(tokens) = pass.session.message(item).total_tokens() {
        let message = format!("the last reply claims {} tokens", number(tokens as u64));
        pass.report(&IMPOSSIBLE_USAGE, item.row, &["totalTokens"], message);
    }
}
