//! The project and the span of time that a command is limited to.

use std::path::{Component, Path, PathBuf};

use super::paths::normal_path;

/// Which sessions and entries count. With every field `None`, all do.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Sessions whose `cwd` is this folder or lies in it. A bare name also matches a `cwd` that ends in it.
    pub project: Option<PathBuf>,
    /// From this time on, in milliseconds since 1970.
    pub since: Option<i64>,
    /// Up to and including this time.
    pub until: Option<i64>,
}

impl Scope {
    /// Whether a session with this `cwd` counts.
    pub fn has_project(&self, cwd: &str) -> bool {
        let Some(project) = &self.project else { return true };
        let cwd = Path::new(cwd);
        let is_bare_name = project.components().all(|part| matches!(part, Component::Normal(_)));
        if is_bare_name && cwd.ends_with(project) {
            return true;
        }
        cwd.starts_with(normal_path(project)) || project.canonicalize().is_ok_and(|real| cwd.starts_with(real))
    }

    /// Whether something of this time counts. What has no time counts only if no span is set.
    pub fn has_time(&self, time: Option<i64>) -> bool {
        let Some(time) = time else { return self.since.is_none() && self.until.is_none() };
        self.since.is_none_or(|since| time >= since) && self.until.is_none_or(|until| time <= until)
    }
}
