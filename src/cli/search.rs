use std::io::Write;
use std::path::PathBuf;

use pisess::Kind;
use pisess::store::{Hit, Hits, Query, Search};
use pisess::words::count;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::app::{App, Format, Outcome, Visited, formats};
use super::render::transcript::{stream, style_of};
use super::render::{self, BOLD, DIM, RED, fit, fit_end, health, pad, paint, quoted};
use super::scope::ScopeArgs;

/// Find text in messages, tool arguments and results, on every branch
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess search 'connection refused'
  pisess search --regex 'rm -rf \\S+' --tool bash --since 7d")]
pub struct Args {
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
    role: Vec<Role>,
    /// Only the calls and results of this tool; can be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    tool: Vec<String>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// How to print the hits
    #[arg(long, default_value = "human", value_parser = formats(&[]))]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Role {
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

impl Role {
    fn kinds(self) -> &'static [Kind] {
        match self {
            Role::User => &[Kind::User],
            Role::Assistant => &[Kind::Assistant],
            Role::ToolResult => &[Kind::ToolResult],
            Role::System => &[Kind::System],
            Role::Shell => &[Kind::Bash],
            Role::Custom => &[Kind::CustomMessage, Kind::Aside, Kind::OtherRole],
            Role::Summary => &[Kind::Compaction, Kind::BranchSummary],
        }
    }
}

pub fn run(app: &mut App, args: Args) -> Outcome {
    let kinds = args.role.iter().flat_map(|role| role.kinds()).copied().collect();
    let query = Query {
        pattern: args.pattern,
        is_regex: args.regex,
        ignores_case: args.ignore_case,
        kinds,
        tools: args.tool,
        scope: args.scope.into(),
    };
    let search = Search::new(query)?;
    let visited = app.visit(app.find(&args.paths)?, |file, reading| search.in_file(file, reading));
    visited.done.iter().for_each(|(path, found)| health::warn_of_line(path, found.damaged_line, "was not searched"));
    let files: Vec<_> = visited.done.iter().filter(|(_, found)| !found.hits.is_empty()).collect();
    app.fail_if(files.is_empty());
    if args.format == Format::Json {
        #[derive(Serialize)]
        struct Match<'a> {
            path: std::borrow::Cow<'a, str>,
            session: &'a str,
            #[serde(flatten)]
            hit: &'a Hit,
        }
        #[derive(Serialize)]
        struct Matches<'a> {
            matches: Vec<Match<'a>>,
            #[serde(flatten)]
            visited: &'a Visited<Hits>,
        }
        let matches = files.iter().flat_map(|(path, found)| {
            found.hits.iter().map(|hit| Match { path: path.to_string_lossy(), session: &found.session, hit })
        });
        return app.json(Matches { matches: matches.collect(), visited: &visited });
    }
    for (path, found) in &files {
        writeln!(app.out, "{}", paint(BOLD, render::path(path)))?;
        stream(&mut app.out, &found.hits, row)?;
        writeln!(app.out)?;
    }
    let Some((path, found)) = files.last() else {
        render::note("Nothing matches.");
        return Ok(());
    };
    let hits = count(files.iter().map(|(_, found)| found.hits.len()).sum(), "entry");
    let entry = quoted(found.hits[found.hits.len() - 1].entry.as_ref());
    Ok(writeln!(
        app.out,
        "{hits} in {}. To read the last:\npisess show {} --at {entry}",
        count(files.len(), "session"),
        quoted(path)
    )?)
}

fn row(hit: &Hit) -> String {
    let place = match (&hit.tool, hit.kind) {
        (Some(tool), Kind::ToolResult) => format!("{tool} →"),
        (Some(tool), _) => format!("[{tool}]"),
        (None, kind) => kind.name().to_owned(),
    };
    let (id, place) = (fit(&hit.entry, 36), pad(&fit(&place, 10), 10));
    let room = render::width().saturating_sub(id.width() + 16).max(24);
    let flat = |text: &str| text.replace(['\n', '\r', '\t'], " ");
    let matched = fit(&flat(&hit.matched), room * 2 / 3);
    let before = fit_end(flat(&hit.before).trim_start(), (room - matched.width()) / 3);
    let after = fit(flat(&hit.after).trim_end(), room - matched.width() - before.width());
    format!(
        "  {}  {}  {before}{}{after}\n",
        paint(DIM, id),
        paint(style_of(hit.kind), place),
        paint(RED.bold(), matched)
    )
}
