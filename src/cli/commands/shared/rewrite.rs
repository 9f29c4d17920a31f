//! What `repair` and `slim` share: which files to rewrite, and where the result goes.

use std::path::PathBuf;

use pisess::Session;
use pisess::edit::{self, Writer};
use pisess::store::Found;

use super::sessions;
use crate::cli::commands::App;
use crate::cli::failure::{Outcome, Refusal};
use crate::cli::views::files::{Saved, Selection};

#[derive(clap::Args)]
pub struct RewriteArgs {
    /// Files, folders or session ids
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Print the report, and write nothing
    #[arg(long, short = 'n')]
    pub dry_run: bool,
    /// Write the result to a new file, and leave the session as it is
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl RewriteArgs {
    pub fn find(&self, app: &App) -> Outcome<Vec<Found>> {
        let files = sessions::find(app, &self.paths)?;
        if self.output.is_some() && selection_of(&files) == Selection::Several {
            return Err(Refusal::OutputForSeveralSessions.into());
        }
        Ok(files)
    }

    /// Writes `changed` over the original. With `-o` it writes a new file, even if nothing has changed.
    pub fn save(&self, writer: &Writer, original: &Session, changed: Option<&Session>) -> pisess::Result<Saved> {
        let mut saved = Saved::default();
        if self.dry_run {
            return Ok(saved);
        }
        if let Some(output) = &self.output {
            edit::write_new(changed.unwrap_or(original), output)?;
            saved.output = Some(output.clone());
        } else if let Some(changed) = changed {
            saved.backup = Some(writer.replace(changed)?.backup);
        }
        Ok(saved)
    }
}

/// A folder counts as several files, even if it holds only one.
pub fn selection_of(files: &[Found]) -> Selection {
    match files {
        [file] if file.is_named => Selection::OneFile,
        _ => Selection::Several,
    }
}
