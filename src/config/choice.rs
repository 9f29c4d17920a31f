//! From what the user typed, such as `sonnet:high` or `groq/llama`, to a provider and a model.

use super::ThinkingLevel;
use super::catalogue::{Catalogue, MODELS_FILE, Provider};
use crate::error::{Result, refuse};
use crate::json::text;
use crate::session::limits::Api;

pub(super) struct Choice {
    pub provider: Option<String>,
    pub model: String,
    pub thinking: Option<ThinkingLevel>,
}

pub(super) struct Chooser<'a> {
    pub catalogue: &'a Catalogue,
    pub has_key: &'a dyn Fn(&str) -> bool,
    /// The URL is the user's own, so a hosted model with a like name is not what is meant.
    pub is_elsewhere: bool,
    /// Whether `a/b` may mean the model `b` of the provider `a`.
    pub takes_prefix: bool,
    /// For a model that is found nowhere: Pi's default provider, or the session's.
    pub fallback: Option<&'a str>,
}

/// The start of a model's name, and the provider that alone makes such models.
const MAKERS: [(&str, &str); 6] = [
    ("claude-", "anthropic"),
    ("gpt-", "openai"),
    ("o3", "openai"),
    ("o4", "openai"),
    ("gemini-", "google"),
    ("grok-", "xai"),
];

fn maker_of(model: &str) -> Option<&'static str> {
    MAKERS
        .into_iter()
        .find(|(start, _)| model.starts_with(start) && !model.starts_with("gpt-oss"))
        .map(|(_, maker)| maker)
}

/// Whether `a/b` names the provider `a` even beside another URL. A server for open models has ids
/// such as `openai/gpt-oss-20b`, in which the first part is only the publisher.
pub(super) fn names_a_provider(catalogue: &Catalogue, typed: &str) -> bool {
    let publishers =
        ["openai", "google", "deepseek", "nvidia", "moonshotai", "minimax", "meta", "mistral", "xiaomi", "zai"];
    typed.to_lowercase().split_once('/').is_some_and(|(prefix, rest)| {
        catalogue.keys().any(|name| name.eq_ignore_ascii_case(prefix))
            && (!publishers.contains(&prefix) || maker_of(rest) == Some(prefix))
    })
}

impl Chooser<'_> {
    pub fn choose(&self, provider: Option<&str>, typed: &str) -> Result<Choice> {
        // An id may itself hold `:`, so the whole text is tried first.
        let (name, thinking) = match typed.rsplit_once(':').and_then(|(name, level)| Some((name, level.parse().ok()?)))
        {
            Some((name, level)) if self.listed(None, |id, _| id == typed).is_empty() => (name, Some(level)),
            _ => (typed, None),
        };
        let known =
            |name: &str| self.catalogue.keys().find(|known| known.eq_ignore_ascii_case(name)).map(String::as_str);
        let prefixed = name.split_once('/').and_then(|(prefix, rest)| Some((known(prefix)?, rest)));
        let is_whole_id = |provider: Option<&str>| {
            self.listed(provider, |id, _| id == name).iter().any(|(provider, _)| (self.has_key)(provider))
        };
        let provider = provider.map(|name| known(name).unwrap_or(name));
        let (provider, name) = match (provider, prefixed) {
            (Some(named), Some((prefix, rest))) if named == prefix && !is_whole_id(provider) => (provider, rest),
            (None, Some((prefix, rest))) if self.takes_prefix && ((self.has_key)(prefix) || !is_whole_id(None)) => {
                (Some(prefix), rest)
            }
            _ => (provider, name),
        };
        let (provider, model) = self.find(provider, name)?;
        Ok(Choice { provider: provider.map(str::to_owned), model: model.to_owned(), thinking })
    }

    fn find<'s>(&'s self, provider: Option<&'s str>, name: &'s str) -> Result<(Option<&'s str>, &'s str)> {
        let (maker, lower) = (maker_of(name), name.to_lowercase());
        let mut found = self.listed(provider, |id, _| id.eq_ignore_ascii_case(name));
        if self.is_elsewhere {
            let is_meant = |&(name, id): &(&str, &str)| {
                provider.is_some() || Some(name) == maker || self.catalogue[name].models[id].source == MODELS_FILE
            };
            return Ok(found
                .into_iter()
                .find(is_meant)
                .map_or((provider.or(maker), name), |(name, id)| (Some(name), id)));
        }
        let keyed_maker = maker.filter(|maker| (self.has_key)(maker));
        if provider.is_none() && keyed_maker.is_some() {
            found.retain(|(name, _)| (self.has_key)(name));
        }
        if found.is_empty() {
            found =
                self.listed(provider, |id, title| [id, title].iter().any(|said| said.to_lowercase().contains(&lower)));
            // As in Pi: an undated id before a dated one, then the newest.
            let is_dated =
                |id: &str| id.rsplit('-').next().is_some_and(|end| end.len() == 8 && end.parse::<u32>().is_ok());
            found.sort_by_key(|&(_, id)| (is_dated(id), std::cmp::Reverse(id)));
            found.retain(|(name, _)| provider.is_some() || (self.has_key)(name) || Some(*name) == self.fallback);
        }
        let rank = |name: &str| ((self.has_key)(name), Some(name) == self.fallback, Some(name) == maker);
        let Some(&(best, id)) = found.iter().min_by_key(|(name, _)| std::cmp::Reverse(rank(name))) else {
            let could_have_it = |name: &&str| maker.is_none() || MAKERS.iter().all(|(_, maker)| maker != name);
            let keyed_fallback = self.fallback.filter(|name| could_have_it(name) && (self.has_key)(name));
            return Ok((provider.or(keyed_maker).or(keyed_fallback).or(maker).or(self.fallback), name));
        };
        let mut tied: Vec<&str> = found.iter().map(|&(name, _)| name).filter(|name| rank(name) == rank(best)).collect();
        tied.sort_unstable();
        tied.dedup();
        if tied.len() > 1 {
            refuse!("several providers have `{name}`: {}; choose one with --provider", tied.join(", "));
        }
        Ok((Some(best), id))
    }

    /// The provider and id of each model that passes a test of its id and title.
    fn listed(&self, only: Option<&str>, is_wanted: impl Fn(&str, &str) -> bool) -> Vec<(&str, &str)> {
        let mut found = Vec::new();
        for (name, Provider { models, .. }) in
            self.catalogue.iter().filter(|(name, _)| only.is_none_or(|only| only == *name))
        {
            let is_spoken = |api: &str| only.is_some() || api.parse::<Api>().is_ok();
            let wanted = models.iter().filter(|(id, model)| {
                is_wanted(id, text(&model.facts["name"])) && is_spoken(text(&model.facts["api"]))
            });
            found.extend(wanted.map(|(id, _)| (name.as_str(), id.as_str())));
        }
        found
    }
}
