//! Which system prompt a replay sends.

use std::path::{Path, PathBuf};

use super::Options;
use crate::config::{Environment, read_text};
use crate::error::{ReplayError, Result};
use crate::read::row::{Kind, RowFlags, RowId};
use crate::session::Session;

/// Where the system prompt of a replay comes from. The first of these that there is, is used.
#[derive(Clone, Debug, PartialEq)]
pub enum SystemPromptSource {
    /// The file in [`Options::system_file`].
    ChosenFile(PathBuf),
    /// The session's own system messages.
    Session,
    /// The file that `agent.config` names.
    ConfiguredFile(PathBuf),
    /// There is none, so no system prompt is sent.
    Missing,
}

pub(super) struct SystemPrompt {
    pub source: SystemPromptSource,
    /// The text, if it comes from a file.
    pub text: Option<String>,
    /// The name of the `agent.config` that names the file, if the user did not choose that config.
    pub named_by: Option<String>,
}

impl SystemPrompt {
    pub fn choose(
        session: &Session,
        path: &[RowId],
        options: &Options,
        environment: &Environment,
    ) -> Result<SystemPrompt> {
        if let Some(file) = &options.system_file {
            let text = Some(read_prompt(file)?);
            return Ok(SystemPrompt { source: SystemPromptSource::ChosenFile(file.clone()), text, named_by: None });
        }
        if path.iter().any(|&row| has_system_message(session, row)) {
            return Ok(SystemPrompt { source: SystemPromptSource::Session, text: None, named_by: None });
        }
        let Some(file) = environment.system_prompt_file()? else {
            return Ok(SystemPrompt { source: SystemPromptSource::Missing, text: None, named_by: None });
        };
        let named_by = environment.unnamed_config()?;
        let text = Some(read_prompt(&file)?);
        Ok(SystemPrompt { source: SystemPromptSource::ConfiguredFile(file), text, named_by })
    }
}

/// A compaction may carry a system message too.
fn has_system_message(session: &Session, row: RowId) -> bool {
    session.kind(row) == Kind::System || session.has(row, RowFlags::HAS_SYSTEM)
}

fn read_prompt(file: &Path) -> Result<String> {
    match read_text(file)? {
        Some(text) => Ok(text.replace("\r\n", "\n")),
        None => Err(ReplayError::NoSystemPromptFile { path: file.to_owned() }.into()),
    }
}
