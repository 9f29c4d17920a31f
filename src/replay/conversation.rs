//! What a model is sent at one point of a replay, in Pi's own terms.

use super::{Mode, Recording};
use crate::check;
use crate::config::Target;
use crate::error::Result;
use crate::provider::Conversation;
use crate::read::row::RowId;
use crate::session::Session;
use crate::session::sent::Instructions;

impl Recording {
    /// What Pi would send to `target` from `leaf` of `session`, which is this recording with or without more entries.
    pub(super) fn conversation_at(
        &self,
        session: &Session,
        leaf: RowId,
        target: &Target,
        cached_replies_ago: usize,
    ) -> Result<Conversation> {
        let mended = check::mend_for(session, leaf, target.recipient())?;
        let history = mended.session.history(mended.leaf);
        let instructions = match mended.session.instructions(&history) {
            Some(instructions) => instructions,
            None => Instructions { system_prompt: String::new(), tools: self.inferred_tools().to_vec() },
        };
        let differs_from_recording = !mended.fixes.is_empty() || self.options.system_file.is_some();
        let conversation = Conversation {
            system: self.system_prompt.clone().unwrap_or(instructions.system_prompt),
            tools: instructions.tools,
            messages: mended.session.sent_messages(&history),
            is_edited: self.options.mode == Mode::Step && differs_from_recording,
            cached_replies_ago,
            cache_key: self.fingerprint.clone(),
        };
        // Nothing is paid for if the file changed while its messages were read.
        session.watch().verify()?;
        Ok(conversation)
    }
}
