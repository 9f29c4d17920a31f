//! What `slim` shows.

use std::path::Path;

use pisess::edit::Slim;
use serde::Serialize;

use super::files::{Saved, SavedJson};

pub struct SlimmedFile {
    pub slim: Slim,
    pub saved: Saved,
}

#[derive(Serialize)]
pub struct SlimmedFileJson<'a> {
    #[serde(flatten)]
    slim: &'a Slim,
    #[serde(flatten)]
    saved: SavedJson<'a>,
}

impl<'a> SlimmedFileJson<'a> {
    pub fn new(path: &'a Path, file: &'a SlimmedFile) -> SlimmedFileJson<'a> {
        SlimmedFileJson { slim: &file.slim, saved: SavedJson::new(path, &file.saved) }
    }
}
