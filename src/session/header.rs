//! The first line of a session.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use crate::json;

/// The first line of a session. Fields that are missing are empty.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    /// The session's id.
    pub id: String,
    /// The format version; inferred from the entries if there is no header.
    pub version: u32,
    /// When the session began, in milliseconds since 1970.
    #[serde(serialize_with = "crate::time::serialize")]
    pub created: Option<i64>,
    /// The project folder.
    pub cwd: String,
    /// The file that this session was forked from.
    pub parent_session: Option<String>,
}

impl Header {
    /// Reads only the start of a file. `None` if there is no header there.
    pub fn read(path: &Path) -> Option<Header> {
        Header::read_raw(path).as_ref().map(Header::of)
    }

    pub(crate) fn read_raw(path: &Path) -> Option<Value> {
        let start = BufReader::new(File::open(path).ok()?.take(1 << 20));
        let mut values = start.split(b'\n').map_while(Result::ok).filter_map(|line| json::parse(&line));
        let header = values.find(|value| value["type"] != "title")?;
        (header["type"] == "session" || header["kind"] == "header").then_some(header)
    }

    pub(crate) fn of(header: &Value) -> Header {
        let version = &header["version"];
        Header {
            id: json::text(&header["id"]).to_owned(),
            version: version.as_f64().or_else(|| version.as_str()?.parse().ok()).map_or(1, |number| number as u32),
            created: crate::time::of(&header["timestamp"]),
            cwd: json::text(&header["cwd"]).to_owned(),
            parent_session: header["parentSession"].as_str().or(header["branchedFrom"].as_str()).map(str::to_owned),
        }
    }
}
