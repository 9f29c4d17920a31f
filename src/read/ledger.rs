//! What each entry cost.

use std::ops::{AddAssign, Range};

use serde::Serialize;

use super::abridge::may_have_cut;
use super::row::RowId;
use super::table::Names;
use super::tape::{Cursor, pick};
use crate::time;

/// Tokens and money, added up as Pi adds them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// Input tokens that did not touch the cache.
    pub input: u64,
    /// Output tokens, thinking included.
    pub output: u64,
    /// Input tokens read from the cache.
    pub cache_read: u64,
    /// Input tokens written to the cache.
    pub cache_write: u64,
    /// US dollars.
    pub cost: f64,
}

impl Usage {
    /// Every input token, cached or not.
    pub fn prompt_tokens(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    /// Input and output together.
    pub fn tokens(&self) -> u64 {
        self.prompt_tokens().saturating_add(self.output)
    }

    /// The part of the input that came from the cache, from 0 to 1.
    pub fn cache_share(&self) -> f64 {
        self.cache_read as f64 / self.prompt_tokens().max(1) as f64
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Usage) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.cost += other.cost;
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Usage>>(parts: I) -> Usage {
        let mut total = Usage::default();
        parts.for_each(|part| total += part);
        total
    }
}

/// How much to note about usage while a session is read. What is asked for later takes a second pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Totals {
    /// Nothing.
    #[default]
    None,
    /// Tokens, cost and model.
    Costs,
    /// Those, with the time and the tools.
    Itemised,
}

#[derive(Clone)]
pub(crate) struct Spend {
    pub row: RowId,
    model: u32,
    tools: Range<u32>,
    pub time: Option<i64>,
    pub usage: Usage,
}

#[derive(Clone, Default)]
pub(crate) struct Ledger {
    /// In file order.
    pub spends: Vec<Spend>,
    /// The time of the newest prompt or reply.
    pub last_activity: Option<i64>,
    pub detail: Totals,
    names: Names,
    tools: Vec<u32>,
}

/// The name under which Pi totals what summaries and tools spend.
pub(crate) const NO_MODEL: &str = "Tools/summaries";

impl Ledger {
    pub fn new(detail: Totals) -> Option<Ledger> {
        (detail != Totals::None).then(|| Ledger { detail, ..Ledger::default() })
    }

    pub fn total(&self) -> Usage {
        self.spends.iter().map(|spend| spend.usage).sum()
    }

    pub fn model(&self, spend: &Spend) -> &str {
        self.names.get(spend.model as usize)
    }

    /// The tools that a reply called, or the tool that a result came from.
    pub fn tools(&self, spend: &Spend) -> impl ExactSizeIterator<Item = &str> {
        let places = &self.tools[spend.tools.start as usize..spend.tools.end as usize];
        places.iter().map(|&place| self.names.get(place as usize))
    }

    pub fn at(&self, row: RowId) -> Option<&Spend> {
        self.spends.binary_search_by_key(&row, |spend| spend.row).ok().map(|at| &self.spends[at])
    }

    /// Returns false, having noted nothing, if the line was abridged and a name in it may have been cut.
    #[must_use]
    pub(super) fn record(&mut self, row: RowId, entry: Cursor, is_abridged: bool) -> bool {
        pick!(entry => kind = "type", timestamp = "timestamp", message = "message");
        let spender = match kind.text() {
            "message" => message,
            "usage" | "model_usage" | "compaction" | "branch_summary" => entry,
            _ => return true,
        };
        pick!(spender => role = "role", usage = "usage", provider = "provider", model = "model", sent_at = "timestamp",
            actual_model = "responseModel", content = "content", tool = "toolName");
        let time_of = |value: Cursor| value.number().map(|millis| millis as i64).or_else(|| time::parse(value.str()?));
        if matches!(role.text(), "user" | "assistant") {
            let time = sent_at.number().map(|millis| millis as i64).or_else(|| time_of(timestamp));
            self.last_activity = self.last_activity.max(time);
        }
        if !usage.is_object() || (kind.text() == "message" && !matches!(role.text(), "assistant" | "toolResult")) {
            return true;
        }
        let is_itemised = self.detail == Totals::Itemised;
        let tools = || content.items().filter_map(|block| block.get("name").str()).chain(tool.str());
        if is_abridged {
            let model_is_cut = [provider, model, actual_model].iter().any(|name| may_have_cut(name.text()));
            if model_is_cut || (is_itemised && tools().any(may_have_cut)) {
                return false;
            }
        }
        let model = self.intern_model(match (provider.str(), actual_model.str().or(model.str())) {
            (Some(provider), Some(model)) => [provider, "/", model],
            (_, model) => ["", "", model.unwrap_or(NO_MODEL)],
        });
        let first_tool = self.tools.len() as u32;
        let mut time = None;
        if is_itemised {
            time = time_of(timestamp).or_else(|| time_of(sent_at));
            for name in tools() {
                self.tools.push(self.names.intern(name) as u32);
            }
        }
        pick!(usage => input = "input", output = "output", read = "cacheRead", write = "cacheWrite", cost = "cost");
        let amount = |value: Cursor| {
            value.number().or_else(|| value.str()?.parse().ok().filter(|n: &f64| n.is_finite())).unwrap_or_default()
        };
        let tokens = |count: Cursor| amount(count) as u64;
        self.spends.push(Spend {
            row,
            model,
            tools: first_tool..self.tools.len() as u32,
            time,
            usage: Usage {
                input: tokens(input),
                output: tokens(output),
                cache_read: tokens(read),
                cache_write: tokens(write),
                cost: amount(cost.get("total")),
            },
        });
        true
    }

    /// The name is nearly always that of the spend before, which spares joining and hashing it.
    fn intern_model(&mut self, parts: [&str; 3]) -> u32 {
        let is_same =
            |last: &&Spend| parts.iter().try_fold(self.model(last), |rest, part| rest.strip_prefix(part)) == Some("");
        self.spends
            .last()
            .filter(is_same)
            .map(|last| last.model)
            .unwrap_or_else(|| self.names.intern(&parts.concat()) as u32)
    }

    /// Moves the spends of `piece` to the end of this ledger, `rows` further down than they were.
    pub(super) fn absorb(&mut self, piece: &mut Ledger, rows: u32) {
        let places = self.names.absorb(&mut piece.names);
        let shift = self.tools.len() as u32;
        self.tools.extend(piece.tools.drain(..).map(|tool| places[tool as usize] as u32));
        self.spends.extend(piece.spends.drain(..).map(|spend| Spend {
            row: RowId(spend.row.0 + rows),
            model: places[spend.model as usize] as u32,
            tools: spend.tools.start + shift..spend.tools.end + shift,
            ..spend
        }));
        self.last_activity = self.last_activity.max(piece.last_activity);
    }
}
