//! `pisess slim`: makes sessions smaller.

use pisess::edit::{self, SlimOptions, Writer};

use super::App;
use super::shared::rewrite::{RewriteArgs, selection_of};
use super::shared::visit;
use crate::cli::failure::Outcome;
use crate::cli::render::{json, terminal};
use crate::cli::views::files::Rewritten;
use crate::cli::views::slim::{SlimmedFile, SlimmedFileJson};

/// Shrink a session by removing images and long output that no context uses
#[derive(clap::Args)]
#[command(after_help = "By default the ids, the tree, the usage and the context of every leaf stay as they are.

Examples:
  pisess slim huge.jsonl --dry-run
  pisess slim huge.jsonl --details --images")]
pub struct SlimArgs {
    #[command(flatten)]
    rewrite: RewriteArgs,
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
    #[arg(long, default_value = "human")]
    format: SlimFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SlimFormat {
    Human,
    Json,
}

pub fn run(app: &mut App, args: SlimArgs) -> Outcome {
    let options = SlimOptions {
        branches: args.branches,
        details: args.details,
        custom: args.custom,
        keep_images: if args.images { Some(args.keep_images) } else { None },
    };
    let files = args.rewrite.find(app)?;
    let selection = selection_of(&files);
    let writer = Writer::new();
    let files = visit::each(app, files, |file, reading| {
        let session = file.open(reading)?;
        let mut slim = edit::slim(&session, &options)?;
        // The report outlives this call, and must not keep a whole session in memory.
        let smaller = slim.slimmed.take();
        let saved = args.rewrite.save(&writer, &session, smaller.as_ref())?;
        Ok(SlimmedFile { slim, saved })
    });

    let slimmed = Rewritten { files, selection, dry_run: args.rewrite.dry_run };
    match args.format {
        SlimFormat::Human => terminal::slim::write(app.ui, &slimmed)?,
        SlimFormat::Json => json::write(app.ui, &slimmed.json(SlimmedFileJson::new))?,
    }
    Ok(())
}
