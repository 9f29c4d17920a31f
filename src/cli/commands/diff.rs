//! `pisess diff`: compares two branches, of one session or of two.

use std::io::Write;
use std::path::{Path, PathBuf};

use pisess::Session;
use pisess::diff::Diff;

use super::App;
use super::shared::sessions;
use crate::cli::failure::{Outcome, Refusal};
use crate::cli::render::{html, json, markdown, terminal};
use crate::cli::status::Status;
use crate::cli::views::Length;
use crate::cli::views::diff::DiffView;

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
pub struct DiffArgs {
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
    #[arg(long, default_value = "human")]
    format: DiffFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DiffFormat {
    Human,
    Json,
    Markdown,
    Html,
}

const NO_OTHER_LEAF: &str = "The session has no other leaf to compare with. \
    Name an entry, as in `pisess diff SESSION @~5`, or a second session.";

pub fn run(app: &mut App, args: DiffArgs) -> Outcome {
    let left_session = sessions::open(app, args.session.as_deref())?;
    let mut second_session = None;
    let mut left_reference = args.left.clone();
    if let Some(second) = &args.second {
        if args.third.is_none() && names_a_session(app, &left_session, second) {
            second_session = Some(sessions::open(app, Some(second))?);
        } else if left_reference.is_some() {
            return Err(Refusal::LeftLeafNamedTwice.into());
        } else {
            left_reference = Some(second.to_string_lossy().into_owned());
        }
    }

    let right_session = second_session.as_ref().unwrap_or(&left_session);
    let right_reference = args.third.as_deref().or(args.right.as_deref());
    let right = right_session.resolve_or_active(right_reference)?;
    let mut left = if left_reference.is_none() && second_session.is_none() {
        left_session.leaves().into_iter().rfind(|&leaf| Some(leaf) != right)
    } else {
        left_session.resolve_or_active(left_reference.as_deref())?
    };
    if left.is_none() && second_session.is_none() {
        match args.format {
            DiffFormat::Human => {
                writeln!(app.ui.stdout(), "{NO_OTHER_LEAF}")?;
                return Ok(());
            }
            // Whoever reads these expects a document, and gets that of the leaf compared with itself.
            DiffFormat::Json | DiffFormat::Markdown | DiffFormat::Html => {
                app.ui.note(NO_OTHER_LEAF);
                left = right;
            }
        }
    }

    let diff = Diff::new((&left_session, left), (right_session, right), args.context);
    if !diff.is_equal() {
        app.status.raise_to(Status::Negative);
    }
    write(app, &diff, &args)
}

/// Whether the second argument is another session, and not a reference to an entry of the `first` one.
fn names_a_session(app: &App, first: &Session, name: &Path) -> bool {
    let is_reference = name.to_str().is_some_and(|reference| first.resolve(reference).is_ok());
    if is_reference {
        return name.is_file();
    }
    if name.to_string_lossy().contains(".jsonl") {
        return true;
    }
    sessions::locate(app, name).is_ok_and(|path| path.exists() || path.as_os_str() == sessions::STANDARD_INPUT)
}

fn write(app: &App, diff: &Diff, args: &DiffArgs) -> Outcome {
    let view = DiffView {
        diff,
        steps: if args.stat || diff.is_equal() { &[] } else { &diff.steps },
        length: if args.full { Length::Full } else { Length::Short },
    };
    match args.format {
        DiffFormat::Human if args.side_by_side => terminal::diff::write_side_by_side(app.ui, &view)?,
        DiffFormat::Human => terminal::diff::write_unified(app.ui, &view)?,
        DiffFormat::Json => json::write(app.ui, &view.json())?,
        DiffFormat::Markdown => markdown::diff::write(app.ui, &view)?,
        DiffFormat::Html => html::diff::write(app.ui, &view)?,
    }
    Ok(())
}
