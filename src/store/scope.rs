//! The project and the span of time that a command is held to.

use std::path::{Component, Path, PathBuf};

/// With every field `None`, it takes in everything.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Sessions whose `cwd` is this folder or lies in it; a bare name also matches a `cwd` that ends in it.
    pub project: Option<PathBuf>,
    /// From this time on, in milliseconds since 1970.
    pub since: Option<i64>,
    /// Up to this time.
    pub until: Option<i64>,
}

impl Scope {
    /// Whether a session with this `cwd` is in scope.
    pub fn has_project(&self, cwd: &str) -> bool {
        let is_name = |project: &Path| project.components().all(|part| matches!(part, Component::Normal(_)));
        let cwd = Path::new(cwd);
        self.project.as_deref().is_none_or(|project| {
            (is_name(project) && cwd.ends_with(project))
                || cwd.starts_with(whole_path(project))
                || project.canonicalize().is_ok_and(|real| cwd.starts_with(real))
        })
    }

    /// What has no time is in scope only if no span is set.
    pub fn has_time(&self, time: Option<i64>) -> bool {
        self.since.is_none_or(|since| time >= Some(since))
            && self.until.is_none_or(|until| time.is_some_and(|time| time <= until))
    }
}

/// An absolute path with no `.`, `..` or final slash, whether or not it exists.
pub(super) fn whole_path(path: &Path) -> PathBuf {
    let mut whole = PathBuf::new();
    for part in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        if part == Component::ParentDir {
            whole.pop();
        } else {
            whole.push(part);
        }
    }
    whole
}
