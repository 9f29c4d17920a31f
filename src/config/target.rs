//! The model to ask: what is known about it, and what is needed to reach it.

use std::str::FromStr;
use std::time::Duration;

use reqwest::Url;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::keys::{KeySource, KeyState};
use crate::error::Result;
use crate::json;
use crate::session::limits::Api;
use crate::session::limits::FEWEST_IMAGES;
use crate::session::recipient::Recipient;

/// How hard a model is asked to think.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum ThinkingLevel {
    #[default]
    Off,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

impl ThinkingLevel {
    const ALL: [ThinkingLevel; 7] =
        [Self::Off, Self::Minimal, Self::Low, Self::Medium, Self::High, Self::XHigh, Self::Max];

    /// Pi's name for the level.
    pub fn name(self) -> &'static str {
        ["off", "minimal", "low", "medium", "high", "xhigh", "max"][self as usize]
    }

    /// The nearest level that a model allows, upwards first.
    pub(super) fn allowed_by(self, facts: &Value) -> ThinkingLevel {
        let is_allowed = |level: &&ThinkingLevel| match facts["thinkingLevelMap"].get(level.name()) {
            _ if facts["reasoning"] != true => false,
            Some(wire) => !wire.is_null(),
            None => **level < ThinkingLevel::XHigh,
        };
        let (below, above) = Self::ALL.split_at(self as usize);
        above.iter().chain(below.iter().rev()).find(is_allowed).copied().unwrap_or_default()
    }
}

impl FromStr for ThinkingLevel {
    type Err = String;

    fn from_str(name: &str) -> Result<ThinkingLevel, String> {
        let found = Self::ALL.into_iter().find(|level| level.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| format!("use one of {}", Self::ALL.map(ThinkingLevel::name).join(", ")))
    }
}

/// One resolved setting. It never holds a secret.
#[derive(Clone, Debug, Serialize)]
pub struct Setting {
    /// What it sets.
    pub name: &'static str,
    /// What it is set to.
    pub value: String,
    /// The flag or file that it comes from. It may be empty.
    pub source: String,
}

/// A model and the way to it. [`super::Environment::target`] makes one.
#[derive(Clone)]
pub struct TargetModel {
    /// The provider's name in Pi, or `custom`.
    pub provider: String,
    /// The model's id.
    pub model: String,
    /// The protocol.
    pub api: Api,
    /// The level that is asked for.
    pub thinking: ThinkingLevel,
    /// Each setting, with its source.
    pub settings: Vec<Setting>,
    /// Whether it is on this machine, by the word of a flag or of Pi's own files. Any other needs a yes.
    pub is_users_loopback: bool,
    /// The name of an `agent.config` that merely lies in the folder, if it chose the host or the key's variable.
    /// Anyone may have put it there, so a person must agree before anything is sent.
    pub steered_by: Option<String>,
    /// How long a stream may be silent.
    pub patience: Duration,
    pub(crate) base_url: Url,
    /// The model as Pi describes it.
    pub(crate) facts: Value,
    /// The cap on a reply, if the user set one.
    pub(crate) reply_cap: Option<u64>,
    /// Pi's `images.blockImages`: no image may leave this machine.
    pub(crate) blocks_images: bool,
    /// Fields for the request that restrict where a gateway may pass it on.
    pub(crate) routing: Map<String, Value>,
    pub(crate) proxy: Option<String>,
    pub(super) key: KeySource,
    pub(super) headers: Vec<(String, KeyState)>,
}

/// The secrets for one [`TargetModel`].
pub(crate) struct Credentials {
    pub key: Option<String>,
    pub is_bearer: bool,
    pub headers: Vec<(String, String)>,
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
}

/// On Anthropic's protocol, whether a model takes an effort and not a budget of tokens.
pub(crate) fn thinks_adaptively(facts: &Value) -> bool {
    ["forceAdaptiveThinking", "supportsMidConvoEffort"].iter().any(|flag| facts["compat"][flag] == true)
}

impl TargetModel {
    /// `provider/model`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.provider, self.model)
    }

    /// The host, with its port if that is not the usual one.
    pub fn host(&self) -> &str {
        self.base_url.authority()
    }

    /// Something about the key that the user should know.
    pub fn caution(&self) -> Option<&str> {
        self.key.caution.as_deref()
    }

    /// Fails if there is no key where one is needed. It runs no command.
    pub fn check_key(&self) -> Result<()> {
        if matches!(self.key.state, KeyState::Command(_)) { Ok(()) } else { self.key.read().map(drop) }
    }

    /// Whether its prices are known.
    pub fn has_price(&self) -> bool {
        self.facts["cost"]["input"].is_number() && self.facts["cost"]["output"].is_number()
    }

    pub(crate) fn key_name(&self) -> &str {
        &self.key.name
    }

    /// Reads the secrets, which runs any command that Pi's files give for them.
    pub(crate) fn credentials(&self) -> Result<Credentials> {
        let header = |(name, value): &(String, KeyState)| {
            Ok((name.clone(), value.read(&format!("the header {name}"))?.unwrap_or_default()))
        };
        let headers = self.headers.iter().map(header).collect::<Result<_>>()?;
        Ok(Credentials { key: self.key.read()?, is_bearer: self.key.is_bearer, headers })
    }

    pub(crate) fn recipient(&self) -> Recipient {
        let listed = self.facts["inputLimits"]["images"]["maxPerRequest"].as_u64().map(|most| most as usize);
        let images = listed.or((self.api == Api::Anthropic && !self.model.contains("claude")).then_some(FEWEST_IMAGES));
        Recipient {
            provider: self.provider.clone(),
            api: self.api.name().to_owned(),
            model: self.model.clone(),
            images,
            is_held_to_protocol: true,
        }
    }

    pub(crate) fn reasons(&self) -> bool {
        self.facts["reasoning"] == true
    }

    pub(crate) fn takes_images(&self) -> bool {
        self.facts["input"].as_array().is_none_or(|kinds| kinds.contains(&json!("image")))
    }

    pub(crate) fn compat(&self, flag: &str) -> Option<bool> {
        self.facts["compat"][flag].as_bool()
    }

    /// The model's own word for the level, where it has one.
    pub(crate) fn mapped_effort(&self) -> Option<&str> {
        self.facts["thinkingLevelMap"][self.thinking.name()].as_str()
    }

    /// The level as OpenAI's protocols spell it.
    pub(crate) fn effort(&self) -> &str {
        self.mapped_effort().unwrap_or(if self.thinking == ThinkingLevel::Off { "none" } else { self.thinking.name() })
    }

    /// Pi's `cost` object for a `usage`; `None` if there is no price.
    pub(crate) fn cost_of(&self, usage: &Value) -> Option<Value> {
        let number = |value: &Value| value.as_f64().unwrap_or_default();
        let prompt = number(&usage["input"]) + number(&usage["cacheRead"]) + number(&usage["cacheWrite"]);
        let base = Some(&self.facts["cost"]).filter(|_| self.has_price())?;
        let tiers = json::items(&base["tiers"]).iter().filter(|tier| number(&tier["inputTokensAbove"]) < prompt);
        let rates = tiers.max_by_key(|tier| tier["inputTokensAbove"].as_u64()).unwrap_or(base);
        let [input, output, read, write] = ["input", "output", "cacheRead", "cacheWrite"]
            .map(|kind| number(&usage[kind]) * number(&rates[kind]) / 1e6);
        let write = write
            + number(&usage["cacheWrite1h"]) * (2.0 * number(&rates["input"]) - number(&rates["cacheWrite"])) / 1e6;
        Some(
            json!({ "input": input, "output": output, "cacheRead": read, "cacheWrite": write, "total": input + output + read + write }),
        )
    }

    /// US dollars for so many tokens, none of them cached.
    pub(crate) fn price_of(&self, input: u64, output: u64) -> Option<f64> {
        self.cost_of(&json!({ "input": input, "output": output }))?["total"].as_f64()
    }
}
