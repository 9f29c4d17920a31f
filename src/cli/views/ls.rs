//! What `ls` shows.

use pisess::store::Listing;
use serde::Serialize;

use super::files::PassedOver;
use crate::cli::text::money;
use crate::words::{number, size};

const SHORTEST_ID: usize = 8;
/// The length of a UUID.
const LONGEST_ID: usize = 36;
/// Forks of forks are indented no further than this.
const DEEPEST_FORK: usize = 4;

#[derive(Serialize)]
pub struct SessionList {
    pub sessions: Vec<Listing>,
    #[serde(flatten)]
    pub passed_over: PassedOver,
    /// How many characters of an id tell the sessions apart.
    #[serde(skip)]
    pub id_length: usize,
    #[serde(skip)]
    pub is_sorted_by_size: bool,
    /// How many sessions were read, before the filters and the limit.
    #[serde(skip)]
    pub sessions_read: usize,
}

impl SessionList {
    /// Whether there were sessions, and none passed the filters. If none could be read, an error has said so already.
    pub fn is_filtered_to_nothing(&self) -> bool {
        self.sessions.is_empty() && self.sessions_read > 0
    }
}

/// One column of the list.
#[derive(Clone, Copy)]
pub enum Field {
    Id,
    Title,
    Project,
    LastActivity,
    Messages,
    Branches,
    Cost,
    Size,
    Health,
}

impl Field {
    pub fn heading(self) -> &'static str {
        match self {
            Field::Id => "id",
            Field::Title => "session",
            Field::Project => "project",
            Field::LastActivity => "active",
            Field::Messages => "messages",
            Field::Branches => "branches",
            Field::Cost => "cost",
            Field::Size => "size",
            Field::Health => "health",
        }
    }

    /// In full, and not yet safe to print. `local_time` puts a time into words.
    pub fn cell(self, listing: &Listing, local_time: impl Fn(Option<i64>) -> String) -> String {
        match self {
            Field::Id => listing.header.id.clone(),
            Field::Title => nested_title(listing),
            Field::Project => listing.header.cwd.clone(),
            Field::LastActivity => local_time(listing.last_activity),
            Field::Messages => number(listing.messages),
            Field::Branches => number(listing.branches),
            Field::Cost => money(listing.cost),
            Field::Size => size(listing.size),
            Field::Health => health(listing).to_owned(),
        }
    }
}

/// The session's name, or else its first prompt.
pub fn title(listing: &Listing) -> &str {
    if let Some(name) = &listing.name {
        name
    } else if listing.messages == 0 {
        "(no messages)"
    } else {
        &listing.first_prompt
    }
}

/// The title, with an arrow in front if the session is a fork.
fn nested_title(listing: &Listing) -> String {
    if listing.depth == 0 {
        return title(listing).to_owned();
    }
    let indent = " ".repeat(listing.depth.min(DEEPEST_FORK) - 1);
    format!("{indent}↳ {}", title(listing))
}

fn health(listing: &Listing) -> &'static str {
    if listing.errors > 0 {
        "error"
    } else if listing.warnings > 0 {
        "warn"
    } else {
        "ok"
    }
}

/// How many characters tell these ids apart. Pi's ids start with the time, so eight may not be enough.
pub fn distinct_id_length(listings: &[Listing]) -> usize {
    let mut ids: Vec<&str> = listings.iter().map(|listing| listing.header.id.as_str()).collect();
    ids.sort_unstable();
    ids.dedup();
    let mut longest_shared = 0;
    for neighbours in ids.windows(2) {
        let shared = neighbours[0].chars().zip(neighbours[1].chars()).take_while(|(a, b)| a == b).count();
        longest_shared = longest_shared.max(shared);
    }
    (longest_shared + 1).clamp(SHORTEST_ID, LONGEST_ID)
}
