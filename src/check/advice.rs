//! What is legal, but probably not what the user wants. `repair` leaves all of it alone.

use super::outgoing::home_of;
use super::pass::Pass;
use super::{Rule, Severity};

use crate::read::row::{Flags, Kind, Row, RowId};
use crate::words::{count, gist, number, size};

const CHOOSE: &str = "It can be deliberate, so nothing is changed. `pisess repair FILE --leaf REF` makes the session resume from the tip you choose.";

pub(super) static STALE_LEAF: Rule = Rule {
    code: "advice::stale_leaf",
    severity: Severity::Warning,
    summary: "the last line is a name or a setting whose parent is far back",
    symptom: "Pi resumes from that point, and hides the later turns.",
    cause: "A second Pi, opened earlier, that renamed the session or changed a setting.",
    repair: CHOOSE,
};

pub(super) static TWO_WRITERS: Rule = Rule {
    code: "advice::two_writers",
    severity: Severity::Warning,
    summary: "two chains of entries alternate in the file",
    symptom: "Pi resumes whichever wrote last, and the other conversation seems to be gone.",
    cause: "The same session open in two terminals.",
    repair: CHOOSE,
};

pub(super) static SECOND_ROOT: Rule = Rule {
    code: "advice::second_root",
    severity: Severity::Warning,
    summary: "the active branch starts at a second root",
    symptom: "Pi resumes without any of the earlier conversation.",
    cause: "Editing the first prompt with `/tree`, or a program that opened the file without reading it.",
    repair: CHOOSE,
};

pub(super) static NEEDS_CONVERT: Rule = Rule {
    code: "advice::needs_convert",
    severity: Severity::Warning,
    summary: "the file looks like a Pi session, but Pi cannot resume it",
    symptom: "Pi exits on the short spelling, and opens a `--mode json` log as an empty conversation.",
    cause: "It was written by an AgentHarness set-up, or by redirecting `pi --mode json`.",
    repair: "`pisess convert FILE -o NEW` writes a session that Pi opens.",
};

pub(super) static EMPTY_SUMMARY: Rule = Rule {
    code: "advice::empty_summary",
    severity: Severity::Warning,
    summary: "the compaction in force has an empty summary",
    symptom: "The model knows nothing of the folded history.",
    cause: "The model returned no text when it was asked for the summary.",
    repair: "Step back to before the compaction with `pisess repair FILE --leaf REF`, and compact again.",
};

pub(super) static KEEPS_NOTHING: Rule = Rule {
    code: "advice::keeps_nothing",
    severity: Severity::Warning,
    summary: "a version 1 compaction's `firstKeptEntryIndex` names no entry before it",
    symptom: "The model gets the summary and none of the recent messages.",
    cause: "Lines that were removed from the file, which shifts every later position.",
    repair: "The entry that was meant cannot be known, so the number is left as it is.",
};

pub(super) static IMPOSSIBLE_USAGE: Rule = Rule {
    code: "advice::impossible_usage",
    severity: Severity::Warning,
    summary: "the last reply claims more tokens than any context window holds",
    symptom: "Pi takes the context for full, and asks the model for one token.",
    cause: "A proxy that reports a running total in place of the request's own count.",
    repair: "Run `/compact` in Pi, or step back with `pisess repair FILE --leaf REF`.",
};

pub(super) static GIANT_MESSAGE: Rule = Rule {
    code: "advice::giant_message",
    severity: Severity::Warning,
    summary: "one message in the context has over a megabyte of text",
    symptom: "Requests overflow the context window, and compaction cannot split the message.",
    cause: "A tool that does not limit its output, or a pasted log.",
    repair: "Step back to before it with `pisess repair FILE --leaf REF`.",
};

pub(super) static FAILED_REPLIES: Rule = Rule {
    code: "advice::failed_replies",
    severity: Severity::Warning,
    summary: "the last three or more replies all failed",
    symptom: "The session makes no progress.",
    cause: "An outage, an expired key or a used-up quota; the finding quotes the last error.",
    repair: "Deal with the quoted error. `pisess doctor` checks the provider set-up.",
};

pub(super) static NO_FINAL_NEWLINE: Rule = Rule {
    code: "advice::no_final_newline",
    severity: Severity::Warning,
    summary: "the last line has no line feed",
    symptom: "Pi before 0.84.4, and AgentHarness, glue the next entry to it.",
    cause: "An editor, or the download button of Pi's HTML export.",
    repair: "Add one: `echo >> FILE`.",
};

pub(super) static INVALID_UTF8: Rule = Rule {
    code: "advice::invalid_utf8",
    severity: Severity::Warning,
    summary: "a line is not valid UTF-8",
    symptom: "Pi reads the bad bytes as U+FFFD.",
    cause: "An editor that saved the file in another encoding.",
    repair: "None is needed, unless the lost characters matter.",
};

pub(super) static FUTURE_VERSION: Rule = Rule {
    code: "advice::future_version",
    severity: Severity::Warning,
    summary: "the header's version is newer than pisess knows",
    symptom: "The file is read as version 3, so findings may be wrong.",
    cause: "A newer Pi.",
    repair: "Upgrade pisess.",
};

pub(super) static UNKNOWN_KIND: Rule = Rule {
    code: "advice::unknown_kind",
    severity: Severity::Note,
    summary: "an entry's type or a message's role is unknown",
    symptom: "Pi keeps the entry, and does not send it.",
    cause: "An extension, or a newer Pi.",
    repair: "None is needed.",
};

const GIANT_BYTES: usize = 1_000_000;
const MOST_TIPS: usize = 6;

/// What one walk over the rows notices.
#[derive(Default)]
struct Survey {
    invalid_utf8: Vec<RowId>,
    unknown: Vec<RowId>,
    /// Replies and results that went on from another tip than the line before, since the last choice of leaf.
    switches: Vec<RowId>,
}

pub(super) fn advise(pass: &mut Pass) {
    let survey = survey(pass);
    about_the_file(pass, &survey);
    if pass.session.dialect.translate.is_none() {
        about_the_leaf(pass, &survey);
    }
    about_the_context(pass);
}

fn survey(pass: &Pass) -> Survey {
    let session = pass.session;
    let mut survey = Survey::default();
    let (mut has_child, mut previous) = (vec![false; session.table().rows.len()], None);
    for (at, row) in session.table().entries() {
        let was_a_tip = |parent: RowId| !std::mem::replace(&mut has_child[parent.index()], true);
        if session.parent(at).is_some_and(was_a_tip) && session.parent(at) != previous && row.has_calls() {
            survey.switches.push(at);
        }
        if row.has(Flags::RESUME_MARK) || row.kind == Kind::LeafMove {
            survey.switches.clear();
        }
        survey.invalid_utf8.extend(row.has(Flags::INVALID_UTF8).then_some(at));
        survey.unknown.extend(matches!(row.kind, Kind::Unknown | Kind::OtherRole).then_some(at));
        previous = Some(at);
    }
    survey
}

fn about_the_file(pass: &mut Pass, survey: &Survey) {
    let session = pass.session;
    if let Some(caution) = session.dialect.caution {
        pass.report_line(&NEEDS_CONVERT, 1, caution);
    }
    if let Some(header) = session.header_row.filter(|_| session.header().version > session.dialect.newest_version) {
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
        && !session.lines.bytes(last).ends_with(b"\n")
    {
        pass.report_line(&NO_FINAL_NEWLINE, row.line, "the last line has no line feed");
    }
    if let Some(&first) = survey.invalid_utf8.first() {
        pass.report_line(
            &INVALID_UTF8,
            session.line(first),
            format!("invalid UTF-8 on {}", count(survey.invalid_utf8.len(), "line")),
        );
    }
    if let Some(&first) = survey.unknown.first().filter(|_| session.dialect.has_context_edits) {
        let message = format!(
            "{} of an unknown type or role, such as `{}`",
            count(survey.unknown.len(), "entry"),
            Some(gist(&session.view(first).subject, 40)).filter(|name| !name.is_empty()).unwrap_or("(none)".into())
        );
        pass.report_line(&UNKNOWN_KIND, session.line(first), message);
    }
}

fn about_the_leaf(pass: &mut Pass, survey: &Survey) {
    let session = pass.session;
    let Some(leaf) = session.active_leaf() else { return };
    let is_choice = |row: &Row| row.has(Flags::RESUME_MARK | Flags::SIDE) || row.kind == Kind::LeafMove;
    let newest_turn = session
        .table()
        .entries()
        .rfind(|(_, row)| row.kind.is_spoken() || row.kind == Kind::ContextEdit || is_choice(row));
    let was_chosen_after = |row: RowId| session.table().rows[row.index()..].iter().any(is_choice);
    let root = || session.ancestors(leaf).last().unwrap_or(leaf);
    let (rule, row, message, rivals) = match (newest_turn, &survey.switches[..]) {
        (Some((turn, row)), _) if !is_choice(row) && !session.is_on_path(turn, leaf) => {
            let hidden = session
                .ancestors(turn)
                .take_while(|&row| !session.is_on_path(row, leaf))
                .filter(|&row| session.kind(row).is_spoken());
            (
                &STALE_LEAF,
                leaf,
                format!(
                    "this {} entry hides the {} written before it",
                    session.kind(leaf).name(),
                    count(hidden.count(), "message")
                ),
                vec![turn],
            )
        }
        (_, [first, _, ..]) => {
            let leaves = session
                .leaves()
                .into_iter()
                .rev()
                .filter(|&tip| tip > *first || Some(tip) >= session.entry_before(*first));
            (&TWO_WRITERS, *first, "two writers took turns from here on".to_owned(), leaves.collect())
        }
        _ if session.entries().filter(|&row| session.parent(row).is_none()).nth(1).is_some()
            && !was_chosen_after(root()) =>
        {
            let Some(before) = session.entry_before(root()) else { return };
            (
                &SECOND_ROOT,
                root(),
                "the active branch starts afresh here, without the entries above".to_owned(),
                vec![before],
            )
        }
        _ => return,
    };
    let tips = [leaf].into_iter().chain(rivals.into_iter().filter(|&tip| tip != leaf)).take(MOST_TIPS);
    let candidates = tips.map(|tip| pass.tip(tip)).collect();
    pass.report(rule, row, &["parentId"], message).candidates = candidates;
}

fn about_the_context(pass: &mut Pass) {
    let (session, history) = (pass.session, pass.history());
    if let Some(fold) = history.items.first().map(|item| item.row).filter(|&row| session.kind(row) == Kind::Compaction)
    {
        if session.has(fold, Flags::DUBIOUS) {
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
            session.view_message(item.row, session.message(item)).text().len()
        };
        if length > GIANT_BYTES {
            pass.report(
                &GIANT_MESSAGE,
                home_of(item),
                &["content"],
                format!("this message has {} of text", size(length as u64)),
            );
        }
    }
    let replies = || messages().rev().filter(|(_, outline)| outline.kind == Kind::Assistant);
    if let Some((item, outline)) = replies().find(|(_, outline)| outline.is_good_reply())
        && outline.flags.contains(Flags::DUBIOUS)
        && let Some(tokens) = session.message(item)["usage"]["totalTokens"].as_f64().map(|tokens| tokens as u64)
    {
        pass.report(
            &IMPOSSIBLE_USAGE,
            item.row,
            &["totalTokens"],
            format!("the last reply claims {} tokens", number(tokens)),
        );
    }
    let failed = replies().take_while(|(_, outline)| !outline.is_good_reply());
    let errors = failed.filter(|(item, _)| session.message(item)["stopReason"] == "error").count();
    let is_explained = pass
        .memory
        .log
        .findings
        .iter()
        .any(|finding| finding.rule.class() == "provider_reject" && finding.fix.is_some());
    if errors >= 3
        && !is_explained
        && let Some((last, error)) = pass.stored_error()
    {
        pass.report(
            &FAILED_REPLIES,
            last,
            &["errorMessage"],
            format!("the last {errors} replies failed: “{}”", gist(&error, 300)),
        );
    }
}
