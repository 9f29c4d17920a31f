//! What the `provider_reject` rules share: whose limits count, and where a fix may be made.

use serde_json::{Value, json};

use super::pass::Pass;
use super::report::Finding;
use super::{Rule, Severity};
use crate::json;
use crate::read::row::{Flags, Kind, RowId};
use crate::session::Session;
use crate::session::context::{Item, Origin};
use crate::session::limits::{LIMITS, Limits};
use crate::session::shape::content_holder;
use crate::words::gist;

/// The API that would refuse something.
#[derive(Clone, Copy)]
pub(super) struct Refusal {
    pub by: &'static Limits,
    /// Whether that is the API the session is on.
    pub is_certain: bool,
}

/// The row that holds an item's content.
pub(super) fn home_of(item: &Item) -> RowId {
    if let Origin::Edited(edit) = item.origin { edit } else { item.row }
}

/// The object in its home entry that holds an item's content.
pub(super) fn holder_in<'v>(entry: &'v mut Value, item: &Item) -> &'v mut Value {
    match item.origin {
        Origin::Tail(place) if entry["retainedTail"][place].is_object() => &mut entry["retainedTail"][place],
        _ => content_holder(entry),
    }
}

/// An item's content as the file has it.
pub(super) fn stored_blocks(session: &Session, item: &Item) -> Vec<Value> {
    match json::remove(holder_in(&mut session.lines.value(home_of(item)), item), "content") {
        Some(Value::Array(blocks)) => blocks,
        _ => Vec::new(),
    }
}

impl<'a> Pass<'a> {
    /// The first API whose limits are `broken`, the session's own coming first.
    pub fn refusal(&self, broken: impl Fn(&Limits) -> bool) -> Option<Refusal> {
        let other = LIMITS.iter().find(|limits| broken(limits))?;
        Some(match self.recipient().limits() {
            Some(own) if broken(own) => Refusal { by: own, is_certain: true },
            _ => Refusal { by: other, is_certain: LIMITS.iter().all(broken) },
        })
    }

    /// Reports an error with its fix, or a warning if the limit is another API's.
    pub fn report_refusal(
        &mut self,
        rule: &'static Rule,
        refusal: Refusal,
        item: &Item,
        key: &str,
        fault: &str,
        fix: &str,
    ) {
        let verb = if refusal.is_certain { "rejects" } else { "would reject" };
        let finding: &mut Finding =
            self.report(rule, home_of(item), &[key], format!("{fault}, which {} {verb}", refusal.by.title));
        if refusal.is_certain {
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
    pub fn needs_own_edit(&self, item: &Item) -> bool {
        self.session.dialect.has_context_edits
            && !matches!(item.origin, Origin::Tail(_))
            && self.is_shared(home_of(item))
    }

    /// Sets an item's content where it is stored.
    pub fn set_blocks(&mut self, item: &Item, blocks: Vec<Value>) {
        self.patch.edit(home_of(item), |entry| holder_in(entry, item)["content"] = blocks.into());
    }

    /// Sets an item's content for the active branch alone. Returns words that say so, if an edit was needed.
    pub fn set_blocks_on_branch(&mut self, item: &Item, blocks: Vec<Value>) -> &'static str {
        if !self.needs_own_edit(item) {
            self.set_blocks(item, blocks);
            return "";
        }
        self.append_edit(item, json!({ "content": blocks }));
        ", on this branch only"
    }

    pub fn append_edit(&mut self, item: &Item, replacement: Value) {
        self.patch.append(
            json!({ "type": "context_edit", "targetId": self.session.id(item.row), "replacement": replacement }),
        );
    }

    /// The newest stored error since the last good reply, unless a repair has dealt with it.
    pub fn stored_error(&self) -> Option<(RowId, String)> {
        let session = self.session;
        let is_settled = |row: RowId| match session.kind(row) {
            Kind::Assistant => !session.has(row, Flags::FAILED),
            Kind::Custom => session.entry(row)["customType"] == REPAIRED_MARK,
            kind => kind == Kind::ModelChange || kind.is_fold(),
        };
        let failures = session.ancestors(session.active_leaf()?).take_while(|&row| !is_settled(row));
        failures.filter(|&row| session.kind(row) == Kind::Assistant).find_map(|row| {
            let message = session.entry(row)["message"].take();
            Some((row, message["errorMessage"].as_str().filter(|_| message["stopReason"] == "error")?.to_owned()))
        })
    }
}

/// The `customType` of an entry that says the errors above it have been dealt with.
pub(super) const REPAIRED_MARK: &str = "pisess.repaired";

/// Adds the provider's own words to the first finding that could be their cause.
pub(super) fn quote_stored_error(pass: &mut Pass) {
    let is_rejection = |finding: &Finding| {
        finding.rule.class() == "provider_reject" && finding.fix.is_some() && !finding.is_consequence
    };
    if let Some(place) = pass.memory.log.findings.iter().position(is_rejection)
        && let Some(error) = pass.memory.stored_error.take().or_else(|| pass.stored_error().map(|(_, error)| error))
    {
        pass.memory.log.findings[place].message += &format!("; the last reply failed with “{}”", gist(&error, 300));
    }
}
