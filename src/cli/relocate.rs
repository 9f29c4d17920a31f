use std::io::Write;
use std::path::PathBuf;

use pisess::store::{Move, Relocation};
use pisess::words::count;
use serde_json::json;

use super::app::{App, Format, Outcome, Progress, formats, refuse};
use super::render::{self, hang};

/// Re-home a project's sessions after its folder was renamed
#[derive(clap::Args)]
#[command(after_help = "Close Pi in that project first. An interrupted run can be run again.

Example:
  pisess move ~/code/old-name ~/code/new-name --dry-run")]
pub struct Args {
    /// Where the project was
    old: PathBuf,
    /// Where it is now
    new: PathBuf,
    /// Show what would change, and write nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
    /// How to print the report
    #[arg(long, default_value = "human", value_parser = formats(&[]))]
    format: Format,
}

pub fn run(app: &mut App, args: Args) -> Outcome {
    let folder = app.session_folder()?.path;
    let mut plan = Move::plan(&folder, &args.old, &args.new)?;
    if plan.sessions.is_empty() && plan.settled == 0 {
        return refuse(format!(
            "no session in {} belongs to {}; `pisess stats --by project` lists the projects",
            folder.display(),
            plan.old.display()
        ));
    }
    if !plan.new.is_dir() {
        render::warn(&format!(
            "{} is not a folder yet; pisess moves the sessions, not the project",
            plan.new.display()
        ));
    }
    if !args.dry_run {
        let progress = Progress::new(plan.sessions.len() as u64, "{bar:30} {pos} of {len} sessions");
        plan.run(&|| progress.advance(1));
    }
    let (failed, done): (Vec<&Relocation>, Vec<&Relocation>) =
        plan.sessions.iter().partition(|session| session.error.is_some());
    app.fail_if(!failed.is_empty());
    failed.iter().for_each(|session| {
        render::complain(&format!("{} stays: {}", session.path.display(), session.error.as_deref().unwrap_or_default()))
    });
    if args.format == Format::Json {
        return app.json(json!({ "dryRun": args.dry_run, "old": plan.old.to_string_lossy(), "new": plan.new.to_string_lossy(), "sessions": plan.sessions }));
    }
    for session in &done {
        writeln!(app.out, "{}", render::path(&session.path))?;
        let to = session.to.as_deref().and_then(|to| to.parent()).map(|folder| folder.to_string_lossy().into_owned());
        for (name, value) in [("folder", &to), ("cwd", &session.cwd), ("parent", &session.parent_session)] {
            value.iter().try_for_each(|value| writeln!(app.out, "  {name:<7}→ {}", render::line(value)))?;
        }
    }
    let moved = done.iter().filter(|session| session.to.is_some() || session.cwd.is_some()).count();
    let forks = if done.len() > moved {
        format!(", and relink{} {}", if args.dry_run { "" } else { "ed" }, count(done.len() - moved, "fork"))
    } else {
        String::new()
    };
    let summary = match (args.dry_run, count(moved, "session")) {
        _ if plan.sessions.is_empty() => {
            format!("Nothing to do: the sessions belong to {} already.", plan.new.display())
        }
        (true, moved) => format!("Would move {moved}{forks}. This was a dry run: nothing was written."),
        (false, moved) if done.is_empty() => format!("Moved {moved}."),
        (false, moved) => {
            format!("Moved {moved}{forks}. Each original is beside its session as *.bak, and can be deleted.")
        }
    };
    Ok(writeln!(app.out, "{}", hang("", &summary))?)
}
