//! `pisess stats`: totals tokens and cost.

use std::path::PathBuf;

use pisess::store::{Grouping, Spending, Stats};
use pisess::{ReadOptions, Totals};

use super::App;
use super::shared::scope::ScopeArgs;
use super::shared::{sessions, visit};
use crate::cli::failure::Outcome;
use crate::cli::render::{json, sheet, terminal};
use crate::cli::views::stats::UsageTotals;

/// Total tokens and cost, counting history that a fork copied once
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess stats --since 30d
  pisess stats --by model --format csv > models.csv")]
pub struct StatsArgs {
    /// Files or folders [default: the session folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What to total by; a reply's usage is split evenly among the tools that it called
    #[arg(long, default_value = "day")]
    by: GroupingName,
    #[command(flatten)]
    scope: ScopeArgs,
    /// How to print the totals
    #[arg(long, default_value = "human")]
    format: StatsFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum StatsFormat {
    Human,
    Json,
    Csv,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum GroupingName {
    Day,
    Model,
    Project,
    Tool,
}

pub fn run(app: &mut App, args: StatsArgs) -> Outcome {
    let files = sessions::find(app, &args.paths)?;
    let visited = visit::each(app, files, |file, reading| {
        let session = file.open(ReadOptions { totals: Totals::Itemised, ..reading })?;
        Spending::of(session)
    });
    for (path, spending) in &visited.done {
        if let Some(line) = spending.damaged_line {
            terminal::findings::warn_of_damaged_line(app.ui, path, line, "is not counted");
        }
    }

    let grouping = match args.by {
        GroupingName::Day => Grouping::Day,
        GroupingName::Model => Grouping::Model,
        GroupingName::Project => Grouping::Project,
        GroupingName::Tool => Grouping::Tool,
    };
    let stats = Stats::of(visited.results().collect(), grouping, &args.scope.into());
    let totals = UsageTotals::new(stats, grouping, visited.passed_over);
    match args.format {
        StatsFormat::Human => terminal::stats::write(app.ui, &totals)?,
        StatsFormat::Json => json::write(app.ui, &totals)?,
        StatsFormat::Csv => sheet::write_stats_as_csv(app.ui, &totals)?,
    }
    Ok(())
}
