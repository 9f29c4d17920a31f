//! Settles each setting from the first place that has it: flags, `agent.config`, Pi's files, the session.

use std::path::Path;
use std::time::Duration;

use reqwest::Url;
use serde_json::{Map, Value};

use super::agent::{AgentConfig, ProviderSection};
use super::catalogue::{self, Catalogue, MODELS_FILE, Model, Provider, fields};
use super::choice::{Chooser, names_a_provider};
use super::keys::{KeySource, KeyState, expand};
use super::target::{Setting, TargetModel, ThinkingLevel, is_loopback, thinks_adaptively};
use super::{Environment, read_json};
use crate::error::{Error, Result, refuse};
use crate::json::{self, text};
use crate::session::limits::Api;

const SETTINGS_FILE: &str = "Pi's settings.json";
const CUSTOM: &str = "custom";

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
    pub thinking: Option<ThinkingLevel>,
    /// The most tokens in a reply.
    pub max_tokens: Option<u64>,
}

/// A value, and the name of the place that it comes from.
type Sourced<'a, T = &'a str> = Option<(T, &'a str)>;

fn from<'a>(value: Option<&'a str>, source: &'a str) -> Sourced<'a> {
    value.map(str::trim).filter(|value| !value.is_empty()).map(|value| (value, source))
}

struct Sources<'a> {
    environment: &'a Environment,
    flags: &'a Flags,
    config: &'a ProviderSection,
    config_name: &'a str,
    settings: Value,
    auth: Value,
    catalogue: Catalogue,
    /// The session's `provider`, `modelId` and `thinkingLevel`.
    recorded: Value,
}

impl Environment {
    /// The model to ask. `recorded` is a session and the entry whose model is the last resort.
    pub fn target(&self, flags: &Flags, recorded: Option<(&crate::Session, crate::RowId)>) -> Result<TargetModel> {
        let config = AgentConfig::load(self)?.unwrap_or_default();
        let config_name = config.name();
        let recorded = recorded.map_or(Value::Null, |(session, leaf)| {
            let settings = session.settings(Some(leaf));
            let level = settings.thinking_level;
            let mut model = settings.model.unwrap_or_default().into_json();
            model["thinkingLevel"] = level;
            model
        });
        let (settings, auth) = (self.pi_settings()?, read_json(&self.agent_folder().join("auth.json"))?);
        let (config, catalogue) = (&config.provider, catalogue::load(self)?);
        Sources { environment: self, flags, config, config_name: &config_name, settings, auth, catalogue, recorded }
            .settle()
    }

    /// The user's settings, with the project's choice of model and of images over them if Pi trusts the project.
    fn pi_settings(&self) -> Result<Value> {
        let mut settings = read_json(&self.agent_folder().join("settings.json"))?;
        let trust = read_json(&self.agent_folder().join("trust.json"))?;
        let decided = self.cwd.ancestors().find_map(|folder: &Path| trust[folder.to_str()?].as_bool());
        if decided.unwrap_or(settings["defaultProjectTrust"] == "always") {
            let project = read_json(&self.cwd.join(".pi/settings.json"))?;
            for key in ["defaultProvider", "defaultModel"].into_iter().filter(|&key| project[key].is_string()) {
                json::merge(&mut settings, serde_json::json!({ key: project[key] }));
            }
            let blocks_images = &project["images"]["blockImages"];
            if !blocks_images.is_null() {
                json::merge(&mut settings, serde_json::json!({ "images": { "blockImages": blocks_images } }));
            }
        }
        Ok(settings)
    }
}

impl Sources<'_> {
    fn stored_key(&self, name: &str) -> Option<KeySource> {
        Some(KeySource::of_provider(self.environment, name, self.catalogue.get(name)?, &self.auth[name]))
    }

    /// Whether the flags name a provider, which puts the one in `agent.config` aside as a whole.
    fn overrides_config(&self) -> bool {
        let names_one = |model: &str| names_a_provider(&self.catalogue, model);
        self.flags.provider.is_some() || self.flags.model.as_deref().is_some_and(names_one)
    }

    fn configured<'s>(&'s self, value: &'s Option<String>) -> Sourced<'s> {
        from(value.as_deref().filter(|_| !self.overrides_config()), self.config_name)
    }

    /// The model as it was typed or stored, and the provider that is stored beside it.
    fn wanted(&self) -> Result<(&str, &str, Option<&str>)> {
        let flag = self.flags.provider.as_deref();
        let named = from(self.flags.model.as_deref(), "--model").or(self.configured(&self.config.model_id));
        let stored = [
            (&self.settings["defaultModel"], SETTINGS_FILE, self.settings["defaultProvider"].as_str()),
            (&self.recorded["modelId"], "the session", self.recorded["provider"].as_str()),
        ];
        let fits = |provider: Option<&str>| flag.is_none() || flag == provider;
        let stored = stored.into_iter().find(|&(model, _, provider)| !text(model).is_empty() && fits(provider));
        match (named, stored) {
            (Some((model, source)), _) => Ok((model, source, None)),
            (None, Some((model, source, provider))) => Ok((text(model), source, provider)),
            (None, None) => refuse!("no model is set; name one with --model"),
        }
    }

    fn settle(&self) -> Result<TargetModel> {
        let flags = self.flags;
        let url = from(flags.base_url.as_deref(), "--base-url").or(self.configured(&self.config.base_url));
        let url = url.map(|(url, source)| parse_url(url, source).map(|url| (url, source))).transpose()?;
        let configured_api = self
            .configured(&self.config.protocol)
            .map(|(name, source)| parse_api(name, source).map(|api| (api, source)));
        let api = flags.api.map(|api| Ok((api, "--api"))).or(configured_api).transpose()?;

        let (typed, model_source, stored_provider) = self.wanted()?;
        let at_url = url.as_ref().and_then(|(url, _)| self.provider_at(url, typed));
        // With no URL, a type in `agent.config` is the name of a provider.
        let of_type = self
            .configured(&self.config.protocol)
            .map(|(name, _)| name)
            .filter(|name| url.is_none() && self.catalogue.contains_key(*name));
        let named = flags.provider.as_deref().or(at_url).or(of_type).or(stored_provider);
        let chooser = Chooser {
            catalogue: &self.catalogue,
            has_key: &|name| self.stored_key(name).is_some_and(|key| key.is_found()),
            is_elsewhere: url.is_some() || stored_provider.is_some(),
            takes_prefix: url.is_none() || (api.is_none() && names_a_provider(&self.catalogue, typed)),
            fallback: self.settings["defaultProvider"].as_str().or(self.recorded["provider"].as_str()),
        };
        let choice = chooser.choose(named, typed)?;
        let known = choice.provider.as_deref().and_then(|name| self.catalogue.get(name));
        let mut model =
            known.map(|known| known.models.get(&choice.model).unwrap_or(&known.unlisted).clone()).unwrap_or_default();
        let mut provider = choice.provider.clone().unwrap_or(CUSTOM.to_owned());
        if url.is_none() && model.facts["baseUrl"].is_null() {
            let which = choice.provider.map_or("no provider is known to have that model".into(), |name| {
                format!("no provider `{name}` is known")
            });
            refuse!("cannot ask `{typed}`: {which}; give --provider, or --base-url and --api");
        }

        let (api, api_source) = match (api, model.facts["api"].as_str()) {
            (Some(named), _) => named,
            (None, Some(own)) => (parse_api(own, &provider)?, model.url_source),
            (None, None) => (Api::Chat, "the default"),
        };
        let routing = routing_of(&model, api)?;
        if model.facts["api"] != api.name() && url.is_some() && named.is_none() {
            provider = CUSTOM.to_owned();
            json::remove(&mut model.facts, "compat");
        }
        let own_url = model.facts["baseUrl"].as_str().map(|url| parse_url(url, model.url_source));
        let (base_url, url_source) = match (url, &own_url) {
            (Some((url, source)), _) => (with_version(url, api), source),
            (None, _) => (parse_url(text(&model.facts["baseUrl"]), model.url_source)?, model.url_source),
        };
        let is_own_host = own_url.is_some_and(|own| own.is_ok_and(|own| own.origin() == base_url.origin()));
        let key = self.key_for(&base_url, choice.provider.as_deref().filter(|_| is_own_host));
        let headers = fields(&model.facts["headers"]).filter(|(_, value)| is_own_host && value.is_string()).map(
            |(name, value)| {
                let lacking =
                    |why| KeyState::Missing(format!("the header {name} in {MODELS_FILE} cannot be used: {why}"));
                (name.clone(), expand(self.environment, text(value), &Value::Null).unwrap_or_else(lacking))
            },
        );
        let headers = headers.collect();
        let (thinking, thinking_source) = self.thinking(choice.thinking, &mut model);

        let setting =
            |name, value: &str, source: &str| Setting { name, value: value.to_owned(), source: source.to_owned() };
        let (input, output) = (model.facts["cost"]["input"].as_f64(), model.facts["cost"]["output"].as_f64());
        let price = input.zip(output).map(|(input, output)| format!("${input} in, ${output} out, per million tokens"));
        let is_as_typed = typed.to_lowercase().contains(&choice.model.to_lowercase());
        let model_source =
            if is_as_typed { model_source.to_owned() } else { format!("the nearest to `{typed}` from {model_source}") };
        let has_budget = api == Api::Anthropic && thinking != ThinkingLevel::Off && !thinks_adaptively(&model.facts);
        let caveat = if has_budget { ", but off within a tool loop that another model began" } else { "" };
        let mut settings = vec![
            setting("model", &format!("{provider}/{}", choice.model), &model_source),
            setting("url", base_url.as_str().trim_end_matches('/'), url_source),
            setting("protocol", api.name(), api_source),
            setting("key", &key.name, ""),
            setting("thinking", &format!("{}{caveat}", thinking.name()), thinking_source),
            price.map_or(setting("price", "unknown", ""), |price| setting("price", &price, model.source)),
        ];
        let blocks_images = json::is_truthy(&self.settings["images"]["blockImages"]);
        if blocks_images {
            settings.push(setting("images", "none is sent", "images.blockImages in Pi's settings.json"));
        }
        if !routing.is_empty() {
            settings.push(setting("routing", &json::to_string(&routing), MODELS_FILE));
        }
        let is_users_loopback = is_loopback(&base_url) && ["--base-url", MODELS_FILE].contains(&url_source);
        let idle = self.settings["httpIdleTimeoutMs"].as_u64().filter(|&millis| millis > 0).unwrap_or(300_000);
        Ok(TargetModel {
            is_users_loopback,
            steered_by: self.steering_config(&base_url, is_users_loopback),
            patience: Duration::from_millis(idle),
            proxy: self.settings["httpProxy"].as_str().filter(|proxy| !proxy.is_empty()).map(str::to_owned),
            blocks_images,
            routing,
            reply_cap: flags.max_tokens,
            model: choice.model,
            facts: model.facts,
            provider,
            api,
            thinking,
            settings,
            base_url,
            key,
            headers,
        })
    }

    /// The `agent.config` that the user did not name, if it has a say in where the session or a variable goes.
    fn steering_config(&self, url: &Url, is_users_loopback: bool) -> Option<String> {
        if self.environment.config.is_some() {
            return None;
        }
        let (flags, config) = (self.flags, self.config);
        let names_variable = flags.api_key_env.is_none() && self.configured_variable(url).is_some();
        // With no URL, the protocol and the model choose the provider, and so the host.
        let names_host = self.configured(&config.base_url).is_some()
            || self.configured(&config.protocol).is_some()
            || (flags.model.is_none() && self.configured(&config.model_id).is_some());
        let chooses_host = names_host && flags.base_url.is_none() && !is_users_loopback;
        (names_variable || chooses_host).then(|| self.config_name.to_owned())
    }

    /// The key variable of `agent.config`, unless that file means it for another host than `url`.
    fn configured_variable(&self, url: &Url) -> Sourced<'_> {
        if let Some((own, _)) = self.configured(&self.config.base_url)
            && !Url::parse(own).is_ok_and(|own| own.origin() == url.origin())
        {
            return None;
        }
        self.configured(&self.config.api_key_env)
    }

    /// Of the providers on the URL's host, the one with its path, or else with the model.
    fn provider_at(&self, url: &Url, model: &str) -> Option<&str> {
        let fit = |provider: &Provider| {
            let own = Url::parse(text(&provider.unlisted.facts["baseUrl"]))
                .ok()
                .filter(|own| own.origin() == url.origin())?;
            let shared =
                own.path().split('/').zip(url.path().split('/')).take_while(|(a, b)| a == b && *a != "v1").count();
            Some((shared, provider.models.contains_key(model)))
        };
        let fits = self.catalogue.iter().rev().filter_map(|(name, provider)| Some((fit(provider)?, name.as_str())));
        fits.max_by_key(|&(fit, _)| fit).map(|(_, name)| name)
    }

    /// A key goes only to the host that it is stored beside. `owner` is the provider at `url`, if there is one.
    fn key_for(&self, url: &Url, owner: Option<&str>) -> KeySource {
        let named = from(self.flags.api_key_env.as_deref(), "--api-key-env").or(self.configured_variable(url));
        if let Some((variable, source)) = named {
            let is_anothers = |(name, provider): &(&String, &Provider)| {
                Some(name.as_str()) != owner && provider.key_variables.iter().any(|own| own == variable)
            };
            let usual_owner = self.catalogue.iter().find(is_anothers).filter(|_| source == self.config_name);
            let caution = usual_owner
                .map(|(name, _)| format!("{source} sends your key for {name}, ${variable}, to {}", url.authority()));
            return KeySource { caution, ..KeySource::named(self.environment, variable, source) };
        }
        match owner.and_then(|name| self.stored_key(name)) {
            Some(key) if key.name != KeySource::NONE || !is_loopback(url) => key,
            _ if is_loopback(url) => KeySource::new("none is sent", KeyState::Unneeded),
            _ => KeySource::new(
                KeySource::NONE,
                KeyState::Missing(format!(
                    "there is no key for {}, and one that is stored for another host is never sent there; \
                     name its variable with --api-key-env",
                    url.authority()
                )),
            ),
        }
    }

    fn thinking(&self, in_model_name: Option<ThinkingLevel>, model: &mut Model) -> (ThinkingLevel, &'static str) {
        let asked =
            self.flags.thinking.map(|level| (level, "--thinking")).or(in_model_name.map(|level| (level, "--model")));
        if model.facts["reasoning"].is_null() && asked.is_some_and(|(level, _)| level != ThinkingLevel::Off) {
            model.facts["reasoning"] = true.into();
        }
        let recorded = text(&self.recorded["thinkingLevel"]).parse().ok().map(|level| (level, "the session"));
        let (level, source) = asked.or(recorded).unwrap_or((ThinkingLevel::Off, "the default"));
        let allowed = level.allowed_by(&model.facts);
        (allowed, if allowed == level { source } else { "what the model allows" })
    }
}

/// The fields of a request that tell a gateway which hosts may see it. They must never be dropped.
fn routing_of(model: &Model, api: Api) -> Result<Map<String, Value>> {
    let compat = &model.facts["compat"];
    let mut routing = Map::new();
    let mut setting = "openRouterRouting";
    if fields(&compat[setting]).next().is_some() {
        routing.insert("provider".into(), compat[setting].clone());
    }
    let mut gateway = Map::new();
    for key in ["only", "order"] {
        let hosts = &compat["vercelGatewayRouting"][key];
        if json::is_truthy(hosts) {
            gateway.insert(key.into(), hosts.clone());
        }
    }
    if !gateway.is_empty() {
        setting = "vercelGatewayRouting";
        routing.insert("providerOptions".into(), serde_json::json!({ "gateway": gateway }));
    }
    if !routing.is_empty() && api != Api::Chat {
        refuse!(
            "this model has `{setting}` in {MODELS_FILE}, which can be sent only on openai-completions, not on {}; \
             set the model's `api` and `baseUrl` there to the gateway's Chat Completions endpoint",
            api.name()
        );
    }
    Ok(routing)
}

fn parse_api(name: &str, source: &str) -> Result<Api> {
    name.parse().map_err(|why| Error::Refused(format!("{source}: {why}")))
}

/// The URL is never quoted, since a pasted one may hold a key.
fn parse_url(url: &str, source: &str) -> Result<Url> {
    match Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme())) {
        None => refuse!("the base URL from {source} is not a URL that starts with http:// or https://"),
        Some(url) if url.query().is_some() || url.fragment().is_some() => {
            refuse!("the base URL from {source} has a query string; leave out the `?` or `#` and all that follows")
        }
        Some(url) if !url.username().is_empty() || url.password().is_some() => {
            refuse!("the base URL from {source} has a user name or password in it; give the key with --api-key-env")
        }
        Some(url) => Ok(url),
    }
}

/// A typed URL as Pi would store it: with a version segment, except for Anthropic's protocol, which adds its own.
fn with_version(mut url: Url, api: Api) -> Url {
    let path = url.path().trim_end_matches('/');
    let path =
        ["/chat/completions", "/messages", "/responses"].iter().find_map(|end| path.strip_suffix(end)).unwrap_or(path);
    let is_version =
        |segment: &str| segment.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let path = match api {
        Api::Anthropic => path.trim_end_matches("/v1").to_owned(),
        _ if path.split('/').any(is_version) => path.replace("/v1/v1", "/v1"),
        Api::Google => format!("{path}/v1beta"),
        _ => format!("{path}/v1"),
    };
    url.set_path(&path);
    url
}
