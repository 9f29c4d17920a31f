//! What each entry cost.

use std::ops::{AddAssign, Range};

use serde::Serialize;

use super::abridge::{Extent, may_have_cut};
use super::dialect::marks;
use super::row::RowId;
use super::table::Names;
use super::tape::{Cursor, pick};
use crate::message::{EntryType, Role};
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
        for part in parts {
            total += part;
        }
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

/// The usage of one entry.
#[derive(Clone)]
pub(crate) struct Spend {
    pub row: RowId,
    /// A place among the ledger's names.
    model: u32,
    /// A stretch of the ledger's list of tools.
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
    /// The names of models and tools.
    names: Names,
    /// Places among the names.
    tools: Vec<u32>,
}

/// The name under which Pi totals what summaries and tools spend.
pub(crate) const NO_MODEL: &str = "Tools/summaries";

/// A name that the ledger needs may have been cut from an abridged line, so the line must be parsed whole.
pub(super) struct NameMayBeCut;

impl Ledger {
    pub fn new(detail: Totals) -> Option<Ledger> {
        if detail == Totals::None { None } else { Some(Ledger { detail, ..Ledger::default() }) }
    }

    pub fn total(&self) -> Usage {
        self.spends.iter().map(|spend| spend.usage).sum()
    }

    /// As `provider/model`.
    pub fn model(&self, spend: &Spend) -> &str {
        self.names.get(spend.model as usize)
    }

    /// The spends in runs, each of one model.
    pub fn runs_by_model(&self) -> impl Iterator<Item = &[Spend]> {
        self.spends.chunk_by(|first, second| first.model == second.model)
    }

    /// The tools that a reply called, or the tool that a result came from.
    pub fn tools(&self, spend: &Spend) -> impl ExactSizeIterator<Item = &str> {
        let places = &self.tools[spend.tools.start as usize..spend.tools.end as usize];
        places.iter().map(|&place| self.names.get(place as usize))
    }

    pub fn at(&self, row: RowId) -> Option<&Spend> {
        let place = self.spends.binary_search_by_key(&row, |spend| spend.row).ok()?;
        Some(&self.spends[place])
    }

    /// Notes what one line spent, if anything.
    pub(super) fn record(&mut self, row: RowId, entry: Cursor, extent: Extent) -> Result<(), NameMayBeCut> {
        pick!(entry => kind = "type", written_at = "timestamp", message = "message");
        let entry_type = EntryType::named(kind.text());
        let spender = match entry_type {
            EntryType::Message => message,
            EntryType::Usage | EntryType::Compaction | EntryType::BranchSummary => entry,
            EntryType::Other if marks::is_usage_type(kind.text()) => entry,
            _ => return Ok(()),
        };
        pick!(spender => role = "role", usage = "usage", provider = "provider", model = "model", made_at = "timestamp",
            actual_model = "responseModel", content = "content", tool = "toolName");
        let role = Role::named(role.text());
        if matches!(role, Role::User | Role::Assistant) {
            let time = made_at.number().map(|millis| millis as i64).or_else(|| time_in(written_at));
            self.last_activity = self.last_activity.max(time);
        }
        let can_spend = entry_type != EntryType::Message || matches!(role, Role::Assistant | Role::ToolResult);
        if !usage.is_object() || !can_spend {
            return Ok(());
        }

        let is_itemised = self.detail == Totals::Itemised;
        if extent == Extent::Abridged {
            let model_is_cut = [provider, model, actual_model].iter().any(|name| may_have_cut(name.text()));
            if model_is_cut || (is_itemised && tool_names(content, tool).any(may_have_cut)) {
                return Err(NameMayBeCut);
            }
        }
        let model = self.intern_model(provider.str(), actual_model.str().or(model.str()));
        let first_tool = self.tools.len() as u32;
        let mut time = None;
        if is_itemised {
            time = time_in(written_at).or_else(|| time_in(made_at));
            for name in tool_names(content, tool) {
                self.tools.push(self.names.intern(name) as u32);
            }
        }
        let tools = first_tool..self.tools.len() as u32;
        self.spends.push(Spend { row, model, tools, time, usage: usage_in(usage) });
        Ok(())
    }

    /// The place of `provider/model` among the names.
    fn intern_model(&mut self, provider: Option<&str>, model: Option<&str>) -> u32 {
        let parts = match (provider, model) {
            (Some(provider), Some(model)) => [provider, "/", model],
            _ => ["", "", model.unwrap_or(NO_MODEL)],
        };
        // The name is nearly always that of the spend before, which spares joining and hashing it.
        if let Some(last) = self.spends.last()
            && is_joined_from(self.model(last), parts)
        {
            return last.model;
        }
        self.names.intern(&parts.concat()) as u32
    }

    /// Moves the spends of `piece` to the end of this ledger, and adds `rows_before` to their rows.
    pub(super) fn absorb(&mut self, piece: &mut Ledger, rows_before: u32) {
        let new_places = self.names.absorb(&mut piece.names);
        let tools_before = self.tools.len() as u32;
        self.tools.extend(piece.tools.drain(..).map(|tool| new_places[tool as usize] as u32));
        self.spends.extend(piece.spends.drain(..).map(|spend| Spend {
            row: RowId(spend.row.0 + rows_before),
            model: new_places[spend.model as usize] as u32,
            tools: spend.tools.start + tools_before..spend.tools.end + tools_before,
            ..spend
        }));
        self.last_activity = self.last_activity.max(piece.last_activity);
    }
}

fn is_joined_from(mut name: &str, parts: [&str; 3]) -> bool {
    for part in parts {
        let Some(rest) = name.strip_prefix(part) else { return false };
        name = rest;
    }
    name.is_empty()
}

/// The tools that a reply's content calls, and the one that a result names.
fn tool_names<'t>(content: Cursor<'t>, result_tool: Cursor<'t>) -> impl Iterator<Item = &'t str> {
    content.items().filter_map(|block| block.get("name").str()).chain(result_tool.str())
}

fn time_in(value: Cursor) -> Option<i64> {
    match value.number() {
        Some(millis) => Some(millis as i64),
        None => time::parse(value.str()?),
    }
}

fn usage_in(usage: Cursor) -> Usage {
    pick!(usage => input = "input", output = "output", read = "cacheRead", write = "cacheWrite", cost = "cost");
    Usage {
        input: amount_in(input) as u64,
        output: amount_in(output) as u64,
        cache_read: amount_in(read) as u64,
        cache_write: amount_in(write) as u64,
        cost: amount_in(cost.get("total")),
    }
}

/// A number, even if it is written as a string. Anything else counts as zero.
fn amount_in(value: Cursor) -> f64 {
    match value.str() {
        Some(digits) => digits.parse().ok().filter(|number: &f64| number.is_finite()).unwrap_or_default(),
        None => value.number().unwrap_or_default(),
    }
}
