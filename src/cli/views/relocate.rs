//! What `move` shows.

use std::borrow::Cow;

use pisess::store::Relocation;
use serde::Serialize;

use crate::cli::hints;
use crate::words::count;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MovedProject<'a> {
    pub dry_run: bool,
    pub old: Cow<'a, str>,
    pub new: Cow<'a, str>,
    pub sessions: Vec<MovedSession<'a>>,
}

#[derive(Serialize)]
pub struct MovedSession<'a> {
    #[serde(flatten)]
    pub change: &'a Relocation,
    /// Why it was not finished, in the words of the command line.
    pub error: Option<String>,
}

impl MovedSession<'_> {
    pub fn new(change: &Relocation) -> MovedSession<'_> {
        MovedSession { change, error: change.error.as_ref().map(hints::describe) }
    }
}

impl MovedProject<'_> {
    /// The sessions that were changed without an error, or would be in a dry run.
    pub fn done(&self) -> impl Iterator<Item = &Relocation> {
        self.sessions.iter().filter(|session| session.error.is_none()).map(|session| session.change)
    }

    pub fn summary(&self) -> String {
        if self.sessions.is_empty() {
            return format!("Nothing to do: the sessions belong to {} already.", self.new);
        }
        let done = self.done().count();
        let moved = self.done().filter(|session| session.to.is_some() || session.cwd.is_some()).count();
        let mut what = count(moved, "session");
        // The others are forks that stay where they are, and only had to learn their parent's new path.
        if done > moved {
            let relink = if self.dry_run { "relink" } else { "relinked" };
            what += &format!(", and {relink} {}", count(done - moved, "fork"));
        }
        if self.dry_run {
            format!("Would move {what}. This was a dry run: nothing was written.")
        } else if done == 0 {
            format!("Moved {what}.")
        } else {
            format!("Moved {what}. Each original is beside its session as *.bak, and can be deleted.")
        }
    }
}
