//! `pisess context`: prints what the model receives.

use std::path::PathBuf;

use super::App;
use super::shared::sessions;
use crate::cli::failure::Outcome;
use crate::cli::render::{json, terminal};
use crate::cli::views::Length;
use crate::cli::views::context::ContextView;

/// Print what the model receives, with compactions and edits applied
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess context session.jsonl
  pisess context session.jsonl --at @~2 --format json")]
pub struct ContextArgs {
    /// The session [default: the one that `pi --continue` would open]
    session: Option<PathBuf>,
    /// The context at this entry [default: the active leaf]
    #[arg(long, value_name = "REF")]
    at: Option<String>,
    /// Do not shorten long output
    #[arg(long)]
    full: bool,
    /// How to print it; json equals Pi's buildSessionContext()
    #[arg(long, default_value = "human")]
    format: ContextFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ContextFormat {
    Human,
    Json,
}

pub fn run(app: &mut App, args: ContextArgs) -> Outcome {
    let session = sessions::open(app, args.session.as_deref())?;
    let leaf = session.resolve_or_active(args.at.as_deref())?;
    let context = session.context(leaf);
    let view = ContextView { session: &session, context: &context };
    let length = if args.full { Length::Full } else { Length::Short };
    match args.format {
        ContextFormat::Human => terminal::transcript::write_context(app.ui, &view, length)?,
        ContextFormat::Json => json::write(app.ui, &context)?,
    }
    Ok(())
}
