//! The path that is replayed, as a session of its own.

use std::sync::OnceLock;

use xxhash_rust::xxh3::Xxh3;

use super::selection::ReplayedPart;
use super::system_prompt::{SystemPrompt, SystemPromptSource};
use super::{Options, inferred_tools};
use crate::config::Environment;
use crate::edit;
use crate::error::{ReplayError, Result};
use crate::message::{RecordingMark, Tool};
use crate::read::row::{Kind, RowId};
use crate::session::Session;
use crate::session::patch::Patch;

/// One path of a session as Pi's version 3, with the part of it that is to be replayed.
pub struct Recording {
    /// Where the system prompt comes from.
    pub prompt_source: SystemPromptSource,
    /// The name of the `agent.config` that chose the prompt's file, if that config merely lies in the folder.
    pub prompt_named_by: Option<String>,
    /// The path alone, with the header that the replay's file gets.
    pub(super) session: Session,
    pub(super) leaf: RowId,
    pub(super) options: Options,
    /// The entries from the first that is replayed to the end of the path. For a new question there are none.
    pub(super) replayed_rows: Vec<RowId>,
    /// The replies among those that did not fail.
    pub(super) replies: Vec<RowId>,
    /// The system prompt that is sent in place of the session's own.
    pub(super) system_prompt: Option<String>,
    pub(super) fingerprint: String,
    inferred_tools: OnceLock<Vec<Tool>>,
}

impl Recording {
    /// Works out what `options` select. `environment` may supply a system prompt for a session that has none.
    pub fn of(source: &Session, options: &Options, environment: &Environment) -> Result<Recording> {
        let fork = edit::fork(source, options.at.as_deref())?.session;
        let fingerprint = fingerprint_of(&fork);
        let session = with_mark(&fork, RecordingMark::for_fingerprint(&fingerprint))?;
        let Some(leaf) = session.active_leaf() else {
            return Err(ReplayError::NoEntries { path: source.path().to_owned() }.into());
        };
        let path = session.path_to(leaf);
        let selection = ReplayedPart::select(source, &session, &path, options)?;
        let system_prompt = SystemPrompt::choose(&session, &path, options, environment)?;
        Ok(Recording {
            prompt_source: system_prompt.source,
            prompt_named_by: system_prompt.named_by,
            session,
            leaf,
            options: options.clone(),
            replayed_rows: selection.rows,
            replies: selection.replies,
            system_prompt: system_prompt.text,
            fingerprint,
            inferred_tools: OnceLock::new(),
        })
    }

    /// The recorded path as a session, and its last entry.
    pub fn end(&self) -> (&Session, RowId) {
        (&self.session, self.leaf)
    }

    /// A name for the replay's file that is the same for each replay of this path.
    pub fn file_name(&self) -> String {
        format!("replay-{}.jsonl", self.fingerprint)
    }

    pub(super) fn inferred_tools(&self) -> &[Tool] {
        self.inferred_tools.get_or_init(|| inferred_tools::infer(&self.session))
    }
}

/// A hash of a path's entries, without its labels. It is stored in a replay's file, so the formula must not change.
fn fingerprint_of(fork: &Session) -> String {
    let mut hash = Xxh3::new();
    for row in fork.entries() {
        if fork.kind(row) != Kind::Label {
            hash.update(fork.lines().bytes(row));
        }
    }
    format!("{:016x}", hash.digest())
}

fn with_mark(fork: &Session, mark: RecordingMark) -> Result<Session> {
    let mut patch = Patch::new(fork);
    if let Some(row) = fork.header_row() {
        patch.edit(row, |header| header.set_recording_mark(mark));
    }
    patch.apply()
}
