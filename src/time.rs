//! Timestamps, as milliseconds since 1970.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime, fmt::rfc2822};
use serde_json::Value;

/// Reads a time as JavaScript's `Date` does: a bare date is UTC, a time with no offset is local.
pub(crate) fn parse(text: &str) -> Option<i64> {
    if let Ok(exact) = text.parse::<Timestamp>() {
        return Some(exact.as_millisecond());
    }
    let zoned = without_offset(text).or_else(|| rfc2822::parse(text).ok())?;
    Some(zoned.timestamp().as_millisecond())
}

fn without_offset(text: &str) -> Option<ZonedDateTime> {
    if text.len() <= "2026-01-31".len() {
        text.parse::<Date>().ok()?.to_zoned_datetime(TimeZone::UTC).ok()
    } else {
        text.parse::<DateTime>().ok()?.to_zoned_datetime(TimeZone::system()).ok()
    }
}

/// An entry's time is text, and a message's is a number.
pub(crate) fn of(value: &Value) -> Option<i64> {
    match value {
        Value::String(text) => parse(text),
        _ => value.as_f64().map(|millis| millis as i64),
    }
}

pub(crate) fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

/// The spelling that Pi writes.
pub(crate) fn iso(millis: i64) -> String {
    format!("{:.3}", Timestamp::from_millisecond(millis).unwrap_or_default())
}

/// Serializes an optional time in the spelling that Pi writes.
pub(crate) fn serialize<S: serde::Serializer>(millis: &Option<i64>, serializer: S) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&millis.map(iso), serializer)
}
