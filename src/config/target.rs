//! The model to ask: what is known about it, and what is needed to reach it.

use std::time::Duration;

use reqwest::Url;
use serde_json::{Map, Value};

use super::facts::ModelFacts;
use super::keys::ApiKey;
use super::price::{BilledTokens, RequestCost};
use super::secret::SecretValue;
use super::{Environment, Setting, Thinking, base_url};
use crate::error::Result;
use crate::session::limits::{Api, FEWEST_IMAGES};
use crate::session::recipient::Recipient;

/// A model and the way to it. [`Environment::target`] makes one.
#[derive(Clone)]
pub struct Target {
    /// The provider's name in Pi, or `custom`.
    pub provider: String,
    /// The model's id.
    pub model: String,
    /// The protocol.
    pub api: Api,
    /// The level that is asked for.
    pub thinking: Thinking,
    /// Each setting, with its source.
    pub settings: Vec<Setting>,
    /// Whether it is on this machine, at a URL from a flag or from Pi's own files. Sending to any other needs a yes.
    pub is_users_loopback: bool,
    /// The name of an `agent.config` that merely lies in the folder, if it chose the host or the key's variable.
    /// Anyone may have put it there, so a person must agree before anything is sent.
    pub steered_by: Option<String>,
    /// How long a stream may be silent.
    pub patience: Duration,
    pub(crate) base_url: Url,
    pub(crate) facts: ModelFacts,
    /// The most tokens in a reply, if the user set that.
    pub(crate) reply_cap: Option<u64>,
    /// Pi's `images.blockImages`: no image may leave this machine.
    pub(crate) blocks_images: bool,
    /// Fields for the request that restrict where a gateway may pass it on.
    pub(crate) routing: Map<String, Value>,
    pub(crate) proxy: ProxySettings,
    pub(super) key: ApiKey,
    /// Further HTTP headers, by name.
    pub(super) headers: Vec<(String, SecretValue)>,
}

/// What is set about proxies.
#[derive(Clone)]
pub(crate) struct ProxySettings {
    /// Pi's `httpProxy`.
    pub url: Option<String>,
    /// The hosts that do not go through that proxy, as `NO_PROXY` lists them.
    pub exceptions: Option<String>,
    /// Whether a variable names a proxy. The HTTP client follows those by itself.
    pub is_in_environment: bool,
}

impl ProxySettings {
    pub(super) fn new(url: Option<String>, environment: &Environment) -> ProxySettings {
        let names = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"];
        let is_in_environment = names.into_iter().any(|name| proxy_variable(environment, name).is_some());
        ProxySettings { url, exceptions: proxy_variable(environment, "NO_PROXY").cloned(), is_in_environment }
    }
}

/// These variables may be named in either case, and count even if they are empty.
fn proxy_variable<'a>(environment: &'a Environment, name: &str) -> Option<&'a String> {
    let variables = &environment.variables;
    variables.get(name).or(variables.get(&name.to_lowercase()))
}

/// The secrets for one [`Target`].
pub(crate) struct Credentials {
    pub key: Option<String>,
    /// Whether the key goes in the `Authorization` header on any protocol.
    pub is_bearer: bool,
    /// The name and the value of each further header.
    pub headers: Vec<(String, String)>,
}

impl Target {
    /// `provider/model`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.provider, self.model)
    }

    /// The host, with its port if that is not the usual one.
    pub fn host(&self) -> &str {
        self.base_url.authority()
    }

    pub(crate) fn is_loopback(&self) -> bool {
        base_url::is_loopback(&self.base_url)
    }

    /// Something about the key that the user should know.
    pub fn caution(&self) -> Option<&str> {
        self.key.caution.as_deref()
    }

    /// Fails if there is no key where one is needed. It runs no command.
    pub fn check_key(&self) -> Result<()> {
        self.key.check()
    }

    /// Where the key is kept, in words.
    pub(crate) fn key_place(&self) -> &str {
        &self.key.place
    }

    /// Reads the secrets, which runs any command that Pi's files give for them.
    pub(crate) fn credentials(&self) -> Result<Credentials> {
        let mut headers = Vec::new();
        for (name, secret) in &self.headers {
            let value = secret.read(&format!("the header {name}"))?;
            headers.push((name.clone(), value.unwrap_or_default()));
        }
        Ok(Credentials { key: self.key.read()?, is_bearer: self.key.is_bearer, headers })
    }

    /// The model as the rules need to know it, to make a history fit for it.
    pub(crate) fn recipient(&self) -> Recipient {
        let mut images = self.facts.max_images_in_request();
        if images.is_none() && self.api == Api::Anthropic && !self.model.contains("claude") {
            images = Some(FEWEST_IMAGES);
        }
        Recipient {
            provider: self.provider.clone(),
            api: self.api.name().to_owned(),
            model: self.model.clone(),
            images,
            is_held_to_protocol: true,
        }
    }

    pub(crate) fn is_asked_to_think(&self) -> bool {
        self.thinking != Thinking::Off
    }

    /// The model's own word for the level of thinking, where it has one.
    pub(crate) fn own_word_for_level(&self) -> Option<&str> {
        self.facts.word_for(self.thinking)
    }

    /// The level of thinking as OpenAI's protocols spell it.
    pub(crate) fn openai_effort(&self) -> &str {
        let usual = if self.is_asked_to_think() { self.thinking.name() } else { "none" };
        self.own_word_for_level().unwrap_or(usual)
    }

    /// Whether its prices are known.
    pub fn has_price(&self) -> bool {
        self.facts.prices().is_some()
    }

    /// `None` if there is no price.
    pub(crate) fn cost_of(&self, tokens: BilledTokens) -> Option<RequestCost> {
        Some(self.facts.prices()?.cost_of(tokens))
    }

    /// US dollars for so many tokens, none of them cached.
    pub(crate) fn price_of(&self, input: u64, output: u64) -> Option<f64> {
        let cost = self.cost_of(BilledTokens { input, output, ..BilledTokens::default() })?;
        Some(cost.total).filter(|total| total.is_finite())
    }
}
