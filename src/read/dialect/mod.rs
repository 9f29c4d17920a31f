//! The programs that write Pi-like files, each as one table of how it differs from Pi.

mod harness;
mod json_log;
mod omp;
mod openclaw;
mod others;
mod short;
mod transactions;

use foldhash::HashMap;
use serde_json::Value;

use super::lines::{Line, Lines};
use super::row::{Clues, Flags, Key, Kind, RowId};
use super::table::IdIndex;
use crate::error::{Error, Result};
use crate::json;
use others::Signs;

pub(crate) use omp::is_blob_reference;
pub(crate) use openclaw::is_transcript_only;

/// How much of a file `repair` may rewrite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    Nothing,
    TornTail,
    /// The bytes and the graph. What entries hold is the owner's business, and is not judged.
    Structure,
    Everything,
}

/// The tree as Pi would read it, for a dialect to correct.
#[derive(Clone, Default)]
pub(crate) struct Links {
    pub parents: Vec<Option<RowId>>,
    pub leaf: Option<RowId>,
    /// Entries whose parent is not in the file, or is not given.
    pub dangling: Vec<RowId>,
    /// Call ids that the file leaves to be inferred: a reply's in order, or the one of a result.
    pub call_ids: HashMap<RowId, Vec<String>>,
}

/// Rewrites one entry as Pi spells it.
type Respell = fn(&mut Value, &Links, RowId);
/// Adjusts the messages of a context, each beside its place in the context before the change.
type Filter = fn(&mut Vec<(usize, Value)>);
/// Version 3 entries, each beside the line that it comes from.
type Translate = fn(&Lines) -> Vec<(RowId, Value)>;

pub(crate) struct Dialect {
    pub name: &'static str,
    /// The program that opens such a file.
    pub owner: &'static str,
    pub newest_version: u32,
    pub reach: Reach,
    /// What Pi would do with the file, if that is a surprise to someone who expects it to work.
    pub caution: Option<&'static str>,
    /// If not, the shapes that make Pi exit do no harm.
    pub opens_in_pi: bool,
    pub has_context_edits: bool,
    /// A compaction may say nothing of what it keeps.
    pub boundary_is_optional: bool,
    /// The owner refuses a file with a bad line, where Pi passes over the line.
    pub is_strict: bool,
    /// A last line counts only once its line feed is written.
    pub needs_final_newline: bool,
    /// A compaction in the kept range of a later one still gives its summary.
    pub repeats_summaries: bool,
    /// Settings from before a compaction that carries its own tail are forgotten.
    pub tail_ends_settings: bool,
    /// Fields of an entry that go into its context message, beyond Pi's.
    pub message_fields: &'static [&'static str],
    pub translate: Option<Translate>,
    pub relink: Option<fn(&mut Links, &Lines, &IdIndex)>,
    pub respell: Option<Respell>,
    pub filter: Option<Filter>,
    /// Puts back into an entry what is stored outside the file.
    pub inline: Option<fn(&mut Value, &Lines)>,
}

impl Dialect {
    pub fn is_pi(&self) -> bool {
        self.name == PI.name
    }
}

pub(crate) const PI: Dialect = Dialect {
    name: "pi",
    owner: "Pi",
    newest_version: 3,
    reach: Reach::Everything,
    caution: None,
    opens_in_pi: true,
    has_context_edits: true,
    boundary_is_optional: false,
    is_strict: false,
    needs_final_newline: false,
    repeats_summaries: false,
    tail_ends_settings: false,
    message_fields: &[],
    translate: None,
    relink: None,
    respell: None,
    filter: None,
    inline: None,
};

/// What an entry type that Pi does not have is, and whose it is.
pub(super) fn entry_type(name: &str, has_id: bool) -> (Kind, Clues) {
    match name {
        "leaf" => (Kind::LeafMove, Clues::HARNESS),
        "active_tools_change" => (Kind::Custom, Clues::HARNESS),
        "reset" => (Kind::Reset, Clues::OPENCLAW),
        "reset_boundary" => (Kind::Reset, Clues::OMP),
        "model_usage" => (Kind::Usage, Clues::OMP),
        "title" if !has_id => (Kind::Bookkeeping, Clues::OMP),
        "title_change" => (Kind::SessionInfo, Clues::OMP),
        _ if omp::OWN_TYPES.contains(&name) => (Kind::Custom, Clues::OMP),
        "agent_start" | "message_end" if !has_id => (Kind::Unknown, Clues::EVENTS),
        _ => (Kind::Unknown, Clues::empty()),
    }
}

/// Works out whose file this is, and adds the entries that its lines stand for.
pub(crate) fn recognise(mut lines: Lines) -> Result<(Lines, &'static Dialect)> {
    // Once a file is known to be a session, it stays one while a repair takes it apart.
    let signs = if lines.table.clues.contains(Clues::SESSION) { Signs::Session } else { others::signs_in(&lines) };
    lines.table.clues.set(Clues::SESSION, signs == Signs::Session);
    let dialect = detect(&lines, signs).map_err(|what| Error::NotASession { path: lines.source.path.clone(), what })?;
    let Some(translate) = dialect.translate else { return Ok((lines, dialect)) };
    let own = lines.table.iter().filter(|(_, row)| !row.has(Flags::DERIVED)).map(|(at, _)| Line::Old(at));
    let lines = lines.rearranged(own, Flags::empty());
    let mut entries = translate(&lines).into_iter().peekable();
    let mut arranged = Vec::new();
    for (at, row) in lines.table.iter() {
        arranged.push(Line::Old(at));
        while let Some((_, entry)) = entries.next_if(|(from, _)| *from <= at) {
            arranged.push(Line::New((json::to_string(&entry) + "\n").into_bytes(), row.line));
        }
    }
    let mut lines = lines.rearranged(arranged.into_iter(), Flags::DERIVED);
    for row in lines.table.rows.iter_mut().filter(|row| row.is_loaded() && !row.has(Flags::DERIVED)) {
        (row.kind, row.id, row.extra) = (Kind::Bookkeeping, Key::MISSING, 0);
    }
    Ok((lines, dialect))
}

/// The error says what the file is instead of a session.
fn detect(lines: &Lines, signs: Signs) -> Result<&'static Dialect, String> {
    let (first, clues) = (lines.first_value(), lines.table.clues);
    if let Some(what) = others::identify(&first) {
        return Err(what);
    }
    // A converted file still has the marks of its source in what its entries say.
    let is_openclaws = (clues.contains(Clues::OPENCLAW) && first["convertedFrom"].is_null()) || first["version"] == 4;
    Ok(if transactions::is_first_line(&first) {
        &transactions::DIALECT
    } else if clues.contains(Clues::EVENTS) {
        &json_log::DIALECT
    } else if signs == Signs::Foreign {
        return Err("JSONL, but not a session".into());
    } else if clues.contains(Clues::OMP) {
        &omp::DIALECT
    } else if is_openclaws {
        &openclaw::DIALECT
    } else if clues.contains(Clues::LEAN_REPLY) && !clues.contains(Clues::FULL_REPLY) {
        &short::DIALECT
    } else if clues.contains(Clues::HARNESS) {
        &harness::DIALECT
    } else {
        &PI
    })
}

/// Renames the first of `from` that is present to `to`, unless `to` is there already.
fn rename(value: &mut Value, from: &[&str], to: &str) {
    if value.get(to).is_none()
        && let Some(found) = from.iter().find_map(|key| json::remove(value, key))
    {
        value[to] = found;
    }
}

/// Rewrites the other spellings of a call block as Pi's.
fn respell_call(block: &mut Value) {
    let spellings = ["toolCall", "toolUse", "functionCall", "tool_call", "tool_use", "function_call"];
    if spellings.contains(&json::text(&block["type"])) {
        block["type"] = "toolCall".into();
        rename(block, &["input"], "arguments");
    }
}
