//! Findings in the formats that CI systems read.

pub mod github;
pub mod junit;
pub mod sarif;

use std::path::Path;

/// CI systems match a path against the files of the repository, which a leading `./` would defeat.
fn without_leading_dot(path: &Path) -> &Path {
    path.strip_prefix(".").unwrap_or(path)
}
