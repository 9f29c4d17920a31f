//! `pisess inspect`: sums up one session.

use std::path::PathBuf;

use pisess::Totals;

use super::App;
use super::shared::sessions;
use crate::cli::failure::Outcome;
use crate::cli::render::{json, terminal};
use crate::cli::views::Length;
use crate::cli::views::inspect::Inspection;

/// Sum up a session on one screen: health, leaves, folds, cost and size
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess inspect
  pisess inspect session.jsonl --format json")]
pub struct InspectArgs {
    /// The session [default: the one that `pi --continue` would open]
    session: Option<PathBuf>,
    /// List every leaf and fold, not just the newest
    #[arg(long)]
    all: bool,
    /// How to print it
    #[arg(long, default_value = "human")]
    format: InspectFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum InspectFormat {
    Human,
    Json,
}

pub fn run(app: &mut App, args: InspectArgs) -> Outcome {
    let (session, report) = sessions::open_with_report(app, args.session.as_deref(), Totals::Costs)?;
    let inspection = Inspection { session: &session, report: &report, overview: session.overview() };
    let length = if args.all { Length::Full } else { Length::Short };
    match args.format {
        InspectFormat::Human => terminal::inspect::write(app.ui, &inspection, length)?,
        InspectFormat::Json => json::write(app.ui, &inspection.json())?,
    }
    Ok(())
}
