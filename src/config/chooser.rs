//! From what the user typed, such as `sonnet:high` or `groq/llama`, to a provider and a model.

use std::cmp::Reverse;

use super::Thinking;
use super::catalogue::{Catalogue, KnownModel};
use super::keys::Keyring;
use super::setting::SettingSource;
use crate::error::{ConfigError, Result};
use crate::session::limits::Api;

/// The start of a model's name, and the provider that alone makes such models.
const MAKERS: [(&str, &str); 6] = [
    ("claude-", "anthropic"),
    ("gpt-", "openai"),
    ("o3", "openai"),
    ("o4", "openai"),
    ("gemini-", "google"),
    ("grok-", "xai"),
];

/// Those who publish open models, whose ids on any server may start with the publisher's name.
const PUBLISHERS: [&str; 10] =
    ["openai", "google", "deepseek", "nvidia", "moonshotai", "minimax", "meta", "mistral", "xiaomi", "zai"];

fn maker_of(model: &str) -> Option<&'static str> {
    // OpenAI's open models are served by many.
    if model.starts_with("gpt-oss") {
        return None;
    }
    let (_, maker) = MAKERS.into_iter().find(|(start, _)| model.starts_with(start))?;
    Some(maker)
}

fn is_maker(provider: &str) -> bool {
    MAKERS.into_iter().any(|(_, maker)| maker == provider)
}

/// Whether `a/b` names the provider `a` even beside another URL. A server for open models has ids
/// such as `openai/gpt-oss-20b`, in which the first part is only the publisher.
pub(super) fn names_a_provider(catalogue: &Catalogue, typed: &str) -> bool {
    let typed = typed.to_lowercase();
    let Some((prefix, rest)) = typed.split_once('/') else { return false };
    let may_be_only_the_publisher = PUBLISHERS.contains(&prefix) && maker_of(rest) != Some(prefix);
    catalogue.spelling_of(prefix).is_some() && !may_be_only_the_publisher
}

/// Whether an id ends in a date, as `claude-sonnet-4-20250514` does.
fn is_dated(id: &str) -> bool {
    let end = id.rsplit('-').next().unwrap_or_default();
    end.len() == "YYYYMMDD".len() && end.parse::<u32>().is_ok()
}

/// A model's name, with its provider if that is known.
#[derive(Clone, Copy)]
pub(super) struct ModelName<'a> {
    pub provider: Option<&'a str>,
    pub id: &'a str,
}

/// What a typed name was taken to mean.
pub(super) struct ChosenModel<'a> {
    pub name: ModelName<'a>,
    /// The level that followed a `:`.
    pub thinking: Option<Thinking>,
}

/// A model in the catalogue that may be the one that is meant.
#[derive(Clone, Copy)]
struct ListedModel<'a> {
    provider: &'a str,
    id: &'a str,
    model: &'a KnownModel,
}

impl<'a> ListedModel<'a> {
    fn name(self) -> ModelName<'a> {
        ModelName { provider: Some(self.provider), id: self.id }
    }

    /// `part` must be in lower case.
    fn has_in_name(self, part: &str) -> bool {
        self.id.to_lowercase().contains(part) || self.model.facts.title().to_lowercase().contains(part)
    }
}

/// What speaks for one of several providers that have a model. The first field counts most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ProviderRank {
    has_key: bool,
    is_fallback: bool,
    is_maker: bool,
}

pub(super) struct ModelChooser<'a> {
    pub catalogue: &'a Catalogue,
    pub keyring: &'a Keyring<'a>,
    /// The URL is the user's own or the name is a stored one, so a hosted model with a like name is not what is meant.
    pub needs_exact_id: bool,
    /// Whether `a/b` may mean the model `b` of the provider `a`.
    pub takes_prefix: bool,
    /// For a model that is found nowhere: Pi's default provider, or the session's.
    pub fallback: Option<&'a str>,
}

impl<'a> ModelChooser<'a> {
    /// `typed` is `[provider/]id[:level]`, and `provider` is one that was named apart from it.
    pub fn choose(&self, provider: Option<&'a str>, typed: &'a str) -> Result<ChosenModel<'a>> {
        let (id, thinking) = self.split_off_level(typed);
        let provider = provider.map(|name| self.catalogue.spelling_of(name).unwrap_or(name));
        let asked = self.split_off_provider(ModelName { provider, id });
        let name = if self.needs_exact_id { self.find_exact(asked) } else { self.find_nearest(asked)? };
        Ok(ChosenModel { name, thinking })
    }

    fn split_off_level(&self, typed: &'a str) -> (&'a str, Option<Thinking>) {
        let Some((id, ending)) = typed.rsplit_once(':') else { return (typed, None) };
        let Ok(level) = ending.parse() else { return (typed, None) };
        // An id may itself hold `:`, so the whole text is tried first.
        if self.models_of(None).iter().any(|listed| listed.id == typed) {
            return (typed, None);
        }
        (id, Some(level))
    }

    /// Reads an id `a/b` as the model `b` of the provider `a`, unless the whole of it is more likely to be an id.
    fn split_off_provider(&self, asked: ModelName<'a>) -> ModelName<'a> {
        let Some((prefix, rest)) = asked.id.split_once('/') else { return asked };
        let Some(prefix) = self.catalogue.spelling_of(prefix) else { return asked };
        let prefix_is_provider = match asked.provider {
            Some(named) => named == prefix && !self.is_listed_with_key(asked),
            None => self.takes_prefix && (self.keyring.has_key(prefix) || !self.is_listed_with_key(asked)),
        };
        if prefix_is_provider { ModelName { provider: Some(prefix), id: rest } } else { asked }
    }

    /// Whether a provider for which there is a key lists exactly this id.
    fn is_listed_with_key(&self, name: ModelName) -> bool {
        let models = self.models_of(name.provider);
        models.iter().any(|listed| listed.id == name.id && self.keyring.has_key(listed.provider))
    }

    fn find_exact(&self, asked: ModelName<'a>) -> ModelName<'a> {
        let maker = maker_of(asked.id);
        for listed in self.with_same_id(asked) {
            let is_users_own = listed.model.source == SettingSource::ModelsFile;
            if asked.provider.is_some() || Some(listed.provider) == maker || is_users_own {
                return listed.name();
            }
        }
        ModelName { provider: asked.provider.or(maker), id: asked.id }
    }

    fn find_nearest(&self, asked: ModelName<'a>) -> Result<ModelName<'a>> {
        let maker = maker_of(asked.id);
        let mut found = self.with_same_id(asked);
        // With a key for the maker, a provider that has no key is never the better choice.
        if asked.provider.is_none() && maker.is_some_and(|maker| self.keyring.has_key(maker)) {
            found.retain(|listed| self.keyring.has_key(listed.provider));
        }
        if found.is_empty() {
            found = self.with_like_name(asked);
        }
        let Some(best_rank) = found.iter().map(|listed| self.rank(listed.provider, maker)).max() else {
            let provider = asked.provider.or(self.guess_provider(maker));
            return Ok(ModelName { provider, id: asked.id });
        };
        found.retain(|listed| self.rank(listed.provider, maker) == best_rank);
        let mut providers: Vec<String> = found.iter().map(|listed| listed.provider.to_owned()).collect();
        providers.sort_unstable();
        providers.dedup();
        if providers.len() > 1 {
            return Err(ConfigError::AmbiguousModel { model: asked.id.to_owned(), providers }.into());
        }
        Ok(found[0].name())
    }

    fn rank(&self, provider: &str, maker: Option<&str>) -> ProviderRank {
        ProviderRank {
            has_key: self.keyring.has_key(provider),
            is_fallback: Some(provider) == self.fallback,
            is_maker: Some(provider) == maker,
        }
    }

    /// The provider to ask for a model that none lists. One for which there is a key comes first.
    fn guess_provider(&self, maker: Option<&'a str>) -> Option<&'a str> {
        if maker.is_some_and(|maker| self.keyring.has_key(maker)) {
            return maker;
        }
        if let Some(fallback) = self.fallback {
            // One maker does not serve the models of another.
            let could_have_it = maker.is_none() || !is_maker(fallback);
            if could_have_it && self.keyring.has_key(fallback) {
                return Some(fallback);
            }
        }
        maker.or(self.fallback)
    }

    fn with_same_id(&self, asked: ModelName) -> Vec<ListedModel<'a>> {
        let mut found = self.models_of(asked.provider);
        found.retain(|listed| listed.id.eq_ignore_ascii_case(asked.id));
        found
    }

    /// The models whose id or title contains what was asked for, the best match first.
    fn with_like_name(&self, asked: ModelName) -> Vec<ListedModel<'a>> {
        let part = asked.id.to_lowercase();
        let mut found = self.models_of(asked.provider);
        found.retain(|listed| listed.has_in_name(&part));
        // As in Pi: an undated id before a dated one, then the newest.
        found.sort_by_key(|listed| (is_dated(listed.id), Reverse(listed.id)));
        if asked.provider.is_none() {
            found.retain(|listed| self.keyring.has_key(listed.provider) || Some(listed.provider) == self.fallback);
        }
        found
    }

    /// The models of one provider; or, with none named, all those whose protocol pisess speaks.
    fn models_of(&self, only: Option<&str>) -> Vec<ListedModel<'a>> {
        let mut found = Vec::new();
        for (name, provider) in self.catalogue.providers() {
            for (id, model) in &provider.models {
                let is_wanted = match only {
                    Some(only) => name == only,
                    None => model.facts.api_name().is_some_and(|api| api.parse::<Api>().is_ok()),
                };
                if is_wanted {
                    found.push(ListedModel { provider: name, id, model });
                }
            }
        }
        found
    }
}
