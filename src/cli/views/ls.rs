//! What `ls` shows.

use pisess::store::Listing;
use serde::Serialize;

use super::files::PassedOver;

const SHORTEST_ID: usize = 8;
/// The length of a UUID.
const LONGEST_ID: usize = 36;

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

pub fn health(listing: &Listing) -> &'static str {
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
