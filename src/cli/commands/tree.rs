//! `pisess tree`: draws the branches of a session.

use std::path::PathBuf;

use pisess::Detail;

use super::App;
use super::shared::sessions;
use crate::cli::failure::Outcome;
use crate::cli::render::{graph, json, terminal};
use crate::cli::views::tree::TreeView;

/// Draw the branches, with straight runs collapsed
#[derive(clap::Args)]
#[command(after_help = "● is on the active path, ○ is not, and ◆ is the leaf that Pi resumes from.

Examples:
  pisess tree session.jsonl
  pisess tree session.jsonl --format dot | dot -Tsvg > tree.svg")]
pub struct TreeArgs {
    /// The session [default: the one that `pi --continue` would open]
    session: Option<PathBuf>,
    /// Show every entry
    #[arg(long)]
    all: bool,
    /// How to draw it
    #[arg(long, default_value = "human")]
    format: TreeFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum TreeFormat {
    Human,
    Json,
    Dot,
    Mermaid,
}

pub fn run(app: &mut App, args: TreeArgs) -> Outcome {
    let session = sessions::open(app, args.session.as_deref())?;
    let detail = if args.all { Detail::Everything } else { Detail::Landmarks };
    let tree = TreeView { session: &session, nodes: session.layout(detail) };
    match args.format {
        TreeFormat::Human => terminal::tree::write(app.ui, &tree)?,
        TreeFormat::Json => json::write(app.ui, &tree.json())?,
        TreeFormat::Dot => graph::write_dot(app.ui, &tree)?,
        TreeFormat::Mermaid => graph::write_mermaid(app.ui, &tree)?,
    }
    Ok(())
}
