//! A summary of each session, like the one that Pi's `/resume` shows, with forks under their parents.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::check::{self, Severity};
use crate::error::Result;
use crate::read::row::Kind;
use crate::session::{Header, Session};
use crate::words::gist;

/// How many prompts are looked through for one that has text.
const MOST_PROMPTS_TRIED: usize = 20;
/// How much of the first prompt is kept.
const PROMPT_CHARS: usize = 200;

/// What `pisess ls` shows of a session.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    /// The file.
    #[serde(serialize_with = "crate::json::serialize_path")]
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
    /// How many entries have the type `message`, on all branches.
    pub messages: usize,
    /// How many leaves its tree has.
    pub branches: usize,
    /// US dollars, on all branches.
    pub cost: f64,
    /// Bytes of text.
    pub size: u64,
    /// Errors that `validate` finds.
    pub errors: usize,
    /// Warnings that it finds.
    pub warnings: usize,
    /// The name of its dialect.
    pub dialect: &'static str,
    /// How many forks deep it stands in the list. [`nest_forks`] sets it.
    pub depth: usize,
}

impl Listing {
    /// Checks a session and sums it up. It takes one pass if the session was read with its totals.
    pub fn of(session: &Session) -> Result<Listing> {
        session.require_content()?;
        let report = check::validate(session, &check::Options::default())?;
        let last_message_time = session.ledger().last_activity.filter(|&time| time > 0);
        Ok(Listing {
            path: session.path().to_owned(),
            header: session.header().clone(),
            name: session.name(),
            first_prompt: first_prompt(session),
            last_activity: last_message_time.or(session.header().created),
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

fn first_prompt(session: &Session) -> String {
    let prompts = session.entries().filter(|&row| session.kind(row) == Kind::User);
    for row in prompts.take(MOST_PROMPTS_TRIED) {
        let text = gist(&session.view(row).text(), PROMPT_CHARS);
        if !text.is_empty() {
            return text;
        }
    }
    String::new()
}

/// Puts each fork under its parent. A session and its forks stand where the first of them stood.
pub fn nest_forks(sessions: Vec<Listing>) -> Vec<Listing> {
    let parents = parent_places(&sessions);
    let mut children = vec![Vec::new(); sessions.len()];
    for (child, &parent) in parents.iter().enumerate() {
        if let Some(parent) = parent {
            children[parent].push(child);
        }
    }

    let mut waiting: Vec<Option<Listing>> = sessions.into_iter().map(Some).collect();
    let mut nested = Vec::with_capacity(waiting.len());
    for first in 0..waiting.len() {
        if waiting[first].is_none() {
            continue;
        }
        let mut stack = vec![(highest_waiting_ancestor(first, &parents, &waiting), 0)];
        while let Some((place, depth)) = stack.pop() {
            let Some(session) = waiting[place].take() else { continue };
            nested.push(Listing { depth, ..session });
            for &child in children[place].iter().rev() {
                stack.push((child, depth + 1));
            }
        }
    }
    nested
}

fn highest_waiting_ancestor(start: usize, parents: &[Option<usize>], waiting: &[Option<Listing>]) -> usize {
    let mut highest = start;
    // Sessions can name each other as parents in a circle, so the climb has a limit.
    for _ in 1..waiting.len() {
        match parents[highest] {
            Some(parent) if waiting[parent].is_some() => highest = parent,
            _ => break,
        }
    }
    highest
}

/// For each session, the place in the list of the one that it was forked from.
fn parent_places(sessions: &[Listing]) -> Vec<Option<usize>> {
    let index = ParentIndex::of(sessions);
    sessions.iter().map(|session| index.parent_of(session)).collect()
}

/// The place of each session in a list, by everything that a fork may call it.
#[derive(Default)]
struct ParentIndex<'s> {
    by_path: HashMap<PathBuf, usize>,
    /// By file name and by id. If several sessions share one, the first has it.
    by_name: HashMap<&'s OsStr, usize>,
}

impl<'s> ParentIndex<'s> {
    fn of(sessions: &'s [Listing]) -> ParentIndex<'s> {
        let mut index = ParentIndex::default();
        for (place, session) in sessions.iter().enumerate() {
            if let Ok(path) = std::path::absolute(&session.path) {
                index.by_path.insert(path, place);
            }
            index.by_name.entry(OsStr::new(&session.header.id)).or_insert(place);
            index.by_name.entry(session.path.file_name().unwrap_or_default()).or_insert(place);
        }
        index
    }

    fn parent_of(&self, fork: &Listing) -> Option<usize> {
        let parent = Path::new(fork.header.parent_session.as_ref()?);
        if let Some(&place) = self.by_path.get(parent) {
            return Some(place);
        }
        // The folder may have been copied from elsewhere, so a parent is also known by its file's name or its id.
        let namesake = *self.by_name.get(parent.file_name()?)?;
        let is_another_file = parent.is_absolute() && parent.exists();
        if is_another_file { None } else { Some(namesake) }
    }
}
