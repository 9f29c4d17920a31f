//! The filters that `ls`, `search` and `stats` share.

use std::path::PathBuf;

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use pisess::store::Scope;

#[derive(clap::Args)]
pub struct ScopeArgs {
    /// Only sessions of this project: a folder, or its name
    #[arg(long, value_name = "FOLDER")]
    project: Option<PathBuf>,
    /// From this date or time on, or since this long ago: 2026-01-31, 2026-01-31T09:00, 7d, 12h
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moment(text, Time::MIN))]
    since: Option<i64>,
    /// Up to this date or time; a date counts whole
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moment(text, Time::MAX))]
    until: Option<i64>,
}

impl From<ScopeArgs> for Scope {
    fn from(ScopeArgs { project, since, until }: ScopeArgs) -> Scope {
        Scope { project, since, until }
    }
}

/// A bare date is taken at `time_of_day`, in the user's zone.
fn moment(text: &str, time_of_day: Time) -> Result<i64, &'static str> {
    let zone = TimeZone::system();
    let local = || match text.len() {
        ..=10 => text.parse::<Date>().ok().map(|date| date.to_datetime(time_of_day)),
        _ => text.parse::<DateTime>().ok(),
    };
    let ago = || Timestamp::now().to_zoned_datetime(zone.clone()).checked_sub(text.parse::<Span>().ok()?.abs()).ok();
    let zoned = || local().and_then(|local| local.to_zoned_datetime(zone.clone()).ok()).or_else(ago);
    let moment = text.parse::<Timestamp>().ok().or_else(|| Some(zoned()?.timestamp()));
    moment
        .map(Timestamp::as_millisecond)
        .ok_or("give a date such as 2026-01-31, a time such as 2026-01-31T09:00, or an age such as 7d")
}
