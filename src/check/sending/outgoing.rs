//! What the `provider_reject` rules share: how a fault is reported, and where a fix may be made.

use serde_json::{Value, json};

use super::evidence::Grounds;
use crate::check::pass::Pass;
use crate::check::{Rule, Severity};
use crate::json;
use crate::read::row::RowId;
use crate::session::Session;
use crate::session::context::{ContextItem, StoredIn};

/// The row that holds an item's content.
pub(crate) fn home_of(item: &ContextItem) -> RowId {
    if let StoredIn::Edit(edit) = item.stored_in { edit } else { item.row }
}

/// The object in its home entry that holds an item's content.
pub(crate) fn holder_in<'v>(entry: &'v mut Value, item: &ContextItem) -> &'v mut Value {
    match item.stored_in {
        StoredIn::RetainedTail(place) if entry["retainedTail"][place].is_object() => &mut entry["retainedTail"][place],
        _ => crate::untyped::content_holder(entry),
    }
}

/// An item's content as the file has it.
pub(crate) fn stored_blocks(session: &Session, item: &ContextItem) -> Vec<Value> {
    match json::remove(holder_in(&mut session.stored_entry(home_of(item)), item), "content") {
        Some(Value::Array(blocks)) => blocks,
        _ => Vec::new(),
    }
}

impl Pass<'_> {
    /// Reports a fault in the message at `place` of the history: an error with its fix, or a warning if it is in doubt.
    pub fn report_refusal(
        &mut self,
        rule: &'static Rule,
        grounds: Grounds,
        place: usize,
        key: &str,
        fault: &str,
        fix: &str,
    ) {
        let row = home_of(&self.history().items[place]);
        let finding = self.report(rule, row, &[key], format!("{fault}{}", grounds.clause()));
        if grounds.is_certain() {
            finding.fix(fix);
        } else {
            finding.severity = Severity::Warning;
        }
    }

    /// Whether another branch has this entry of the active path too.
    pub fn is_shared(&self, row: RowId) -> bool {
        let session = self.session;
        let last_fork = self.cache.last_fork.get_or_init(|| {
            let mut path = session.active_leaf().into_iter().flat_map(|leaf| session.ancestors(leaf));
            path.find(|&row| session.children(row).count() > usize::from(Some(row) != session.active_leaf()))
        });
        last_fork.is_some_and(|fork| session.is_on_path(row, fork))
    }

    /// Whether a fix to this item must be, and can be, kept to the active branch.
    pub fn needs_own_edit(&self, item: &ContextItem) -> bool {
        self.session.dialect_traits().editing.has_context_edits
            && !matches!(item.stored_in, StoredIn::RetainedTail(_))
            && self.is_shared(home_of(item))
    }

    /// Sets an item's content where it is stored.
    pub fn set_blocks(&mut self, item: &ContextItem, blocks: Vec<Value>) {
        self.patch.edit(home_of(item), |entry| holder_in(entry, item)["content"] = blocks.into());
    }

    /// Sets an item's content for the active branch alone. Returns words that say so, if an edit was needed.
    pub fn set_blocks_on_branch(&mut self, item: &ContextItem, blocks: Vec<Value>) -> &'static str {
        if !self.needs_own_edit(item) {
            self.set_blocks(item, blocks);
            return "";
        }
        self.append_edit(item, json!({ "content": blocks }));
        ", on this branch only"
    }

    pub fn append_edit(&mut self, item: &ContextItem, replacement: Value) {
        self.patch.append(crate::message::Entry::new(
            json!({ "type": "context_edit", "targetId": self.session.id(item.row), "replacement": replacement }),
        ));
    }
}
