use std::io::Write;
use std::path::PathBuf;

use pisess::store::{Group, Grouping, Spending, Stats};
use pisess::words::{count, number};
use pisess::{ReadOptions, Totals, Usage};
use serde_json::json;

use super::app::{App, Format, Outcome, formats};
use super::render::table::{Column, table};
use super::render::{self, health, money};
use super::scope::ScopeArgs;

/// Total tokens and cost, counting history that a fork copied once
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess stats --since 30d
  pisess stats --by model --format csv > models.csv")]
pub struct Args {
    /// Files or folders [default: the session folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What to total by; a reply's usage is split evenly among the tools that it called
    #[arg(long, default_value = "day", value_parser = ["day", "model", "project", "tool"])]
    by: String,
    #[command(flatten)]
    scope: ScopeArgs,
    /// How to print the totals
    #[arg(long, default_value = "human", value_parser = formats(&[Format::Csv]))]
    format: Format,
}

pub fn run(app: &mut App, args: Args) -> Outcome {
    let (by, grouping) = match args.by.as_str() {
        "model" => ("model", Grouping::Model),
        "project" => ("project", Grouping::Project),
        "tool" => ("tool", Grouping::Tool),
        _ => ("day", Grouping::Day),
    };
    let visited = app.visit(app.find(&args.paths)?, |file, reading| {
        file.open(ReadOptions { totals: Totals::Itemised, ..reading }).and_then(Spending::of)
    });
    visited.done.iter().for_each(|(path, spent)| health::warn_of_line(path, spent.damaged_line, "is not counted"));
    let stats = Stats::of(visited.done.iter().map(|(_, spent)| spent).collect(), grouping, &args.scope.into());
    match args.format {
        Format::Json => {
            let mut all = json!(stats);
            all["total"]["cacheShare"] = stats.total.cache_share().into();
            stats
                .groups
                .iter()
                .enumerate()
                .for_each(|(at, group)| all["groups"][at]["cacheShare"] = group.usage.cache_share().into());
            (all["by"], all["skipped"], all["unreadable"]) =
                (by.into(), json!(visited.skipped), json!(visited.unreadable));
            app.json(all)
        }
        Format::Csv => Ok(csv(&mut app.out, by, &stats.groups)?),
        _ => human(app, by, &stats),
    }
}

fn csv(out: &mut impl Write, by: &str, groups: &[Group]) -> std::io::Result<()> {
    let mut sheet = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    out.write_all(format!("{by},count,input,output,cacheRead,cacheWrite,cacheShare,cost\n").as_bytes())?;
    for Group { key, count, usage } in groups {
        // A spreadsheet runs a cell that starts with one of these, even in quotes.
        let key = render::line(key);
        let guard =
            if key.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) { "'" } else { "" };
        let tokens = [*count as u64, usage.input, usage.output, usage.cache_read, usage.cache_write]
            .map(|number| number.to_string());
        let rest = [format!("{:.4}", usage.cache_share()), format!("{:.6}", usage.cost)];
        sheet.write_record([format!("{guard}{key}")].into_iter().chain(tokens).chain(rest))?;
    }
    out.write_all(&sheet.into_inner().map_err(|error| error.into_error())?)
}

/// `1234567` as `1.2M`.
fn brief(tokens: u64) -> String {
    match tokens {
        ..10_000 => number(tokens),
        10_000..999_500 => format!("{:.0}k", tokens as f64 / 1e3),
        999_500..999_950_000 => format!("{:.1}M", tokens as f64 / 1e6),
        _ => format!("{:.1}B", tokens as f64 / 1e9),
    }
}

fn human(app: &mut App, by: &'static str, stats: &Stats) -> Outcome {
    // Where nothing has a price, the bars show tokens.
    let weight = |usage: &Usage| if stats.total.cost > 0.0 { usage.cost } else { usage.tokens() as f64 };
    let heaviest = stats.groups.iter().map(|group| weight(&group.usage)).fold(f64::MIN_POSITIVE, f64::max);
    let room = (render::width().saturating_sub(70)).clamp(8, 40) as f64;
    let row = |key: &str, usage: &Usage, has_bar: bool| {
        let eighths = if has_bar { (weight(usage) / heaviest * room * 8.0).round() as usize } else { 0 };
        let bar = "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
        let cached = format!("{:.0}%", 100.0 * usage.cache_share());
        vec![key.to_owned(), brief(usage.prompt_tokens()), cached, brief(usage.output), money(usage.cost), bar]
    };
    let rows =
        stats.groups.iter().map(|group| row(&group.key, &group.usage, true)).chain([row("total", &stats.total, false)]);
    let columns = [
        &[Column::Path(by)],
        &["tokens in", "cached", "tokens out", "cost"].map(Column::Number)[..],
        &[Column::Text("")],
    ]
    .concat();
    writeln!(app.out, "{}", table(&columns, &rows.collect::<Vec<_>>()))?;
    let copies = if stats.copies > 0 {
        format!("; {} that forks copied counted once", count(stats.copies, "entry"))
    } else {
        String::new()
    };
    Ok(writeln!(app.out, "\nFrom {}{copies}.", count(stats.sessions, "session"))?)
}
