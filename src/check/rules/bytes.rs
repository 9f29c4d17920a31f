//! Lines that are not entries.

use std::ops::Range;

use foldhash::HashSet;
use serde_json::Value;

use super::header::BAD_HEADER;
use super::tail::TORN_TAIL;
use crate::check::pass::{Loss, Pass};
use crate::check::remains::restore;
use crate::check::remains::revive::Reviver;
use crate::check::report::{Excerpt, Finding};
use crate::check::{Rule, Severity};
use crate::json;
use crate::read::row::{Kind, RowId};
use crate::read::salvage::{self, Found, Head, LOST_KEY, Mend, Piece};
use crate::session::Session;
use crate::words::{count, gist, number, size};

pub(crate) static TORN_LINE: Rule = Rule {
    code: "session_corrupt::torn_line",
    severity: Severity::Error,
    summary: "a line in the middle is cut short or zeroed",
    symptom: "Pi skips the line. If a later entry names it as its parent, Pi silently forgets everything before it.",
    cause: "A crash, a full disk or a power cut in the middle of an append, after which the session went on.",
    repair: "An entry that lacks only its brackets is closed. If a later entry hangs from the torn one, what can be read \
             of it is put back, with a mark where the rest was lost; if nothing can, a `custom` entry with its id takes \
             its place. Any other fragment is removed. The two sides of a run of NULs become one entry only where they \
             are shown to be one.",
};

pub(crate) static GLUED_LINE: Rule = Rule {
    code: "session_corrupt::glued_line",
    severity: Severity::Error,
    summary: "a whole entry shares its line with something else",
    symptom: "Pi skips the whole line, and forgets everything before it if a later entry hangs from it.",
    cause: "An append that followed a torn write, NULs, or a last line with no line feed.",
    repair: "Each whole entry gets its own line, and the rest is treated as a torn line. An object nested inside a \
             fragment is not taken for an entry.",
};

pub(crate) static SPLIT_ENTRY: Rule = Rule {
    code: "session_corrupt::split_entry",
    severity: Severity::Error,
    summary: "an entry is spread over several lines",
    symptom: "Pi skips every line of it.",
    cause: "A raw line break inside a string, wrapping at a fixed width, or a formatter such as `jq .`.",
    repair: "The lines are joined. A break that comes from wrapping, or falls in a key, a number, an id or an escape, \
             is taken out. One that belongs to the text is escaped.",
};

pub(crate) static BAD_ESCAPE: Rule = Rule {
    code: "session_corrupt::bad_escape",
    severity: Severity::Error,
    summary: "a whole line has a raw control character, an invalid escape, or a token that is not JSON",
    symptom: "Pi skips the line, and forgets everything before it if a later entry hangs from it.",
    cause: "Secrets masked, or text replaced, by a tool that does not know JSON.",
    repair: "The character or the backslash is escaped. As a guess, a stray quote is escaped, \
             a last comma is removed, and a word such as `NaN` or `***` becomes `null`.",
};

pub(crate) static JUNK_LINE: Rule = Rule {
    code: "session_corrupt::junk_line",
    severity: Severity::Error,
    summary: "a line is no part of a session",
    symptom: "Pi skips text, but takes JSON for an entry: a last line of `42` empties the context.",
    cause: "A merge marker, or another program's output sent to the file.",
    repair: "The line is removed.",
};

pub(crate) static NO_ENTRIES: Rule = Rule {
    code: "session_corrupt::no_entries",
    severity: Severity::Error,
    summary: "the file holds no session entry",
    symptom: "There is nothing to resume.",
    cause: "A crash before the first write reached the disk, or a file that never was a session.",
    repair: "None is possible, and the file is never rewritten. Restore it from a backup, or delete it.",
};

pub(crate) fn nothing_to_save(pass: &mut Pass) {
    let text = pass.session.source().text();
    let what = match text.trim_ascii() {
        _ if pass.session.source().is_cut_archive => "the archive is cut short before its first entry".to_owned(),
        [] => "the file is empty".to_owned(),
        bytes if bytes.iter().all(|&byte| byte == 0) => format!("the file is {} of NULs", size(text.len() as u64)),
        _ => "the file holds no whole header or entry".to_owned(),
    };
    pass.report_line(&NO_ENTRIES, 1, what);
    pass.notes.is_dead_end = true;
}

/// The most characters of a lost prompt that a finding quotes.
const LONGEST_QUOTE: usize = 20_000;

/// Takes out line breaks that were put into entries.
pub(crate) fn rejoin(pass: &mut Pass) {
    let session = pass.session;
    if !session.table().rows.iter().any(|row| row.kind == Kind::Unparsed) {
        return;
    }
    let (rejoined, width) = salvage::rejoin(&session.lines());
    // Wrapping is one cause, however many entries it broke.
    let per_finding = if width.is_some() { rejoined.len().max(1) } else { 1 };
    for group in rejoined.chunks(per_finding) {
        let lines = count(group.iter().map(|entry| entry.rows.len()).sum(), "line");
        let message = match width {
            Some(width) => {
                let entries = count(group.len(), "entry");
                format!("the file is wrapped at a width of {}, which spreads {entries} over {lines}", number(width))
            }
            None => format!("1 entry is spread over {lines}"),
        };
        let first = RowId::new(group[0].rows.start);
        let end = session.lines().bytes(first).len();
        let finding = pass.report_line(&SPLIT_ENTRY, session.line(first), message).fix("take out the line breaks");
        finding.excerpt = Some(Excerpt::of(session.lines().bytes(first), end..end));
    }
    for entry in rejoined {
        let first = RowId::new(entry.rows.start);
        for row in entry.rows {
            pass.patch.remove_uncounted(RowId::new(row));
        }
        pass.notes.note_revived(&entry.line, session.line(first));
        pass.patch.insert_counted_line_before(first, entry.line, session.line(first));
    }
}

pub(crate) fn salvage(pass: &mut Pass) {
    let mut stretches = stretches(pass.session);
    let mut reviver = Reviver::new(pass.session);
    for (stretch, pieces) in stretches.iter_mut().rev() {
        *pieces = reviver.revive(stretch.text, std::mem::take(pieces), RowId::new(stretch.rows.start), stretch.next);
    }
    for (stretch, pieces) in stretches {
        stretch.report(pass, &pieces);
        stretch.replace(pass, pieces);
    }
}

/// Neighbouring damaged lines.
struct Stretch<'a> {
    rows: Range<usize>,
    text: &'a [u8],
    is_at_start: bool,
    /// The first good line after them.
    next: Option<RowId>,
}

fn stretches(session: &Session) -> Vec<(Stretch<'_>, Vec<Piece>)> {
    let rows = &session.table().rows;
    let parents = std::cell::LazyCell::new(|| rows.iter().map(|row| row.parent).collect::<HashSet<_>>());
    let mut stretches = Vec::new();
    let mut at = 0;
    while let Some(first) = (at..rows.len()).find(|&row| rows[row].kind.is_damage()) {
        // A line that has been rejoined is stored apart from the others, so it is a stretch of its own.
        let is_apart = |row: usize| rows[row].start != rows[row - 1].start + u64::from(rows[row - 1].len);
        let is_good = |row: usize| !rows[row].kind.is_damage() && rows[row].kind != Kind::Blank;
        let changes_store =
            |row: usize| session.lines().is_new(RowId::new(row)) != session.lines().is_new(RowId::new(first));
        at = (first + 1..rows.len())
            .find(|&row| is_good(row) || is_apart(row) || changes_store(row))
            .unwrap_or(rows.len());
        let last = (first..at).rfind(|&row| rows[row].kind.is_damage()).unwrap_or(first);
        let length = (rows[last].start - rows[first].start) as usize + rows[last].len as usize;
        let text = session.lines().span(rows[first].start, length);

        let previous = session.entry_before(RowId::new(first));
        let is_own_entry = |fragment: &Value, entry: &Value| {
            let id = json::text(&entry["id"]);
            let is_a_parent = session.table().key(id).is_some_and(|key| parents.contains(&key));
            let goes_on =
                entry["parentId"] == fragment["id"] || previous.is_some_and(|row| entry["parentId"] == session.id(row));
            session.find(id).is_none() && (is_a_parent || goes_on)
        };
        let mut pieces = salvage::salvage(text, &is_own_entry);
        if pieces.is_empty() {
            pieces.push(Piece { span: 0..1, found: Found::Junk });
        }
        let next = (at < rows.len()).then(|| RowId::new(at));
        stretches.push((Stretch { rows: first..last + 1, text, is_at_start: previous.is_none(), next }, pieces));
    }
    stretches
}

fn mend_of(piece: &Piece) -> Option<Mend> {
    if let Found::Entry(_, mend) = piece.found { Some(mend) } else { None }
}

fn is_wreck(piece: &Piece) -> bool {
    matches!(piece.found, Found::Start { .. } | Found::Zeros | Found::End(_))
}

fn span_of(pieces: &[Piece]) -> Range<usize> {
    pieces[0].span.start..pieces[pieces.len() - 1].span.end
}

impl Stretch<'_> {
    fn share_a_line(&self, first: &Piece, second: &Piece) -> bool {
        !self.text[first.span.end - 1..second.span.start].contains(&b'\n')
    }

    fn replace(&self, pass: &mut Pass, pieces: Vec<Piece>) {
        let first = RowId::new(self.rows.start);
        // Pi cannot have written such an entry, so it was whole when Pi counted the lines.
        let was_whole =
            |piece: &Piece| matches!(mend_of(piece), Some(Mend::Escaped | Mend::Joined | Mend::Retokenised));
        let has_been_formatted = pieces.iter().any(was_whole);
        for row in self.rows.clone().map(RowId::new) {
            if has_been_formatted {
                pass.patch.remove_uncounted(row);
            } else {
                pass.patch.remove(row);
            }
        }
        for piece in pieces {
            let line = pass.session.line(self.row_at(pass, piece.span.start));
            let is_counted = was_whole(&piece) || mend_of(&piece) == Some(Mend::GapMarked);
            let fields = match piece.found {
                Found::Entry(text, mend) => {
                    pass.notes.note_revived(&text, line);
                    if is_counted {
                        pass.patch.insert_counted_line_before(first, text, line);
                    } else {
                        pass.patch.insert_line_before(first, text, line);
                    }
                    if mend < Mend::GapMarked {
                        continue;
                    }
                    Value::Null
                }
                Found::Start { fields, .. } => fields,
                Found::End(mut fields) => {
                    json::remove(&mut fields, LOST_KEY);
                    fields
                }
                Found::Zeros => Value::Null,
                Found::Junk => {
                    if memchr::memmem::find(&self.text[piece.span], b"=======").is_some() {
                        pass.notes.seams.push(line);
                    }
                    Value::Null
                }
            };
            pass.notes.losses.push(Loss { line, fields: crate::message::Entry::new(fields) });
        }
    }

    /// One finding for each set of pieces that have one cause.
    fn report(&self, pass: &mut Pass, mut pieces: &[Piece]) {
        let has_header = pass.session.header_row().is_some()
            || pieces.iter().any(|piece| matches!(&piece.found, Found::Entry(line, _) if is_header(line)));
        // A line that has its end was finished, whatever became of it later.
        let is_unfinished = |piece: &&Piece| matches!(piece.found, Found::Start { .. } | Found::Zeros);
        let unfinished = pieces.iter().rev().take_while(is_unfinished).count();
        if self.next.is_none() && unfinished > 0 {
            let (before, tail) = pieces.split_at(pieces.len() - unfinished);
            self.report_tail(pass, tail);
            pieces = before;
        }
        let wrecks = pieces.iter().take_while(|piece| is_wreck(piece)).count();
        if self.is_at_start && !has_header && wrecks > 0 {
            let span = span_of(&pieces[..wrecks]);
            self.report_at(pass, &BAD_HEADER, span.start, span.end, "the header is torn".into())
                .fix("remove the fragment");
            pieces = &pieces[wrecks..];
        }
        let is_joined = |piece: &Piece| mend_of(piece) == Some(Mend::Joined);
        for group in pieces.chunk_by(|a, b| self.share_a_line(a, b) || (is_joined(a) && is_joined(b))) {
            self.report_group(pass, group);
        }
    }

    fn report_tail(&self, pass: &mut Pass, tail: &[Piece]) {
        let span = span_of(tail);
        let what = match tail[0].found {
            Found::Zeros => "the file ends in NULs",
            _ => "the last line is half-written",
        };
        let follows_a_cut = pass.session.source().is_cut_archive;
        self.report_at(pass, &TORN_TAIL, span.start, span.end, format!("{what}{}", self.lost_prompt(tail)))
            .fix(format!("remove the fragment ({})", size(span.len() as u64)))
            .consequence_if(follows_a_cut);
    }

    /// Words that give back to the user a prompt that goes with these pieces, if one does.
    fn lost_prompt(&self, pieces: &[Piece]) -> String {
        let mut words = String::new();
        for piece in pieces {
            if let Found::Start { own, .. } = &piece.found
                && let Some(prompt) = Head::of(&self.text[own.clone()]).as_ref().and_then(restore::prompt_in)
            {
                words += &format!(", and holds the prompt “{}”", gist(&prompt, LONGEST_QUOTE));
            }
        }
        words
    }

    fn report_group(&self, pass: &mut Pass, group: &[Piece]) {
        let span = span_of(group);
        let mends: Vec<Mend> = group.iter().filter_map(mend_of).collect();
        let lines = count(self.row_at(pass, span.end - 1).index() - self.row_at(pass, span.start).index() + 1, "line");
        let partial = mends.iter().filter(|&&mend| mend >= Mend::GapMarked).count();
        let (whole, bytes) = (mends.len() - partial, size(span.len() as u64));
        let put_back = format!("put back what can be read of {}, with the loss marked", count(partial, "entry"));
        let first_zero = memchr::memchr(0, &self.text[span.clone()]).map(|at| span.start + at);
        let (rule, place, message, fix) = match (&group[0].found, first_zero) {
            (Found::Junk, _) if group.len() == 1 => {
                let junk = gist(&json::decode(&self.text[span.start..span.end.min(span.start + 200)]), 30);
                (&JUNK_LINE, span.start, format!("`{junk}` is not an entry"), format!("remove {lines}"))
            }
            (_, Some(place)) if whole == 0 => {
                let zeros = memchr::memchr_iter(0, &self.text[span.clone()]).count();
                let fix = if partial > 0 { put_back } else { "remove what is left".to_owned() };
                (&TORN_LINE, place, format!("{} were overwritten with NULs", size(zeros as u64)), fix)
            }
            _ if whole == 0 => {
                let fix = if partial > 0 { put_back } else { format!("remove the fragment ({bytes})") };
                (&TORN_LINE, span.end, "this line is cut short".into(), fix)
            }
            _ if mends.len() == group.len() && mends.iter().all(|&mend| mend == Mend::Joined) => {
                let message =
                    format!("{} {} spread over {lines}", count(whole, "entry"), if whole == 1 { "is" } else { "are" });
                (&SPLIT_ENTRY, span.start, message, "put each on one line".into())
            }
            (Found::Entry(_, Mend::Closed), _) if group.len() == 1 => {
                (&TORN_LINE, span.end, "this entry lacks its closing brackets".into(), "close it".into())
            }
            (Found::Entry(_, mend @ (Mend::Escaped | Mend::Retokenised)), _) if group.len() == 1 => {
                let (message, fix) = match mend {
                    Mend::Escaped => ("a string here is not properly escaped", "escape it"),
                    _ => (
                        "this entry has a word, a quote or a comma that JSON does not allow",
                        "make it JSON, with null for such a word",
                    ),
                };
                (&BAD_ESCAPE, span.start + first_error(&self.text[span.clone()]), message.into(), fix.into())
            }
            _ if whole == group.len() && whole > 1 => {
                let message = format!("{} are on one line", count(whole, "entry"));
                (&GLUED_LINE, group[1].span.start, message, "give each entry its own line".into())
            }
            _ => {
                let place = group.get(1).map_or(span.end, |second| second.span.start);
                let rest = if partial > 0 { put_back } else { "remove the rest".to_owned() };
                let fix = format!("keep {} and {rest}", count(whole, "entry"));
                (&GLUED_LINE, place, "a whole entry shares its line with a fragment".into(), fix)
            }
        };
        self.report_at(pass, rule, span.start, place, message + &self.lost_prompt(group))
            .fix(fix)
            .guess_if(mends.contains(&Mend::Retokenised));
    }

    fn row_at(&self, pass: &Pass, offset: usize) -> RowId {
        let rows = &pass.session.table().rows[self.rows.clone()];
        RowId::new(self.rows.start + rows.partition_point(|row| row.start <= rows[0].start + offset as u64) - 1)
    }

    /// Reports on the line of `start`, pointing at `place`.
    fn report_at<'p>(
        &self,
        pass: &'p mut Pass,
        rule: &'static Rule,
        start: usize,
        place: usize,
        message: String,
    ) -> &'p mut Finding {
        let (session, row) = (pass.session, self.row_at(pass, start));
        let column = place - (session.row(row).start - session.table().rows[self.rows.start].start) as usize;
        let finding = pass.report_line(rule, session.line(row), message);
        finding.excerpt = Some(Excerpt::of(session.lines().bytes(row), column..column + 1));
        finding
    }
}

fn is_header(line: &[u8]) -> bool {
    crate::read::parser::parse_line(line).rows[0].kind == Kind::Header
}

fn first_error(line: &[u8]) -> usize {
    serde_json::from_slice::<serde::de::IgnoredAny>(line).err().map_or(0, |error| error.column().saturating_sub(1))
}
