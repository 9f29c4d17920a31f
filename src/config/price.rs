//! What a model charges, and what a request therefore costs.

use serde::Serialize;
use serde_json::Value;

use crate::json;

/// Rates are in US dollars for this many tokens.
const MILLION: f64 = 1e6;
/// Writing to the cache for an hour costs this many times as much as plain input.
const HOUR_OF_CACHE: f64 = 2.0;

/// The tokens of one request, by the rate at which they are charged.
#[derive(Clone, Copy, Default)]
pub(crate) struct BilledTokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The part of `cache_write` that stays in the cache for an hour.
    pub cache_write_for_an_hour: u64,
}

/// US dollars for one request, as Pi stores them in a reply's usage.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RequestCost {
    input: f64,
    output: f64,
    cache_read: f64,
    cache_write: f64,
    pub total: f64,
}

/// US dollars for a million tokens of each kind.
pub(super) struct Rates {
    pub input: f64,
    pub output: f64,
    cache_read: f64,
    cache_write: f64,
}

impl Rates {
    fn read(rates: &Value) -> Rates {
        Rates {
            input: number(&rates["input"]),
            output: number(&rates["output"]),
            cache_read: number(&rates["cacheRead"]),
            cache_write: number(&rates["cacheWrite"]),
        }
    }
}

/// A model's `cost` field: its usual rates, and tiers with other rates for long prompts.
pub(super) struct PriceList<'a>(&'a Value);

impl<'a> PriceList<'a> {
    /// `None` unless both the input and the output have a rate.
    pub fn of(cost: &'a Value) -> Option<PriceList<'a>> {
        if cost["input"].is_number() && cost["output"].is_number() { Some(PriceList(cost)) } else { None }
    }

    /// Whether the input or the output costs anything.
    pub fn charges_anything(cost: &Value) -> bool {
        let rates = Rates::read(cost);
        rates.input > 0.0 || rates.output > 0.0
    }

    pub fn usual_rates(&self) -> Rates {
        Rates::read(self.0)
    }

    /// The rates of the highest tier that a prompt of so many tokens reaches.
    fn rates_for(&self, prompt_tokens: f64) -> Rates {
        const THRESHOLD: &str = "inputTokensAbove";
        let tiers = json::items(&self.0["tiers"]);
        let reached = tiers.iter().filter(|tier| number(&tier[THRESHOLD]) < prompt_tokens);
        let highest = reached.max_by_key(|tier| tier[THRESHOLD].as_u64());
        Rates::read(highest.unwrap_or(self.0))
    }

    pub fn cost_of(&self, tokens: BilledTokens) -> RequestCost {
        let prompt_tokens = tokens.input as f64 + tokens.cache_read as f64 + tokens.cache_write as f64;
        let rates = self.rates_for(prompt_tokens);
        let input = dollars(tokens.input, rates.input);
        let output = dollars(tokens.output, rates.output);
        let cache_read = dollars(tokens.cache_read, rates.cache_read);
        let surcharge = dollars(tokens.cache_write_for_an_hour, HOUR_OF_CACHE * rates.input - rates.cache_write);
        let cache_write = dollars(tokens.cache_write, rates.cache_write) + surcharge;
        RequestCost { input, output, cache_read, cache_write, total: input + output + cache_read + cache_write }
    }
}

fn dollars(tokens: u64, rate: f64) -> f64 {
    tokens as f64 * rate / MILLION
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_default()
}
