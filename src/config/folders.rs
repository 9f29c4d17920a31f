//! The folders that hold Pi's files, the sessions and the replays.

use std::path::{Path, PathBuf};

use super::Environment;
use super::agent::AgentConfig;
use super::pi_settings::PiSettings;
use super::setting::SettingSource;
use crate::error::Result;

const SESSION_DIR_VARIABLE: &str = "PI_CODING_AGENT_SESSION_DIR";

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

impl SessionFolder {
    /// A folder that may hold the sessions of other projects too.
    fn shared(path: PathBuf, source: SettingSource) -> SessionFolder {
        SessionFolder { path, source: source.to_string(), is_local: false }
    }
}

impl Environment {
    /// Pi's agent folder.
    pub fn agent_folder(&self) -> PathBuf {
        let folder = self.variable("PI_CODING_AGENT_DIR").unwrap_or("~/.pi/agent");
        self.expand_path(folder, &self.cwd)
    }

    /// Where replays go unless told otherwise. Pi does not look there.
    pub fn replay_folder(&self) -> PathBuf {
        let data = self.variable("XDG_DATA_HOME").or(self.variable("LOCALAPPDATA")).unwrap_or("~/.local/share");
        self.expand_path(data, &self.home).join("pisess").join("replays")
    }

    /// The first of: `flag`, Pi's variable, `agent.config`, Pi's setting, `./.pi/sessions`, Pi's default.
    pub fn session_folder(&self, flag: Option<&Path>) -> Result<SessionFolder> {
        if let Some(path) = flag {
            return Ok(SessionFolder::shared(path.to_owned(), SettingSource::SessionDirFlag));
        }
        if let Some(folder) = self.variable(SESSION_DIR_VARIABLE) {
            let path = self.expand_path(folder, &self.cwd);
            return Ok(SessionFolder::shared(path, SettingSource::Variable(SESSION_DIR_VARIABLE)));
        }
        if let Some(config) = AgentConfig::load(self)?
            && let Some(folder) = &config.session.dir
        {
            let path = self.expand_path(folder, config.folder());
            let is_local = path.starts_with(config.folder());
            return Ok(SessionFolder { path, source: SettingSource::File(config.path).to_string(), is_local });
        }
        for file in [self.project_settings_file(), self.user_settings_file()] {
            if let Some(folder) = PiSettings::read(&file)?.session_dir {
                let path = self.expand_path(&folder, &self.cwd);
                return Ok(SessionFolder::shared(path, SettingSource::File(file)));
            }
        }
        let path = self.cwd.join(".pi").join("sessions");
        if path.is_dir() {
            return Ok(SessionFolder { path, source: SettingSource::FolderExists.to_string(), is_local: true });
        }
        Ok(SessionFolder::shared(self.agent_folder().join("sessions"), SettingSource::PiDefault))
    }
}
