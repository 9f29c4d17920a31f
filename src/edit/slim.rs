//! Shrinking a session. By default nothing goes that the context of any leaf uses.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use crate::check::{self, Severity};
use crate::error::{Result, refuse};
use crate::json::{self, text};
use crate::read::dialect::Reach;
use crate::read::row::{Flags, Kind, RowId};
use crate::session::Session;
use crate::session::patch::Patch;
use crate::untyped::joined_text;
use crate::untyped::text_block;
use crate::words::size;

/// Output of up to this many bytes stays.
const LARGE_OUTPUT: usize = 2000;
/// Anything shorter is not worth a note. This also keeps oh-my-pi's references to its blobs.
const SMALLEST_PAYLOAD: usize = 100;

/// What to remove beyond the default.
#[derive(Clone, Debug, Default)]
pub struct SlimOptions {
    /// Every entry that is not on the active path.
    pub branches: bool,
    /// The `details` of tool results, which no model receives.
    pub details: bool,
    /// The data of `custom` entries of these types.
    pub custom: Vec<String>,
    /// Images that are still in a context, but for those in this many of the newest messages that have any.
    pub keep_images: Option<usize>,
}

/// How much of one kind goes.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Saving {
    /// How many.
    pub count: usize,
    /// About how many bytes.
    pub bytes: u64,
}

type Savings = BTreeMap<&'static str, Saving>;

/// A smaller session, worked out in memory.
#[derive(Serialize)]
pub struct Slim {
    /// Bytes before.
    pub before: u64,
    /// Bytes after.
    pub after: u64,
    /// By kind: `images`, `output`, `details`, `custom` and `branches`.
    pub savings: BTreeMap<&'static str, Saving>,
    /// The session as it will be; `None` if nothing is to change.
    #[serde(skip)]
    pub slimmed: Option<Session>,
}

fn save(savings: &mut Savings, kind: &'static str, count: usize, bytes: u64) {
    let saving = savings.entry(kind).or_default();
    (saving.count, saving.bytes) = (saving.count + count, saving.bytes + bytes);
}

/// Works out what can go. Nothing is written.
pub fn slim(session: &Session, options: &SlimOptions) -> Result<Slim> {
    if session.dialect_traits().editing.reach < Reach::Everything {
        refuse!(
            "pisess does not shrink {}, a {} file; `pisess convert` makes one that it can",
            session.path().display(),
            session.dialect()
        );
    }
    // What looks folded in a broken tree may be back in the context once the tree is mended.
    let findings = check::validate(session, &check::Options::default())?.findings;
    if let Some(fault) = findings
        .iter()
        .find(|fault| fault.severity == Severity::Error && fault.rule.class() == crate::check::Class::SessionCorrupt)
    {
        refuse!(
            "{} is damaged (line {}: {}); run `pisess repair` on it first",
            session.path().display(),
            fault.line,
            fault.message
        );
    }
    let mut savings = Savings::new();
    let pruned = options.branches.then(|| without_branches(session, &mut savings)).transpose()?;
    let source = pruned.as_ref().unwrap_or(session);
    let in_use = source.in_any_context();
    let path = source.active_leaf().into_iter().flat_map(|leaf| source.ancestors(leaf));
    let newest: foldhash::HashSet<RowId> =
        path.filter(|&row| source.has(row, Flags::HAS_IMAGE)).take(options.keep_images.unwrap_or(0)).collect();
    let shrink = |&row: &RowId| {
        let is_folded = !in_use[row.index()];
        let images = is_folded || (options.keep_images.is_some() && !newest.contains(&row));
        Shrinker { options, images, output: is_folded, savings: Savings::new() }.line(source, row)
    };
    let mut patch = Patch::new(source);
    for batch in source.entries().collect::<Vec<_>>().chunks(4096) {
        for (row, entry, saved) in batch.par_iter().filter_map(shrink).collect::<Vec<_>>() {
            patch.replace(row, crate::message::Entry::of(&entry));
            saved.into_iter().for_each(|(kind, saving)| save(&mut savings, kind, saving.count, saving.bytes));
        }
    }
    let slimmed = (!savings.is_empty()).then(|| patch.apply()).transpose()?;
    let length = |session: &Session| session.lines().slices().iter().map(|slice| slice.len() as u64).sum();
    Ok(Slim { before: session.size(), after: slimmed.as_ref().map_or(session.size(), length), savings, slimmed })
}

fn without_branches(session: &Session, savings: &mut Savings) -> Result<Session> {
    let mut is_kept = vec![false; session.table().rows.len()];
    session
        .active_leaf()
        .into_iter()
        .flat_map(|leaf| session.ancestors(leaf))
        .for_each(|row| is_kept[row.index()] = true);
    let mut patch = Patch::new(session);
    for (at, row) in session.table().entries() {
        if !is_kept[at.index()] {
            patch.remove(at);
            save(savings, "branches", 1, row.len.into());
        } else if session.find_key(row.parent).is_some_and(|written| !is_kept[written.index()]) {
            patch.set_parent(at, session.parent(at));
        }
    }
    // A name or a label holds for the whole session, whichever branch it was written on.
    let pruned = patch.apply()?;
    let mut patch = Patch::new(&pruned);
    let leaf = session.active_leaf().and_then(|leaf| pruned.find(&session.id(leaf)));
    if leaf != pruned.active_leaf() {
        patch.resume_from(leaf);
    }
    if pruned.name() != session.name() {
        patch.append(crate::message::Entry::new(
            json!({ "type": "session_info", "name": session.name().unwrap_or_default() }),
        ));
    }
    let (wanted, left) = (session.labels(), pruned.labels());
    let labelled = wanted.keys().copied().chain(left.keys().filter_map(|&row| session.find(&pruned.id(row))));
    for row in labelled.filter(|row| is_kept[row.index()]).collect::<std::collections::BTreeSet<_>>() {
        if pruned.find(&session.id(row)).and_then(|kept| left.get(&kept)) != wanted.get(&row) {
            patch.append(crate::message::Entry::new(json!({ "type": "label", "targetId": session.id(row), "label": wanted.get(&row).map_or("", String::as_str) })));
        }
    }
    patch.apply()
}

struct Shrinker<'a> {
    options: &'a SlimOptions,
    images: bool,
    output: bool,
    savings: Savings,
}

impl Shrinker<'_> {
    /// The entry as it will be, if it changes.
    fn line(mut self, session: &Session, row: RowId) -> Option<(RowId, Value, Savings)> {
        let (kind, length) = (session.kind(row), session.entry_size(row) as usize);
        let may_shrink = (self.images && session.has(row, Flags::HAS_IMAGE | Flags::HAS_TAIL))
            || (self.output && matches!(kind, Kind::ToolResult | Kind::Bash) && length > LARGE_OUTPUT)
            || (self.options.details && kind == Kind::ToolResult)
            || (!self.options.custom.is_empty() && kind == Kind::Custom);
        let mut entry = may_shrink.then(|| session.stored_entry(row).into_json()).filter(Value::is_object)?;
        if entry["type"] == "custom" && self.options.custom.iter().any(|name| entry["customType"] == **name) {
            // Under its own type, the note would reach an extension that expects its data.
            save(&mut self.savings, "custom", 1, json::to_string(&entry["data"]).len() as u64);
            (entry["data"], entry["customType"]) = (json!({ "was": entry["customType"] }), "pisess.slimmed".into());
        }
        json::items_mut(&mut entry, "retainedTail").iter_mut().for_each(|message| self.message(message));
        self.message(crate::untyped::content_holder(&mut entry));
        (!self.savings.is_empty()).then_some((row, entry, self.savings))
    }

    fn message(&mut self, message: &mut Value) {
        let is_result = message["role"] == "toolResult";
        let output = (self.output && is_result).then(|| joined_text(&message["content"]));
        if let Some(note) = output.and_then(|output| self.note("output", "Output", &output, LARGE_OUTPUT)) {
            let others = json::items(&message["content"]).iter().filter(|block| block["type"] != "text").cloned();
            message["content"] = [text_block(note)].into_iter().chain(others).collect();
        }
        let removes_images = self.images;
        for block in
            json::items_mut(message, "content").iter_mut().filter(|block| removes_images && block["type"] == "image")
        {
            self.note("images", "An image", text(&block["data"]), SMALLEST_PAYLOAD)
                .into_iter()
                .for_each(|note| *block = text_block(note));
        }
        if self.output && message["role"] == "bashExecution" {
            self.note("output", "Output", text(&message["output"]), LARGE_OUTPUT)
                .into_iter()
                .for_each(|note| message["output"] = note.into());
        }
        if self.options.details
            && is_result
            && let Some(details) = json::remove(message, "details")
        {
            save(&mut self.savings, "details", 1, json::to_string(&details).len() as u64);
        }
    }

    fn note(&mut self, kind: &'static str, what: &str, payload: &str, most: usize) -> Option<String> {
        let bytes = Some(payload.len()).filter(|&bytes| bytes > most)? as u64;
        save(&mut self.savings, kind, 1, bytes);
        Some(format!("[{what} of {} was removed by pisess slim.]", size(bytes)))
    }
}
