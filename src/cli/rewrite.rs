//! What `repair` and `slim` share: the files to rewrite, and saying where the result went.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pisess::store::Found;
use pisess::{Session, edit};
use serde_json::Value;

use super::app::{App, Outcome, refuse};
use super::render::{self, quoted};

pub const RESTART: &str = "If Pi has the session open, restart it: it goes on from its own copy in memory.";

#[derive(clap::Args)]
pub struct Rewrite {
    /// Files, folders or session ids
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Print the report, and write nothing
    #[arg(long, short = 'n')]
    pub dry_run: bool,
    /// Write the result to a new file, and leave the session as it is
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl Rewrite {
    /// The files, and whether they are one that the user named.
    pub fn find(&self, app: &App) -> Outcome<(Vec<Found>, bool)> {
        let files = app.find(&self.paths)?;
        let is_one_file = matches!(&files[..], [file] if file.is_named);
        if self.output.is_some() && !is_one_file {
            return refuse("-o takes one session, not a folder or several");
        }
        Ok((files, is_one_file))
    }
}

/// Where a changed session went.
#[derive(Default)]
pub struct Saved {
    pub backup: Option<PathBuf>,
    pub output: Option<PathBuf>,
}

impl Saved {
    /// Writes `changed` over `original`, or whichever is current to `output`.
    pub fn write(original: &Session, changed: Option<&Session>, output: Option<&Path>) -> pisess::Result<Saved> {
        Ok(match (output, changed) {
            (Some(output), _) => {
                edit::write_new(changed.unwrap_or(original), output)?;
                Saved { output: Some(output.to_owned()), backup: None }
            }
            (None, Some(changed)) => Saved { backup: Some(edit::replace(changed)?.backup), output: None },
            (None, None) => Saved::default(),
        })
    }

    pub fn report(&self, out: &mut impl Write, path: &Path) -> io::Result<()> {
        if let Some(backup) = &self.backup {
            writeln!(
                out,
                "  The original is {}\n  To go back: pisess repair --undo {}",
                render::path(backup),
                quoted(path)
            )?;
        }
        self.output.iter().try_for_each(|output| writeln!(out, "  Wrote {}", render::path(output)))
    }

    /// Adds `path`, `backup` and `output` to a file's JSON.
    pub fn describe(&self, path: &Path, mut file: Value) -> Value {
        for (key, path) in
            [("path", Some(path)), ("backup", self.backup.as_deref()), ("output", self.output.as_deref())]
        {
            file[key] = path.map(Path::to_string_lossy).into();
        }
        file
    }
}
