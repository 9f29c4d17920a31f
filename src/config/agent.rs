//! `agent.config.json` and `agent.config.toml`.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Environment, malformed, read_text};
use crate::error::{Result, refuse};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct AgentConfig {
    #[serde(skip)]
    pub path: PathBuf,
    pub provider: ProviderSection,
    pub session: SessionSection,
    pub agent: AgentSection,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ProviderSection {
    #[serde(rename = "type")]
    pub protocol: Option<String>,
    #[serde(alias = "baseUrl", alias = "baseURL")]
    pub base_url: Option<String>,
    #[serde(alias = "apiKeyEnv")]
    pub api_key_env: Option<String>,
    #[serde(alias = "modelId")]
    pub model_id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SessionSection {
    pub dir: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct AgentSection {
    #[serde(alias = "systemPromptFile")]
    pub system_prompt_file: Option<String>,
}

impl AgentConfig {
    pub fn load(environment: &Environment) -> Result<Option<AgentConfig>> {
        let candidates = match &environment.config {
            Some(named) => vec![environment.cwd.join(named)],
            None => ["agent.config.json", "agent.config.toml"].map(|name| environment.cwd.join(name)).into(),
        };
        for path in candidates {
            let Some(text) = read_text(&path)? else { continue };
            let config: AgentConfig = if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml")) {
                // The parser's own report would quote the line, which may hold a secret.
                let line = |error: &toml::de::Error| {
                    text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1
                };
                toml::from_str(&text)
                    .map_err(|error| malformed(&path, format!("{} at line {}", error.message(), line(&error))))?
            } else {
                serde_json::from_str(&text).map_err(|error| malformed(&path, error))?
            };
            return Ok(Some(AgentConfig { path, ..config }));
        }
        match &environment.config {
            Some(named) => refuse!("there is no file {}", named.display()),
            None => Ok(None),
        }
    }

    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Paths in the file are relative to this.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}
