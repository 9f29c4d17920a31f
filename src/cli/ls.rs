use std::io::Write;
use std::path::{Path, PathBuf};

use pisess::store::{Listing, Scope, nest_forks};
use pisess::words::{count, number, size};
use pisess::{ReadOptions, Totals};
use rayon::prelude::*;
use serde_json::json;

use super::app::{App, Format, Outcome, formats};
use super::render::table::{Column, table};
use super::render::{self, money, when};
use super::scope::ScopeArgs;

/// List sessions, newest first, with forks under their parent
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess ls --project . --since 7d
  pisess ls --sort size --limit 10")]
pub struct Args {
    /// Files or folders [default: the session folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// Newest, dearest or largest first; forks are nested only when it is by time
    #[arg(long, value_name = "KEY", default_value = "activity")]
    sort: Key,
    /// Turn the order round
    #[arg(long, short)]
    reverse: bool,
    /// Only the first N
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// How to print the list
    #[arg(long, default_value = "human", value_parser = formats(&[]))]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Key {
    Activity,
    Created,
    Cost,
    Size,
    Messages,
    Name,
    Project,
}

const MOST_NAMED: usize = 5;

fn title(listing: &Listing) -> &str {
    listing.name.as_deref().unwrap_or(if listing.messages == 0 { "(no messages)" } else { &listing.first_prompt })
}

pub fn run(app: &mut App, args: Args) -> Outcome {
    let scope = Scope::from(args.scope);
    // Finding the time zone takes a few milliseconds, which can pass while the folder is walked.
    rayon::spawn(|| drop(when(Some(0))));
    let mut visited = app.visit(app.find(&args.paths)?, |file, reading| {
        Listing::of(&file.open(ReadOptions { totals: Totals::Costs, ..reading })?)
    });
    let mut listings: Vec<Listing> = visited.done.drain(..).map(|(_, listing)| listing).collect();
    let has_any = !listings.is_empty();
    listings.retain(|listing| scope.has_project(&listing.header.cwd) && scope.has_time(listing.last_activity));
    listings.sort_by(|a, b| {
        let order = match args.sort {
            Key::Activity => b.last_activity.cmp(&a.last_activity),
            Key::Created => b.header.created.cmp(&a.header.created),
            Key::Cost => b.cost.total_cmp(&a.cost),
            Key::Size => b.size.cmp(&a.size),
            Key::Messages => b.messages.cmp(&a.messages),
            Key::Name => title(a).to_lowercase().cmp(&title(b).to_lowercase()),
            Key::Project => a.header.cwd.cmp(&b.header.cwd),
        };
        if args.reverse { order.reverse() } else { order }
    });
    let short_id = shortest_unique_ids(&listings);
    listings.truncate(args.limit.unwrap_or(usize::MAX));
    if matches!(args.sort, Key::Activity | Key::Created) {
        listings = nest_forks(listings);
    }
    app.fail_if(listings.is_empty());
    if args.format == Format::Json {
        return app.json(json!({ "sessions": listings, "skipped": visited.skipped, "unreadable": visited.unreadable }));
    }
    if listings.is_empty() {
        has_any.then(|| render::note("No session matches."));
        return Ok(());
    }
    let (width, ids) = (render::width(), short_id.min(if render::width() < 150 { 13 } else { 36 }));
    let (titles, mut rows) =
        (columns(width), listings.par_iter().map(|listing| row(listing, ids, width)).collect::<Vec<_>>());
    // A narrow terminal has room for two of the four figures.
    let hidden: &[usize] = match args.sort {
        _ if width >= 100 => &[],
        Key::Size => &[6, 5],
        _ => &[7, 5],
    };
    let mut titles = Vec::from(titles);
    for &column in hidden {
        titles.remove(column);
        rows.iter_mut().for_each(|row| drop(row.remove(column)));
    }
    writeln!(app.out, "{}", table(&titles, &rows))?;
    writeln!(
        app.out,
        "\n{}, {}.",
        count(listings.len(), "session"),
        size(listings.iter().map(|listing| listing.size).sum())
    )?;
    let damaged: Vec<&Listing> = listings.iter().filter(|listing| listing.errors > 0).collect();
    for listing in damaged.iter().take(MOST_NAMED) {
        writeln!(app.out, "Has errors: {}", render::quoted(&listing.path))?;
    }
    match damaged.len() {
        0 => {}
        1..=MOST_NAMED => writeln!(app.out, "`pisess validate` explains them.")?,
        all => writeln!(app.out, "`pisess validate` explains these and {} more.", all - MOST_NAMED)?,
    }
    Ok(())
}

fn columns(width: usize) -> [Column; 9] {
    let (messages, branches) = if width >= 120 { ("messages", "branches") } else { ("msgs", "tips") };
    let [messages, branches, cost, size] = [messages, branches, "cost", "size"].map(Column::Number);
    [
        Column::Text("id"),
        Column::Prose("session"),
        Column::Path("project"),
        Column::Text("active"),
        messages,
        branches,
        cost,
        size,
        Column::Text("health"),
    ]
}

fn row(listing: &Listing, id_length: usize, width: usize) -> Vec<String> {
    let fork = if listing.depth > 0 { format!("{}↳ ", " ".repeat(listing.depth.min(4) - 1)) } else { String::new() };
    let cwd = Path::new(&listing.header.cwd);
    let project = cwd.file_name().filter(|_| width < 150).unwrap_or(cwd.as_os_str()).to_string_lossy().into_owned();
    let health = match (listing.errors, listing.warnings) {
        (0, 0) => "ok",
        (0, _) => "warn",
        _ => "error",
    };
    let (id, mut time) = (listing.header.id.chars().take(id_length).collect(), when(listing.last_activity));
    time.truncate(if width >= 120 { 16 } else { 10 });
    let figures = [number(listing.messages), number(listing.branches), money(listing.cost), size(listing.size)];
    [id, fork + title(listing), project, time].into_iter().chain(figures).chain([health.to_owned()]).collect()
}

/// How many characters tell these ids apart. Pi's ids start with the time, so eight may not be enough.
fn shortest_unique_ids(listings: &[Listing]) -> usize {
    let mut ids: Vec<&str> = listings.iter().map(|listing| listing.header.id.as_str()).collect();
    ids.sort_unstable();
    ids.dedup();
    let shared = ids.windows(2).map(|pair| pair[0].chars().zip(pair[1].chars()).take_while(|(a, b)| a == b).count());
    (shared.max().unwrap_or(0) + 1).clamp(8, 36)
}
