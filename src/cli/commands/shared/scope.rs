//! The filters that `ls`, `search` and `stats` share.

use std::path::PathBuf;

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use pisess::store::Scope;

const DATE_LENGTH: usize = "2026-01-31".len();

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
    fn from(args: ScopeArgs) -> Scope {
        Scope { project: args.project, since: args.since, until: args.until }
    }
}

/// Parses a WHEN into milliseconds since 1970. A bare date is taken at `time_of_day`, in the user's zone.
fn moment(text: &str, time_of_day: Time) -> Result<i64, &'static str> {
    let with_offset = text.parse::<Timestamp>().ok();
    let moment = with_offset.or_else(|| local_moment(text, time_of_day)).or_else(|| moment_ago(text));
    match moment {
        Some(moment) => Ok(moment.as_millisecond()),
        None => Err("give a date such as 2026-01-31, a time such as 2026-01-31T09:00, or an age such as 7d"),
    }
}

fn local_moment(text: &str, time_of_day: Time) -> Option<Timestamp> {
    let local = if text.len() <= DATE_LENGTH {
        text.parse::<Date>().ok()?.to_datetime(time_of_day)
    } else {
        text.parse::<DateTime>().ok()?
    };
    let zoned = local.to_zoned_datetime(TimeZone::system()).ok()?;
    Some(zoned.timestamp())
}

fn moment_ago(text: &str) -> Option<Timestamp> {
    let age = text.parse::<Span>().ok()?.abs();
    let now = Timestamp::now().to_zoned_datetime(TimeZone::system());
    let then = now.checked_sub(age).ok()?;
    Some(then.timestamp())
}
