//! `pisess ls`: lists sessions.

use std::cmp::Ordering;
use std::path::PathBuf;

use pisess::store::{Listing, Scope, nest_forks};
use pisess::{ReadOptions, Totals};

use super::App;
use super::shared::scope::ScopeArgs;
use super::shared::{sessions, visit};
use crate::cli::failure::Outcome;
use crate::cli::render::{json, terminal};
use crate::cli::status::Status;
use crate::cli::views::ls::{SessionList, distinct_id_length, title};

/// List sessions, newest first, with forks under their parent
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess ls --project . --since 7d
  pisess ls --sort size --limit 10")]
pub struct LsArgs {
    /// Files or folders [default: the session folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// Newest, dearest or largest first; forks are nested only when it is by time
    #[arg(long, value_name = "KEY", default_value = "activity")]
    sort: SortKey,
    /// Turn the order round
    #[arg(long, short)]
    reverse: bool,
    /// Only the first N
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// How to print the list
    #[arg(long, default_value = "human")]
    format: LsFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LsFormat {
    Human,
    Json,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum SortKey {
    Activity,
    Created,
    Cost,
    Size,
    Messages,
    Name,
    Project,
}

impl SortKey {
    /// Times and amounts go from the greatest down, and names in alphabetical order.
    fn compare(self, a: &Listing, b: &Listing) -> Ordering {
        match self {
            SortKey::Activity => b.last_activity.cmp(&a.last_activity),
            SortKey::Created => b.header.created.cmp(&a.header.created),
            SortKey::Cost => b.cost.total_cmp(&a.cost),
            SortKey::Size => b.size.cmp(&a.size),
            SortKey::Messages => b.messages.cmp(&a.messages),
            SortKey::Name => title(a).to_lowercase().cmp(&title(b).to_lowercase()),
            SortKey::Project => a.header.cwd.cmp(&b.header.cwd),
        }
    }
}

pub fn run(app: &mut App, args: LsArgs) -> Outcome {
    app.ui.screen().find_zone_in_background();
    let files = sessions::find(app, &args.paths)?;
    let visited = visit::each(app, files, |file, reading| {
        let session = file.open(ReadOptions { totals: Totals::Costs, ..reading })?;
        Listing::of(&session)
    });
    let sessions_read = visited.done.len();

    let scope = Scope::from(args.scope);
    let mut listings: Vec<Listing> = visited.done.into_iter().map(|(_, listing)| listing).collect();
    listings.retain(|listing| scope.has_project(&listing.header.cwd) && scope.has_time(listing.last_activity));
    if args.reverse {
        listings.sort_by(|a, b| args.sort.compare(a, b).reverse());
    } else {
        listings.sort_by(|a, b| args.sort.compare(a, b));
    }
    // An id must also differ from those of the sessions that the limit hides.
    let id_length = distinct_id_length(&listings);
    if let Some(limit) = args.limit {
        listings.truncate(limit);
    }
    if matches!(args.sort, SortKey::Activity | SortKey::Created) {
        listings = nest_forks(listings);
    }
    if listings.is_empty() {
        app.status.raise_to(Status::Negative);
    }

    let list = SessionList {
        sessions: listings,
        passed_over: visited.passed_over,
        id_length,
        is_sorted_by_size: args.sort == SortKey::Size,
        sessions_read,
    };
    match args.format {
        LsFormat::Human if list.is_filtered_to_nothing() => app.ui.note("No session matches."),
        LsFormat::Human => terminal::ls::write(app.ui, &list)?,
        LsFormat::Json => json::write(app.ui, &list)?,
    }
    Ok(())
}
