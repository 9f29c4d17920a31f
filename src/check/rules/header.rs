//! The start of the file: its encoding, its header and the version that the header claims.

use std::path::Path;

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_128;

use crate::check::pass::Pass;
use crate::check::{Rule, Severity};
use crate::json::{self, text};
use crate::read::row::{Key, Kind, RowId};
use crate::session::{Header, Session, version_of_entries};
use crate::time;
use crate::words::count;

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

/// How many sessions are asked for a lost `cwd`, however many the folder has.
const MOST_NEIGHBOURS: usize = 50;

/// Whether the owner gets past the first line.
pub(crate) fn is_accepted(session: &Session) -> bool {
    session.source().marked_as.is_none() && first_loaded(session) == session.header_row() && has_id(session)
}

fn first_loaded(session: &Session) -> Option<RowId> {
    session.table().iter().find(|(_, row)| row.is_loaded() && row.kind != Kind::Bookkeeping).map(|(at, _)| at)
}

fn has_id(session: &Session) -> bool {
    session.header_row().is_some_and(|row| session.row(row).id.is_id() || session.stored_entry(row)["id"].is_string())
}

/// Entries in another encoding than the rest look like junk, and must not be removed as such.
pub(crate) fn mixed_encodings(pass: &mut Pass) {
    // `type` as UTF-16 read as UTF-8, and as UTF-8 read as UTF-16 at either alignment.
    let marks = ["t\0y\0p\0e", "\u{7974}\u{6570}", "\u{7422}\u{7079}"].map(memchr::memmem::Finder::new);
    let session = pass.session;
    let marks = &marks[..if session.source().marked_as.is_some() { 3 } else { 1 }];
    let mut damaged = session.table().iter().filter(|(_, row)| row.kind.is_damage());
    if let Some((_, row)) =
        damaged.find(|&(at, _)| marks.iter().any(|mark| mark.find(session.lines().bytes(at)).is_some()))
    {
        let message =
            "the file mixes UTF-8 and UTF-16, or is UTF-16 with no byte order mark; convert it to UTF-8 with iconv";
        pass.report_line(&ENCODING, row.line, message);
        pass.notes.is_dead_end = true;
    }
}

pub(crate) fn encoding(pass: &mut Pass) {
    let Some(encoding) = pass.session.source().marked_as else { return };
    let can_fix = pass.session.dialect_traits().has_derived_entries() == false;
    let finding = pass.report_line(&ENCODING, 1, format!("the file is {} with a byte order mark", encoding.name()));
    // The text has been decoded, so writing it back is the whole fix.
    finding.fix = can_fix.then(|| "write it as plain UTF-8".to_owned());
}

pub(crate) fn rebuild(pass: &mut Pass) {
    let session = pass.session;
    let Some(first) = first_loaded(session) else { return };
    let was_torn = pass.notes.log.has(&BAD_HEADER);
    match session.header_row() {
        Some(row) if row == first && has_id(session) => drop_copies(pass, row),
        Some(row) if has_id(session) => {
            pass.patch.remove(row);
            pass.patch.insert_line_before(
                first,
                session.lines().bytes(row).trim_ascii_end().to_vec(),
                session.line(row),
            );
            pass.report(&BAD_HEADER, row, &["session"], "the header is not the first line").fix("move it to the top");
        }
        Some(row) => {
            let (header, is_guess) = reconstruct(session, &session.stored_entry(row));
            pass.patch.edit(row, |old| old["id"] = header["id"].clone());
            let fix = format!("give it the id {}", text(&header["id"]));
            pass.report(&BAD_HEADER, row, &["session"], "the header has no id").fix(fix).guess_if(is_guess);
        }
        None => {
            let fragment = pass
                .notes
                .losses
                .first()
                .filter(|loss| loss.line <= session.line(first) && loss.fields.get("parentId").is_none());
            let fragment = fragment
                .map(|loss| loss.fields.json())
                .filter(|fields| fields["type"] == "session" || fields["cwd"].is_string());
            let (header, is_guess) = reconstruct(session, fragment.unwrap_or(&Value::Null));
            pass.patch.insert_before(first, crate::message::Entry::of(&header));
            let fix =
                format!("write a header with the id {} and the folder {}", text(&header["id"]), text(&header["cwd"]));
            pass.report(&BAD_HEADER, first, &[], "the file has no header")
                .fix(fix)
                .guess_if(is_guess)
                .consequence_if(was_torn);
        }
    }
}

fn drop_copies(pass: &mut Pass, header: RowId) {
    let session = pass.session;
    let same = |&(a, b): &(usize, usize)| {
        session.lines().bytes(RowId::new(a)).trim_ascii() == session.lines().bytes(RowId::new(b)).trim_ascii()
    };
    for (copy, _) in session.table().iter().filter(|&(at, row)| row.kind == Kind::Header && at != header) {
        pass.patch.remove(copy);
        pass.notes.seams.push(session.line(copy));
        let pairs = (header.index() + 1..copy.index()).zip(copy.index() + 1..session.table().rows.len());
        let pairs = pairs.take_while(|&(_, again)| session.kind(RowId::new(again)) != Kind::Header);
        let repeated = pairs.take_while(same).inspect(|&(_, again)| pass.patch.remove(RowId::new(again))).count();
        let fix = if repeated == 0 {
            "remove it".into()
        } else {
            format!("remove it and the {} after it", count(repeated, "repeated line"))
        };
        pass.report(&REPEATED_HEADER, copy, &["session"], "this is a second header").fix(fix);
    }
}

/// A header with whatever `known` has, and whether its id or folder had to be guessed.
fn reconstruct(session: &Session, known: &Value) -> (Value, bool) {
    let first_entry = session.entries().next();
    let stem = session.path().file_stem().unwrap_or_default().to_string_lossy();
    // Pi names a file `2026-01-31T09-15-00-000Z_<id>`.
    let named = stem.split_once("Z_").and_then(|(when, id)| {
        let when = jiff::civil::DateTime::strptime("%Y-%m-%dT%H-%M-%S-%3f", when).ok()?;
        Some((time::parse(&format!("{when}Z"))?, id))
    });
    let own_id = known["id"].as_str().or(named.map(|(_, id)| id)).or(uuid::Uuid::try_parse(&stem).ok().map(|_| &*stem));
    let hash = xxh3_128(first_entry.map_or(&[], |row| session.lines().bytes(row)));
    let id = own_id
        .map_or_else(|| uuid::Builder::from_random_bytes(hash.to_le_bytes()).into_uuid().to_string(), str::to_owned);
    let created = time::of(&known["timestamp"]).or(named.map(|(when, _)| when));
    let created = created.or_else(|| time::of(&session.stored_entry(first_entry?)["timestamp"])).unwrap_or_default();
    let here = || std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned();
    let cwd = known["cwd"].as_str().map(str::to_owned).or_else(|| neighbours_cwd(session.path())).unwrap_or_else(here);
    let mut header = json!({ "type": "session", "version": version_of_entries(session.table()), "id": id, "timestamp": time::iso(created), "cwd": cwd });
    for (key, value) in
        known.as_object().into_iter().flatten().filter(|(key, _)| !["type", "version", "id"].contains(&key.as_str()))
    {
        header[key] = value.clone();
    }
    if header["version"] == 1 {
        json::remove(&mut header, "version");
    }
    (header, own_id.is_none() || !known["cwd"].is_string())
}

/// Pi keeps one folder for each project, so the sessions beside this one say which it is.
fn neighbours_cwd(path: &Path) -> Option<String> {
    let folder = std::path::absolute(path).ok()?.parent()?.read_dir().ok()?;
    let mut files: Vec<_> = folder
        .flatten()
        .map(|file| file.path())
        .filter(|file| file.extension().is_some_and(|e| e == "jsonl"))
        .take(MOST_NEIGHBOURS)
        .collect();
    files.sort();
    let headers = files.iter().filter(|file| file.is_file()).filter_map(|file| Header::read(file));
    headers.map(|header| header.cwd).find(|cwd| !cwd.is_empty())
}

pub(crate) fn version(pass: &mut Pass) {
    let session = pass.session;
    let Some(header) = session.header_row() else { return };
    if session.is_linear() {
        let version = version_of_entries(session.table());
        if version > 1 {
            pass.patch.edit(header, |header| header["version"] = version.into());
            let message = "the header says version 1, but the entries have ids";
            pass.report(&WRONG_VERSION, header, &["version"], message).fix(format!("set version {version}"));
        }
    } else if session.entries().nth(1).is_some() && session.table().entries().all(|(_, row)| row.id == Key::MISSING) {
        let message = format!("the header says version {}, but no entry has an id", session.header().version);
        pass.report(&WRONG_VERSION, header, &["version"], message).fix("give the entries ids, chained in file order");
    }
}
