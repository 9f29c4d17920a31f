//! Telling which of a session's replies are copies of replies that an earlier session paid for.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;

use super::Spending;
use crate::read::ledger::Spend;

/// The hash of an entry's id.
pub(super) type IdHash = u64;

/// Takes the place of the id in a fingerprint that is to match whatever the id is.
const ANY_ID: IdHash = 0;

pub(super) fn hash_id(id: &str) -> IdHash {
    FixedState::default().hash_one(id)
}

/// What a reply and its copy in a fork have in common.
pub(super) fn fingerprint(spend: &Spend, id: IdHash) -> u64 {
    let usage = &spend.usage;
    FixedState::default().hash_one((id, spend.time, usage.input, usage.output, usage.cache_read, usage.cache_write))
}

/// What a reply and its record in an event log have in common.
fn log_fingerprint(session: &Spending, spend: &Spend) -> u64 {
    FixedState::default().hash_one((&session.header.id, spend.usage.prompt_tokens(), spend.usage.output))
}

/// Goes through a list of sessions in order, and knows the replies of those that it has passed.
pub(super) struct CopyFinder<'s> {
    sessions: &'s [&'s Spending],
    /// For each session, whether it is a fork or has the id of an earlier one.
    may_hold_copies: Vec<bool>,
    /// The place of the last such session. From there on, no session can be the original of a later one.
    last_with_copies: usize,
    /// The ids of the sessions that have an event log.
    logged_ids: HashSet<&'s str>,
    fingerprints: HashSet<u64>,
}

impl<'s> CopyFinder<'s> {
    pub fn new(sessions: &'s [&'s Spending]) -> CopyFinder<'s> {
        let mut ids = HashSet::default();
        let mut logged_ids = HashSet::default();
        let mut may_hold_copies = Vec::with_capacity(sessions.len());
        for session in sessions {
            let id = session.header.id.as_str();
            let is_new_id = ids.insert(id);
            may_hold_copies.push(session.is_fork() || (!is_new_id && !id.is_empty()));
            if session.is_event_log {
                logged_ids.insert(id);
            }
        }
        let last_with_copies = may_hold_copies.iter().rposition(|&may| may).unwrap_or(0);
        CopyFinder { sessions, may_hold_copies, last_with_copies, logged_ids, fingerprints: HashSet::default() }
    }

    /// Whether a spend of the session at `place` has been seen in an earlier session.
    pub fn is_copy(&self, place: usize, spend: &Spend, id: IdHash) -> bool {
        if !self.may_hold_copies[place] {
            return false;
        }
        if self.fingerprints.contains(&fingerprint(spend, id)) {
            return true;
        }
        // Migrating a version 1 session gives its entries new ids, so what is older than the fork is known without one.
        let session = self.sessions[place];
        let is_older_than_session = spend.time.is_some() && spend.time < session.header.created;
        if is_older_than_session && self.fingerprints.contains(&fingerprint(spend, ANY_ID)) {
            return true;
        }
        session.is_event_log && self.fingerprints.contains(&log_fingerprint(session, spend))
    }

    /// Takes in the spends of the session at `place`, as far as a later session can need them.
    pub fn remember(&mut self, place: usize) {
        let session = self.sessions[place];
        if !session.is_event_log && self.logged_ids.contains(session.header.id.as_str()) {
            for (spend, _) in session.spends() {
                self.fingerprints.insert(log_fingerprint(session, spend));
            }
        }
        if place < self.last_with_copies {
            for (spend, id) in session.spends() {
                self.fingerprints.insert(fingerprint(spend, id));
                self.fingerprints.insert(fingerprint(spend, ANY_ID));
            }
        }
    }
}
