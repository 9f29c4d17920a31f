//! The tokens that a provider says a request used, as the `usage` of Pi's reply.

use serde_json::{Value, json};

use crate::config::{BilledTokens, Target};
use crate::session::shape::zero_usage;

/// The counts in one event of a stream. One that it does not give stays as an earlier event set it.
#[derive(Default)]
pub(super) struct ReportedTokens {
    /// The input that had nothing to do with the cache.
    pub input: Option<u64>,
    /// All the input, for a protocol that includes in it what was cached.
    pub prompt: Option<u64>,
    pub output: Option<u64>,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    /// The part of `cache_write` that stays in the cache for an hour.
    pub cache_write_for_an_hour: Option<u64>,
    /// The part of `output` that was thinking.
    pub reasoning: Option<u64>,
}

pub(super) struct ReplyUsage {
    /// Pi's `usage`. It has no field for an optional count until that is reported.
    fields: Value,
    /// What the provider says the request cost, in US dollars.
    pub charged: Option<f64>,
}

/// The `usage` of a whole reply.
pub(super) struct FinalUsage {
    pub json: Value,
    /// Whether its cost is known. If not, it says 0, since Pi needs a number there.
    pub is_priced: bool,
}

impl ReplyUsage {
    pub fn new() -> ReplyUsage {
        ReplyUsage { fields: zero_usage(), charged: None }
    }

    pub fn update(&mut self, reported: ReportedTokens) {
        self.set("input", reported.input);
        self.set("output", reported.output);
        self.set("cacheRead", reported.cache_read);
        self.set("cacheWrite", reported.cache_write);
        self.set("cacheWrite1h", reported.cache_write_for_an_hour);
        self.set("reasoning", reported.reasoning);
        if let Some(prompt) = reported.prompt {
            let tokens = self.tokens();
            let cached = tokens.cache_read.saturating_add(tokens.cache_write);
            self.set("input", Some(prompt.saturating_sub(cached)));
        }
    }

    fn set(&mut self, field: &str, count: Option<u64>) {
        if let Some(count) = count {
            self.fields[field] = count.into();
        }
    }

    fn get(&self, field: &str) -> u64 {
        self.fields[field].as_u64().unwrap_or_default()
    }

    pub fn has_output(&self) -> bool {
        self.get("output") > 0
    }

    fn tokens(&self) -> BilledTokens {
        BilledTokens {
            input: self.get("input"),
            output: self.get("output"),
            cache_read: self.get("cacheRead"),
            cache_write: self.get("cacheWrite"),
            cache_write_for_an_hour: self.get("cacheWrite1h"),
        }
    }

    /// Adds the total and the cost.
    pub fn finish(mut self, target: &Target) -> FinalUsage {
        let tokens = self.tokens();
        let counts = [tokens.input, tokens.output, tokens.cache_read, tokens.cache_write];
        let total = counts.into_iter().fold(0, u64::saturating_add);
        self.set("totalTokens", Some(total));

        let mut is_priced = false;
        // A reply for which no tokens were reported was not free.
        if total > 0
            && let Some(cost) = target.cost_of(tokens)
        {
            self.fields["cost"] = json!(cost);
            is_priced = true;
        }
        if let Some(charged) = self.charged {
            self.fields["cost"]["total"] = charged.into();
            is_priced = true;
        }
        FinalUsage { json: self.fields, is_priced }
    }
}
