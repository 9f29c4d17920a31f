//! What the user asked for. Each preference comes from the first place that has it: the flags, `agent.config`, Pi's
//! settings, the session.

use reqwest::Url;

use super::agent::{AgentConfig, ProviderSection};
use super::pi_settings::PiSettings;
use super::setting::{SettingSource, Sourced};
use super::{Thinking, base_url};
use crate::error::{ConfigError, Result};
use crate::session::limits::Api;
use crate::{RowId, Session, json};

/// What the user asked for. Whatever is `None` is looked up.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    /// A provider's name in Pi.
    pub provider: Option<String>,
    /// `[provider/]id[:level]`.
    pub model: Option<String>,
    /// The protocol.
    pub api: Option<Api>,
    /// With or without its version segment.
    pub base_url: Option<String>,
    /// The variable that holds the key.
    pub api_key_env: Option<String>,
    /// The thinking level.
    pub thinking: Option<Thinking>,
    /// The most tokens in a reply.
    pub max_tokens: Option<u64>,
}

/// What a session was set to at one of its entries.
#[derive(Default)]
pub(super) struct RecordedSettings {
    provider: Option<String>,
    model: String,
    thinking: Option<Thinking>,
}

impl RecordedSettings {
    pub fn at(session: &Session, leaf: RowId) -> RecordedSettings {
        let settings = session.settings(Some(leaf));
        let model = settings.model.unwrap_or_default();
        RecordedSettings {
            provider: model.stated_provider().map(str::to_owned),
            model: model.id().to_owned(),
            thinking: json::text(&settings.thinking_level).parse().ok(),
        }
    }
}

/// The name of the model to ask, before it is looked up.
pub(super) struct WantedModel<'a> {
    pub name: &'a str,
    pub source: SettingSource,
    /// The provider that is stored beside the name, in Pi's settings or in the session.
    pub stored_provider: Option<&'a str>,
}

pub(super) struct Preferences<'a> {
    pub flags: &'a Flags,
    /// `None` also if the flags name a provider, which puts the one in `agent.config` aside as a whole.
    pub config: Option<&'a AgentConfig>,
    pub settings: &'a PiSettings,
    pub recorded: &'a RecordedSettings,
}

/// A setting that is blank counts as unset.
fn unless_blank(value: Option<&str>, source: SettingSource) -> Option<Sourced<&str>> {
    let value = value?.trim();
    if value.is_empty() { None } else { Some(Sourced::new(value, source)) }
}

/// What `agent.config` says.
impl<'a> Preferences<'a> {
    fn configured(&self, setting: fn(&ProviderSection) -> &Option<String>) -> Option<Sourced<&'a str>> {
        let config = self.config?;
        unless_blank(setting(&config.provider).as_deref(), SettingSource::AgentConfig(config.file_name()))
    }

    fn configured_url(&self) -> Option<Sourced<&'a str>> {
        self.configured(|provider| &provider.base_url)
    }

    fn configured_model(&self) -> Option<Sourced<&'a str>> {
        self.configured(|provider| &provider.model_id)
    }

    /// The `type`, which names a protocol, and may also be the name of a provider.
    pub fn configured_type(&self) -> Option<Sourced<&'a str>> {
        self.configured(|provider| &provider.protocol)
    }

    /// The key's variable, unless the file means it for another host than `url`.
    fn configured_variable(&self, url: &Url) -> Option<Sourced<&'a str>> {
        if let Some(own) = self.configured_url() {
            let is_same_host = Url::parse(own.value).is_ok_and(|own| own.origin() == url.origin());
            if !is_same_host {
                return None;
            }
        }
        self.configured(|provider| &provider.api_key_env)
    }

    /// Whether the file has a say in which variable is sent to `url` as the key.
    pub fn config_chooses_key(&self, url: &Url) -> bool {
        self.flags.api_key_env.is_none() && self.configured_variable(url).is_some()
    }

    /// Whether the file has a say in where the session goes.
    pub fn config_chooses_host(&self) -> bool {
        if self.flags.base_url.is_some() {
            return false;
        }
        // With no URL, the protocol and the model choose the provider, and so the host.
        let chooses_model = self.flags.model.is_none() && self.configured_model().is_some();
        self.configured_url().is_some() || self.configured_type().is_some() || chooses_model
    }
}

/// What all the places say together.
impl<'a> Preferences<'a> {
    pub fn url(&self) -> Result<Option<Sourced<Url>>> {
        let flag = unless_blank(self.flags.base_url.as_deref(), SettingSource::BaseUrlFlag);
        let Some(written) = flag.or(self.configured_url()) else { return Ok(None) };
        let url = base_url::parse(written.value, &written.source)?;
        Ok(Some(Sourced::new(url, written.source)))
    }

    pub fn api(&self) -> Result<Option<Sourced<Api>>> {
        if let Some(api) = self.flags.api {
            return Ok(Some(Sourced::new(api, SettingSource::ApiFlag)));
        }
        let Some(written) = self.configured_type() else { return Ok(None) };
        let api = parse_api(written.value, &written.source.to_string())?;
        Ok(Some(Sourced::new(api, written.source)))
    }

    pub fn model(&self) -> Result<WantedModel<'a>> {
        let flag = unless_blank(self.flags.model.as_deref(), SettingSource::ModelFlag);
        if let Some(named) = flag.or(self.configured_model()) {
            return Ok(WantedModel { name: named.value, source: named.source, stored_provider: None });
        }
        let pis_default = WantedModel {
            name: self.settings.default_model.as_deref().unwrap_or_default(),
            source: SettingSource::PiSettings,
            stored_provider: self.settings.default_provider.as_deref(),
        };
        let recorded = WantedModel {
            name: &self.recorded.model,
            source: SettingSource::Session,
            stored_provider: self.recorded.provider.as_deref(),
        };
        let named_provider = self.flags.provider.as_deref();
        for stored in [pis_default, recorded] {
            let fits_provider = named_provider.is_none() || named_provider == stored.stored_provider;
            if !stored.name.is_empty() && fits_provider {
                return Ok(stored);
            }
        }
        Err(ConfigError::NoModel.into())
    }

    /// The provider that the user usually asks.
    pub fn usual_provider(&self) -> Option<&'a str> {
        self.settings.default_provider.as_deref().or(self.recorded.provider.as_deref())
    }

    /// The variable that holds the key for `url`.
    pub fn key_variable(&self, url: &Url) -> Option<Sourced<&'a str>> {
        let flag = unless_blank(self.flags.api_key_env.as_deref(), SettingSource::ApiKeyEnvFlag);
        flag.or(self.configured_variable(url))
    }

    /// The level that the user gave for this run, by itself or after the model's name.
    pub fn given_thinking(&self, after_model: Option<Thinking>) -> Option<Sourced<Thinking>> {
        match self.flags.thinking {
            Some(level) => Some(Sourced::new(level, SettingSource::ThinkingFlag)),
            None => after_model.map(|level| Sourced::new(level, SettingSource::ModelFlag)),
        }
    }

    /// The level to ask for if the user gave none.
    pub fn usual_thinking(&self) -> Sourced<Thinking> {
        match self.recorded.thinking {
            Some(level) => Sourced::new(level, SettingSource::Session),
            None => Sourced::new(Thinking::Off, SettingSource::Default),
        }
    }
}

pub(super) fn parse_api(name: &str, named_by: &str) -> Result<Api> {
    name.parse().map_err(|why| ConfigError::UnknownProtocol { named_by: named_by.to_owned(), why }.into())
}
