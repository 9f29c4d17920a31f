//! Changing a call together with its results.
//!
//! A `context_edit` cannot change a result's `toolCallId`, so this is done in place, for every branch.

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::outgoing::holder_in;
use crate::check::pass::Pass;
use crate::check::rules::state::has_item_ids;
use crate::json::{self, text};
use crate::message::Pairing;
use crate::read::row::{Flags, Kind, RowId};
use crate::session::Session;
use crate::session::context::StoredIn;
use crate::untyped::calls_in;
use crate::untyped::without_state;

/// A change to one call: the `nth` in its reply that has the id `old_id`.
#[derive(Default)]
pub(crate) struct Rewrite {
    pub old_id: String,
    pub nth: usize,
    pub id: Option<String>,
    pub name: Option<String>,
    pub mends_arguments: bool,
}

impl Rewrite {
    pub fn changes_anything(&self) -> bool {
        self.id.is_some() || self.name.is_some() || self.mends_arguments
    }
}

/// For each call of a reply, a rewrite that changes nothing yet.
pub(crate) fn rewrites_for(reply: &Value) -> Vec<Rewrite> {
    let mut counts: HashMap<&str, usize> = HashMap::default();
    let mut rewrites = Vec::new();
    for call in calls_in(reply) {
        let id = text(&call["id"]);
        let count = counts.entry(id).or_default();
        rewrites.push(Rewrite { old_id: id.to_owned(), nth: *count, ..Rewrite::default() });
        *count += 1;
    }
    rewrites
}

/// The `context_edit`s of each entry, on any branch. They are looked for when first needed.
#[derive(Default)]
pub(crate) struct Edits(Option<HashMap<RowId, Vec<RowId>>>);

impl Edits {
    fn of(&mut self, session: &Session, row: RowId) -> &[RowId] {
        let edits = self.0.get_or_insert_with(|| {
            let mut edits: HashMap<RowId, Vec<RowId>> = HashMap::default();
            for edit in session.entries().filter(|&row| session.kind(row) == Kind::ContextEdit) {
                if let Some(target) = session.target(edit) {
                    edits.entry(target).or_default().push(edit);
                }
            }
            edits
        });
        edits.get(&row).map_or(&[], Vec::as_slice)
    }
}

/// Takes the item ids off a Responses reply, and with them its reasoning items.
pub(crate) fn untie(pass: &mut Pass, place: usize, reply: &Value, edits: &mut Edits) {
    untie_and_rewrite(pass, place, rewrites_for(reply), edits);
}

/// Carries out `rewrites`, one for each call of the reply at `place` in the history.
pub(crate) fn rewrite_calls(pass: &mut Pass, place: usize, reply: &Value, rewrites: Vec<Rewrite>, edits: &mut Edits) {
    // A reasoning item is refused without the call that it led to, and the reply's other items without it.
    let loses_an_item_id = |rewrite: &Rewrite| rewrite.id.is_some() && rewrite.old_id.contains('|');
    if has_item_ids(reply) && rewrites.iter().any(loses_an_item_id) {
        untie_and_rewrite(pass, place, rewrites, edits);
    } else {
        edit_reply(pass, place, edits, |reply| rewrite_blocks(reply, &rewrites));
        rewrite_results(pass, place, &rewrites);
    }
}

fn untie_and_rewrite(pass: &mut Pass, place: usize, mut rewrites: Vec<Rewrite>, edits: &mut Edits) {
    let mut taken: HashSet<String> = rewrites.iter().map(|rewrite| rewrite.old_id.clone()).collect();
    for rewrite in rewrites.iter_mut().filter(|rewrite| rewrite.id.is_none()) {
        let Some((call, _item)) = rewrite.old_id.split_once('|') else { continue };
        // Two calls may have differed only in their item ids.
        let is_free = !call.is_empty() && taken.insert(call.to_owned());
        rewrite.id = Some(if is_free { call.to_owned() } else { format!("call_{}", pass.patch.new_id()) });
    }
    edit_reply(pass, place, edits, |reply| {
        rewrite_blocks(reply, &rewrites);
        if let Some(blocks) = reply["content"].as_array_mut() {
            *blocks = without_state(blocks);
        }
    });
    rewrite_results(pass, place, &rewrites);
}

/// Changes a reply wherever its content is stored: in its entry, and in each edit of it.
fn edit_reply(pass: &mut Pass, place: usize, edits: &mut Edits, change: impl Fn(&mut Value)) {
    let item = &pass.history().items[place];
    pass.patch.edit(item.row, |entry| change(holder_in(entry, item)));
    for &edit in edits.of(pass.session, item.row) {
        if !pass.session.has(edit, Flags::OMITS_TARGET) {
            pass.patch.edit(edit, |entry| change(crate::untyped::content_holder(entry)));
        }
    }
}

fn rewrite_results(pass: &mut Pass, place: usize, rewrites: &[Rewrite]) {
    let (session, history) = (pass.session, pass.history());
    let reply_row = history.items[place].row;
    let mut seen = Seen::default();
    // A compaction that carries its kept messages has the reply and its results in one entry.
    let first_later = history.results.partition_point(|&(result, _)| result < place);
    for &(result, pairing) in &history.results[first_later..] {
        let result = &history.items[result];
        if result.row != reply_row {
            break;
        }
        if matches!(result.stored_in, StoredIn::RetainedTail(_))
            && matches!(pairing, Pairing::Answers { reply, .. } if reply == place)
        {
            pass.patch.edit(result.row, |entry| rewrite_result(holder_in(entry, result), rewrites, &mut seen));
        }
    }
    let mut branches: Vec<_> = session.children(reply_row).map(|child| (child, seen.clone())).collect();
    while let Some((row, mut seen)) = branches.pop() {
        match session.kind(row) {
            Kind::Assistant if !session.has(row, Flags::FAILED) => continue,
            Kind::ToolResult => {
                pass.patch.edit(row, |entry| rewrite_result(&mut entry["message"], rewrites, &mut seen))
            }
            _ => {}
        }
        branches.extend(session.children(row).map(|child| (child, seen.clone())));
    }
}

/// How often each id has come up, which tells apart the calls that share one.
type Seen = HashMap<String, usize>;

fn next_for<'r>(id: &str, rewrites: &'r [Rewrite], seen: &mut Seen) -> Option<&'r Rewrite> {
    rewrites.iter().find(|rewrite| rewrite.old_id == id)?;
    let count = seen.entry(id.to_owned()).or_default();
    let nth = *count;
    *count += 1;
    rewrites.iter().find(|rewrite| rewrite.old_id == id && rewrite.nth == nth)
}

fn rewrite_blocks(holder: &mut Value, rewrites: &[Rewrite]) {
    let mut seen = Seen::default();
    for call in json::items_mut(holder, "content").iter_mut().filter(|block| block["type"] == "toolCall") {
        let Some(rewrite) = next_for(text(&call["id"]), rewrites, &mut seen) else { continue };
        if (rewrite.mends_arguments || rewrite.name.is_some()) && !call["arguments"].is_object() {
            let parsed = json::parse(text(&call["arguments"]).as_bytes()).filter(Value::is_object);
            call["arguments"] = parsed.unwrap_or_else(|| json!({ "value": call["arguments"] }));
        }
        if let Some(id) = &rewrite.id {
            let old_id = std::mem::replace(&mut call["id"], id.as_str().into());
            let only_lost_its_item_id = rewrite.old_id.split_once('|').is_some_and(|(call, _)| call == id);
            if !only_lost_its_item_id {
                call["originalId"] = old_id;
            }
        }
        if let Some(name) = &rewrite.name {
            let old_name = std::mem::replace(&mut call["name"], name.as_str().into());
            if json::is_truthy(&old_name) {
                call["arguments"]["originalName"] = old_name;
            }
        }
        if rewrite.mends_arguments {
            json::strip_lone_surrogates(&mut call["arguments"]);
        }
    }
}

fn rewrite_result(result: &mut Value, rewrites: &[Rewrite], seen: &mut Seen) {
    let Some(rewrite) = next_for(text(&result["toolCallId"]), rewrites, seen) else { return };
    if let Some(id) = &rewrite.id {
        result["toolCallId"] = id.as_str().into();
    }
    if let Some(name) = &rewrite.name {
        result["toolName"] = name.as_str().into();
    }
}
