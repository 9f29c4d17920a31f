//! `pisess explain`: prints the manual of rules.

use super::App;
use super::shared::values::known_code;
use crate::cli::failure::Outcome;
use crate::cli::render::{json, markdown, terminal};
use crate::cli::views::explain::RuleList;

/// Explain a rule: its symptom, cause and repair
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess explain
  pisess explain dangling_parent")]
pub struct ExplainArgs {
    /// A rule or a class [default: list every rule]
    #[arg(value_parser = known_code)]
    code: Option<String>,
    /// How to print it
    #[arg(long, default_value = "human")]
    format: ExplainFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ExplainFormat {
    Human,
    Json,
    Markdown,
}

pub fn run(app: &mut App, args: ExplainArgs) -> Outcome {
    let list = RuleList::matching(args.code.as_deref());
    match args.format {
        ExplainFormat::Human => terminal::explain::write(app.ui, &list)?,
        ExplainFormat::Json => json::write(app.ui, &list.json())?,
        ExplainFormat::Markdown => markdown::explain::write(app.ui, &list)?,
    }
    Ok(())
}
