//! Hints for sessions that cannot be found or moved.

use pisess::error::StoreError;

pub fn describe(error: &StoreError) -> String {
    let hint = match error {
        StoreError::NoSessionForProject { .. } => "name one, or see `pisess ls`",
        StoreError::UnreadableHeader => "`pisess validate` says which",
        _ => return error.to_string(),
    };
    format!("{error}; {hint}")
}
