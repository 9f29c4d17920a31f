//! What the library takes from the process that it runs in.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::error::{During, Result};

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

impl Environment {
    /// The environment of this process. Variables that are not Unicode are left out.
    pub fn current() -> Result<Environment> {
        let mut variables = HashMap::new();
        for (name, value) in std::env::vars_os() {
            if let Ok(name) = name.into_string()
                && let Ok(value) = value.into_string()
            {
                variables.insert(name, value);
            }
        }
        let cwd = std::env::current_dir().during("find", Path::new("the current folder"))?;
        let home = home_folder().unwrap_or_default();
        Ok(Environment { cwd, home, temp: std::env::temp_dir(), variables, config: None })
    }

    /// An empty variable counts as unset.
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// A path from a setting, in which `~` is the home folder. A relative one starts at `base`.
    pub(crate) fn expand_path(&self, path: &str, base: &Path) -> PathBuf {
        let expanded = match Path::new(path).strip_prefix("~") {
            Ok(below_home) => self.home.join(below_home),
            Err(_) => base.join(path),
        };
        // Going through the components drops each `.` and any doubled or final slash.
        expanded.components().collect()
    }
}

/// For code that needs only this. Unlike [`Environment::current`], it works when the current folder has been deleted.
pub(crate) fn home_folder() -> Option<PathBuf> {
    std::env::home_dir()
}
