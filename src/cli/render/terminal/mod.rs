//! Text for a person at a terminal: the `human` format of every command.

mod diagnostic;
pub mod diff;
pub mod doctor;
pub mod explain;
pub mod export;
pub mod findings;
pub mod inspect;
pub mod live;
pub mod ls;
pub mod plan;
pub mod relocate;
pub mod repair;
pub mod replay;
mod saved;
pub mod search;
pub mod slim;
pub mod stats;
mod table;
pub mod transcript;
pub mod tree;
pub mod validate;

use anstyle::Style;
use pisess::{Kind, View};

use crate::cli::ui::style::{BLUE, CYAN, DIM, GREEN, MAGENTA, RED, YELLOW};

fn kind_style(kind: Kind) -> Style {
    match kind {
        Kind::User => CYAN,
        Kind::Assistant => GREEN,
        Kind::ToolResult | Kind::Bash => BLUE,
        Kind::Compaction | Kind::Reset | Kind::BranchSummary => MAGENTA,
        Kind::CustomMessage | Kind::Aside | Kind::ContextEdit => YELLOW,
        _ => DIM,
    }
}

fn entry_style(view: &View) -> Style {
    if view.failure.is_some() { RED } else { kind_style(view.kind) }
}
