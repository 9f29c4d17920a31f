mod terminal;

use std::io::Write;
use std::path::{Path, PathBuf};

use pisess::diff::{Branch, Change, Diff, Step, Summary};
use pisess::words::{count, number};
use pisess::{RowId, Session};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::app::{App, Format, Outcome, formats, refuse};
use super::html;
use super::render::changes::{Hunk, Line, changes, sides};
use super::render::transcript::{stream, title};
use super::render::{markdown, money};

/// Show where two branches part, and how they differ
#[derive(clap::Args)]
#[command(
    override_usage = "pisess diff [OPTIONS] [SESSION [REF [REF]]]\n       pisess diff [OPTIONS] SESSION SESSION",
    after_help = "The right side is the active leaf, and the left the most recent other leaf, unless you name them.

Examples:
  pisess diff session.jsonl
  pisess diff session.jsonl quick-fix @ --side-by-side
  pisess diff parent.jsonl fork.jsonl --left 4f2a --format html > diff.html"
)]
pub struct Args {
    /// The session [default: the one that `pi --continue` would open]
    session: Option<PathBuf>,
    /// The left leaf, or a second session
    #[arg(value_name = "REF|SESSION")]
    second: Option<PathBuf>,
    /// The right leaf
    #[arg(value_name = "REF", conflicts_with_all = ["left", "right"])]
    third: Option<String>,
    /// The leaf on the left side
    #[arg(long, value_name = "REF")]
    left: Option<String>,
    /// The leaf on the right side
    #[arg(long, value_name = "REF")]
    right: Option<String>,
    /// Stop after the summary
    #[arg(long)]
    stat: bool,
    /// Compare what the model would receive, and not the raw paths
    #[arg(long)]
    context: bool,
    /// Put the branches in two columns
    #[arg(long, short = 'y')]
    side_by_side: bool,
    /// Do not shorten long changes
    #[arg(long)]
    full: bool,
    /// How to print it
    #[arg(long, default_value = "human", value_parser = formats(&[Format::Markdown, Format::Html]))]
    format: Format,
}

pub fn run(app: &mut App, mut args: Args) -> Outcome {
    let first = app.open(args.session.as_deref())?;
    let is_session = |name: &Path| match name.to_str().map(|reference| first.resolve(reference)) {
        _ if args.third.is_some() => false,
        Some(Ok(_)) => name.is_file(),
        _ => {
            name.to_string_lossy().contains(".jsonl")
                || app.locate(name).is_ok_and(|path| path.exists() || path.as_os_str() == "-")
        }
    };
    let second = match args.second.take() {
        Some(name) if is_session(&name) => Some(app.open(Some(&name))?),
        Some(_) if args.left.is_some() => return refuse("the left leaf is named twice"),
        Some(reference) => {
            args.left = Some(reference.to_string_lossy().into_owned());
            None
        }
        None => None,
    };
    let other = second.as_ref().unwrap_or(&first);
    let right = other.resolve_or_active(args.third.as_deref().or(args.right.as_deref()))?;
    let left = match (&args.left, &second) {
        (None, None) => first.leaves().into_iter().rfind(|&leaf| Some(leaf) != right),
        (reference, _) => first.resolve_or_active(reference.as_deref())?,
    };
    let is_alone = left.is_none() && second.is_none();
    if is_alone {
        let notice = "The session has no other leaf to compare with. Name an entry, as in `pisess diff SESSION @~5`, or a second session.";
        if args.format == Format::Human {
            return Ok(writeln!(app.out, "{notice}")?);
        }
        super::render::note(notice);
    }
    let diff = Diff::new((&first, if is_alone { right } else { left }), (other, right), args.context);
    app.fail_if(!diff.is_equal());
    let steps = if args.stat || diff.is_equal() { &[] } else { &diff.steps[..] };
    match args.format {
        Format::Json => app.json(as_json(&diff, steps)),
        Format::Html => Ok(html::diff(&mut app.out, &diff, steps, args.full)?),
        Format::Markdown => as_markdown(app, &diff, steps, args.full),
        _ => Ok(terminal::write(&mut app.out, &diff, steps, args.side_by_side, args.full)?),
    }
}

/// Where the branches part and how much they share, in a sentence.
pub fn parting(diff: &Diff) -> String {
    let same: usize = diff.steps.iter().map(|step| if let Step::Same(same) = step { *same } else { 0 }).sum();
    let verdict = if diff.is_equal() { " They say the same." } else { "" };
    match diff.left.base {
        Some(_) if diff.left.rows.is_empty() && diff.right.rows.is_empty() && diff.is_equal() => {
            format!("Both are the same path of {}.", count(diff.shared, "entry"))
        }
        Some(base) => {
            let session = diff.left.session;
            format!(
                "They share {}, and part after {} on line {}.{verdict}",
                count(diff.shared, "entry"),
                session.id(base),
                session.line(base)
            )
        }
        None => format!("They start from different entries; {} alike by content.{verdict}", count(same, "entry")),
    }
}

/// A side by its leaf, its label and, if there are two, its file.
pub fn name_of(diff: &Diff, branch: &Branch) -> String {
    name_with_labels(diff, branch, &branch.session.labels())
}

pub fn name_with_labels(diff: &Diff, branch: &Branch, labels: &std::collections::BTreeMap<RowId, String>) -> String {
    let session = branch.session;
    let label = |leaf: RowId| {
        session
            .ancestors(leaf)
            .take(branch.rows.len())
            .find_map(|row| labels.get(&row))
            .map(|label| format!(" <{label}>"))
    };
    let file = |session: &Session| format!("{} ", session.path().file_name().unwrap_or_default().to_string_lossy());
    let file = if std::ptr::eq(diff.left.session, diff.right.session) { String::new() } else { file(session) };
    let active = if file.is_empty() && branch.leaf == session.active_leaf() { " (active)" } else { "" };
    branch.leaf.map_or(format!("{file}(empty)"), |leaf| {
        format!("{file}{}{}{active}", session.id(leaf), label(leaf).unwrap_or_default())
    })
}

/// The summary table: a name and the two sides, for each row that says anything.
pub fn figures(diff: &Diff) -> Vec<[String; 3]> {
    let list = |names: &mut dyn Iterator<Item = String>| names.collect::<Vec<_>>().join(", ");
    let files = |paths: &std::collections::BTreeSet<String>| match paths.len() {
        0 => String::new(),
        many => format!(
            "{many}: {}",
            list(&mut paths.iter().map(|path| path.rsplit('/').next().unwrap_or(path).to_owned()))
        ),
    };
    let unless_zero = |value: usize| if value == 0 { String::new() } else { number(value) };
    let column = |Branch { summary, rows, .. }: &Branch| {
        let Summary { prompts, calls, usage, seconds, .. } = summary;
        let mut by_use: Vec<_> = calls.iter().collect();
        by_use.sort_by_key(|&(_, times)| std::cmp::Reverse(times));
        [
            ("first prompt", prompts.first().cloned().unwrap_or_default()),
            ("last reply", summary.last_reply.clone()),
            ("entries", number(rows.len())),
            ("prompts", unless_zero(prompts.len())),
            ("replies", unless_zero(summary.replies)),
            ("tool calls", list(&mut by_use.into_iter().map(|(name, times)| format!("{name} {times}")))),
            ("failed calls", unless_zero(summary.failed_calls)),
            ("files read", files(&summary.files_read)),
            ("files written", files(&summary.files_written)),
            ("compactions", unless_zero(summary.compactions)),
            ("models", list(&mut summary.models.iter().cloned())),
            ("tokens", unless_zero(usage.tokens() as usize)),
            ("cost", if usage.cost > 0.0 { money(usage.cost) } else { String::new() }),
            (
                "time",
                if *seconds > 0 {
                    format!("{:#}", jiff::SignedDuration::from_secs(*seconds as i64))
                } else {
                    String::new()
                },
            ),
        ]
    };
    let dash = |text: String| if text.is_empty() { "–".to_owned() } else { text };
    let rows = column(&diff.left)
        .into_iter()
        .zip(column(&diff.right))
        .filter(|((_, left), (_, right))| !left.is_empty() || !right.is_empty());
    rows.map(|((name, left), (_, right))| [name.to_owned(), dash(left), dash(right)]).collect()
}

fn as_json(diff: &Diff, steps: &[Step]) -> Value {
    let side = |branch: &Branch| {
        let (session, leaf) = (branch.session, branch.leaf);
        json!({ "path": session.path().to_string_lossy(), "leaf": leaf.map(|leaf| session.id(leaf)), "entries": branch.rows.len(), "summary": branch.summary })
    };
    let step = |&step: &Step| {
        let op = match step {
            Step::Same(entries) => return json!({ "op": "same", "entries": entries }),
            Step::Left(_) => "removed",
            Step::Right(_) => "added",
            Step::Changed(..) => "changed",
        };
        let (left, right) = sides(diff, step);
        let spans = changes(&left, &right);
        let name = |view: pisess::View| json!({ "id": view.id, "line": view.line, "kind": view.kind, "subject": view.subject, "failure": view.failure });
        json!({ "op": op, "left": left.map(name), "right": right.map(name), "spans": spans })
    };
    let base = diff.left.base.map(|base| diff.left.session.id(base));
    let mut all = json!({ "equal": diff.is_equal(), "base": base, "shared": diff.shared, "left": side(&diff.left), "right": side(&diff.right) });
    all["steps"] = steps.par_iter().map(step).collect::<Vec<_>>().into();
    all
}

fn as_markdown(app: &mut App, diff: &Diff, steps: &[Step], full: bool) -> Outcome {
    let heads = [String::new(), name_of(diff, &diff.left), name_of(diff, &diff.right)];
    let row =
        |cells: &[String; 3]| format!("| {} |\n", cells.each_ref().map(|cell| markdown::inline(cell)).join(" | "));
    let rows: String = figures(diff).iter().map(row).collect();
    writeln!(app.out, "{}\n\n{}| --- | --- | --- |\n{rows}", markdown::inline(&parting(diff)), row(&heads))?;
    let hunk = |&step: &Step| {
        let hunk = Hunk::of(diff, step, full);
        let titles =
            [("−", &hunk.left), ("+", &hunk.right)].into_iter().filter_map(|(sign, view)| Some((sign, view.as_ref()?)));
        let heading =
            titles.map(|(sign, view)| format!("{sign} {} {}", title(view), view.id)).collect::<Vec<_>>().join("  ");
        let line = |line: &Line| match line {
            Line::Gap(gap) => format!("  … {gap}\n"),
            Line::Text(spans) => {
                let without = |side: Change| {
                    spans.iter().filter(|span| span.change != side).map(|span| span.text.as_str()).collect::<String>()
                };
                match (Line::side(spans), without(Change::Added), without(Change::Removed)) {
                    (Change::Removed, old, _) => format!("- {old}\n"),
                    (Change::Added, _, new) => format!("+ {new}\n"),
                    (_, old, new) if old == new => format!("  {old}\n"),
                    (_, old, new) => format!("- {old}\n+ {new}\n"),
                }
            }
        };
        let body: String = hunk.lines.iter().map(line).collect();
        match step {
            Step::Same(_) => format!("*{}*\n\n", body.trim()),
            _ => format!(
                "**{}**\n\n{}",
                markdown::inline(&heading),
                if body.is_empty() { body } else { markdown::fenced(&body, "diff") }
            ),
        }
    };
    Ok(stream(&mut app.out, steps, hunk)?)
}
