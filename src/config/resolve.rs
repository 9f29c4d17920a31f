//! Joins what the user asked for with what the catalogue knows, and so makes the model to ask.

use std::time::Duration;

use reqwest::Url;
use serde_json::Value;

use super::agent::AgentConfig;
use super::catalogue::{Catalogue, KnownModel};
use super::chooser::{ChosenModel, ModelChooser, ModelName, names_a_provider};
use super::facts::ModelFacts;
use super::files::read_json;
use super::keys::{ApiKey, Keyring};
use super::pi_settings::PiSettings;
use super::preferences::{Preferences, RecordedSettings, WantedModel, parse_api};
use super::secret::SecretValue;
use super::setting::{SettingSource, Sourced};
use super::target::ProxySettings;
use super::{Environment, Flags, Setting, Target, Thinking, base_url, routing};
use crate::error::{ConfigError, KeyError, Result};
use crate::session::limits::Api;
use crate::{RowId, Session, json};

/// The provider's name for a server that is none of those that Pi knows.
const CUSTOM_PROVIDER: &str = "custom";
const USUAL_PATIENCE: Duration = Duration::from_secs(300);

impl Environment {
    /// The model to ask. `recorded` is a session and the entry whose model is the last resort.
    pub fn target(&self, flags: &Flags, recorded: Option<(&Session, RowId)>) -> Result<Target> {
        let mut config = AgentConfig::load(self)?;
        let recorded = recorded.map(|(session, leaf)| RecordedSettings::at(session, leaf)).unwrap_or_default();
        let settings = PiSettings::load(self)?;
        let auth_file = read_json(&self.agent_folder().join("auth.json"))?;
        let catalogue = Catalogue::load(self)?;

        let model_names_provider = flags.model.as_deref().is_some_and(|model| names_a_provider(&catalogue, model));
        if flags.provider.is_some() || model_names_provider {
            config = None;
        }
        let resolver = TargetResolver {
            environment: self,
            preferences: Preferences { flags, config: config.as_ref(), settings: &settings, recorded: &recorded },
            catalogue: &catalogue,
            keyring: Keyring { environment: self, catalogue: &catalogue, auth_file: &auth_file },
        };
        resolver.resolve()
    }
}

/// The model that the user's words were taken to mean.
struct ModelLookup<'a> {
    wanted: WantedModel<'a>,
    chosen: ChosenModel<'a>,
    /// Whether the provider was settled before the model's name was looked at.
    was_provider_given: bool,
    known: KnownModel,
}

impl ModelLookup<'_> {
    fn provider(&self) -> &str {
        self.chosen.name.provider.unwrap_or(CUSTOM_PROVIDER)
    }

    /// The protocol that the model is known to speak, or else Chat Completions.
    fn own_api(&self) -> Result<Sourced<Api>> {
        let Some(name) = self.known.facts.api_name() else {
            return Ok(Sourced::new(Api::Chat, SettingSource::Default));
        };
        Ok(Sourced::new(parse_api(name, self.provider())?, self.known.url_source.clone()))
    }

    /// The URL at which the model is known to be.
    fn own_url(&self) -> Result<Sourced<Url>> {
        let url = base_url::parse(self.known.facts.base_url().unwrap_or_default(), &self.known.url_source)?;
        Ok(Sourced::new(url, self.known.url_source.clone()))
    }

    /// The model's provider, if `url` is on its host.
    fn owner_of(&self, url: &Url) -> Option<&str> {
        let own = self.own_url().ok()?;
        if own.value.origin() == url.origin() { self.chosen.name.provider } else { None }
    }

    /// Where the model's name comes from.
    fn source(&self) -> SettingSource {
        let WantedModel { name, source, .. } = &self.wanted;
        if name.to_lowercase().contains(&self.chosen.name.id.to_lowercase()) {
            return source.clone();
        }
        SettingSource::NearestTo { asked: name.to_string(), source: Box::new(source.clone()) }
    }
}

/// Where the settings of a [`Target`] come from.
struct TargetSources {
    model: SettingSource,
    url: SettingSource,
    api: SettingSource,
    thinking: SettingSource,
    price: SettingSource,
}

struct TargetResolver<'a> {
    environment: &'a Environment,
    preferences: Preferences<'a>,
    catalogue: &'a Catalogue,
    keyring: Keyring<'a>,
}

impl TargetResolver<'_> {
    fn resolve(&self) -> Result<Target> {
        let given_url = self.preferences.url()?;
        let given_api = self.preferences.api()?;
        let mut lookup = self.look_up_model(given_url.as_ref(), given_api.as_ref())?;
        let api = match given_api {
            Some(api) => api,
            None => lookup.own_api()?,
        };
        let routing = routing::request_fields(&lookup.known.facts, api.value)?;

        // The user's own server, on another protocol than the model's, has nothing in common with the model's provider.
        let mut provider = lookup.provider().to_owned();
        let is_own_api = lookup.known.facts.api_name() == Some(api.value.name());
        if given_url.is_some() && !is_own_api && !lookup.was_provider_given {
            provider = CUSTOM_PROVIDER.to_owned();
            lookup.known.facts.forget_compat();
        }
        let url = match given_url {
            Some(url) => Sourced::new(base_url::with_version(url.value, api.value), url.source),
            None => lookup.own_url()?,
        };
        let thinking = self.settle_thinking(lookup.chosen.thinking, &mut lookup.known.facts);
        let owner = lookup.owner_of(&url.value);
        let settings = self.preferences.settings;
        let mut target = Target {
            provider,
            model: lookup.chosen.name.id.to_owned(),
            api: api.value,
            thinking: thinking.value,
            settings: Vec::new(),
            is_users_loopback: is_users_loopback(&url),
            steered_by: self.steering_config(&url),
            patience: settings.idle_timeout.unwrap_or(USUAL_PATIENCE),
            reply_cap: self.preferences.flags.max_tokens,
            blocks_images: settings.blocks_images == Some(true),
            routing,
            proxy: ProxySettings::new(settings.proxy.clone(), self.environment),
            key: self.key_for(&url.value, owner),
            // Like its key, a provider's headers go only to its own host.
            headers: if owner.is_some() { self.headers_of(&lookup.known.facts) } else { Vec::new() },
            base_url: url.value,
            facts: lookup.known.facts.clone(),
        };
        let sources = TargetSources {
            model: lookup.source(),
            url: url.source,
            api: api.source,
            thinking: thinking.source,
            price: lookup.known.source,
        };
        target.settings = describe(&target, &sources);
        Ok(target)
    }

    fn look_up_model(&self, url: Option<&Sourced<Url>>, api: Option<&Sourced<Api>>) -> Result<ModelLookup<'_>> {
        let wanted = self.preferences.model()?;
        let given_provider = self.given_provider(url, &wanted);
        let chooser = ModelChooser {
            catalogue: self.catalogue,
            keyring: &self.keyring,
            needs_exact_id: url.is_some() || wanted.stored_provider.is_some(),
            takes_prefix: url.is_none() || (api.is_none() && names_a_provider(self.catalogue, wanted.name)),
            fallback: self.preferences.usual_provider(),
        };
        let chosen = chooser.choose(given_provider, wanted.name)?;
        let ModelName { provider, id } = chosen.name;
        let known = match provider.and_then(|name| self.catalogue.get(name)) {
            Some(provider) => provider.model(id).clone(),
            None => KnownModel::default(),
        };
        if url.is_none() && known.facts.base_url().is_none() {
            let model = wanted.name.to_owned();
            let error = match provider {
                Some(name) => ConfigError::UnknownProvider { model, provider: name.to_owned() },
                None => ConfigError::UnknownModel { model },
            };
            return Err(error.into());
        }
        Ok(ModelLookup { wanted, chosen, was_provider_given: given_provider.is_some(), known })
    }

    /// The provider that follows from anything but the model's name.
    fn given_provider<'s>(&'s self, url: Option<&Sourced<Url>>, wanted: &WantedModel<'s>) -> Option<&'s str> {
        let implied = match url {
            Some(url) => self.catalogue.provider_at(&url.value, wanted.name),
            None => self.provider_of_configured_type(),
        };
        self.preferences.flags.provider.as_deref().or(implied).or(wanted.stored_provider)
    }

    /// With no URL, a `type` in `agent.config` is the name of a provider.
    fn provider_of_configured_type(&self) -> Option<&str> {
        let name = self.preferences.configured_type()?.value;
        if self.catalogue.get(name).is_some() { Some(name) } else { None }
    }

    /// The level that was asked for, or the nearest that the model allows.
    fn settle_thinking(&self, after_model: Option<Thinking>, facts: &mut ModelFacts) -> Sourced<Thinking> {
        let given = self.preferences.given_thinking(after_model);
        if given.as_ref().is_some_and(|level| level.value != Thinking::Off) {
            facts.assume_reasoning();
        }
        let asked = given.unwrap_or_else(|| self.preferences.usual_thinking());
        let allowed = asked.value.nearest_first().find(|&level| facts.allows(level)).unwrap_or(Thinking::Off);
        if allowed == asked.value { asked } else { Sourced::new(allowed, SettingSource::ModelLimit) }
    }

    /// `owner` is the provider at `url`, if there is one.
    fn key_for(&self, url: &Url, owner: Option<&str>) -> ApiKey {
        match self.preferences.key_variable(url) {
            Some(variable) => self.keyring.named_key(&variable, url, owner),
            None => self.keyring.stored_key(url, owner),
        }
    }

    fn headers_of(&self, facts: &ModelFacts) -> Vec<(String, SecretValue)> {
        let mut headers = Vec::new();
        for (name, written) in facts.headers() {
            let value = match SecretValue::parse(written, &Value::Null, self.environment) {
                Ok(value) => value,
                Err(why) => SecretValue::Missing(KeyError::UnusableHeader { header: name.to_owned(), why }),
            };
            headers.push((name.to_owned(), value));
        }
        headers
    }

    /// The `agent.config` that the user did not name, if it has a say in where the session or a variable goes.
    fn steering_config(&self, url: &Sourced<Url>) -> Option<String> {
        if self.environment.config.is_some() {
            return None;
        }
        let config = self.preferences.config?;
        let chooses_host = self.preferences.config_chooses_host() && !is_users_loopback(url);
        if chooses_host || self.preferences.config_chooses_key(&url.value) { Some(config.file_name()) } else { None }
    }
}

fn is_users_loopback(url: &Sourced<Url>) -> bool {
    base_url::is_loopback(&url.value) && matches!(url.source, SettingSource::BaseUrlFlag | SettingSource::ModelsFile)
}

/// The settings to show to the user before anything is sent.
fn describe(target: &Target, sources: &TargetSources) -> Vec<Setting> {
    let mut settings = vec![
        Setting::new("model", target.name(), &sources.model),
        Setting::new("url", target.base_url.as_str().trim_end_matches('/'), &sources.url),
        Setting::new("protocol", target.api.name(), &sources.api),
        Setting::new("key", target.key_place(), &SettingSource::Unstated),
        Setting::new("thinking", describe_thinking(target), &sources.thinking),
        describe_price(target, &sources.price),
    ];
    if target.blocks_images {
        settings.push(Setting::new("images", "none is sent", &SettingSource::BlockImages));
    }
    if !target.routing.is_empty() {
        settings.push(Setting::new("routing", json::to_string(&target.routing), &SettingSource::ModelsFile));
    }
    settings
}

fn describe_thinking(target: &Target) -> String {
    let level = target.thinking.name();
    let has_budget = target.api == Api::Anthropic && target.is_asked_to_think() && !target.facts.thinks_adaptively();
    if has_budget { format!("{level}, but off within a tool loop that another model began") } else { level.to_owned() }
}

fn describe_price(target: &Target, source: &SettingSource) -> Setting {
    let Some(prices) = target.facts.prices() else {
        return Setting::new("price", "unknown", &SettingSource::Unstated);
    };
    let rates = prices.usual_rates();
    Setting::new("price", format!("${} in, ${} out, per million tokens", rates.input, rates.output), source)
}
