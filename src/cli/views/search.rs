//! What `search` shows.

use std::borrow::Cow;
use std::path::PathBuf;

use pisess::store::{Hit, Hits};
use serde::Serialize;

use super::files::{PassedOver, Visited};

pub struct SearchResults {
    /// Only the files that have a hit.
    pub files: Vec<(PathBuf, Hits)>,
    passed_over: PassedOver,
}

impl SearchResults {
    pub fn new(searched: Visited<Hits>) -> SearchResults {
        let mut files = searched.done;
        files.retain(|(_, file)| !file.hits.is_empty());
        SearchResults { files, passed_over: searched.passed_over }
    }

    pub fn hit_count(&self) -> usize {
        self.files.iter().map(|(_, file)| file.hits.len()).sum()
    }

    pub fn json(&self) -> impl Serialize {
        let mut matches = Vec::new();
        for (path, file) in &self.files {
            for hit in &file.hits {
                matches.push(MatchJson { path: path.to_string_lossy(), session: &file.session, hit });
            }
        }
        SearchJson { matches, passed_over: &self.passed_over }
    }
}

#[derive(Serialize)]
struct SearchJson<'a> {
    matches: Vec<MatchJson<'a>>,
    #[serde(flatten)]
    passed_over: &'a PassedOver,
}

#[derive(Serialize)]
struct MatchJson<'a> {
    path: Cow<'a, str>,
    session: &'a str,
    #[serde(flatten)]
    hit: &'a Hit,
}
