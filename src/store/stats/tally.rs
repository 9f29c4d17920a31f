//! Adding up usage by day, model, project or tool.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use foldhash::HashMap;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::Spending;
use crate::read::ledger::{Spend, Usage};

/// What to total by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grouping {
    /// The day in the user's time zone.
    Day,
    /// `provider/model`.
    Model,
    /// The header's `cwd`.
    Project,
    /// The tool. A reply's usage is split evenly among the tools that it called.
    Tool,
}

/// The totals of one day, model, project or tool.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Group {
    /// Its name.
    pub key: String,
    /// How many entries spent anything. For a tool, how many calls there were.
    pub count: usize,
    /// What they spent.
    #[serde(flatten)]
    pub usage: Usage,
}

impl Group {
    fn add(&mut self, usage: Usage) {
        self.count += 1;
        self.usage += usage;
    }
}

/// The groups while they are being added up. They get their keys at the end.
pub(super) struct UsageTally<'s> {
    grouping: Grouping,
    zone: TimeZone,
    by_day: BTreeMap<Option<Date>, Group>,
    /// The groups of any grouping but the day.
    by_name: HashMap<&'s str, Group>,
}

impl<'s> UsageTally<'s> {
    pub fn new(grouping: Grouping) -> UsageTally<'s> {
        UsageTally { grouping, zone: TimeZone::system(), by_day: BTreeMap::new(), by_name: HashMap::default() }
    }

    pub fn add(&mut self, session: &'s Spending, spend: &Spend) {
        match self.grouping {
            Grouping::Day => {
                let day = self.day_of(spend);
                self.by_day.entry(day).or_default().add(spend.usage);
            }
            Grouping::Model => self.add_named(session.ledger.model(spend), spend.usage),
            Grouping::Project => self.add_named(&session.header.cwd, spend.usage),
            Grouping::Tool => self.add_by_tool(session, spend),
        }
    }

    fn day_of(&self, spend: &Spend) -> Option<Date> {
        let time = Timestamp::from_millisecond(spend.time?).ok()?;
        Some(self.zone.to_datetime(time).date())
    }

    fn add_named(&mut self, name: &'s str, usage: Usage) {
        self.by_name.entry(name).or_default().add(usage);
    }

    fn add_by_tool(&mut self, session: &'s Spending, spend: &Spend) {
        let tools = session.ledger.tools(spend);
        let calls = tools.len() as u64;
        if calls == 0 {
            self.add_named("(no tool)", spend.usage);
        }
        for (place, tool) in (0..).zip(tools) {
            self.add_named(tool, share_of_call(&spend.usage, place, calls));
        }
    }

    pub fn into_groups(self) -> Vec<Group> {
        let mut groups = Vec::new();
        for (name, group) in self.by_name {
            groups.push(Group { key: name.to_owned(), ..group });
        }
        groups.sort_by(dearest_first);
        for (day, group) in self.by_day {
            let key = match day {
                Some(day) => day.to_string(),
                None => "(no date)".to_owned(),
            };
            groups.push(Group { key, ..group });
        }
        groups
    }
}

/// The part of a reply's usage that falls to the call at `place`. The first calls get the tokens that are left over.
fn share_of_call(usage: &Usage, place: u64, calls: u64) -> Usage {
    let share = |tokens: u64| tokens / calls + u64::from(place < tokens % calls);
    Usage {
        input: share(usage.input),
        output: share(usage.output),
        cache_read: share(usage.cache_read),
        cache_write: share(usage.cache_write),
        cost: usage.cost / calls as f64,
    }
}

fn dearest_first(a: &Group, b: &Group) -> Ordering {
    let by_cost = b.usage.cost.total_cmp(&a.usage.cost);
    let by_tokens = b.usage.tokens().cmp(&a.usage.tokens());
    by_cost.then(by_tokens).then(a.key.cmp(&b.key))
}
