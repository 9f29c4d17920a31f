//! Lines that are not entries.
//!
//! Two checks mend them. [`split_entries`] takes out line breaks that were put into entries. [`damaged_lines`] then
//! replaces each run of lines that still do not parse with the entries that can be recovered from it, and has
//! [`findings`] say which rule the damage comes under.

mod findings;

use memchr::memmem;

use crate::check::pass::{Loss, Pass};
use crate::check::remains::revive::revive;
use crate::check::remains::stretch::{DamagedStretch, damaged_stretches};
use crate::check::report::Excerpt;
use crate::check::{Rule, Severity};
use crate::message::Entry;
use crate::read::row::{Kind, RowId};
use crate::read::salvage::{self, RecoveredEntry, Recovery, RejoinedLine, Segment, SegmentKind};
use crate::words::{count, number, size};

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

/// The file holds nothing of a session.
pub static NO_ENTRIES: Rule = Rule {
    code: "session_corrupt::no_entries",
    severity: Severity::Error,
    summary: "the file holds no session entry",
    symptom: "There is nothing to resume.",
    cause: "A crash before the first write reached the disk, or a file that never was a session.",
    repair: "None is possible, and the file is never rewritten. Restore it from a backup, or delete it.",
};

/// The line that git puts between the two sides of a conflict.
const MERGE_MARKER: &[u8] = b"=======";

/// Reports a file in which nothing whole is left.
pub(crate) fn no_entries(pass: &mut Pass) {
    let source = pass.session.source();
    let visible = source.text().trim_ascii();
    let message = if source.is_cut_archive {
        "the archive is cut short before its first entry".to_owned()
    } else if visible.is_empty() {
        "the file is empty".to_owned()
    } else if visible.iter().all(|&byte| byte == 0) {
        format!("the file is {} of NULs", size(source.text().len() as u64))
    } else {
        "the file holds no whole header or entry".to_owned()
    };
    pass.report_line(&NO_ENTRIES, 1, message);
    pass.notes.is_dead_end = true;
}

/// Takes out line breaks that were put into entries.
pub(crate) fn split_entries(pass: &mut Pass) {
    let session = pass.session;
    if session.table().find(|row| row.kind == Kind::Unparsed).is_none() {
        return;
    }
    let rejoining = salvage::rejoin(session.lines());
    match rejoining.width {
        Some(width) => report_wrapping(pass, &rejoining.lines, width),
        None => {
            for rejoined in &rejoining.lines {
                let message = format!("1 entry is spread over {}", count(rejoined.rows.len(), "line"));
                report_line_break(pass, rejoined, message);
            }
        }
    }
    for rejoined in rejoining.lines {
        let first = RowId::new(rejoined.rows.start);
        for row in rejoined.rows {
            pass.patch.remove_uncounted(RowId::new(row));
        }
        pass.notes.note_revived(&rejoined.line, session.line(first));
        pass.patch.insert_counted_line_before(first, rejoined.line, session.line(first));
    }
}

/// Wrapping is one cause, however many entries it broke.
fn report_wrapping(pass: &mut Pass, rejoined: &[RejoinedLine], width: usize) {
    let Some(first) = rejoined.first() else { return };
    let entries = count(rejoined.len(), "entry");
    let lines = count(rejoined.iter().map(|line| line.rows.len()).sum(), "line");
    let message = format!("the file is wrapped at a width of {}, which spreads {entries} over {lines}", number(width));
    report_line_break(pass, first, message);
}

/// Points at the first break in a line.
fn report_line_break(pass: &mut Pass, rejoined: &RejoinedLine, message: String) {
    let session = pass.session;
    let row = RowId::new(rejoined.rows.start);
    let bytes = session.lines().bytes(row);
    let finding = pass.report_line(&SPLIT_ENTRY, session.line(row), message).fix("take out the line breaks");
    finding.excerpt = Some(Excerpt::of(bytes, bytes.len()..bytes.len()));
}

/// Replaces the lines that do not parse with the entries that can be recovered from them.
pub(crate) fn damaged_lines(pass: &mut Pass) {
    let mut stretches = damaged_stretches(pass.session);
    revive(pass.session, &mut stretches);
    for stretch in stretches {
        findings::report(pass, &stretch);
        remove_rows(pass, &stretch);
        put_back_segments(pass, stretch);
    }
}

fn remove_rows(pass: &mut Pass, stretch: &DamagedStretch) {
    // A version 1 compaction names an entry by its position. If another program changed these lines, they were not as
    // they are now when Pi counted them.
    let was_edited = stretch.segments.iter().filter_map(Segment::recovery).any(Recovery::shows_later_editing);
    for row in stretch.rows.clone().map(RowId::new) {
        if was_edited {
            pass.patch.remove_uncounted(row);
        } else {
            pass.patch.remove(row);
        }
    }
}

/// Inserts the entries of a stretch, and notes each loss for the checks of the header and the links.
fn put_back_segments(pass: &mut Pass, mut stretch: DamagedStretch) {
    for segment in std::mem::take(&mut stretch.segments) {
        let line = pass.session.line(stretch.row_at(segment.span.start));
        let surviving_fields = match segment.kind {
            SegmentKind::Entry(entry) => {
                let is_whole = !entry.recovery.is_lossy();
                insert_entry(pass, stretch.first_row(), entry, line);
                if is_whole {
                    continue;
                }
                Entry::default()
            }
            SegmentKind::Start { fields, .. } => fields,
            SegmentKind::End(end) => end.into_whole_fields(),
            SegmentKind::Gap => Entry::default(),
            SegmentKind::Junk => {
                if memmem::find(&stretch.text[segment.span], MERGE_MARKER).is_some() {
                    pass.notes.seams.push(line);
                }
                Entry::default()
            }
        };
        pass.notes.losses.push(Loss { line, fields: surviving_fields });
    }
}

fn insert_entry(pass: &mut Pass, before: RowId, entry: RecoveredEntry, line: u32) {
    pass.notes.note_revived(&entry.line, line);
    // Such an entry was written whole and damaged later, so the positions of version 1 already count it.
    let was_whole_once = entry.recovery.shows_later_editing() || entry.recovery == Recovery::GapMarked;
    if was_whole_once {
        pass.patch.insert_counted_line_before(before, entry.line, line);
    } else {
        pass.patch.insert_line_before(before, entry.line, line);
    }
}
