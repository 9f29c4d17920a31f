//! The first line of a session.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde::Serialize;

use crate::json;
use crate::message::Entry;
use crate::read::dialect::header_among;

/// How far into a file its header is looked for, when the rest of it is not read.
const HEADER_REACH: u64 = 1 << 20;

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
        Header::read_line(path).as_ref().map(Header::of)
    }

    /// Like [`Header::read`], but gives the whole line.
    pub(crate) fn read_line(path: &Path) -> Option<Entry> {
        let start = BufReader::new(File::open(path).ok()?.take(HEADER_REACH));
        let lines = start.split(b'\n').map_while(Result::ok);
        header_among(lines.filter_map(|line| json::parse(&line)).map(Entry::new))
    }

    pub(crate) fn of(header: &Entry) -> Header {
        Header {
            id: header.id().unwrap_or_default().to_owned(),
            version: header.version(),
            created: header.time(),
            cwd: header.cwd().unwrap_or_default().to_owned(),
            parent_session: header.parent_session().map(str::to_owned),
        }
    }
}
