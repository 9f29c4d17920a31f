//! Decides which remains of damaged lines become entries again.
//!
//! After a crash and a restart, nothing hangs from the torn entry: it was never part of the
//! conversation, and it goes. One that later entries hang from was, and it is put back.

use std::cell::LazyCell;

use foldhash::HashSet;
use serde_json::Value;

use super::restore;
use crate::json::{self, text};
use crate::read::row::{Kind, Pointer, RowId};
use crate::read::salvage::{self, Found, Head, Mend, Piece};
use crate::session::Session;

/// Less than the end of one entry and the start of the next, so a shorter gap lies inside one entry.
const SHORTEST_GAP_BETWEEN_ENTRIES: usize = 80;

/// The entry that follows some remains.
#[derive(Default)]
struct Next {
    /// Whether there is one.
    exists: bool,
    /// `None` if it names no parent, as in version 1.
    parent: Option<String>,
    /// Whether it is a reply or a result, which goes on with a turn.
    is_in_turn: bool,
    /// Whether its times are as Pi writes them, so that those of its neighbours can be trusted.
    is_in_order: bool,
}

impl Next {
    fn of(entry: &Value) -> Next {
        let is_in_turn = matches!(text(&entry["message"]["role"]), "assistant" | "toolResult");
        let is_in_order = entry["message"]["timestamp"].is_number() && !restore::is_older_than_its_message(entry);
        Next { exists: true, parent: entry["parentId"].as_str().map(str::to_owned), is_in_turn, is_in_order }
    }
}

/// Is given the stretches of damaged lines from the last to the first, since an entry refers only to earlier ones.
pub(crate) struct Reviver<'s> {
    session: &'s Session,
    /// The ids that are referred to by an entry that stays, and that no such entry has.
    missing: LazyCell<HashSet<String>, Box<dyn FnOnce() -> HashSet<String> + 's>>,
    /// The same for entries that have been salvaged so far.
    wanted: HashSet<String>,
    salvaged: HashSet<String>,
}

/// The id of a torn entry, if its parent can be read too.
fn linked_id(head: &Head) -> Option<&str> {
    head.value["id"].as_str().filter(|_| head.value.get("parentId").is_some())
}

fn missing_ids(session: &Session) -> HashSet<String> {
    let table = session.table();
    let mut missing = HashSet::default();
    for (_, row) in table.entries() {
        let target = if let Pointer::Id(key) = table.pointer_of(row) { Some(key) } else { None };
        for key in [row.parent].into_iter().chain(target) {
            if key.is_id() && session.find_key(key).is_none() {
                missing.insert(table.id(key));
            }
        }
    }
    missing
}

impl<'s> Reviver<'s> {
    pub fn new(session: &'s Session) -> Self {
        let missing: Box<dyn FnOnce() -> HashSet<String>> = Box::new(move || missing_ids(session));
        Reviver { session, missing: LazyCell::new(missing), wanted: HashSet::default(), salvaged: HashSet::default() }
    }

    fn is_held(&self, id: &str) -> bool {
        self.salvaged.contains(id) || self.session.table().key(id).and_then(|key| self.session.find_key(key)).is_some()
    }

    fn is_missing(&self, id: &str) -> bool {
        (self.wanted.contains(id) || self.missing.contains(id)) && !self.is_held(id)
    }

    /// Turns into entries those pieces of one stretch that should be. `after` is the row that follows the stretch.
    pub fn revive(&mut self, text: &[u8], mut pieces: Vec<Piece>, first: RowId, after: Option<RowId>) -> Vec<Piece> {
        let is_settled = |piece: &Piece| matches!(piece.found, Found::Entry(_, mend) if mend != Mend::Joined);
        let mut next = Next::default();
        if let Some(row) = after.filter(|_| !pieces.iter().all(is_settled)) {
            next = Next::of(&self.session.stored_entry(row));
        }
        if let Some(ends) = self.false_join(text, &pieces, &next) {
            pieces = ends;
        }
        let mut done: Vec<Piece> = Vec::with_capacity(pieces.len());
        while let Some(mut piece) = pieces.pop() {
            let revived = match &piece.found {
                Found::End(tail) => match self.join_ends(text, &pieces, &piece, tail, &next) {
                    Some(entry) => {
                        piece.span.start = pieces.split_off(pieces.len() - 2)[0].span.start;
                        Some((entry, Mend::GapMarked))
                    }
                    None => restore::from_tail(tail).map(|entry| (entry, Mend::Partial)),
                },
                Found::Start { own, .. } => self.start(&text[own.clone()], &done, &next),
                Found::Junk if self.lacks_its_parent(&next) && !text[piece.span.clone()].contains(&b'\n') => {
                    let tail = salvage::tail_of(&text[piece.span.clone()]);
                    tail.as_ref().and_then(restore::from_tail).map(|entry| (entry, Mend::Partial))
                }
                _ => None,
            };
            match (revived, &piece.found) {
                (Some((mut entry, mend)), _) => {
                    if mend != Mend::Closed {
                        self.complete(&mut entry, first);
                    }
                    next = self.note(&entry);
                    piece.found = Found::Entry(json::to_string(&entry).into_bytes(), mend);
                }
                (None, Found::Entry(line, _)) => next = self.note(&json::parse(line).unwrap_or_default()),
                (None, _) => {}
            }
            done.push(piece);
        }
        done.reverse();
        done
    }

    fn lacks_its_parent(&self, next: &Next) -> bool {
        next.parent.as_deref().is_some_and(|parent| self.is_missing(parent))
    }

    /// A line that was cut and one that lost its start can pass for one entry with a line break in its text.
    /// Returns them as two if the entry that follows shows that they are.
    fn false_join(&self, text: &[u8], pieces: &[Piece], next: &Next) -> Option<Vec<Piece>> {
        let [Piece { span, found: Found::Entry(line, Mend::Joined) }] = pieces else { return None };
        let text = &text[..span.end];
        let breaks: Vec<usize> = memchr::memchr_iter(b'\n', text).take(2).collect();
        let [at] = breaks[..] else { return None };
        let entry = json::parse(line)?;
        let hides_an_entry = self.lacks_its_parent(next) && entry["id"].as_str() != next.parent.as_deref();
        let has_another_time = restore::is_older_than_its_message(&entry) && next.is_in_order;
        if hides_an_entry || has_another_time { salvage::as_two_ends(text, at) } else { None }
    }

    fn note(&mut self, entry: &Value) -> Next {
        self.salvaged.extend(entry["id"].as_str().map(str::to_owned));
        for key in ["parentId", "firstKeptEntryId", "targetId"] {
            self.wanted.extend(entry[key].as_str().map(str::to_owned));
        }
        Next::of(entry)
    }

    /// The one entry that `end` makes with the start and the gap before it, if they are shown to be one.
    fn join_ends(&self, text: &[u8], before: &[Piece], end: &Piece, tail: &Value, next: &Next) -> Option<Value> {
        let [.., Piece { found: Found::Start { own, .. }, .. }, gap @ Piece { found: Found::Zeros, .. }] = before
        else {
            return None;
        };
        let line = &text[own.start..end.span.end];
        if own.end != gap.span.start || line.contains(&b'\n') {
            return None;
        }
        let head = Head::of(&text[own.clone()])?;
        let id = linked_id(&head);
        let is_parent = id.is_some() && id == next.parent.as_deref();
        let hides_an_entry = id.is_some() && !is_parent && self.lacks_its_parent(next);
        let is_short = gap.span.len() < SHORTEST_GAP_BETWEEN_ENTRIES && !hides_an_entry;
        if !(is_parent || is_short) || restore::contradict(&head, tail) {
            return None;
        }
        restore::from_both_ends(line, &head, tail).filter(|entry| entry["type"].is_string())
    }

    /// The entry that the start of one makes, if it should be kept. `later` is what follows it, the nearest last.
    fn start(&self, bytes: &[u8], later: &[Piece], next: &Next) -> Option<(Value, Mend)> {
        let head = Head::of(bytes)?;
        let id = linked_id(&head);
        let is_written_again =
            matches!(later.last(), Some(Piece { found: Found::Entry(line, _), .. }) if line.starts_with(bytes));
        if is_written_again || id.is_some_and(|id| self.is_held(id)) {
            return None;
        }
        if restore::lacks_only_brackets(&head) {
            return Some((head.value, Mend::Closed));
        }
        if !next.exists {
            return None;
        }
        let ends_in_a_gap = matches!(later.last(), Some(Piece { found: Found::Zeros, .. }));
        let is_needed = match (id, &next.parent) {
            (Some(id), _) if self.is_missing(id) => true,
            // The entry that hangs from this one may be in the gap, or this one's id may be.
            (Some(_), Some(parent)) => ends_in_a_gap && self.is_missing(parent),
            (None, Some(parent)) => self.is_missing(parent),
            // With no ids to go by: a Pi that has been restarted goes on with a prompt or a setting.
            (_, None) => ends_in_a_gap || (id.is_none() && next.is_in_turn),
        };
        if is_needed { restore::from_head(&head).map(|entry| (entry, Mend::Partial)) } else { None }
    }

    /// Gives a reply the fields without which Pi would exit, or would lose track of the model.
    fn complete(&self, entry: &mut Value, first: RowId) {
        let session = self.session;
        let Some(reply) = entry.get_mut("message").filter(|message| message["role"] == "assistant") else { return };
        // In the short spelling a `usage` would make the file pass for Pi's own.
        if !matches!(session.dialect_traits().editing.in_pi, crate::read::dialect::InPi::NeedsConverting(_)) {
            crate::session::shape::complete_usage(crate::message::Message::of_mut(reply));
        }
        if reply.get("provider").is_none() || reply.get("model").is_none() {
            let above = (first.index().saturating_sub(1000)..first.index()).map(RowId::new);
            let asked = above.rev().find(|&row| matches!(session.kind(row), Kind::Assistant | Kind::ModelChange));
            let model = asked.and_then(|row| session.load_entry(row).model());
            if let Some(model) = model {
                reply["provider"] = model["provider"].clone();
                reply["model"] = model["modelId"].clone();
            }
            // With no `api`, Pi sends it as another model's reply, without state that may no longer hold.
            json::remove(reply, "api");
        }
    }
}
