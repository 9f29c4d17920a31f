//! What `fork` and `convert` show: the new session, and how to open it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use pisess::Session;
use pisess::check::Finding;
use pisess::edit::Export;
use serde::Serialize;

use crate::cli::text::open_in_pi;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NewSession<'a> {
    pub output: Cow<'a, str>,
    pub id: &'a str,
    pub entries: usize,
    #[serde(rename = "dialect")]
    pub source_dialect: &'a str,
    #[serde(skip)]
    pub source_version: u32,
    /// For each type of entry that Pi does not have, how many were kept as `custom` entries.
    pub set_aside: &'a BTreeMap<String, usize>,
    pub fixes: &'a [Finding],
    /// The command that opens it in Pi.
    pub command: String,
}

impl<'a> NewSession<'a> {
    pub fn new(source: &'a Session, export: &'a Export, output: &'a Path) -> NewSession<'a> {
        NewSession {
            output: output.to_string_lossy(),
            id: &export.session.header().id,
            entries: export.session.entries().count(),
            source_dialect: source.dialect(),
            source_version: source.header().version,
            set_aside: &export.set_aside,
            fixes: &export.fixes,
            command: open_in_pi(output),
        }
    }
}
