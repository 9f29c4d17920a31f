use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::path::PathBuf;

use pisess::{Kind, RowId, Session, json};

use super::app::{App, Format, Outcome, formats};
use super::html;
use super::render::{self, BOLD, fit, markdown, paint, transcript};

/// Print the path to a leaf as a transcript
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess show session.jsonl | less
  pisess show session.jsonl --at 4f2a --full --format markdown > chat.md
  pisess show session.jsonl --format html > chat.html")]
pub struct Args {
    /// The session [default: the one that `pi --continue` would open]
    session: Option<PathBuf>,
    /// End at this entry [default: the active leaf]
    #[arg(long, value_name = "REF")]
    at: Option<String>,
    /// Do not shorten long output
    #[arg(long)]
    full: bool,
    /// How to print it
    #[arg(long, default_value = "human", value_parser = formats(&[Format::Markdown, Format::Html]))]
    format: Format,
}

/// A path, and what there is to say about each entry on it.
pub struct Transcript<'s> {
    pub session: &'s Session,
    pub path: Vec<RowId>,
    name: Option<String>,
    labels: BTreeMap<RowId, String>,
    in_context: HashSet<RowId>,
    newest_fold: Option<RowId>,
}

impl<'s> Transcript<'s> {
    fn new(session: &'s Session, leaf: Option<RowId>, format: Format) -> Self {
        let path = leaf.map(|leaf| session.path_to(leaf)).unwrap_or_default();
        let in_context = leaf.map(|leaf| session.context_rows(leaf)).unwrap_or_default().into_iter().collect();
        // A document is made to be shared, so even a name or a label from off its path stays out of it.
        let (name, labels) = match format {
            Format::Html | Format::Markdown => {
                (session.name_among(path.iter().copied()), session.labels_among(path.iter().copied()))
            }
            _ => (session.name(), session.labels()),
        };
        let newest_fold = path.iter().copied().rfind(|&row| session.kind(row).is_fold());
        Transcript { session, path, name, labels, in_context, newest_fold }
    }

    pub fn is_folded(&self, row: RowId) -> bool {
        !self.in_context.contains(&row) && self.session.kind(row).is_spoken()
    }

    pub fn remark(&self, row: RowId) -> String {
        let session = self.session;
        let remarks = [
            session.is_cut_off(row).then(|| "what came before is cut off".to_owned()),
            self.labels.get(&row).map(|label| format!("<{}>", fit(label, 30))),
            self.folding(row),
            self.is_folded(row).then(|| "folded".to_owned()),
        ];
        remarks.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    /// What a compaction does to the context at the end of the path. Only the newest does anything.
    fn folding(&self, row: RowId) -> Option<String> {
        let session = self.session;
        if session.kind(row) != Kind::Compaction {
            return None;
        }
        if Some(row) != self.newest_fold {
            return Some("no longer in force".to_owned());
        }
        Some(match session.boundary(row) {
            Some(kept) => format!("folds all before {}", fit(&session.id(kept), 36)),
            None => "folds all before it".to_owned(),
        })
    }

    pub fn title(&self) -> String {
        self.name.clone().unwrap_or_else(|| format!("Session {}", self.session.header().id))
    }
}

pub fn run(app: &mut App, args: Args) -> Outcome {
    let session = app.open(args.session.as_deref())?;
    let shown = Transcript::new(&session, session.resolve_or_active(args.at.as_deref())?, args.format);
    let out = &mut app.out;
    match args.format {
        Format::Json => {
            let leaf = json::to_string(&shown.path.last().map(|&leaf| session.id(leaf)));
            write!(out, r#"{{"schema":1,"leaf":{},"entries":["#, render::inert_json(&leaf))?;
            transcript::stream(out, &shown.path, |&row| {
                let view = json::to_string(&session.view(row));
                let comma = if row == shown.path[0] { "" } else { "," };
                format!(r#"{comma}{{"folded":{},{}"#, shown.is_folded(row), render::inert_json(&view[1..]))
            })?;
            writeln!(out, "]}}")?;
        }
        Format::Html => html::transcript(out, &shown, args.full)?,
        Format::Markdown => {
            writeln!(out, "# {}\n", markdown::inline(&shown.title()))?;
            transcript::stream(out, &shown.path, |&row| {
                markdown::entry(&session.view(row), &shown.remark(row), args.full)
            })?;
        }
        _ => {
            writeln!(out, "{}", paint(BOLD, fit(&shown.title(), render::width())))?;
            transcript::stream(out, &shown.path, |&row| {
                transcript::entry(&session.view(row), &shown.remark(row), args.full)
            })?;
        }
    }
    Ok(())
}
