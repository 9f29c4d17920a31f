//! Tokens and cost over many sessions, with history that was copied into a fork counted once.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::Scope;
use crate::read::dialect::Reach;
use crate::read::ledger::{Ledger, Spend, Usage};
use crate::session::{Header, Session};

/// What to total by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grouping {
    /// The day in the user's time zone.
    Day,
    /// `provider/model`.
    Model,
    /// The header's `cwd`.
    Project,
    /// A reply's usage is split evenly among the tools that it called.
    Tool,
}

/// All that one session spent. It keeps no file open.
pub struct Spending {
    header: Header,
    ledger: Ledger,
    /// For each spend, a hash of its entry's id.
    ids: Vec<u64>,
    /// An event log has ids and times of its own for the replies of its session.
    is_log: bool,
    /// The first line that is not an entry, whose usage is lost.
    pub damaged_line: Option<u32>,
}

impl Spending {
    /// It takes one pass if the session was read with [`crate::Totals::Itemised`].
    pub fn of(session: Session) -> crate::Result<Spending> {
        session.require_content()?;
        let (header, damaged_line) = (session.header().clone(), session.first_damaged_line());
        let (is_log, has_repeats) =
            (session.dialect_traits().editing.reach == Reach::Nothing, !session.repeated_ids().is_empty());
        let id_of = |spend: &Spend| FixedState::default().hash_one(session.id(spend.row));
        let mut ids: Vec<u64> = session.ledger().spends.iter().map(id_of).collect();
        let mut ledger = session.into_itemised_ledger();
        if has_repeats {
            let mut seen = HashSet::default();
            (ledger.spends, ids) =
                ledger.spends.drain(..).zip(ids).filter(|(spend, id)| seen.insert(mark(spend, *id))).unzip();
        }
        Ok(Spending { header, ledger, ids, is_log, damaged_line })
    }
}

/// The totals of one day, model, project or tool.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Group {
    /// Its name.
    pub key: String,
    /// The entries that spent anything; by tool, the calls.
    pub count: usize,
    /// What they spent.
    #[serde(flatten)]
    pub usage: Usage,
}

/// What `pisess stats` shows.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Stats {
    /// Everything in scope.
    pub total: Usage,
    /// Days in order; anything else, dearest first.
    pub groups: Vec<Group>,
    /// The sessions that spent anything in scope.
    pub sessions: usize,
    /// The entries that were left out as copies.
    pub copies: usize,
}

impl Stats {
    /// Adds up what is in scope.
    pub fn of(mut sessions: Vec<&Spending>, grouping: Grouping, scope: &Scope) -> Stats {
        // Originals come first, so that what they spent is put down to them.
        sessions
            .sort_by_key(|session| (session.is_log, session.header.parent_session.is_some(), session.header.created));
        let mut session_ids = HashSet::default();
        let may_hold_copies: Vec<bool> = sessions
            .iter()
            .map(|Spending { header, .. }| {
                (!session_ids.insert(&header.id) && !header.id.is_empty()) || header.parent_session.is_some()
            })
            .collect();
        let last_copy = may_hold_copies.iter().rposition(|&may| may).unwrap_or(0);
        let (mut stats, mut tally, mut seen) = (Stats::default(), Tally::new(grouping), HashSet::<u64>::default());
        let logged: HashSet<&String> =
            sessions.iter().filter(|session| session.is_log).map(|log| &log.header.id).collect();
        for (place, Spending { header, ledger, ids, is_log, .. }) in sessions.iter().copied().enumerate() {
            let in_session = |spend: &Spend| {
                FixedState::default().hash_one((&header.id, spend.usage.prompt_tokens(), spend.usage.output))
            };
            let (is_wanted, mut has_spent) = (scope.has_project(&header.cwd), false);
            for (spend, &id) in ledger.spends.iter().zip(ids) {
                // Migrating a version 1 session gives it new ids, so what is older than the fork is known without them.
                let is_inherited =
                    || spend.time.is_some() && spend.time < header.created && seen.contains(&mark(spend, 0));
                if may_hold_copies[place]
                    && (seen.contains(&mark(spend, id))
                        || is_inherited()
                        || (*is_log && seen.contains(&in_session(spend))))
                {
                    stats.copies += usize::from(is_wanted && scope.has_time(spend.time));
                } else if is_wanted && scope.has_time(spend.time) {
                    stats.total += spend.usage;
                    tally.add(header, ledger, spend);
                    has_spent = true;
                }
            }
            stats.sessions += usize::from(has_spent);
            if logged.contains(&header.id) && !is_log {
                seen.extend(ledger.spends.iter().map(in_session));
            }
            if place < last_copy {
                seen.extend(ledger.spends.iter().zip(ids).flat_map(|(spend, &id)| [mark(spend, id), mark(spend, 0)]));
            }
        }
        Stats { groups: tally.finish(), ..stats }
    }
}

fn mark(Spend { time, usage, .. }: &Spend, id: u64) -> u64 {
    FixedState::default().hash_one((id, time, usage.input, usage.output, usage.cache_read, usage.cache_write))
}

struct Tally<'s> {
    grouping: Grouping,
    zone: TimeZone,
    by_name: HashMap<&'s str, Group>,
    by_day: BTreeMap<Option<jiff::civil::Date>, Group>,
}

impl<'s> Tally<'s> {
    fn new(grouping: Grouping) -> Self {
        Tally { grouping, zone: TimeZone::system(), by_name: HashMap::default(), by_day: BTreeMap::new() }
    }

    fn add(&mut self, header: &'s Header, ledger: &'s Ledger, spend: &Spend) {
        let add = |group: &mut Group, usage: Usage| {
            group.count += 1;
            group.usage += usage;
        };
        let name = match (self.grouping, ledger.tools(spend).len() as u64) {
            (Grouping::Day, _) => {
                let time = spend.time.and_then(|time| Timestamp::from_millisecond(time).ok());
                return add(
                    self.by_day.entry(time.map(|time| self.zone.to_datetime(time).date())).or_default(),
                    spend.usage,
                );
            }
            (Grouping::Model, _) => ledger.model(spend),
            (Grouping::Project, _) => &header.cwd,
            (Grouping::Tool, 0) => "(no tool)",
            (Grouping::Tool, calls) => {
                let Usage { input, output, cache_read, cache_write, cost } = spend.usage;
                for (tool, nth) in ledger.tools(spend).zip(0..) {
                    let [input, output, cache_read, cache_write] = [input, output, cache_read, cache_write]
                        .map(|tokens| tokens / calls + u64::from(nth < tokens % calls));
                    add(
                        self.by_name.entry(tool).or_default(),
                        Usage { input, output, cache_read, cache_write, cost: cost / calls as f64 },
                    );
                }
                return;
            }
        };
        add(self.by_name.entry(name).or_default(), spend.usage);
    }

    fn finish(self) -> Vec<Group> {
        let mut named: Vec<Group> =
            self.by_name.into_iter().map(|(name, group)| Group { key: name.to_owned(), ..group }).collect();
        named.sort_by(|a, b| {
            b.usage.cost.total_cmp(&a.usage.cost).then(b.usage.tokens().cmp(&a.usage.tokens())).then(a.key.cmp(&b.key))
        });
        let day = |(day, group): (Option<jiff::civil::Date>, Group)| Group {
            key: day.map_or("(no date)".to_owned(), |day| day.to_string()),
            ..group
        };
        self.by_day.into_iter().map(day).chain(named).collect()
    }
}
