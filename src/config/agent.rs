//! `agent.config.json` and `agent.config.toml`.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Environment;
use super::files::{malformed, read_text};
use crate::error::{ConfigError, During, Result};

/// The files that are looked for in the project folder, in this order.
const USUAL_NAMES: [&str; 2] = ["agent.config.json", "agent.config.toml"];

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
    /// The file that the user named, which must exist, or else the one in the project folder.
    pub fn load(environment: &Environment) -> Result<Option<AgentConfig>> {
        if let Some(named) = &environment.config {
            let Some(config) = AgentConfig::read(environment.cwd.join(named))? else {
                return Err(ConfigError::NoSuchConfig { path: named.clone() }.into());
            };
            return Ok(Some(config));
        }
        for name in USUAL_NAMES {
            if let Some(config) = AgentConfig::read(environment.cwd.join(name))? {
                return Ok(Some(config));
            }
        }
        Ok(None)
    }

    fn read(path: PathBuf) -> Result<Option<AgentConfig>> {
        let Some(text) = read_text(&path)? else { return Ok(None) };
        let is_toml = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"));
        let config: AgentConfig = if is_toml {
            toml::from_str(&text).map_err(|error| malformed(&path, describe_toml_error(&error, &text)))?
        } else {
            serde_json::from_str(&text).map_err(|error| malformed(&path, error))?
        };
        Ok(Some(AgentConfig { path, ..config }))
    }

    pub fn file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Paths in the file are relative to this.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

/// Gives only the number of the line. The parser's own report would quote the line, which may hold a secret.
fn describe_toml_error(error: &toml::de::Error, text: &str) -> String {
    let offset = error.span().map_or(0, |span| span.start);
    let line = text[..offset].matches('\n').count() + 1;
    format!("{} at line {line}", error.message())
}

impl Environment {
    /// The name of the `agent.config` in the project folder, if it is in use without the user having named it.
    pub(crate) fn unnamed_config(&self) -> Result<Option<String>> {
        if self.config.is_some() {
            return Ok(None);
        }
        Ok(AgentConfig::load(self)?.map(|config| config.file_name()))
    }

    /// The `systemPromptFile` of `agent.config`, which must lie inside the folder of that file.
    pub fn system_prompt_file(&self) -> Result<Option<PathBuf>> {
        let Some(config) = AgentConfig::load(self)? else { return Ok(None) };
        let Some(name) = &config.agent.system_prompt_file else { return Ok(None) };
        let named = self.expand_path(name, config.folder());
        // Links are followed first, so that none can lead out of the project.
        let file = named.canonicalize().during("find the systemPromptFile", &named)?;
        let project = config.folder().canonicalize().during("find", config.folder())?;
        if !file.starts_with(project) || !file.is_file() {
            return Err(ConfigError::PromptOutsideProject { config: config.path }.into());
        }
        Ok(Some(file))
    }
}
