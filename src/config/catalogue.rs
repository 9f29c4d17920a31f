//! The providers and models that are known here: built in, from Pi's catalogue, and from `models.json`.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use reqwest::Url;

use super::Environment;
use super::facts::ModelFacts;
use super::files::{read_json, read_json5};
use super::setting::SettingSource;
use crate::error::Result;
use crate::json;
use crate::message::json_view;
use crate::session::limits::Api::{self, Anthropic, Chat, Google, Responses};

/// A provider that is known even where Pi is not installed.
struct BuiltInProvider {
    name: &'static str,
    api: Api,
    base_url: &'static str,
    key_variables: &'static [&'static str],
}

const fn built_in(
    name: &'static str,
    api: Api,
    base_url: &'static str,
    key_variables: &'static [&'static str],
) -> BuiltInProvider {
    BuiltInProvider { name, api, base_url, key_variables }
}

const BUILT_IN: &[BuiltInProvider] = &[
    built_in(
        "anthropic",
        Anthropic,
        "https://api.anthropic.com",
        &["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN", "ANTHROPIC_API_KEY"],
    ),
    built_in("openai", Responses, "https://api.openai.com/v1", &["OPENAI_API_KEY"]),
    built_in("google", Google, "https://generativelanguage.googleapis.com/v1beta", &["GEMINI_API_KEY"]),
    built_in("openrouter", Chat, "https://openrouter.ai/api/v1", &["OPENROUTER_API_KEY"]),
    built_in("xai", Responses, "https://api.x.ai/v1", &["XAI_API_KEY"]),
    built_in("deepseek", Chat, "https://api.deepseek.com", &["DEEPSEEK_API_KEY"]),
    built_in("groq", Chat, "https://api.groq.com/openai/v1", &["GROQ_API_KEY"]),
    built_in("cerebras", Chat, "https://api.cerebras.ai/v1", &["CEREBRAS_API_KEY"]),
    built_in("together", Chat, "https://api.together.ai/v1", &["TOGETHER_API_KEY"]),
    built_in("fireworks", Chat, "https://api.fireworks.ai/inference/v1", &["FIREWORKS_API_KEY"]),
    built_in("huggingface", Chat, "https://router.huggingface.co/v1", &["HF_TOKEN"]),
    built_in("moonshotai", Chat, "https://api.moonshot.ai/v1", &["MOONSHOT_API_KEY"]),
    built_in("kimi-coding", Chat, "https://api.kimi.com/coding/v1", &["KIMI_API_KEY"]),
    built_in("zai", Chat, "https://api.z.ai/api/coding/paas/v4", &["ZAI_API_KEY"]),
    built_in("minimax", Anthropic, "https://api.minimax.io/anthropic", &["MINIMAX_API_KEY"]),
    built_in("nvidia", Chat, "https://integrate.api.nvidia.com/v1", &["NVIDIA_API_KEY"]),
    built_in("vercel-ai-gateway", Anthropic, "https://ai-gateway.vercel.sh", &["AI_GATEWAY_API_KEY"]),
];

/// Where an installed Pi keeps its catalogue, from a folder that has its packages.
const CATALOGUE_FOLDER: &str = "node_modules/@earendil-works/pi-ai/dist/providers/data";
const PI_PACKAGE: &str = "node_modules/@earendil-works/pi-coding-agent";

json_view! {
    /// A provider's entry in `models.json` or in `models-store.json`.
    ProviderEntry
}

impl ProviderEntry {
    /// Beside its own fields, an entry has some of a model's, which its models inherit.
    fn as_model(&self) -> &ModelFacts {
        ModelFacts::of(&self.0)
    }

    fn models(&self) -> impl Iterator<Item = &ModelFacts> {
        json::items(&self.0["models"]).iter().map(ModelFacts::of)
    }

    /// Changes to single models, by id.
    fn model_overrides(&self) -> impl Iterator<Item = (&String, &ModelFacts)> {
        json::fields(&self.0["modelOverrides"]).map(|(id, changes)| (id, ModelFacts::of(changes)))
    }

    fn api_key(&self) -> Option<&str> {
        self.0["apiKey"].as_str()
    }

    fn wants_bearer_key(&self) -> bool {
        self.0["authHeader"] == true
    }
}

/// A model's description, and where it comes from.
#[derive(Clone, Default)]
pub(super) struct KnownModel {
    pub facts: ModelFacts,
    pub source: SettingSource,
    /// `models.json` can give another URL to a model that is described elsewhere.
    pub url_source: SettingSource,
}

impl KnownModel {
    /// Lays settings from `models.json` over this model.
    fn configure(&mut self, changes: &ModelFacts) {
        if changes.base_url().is_some() {
            self.url_source = SettingSource::ModelsFile;
        }
        self.facts.overlay(changes);
    }
}

#[derive(Default)]
pub(super) struct Provider {
    /// The protocol, the URL and the like, for a model that is not in `models`.
    unlisted: KnownModel,
    pub models: IndexMap<String, KnownModel>,
    /// The variables that may hold its key, in the order in which Pi tries them.
    pub key_variables: Vec<String>,
    /// Its `apiKey` in `models.json`, which may name a variable or a command.
    pub configured_key: Option<String>,
    /// Whether `models.json` asks for the key to be sent as a bearer token, whatever the protocol.
    pub wants_bearer_key: bool,
}

impl Provider {
    fn new(endpoint: ModelFacts, url_source: SettingSource, key_variables: Vec<String>) -> Provider {
        let unlisted = KnownModel { facts: endpoint, source: SettingSource::Unstated, url_source };
        Provider { unlisted, key_variables, ..Provider::default() }
    }

    /// A provider can be asked for any model, listed or not.
    pub fn model(&self, id: &str) -> &KnownModel {
        self.models.get(id).unwrap_or(&self.unlisted)
    }

    /// Applies its entry in `models.json`.
    fn configure(&mut self, entry: &ProviderEntry) {
        self.unlisted.configure(&entry.as_model().shared_by_new_models());
        let shared = entry.as_model().shared_by_all_models();
        for model in self.models.values_mut() {
            model.configure(&shared);
        }
        for facts in entry.models().filter(|facts| facts.is_chat_model()) {
            let mut model = KnownModel { source: SettingSource::ModelsFile, ..self.unlisted.clone() };
            model.configure(&ModelFacts::configured_defaults());
            model.configure(facts);
            self.models.insert(facts.id().to_owned(), model);
        }
        for (id, changes) in entry.model_overrides() {
            let model = self.models.entry(id.clone()).or_insert_with(|| self.unlisted.clone());
            model.configure(changes);
        }
        self.configured_key = entry.api_key().map(str::to_owned);
        self.wants_bearer_key = entry.wants_bearer_key();
    }

    /// `None` if it is on another host than `url`.
    fn fit(&self, url: &Url, model: &str) -> Option<UrlFit> {
        let own = Url::parse(self.unlisted.facts.base_url()?).ok()?;
        if own.origin() != url.origin() {
            return None;
        }
        let segments = own.path().split('/').zip(url.path().split('/'));
        let shared_segments = segments.take_while(|(own, given)| own == given && *own != "v1").count();
        Some(UrlFit { shared_segments, has_model: self.models.contains_key(model) })
    }
}

/// How likely it is that a provider on a URL's host is the one that is meant. The first field counts most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct UrlFit {
    /// How far the two paths agree, not counting the version.
    shared_segments: usize,
    has_model: bool,
}

/// The providers, by name.
#[derive(Default)]
pub(super) struct Catalogue(IndexMap<String, Provider>);

impl Catalogue {
    /// Each source overrides those before it.
    pub fn load(environment: &Environment) -> Result<Catalogue> {
        let mut catalogue = Catalogue::default();
        catalogue.add_built_in();
        for file in installed_catalogue_files(environment) {
            catalogue.add_catalogue_file(&file);
        }
        let folder = environment.agent_folder();
        catalogue.add_models_store(&folder.join("models-store.json"));
        catalogue.add_models_file(&folder.join("models.json"))?;
        Ok(catalogue)
    }

    fn add_built_in(&mut self) {
        for provider in BUILT_IN {
            let endpoint = ModelFacts::at(provider.api, provider.base_url);
            let key_variables = provider.key_variables.iter().map(ToString::to_string).collect();
            self.0.insert(provider.name.to_owned(), Provider::new(endpoint, SettingSource::BuiltIn, key_variables));
        }
    }

    /// The catalogue only adds facts, so a part of it that cannot be read is no reason to stop.
    fn add_catalogue_file(&mut self, path: &Path) {
        let models_by_api = read_json(path).unwrap_or_default();
        for (_, models) in json::fields(&models_by_api) {
            for (_, model) in json::fields(models) {
                let facts = ModelFacts::of(model);
                self.add_catalogue_model(facts.provider(), facts);
            }
        }
    }

    /// The store counts as a part of the catalogue.
    fn add_models_store(&mut self, path: &Path) {
        let entries = read_json(path).unwrap_or_default();
        for (name, entry) in json::fields(&entries) {
            for facts in ProviderEntry::of(entry).models() {
                self.add_catalogue_model(name, facts);
            }
        }
    }

    fn add_catalogue_model(&mut self, provider_name: &str, facts: &ModelFacts) {
        if !facts.is_chat_model() {
            return;
        }
        if !self.0.contains_key(provider_name) {
            let key_variable = format!("{}_API_KEY", provider_name.to_uppercase().replace('-', "_"));
            let provider = Provider::new(facts.endpoint(), SettingSource::Catalogue, vec![key_variable]);
            self.0.insert(provider_name.to_owned(), provider);
        }
        let mut model =
            KnownModel { facts: facts.clone(), source: SettingSource::Catalogue, url_source: SettingSource::Catalogue };
        model.facts.forget_zero_price();
        self.0[provider_name].models.insert(facts.id().to_owned(), model);
    }

    fn add_models_file(&mut self, path: &Path) -> Result<()> {
        let file = read_json5(path)?;
        for (name, entry) in json::fields(&file["providers"]) {
            self.0.entry(name.clone()).or_default().configure(ProviderEntry::of(entry));
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&Provider> {
        self.0.get(name)
    }

    pub fn providers(&self) -> impl Iterator<Item = (&str, &Provider)> {
        self.0.iter().map(|(name, provider)| (name.as_str(), provider))
    }

    /// The catalogue's spelling of a provider's name that was typed in any case.
    pub fn spelling_of(&self, name: &str) -> Option<&str> {
        self.0.keys().map(String::as_str).find(|known| known.eq_ignore_ascii_case(name))
    }

    /// Of the providers on the URL's host, the one with its path, or else with the model, or else the first.
    pub fn provider_at(&self, url: &Url, model: &str) -> Option<&str> {
        let mut best_name = None;
        let mut best_fit = None;
        for (name, provider) in self.providers() {
            let fit = provider.fit(url, model);
            if fit > best_fit {
                best_name = Some(name);
                best_fit = fit;
            }
        }
        best_name
    }
}

/// The files of the catalogue that comes with the `pi` on the PATH, in order.
fn installed_catalogue_files(environment: &Environment) -> Vec<PathBuf> {
    let Some(folder) = installed_catalogue(environment) else { return Vec::new() };
    let Ok(listing) = folder.read_dir() else { return Vec::new() };
    let mut files: Vec<PathBuf> = listing.flatten().map(|file| file.path()).collect();
    files.sort();
    files
}

fn installed_catalogue(environment: &Environment) -> Option<PathBuf> {
    let mut folders = std::env::split_paths(environment.variable("PATH")?).filter(|folder| folder.is_absolute());
    let program = folders.find_map(|folder| folder.join("pi").canonicalize().ok())?;
    for folder in program.ancestors() {
        for candidate in [folder.join(CATALOGUE_FOLDER), folder.join(PI_PACKAGE).join(CATALOGUE_FOLDER)] {
            if candidate.is_dir() {
                return Some(candidate);
            }
        }
    }
    None
}
