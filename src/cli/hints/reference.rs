//! Hints for a reference that names no single entry.

use pisess::error::ReferenceError;

pub fn describe(error: &ReferenceError) -> String {
    match error {
        ReferenceError::NoMatch { .. } => format!("{error}; `pisess tree --all` lists them"),
        _ => error.to_string(),
    }
}
