//! Timestamps, as milliseconds since 1970.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Timestamp, fmt::rfc2822};
use serde_json::Value;

/// Reads a time as JavaScript's `Date` does: a bare date is UTC, a time with no offset is local.
pub(crate) fn parse(text: &str) -> Option<i64> {
    let local = || match text.len() {
        ..=10 => text.parse::<Date>().ok()?.to_zoned_datetime(TimeZone::UTC).ok(),
        _ => text.parse::<DateTime>().ok()?.to_zoned_datetime(TimeZone::system()).ok(),
    };
    let zoned = || Some(local().or_else(|| rfc2822::parse(text).ok())?.timestamp());
    text.parse().ok().or_else(zoned).map(Timestamp::as_millisecond)
}

pub(crate) fn of(value: &Value) -> Option<i64> {
    value.as_str().map_or_else(|| value.as_f64().map(|millis| millis as i64), parse)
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
