//! The path that is replayed, and the conversation at any point of it.

use std::sync::OnceLock;

use rayon::prelude::*;
use serde_json::{Value, json};
use xxhash_rust::xxh3::Xxh3;

use super::{Mode, Options, tools};
use crate::config::{Environment, TargetModel, read_text};
use crate::error::{Result, refuse};
use crate::provider::{Conversation, ModelRequest, counted_length, estimate_tokens};
use crate::read::row::{Flags, Kind, RowId};
use crate::session::Session;
use crate::session::patch::Patch;
use crate::{check, edit};

/// The version of what a replay adds to a session file.
const FORMAT: u32 = 1;
/// Output tokens to expect where no recorded reply says.
const USUAL_REPLY: u64 = 500;

/// One path of a session as Pi's version 3, with the part of it that is to be replayed.
pub struct Recording {
    /// Where the system prompt comes from, in words.
    pub prompt_source: String,
    /// The name of the `agent.config` that chose the prompt's file, if that config merely lies in the folder.
    pub prompt_named_by: Option<String>,
    pub(super) session: Session,
    pub(super) options: Options,
    /// The entries from the first that is replayed to the end of the path.
    pub(super) stretch: Vec<RowId>,
    /// The replies among those that did not fail.
    pub(super) replies: Vec<RowId>,
    pub(super) system: Option<String>,
    leaf: RowId,
    fingerprint: String,
    inferred_tools: OnceLock<Vec<Value>>,
}

impl Recording {
    /// Works out what `options` select. `environment` may supply a system prompt for a session that has none.
    pub fn of(source: &Session, options: &Options, environment: &Environment) -> Result<Recording> {
        let fork = edit::fork(source, options.at.as_deref())?.session;
        let mut hash = Xxh3::new();
        fork.entries()
            .filter(|&row| fork.kind(row) != Kind::Label)
            .for_each(|row| hash.update(fork.lines().bytes(row)));
        let fingerprint = format!("{:016x}", hash.digest());
        let mut patch = Patch::new(&fork);
        fork.header_row().into_iter().for_each(|row| patch.edit(row, |header| header["replay"] = mark(&fingerprint)));
        let session = patch.apply()?;
        let Some(leaf) = session.active_leaf() else { refuse!("{} has no entry to replay", source.path().display()) };
        let path = session.path_to(leaf);

        let from = match &options.from {
            Some(reference) => {
                let row = session.find(&source.id(source.resolve(reference)?));
                let Some(place) = path.iter().position(|&on_path| Some(on_path) == row) else {
                    refuse!("`{reference}` is not on the path that is replayed; --at chooses the path");
                };
                place
            }
            None => 0,
        };
        let first_prompt = path
            .iter()
            .copied()
            .find(|&row| session.kind(row).is_spoken() && !matches!(session.kind(row), Kind::System | Kind::Assistant));
        let is_reply = |row: RowId| {
            session.kind(row) == Kind::Assistant
                && !session.has(row, Flags::FAILED)
                && first_prompt.is_some_and(|first| first < row)
        };
        let is_start = |&place: &usize| match options.mode {
            Mode::Step => is_reply(path[place]),
            _ => session.kind(path[place]) == Kind::User,
        };
        let start = (from..path.len()).rev().filter(is_start).take(options.last.unwrap_or(usize::MAX)).last();
        let stretch = match (&options.mode, start) {
            (Mode::Prompt(_), _) => Vec::new(),
            (_, Some(start)) => path[start..].to_vec(),
            (Mode::Step, None) => refuse!("there is no recorded reply to replay there; --prompt asks a new question"),
            (Mode::Rerun, None) => refuse!("there is no prompt to send again there"),
        };
        let replies = stretch.iter().copied().filter(|&row| is_reply(row)).collect();

        let has_own = path.iter().any(|&row| session.kind(row) == Kind::System || session.has(row, Flags::HAS_SYSTEM));
        let (file, named_by) = match &options.system_file {
            Some(file) => (Some(file.clone()), "--system-file"),
            None if has_own => (None, ""),
            None => (environment.system_prompt_file()?, "agent.config"),
        };
        let is_from_config = file.is_some() && options.system_file.is_none();
        let prompt_named_by = if is_from_config { environment.unnamed_config()? } else { None };
        let (system, prompt_source) = match file {
            Some(file) => {
                let Some(text) = read_text(&file)? else { refuse!("there is no file {}", file.display()) };
                (Some(text.replace("\r\n", "\n")), format!("{}, named by {named_by}", file.display()))
            }
            None if has_own => (None, "the session's system messages".to_owned()),
            None => (None, "the session has none, so no system prompt is sent; see --system-file".to_owned()),
        };
        let options = options.clone();
        Ok(Recording {
            prompt_source,
            prompt_named_by,
            session,
            options,
            stretch,
            replies,
            system,
            leaf,
            fingerprint,
            inferred_tools: OnceLock::new(),
        })
    }

    /// The recorded path as a session, and its last entry.
    pub fn end(&self) -> (&Session, RowId) {
        (&self.session, self.leaf)
    }

    /// A name for the result that is the same for each replay of this path.
    pub fn file_name(&self) -> String {
        format!("replay-{}.jsonl", self.fingerprint)
    }

    /// The `replay` field in the result's header.
    pub(super) fn mark(&self) -> Value {
        mark(&self.fingerprint)
    }

    fn inferred_tools(&self) -> &[Value] {
        self.inferred_tools.get_or_init(|| tools::inferred(&self.session))
    }

    /// What Pi would send from `leaf` of `session`, which is this recording with or without more entries.
    pub(super) fn request(
        &self,
        session: &Session,
        leaf: RowId,
        target: &TargetModel,
        cached_replies_ago: usize,
    ) -> Result<ModelRequest> {
        let mended = check::mend_for(session, leaf, target.recipient())?;
        let history = mended.session.history(mended.leaf);
        let (own, tools) =
            mended.session.instructions(&history).map(|own| (own.system_prompt, own.tools)).unwrap_or_else(|| {
                (String::new(), self.inferred_tools().iter().cloned().map(crate::message::Tool::new).collect())
            });
        let conversation = Conversation {
            system: self.system.clone().unwrap_or(own),
            tools,
            messages: mended.session.sent_messages(&history),
            is_edited: self.options.mode == Mode::Step
                && (!mended.fixes.is_empty() || self.options.system_file.is_some()),
            cached_replies_ago,
            cache_key: self.fingerprint.clone(),
        };
        session.watch().verify()?;
        Ok(ModelRequest::new(target, conversation))
    }

    /// The output tokens to expect of the reply that stands beside `recorded`.
    pub(super) fn expected_output(&self, recorded: Option<RowId>) -> u64 {
        let Some(row) = recorded else { return USUAL_REPLY };
        let message = &self.session.load_entry(row)["message"];
        message["usage"]["output"]
            .as_u64()
            .filter(|&tokens| tokens > 0)
            .unwrap_or(estimate_tokens(counted_length(&message["content"])))
    }

    /// The input and output tokens of each request, in one pass along the path.
    pub(super) fn sizes(&self) -> Vec<(u64, u64)> {
        let session = &self.session;
        let length = |message: &Value| {
            ["content", "summary", "output", "sections", "toolsAdded"]
                .map(|key| counted_length(&message[key]))
                .iter()
                .sum::<usize>()
        };
        let context = |leaf: Option<RowId>| {
            let messages: usize = session.items(leaf).par_iter().map(|item| length(&session.message(item))).sum();
            messages + self.system.as_ref().map_or(0, String::len)
        };
        if let Mode::Prompt(question) = &self.options.mode {
            return vec![(estimate_tokens(context(Some(self.leaf)) + question.len()), USUAL_REPLY)];
        }
        let (mut characters, mut sizes) = (context(session.parent(self.stretch[0])), Vec::new());
        for &row in
            self.stretch.iter().filter(|&&row| session.kind(row).is_spoken() && !session.has(row, Flags::FAILED))
        {
            if session.kind(row) == Kind::Assistant {
                sizes.push((estimate_tokens(characters), self.expected_output(Some(row))));
            }
            characters = match session.kind(row) {
                Kind::Compaction => context(Some(row)),
                _ => characters + length(&session.message_of(session.load_entry(row))),
            };
        }
        let is_unanswered = self
            .stretch
            .iter()
            .rev()
            .take_while(|row| Some(*row) != self.replies.last())
            .any(|&row| session.kind(row) == Kind::User);
        sizes.extend(
            (self.options.mode == Mode::Rerun && is_unanswered).then(|| (estimate_tokens(characters), USUAL_REPLY)),
        );
        sizes
    }
}

fn mark(fingerprint: &str) -> Value {
    json!({ "format": FORMAT, "recording": fingerprint })
}
