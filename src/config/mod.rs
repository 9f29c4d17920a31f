//! Settings from the environment, `agent.config.*` and Pi's own files. Nothing here writes.

mod agent;
mod catalogue;
mod choice;
mod keys;
mod resolve;
mod target;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

pub use resolve::Flags;
pub(crate) use target::{Credentials, is_loopback, thinks_adaptively};
pub use target::{Setting, TargetModel, TargetModel as Target, ThinkingLevel, ThinkingLevel as Thinking};

use crate::error::{During, Error, Result, refuse};

/// Where pisess is run, and with which variables.
#[derive(Clone, Default)]
pub struct Environment {
    /// The project folder.
    pub cwd: PathBuf,
    /// The user's home folder.
    pub home: PathBuf,
    /// The folder for temporary files.
    pub temp: PathBuf,
    /// Environment variables.
    pub variables: HashMap<String, String>,
    /// An `agent.config` file to use in place of the one in `cwd`.
    pub config: Option<PathBuf>,
}

/// The folder that sessions are kept in.
#[derive(Clone, Debug)]
pub struct SessionFolder {
    /// The folder.
    pub path: PathBuf,
    /// The setting that chose it.
    pub source: String,
    /// Whether it belongs to this project alone.
    pub is_local: bool,
}

impl Environment {
    /// The environment of this process.
    pub fn current() -> Result<Environment> {
        let variables =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let cwd = std::env::current_dir().during("find", Path::new("the current folder"))?;
        Ok(Environment {
            cwd,
            home: std::env::home_dir().unwrap_or_default(),
            temp: std::env::temp_dir(),
            variables: variables.collect(),
            config: None,
        })
    }

    /// An empty variable counts as unset.
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn expand(&self, path: &str, base: &Path) -> PathBuf {
        let expanded = Path::new(path).strip_prefix("~").map_or_else(|_| base.join(path), |rest| self.home.join(rest));
        expanded.components().collect()
    }

    /// Pi's agent folder.
    pub fn agent_folder(&self) -> PathBuf {
        self.expand(self.variable("PI_CODING_AGENT_DIR").unwrap_or("~/.pi/agent"), &self.cwd)
    }

    /// Where replays go unless told otherwise. Pi does not look there.
    pub fn replay_folder(&self) -> PathBuf {
        let data = self.variable("XDG_DATA_HOME").or(self.variable("LOCALAPPDATA")).unwrap_or("~/.local/share");
        self.expand(data, &self.home).join("pisess").join("replays")
    }

    /// The name of the `agent.config` in the project folder, if it is in use without the user having named it.
    pub(crate) fn unnamed_config(&self) -> Result<Option<String>> {
        if self.config.is_some() {
            return Ok(None);
        }
        Ok(agent::AgentConfig::load(self)?.map(|config| config.name()))
    }

    /// The `systemPromptFile` of `agent.config`, which must lie inside the folder of that file.
    pub fn system_prompt_file(&self) -> Result<Option<PathBuf>> {
        let Some(config) = agent::AgentConfig::load(self)? else { return Ok(None) };
        let Some(name) = &config.agent.system_prompt_file else { return Ok(None) };
        let named = self.expand(name, config.folder());
        let file = named.canonicalize().during("find the systemPromptFile", &named)?;
        if !file.starts_with(config.folder().canonicalize().during("find", config.folder())?) || !file.is_file() {
            refuse!(
                "the systemPromptFile of {} is not a file inside the project; to send it all the same, use --system-file",
                config.path.display()
            );
        }
        Ok(Some(file))
    }

    /// The first of: `flag`, Pi's variable, `agent.config`, Pi's setting, `./.pi/sessions`, Pi's default.
    pub fn session_folder(&self, flag: Option<&Path>) -> Result<SessionFolder> {
        let folder =
            |path: PathBuf, source: &str, is_local| Ok(SessionFolder { path, source: source.to_owned(), is_local });
        if let Some(path) = flag {
            return folder(path.to_owned(), "--session-dir", false);
        }
        if let Some(path) = self.variable("PI_CODING_AGENT_SESSION_DIR") {
            return folder(self.expand(path, &self.cwd), "PI_CODING_AGENT_SESSION_DIR", false);
        }
        if let Some(config) = agent::AgentConfig::load(self)?
            && let Some(path) = &config.session.dir
        {
            let path = self.expand(path, config.folder());
            return folder(path.clone(), &config.path.display().to_string(), path.starts_with(config.folder()));
        }
        for file in [self.cwd.join(".pi/settings.json"), self.agent_folder().join("settings.json")] {
            if let Some(path) = read_json(&file)?["sessionDir"].as_str().filter(|path| !path.is_empty()) {
                return folder(self.expand(path, &self.cwd), &file.display().to_string(), false);
            }
        }
        match self.cwd.join(".pi").join("sessions") {
            local if local.is_dir() => folder(local, "it exists", true),
            _ => folder(self.agent_folder().join("sessions"), "Pi's default", false),
        }
    }
}

/// The text of a file, or `None` if there is no such file.
pub(crate) fn read_text(path: &Path) -> Result<Option<String>> {
    match std::fs::read(path) {
        Err(error) if matches!(error.kind(), std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        read => Ok(Some(encoding_rs::UTF_8.decode(&read.during("read", path)?).0.into_owned())),
    }
}

/// One of Pi's files; `Null` if it is absent or empty.
fn read_json(path: &Path) -> Result<Value> {
    let text = read_text(path)?.filter(|text| !text.trim().is_empty());
    text.map_or(Ok(Value::Null), |text| serde_json::from_str(&text).map_err(|error| malformed(path, error)))
}

fn malformed(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::Refused(format!("{} cannot be read: {why}", path.display()))
}
