//! `pisess search`: finds text in sessions.

use std::path::PathBuf;

use pisess::Kind;
use pisess::store::{Query, Search};

use super::App;
use super::shared::scope::ScopeArgs;
use super::shared::{sessions, visit};
use crate::cli::failure::Outcome;
use crate::cli::render::{json, terminal};
use crate::cli::status::Status;
use crate::cli::views::search::SearchResults;

/// Find text in messages, tool arguments and results, on every branch
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess search 'connection refused'
  pisess search --regex 'rm -rf \\S+' --tool bash --since 7d")]
pub struct SearchArgs {
    /// The text to find
    pattern: String,
    /// Files or folders [default: the session folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Take the pattern as a regular expression
    #[arg(long, short = 'E')]
    regex: bool,
    /// Ignore case
    #[arg(long, short)]
    ignore_case: bool,
    /// Only messages of this role; can be repeated
    #[arg(long, value_delimiter = ',')]
    role: Vec<RoleName>,
    /// Only the calls and results of this tool; can be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    tool: Vec<String>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// How to print the hits
    #[arg(long, default_value = "human")]
    format: SearchFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SearchFormat {
    Human,
    Json,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RoleName {
    User,
    Assistant,
    #[value(name = "toolResult", aliases = ["tool", "result", "tool_result"])]
    ToolResult,
    System,
    #[value(name = "bashExecution", alias = "shell")]
    Shell,
    #[value(alias = "note")]
    Custom,
    Summary,
}

impl RoleName {
    fn kinds(self) -> &'static [Kind] {
        match self {
            RoleName::User => &[Kind::User],
            RoleName::Assistant => &[Kind::Assistant],
            RoleName::ToolResult => &[Kind::ToolResult],
            RoleName::System => &[Kind::System],
            RoleName::Shell => &[Kind::Bash],
            RoleName::Custom => &[Kind::CustomMessage, Kind::Aside, Kind::OtherRole],
            RoleName::Summary => &[Kind::Compaction, Kind::BranchSummary],
        }
    }
}

pub fn run(app: &mut App, args: SearchArgs) -> Outcome {
    let search = Search::new(Query {
        pattern: args.pattern,
        is_regex: args.regex,
        ignores_case: args.ignore_case,
        kinds: args.role.iter().flat_map(|role| role.kinds()).copied().collect(),
        tools: args.tool,
        scope: args.scope.into(),
    })?;
    let files = sessions::find(app, &args.paths)?;
    let searched = visit::each(app, files, |file, reading| search.in_file(file, reading));
    for (path, hits) in &searched.done {
        if let Some(line) = hits.damaged_line {
            terminal::findings::warn_of_damaged_line(app.ui, path, line, "was not searched");
        }
    }

    let results = SearchResults::new(searched);
    if results.files.is_empty() {
        app.status.raise_to(Status::Negative);
    }
    match args.format {
        SearchFormat::Human => terminal::search::write(app.ui, &results)?,
        SearchFormat::Json => json::write(app.ui, &results.json())?,
    }
    Ok(())
}
