//! `pisess repair`: fixes sessions, or puts their backups back.

use pisess::edit::Writer;
use pisess::store::Found;
use pisess::{Session, check};

use super::App;
use super::shared::rewrite::{RewriteArgs, selection_of};
use super::shared::visit;
use crate::cli::failure::{Outcome, Refusal};
use crate::cli::render::{json, terminal};
use crate::cli::status::Status;
use crate::cli::views::files::{Rewritten, Saved, Selection};
use crate::cli::views::repair::{RepairedFile, RepairedFileJson, Restored};

/// Fix every error in place, keeping the original beside the file
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess repair crashed.jsonl --dry-run
  pisess repair crashed.jsonl
  pisess repair stuck.jsonl --portable
  pisess repair stuck.jsonl --omit 4f2a
  pisess repair stuck.jsonl --leaf @~4
  pisess repair crashed.jsonl --undo")]
pub struct RepairArgs {
    #[command(flatten)]
    rewrite: RewriteArgs,
    /// After a torn tail, keep the half-finished tool batch and close its waiting calls
    #[arg(long)]
    keep_partial: bool,
    /// Make the session resume from this entry
    #[arg(long, value_name = "REF")]
    leaf: Option<String>,
    /// Take signatures, encrypted reasoning and item ids off the active branch; readable text stays
    #[arg(long)]
    portable: bool,
    /// On the active branch, send a short note in place of this entry's content; can be repeated
    #[arg(long, value_name = "REF")]
    omit: Vec<String>,
    /// Put the first entry under the second, where the repair had to guess; can be repeated
    #[arg(long, value_name = "REF=REF", value_parser = child_and_parent)]
    parent: Vec<(String, String)>,
    /// Put back the newest backup, byte for byte
    #[arg(long, conflicts_with_all = ["output", "keep_partial", "leaf", "portable", "omit", "parent"])]
    undo: bool,
    /// How to print the report
    #[arg(long, default_value = "human")]
    format: RepairFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RepairFormat {
    Human,
    Json,
}

fn child_and_parent(text: &str) -> Result<(String, String), &'static str> {
    let (child, parent) = text.split_once('=').ok_or("give an entry and its parent, such as 4f2a=9c1e")?;
    Ok((child.to_owned(), parent.to_owned()))
}

pub fn run(app: &mut App, args: RepairArgs) -> Outcome {
    let files = args.rewrite.find(app)?;
    let selection = selection_of(&files);
    let names_an_entry = args.leaf.is_some() || !args.omit.is_empty() || !args.parent.is_empty();
    if names_an_entry && selection == Selection::Several {
        return Err(Refusal::EntryForSeveralSessions.into());
    }
    if args.undo {
        return undo(app, files, &args);
    }

    let writer = Writer::new();
    let files = visit::each(app, files, |file, reading| repair_one(&writer, &file.open(reading)?, &args));
    if files.results().any(RepairedFile::has_errors_left) {
        app.status.raise_to(Status::Negative);
    }
    let repaired = Rewritten { files, selection, dry_run: args.rewrite.dry_run };
    match args.format {
        RepairFormat::Human => terminal::repair::write(app.ui, &repaired)?,
        RepairFormat::Json => json::write(app.ui, &repaired.json(RepairedFileJson::new))?,
    }
    Ok(())
}

fn repair_one(writer: &Writer, session: &Session, args: &RepairArgs) -> pisess::Result<RepairedFile> {
    let options = check::Options { leaf: args.leaf.clone(), keep_partial: args.keep_partial };
    let choices = check::Choices { portable: args.portable, omit: args.omit.clone(), parents: args.parent.clone() };
    let mut repair = check::plan_repair_with(session, &options, &choices)?;
    // The report outlives this call, and must not keep a whole session in memory.
    let repaired = repair.repaired.take();
    // With `-o` a sound session is copied, but one that is still as broken as it was is not.
    let is_beyond_repair = repaired.is_none() && !repair.remaining.is_empty();
    let saved =
        if is_beyond_repair { Saved::default() } else { args.rewrite.save(writer, session, repaired.as_ref())? };
    Ok(RepairedFile { repair, has_changes: repaired.is_some(), saved })
}

fn undo(app: &mut App, mut files: Vec<Found>, args: &RepairArgs) -> Outcome {
    let writer = Writer::new();
    // A file that the user named gets an error if it has no backup. One that was met in a folder is passed over.
    files.retain(|file| file.is_named || writer.plan_undo(&file.path).is_ok());
    if files.is_empty() {
        return Err(Refusal::NoBackup.into());
    }
    let dry_run = args.rewrite.dry_run;
    let files =
        visit::each(app, files, |file, _| if dry_run { writer.plan_undo(&file.path) } else { writer.undo(&file.path) });
    let restored = Restored { files, dry_run };
    match args.format {
        RepairFormat::Human => terminal::repair::write_restored(app.ui, &restored)?,
        RepairFormat::Json => json::write(app.ui, &restored.json())?,
    }
    Ok(())
}
