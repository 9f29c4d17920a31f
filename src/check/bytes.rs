//! Lines that are not entries.

use std::ops::Range;

use foldhash::HashSet;
use serde_json::Value;

use super::header::BAD_HEADER;
use super::pass::{Loss, Pass};
use super::report::Excerpt;
use super::tail::TORN_TAIL;
use super::{Rule, Severity};
use crate::json;
use crate::read::row::{Kind, RowId};
use crate::read::salvage::{self, Found, Mends, Piece};
use crate::words::{count, gist, size};

pub(super) static TORN_LINE: Rule = Rule {
    code: "session_corrupt::torn_line",
    severity: Severity::Error,
    summary: "a line in the middle is cut short or zeroed",
    symptom: "Pi skips the line. If a later entry names it as its parent, Pi silently forgets everything before it.",
    cause: "A crash, a full disk or a power cut in the middle of an append, after which the session went on.",
    repair: "The fragment is removed. If anything refers to the lost entry, a `custom` entry with its id takes its \
             place, under the parent that the fragment names or else, as a guess, under the entry before it.",
};

pub(super) static GLUED_LINE: Rule = Rule {
    code: "session_corrupt::glued_line",
    severity: Severity::Error,
    summary: "a whole entry shares its line with something else",
    symptom: "Pi skips the whole line, and forgets everything before it if a later entry hangs from it.",
    cause: "An append that followed a torn write, NULs, or a last line with no line feed.",
    repair: "Each whole entry gets its own line, and the rest is treated as a torn line. An object nested inside a \
             fragment is not taken for an entry.",
};

pub(super) static SPLIT_ENTRY: Rule = Rule {
    code: "session_corrupt::split_entry",
    severity: Severity::Error,
    summary: "an entry is spread over several lines",
    symptom: "Pi skips every line of it.",
    cause: "A raw line break inside a string, or a pass through a formatter such as `jq .`.",
    repair: "The lines are joined, and line breaks inside strings are escaped.",
};

pub(super) static BAD_ESCAPE: Rule = Rule {
    code: "session_corrupt::bad_escape",
    severity: Severity::Error,
    summary: "a whole line has a raw control character, an invalid escape, or a token that is not JSON",
    symptom: "Pi skips the line, and forgets everything before it if a later entry hangs from it.",
    cause: "Secrets masked, or text replaced, by a tool that does not know JSON.",
    repair: "The character or the backslash is escaped. As a guess, a run of NULs is taken out, a stray quote is \
             escaped, a last comma is removed, and a word such as `NaN` or `***` becomes `null`.",
};

pub(super) static JUNK_LINE: Rule = Rule {
    code: "session_corrupt::junk_line",
    severity: Severity::Error,
    summary: "a line is no part of a session",
    symptom: "Pi skips text, but takes JSON for an entry: a last line of `42` empties the context.",
    cause: "A merge marker, or another program's output sent to the file.",
    repair: "The line is removed.",
};

pub(super) static NO_ENTRIES: Rule = Rule {
    code: "session_corrupt::no_entries",
    severity: Severity::Error,
    summary: "the file holds no session entry",
    symptom: "There is nothing to resume.",
    cause: "A crash before the first write reached the disk, or a file that never was a session.",
    repair: "None is possible, and the file is never rewritten. Restore it from a backup, or delete it.",
};

pub(super) fn nothing_to_save(pass: &mut Pass) {
    let text = pass.session.lines.source.text();
    let what = match text.trim_ascii() {
        _ if pass.session.lines.source.is_cut_archive => "the archive is cut short before its first entry".to_owned(),
        [] => "the file is empty".to_owned(),
        bytes if bytes.iter().all(|&byte| byte == 0) => format!("the file is {} of NULs", size(text.len() as u64)),
        _ => "the file holds no whole header or entry".to_owned(),
    };
    pass.report_line(&NO_ENTRIES, 1, what);
}

pub(super) fn salvage(pass: &mut Pass) {
    let rows = &pass.session.table().rows;
    let parents = std::cell::LazyCell::new(|| rows.iter().map(|row| row.parent).collect::<HashSet<_>>());
    let mut at = 0;
    while let Some(first) = (at..rows.len()).find(|&row| rows[row].kind.is_damage()) {
        at = (first..rows.len())
            .find(|&row| !rows[row].kind.is_damage() && rows[row].kind != Kind::Blank)
            .unwrap_or(rows.len());
        let end = (first..at).rfind(|&row| rows[row].kind.is_damage()).unwrap_or(first) + 1;
        let (session, previous) = (pass.session, pass.session.entry_before(RowId::new(first)));
        let is_own_entry = |fragment: &Value, entry: &Value| {
            let id = json::text(&entry["id"]);
            let is_a_parent = session.table().key(id).is_some_and(|key| parents.contains(&key));
            let goes_on =
                entry["parentId"] == fragment["id"] || previous.is_some_and(|row| entry["parentId"] == session.id(row));
            session.find(id).is_none() && (is_a_parent || goes_on)
        };
        let start = rows[first].start;
        let text = session.lines.span(start, (rows[end - 1].start - start) as usize + rows[end - 1].len as usize);
        let run = Run { rows: first..end, text, is_at_end: at == rows.len(), is_at_start: previous.is_none() };
        run.mend(pass, salvage::salvage(text, &is_own_entry));
    }
}

/// Neighbouring damaged lines.
struct Run<'a> {
    rows: Range<usize>,
    text: &'a [u8],
    is_at_start: bool,
    is_at_end: bool,
}

fn mends_of(piece: &Piece) -> Option<Mends> {
    if let Found::Entry(_, mends) = piece.found { Some(mends) } else { None }
}

impl Run<'_> {
    fn mend(&self, pass: &mut Pass, mut pieces: Vec<Piece>) {
        if pieces.is_empty() {
            pieces.push(Piece { span: 0..1, found: Found::Junk });
        }
        let has_header = pass.session.header_row.is_some()
            || pieces.iter().any(|piece| matches!(&piece.found, Found::Entry(line, _) if is_header(line)));
        let mut rest = &pieces[..];
        if let [before @ .., last @ Piece { found: Found::Fragment(_) | Found::Zeros, .. }] = rest
            && self.is_at_end
        {
            let what = if matches!(last.found, Found::Zeros) {
                "the file ends in NULs"
            } else {
                "the last line is half-written"
            };
            self.report(pass, &TORN_TAIL, last.span.start, last.span.end, what.into())
                .fix(format!("remove the fragment ({})", size(last.span.len() as u64)));
            rest = before;
        }
        if let [first @ Piece { found: Found::Fragment(_) | Found::Zeros, .. }, after @ ..] = rest
            && self.is_at_start
            && !has_header
        {
            self.report(pass, &BAD_HEADER, first.span.start, first.span.end, "the header is torn".into())
                .fix("remove the fragment");
            rest = after;
        }
        let is_joined = |piece: &Piece| mends_of(piece).is_some_and(|mends| mends.joined);
        let share_a_line = |a: &Piece, b: &Piece| !self.text[a.span.end - 1..b.span.start].contains(&b'\n');
        for group in rest.chunk_by(|a, b| share_a_line(a, b) || (is_joined(a) && is_joined(b))) {
            self.report_group(pass, group);
        }
        self.rows.clone().for_each(|row| pass.patch.remove(RowId::new(row)));
        for Piece { span, found } in pieces {
            let line = pass.session.line(self.row_at(pass, span.start));
            match found {
                Found::Entry(text, mends) => {
                    pass.memory.losses.extend(mends.zeroed.then_some(Loss { line, fields: Value::Null }));
                    pass.patch.insert_line_before(RowId::new(self.rows.start), text, line);
                }
                Found::Fragment(fields) => pass.memory.losses.push(Loss { line, fields }),
                Found::Zeros | Found::Junk => pass.memory.losses.push(Loss { line, fields: Value::Null }),
            }
        }
    }

    /// One finding for pieces that have one cause.
    fn report_group(&self, pass: &mut Pass, group: &[Piece]) {
        let (first, span) = (&group[0], group[0].span.start..group[group.len() - 1].span.end);
        let mends: Vec<Mends> = group.iter().filter_map(mends_of).collect();
        let lines = count(self.row_at(pass, span.end - 1).index() - self.row_at(pass, span.start).index() + 1, "line");
        let (entries, bytes) = (count(mends.len(), "entry"), size(span.len() as u64));
        let (rule, place, message, fix) = match &first.found {
            Found::Junk if mends.is_empty() => {
                let junk = gist(&json::decode(&self.text[span.start..span.end.min(span.start + 200)]), 30);
                (&JUNK_LINE, span.start, format!("`{junk}` is not an entry"), format!("remove {lines}"))
            }
            Found::Zeros if mends.is_empty() => {
                (&TORN_LINE, span.start, format!("{bytes} were overwritten with NULs"), "remove them".into())
            }
            _ if mends.is_empty() => {
                (&TORN_LINE, span.end, "this line is cut short".into(), format!("remove the fragment ({bytes})"))
            }
            _ if mends.len() == group.len() && mends.iter().all(|mends| mends.joined) => {
                let message = format!("{entries} {} spread over {lines}", if mends.len() == 1 { "is" } else { "are" });
                (&SPLIT_ENTRY, span.start, message, "put each on one line".into())
            }
            _ if group.len() == 1 && mends[0] != Mends::default() => {
                let (message, fix) = match mends[0] {
                    Mends { zeroed: true, .. } => ("part of this entry was overwritten with NULs", "take out the NULs"),
                    Mends { retokenised: true, .. } => (
                        "this entry has a word, a quote or a comma that JSON does not allow",
                        "make it JSON, with null for such a word",
                    ),
                    _ => ("a string here is not properly escaped", "escape it"),
                };
                (&BAD_ESCAPE, span.start + first_error(&self.text[span.clone()]), message.into(), fix.into())
            }
            _ if mends.len() == group.len() && group.len() > 1 => (
                &GLUED_LINE,
                group[1].span.start,
                format!("{entries} are on one line"),
                "give each its own line".into(),
            ),
            _ => {
                let place = group.get(1).map_or(span.end, |second| second.span.start);
                (
                    &GLUED_LINE,
                    place,
                    "a whole entry shares its line with a fragment".into(),
                    format!("keep {entries} and remove the rest"),
                )
            }
        };
        self.report(pass, rule, span.start, place, message)
            .fix(fix)
            .guess_if(mends.iter().any(|mends| mends.zeroed || mends.retokenised));
    }

    fn row_at(&self, pass: &Pass, offset: usize) -> RowId {
        let rows = &pass.session.table().rows[self.rows.clone()];
        RowId::new(self.rows.start + rows.partition_point(|row| row.start <= rows[0].start + offset as u64) - 1)
    }

    /// Reports on the line of `start`, pointing at `place`.
    fn report<'p>(
        &self,
        pass: &'p mut Pass,
        rule: &'static Rule,
        start: usize,
        place: usize,
        message: String,
    ) -> &'p mut super::Finding {
        let (session, row) = (pass.session, self.row_at(pass, start));
        let column = place - (session.row(row).start - session.table().rows[self.rows.start].start) as usize;
        let finding = pass.report_line(rule, session.line(row), message);
        finding.excerpt = Some(Excerpt::of(session.lines.bytes(row), column..column + 1));
        finding
    }
}

fn is_header(line: &[u8]) -> bool {
    crate::read::scan::scan_line(line).rows[0].kind == Kind::Header
}

fn first_error(line: &[u8]) -> usize {
    serde_json::from_slice::<serde::de::IgnoredAny>(line).err().map_or(0, |error| error.column().saturating_sub(1))
}
