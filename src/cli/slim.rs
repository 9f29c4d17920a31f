use std::io::Write;

use pisess::edit::{self, Slim, SlimOptions};
use pisess::words::{number, size};
use serde_json::{Value, json};

use super::app::{App, Format, Outcome, formats};
use super::render::{self, BOLD, GREEN, hang, paint};
use super::rewrite::{RESTART, Rewrite, Saved};

/// Shrink a session by removing images and long output that no context uses
#[derive(clap::Args)]
#[command(after_help = "By default the ids, the tree, the usage and the context of every leaf stay as they are.

Examples:
  pisess slim huge.jsonl --dry-run
  pisess slim huge.jsonl --details --images")]
pub struct Args {
    #[command(flatten)]
    files: Rewrite,
    /// Also remove every branch but the active one, and with it what it cost
    #[arg(long)]
    branches: bool,
    /// Also remove the `details` of tool results, which only Pi's interface and extensions read
    #[arg(long)]
    details: bool,
    /// Also remove the data of `custom` entries of this type; can be repeated
    #[arg(long, value_name = "TYPE")]
    custom: Vec<String>,
    /// Also remove old images that are still in the context
    #[arg(long)]
    images: bool,
    /// With --images, keep the images of this many of the newest messages that have any
    #[arg(long, value_name = "N", default_value_t = 1, requires = "images")]
    keep_images: usize,
    /// How to print the report
    #[arg(long, default_value = "human", value_parser = formats(&[]))]
    format: Format,
}

pub fn run(app: &mut App, args: Args) -> Outcome {
    let (files, is_one_file) = args.files.find(app)?;
    let options = SlimOptions {
        branches: args.branches,
        details: args.details,
        custom: args.custom,
        keep_images: args.images.then_some(args.keep_images),
    };
    let visited = app.visit(files, |file, reading| {
        let session = file.open(reading)?;
        let mut slim = edit::slim(&session, &options)?;
        let slimmed = slim.slimmed.take();
        let saved = if args.files.dry_run {
            Saved::default()
        } else {
            Saved::write(&session, slimmed.as_ref(), args.files.output.as_deref())?
        };
        Ok((slim, saved))
    });
    if args.format == Format::Json {
        let files: Value = visited.done.iter().map(|(path, (slim, saved))| saved.describe(path, json!(slim))).collect();
        return app.json(json!({ "dryRun": args.files.dry_run, "files": files, "skipped": visited.skipped, "unreadable": visited.unreadable }));
    }
    let out = &mut app.out;
    let change = |before: u64, after: u64| paint(GREEN, format!("{} → {}", size(before), size(after)));
    for (path, (Slim { before, after, savings, .. }, saved)) in
        visited.done.iter().filter(|(_, (slim, _))| is_one_file || !slim.savings.is_empty())
    {
        writeln!(out, "{}", paint(BOLD, render::path(path)))?;
        for (kind, saving) in savings {
            writeln!(out, "  {kind:<9}{:>8}{:>11}", number(saving.count), size(saving.bytes))?;
        }
        match savings.is_empty() {
            true => writeln!(
                out,
                "  Nothing to remove; `pisess inspect` shows what takes the room, and `--help` goes further."
            )?,
            false => writeln!(out, "  {}", change(*before, *after))?,
        }
        saved.report(out, path)?;
    }
    if !is_one_file {
        let (before, after) =
            visited.done.iter().fold((0, 0), |sums, (_, (slim, _))| (sums.0 + slim.before, sums.1 + slim.after));
        writeln!(out, "In all: {}", change(before, after))?;
    }
    if args.files.dry_run {
        writeln!(out, "This was a dry run: nothing was written.")?;
    } else if visited.done.iter().any(|(_, (_, saved))| saved.backup.is_some()) {
        writeln!(out, "The space comes back when you delete the original.\n{}", hang("", RESTART))?;
    }
    Ok(())
}
