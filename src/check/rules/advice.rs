//! What is legal, but probably not what the user wants. `repair` leaves all of it alone.

use crate::check::pass::Pass;
use crate::check::report::Remedy;
use crate::check::sending::outgoing::home_of;
use crate::check::{Rule, Severity};
use crate::json::text;
use crate::read::row::{Flags, Kind};
use crate::words::{count, gist, number, size};

pub(crate) static NEEDS_CONVERT: Rule = Rule {
    code: "advice::needs_convert",
    severity: Severity::Warning,
    summary: "the file looks like a Pi session, but Pi cannot resume it",
    symptom: "Pi exits on the short spelling, and opens a `--mode json` log as an empty conversation.",
    cause: "It was written by an AgentHarness set-up, or by redirecting `pi --mode json`.",
    repair: "`pisess convert FILE -o NEW` writes a session that Pi opens.",
};

pub(crate) static EMPTY_SUMMARY: Rule = Rule {
    code: "advice::empty_summary",
    severity: Severity::Warning,
    summary: "the compaction in force has an empty summary, or only Pi's file lists and headings",
    symptom: "The model knows nothing of the folded history.",
    cause: "The model returned no text when it was asked for the summary.",
    repair: "Step back to before the compaction with `pisess repair FILE --leaf REF`, and compact again.",
};

pub(crate) static KEEPS_NOTHING: Rule = Rule {
    code: "advice::keeps_nothing",
    severity: Severity::Warning,
    summary: "a version 1 compaction's `firstKeptEntryIndex` names no entry before it",
    symptom: "The model gets the summary and none of the recent messages.",
    cause: "Lines that were removed from the file, which shifts every later position.",
    repair: "The entry that was meant cannot be known, so the number is left as it is.",
};

pub(crate) static IMPOSSIBLE_USAGE: Rule = Rule {
    code: "advice::impossible_usage",
    severity: Severity::Warning,
    summary: "the last reply claims more tokens than any context window holds",
    symptom: "Pi takes the context for full, and asks the model for one token.",
    cause: "A proxy that reports a running total in place of the request's own count.",
    repair: "Run `/compact` in Pi, or step back with `pisess repair FILE --leaf REF`.",
};

pub(crate) static GIANT_MESSAGE: Rule = Rule {
    code: "advice::giant_message",
    severity: Severity::Warning,
    summary: "one message in the context has over a megabyte of text",
    symptom: "Requests overflow the context window, and compaction cannot split the message.",
    cause: "A tool that does not limit its output, or a pasted log.",
    repair: "Leave it out with `pisess repair FILE --omit REF`, or step back to before it with `--leaf REF`.",
};

pub(crate) static NO_FINAL_NEWLINE: Rule = Rule {
    code: "advice::no_final_newline",
    severity: Severity::Warning,
    summary: "the last line has no line feed",
    symptom: "Pi before 0.84.4, and AgentHarness, glue the next entry to it.",
    cause: "An editor, or the download button of Pi's HTML export.",
    repair: "Add one: `echo >> FILE`.",
};

pub(crate) static INVALID_UTF8: Rule = Rule {
    code: "advice::invalid_utf8",
    severity: Severity::Warning,
    summary: "a line is not valid UTF-8",
    symptom: "Pi reads the bad bytes as U+FFFD.",
    cause: "An editor that saved the file in another encoding.",
    repair: "None is needed, unless the lost characters matter.",
};

pub(crate) static FUTURE_VERSION: Rule = Rule {
    code: "advice::future_version",
    severity: Severity::Warning,
    summary: "the header's version is newer than pisess knows",
    symptom: "The file is read as version 3, so findings may be wrong.",
    cause: "A newer Pi.",
    repair: "Upgrade pisess.",
};

pub(crate) static UNKNOWN_KIND: Rule = Rule {
    code: "advice::unknown_kind",
    severity: Severity::Note,
    summary: "an entry's type or a message's role is unknown",
    symptom: "Pi keeps the entry, and does not send it.",
    cause: "An extension, or a newer Pi.",
    repair: "None is needed.",
};

const GIANT_BYTES: usize = 1_000_000;

pub(crate) fn advise(pass: &mut Pass) {
    about_the_file(pass);
    about_the_context(pass);
}

fn about_the_file(pass: &mut Pass) {
    let session = pass.session;
    let (mut invalid_utf8, mut unknown) = (Vec::new(), Vec::new());
    for (at, row) in session.table().entries() {
        if row.has(Flags::INVALID_UTF8) {
            invalid_utf8.push(at);
        }
        if matches!(row.kind, Kind::Unknown | Kind::OtherRole) {
            unknown.push(at);
        }
    }
    if let crate::read::dialect::InPi::NeedsConverting(caution) = session.dialect_traits().editing.in_pi {
        pass.report_line(&NEEDS_CONVERT, 1, caution);
    }
    if let Some(header) = session
        .header_row()
        .filter(|_| session.header().version > session.dialect_traits().reading.demands.newest_version)
    {
        pass.report(
            &FUTURE_VERSION,
            header,
            &["version"],
            format!("the header says version {}", session.header().version),
        );
    }
    if let Some((last, row)) = session.table().iter().rfind(|(_, row)| !row.has(Flags::DERIVED))
        && row.kind != Kind::Blank
        && row.kind != Kind::Unparsed
        && !session.lines().bytes(last).ends_with(b"\n")
    {
        pass.report_line(&NO_FINAL_NEWLINE, row.line, "the last line has no line feed");
    }
    if let Some(&first) = invalid_utf8.first() {
        pass.report_line(
            &INVALID_UTF8,
            session.line(first),
            format!("invalid UTF-8 on {}", count(invalid_utf8.len(), "line")),
        );
    }
    if let Some(&first) = unknown.first().filter(|_| !session.dialect_traits().reading.has_own_kinds) {
        let message = format!(
            "{} of an unknown type or role, such as `{}`",
            count(unknown.len(), "entry"),
            Some(gist(&session.view(first).subject, 40)).filter(|name| !name.is_empty()).unwrap_or("(none)".into())
        );
        pass.report_line(&UNKNOWN_KIND, session.line(first), message);
    }
}

/// Whether a summary has nothing but what Pi puts around the model's words: file lists, headings and rules.
fn says_nothing(summary: &str) -> bool {
    let mut is_in_file_list = false;
    for line in summary.lines().map(str::trim) {
        match line {
            "<read-files>" | "<modified-files>" => is_in_file_list = true,
            "</read-files>" | "</modified-files>" => is_in_file_list = false,
            "" | "---" | "No prior history." | "**Turn Context (split turn):**" => {}
            _ if is_in_file_list || line.starts_with("##") => {}
            _ => return false,
        }
    }
    true
}

fn about_the_context(pass: &mut Pass) {
    let (session, history) = (pass.session, pass.history());
    if let Some(fold) = history.items.first().map(|item| item.row).filter(|&row| session.kind(row) == Kind::Compaction)
    {
        if says_nothing(text(&session.load_entry(fold)["summary"])) {
            pass.report(&EMPTY_SUMMARY, fold, &["summary"], "this compaction has an empty summary");
        }
        if session.is_linear() && session.target(fold).is_none() {
            pass.report(
                &KEEPS_NOTHING,
                fold,
                &["firstKeptEntryIndex"],
                "this compaction's boundary names no entry before it",
            );
        }
    }
    let messages = || history.items.iter().zip(&history.outlines);
    for (item, _) in
        messages().filter(|(item, outline)| outline.is_sent() && session.entry_size(home_of(item)) > GIANT_BYTES as u64)
    {
        // An image makes a line long without making its text so, and is costly to parse.
        let length = if session.has(home_of(item), Flags::HAS_IMAGE) {
            0
        } else {
            session.view_message(item.row, session.message(item).into_json()).text().len()
        };
        if length > GIANT_BYTES {
            pass.report(
                &GIANT_MESSAGE,
                home_of(item),
                &["content"],
                format!("this message has {} of text", size(length as u64)),
            )
            .remedies = vec![Remedy::Omit(session.id(item.row))];
        }
    }
    let replies = || messages().rev().filter(|(_, outline)| outline.kind == Kind::Assistant);
    if let Some((item, outline)) = replies().find(|(_, outline)| outline.is_good_reply())
        && outline.flags.contains(Flags::IMPOSSIBLE_USAGE)
        && let Some(tokens) = session.message(item)["usage"]["totalTokens"].as_f64().map(|tokens| tokens as u64)
    {
        pass.report(
            &IMPOSSIBLE_USAGE,
            item.row,
            &["totalTokens"],
            format!("the last reply claims {} tokens", number(tokens)),
        );
    }
}
