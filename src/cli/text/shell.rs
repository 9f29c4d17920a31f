//! Pieces of the commands that the user is invited to copy into a shell.

use std::path::Path;

use super::safe_line;

/// Safe text as one word of a command.
pub fn shell_word(text: &str) -> String {
    // Quoting fails only for a NUL, which safe text does not have.
    shlex::try_quote(&safe_line(text)).unwrap_or_default().into_owned()
}

/// A path as one word of a command, spelt so that it cannot pass for an option.
pub fn shell_path(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.starts_with('-') && text != "-" { shell_word(&format!("./{text}")) } else { shell_word(&text) }
}

/// The command that opens a session in Pi. Pi takes a bare word for a session id, so the path is made absolute.
pub fn open_in_pi(path: &Path) -> String {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    format!("pi --session {}", shell_path(&absolute))
}
