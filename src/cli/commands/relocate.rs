//! `pisess move`: gives a project's sessions their new home. `move` is a keyword, so it cannot name this module.

use std::path::PathBuf;

use pisess::store::Move;

use super::App;
use crate::cli::failure::{Outcome, Refusal};
use crate::cli::render::{json, terminal};
use crate::cli::status::Status;
use crate::cli::views::relocate::{MovedProject, MovedSession};

/// Re-home a project's sessions after its folder was renamed
#[derive(clap::Args)]
#[command(after_help = "Close Pi in that project first. An interrupted run can be run again.

Example:
  pisess move ~/code/old-name ~/code/new-name --dry-run")]
pub struct MoveArgs {
    /// Where the project was
    old: PathBuf,
    /// Where it is now
    new: PathBuf,
    /// Show what would change, and write nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
    /// How to print the report
    #[arg(long, default_value = "human")]
    format: MoveFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum MoveFormat {
    Human,
    Json,
}

pub fn run(app: &mut App, args: MoveArgs) -> Outcome {
    let ui = app.ui;
    let environment = app.globals.environment()?;
    let folder = app.globals.session_folder(&environment)?.path;
    let mut plan = Move::plan(&environment, &folder, &args.old, &args.new)?;
    if plan.sessions.is_empty() && plan.settled == 0 {
        return Err(Refusal::NoSessionOfProject { folder, project: plan.old }.into());
    }
    if !plan.new.is_dir() {
        ui.warn(&format!("{} is not a folder yet; pisess moves the sessions, not the project", plan.new.display()));
    }
    if !args.dry_run {
        let progress = ui.progress(plan.sessions.len() as u64, "{bar:30} {pos} of {len} sessions");
        plan.run(&|| progress.advance(1));
    }
    let sessions: Vec<MovedSession> = plan.sessions.iter().map(MovedSession::new).collect();
    for session in &sessions {
        if let Some(error) = &session.error {
            app.status.raise_to(Status::Negative);
            ui.error(&format!("{} stays: {error}", session.change.path.display()));
        }
    }

    let moved = MovedProject {
        dry_run: args.dry_run,
        old: plan.old.to_string_lossy(),
        new: plan.new.to_string_lossy(),
        sessions,
    };
    match args.format {
        MoveFormat::Human => terminal::relocate::write(ui, &moved)?,
        MoveFormat::Json => json::write(ui, &moved)?,
    }
    Ok(())
}
