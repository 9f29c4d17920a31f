//! `pisess convert`: writes a session in Pi's current format.

use std::path::PathBuf;

use pisess::{Totals, edit};

use super::App;
use super::shared::export::{ExportFormat, save};
use super::shared::sessions;
use crate::cli::failure::Outcome;

/// Write any dialect or version that pisess reads as a Pi version 3 session
#[derive(clap::Args)]
#[command(after_help = "Example:
  pisess convert from-oh-my-pi.jsonl -o for-pi.jsonl")]
pub struct ConvertArgs {
    /// The session
    session: PathBuf,
    /// The file to write, which must not exist
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// How to print the report
    #[arg(long, default_value = "human")]
    format: ExportFormat,
}

pub fn run(app: &mut App, args: ConvertArgs) -> Outcome {
    // The user is warned of the damage that is left in the new session, and not of that in its source.
    let (source, _) = sessions::open_with_report(app, Some(&args.session), Totals::None)?;
    let export = edit::convert(&source)?;
    save(app.ui, &source, &export, &args.output, args.format)
}
