//! Reading a file of settings, which need not exist.

use std::fmt::Display;
use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value;

use crate::error::{ConfigError, During, Error, Result};

/// The text of a file, or `None` if there is no such file.
pub(crate) fn read_text(path: &Path) -> Result<Option<String>> {
    let bytes = match std::fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        read => read.during("read", path)?,
    };
    // This also drops a byte order mark, and reads UTF-16 if the mark says so.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(Some(text.into_owned()))
}

/// One of Pi's JSON files; `Null` if it is absent or empty.
pub(super) fn read_json(path: &Path) -> Result<Value> {
    read_with(path, |text| serde_json::from_str(text))
}

/// Like [`read_json`], for a file that may have comments and trailing commas.
pub(super) fn read_json5(path: &Path) -> Result<Value> {
    read_with(path, |text| json5::from_str(text))
}

fn read_with<E: Display>(path: &Path, parse: fn(&str) -> Result<Value, E>) -> Result<Value> {
    let text = read_text(path)?.unwrap_or_default();
    if text.trim().is_empty() {
        return Ok(Value::Null);
    }
    parse(&text).map_err(|error| malformed(path, error))
}

pub(super) fn malformed(path: &Path, why: impl Display) -> Error {
    ConfigError::Malformed { path: path.to_owned(), why: why.to_string() }.into()
}
