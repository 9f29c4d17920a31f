//! The `replay` field, which pisess adds to the header of a replay's file and to each new reply in it.
//!
//! These are stored data. The file of any earlier release must still be recognised and carried on.

use std::time::Duration;

use serde_json::json;

use super::{Entry, json_view};

/// The version of what a replay adds to a session file.
const FORMAT: u32 = 1;

json_view! {
    /// In a header: which recording the file is a replay of.
    RecordingMark
}

impl RecordingMark {
    pub fn for_fingerprint(fingerprint: &str) -> RecordingMark {
        RecordingMark(json!({ "format": FORMAT, "recording": fingerprint }))
    }
}

json_view! {
    /// In the entry of a new reply: what a report needs to know that the message does not say.
    ReplyRecord
}

/// Whether the cost in a reply's usage is a real one.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pricing {
    Known,
    Unknown,
}

impl ReplyRecord {
    /// `recorded_id` is the id of the recorded reply that the new one stands beside.
    pub fn for_reply(recorded_id: Option<&str>, latency: Duration, pricing: Pricing) -> ReplyRecord {
        ReplyRecord(json!({
            "recorded": recorded_id,
            "latencyMs": latency.as_millis() as u64,
            "priced": pricing == Pricing::Known,
        }))
    }

    /// The time from the request to the whole reply.
    pub fn latency_ms(&self) -> Option<u64> {
        self.0["latencyMs"].as_u64()
    }

    /// Whether the cost in the reply's usage is a real one.
    pub fn is_priced(&self) -> bool {
        self.0["priced"] == true
    }
}

impl Entry {
    /// Whether this is the header of a session that a replay wrote.
    pub fn is_replay_header(&self) -> bool {
        self.json()["replay"].is_object()
    }

    /// The mark in a header. It is empty if a replay did not write the session.
    pub fn recording_mark(&self) -> &RecordingMark {
        RecordingMark::of(&self.json()["replay"])
    }

    pub fn set_recording_mark(&mut self, mark: RecordingMark) {
        self.json_mut()["replay"] = mark.into_json();
    }

    /// The record in a reply's entry. It is empty if a replay did not ask for the reply.
    pub fn reply_record(&self) -> &ReplyRecord {
        ReplyRecord::of(&self.json()["replay"])
    }

    pub fn set_reply_record(&mut self, record: ReplyRecord) {
        self.json_mut()["replay"] = record.into_json();
    }
}
