//! Which part of the recorded path is replayed.

use super::{Mode, Options};
use crate::error::{ReplayError, Result};
use crate::read::row::{Kind, RowId};
use crate::session::Session;

/// The end of a path, from the first entry that is replayed. For a new question it is empty.
#[derive(Default)]
pub(super) struct ReplayedPart {
    pub rows: Vec<RowId>,
    /// The replies among `rows` that can be asked for again.
    pub replies: Vec<RowId>,
}

impl ReplayedPart {
    /// `path` is in `fork`, which is a copy of one path of `source`. The references in `options` are to `source`.
    pub fn select(source: &Session, fork: &Session, path: &[RowId], options: &Options) -> Result<ReplayedPart> {
        let earliest = match &options.from {
            Some(reference) => place_on_path(source, fork, path, reference)?,
            None => 0,
        };
        let first_prompt = path.iter().copied().find(|&row| is_input(fork.kind(row)));
        // With nothing before it, a reply leaves nothing to send.
        let is_replayable = |row: RowId| fork.is_good_reply(row) && first_prompt.is_some_and(|first| first < row);
        let is_prompt = |row: RowId| fork.kind(row) == Kind::User;

        let candidates = &path[earliest..];
        let rows = match options.mode {
            Mode::Step => tail(candidates, options.last, is_replayable).ok_or(ReplayError::NoReplies)?,
            Mode::Rerun => tail(candidates, options.last, is_prompt).ok_or(ReplayError::NoPrompts)?,
            Mode::Prompt(_) => return Ok(ReplayedPart::default()),
        };
        let replies = rows.iter().copied().filter(|&row| is_replayable(row)).collect();
        Ok(ReplayedPart { rows: rows.to_vec(), replies })
    }
}

fn place_on_path(source: &Session, fork: &Session, path: &[RowId], reference: &str) -> Result<usize> {
    let id = source.id(source.resolve(reference)?);
    let row = fork.find(&id);
    match path.iter().position(|&on_path| Some(on_path) == row) {
        Some(place) => Ok(place),
        None => Err(ReplayError::StartNotOnPath { reference: reference.to_owned() }.into()),
    }
}

/// Whether an entry of this kind gives a model something to reply to.
fn is_input(kind: Kind) -> bool {
    kind.is_spoken() && !matches!(kind, Kind::System | Kind::Assistant)
}

/// The end of `rows` that holds the `last` few rows that are counted, or all of them, and starts with one of those.
fn tail(rows: &[RowId], last: Option<usize>, is_counted: impl Fn(RowId) -> bool) -> Option<&[RowId]> {
    let counted_from_the_end = (0..rows.len()).rev().filter(|&place| is_counted(rows[place]));
    let start = counted_from_the_end.take(last.unwrap_or(usize::MAX)).last()?;
    Some(&rows[start..])
}
