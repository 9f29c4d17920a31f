//! Finding the files and folders that move together with a session.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::edit::FolderListing;

/// The move of one file or folder.
pub(super) struct FileMove {
    pub from: PathBuf,
    pub to: PathBuf,
}

/// The folders that sessions are leaving. Each is listed once.
#[derive(Default)]
pub(super) struct OldFolders {
    /// `None` for a folder that cannot be listed.
    listings: HashMap<PathBuf, Option<FolderListing>>,
}

impl OldFolders {
    /// The moves of a session's side files, and last that of the session itself.
    ///
    /// A side file is named as the session is up to its ending, with or without a dot in front.
    pub fn file_moves(&mut self, session: &Path, to: &Path) -> Vec<FileMove> {
        let mut moves = Vec::new();
        if let Some(listing) = self.listing_around(session) {
            let stem = session.file_stem().unwrap_or_default().to_string_lossy();
            for start in [stem.to_string(), format!(".{stem}")] {
                for (name, ending) in listing.starting_with(start.as_ref()) {
                    if is_side_file_ending(ending) {
                        moves.push(FileMove { from: session.with_file_name(name), to: to.with_file_name(name) });
                    }
                }
            }
        }
        moves.push(FileMove { from: session.to_owned(), to: to.to_owned() });
        moves
    }

    pub fn contains(&self, folder: &Path) -> bool {
        self.listings.contains_key(folder)
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.listings.keys()
    }

    fn listing_around(&mut self, session: &Path) -> Option<&FolderListing> {
        let folder = session.parent().unwrap_or(session).to_owned();
        self.listings.entry(folder).or_insert_with_key(|folder| FolderListing::of(folder).ok()).as_ref()
    }
}

/// For `s.jsonl`, the side files are `s`, `s.jsonl.bak` and `s.html`, but not another session such as `s.2.jsonl`.
fn is_side_file_ending(ending: &str) -> bool {
    ending.is_empty() || ending.starts_with(".jsonl.") || (ending.starts_with('.') && !ending.contains(".jsonl"))
}
