//! Why a reference names no single entry.

use std::fmt::Write;
use std::path::PathBuf;

use crate::words::count;

/// Why [`crate::Session::resolve`] failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReferenceError {
    /// The reference is `@`, and the session has no active leaf.
    #[error("{} has no entry to resume from", path.display())]
    NoLeaf {
        /// The session.
        path: PathBuf,
    },
    /// No entry has such an id, label or line.
    #[error("no entry matches `{reference}` in {}", path.display())]
    NoMatch {
        /// What was asked for.
        reference: String,
        /// The session.
        path: PathBuf,
    },
    /// The `~N` is more than the entry has ancestors.
    #[error("`{reference}` goes above the root: `{name}` has {}", count(*ancestors, "ancestor"))]
    AboveRoot {
        /// What was asked for.
        reference: String,
        /// The reference without its `~N`.
        name: String,
        /// How many ancestors that entry has.
        ancestors: usize,
    },
    /// Several entries match.
    #[error("`{name}` matches {}:{}", count(*total, "entry"), list(first, *total))]
    Ambiguous {
        /// The reference without any `~N`.
        name: String,
        /// How many entries match.
        total: usize,
        /// The first few of them.
        first: Vec<Match>,
    },
}

/// One of the entries that an ambiguous reference matches.
#[derive(Debug)]
pub struct Match {
    /// Its id.
    pub id: String,
    /// Its line.
    pub line: u32,
    /// What it says, on one line.
    pub headline: String,
}

fn list(first: &[Match], total: usize) -> String {
    let mut lines = String::new();
    for Match { id, line, headline } in first {
        let _ = write!(lines, "\n  {id}  line {line}  {headline}");
    }
    if total > first.len() {
        lines.push_str("\n  …");
    }
    lines
}
