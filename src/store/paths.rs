//! The names of projects' session folders, and the forms of a path that can be compared.

use std::path::{Component, Path, PathBuf};

/// The name of the folder in which Pi keeps a project's sessions.
pub fn project_folder_name(cwd: &Path) -> String {
    let cwd = cwd.to_string_lossy();
    let without_root = cwd.strip_prefix(['/', '\\']).unwrap_or(&cwd);
    format!("--{}--", flatten(without_root))
}

/// Makes a path into the name of one folder.
pub(super) fn flatten(path: &str) -> String {
    path.replace(['/', '\\', ':'], "-")
}

/// An absolute path with no `.`, `..` or final slash, whether or not it exists.
pub(super) fn normal_path(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path);
    let mut normal = PathBuf::new();
    for part in absolute.as_deref().unwrap_or(path).components() {
        if part == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}

/// The path with every symbolic link followed. One that does not exist stays as it is.
pub(super) fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
