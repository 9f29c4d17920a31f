//! The recording, cut at each point where the user spoke.

use crate::read::row::{Kind, RowId};
use crate::replay::Recording;

/// What the user sent at one time, and the recorded replies to it.
#[derive(Default)]
pub(super) struct RecordedTurn {
    /// The prompts, and whatever else shaped the context since the last turn's prompts, except replies and results.
    pub inputs: Vec<RowId>,
    /// Only those that did not fail.
    pub replies: Vec<RowId>,
}

/// The turns that are replayed. A new question has one turn, which is empty.
pub(super) fn recorded_turns(recording: &Recording) -> Vec<RecordedTurn> {
    if recording.replayed_rows.is_empty() {
        return vec![RecordedTurn::default()];
    }
    let session = &recording.session;
    let mut turns = Vec::new();
    let mut inputs = Vec::new();
    let mut has_prompt = false;
    for &row in &recording.replayed_rows {
        let kind = session.kind(row);
        if is_turn_input(kind) {
            inputs.push(row);
            has_prompt |= matches!(kind, Kind::User | Kind::CustomMessage | Kind::Aside);
        } else if session.is_good_reply(row) {
            // Inputs with no prompt among them, such as a compaction in mid-turn, wait for the next turn.
            if has_prompt {
                turns.push(RecordedTurn { inputs: std::mem::take(&mut inputs), replies: Vec::new() });
                has_prompt = false;
            }
            if let Some(turn) = turns.last_mut() {
                turn.replies.push(row);
            }
        }
    }
    let ends_with_unanswered_prompt = inputs.iter().any(|&row| session.kind(row) == Kind::User);
    if ends_with_unanswered_prompt {
        turns.push(RecordedTurn { inputs, replies: Vec::new() });
    }
    turns
}

fn is_turn_input(kind: Kind) -> bool {
    match kind {
        Kind::Assistant | Kind::ToolResult => false,
        Kind::ContextEdit => true,
        _ => kind.is_spoken(),
    }
}
