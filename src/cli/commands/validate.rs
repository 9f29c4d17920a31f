//! `pisess validate`: checks sessions.

use std::path::PathBuf;

use pisess::check::{self, Severity};

use super::App;
use super::shared::values::known_code;
use super::shared::{sessions, visit};
use crate::cli::failure::Outcome;
use crate::cli::render::{ci, json, terminal};
use crate::cli::status::Status;
use crate::cli::views::validate::Validation;

/// Check sessions, and say what each fault costs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess validate crashed.jsonl
  pisess validate .pi/sessions --strict --format github")]
pub struct ValidateArgs {
    /// Files, folders or session ids [default: the session folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Leave out a rule or a whole class; can be repeated
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = known_code)]
    ignore: Vec<String>,
    /// Judge what would be sent from this entry, and not from the active leaf
    #[arg(long, value_name = "REF")]
    at: Option<String>,
    /// How to print the findings
    #[arg(long, default_value = "human")]
    format: ValidateFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ValidateFormat {
    Human,
    Json,
    Github,
    Junit,
    Sarif,
}

pub fn run(app: &mut App, args: ValidateArgs) -> Outcome {
    let options = check::Options { leaf: args.at, ..Default::default() };
    let files = sessions::find(app, &args.paths)?;
    let files = visit::each(app, files, |file, reading| {
        let mut report = check::validate(&file.open(reading)?, &options)?;
        for code in &args.ignore {
            report.ignore(code);
        }
        Ok(report)
    });
    let failing = if args.strict { Severity::Warning } else { Severity::Error };
    let validation = Validation { files, failing };
    if validation.files_with(failing) > 0 {
        app.status.raise_to(Status::Negative);
    }

    match args.format {
        ValidateFormat::Human => terminal::validate::write(app.ui, &validation)?,
        ValidateFormat::Json => json::write(app.ui, &validation.json())?,
        ValidateFormat::Github => ci::github::write(app.ui, &validation)?,
        ValidateFormat::Junit => ci::junit::write(app.ui, &validation)?,
        ValidateFormat::Sarif => ci::sarif::write(app.ui, &validation)?,
    }
    Ok(())
}
