//! Planning a smaller session. By default nothing is removed that the context of any leaf uses.

mod branches;
mod shrink;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Serialize, Serializer};

use crate::check::{self, Class, Severity};
use crate::error::{EditError, Result};
use crate::read::dialect::Reach;
use crate::session::Session;

/// What to remove beyond the default.
#[derive(Clone, Debug, Default)]
pub struct SlimOptions {
    /// Every entry that is not on the active path.
    pub branches: bool,
    /// The `details` of tool results, which no model receives.
    pub details: bool,
    /// The data of `custom` entries of these types.
    pub custom: Vec<String>,
    /// If this is set, images go even if they are still in a context. Only those in this many of the newest messages
    /// that have any are kept.
    pub keep_images: Option<usize>,
}

/// A kind of thing that can be removed. Reports list them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SavingKind {
    /// Entries that are not on the active path.
    Branches,
    /// The data of `custom` entries.
    Custom,
    /// The `details` of tool results.
    Details,
    /// Images.
    Images,
    /// The long output of tools and shell commands.
    Output,
}

impl fmt::Display for SavingKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            SavingKind::Branches => "branches",
            SavingKind::Custom => "custom",
            SavingKind::Details => "details",
            SavingKind::Images => "images",
            SavingKind::Output => "output",
        })
    }
}

impl Serialize for SavingKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// How much of one kind is removed.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Saving {
    /// How many.
    pub count: usize,
    /// About how many bytes.
    pub bytes: u64,
}

/// The savings so far, of each kind that has any.
#[derive(Default)]
struct Savings {
    by_kind: BTreeMap<SavingKind, Saving>,
}

impl Savings {
    fn add_one(&mut self, kind: SavingKind, bytes: u64) {
        self.add(kind, Saving { count: 1, bytes });
    }

    fn add_all(&mut self, other: Savings) {
        for (kind, saving) in other.by_kind {
            self.add(kind, saving);
        }
    }

    fn add(&mut self, kind: SavingKind, saving: Saving) {
        let total = self.by_kind.entry(kind).or_default();
        total.count += saving.count;
        total.bytes += saving.bytes;
    }

    fn is_empty(&self) -> bool {
        self.by_kind.is_empty()
    }
}

/// A smaller session, worked out in memory.
#[derive(Serialize)]
pub struct Slim {
    /// The session's size in bytes now.
    pub before: u64,
    /// The size that it will have.
    pub after: u64,
    /// What is removed, of each kind that has anything.
    pub savings: BTreeMap<SavingKind, Saving>,
    /// The session as it will be; `None` if nothing is to change.
    #[serde(skip)]
    pub slimmed: Option<Session>,
}

/// Works out what can be removed. Nothing is written.
pub fn slim(session: &Session, options: &SlimOptions) -> Result<Slim> {
    require_slimmable(session)?;
    let mut savings = Savings::default();
    let pruned = if options.branches { Some(branches::remove(session, &mut savings)?) } else { None };
    let patch = shrink::entries(pruned.as_ref().unwrap_or(session), options, &mut savings);
    let before = session.size();
    if savings.is_empty() {
        return Ok(Slim { before, after: before, savings: savings.by_kind, slimmed: None });
    }
    let slimmed = patch.apply()?;
    let after = slimmed.lines().slices().iter().map(|slice| slice.len() as u64).sum();
    Ok(Slim { before, after, savings: savings.by_kind, slimmed: Some(slimmed) })
}

fn require_slimmable(session: &Session) -> Result<()> {
    let path = session.path().to_owned();
    if session.dialect_traits().editing.reach < Reach::Everything {
        return Err(EditError::CannotSlimDialect { path, dialect: session.dialect() }.into());
    }
    // What looks folded in a broken tree may be back in the context once the tree is mended.
    for finding in check::validate(session, &check::Options::default())?.findings {
        if finding.severity == Severity::Error && finding.rule.class() == Class::SessionCorrupt {
            return Err(EditError::CannotSlimDamaged { path, line: finding.line, problem: finding.message }.into());
        }
    }
    Ok(())
}
