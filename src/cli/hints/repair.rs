//! Hints for a repair that cannot be planned.

use pisess::error::RepairError;

pub fn describe(error: &RepairError) -> String {
    let hint = match error {
        RepairError::EntriesNotEditable { .. } => "`pisess convert` makes one that it can",
        RepairError::LeafNotMovable { .. } => "use `pisess fork --at`",
        RepairError::NotSent { .. } => "`pisess context` lists those",
        RepairError::CannotOmitOnOneBranch { .. } => "`pisess convert` makes one that can",
        _ => return error.to_string(),
    };
    format!("{error}; {hint}")
}
