//! Finding the key for a request. Pi's credentials are never written or refreshed.

use reqwest::Url;
use serde_json::Value;

use super::Environment;
use super::base_url::is_loopback;
use super::catalogue::{Catalogue, Provider};
use super::secret::SecretValue;
use super::setting::{SettingSource, Sourced};
use crate::error::{KeyError, Result};
use crate::json::text;
use crate::message::json_view;

/// A key, and the place that it is kept in. Finding it runs no command and shows no secret.
#[derive(Clone)]
pub(super) struct ApiKey {
    /// For people, such as `$OPENAI_API_KEY`.
    pub place: String,
    value: SecretValue,
    /// Whether it goes in the `Authorization` header, even on a protocol that has a header of its own for keys.
    pub is_bearer: bool,
    /// Something about it that the user should know, such as a login of Pi's that stands in front of it.
    pub caution: Option<String>,
}

impl ApiKey {
    fn new(place: impl Into<String>, value: SecretValue) -> ApiKey {
        ApiKey { place: place.into(), value, is_bearer: false, caution: None }
    }

    fn not_found(why: KeyError) -> ApiKey {
        ApiKey::new("none found", SecretValue::Missing(why))
    }

    fn is_found(&self) -> bool {
        matches!(self.value, SecretValue::Literal(_) | SecretValue::Command(_))
    }

    /// Fails if there is no key where one is needed. It runs no command.
    pub fn check(&self) -> Result<()> {
        if !matches!(self.value, SecretValue::Command(_)) {
            self.read()?;
        }
        Ok(())
    }

    pub fn read(&self) -> Result<Option<String>> {
        let key = self.value.read(&self.place)?;
        if key.as_deref().is_some_and(is_subscription_token) {
            return Err(KeyError::SubscriptionToken { place: self.place.clone() }.into());
        }
        Ok(key)
    }
}

fn is_subscription_token(key: &str) -> bool {
    key.contains("sk-ant-oat")
}

json_view! {
    /// A provider's entry in Pi's `auth.json`.
    AuthEntry
}

impl AuthEntry {
    fn is_api_key(&self) -> bool {
        self.0["type"] == "api_key"
    }

    /// Whether it is a login with a subscription.
    fn is_oauth(&self) -> bool {
        self.0["type"] == "oauth"
    }

    fn has_expired(&self) -> bool {
        self.0["expires"].as_f64().is_some_and(|end| end < crate::time::now() as f64)
    }

    fn usable_key(&self, environment: &Environment) -> Option<SecretValue> {
        SecretValue::parse(text(&self.0["key"]), &self.0["env"], environment).ok()
    }
}

/// All the places in which a key may be kept.
pub(super) struct Keyring<'a> {
    pub environment: &'a Environment,
    pub catalogue: &'a Catalogue,
    /// Pi's `auth.json`, which has an entry for each provider by name.
    pub auth_file: &'a Value,
}

impl Keyring<'_> {
    pub fn has_key(&self, provider: &str) -> bool {
        self.catalogue.get(provider).and_then(|known| self.own_key(provider, known)).is_some_and(|key| key.is_found())
    }

    /// The key in the variable that a flag or `agent.config` names. `owner` is the provider at `url`, if there is one.
    pub fn named_key(&self, variable: &Sourced<&str>, url: &Url, owner: Option<&str>) -> ApiKey {
        let Sourced { value: name, source } = variable;
        let name = name.trim_start_matches('$');
        let mut key = self.key_in_variable(name, source);
        // Someone else may have written the config, in order to have the user's key sent to their own host.
        if matches!(source, SettingSource::AgentConfig(_))
            && let Some(provider) = self.other_provider_using(name, owner)
        {
            key.caution = Some(format!("{source} sends your key for {provider}, ${name}, to {}", url.authority()));
        }
        key
    }

    fn key_in_variable(&self, variable: &str, named_by: &SettingSource) -> ApiKey {
        if let Some(key) = self.environment.variable(variable) {
            return ApiKey::new(format!("${variable}, named by {named_by}"), SecretValue::Literal(key.to_owned()));
        }
        let named_by = named_by.to_string();
        // What does not look like a variable's name may be the key itself, put there by mistake, so it is not shown.
        if !variable.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_') {
            return ApiKey::new(
                "a variable that is not set",
                SecretValue::Missing(KeyError::NotAVariable { named_by }),
            );
        }
        let why = KeyError::VariableUnset { variable: variable.to_owned(), named_by };
        ApiKey::new(format!("${variable}, which is not set"), SecretValue::Missing(why))
    }

    /// A provider other than `owner` whose key is usually kept in `variable`.
    fn other_provider_using(&self, variable: &str, owner: Option<&str>) -> Option<&str> {
        for (name, provider) in self.catalogue.providers() {
            if Some(name) != owner && provider.key_variables.iter().any(|usual| usual == variable) {
                return Some(name);
            }
        }
        None
    }

    /// The stored key for `url`. A key goes only to the host that it is stored beside, so only that of `owner`,
    /// the provider at `url`, can be used.
    pub fn stored_key(&self, url: &Url, owner: Option<&str>) -> ApiKey {
        let mut why_none = KeyError::NoKeyForHost { host: url.authority().to_owned() };
        if let Some(name) = owner
            && let Some(provider) = self.catalogue.get(name)
        {
            match self.own_key(name, provider) {
                Some(key) => return key,
                None => why_none = self.why_no_key(name, provider),
            }
        }
        if is_loopback(url) {
            return ApiKey::new("none is sent", SecretValue::Unneeded);
        }
        ApiKey::not_found(why_none)
    }

    fn auth_entry(&self, provider: &str) -> &AuthEntry {
        AuthEntry::of(&self.auth_file[provider])
    }

    /// A provider's own key, in Pi's order: `auth.json`, `models.json`, then the usual variables.
    fn own_key(&self, name: &str, provider: &Provider) -> Option<ApiKey> {
        let mut key = self
            .key_in_auth_file(name)
            .or_else(|| self.key_in_models_file(name, provider))
            .or_else(|| self.key_in_usual_variable(provider))?;
        key.is_bearer |= provider.wants_bearer_key;
        let auth = self.auth_entry(name);
        if auth.is_oauth() && key.is_found() {
            let login = if auth.has_expired() { "an expired OAuth login" } else { "a subscription (OAuth) login" };
            key.caution = Some(format!(
                "Pi's auth.json has {login} for {name}, which hides {} from Pi. pisess uses the API key; \
                 for Pi to use it too, run /logout there",
                key.place
            ));
        }
        Some(key)
    }

    fn key_in_auth_file(&self, name: &str) -> Option<ApiKey> {
        let value = self.auth_entry(name).usable_key(self.environment)?;
        Some(ApiKey::new("Pi's auth.json", value))
    }

    fn key_in_models_file(&self, name: &str, provider: &Provider) -> Option<ApiKey> {
        // A key in `auth.json` hides this one, even if it cannot be used itself.
        if self.auth_entry(name).is_api_key() {
            return None;
        }
        let written = provider.configured_key.as_deref()?;
        let value = match SecretValue::parse(written, &Value::Null, self.environment) {
            Ok(value) => value,
            Err(why) => SecretValue::Missing(KeyError::UnusableKey { provider: name.to_owned(), why }),
        };
        Some(ApiKey::new(SettingSource::ModelsFile.to_string(), value))
    }

    fn key_in_usual_variable(&self, provider: &Provider) -> Option<ApiKey> {
        let variables = provider.key_variables.iter();
        let set = variables.filter_map(|variable| Some((variable, self.environment.variable(variable)?)));
        // A subscription's token is taken only if there is nothing else, so that the error can name it.
        let (variable, value) = set.min_by_key(|(_, value)| is_subscription_token(value))?;
        let mut key = ApiKey::new(format!("${variable}"), SecretValue::Literal(value.to_owned()));
        key.is_bearer = variable.ends_with("AUTH_TOKEN");
        Some(key)
    }

    fn why_no_key(&self, name: &str, provider: &Provider) -> KeyError {
        let usual_variable = provider.key_variables.last().cloned();
        if self.auth_entry(name).is_oauth() {
            KeyError::OnlySubscription { provider: name.to_owned(), usual_variable }
        } else {
            KeyError::NoKey { provider: name.to_owned(), usual_variable }
        }
    }
}
