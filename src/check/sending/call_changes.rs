//! Changes the calls of a reply together with their results.
//!
//! A `context_edit` cannot change a result's `toolCallId`, so this is done in place, for every branch.

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::content::holder_in;
use super::item_ids::has_item_ids;
use crate::check::pass::Pass;
use crate::json::{self, text};
use crate::message::{Block, Call, CallKey, Message, Pairer, Pairing, ToolResult, split_item_id};
use crate::read::row::{Kind, RowFlags, RowId};
use crate::session::Session;
use crate::session::context::StoredIn;
use crate::session::shape::without_state;

/// What is to change in one call. The default is nothing.
#[derive(Clone, Default)]
pub(crate) struct CallChange {
    pub new_id: Option<String>,
    pub new_name: Option<String>,
    /// The arguments are made an object, and lose any lone surrogates.
    pub mends_arguments: bool,
}

impl CallChange {
    pub fn changes_anything(&self) -> bool {
        self.new_id.is_some() || self.new_name.is_some() || self.mends_arguments
    }

    fn apply_to_call(&self, call: &mut Call) {
        // The old name is kept in the arguments, so a new name needs them to be an object too.
        if self.mends_arguments || self.new_name.is_some() {
            make_arguments_an_object(call);
        }
        if let Some(new_id) = &self.new_id {
            let only_loses_its_item_id = split_item_id(call.id()).is_some_and(|id| id.call == new_id);
            let old_id = call.set_id(new_id);
            if !only_loses_its_item_id {
                call.keep_original_id(old_id);
            }
        }
        if let Some(new_name) = &self.new_name {
            let old_name = call.set_name(new_name);
            if json::is_truthy(&old_name) {
                call.keep_original_name(old_name);
            }
        }
        if self.mends_arguments {
            json::strip_lone_surrogates(call.arguments_mut());
        }
    }
}

/// Text that is a JSON object is parsed, and anything else is kept under `value`.
fn make_arguments_an_object(call: &mut Call) {
    let arguments = call.arguments();
    if arguments.is_object() {
        return;
    }
    *call.arguments_mut() = match json::parse(text(arguments).as_bytes()) {
        Some(parsed) if parsed.is_object() => parsed,
        _ => json!({ "value": arguments }),
    };
}

/// Hands out the changes to one reply's calls, by their old ids. Calls that share an id get theirs in order.
///
/// Each copy of the reply, and the results on each branch, go through a clone of their own.
#[derive(Clone)]
struct PendingChanges<'c> {
    /// One for each call of the reply.
    changes: &'c [CallChange],
    pairer: Pairer,
}

impl<'c> PendingChanges<'c> {
    fn new(reply: &Message, changes: &'c [CallChange]) -> Self {
        PendingChanges { changes, pairer: Pairer::for_reply(reply) }
    }

    fn take(&mut self, old_id: CallKey) -> Option<&'c CallChange> {
        match self.pairer.pair(old_id) {
            Pairing::Answers { call, .. } => Some(&self.changes[call]),
            _ => None,
        }
    }

    fn apply_to_reply(mut self, reply: &mut Message) {
        for call in reply.calls_mut() {
            if let Some(change) = self.take(call.key()) {
                change.apply_to_call(call);
            }
        }
    }

    fn apply_to_result(&mut self, message: &mut Message) {
        // The message is as it is stored, so its role may have a dialect's spelling.
        let result = ToolResult::of_mut(message.json_mut());
        let Some(change) = self.take(result.call_key()) else { return };
        if let Some(new_id) = &change.new_id {
            result.set_call_id(new_id);
        }
        if let Some(new_name) = &change.new_name {
            result.set_tool_name(new_name);
        }
    }
}

/// Plans changes to calls in a pass's patch. One editor serves a whole pass, so that it searches the file only once.
#[derive(Default)]
pub(crate) struct CallEditor {
    /// The `context_edit`s of each entry, on any branch. They are looked for when they are first needed.
    edits_by_target: Option<HashMap<RowId, Vec<RowId>>>,
}

impl CallEditor {
    /// Carries out `changes`, one for each call of `reply`, which is the message at `place` in the history.
    pub fn change_calls(&mut self, pass: &mut Pass, place: usize, reply: &Message, changes: Vec<CallChange>) {
        let mut calls = reply.calls().zip(&changes);
        let loses_an_item_id =
            calls.any(|(call, change)| change.new_id.is_some() && split_item_id(call.id()).is_some());
        // A reasoning item is refused without the call that it led to, and the reply's other items without that
        // reasoning. So when one item id goes, all must.
        if has_item_ids(reply) && loses_an_item_id {
            self.change_calls_and_remove_item_ids(pass, place, reply, changes);
            return;
        }
        let pending = PendingChanges::new(reply, &changes);
        self.edit_each_copy(pass, place, |copy| pending.clone().apply_to_reply(copy));
        change_results(pass, place, pending);
    }

    /// Takes the item ids off a Responses reply, and with them its reasoning items.
    pub fn remove_item_ids(&mut self, pass: &mut Pass, place: usize, reply: &Message) {
        let no_changes = vec![CallChange::default(); reply.calls().count()];
        self.change_calls_and_remove_item_ids(pass, place, reply, no_changes);
    }

    fn change_calls_and_remove_item_ids(
        &mut self,
        pass: &mut Pass,
        place: usize,
        reply: &Message,
        mut changes: Vec<CallChange>,
    ) {
        shorten_ids(pass, reply, &mut changes);
        let pending = PendingChanges::new(reply, &changes);
        self.edit_each_copy(pass, place, |copy| {
            pending.clone().apply_to_reply(copy);
            remove_provider_state(copy);
        });
        change_results(pass, place, pending);
    }

    /// Changes a reply wherever its content is stored: in its entry, and in each edit of it.
    fn edit_each_copy(&mut self, pass: &mut Pass, place: usize, change: impl Fn(&mut Message)) {
        let session = pass.session;
        let item = &pass.history().items[place];
        pass.patch.edit(item.row, |entry| change(holder_in(entry, item)));
        let edits_by_target = self.edits_by_target.get_or_insert_with(|| find_edits(session));
        let Some(edits) = edits_by_target.get(&item.row) else { return };
        for &edit in edits {
            if !session.has(edit, RowFlags::OMITS_TARGET) {
                pass.patch.edit(edit, |entry| change(entry.content_holder()));
            }
        }
    }
}

fn find_edits(session: &Session) -> HashMap<RowId, Vec<RowId>> {
    let mut edits_by_target: HashMap<RowId, Vec<RowId>> = HashMap::default();
    for row in session.entries() {
        if session.kind(row) == Kind::ContextEdit
            && let Some(target) = session.target(row)
        {
            edits_by_target.entry(target).or_default().push(row);
        }
    }
    edits_by_target
}

/// Gives a new id to each call that has an item id and is not getting a new one anyway.
fn shorten_ids(pass: &mut Pass, reply: &Message, changes: &mut [CallChange]) {
    let mut taken: HashSet<&str> = reply.calls().map(Call::id).collect();
    for (call, change) in reply.calls().zip(changes) {
        if change.new_id.is_some() {
            continue;
        }
        let Some(id) = split_item_id(call.id()) else { continue };
        // Two calls may have differed only in their item ids.
        if id.call.is_empty() || taken.contains(id.call) {
            change.new_id = Some(format!("call_{}", pass.patch.new_id()));
        } else {
            taken.insert(id.call);
            change.new_id = Some(id.call.to_owned());
        }
    }
}

fn remove_provider_state(reply: &mut Message) {
    if let Value::Array(blocks) = reply.content_mut() {
        let kept = without_state(blocks.iter().map(Block::of));
        reply.set_content(kept);
    }
}

/// Makes the results of the reply at `place` agree with its changed calls.
fn change_results(pass: &mut Pass, place: usize, mut pending: PendingChanges) {
    change_results_in_same_entry(pass, place, &mut pending);

    // On each branch below the reply, its results can come anywhere before the next good reply.
    let session = pass.session;
    let reply_row = pass.history().items[place].row;
    let mut to_visit: Vec<_> = session.children(reply_row).map(|child| (child, pending.clone())).collect();
    while let Some((row, mut pending)) = to_visit.pop() {
        match session.kind(row) {
            Kind::Assistant if session.is_good_reply(row) => continue,
            Kind::ToolResult => pass.patch.edit(row, |entry| {
                if let Some(result) = entry.message_mut() {
                    pending.apply_to_result(result);
                }
            }),
            _ => {}
        }
        for child in session.children(row) {
            to_visit.push((child, pending.clone()));
        }
    }
}

/// A compaction that carries its kept messages has a reply and its results in one entry.
fn change_results_in_same_entry(pass: &mut Pass, place: usize, pending: &mut PendingChanges) {
    let history = pass.history();
    for answer in history.results_of(place) {
        let item = &history.items[answer.place];
        if item.row == history.items[place].row && matches!(item.stored_in, StoredIn::RetainedTail(_)) {
            pass.patch.edit(item.row, |entry| pending.apply_to_result(holder_in(entry, item)));
        }
    }
}
