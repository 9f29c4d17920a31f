//! Pi's `settings.json`, and its `trust.json`, which says whether a project's own settings count.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::Environment;
use super::files::read_json;
use crate::error::Result;
use crate::json;

/// The settings of Pi's that matter here. One that has the wrong type counts as unset.
pub(super) struct PiSettings {
    pub default_provider: Option<String>,
    pub default_model: Option<String>,
    pub session_dir: Option<String>,
    /// How long a stream may be silent.
    pub idle_timeout: Option<Duration>,
    pub proxy: Option<String>,
    /// Whether no image may leave this machine.
    pub blocks_images: Option<bool>,
    /// Whether a project about which `trust.json` says nothing is trusted.
    trusts_by_default: bool,
}

impl PiSettings {
    /// The settings in one file.
    pub fn read(path: &Path) -> Result<PiSettings> {
        let file = read_json(path)?;
        let idle_millis = file["httpIdleTimeoutMs"].as_u64().filter(|&millis| millis > 0);
        let blocks_images = match &file["images"]["blockImages"] {
            Value::Null => None,
            flag => Some(json::is_truthy(flag)),
        };
        Ok(PiSettings {
            default_provider: string(&file["defaultProvider"]),
            default_model: string(&file["defaultModel"]),
            session_dir: string(&file["sessionDir"]).filter(|folder| !folder.is_empty()),
            idle_timeout: idle_millis.map(Duration::from_millis),
            proxy: string(&file["httpProxy"]).filter(|proxy| !proxy.is_empty()),
            blocks_images,
            trusts_by_default: file["defaultProjectTrust"] == "always",
        })
    }

    /// The user's settings. If Pi trusts the project, its choice of model and of blocking images overrides theirs.
    pub fn load(environment: &Environment) -> Result<PiSettings> {
        let mut settings = PiSettings::read(&environment.user_settings_file())?;
        let is_trusted = recorded_trust(environment)?.unwrap_or(settings.trusts_by_default);
        if is_trusted {
            let project = PiSettings::read(&environment.project_settings_file())?;
            settings.default_provider = project.default_provider.or(settings.default_provider);
            settings.default_model = project.default_model.or(settings.default_model);
            settings.blocks_images = project.blocks_images.or(settings.blocks_images);
        }
        Ok(settings)
    }
}

fn string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// Whether the user told Pi to trust the project folder, or else the nearest folder above it that Pi asked about.
fn recorded_trust(environment: &Environment) -> Result<Option<bool>> {
    let trust_by_folder = read_json(&environment.agent_folder().join("trust.json"))?;
    let mut folders = environment.cwd.ancestors().filter_map(Path::to_str);
    Ok(folders.find_map(|folder| trust_by_folder[folder].as_bool()))
}

impl Environment {
    pub(super) fn user_settings_file(&self) -> PathBuf {
        self.agent_folder().join("settings.json")
    }

    pub(super) fn project_settings_file(&self) -> PathBuf {
        self.cwd.join(".pi/settings.json")
    }
}
