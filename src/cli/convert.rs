use std::path::PathBuf;

use pisess::edit;

use super::app::{App, Format, Outcome, formats};
use super::fork::save;

/// Write any dialect or version that pisess reads as a Pi version 3 session
#[derive(clap::Args)]
#[command(after_help = "Example:
  pisess convert from-oh-my-pi.jsonl -o for-pi.jsonl")]
pub struct Args {
    /// The session
    session: PathBuf,
    /// The file to write, which must not exist
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// How to print the report
    #[arg(long, default_value = "human", value_parser = formats(&[]))]
    format: Format,
}

pub fn run(app: &mut App, args: Args) -> Outcome {
    let (source, _) = app.open_quietly(Some(&args.session), pisess::Totals::None)?;
    save(app, &source, &edit::convert(&source)?, &args.output, args.format)
}
