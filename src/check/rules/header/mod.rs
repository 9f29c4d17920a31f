//! The start of the file: its encoding, its header and the version that the header claims.
//!
//! Pi refuses a file unless the first line that it can parse is a header with an id. A header that is lost is made
//! anew by [`rebuild`].

mod rebuild;

use memchr::memmem::Finder;

use crate::check::pass::Pass;
use crate::check::{Rule, Severity};
use crate::message::{Entry, EntryType};
use crate::read::row::{Key, Kind, RowId};
use crate::session::{Session, version_of_entries};
use crate::words::count;
use rebuild::RebuiltHeader;

pub(crate) static ENCODING: Rule = Rule {
    code: "session_corrupt::encoding",
    severity: Severity::Error,
    summary: "the file starts with a byte order mark, or is UTF-16",
    symptom: "Pi refuses the file.",
    cause: "An editor that adds the mark, or a redirect in Windows PowerShell.",
    repair: "The file is written as plain UTF-8. One that mixes encodings, or is UTF-16 with no mark, is left for you to convert.",
};

pub(crate) static BAD_HEADER: Rule = Rule {
    code: "session_corrupt::bad_header",
    severity: Severity::Error,
    summary: "the header is missing, torn, out of place or has no id",
    symptom: "Pi refuses the file, and leaves it out of `/resume`.",
    cause: "A crash while Pi was rewriting the file, or a cut made with `tail` or an editor.",
    repair: "The header is rebuilt from its fragment, the file's name, the first entry and the sessions beside it.",
};

pub(crate) static REPEATED_HEADER: Rule = Rule {
    code: "session_corrupt::repeated_header",
    severity: Severity::Error,
    summary: "there is a second header",
    symptom: "Pi loads the entries that were written again with it, and `/tree` can freeze.",
    cause: "An old Pi that wrote the start of a session twice, or two files joined with `cat`.",
    repair: "The later header is removed, and so are the repeated entries after it.",
};

pub(crate) static WRONG_VERSION: Rule = Rule {
    code: "session_corrupt::wrong_version",
    severity: Severity::Error,
    summary: "the header's version does not fit the entries",
    symptom: "With no version over entries that have ids, Pi flattens the branches and rewrites the file. With \
              version 3 over entries that have none, it forgets all but the last.",
    cause: "A header that was written by hand or by another tool.",
    repair: "The version is set, or the entries are given ids and chained in file order.",
};

/// The word `type` in UTF-16, read as UTF-8.
const UTF16_AS_UTF8: &str = "t\0y\0p\0e";
/// The text `"type` in UTF-8, read as UTF-16 at either alignment.
const UTF8_AS_UTF16: [&str; 2] = ["\u{7974}\u{6570}", "\u{7422}\u{7079}"];

/// Whether the program that owns the file gets past its first line.
pub(crate) fn is_accepted(session: &Session) -> bool {
    session.source().marked_as.is_none()
        && place_of_the_header(session) == session.header_row()
        && session.header_row().is_some_and(|header| has_id(session, header))
}

/// The line that must be the header.
fn place_of_the_header(session: &Session) -> Option<RowId> {
    session.table().find(|row| row.is_loaded() && row.kind != Kind::Bookkeeping)
}

fn has_id(session: &Session, header: RowId) -> bool {
    // The row does not tell an empty id, which Pi accepts, from null.
    session.row(header).id.is_id() || session.stored_entry(header).id().is_some()
}

/// Entries in another encoding than the rest look like junk, and must not be removed as such.
pub(crate) fn mixed_encodings(pass: &mut Pass) {
    let session = pass.session;
    let mut signs = vec![Finder::new(UTF16_AS_UTF8)];
    // Only a file with a byte order mark can have been read as UTF-16.
    if session.source().marked_as.is_some() {
        signs.extend(UTF8_AS_UTF16.map(Finder::new));
    }
    for (at, row) in session.table().iter() {
        if row.kind.is_damage() && signs.iter().any(|sign| sign.find(session.lines().bytes(at)).is_some()) {
            let message =
                "the file mixes UTF-8 and UTF-16, or is UTF-16 with no byte order mark; convert it to UTF-8 with iconv";
            pass.report_line(&ENCODING, row.line, message);
            pass.notes.is_dead_end = true;
            return;
        }
    }
}

pub(crate) fn byte_order_mark(pass: &mut Pass) {
    let session = pass.session;
    let Some(encoding) = session.source().marked_as else { return };
    let finding = pass.report_line(&ENCODING, 1, format!("the file is {} with a byte order mark", encoding.name()));
    if !session.dialect_traits().has_derived_entries() {
        // The text has been decoded, so writing it back is the whole fix.
        finding.fix("write it as plain UTF-8");
    }
}

/// Checks that the file has exactly one header, which has an id and is at the top.
pub(crate) fn bad_or_repeated_header(pass: &mut Pass) {
    let session = pass.session;
    let Some(first) = place_of_the_header(session) else { return };
    match session.header_row() {
        None => write_header(pass, first),
        Some(header) if !has_id(session, header) => give_id(pass, header),
        Some(header) if header != first => move_to_top(pass, header, first),
        Some(header) => remove_later_headers(pass, header),
    }
}

fn write_header(pass: &mut Pass, first: RowId) {
    let was_torn = pass.notes.log.has(&BAD_HEADER);
    let nothing = Entry::default();
    let known = header_fragment(pass, first).unwrap_or(&nothing);
    let RebuiltHeader { header, is_guess } = RebuiltHeader::new(pass.session, known);
    pass.patch.insert_before(first, &header);

    let id = header.id().unwrap_or_default();
    let folder = header.cwd().unwrap_or_default();
    let finding = pass.report(&BAD_HEADER, first, &[], "the file has no header");
    finding.fix(format!("write a header with the id {id} and the folder {folder}"));
    if is_guess {
        finding.mark_as_guess();
    }
    if was_torn {
        finding.mark_as_consequence();
    }
}

/// The fields that survive of a torn header: those of the first loss, if it lies above `first` and looks like a header.
fn header_fragment<'p>(pass: &'p Pass, first: RowId) -> Option<&'p Entry> {
    let loss = pass.notes.losses.first()?;
    let fields = &loss.fields;
    if loss.line > pass.session.line(first) || fields.parent_json().is_some() {
        return None;
    }
    if fields.entry_type() == EntryType::Header || fields.cwd().is_some() { Some(fields) } else { None }
}

fn give_id(pass: &mut Pass, row: RowId) {
    let rebuilt = RebuiltHeader::new(pass.session, &pass.session.stored_entry(row));
    let id = rebuilt.header.id().unwrap_or_default();
    pass.patch.edit(row, |header| header.set_id(id));
    let finding = pass.report(&BAD_HEADER, row, &["session"], "the header has no id");
    finding.fix(format!("give it the id {id}"));
    if rebuilt.is_guess {
        finding.mark_as_guess();
    }
}

fn move_to_top(pass: &mut Pass, header: RowId, first: RowId) {
    let session = pass.session;
    let text = session.lines().bytes(header).trim_ascii_end().to_vec();
    pass.patch.remove(header);
    pass.patch.insert_line_before(first, text, session.line(header));
    pass.report(&BAD_HEADER, header, &["session"], "the header is not the first line").fix("move it to the top");
}

/// Removes each header but the first, together with the lines that were written again after it.
fn remove_later_headers(pass: &mut Pass, header: RowId) {
    let session = pass.session;
    for (copy, row) in session.table().iter() {
        if row.kind != Kind::Header || copy == header {
            continue;
        }
        let repeated = count_repeated_lines(session, header, copy);
        for removed in copy.index()..=copy.index() + repeated {
            pass.patch.remove(RowId::new(removed));
        }
        pass.notes.seams.push(row.line);
        let fix = match repeated {
            0 => "remove it".to_owned(),
            _ => format!("remove it and the {} after it", count(repeated, "repeated line")),
        };
        pass.report(&REPEATED_HEADER, copy, &["session"], "this is a second header").fix(fix);
    }
}

/// How many of the lines after `copy` are the same as those after `header`, up to the next header.
fn count_repeated_lines(session: &Session, header: RowId, copy: RowId) -> usize {
    let lines = session.lines();
    let after_header = (header.index() + 1..copy.index()).map(RowId::new);
    let after_copy = (copy.index() + 1..session.table().rows.len()).map(RowId::new);
    let mut repeated = 0;
    for (original, again) in after_header.zip(after_copy) {
        if session.kind(again) == Kind::Header || lines.bytes(original).trim_ascii() != lines.bytes(again).trim_ascii()
        {
            break;
        }
        repeated += 1;
    }
    repeated
}

pub(crate) fn wrong_version(pass: &mut Pass) {
    let session = pass.session;
    let Some(header) = session.header_row() else { return };
    if session.is_linear() {
        let version = version_of_entries(session.table());
        if version > 1 {
            pass.patch.edit(header, |header| header.set_version(version));
            let message = "the header says version 1, but the entries have ids";
            pass.report(&WRONG_VERSION, header, &["version"], message).fix(format!("set version {version}"));
        }
        return;
    }
    let has_several_entries = session.entries().nth(1).is_some();
    if has_several_entries && session.table().entries().all(|(_, row)| row.id == Key::MISSING) {
        // The fix is made by the check for missing ids.
        let message = format!("the header says version {}, but no entry has an id", session.header().version);
        pass.report(&WRONG_VERSION, header, &["version"], message).fix("give the entries ids, chained in file order");
    }
}
