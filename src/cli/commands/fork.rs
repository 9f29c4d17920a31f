//! `pisess fork`: writes one path as a new session.

use std::path::PathBuf;

use pisess::{Totals, edit};

use super::App;
use super::shared::export::{ExportFormat, save};
use super::shared::sessions;
use crate::cli::failure::Outcome;

/// Write one path as a new Pi session
#[derive(clap::Args)]
#[command(after_help = "Example:
  pisess fork session.jsonl --at quick-fix -o quick-fix.jsonl")]
pub struct ForkArgs {
    /// The session
    session: PathBuf,
    /// The last entry to keep [default: the active leaf]
    #[arg(long, value_name = "REF")]
    at: Option<String>,
    /// The file to write, which must not exist
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// How to print the report
    #[arg(long, default_value = "human")]
    format: ExportFormat,
}

pub fn run(app: &mut App, args: ForkArgs) -> Outcome {
    // The user is warned of the damage that is left in the new session, and not of that in its source.
    let (source, _) = sessions::open_with_report(app, Some(&args.session), Totals::None)?;
    let export = edit::fork(&source, args.at.as_deref())?;
    save(app.ui, &source, &export, &args.output, args.format)
}
