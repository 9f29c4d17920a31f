//! What `fork` and `convert` share: writing a new session and reporting on it.

use std::path::Path;

use pisess::edit::{self, Export};
use pisess::{Session, check};

use crate::cli::failure::Outcome;
use crate::cli::render::{json, terminal};
use crate::cli::ui::Ui;
use crate::cli::views::export::NewSession;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ExportFormat {
    Human,
    Json,
}

pub fn save(ui: &Ui, source: &Session, export: &Export, output: &Path, format: ExportFormat) -> Outcome {
    edit::write_new(&export.session, output)?;
    let report = check::validate(&export.session, &check::Options::default())?;
    terminal::findings::warn_if_damaged(ui, output, &report);

    let new = NewSession::new(source, export, output);
    match format {
        ExportFormat::Human => terminal::export::write(ui, &new)?,
        ExportFormat::Json => json::write(ui, &new)?,
    }
    Ok(())
}
