use std::io::Write;
use std::path::PathBuf;

use pisess::check::{Report, Severity};
use pisess::words::{count, number, size};
use pisess::{Fold, Leaf, Overview, RowId, Session, Totals, Usage};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::app::{App, Format, Outcome, formats};
use super::render::table::{Column, table};
use super::render::{self, BOLD, DIM, GREEN, RED, YELLOW, fit, hang, health, money, pad, paint, when};

/// Sum up a session on one screen: health, leaves, folds, cost and size
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess inspect
  pisess inspect session.jsonl --format json")]
pub struct Args {
    /// The session [default: the one that `pi --continue` would open]
    session: Option<PathBuf>,
    /// List every leaf and fold, not just the newest
    #[arg(long)]
    all: bool,
    /// How to print it
    #[arg(long, default_value = "human", value_parser = formats(&[]))]
    format: Format,
}

const MOST_ROWS: usize = 8;
const MOST_KINDS: usize = 5;

pub fn run(app: &mut App, args: Args) -> Outcome {
    let (session, report) = app.open_quietly(args.session.as_deref(), Totals::Costs)?;
    let overview = session.overview();
    if args.format == Format::Json {
        return as_json(app, &session, &report, &overview);
    }
    facts(app, &session, &report, &overview)?;
    let most = if args.all { usize::MAX } else { MOST_ROWS };
    let mut section = |columns: &[Column], rows: Vec<Vec<String>>, of: usize| {
        if !rows.is_empty() {
            writeln!(app.out, "\n{}", table(columns, &rows))?;
        }
        if rows.len() < of {
            writeln!(app.out, "{}", paint(DIM, format!("… and {} more; --all lists them", number(of - rows.len()))))?;
        }
        std::io::Result::Ok(())
    };
    let leaf = |leaf: &Leaf| {
        let LeafRow { id, active, entries, last_prompt, model, cost, .. } = LeafRow::of(&session, leaf);
        vec![
            format!("{} {}", if active { "●" } else { " " }, fit(&id, 18)),
            number(entries),
            last_prompt,
            model,
            money(cost),
        ]
    };
    let columns = [
        Column::Text("  leaf"),
        Column::Number("entries"),
        Column::Prose("last prompt"),
        Column::Prose("model"),
        Column::Number("cost"),
    ];
    section(&columns, overview.leaves.iter().take(most).map(leaf).collect(), overview.leaves.len())?;

    let fold = |fold: &Fold| {
        let FoldRow { id, line, folded, kept, first_kept, tokens_before } = FoldRow::of(&session, fold);
        vec![
            id,
            number(line),
            number(folded),
            number(kept),
            first_kept.unwrap_or_default(),
            tokens_before.map(number).unwrap_or_default(),
        ]
    };
    let columns = ["line", "messages folded", "kept"].map(Column::Number);
    let columns =
        [&[Column::Prose("fold")], &columns[..], &[Column::Prose("kept from"), Column::Number("tokens before")]]
            .concat();
    section(
        &columns,
        overview.folds[overview.folds.len().saturating_sub(most)..].iter().map(fold).collect(),
        overview.folds.len(),
    )?;

    let spent = |(name, usage): &(String, Usage)| {
        let tokens = [usage.input, usage.output, usage.cache_read, usage.cache_write].map(number);
        [std::slice::from_ref(name), &tokens[..], &[money(usage.cost)]].concat()
    };
    let models: Vec<_> = overview.models.iter().filter(|(_, usage)| *usage != Usage::default()).collect();
    let columns =
        [&[Column::Path("model")], &["input", "output", "cache read", "cache write", "cost"].map(Column::Number)[..]]
            .concat();
    section(&columns, models.iter().copied().take(most).map(spent).collect(), models.len())?;

    let share = |bytes: u64| format!("{:.0}%", 100.0 * bytes as f64 / session.size().max(1) as f64);
    let kinds = overview.kinds.iter().take(if args.all { most } else { MOST_KINDS });
    let kinds =
        kinds.map(|&(kind, lines, bytes)| vec![kind.name().to_owned(), number(lines), size(bytes), share(bytes)]);
    section(
        &[Column::Text("bytes by kind"), Column::Number("lines"), Column::Number("size"), Column::Number("share")],
        kinds.collect(),
        0,
    )?;

    let largest = overview
        .largest
        .iter()
        .map(|&row| vec![fit(&session.id(row), 18), size(session.entry_size(row)), session.view(row).headline()]);
    Ok(section(&[Column::Text("largest"), Column::Number("size"), Column::Prose("entry")], largest.collect(), 0)?)
}

fn facts(app: &mut App, session: &Session, report: &Report, overview: &Overview) -> Outcome {
    let header = session.header();
    writeln!(
        app.out,
        "{}",
        paint(BOLD, session.name().map_or_else(|| render::path(session.path()), |name| fit(&name, render::width())))
    )?;
    let warning = report.findings.iter().find(|finding| finding.severity == Severity::Warning);
    let (style, health) = match (health::damage(session.path(), report), warning) {
        (Some(damage), _) => (RED, damage),
        (None, Some(first)) => (
            YELLOW,
            format!("{}, on line {}: {}", health::tally(0, report.count(Severity::Warning)), first.line, first.message),
        ),
        (None, None) => (GREEN, "no problems".to_owned()),
    };
    let save_point = session.save_point().map(|row| {
        let is_leaf = Some(row) == session.active_leaf();
        format!(
            "{}, line {}{}",
            session.id(row),
            session.line(row),
            if is_leaf { "" } else { "; tool calls after it are waiting" }
        )
    });
    let (usage, messages) = (session.usage(), session.entries().filter(|&row| session.kind(row).is_message()).count());
    let contents = [
        count(session.entries().count(), "entry"),
        count(messages, "message"),
        count(overview.leaves.len(), "leaf"),
        size(session.size()),
    ];
    let lines = [
        ("file", session.name().map(|_| session.path().display().to_string())),
        ("session", Some(format!("{} ({}, version {})", header.id, session.dialect(), header.version))),
        (
            "started",
            Some(format!("{} in {}", when(header.created), header.cwd))
                .filter(|_| header.created.is_some() || !header.cwd.is_empty()),
        ),
        ("fork of", header.parent_session.clone()),
        ("holds", Some(contents.join(", "))),
        (
            "spent",
            Some(format!(
                "{} tokens, {:.0}% of input cached, {}",
                number(usage.tokens()),
                100.0 * usage.cache_share(),
                money(usage.cost)
            )),
        ),
        ("save point", save_point),
    ];
    for (name, text) in lines.into_iter().filter_map(|(name, text)| Some((name, text?))) {
        writeln!(app.out, "{}{}", paint(DIM, pad(name, 12)), render::fit_end(&text, render::width() - 12))?;
    }
    let health = hang(&pad("", 12), &render::line(&health));
    Ok(writeln!(app.out, "{}{}", paint(DIM, pad("health", 12)), paint(style, health.trim_start()))?)
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct LeafRow {
    id: String,
    active: bool,
    line: u32,
    entries: u32,
    last_prompt: String,
    model: String,
    cost: f64,
}

impl LeafRow {
    fn of(session: &Session, leaf: &Leaf) -> LeafRow {
        let model = |row| session.model_at(row).map_or_else(|| session.view(row).subject, str::to_owned);
        LeafRow {
            id: session.id(leaf.entry),
            active: leaf.active,
            line: session.line(leaf.entry),
            entries: leaf.entries,
            last_prompt: leaf.last_prompt.map(|row| session.view(row).gist()).unwrap_or_default(),
            model: leaf
                .last_model
                .map(model)
                .map(|name| name.split_once('/').map_or(name.as_str(), |(_, id)| id).to_owned())
                .unwrap_or_default(),
            cost: leaf.cost,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FoldRow {
    id: String,
    line: u32,
    folded: u32,
    kept: u32,
    first_kept: Option<String>,
    tokens_before: Option<u64>,
}

impl FoldRow {
    fn of(session: &Session, fold: &Fold) -> FoldRow {
        let (id, line) = (session.id(fold.entry), session.line(fold.entry));
        let tokens_before = session.entry(fold.entry)["tokensBefore"].as_u64();
        FoldRow {
            id,
            line,
            folded: fold.folded,
            kept: fold.kept,
            first_kept: fold.first_kept.map(|row| session.id(row)),
            tokens_before,
        }
    }
}

fn as_json(app: &mut App, session: &Session, report: &Report, overview: &Overview) -> Outcome {
    #[derive(Serialize)]
    struct Inspection {
        #[serde(flatten)]
        facts: Value,
        leaves: Vec<LeafRow>,
        folds: Vec<FoldRow>,
    }
    let largest = |&row: &RowId| json!({ "id": session.id(row), "line": session.line(row), "kind": session.kind(row), "bytes": session.entry_size(row) });
    let facts = json!({
        "path": session.path().to_string_lossy(),
        "dialect": session.dialect(),
        "header": session.header(),
        "name": session.name(),
        "bytes": session.size(),
        "entries": session.entries().count(),
        "health": { "errors": report.count(Severity::Error), "warnings": report.count(Severity::Warning), "findings": report.findings, "resume": report.resume },
        "savePoint": session.save_point().map(|row| session.id(row)),
        "usage": session.usage(),
        "models": overview.models.iter().map(|(model, usage)| json!({ "model": model, "usage": usage })).collect::<Value>(),
        "kinds": overview.kinds.iter().map(|(kind, lines, bytes)| json!({ "kind": kind, "lines": lines, "bytes": bytes })).collect::<Value>(),
        "largest": overview.largest.iter().map(largest).collect::<Value>(),
    });
    let leaves = overview.leaves.par_iter().map(|leaf| LeafRow::of(session, leaf)).collect();
    app.json(Inspection {
        facts,
        leaves,
        folds: overview.folds.par_iter().map(|fold| FoldRow::of(session, fold)).collect(),
    })
}
