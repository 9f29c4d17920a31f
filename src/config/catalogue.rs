//! The providers and models that are known here: built in, from Pi's catalogue, and from `models.json`.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{Environment, malformed, read_json, read_text};
use crate::error::Result;
use crate::json::{self, text};
use crate::session::limits::Api::{self, Anthropic, Chat, Google, Responses};

/// Each provider's protocol, base URL and key variables.
const BUILT_IN: &[(&str, Api, &str, &str)] = &[
    (
        "anthropic",
        Anthropic,
        "https://api.anthropic.com",
        "ANTHROPIC_AUTH_TOKEN ANTHROPIC_OAUTH_TOKEN ANTHROPIC_API_KEY",
    ),
    ("openai", Responses, "https://api.openai.com/v1", "OPENAI_API_KEY"),
    ("google", Google, "https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY"),
    ("openrouter", Chat, "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    ("xai", Responses, "https://api.x.ai/v1", "XAI_API_KEY"),
    ("deepseek", Chat, "https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    ("groq", Chat, "https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    ("cerebras", Chat, "https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"),
    ("together", Chat, "https://api.together.ai/v1", "TOGETHER_API_KEY"),
    ("fireworks", Chat, "https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
    ("huggingface", Chat, "https://router.huggingface.co/v1", "HF_TOKEN"),
    ("moonshotai", Chat, "https://api.moonshot.ai/v1", "MOONSHOT_API_KEY"),
    ("kimi-coding", Chat, "https://api.kimi.com/coding/v1", "KIMI_API_KEY"),
    ("zai", Chat, "https://api.z.ai/api/coding/paas/v4", "ZAI_API_KEY"),
    ("minimax", Anthropic, "https://api.minimax.io/anthropic", "MINIMAX_API_KEY"),
    ("nvidia", Chat, "https://integrate.api.nvidia.com/v1", "NVIDIA_API_KEY"),
    ("vercel-ai-gateway", Anthropic, "https://ai-gateway.vercel.sh", "AI_GATEWAY_API_KEY"),
];

pub(super) const MODELS_FILE: &str = "Pi's models.json";
const CATALOGUE: &str = "Pi's catalogue";

/// A model as Pi describes it, and where the description and its URL come from.
#[derive(Clone, Default)]
pub(super) struct Model {
    pub facts: Value,
    pub source: &'static str,
    pub url_source: &'static str,
}

#[derive(Default)]
pub(super) struct Provider {
    /// `api`, `baseUrl` and the like, for a model that is not listed.
    pub unlisted: Model,
    pub models: IndexMap<String, Model>,
    pub key_variables: Vec<String>,
    /// Its entry in `models.json`.
    pub configured: Value,
}

pub(super) type Catalogue = IndexMap<String, Provider>;

pub(super) fn load(environment: &Environment) -> Result<Catalogue> {
    let mut catalogue = Catalogue::new();
    for &(name, api, url, variables) in BUILT_IN {
        let facts = json!({ "api": api, "baseUrl": url });
        let unlisted = Model { facts, source: "", url_source: "built in" };
        let key_variables = variables.split(' ').map(str::to_owned).collect();
        catalogue.insert(name.to_owned(), Provider { unlisted, key_variables, ..Provider::default() });
    }
    let files = installed(environment).and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = files.map(|file| file.path()).collect();
    files.sort();
    // The catalogue only adds facts, so a part of it that cannot be read is no reason to stop.
    for by_api in files.iter().filter_map(|file| read_json(file).ok()) {
        for model in fields(&by_api).flat_map(|(_, models)| fields(models)).map(|(_, model)| model) {
            add_listed(&mut catalogue, text(&model["provider"]), model);
        }
    }
    let folder = environment.agent_folder();
    for (name, stored) in fields(&read_json(&folder.join("models-store.json")).unwrap_or_default()) {
        json::items(&stored["models"]).iter().for_each(|model| add_listed(&mut catalogue, name, model));
    }
    let path = folder.join("models.json");
    if let Some(source) = read_text(&path)?.filter(|source| !source.trim().is_empty()) {
        let file: Value = json5::from_str(&source).map_err(|error| malformed(&path, error))?;
        for (name, configured) in fields(&file["providers"]) {
            catalogue.entry(name.clone()).or_default().configure(configured);
        }
    }
    Ok(catalogue)
}

pub(super) fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn is_chat_model(model: &Value) -> bool {
    model["id"].is_string() && (model["type"].is_null() || model["type"] == "chat")
}

/// The catalogue of the `pi` that is on the PATH.
fn installed(environment: &Environment) -> Option<PathBuf> {
    const DATA: &str = "node_modules/@earendil-works/pi-ai/dist/providers/data";
    let folders = std::env::split_paths(environment.variable("PATH")?).filter(|folder| folder.is_absolute());
    let program = folders.map(|folder| folder.join("pi")).find_map(|program| program.canonicalize().ok())?;
    let beside =
        |folder: &Path| [folder.join(DATA), folder.join("node_modules/@earendil-works/pi-coding-agent").join(DATA)];
    program.ancestors().flat_map(beside).find(|data| data.is_dir())
}

fn add_listed(catalogue: &mut Catalogue, name: &str, model: &Value) {
    if !is_chat_model(model) {
        return;
    }
    let provider = catalogue.entry(name.to_owned()).or_insert_with(|| {
        let facts = json!({ "api": model["api"], "baseUrl": model["baseUrl"], "headers": model["headers"] });
        let key_variables = vec![format!("{}_API_KEY", name.to_uppercase().replace('-', "_"))];
        Provider { unlisted: Model { facts, source: "", url_source: CATALOGUE }, key_variables, ..Provider::default() }
    });
    let mut facts = model.clone();
    // The catalogue writes zeros where it has no price.
    if facts["cost"]["input"].as_f64() <= Some(0.0) && facts["cost"]["output"].as_f64() <= Some(0.0) {
        json::remove(&mut facts, "cost");
    }
    provider.models.insert(text(&model["id"]).to_owned(), Model { facts, source: CATALOGUE, url_source: CATALOGUE });
}

impl Model {
    /// Lays settings from `models.json` over this model.
    fn overlay<'a>(&mut self, settings: impl Iterator<Item = (&'a String, &'a Value)>) {
        for (key, value) in settings.filter(|(_, value)| !value.is_null()) {
            if key == "baseUrl" {
                self.url_source = MODELS_FILE;
            }
            json::merge(&mut self.facts[key], value.clone());
        }
    }
}

impl Provider {
    fn configure(&mut self, configured: &Value) {
        let only = |keys: &'static [&str]| fields(configured).filter(move |(key, _)| keys.contains(&key.as_str()));
        self.unlisted.overlay(only(&["api", "baseUrl", "compat", "headers"]));
        self.models.values_mut().for_each(|model| model.overlay(only(&["baseUrl", "compat", "headers"])));
        for listed in json::items(&configured["models"]).iter().filter(|model| is_chat_model(model)) {
            let mut model = Model { source: MODELS_FILE, ..self.unlisted.clone() };
            let defaults =
                json!({ "reasoning": false, "input": ["text"], "contextWindow": 128_000, "maxTokens": 16_384 });
            model.overlay(fields(&defaults).chain(fields(listed)));
            self.models.insert(text(&listed["id"]).to_owned(), model);
        }
        for (id, changes) in fields(&configured["modelOverrides"]) {
            self.models.entry(id.clone()).or_insert_with(|| self.unlisted.clone()).overlay(fields(changes));
        }
        self.configured = configured.clone();
    }
}
