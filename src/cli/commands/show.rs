//! `pisess show`: prints a transcript.

use std::path::PathBuf;

use super::App;
use super::shared::sessions;
use crate::cli::failure::Outcome;
use crate::cli::render::{html, json, markdown, terminal};
use crate::cli::views::Length;
use crate::cli::views::transcript::{Audience, Transcript};

/// Print the path to a leaf as a transcript
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess show session.jsonl | less
  pisess show session.jsonl --at 4f2a --full --format markdown > chat.md
  pisess show session.jsonl --format html > chat.html")]
pub struct ShowArgs {
    /// The session [default: the one that `pi --continue` would open]
    session: Option<PathBuf>,
    /// End at this entry [default: the active leaf]
    #[arg(long, value_name = "REF")]
    at: Option<String>,
    /// Do not shorten long output
    #[arg(long)]
    full: bool,
    /// How to print it
    #[arg(long, default_value = "human")]
    format: ShowFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ShowFormat {
    Human,
    Json,
    Markdown,
    Html,
}

pub fn run(app: &mut App, args: ShowArgs) -> Outcome {
    let session = sessions::open(app, args.session.as_deref())?;
    let leaf = session.resolve_or_active(args.at.as_deref())?;
    let audience = match args.format {
        ShowFormat::Human | ShowFormat::Json => Audience::User,
        ShowFormat::Markdown | ShowFormat::Html => Audience::Public,
    };
    let transcript = Transcript::new(&session, leaf, audience);
    let length = if args.full { Length::Full } else { Length::Short };
    match args.format {
        ShowFormat::Human => terminal::transcript::write(app.ui, &transcript, length)?,
        ShowFormat::Json => json::write_transcript(app.ui, &transcript)?,
        ShowFormat::Markdown => markdown::transcript::write(app.ui, &transcript, length)?,
        ShowFormat::Html => html::transcript::write(app.ui, &transcript, length)?,
    }
    Ok(())
}
