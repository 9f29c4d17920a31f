//! Hints for a session that cannot be written or slimmed.

use pisess::error::EditError;

pub fn describe(error: &EditError) -> String {
    let hint = match error {
        EditError::NotAPlainFile { .. } => "use -o FILE",
        EditError::DamagedJournal { .. } => "run `pisess repair` on it, and replay again",
        EditError::CannotSlimDialect { .. } => "`pisess convert` makes one that it can",
        EditError::CannotSlimDamaged { .. } => "run `pisess repair` on it first",
        _ => return error.to_string(),
    };
    format!("{error}; {hint}")
}
