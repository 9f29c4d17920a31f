//! One line about each session, as Pi's `/resume` shows it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::check::{self, Severity};
use crate::error::Result;
use crate::read::row::Kind;
use crate::session::{Header, Session};
use crate::words::gist;

/// What `pisess ls` shows of a session.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    /// The file.
    #[serde(serialize_with = "crate::words::serialize_path")]
    pub path: PathBuf,
    /// Its header.
    #[serde(flatten)]
    pub header: Header,
    /// The name that the user gave it.
    pub name: Option<String>,
    /// The start of the first prompt.
    pub first_prompt: String,
    /// The time of the newest prompt or reply, or else of the header.
    #[serde(serialize_with = "crate::time::serialize")]
    pub last_activity: Option<i64>,
    /// Entries of the type `message`, on all branches.
    pub messages: usize,
    /// Leaves.
    pub branches: usize,
    /// US dollars, on all branches.
    pub cost: f64,
    /// Bytes of text.
    pub size: u64,
    /// Errors that `validate` finds.
    pub errors: usize,
    /// Warnings that it finds.
    pub warnings: usize,
    /// Whose file it is.
    pub dialect: &'static str,
    /// How many forks deep it stands in the list. [`nest_forks`] sets it.
    pub depth: usize,
}

impl Listing {
    /// Checks a session and sums it up. It takes one pass if the session was read with its totals.
    pub fn of(session: &Session) -> Result<Listing> {
        session.require_content()?;
        let report = check::validate(session, &check::Options::default())?;
        let prompts = session.entries().filter(|&row| session.kind(row) == Kind::User);
        let mut texts = prompts.take(20).map(|row| gist(&session.view(row).text(), 200));
        Ok(Listing {
            path: session.path().to_owned(),
            header: session.header().clone(),
            name: session.name(),
            first_prompt: texts.find(|text| !text.is_empty()).unwrap_or_default(),
            last_activity: session.ledger().last_activity.filter(|&time| time > 0).or(session.header().created),
            messages: session.entries().filter(|&row| session.kind(row).is_message()).count(),
            branches: session.leaves().len(),
            cost: session.usage().cost,
            size: session.size(),
            errors: report.count(Severity::Error),
            warnings: report.count(Severity::Warning),
            dialect: report.dialect,
            depth: 0,
        })
    }
}

/// Puts each fork under its parent. A family stands where its first member stood.
pub fn nest_forks(listings: Vec<Listing>) -> Vec<Listing> {
    // A folder may have been copied from elsewhere, so a parent is known by its file's name, or by its id.
    let mut by_name = HashMap::new();
    for (place, listing) in listings.iter().enumerate().rev() {
        by_name.insert(listing.header.id.as_ref(), place);
        by_name.insert(listing.path.file_name().unwrap_or_default(), place);
    }
    let by_path: HashMap<PathBuf, usize> = listings
        .iter()
        .enumerate()
        .filter_map(|(place, listing)| Some((std::path::absolute(&listing.path).ok()?, place)))
        .collect();
    let parent_of = |listing: &Listing| {
        let parent = Path::new(listing.header.parent_session.as_ref()?);
        by_path
            .get(parent)
            .or_else(|| by_name.get(parent.file_name()?).filter(|_| !parent.is_absolute() || !parent.exists()))
            .copied()
    };
    let parents: Vec<Option<usize>> = listings.iter().map(parent_of).collect();
    let mut children = vec![Vec::new(); listings.len()];
    parents
        .iter()
        .enumerate()
        .for_each(|(child, parent)| parent.iter().for_each(|&parent| children[parent].push(child)));
    let mut waiting: Vec<Option<Listing>> = listings.into_iter().map(Some).collect();
    let mut nested = Vec::with_capacity(waiting.len());
    for first in 0..waiting.len() {
        // The bound ends a circle of forks.
        let line = std::iter::successors(Some(first), |&at| parents[at]).take(waiting.len());
        let mut stack: Vec<_> =
            line.take_while(|&at| waiting[at].is_some()).last().map(|root| (root, 0)).into_iter().collect();
        while let Some((at, depth)) = stack.pop() {
            if let Some(listing) = waiting[at].take() {
                nested.push(Listing { depth, ..listing });
                stack.extend(children[at].iter().rev().map(|&child| (child, depth + 1)));
            }
        }
    }
    nested
}
