//! What `stats` shows.

use pisess::Usage;
use pisess::store::{Grouping, Stats};
use serde::Serialize;

use super::files::PassedOver;

#[derive(Serialize)]
pub struct UsageTotals {
    pub total: UsageFigures,
    pub groups: Vec<UsageGroup>,
    pub sessions: usize,
    /// How many entries were left out because a fork had copied them.
    pub copies: usize,
    /// What the keys of the groups are, such as `day`.
    pub by: &'static str,
    #[serde(flatten)]
    pub passed_over: PassedOver,
}

#[derive(Serialize)]
pub struct UsageGroup {
    pub key: String,
    pub count: usize,
    #[serde(flatten)]
    pub figures: UsageFigures,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageFigures {
    #[serde(flatten)]
    pub usage: Usage,
    pub cache_share: f64,
}

impl UsageTotals {
    pub fn new(stats: Stats, grouping: Grouping, passed_over: PassedOver) -> UsageTotals {
        let by = match grouping {
            Grouping::Day => "day",
            Grouping::Model => "model",
            Grouping::Project => "project",
            Grouping::Tool => "tool",
        };
        let mut groups = Vec::new();
        for group in stats.groups {
            groups.push(UsageGroup { key: group.key, count: group.count, figures: UsageFigures::new(group.usage) });
        }
        let total = UsageFigures::new(stats.total);
        UsageTotals { total, groups, sessions: stats.sessions, copies: stats.copies, by, passed_over }
    }
}

impl UsageFigures {
    fn new(usage: Usage) -> UsageFigures {
        UsageFigures { usage, cache_share: usage.cache_share() }
    }
}
