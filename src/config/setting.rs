//! A setting as it is shown to the user, and the places that one can come from.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

/// One resolved setting. It never holds a secret.
#[derive(Clone, Debug, Serialize)]
pub struct Setting {
    /// What it sets.
    pub name: &'static str,
    /// What it is set to.
    pub value: String,
    /// The flag or file that it comes from. It may be empty.
    pub source: String,
}

impl Setting {
    pub(super) fn new(name: &'static str, value: impl Into<String>, source: &SettingSource) -> Setting {
        Setting { name, value: value.into(), source: source.to_string() }
    }
}

/// Where a setting comes from.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum SettingSource {
    /// No place is named beside the setting.
    #[default]
    Unstated,
    ApiFlag,
    ApiKeyEnvFlag,
    BaseUrlFlag,
    ModelFlag,
    SessionDirFlag,
    ThinkingFlag,
    Variable(&'static str),
    /// The `agent.config` with this file name.
    AgentConfig(String),
    /// A file that is shown with its whole path.
    File(PathBuf),
    PiSettings,
    BlockImages,
    ModelsFile,
    Catalogue,
    Session,
    BuiltIn,
    Default,
    PiDefault,
    /// The folder is used merely because it is there.
    FolderExists,
    /// The model does not allow what was asked for.
    ModelLimit,
    /// No model has the name that was asked for, so the closest match is used.
    NearestTo {
        asked: String,
        source: Box<SettingSource>,
    },
}

impl fmt::Display for SettingSource {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let label = match self {
            Self::Unstated => "",
            Self::ApiFlag => "--api",
            Self::ApiKeyEnvFlag => "--api-key-env",
            Self::BaseUrlFlag => "--base-url",
            Self::ModelFlag => "--model",
            Self::SessionDirFlag => "--session-dir",
            Self::ThinkingFlag => "--thinking",
            Self::Variable(name) => name,
            Self::AgentConfig(name) => name.as_str(),
            Self::File(path) => return write!(out, "{}", path.display()),
            Self::PiSettings => "Pi's settings.json",
            Self::BlockImages => "images.blockImages in Pi's settings.json",
            Self::ModelsFile => "Pi's models.json",
            Self::Catalogue => "Pi's catalogue",
            Self::Session => "the session",
            Self::BuiltIn => "built in",
            Self::Default => "the default",
            Self::PiDefault => "Pi's default",
            Self::FolderExists => "it exists",
            Self::ModelLimit => "what the model allows",
            Self::NearestTo { asked, source } => return write!(out, "the nearest to `{asked}` from {source}"),
        };
        out.write_str(label)
    }
}

/// A value, and the place that it comes from.
#[derive(Clone)]
pub(super) struct Sourced<T> {
    pub value: T,
    pub source: SettingSource,
}

impl<T> Sourced<T> {
    pub fn new(value: T, source: SettingSource) -> Sourced<T> {
        Sourced { value, source }
    }
}
