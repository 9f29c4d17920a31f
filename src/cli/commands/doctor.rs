//! `pisess doctor`: checks the provider set-up and the session folder.

use std::io::Write;
use std::path::Path;

use pisess::config::{Environment, SessionFolder, Setting, Target};
use pisess::replay::{Probe, probe};
use pisess::store::{self, Visit};
use pisess::{Session, check};

use super::App;
use super::shared::provider::ProviderArgs;
use super::shared::visit;
use crate::cli::failure::{Failure, Outcome};
use crate::cli::hints;
use crate::cli::render::{json, terminal};
use crate::cli::status::Status;
use crate::cli::text::shell_path;
use crate::cli::ui::Ui;
use crate::cli::views::doctor::Checkup;
use crate::words::count;

/// The checks that `probe` makes of each model, with one request for each.
const PROBE_NAMES: [&str; 2] = ["request", "context"];

/// Show the provider set-up, and check that it works and that the sessions restore
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess doctor --offline
  pisess doctor --model openai/gpt-5.5")]
pub struct DoctorArgs {
    /// Send no request
    #[arg(long)]
    offline: bool,
    /// How to print the report
    #[arg(long, default_value = "human")]
    format: DoctorFormat,
    #[command(flatten)]
    provider: ProviderArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DoctorFormat {
    Human,
    Json,
}

pub fn run(app: &mut App, args: DoctorArgs) -> Outcome {
    let ui = app.ui;
    let environment = app.globals.environment()?;
    let folder = app.globals.session_folder(&environment)?;
    let setup = Setup::read(&args.provider, &environment, &folder);
    write_plan(ui, &setup, &args)?;
    let warnings: Vec<&str> = setup.targets.iter().filter_map(Target::caution).collect();
    for warning in &warnings {
        ui.warn(warning);
    }
    if !args.offline {
        let recipients: Vec<&Target> = setup.targets.iter().filter(|target| target.check_key().is_ok()).collect();
        args.provider.confirm(ui, &recipients, None)?;
    }

    let mut checks = setup.failed_checks;
    for target in &setup.targets {
        for mut check in check_model(target, &args) {
            check.message = hints::replay::with_cure(&check.message, check.cure);
            if setup.targets.len() > 1 {
                check.message = format!("{}: {}", target.name(), check.message);
            }
            checks.push(check);
        }
    }
    checks.push(check_sessions(ui, &folder.path));
    if checks.iter().any(|check| check.passed == Some(false)) {
        app.status.raise_to(Status::Negative);
    }

    let checkup = Checkup { settings: &setup.settings, warnings: &warnings, checks: &checks };
    match args.format {
        DoctorFormat::Human => terminal::doctor::write(ui, &checkup)?,
        DoctorFormat::Json => json::write(ui, &checkup)?,
    }
    Ok(())
}

/// What the flags and the configuration come to.
#[derive(Default)]
struct Setup {
    targets: Vec<Target>,
    settings: Vec<Setting>,
    /// A setting that cannot be read is reported as a failed check, and the other checks still run.
    failed_checks: Vec<Probe>,
}

impl Setup {
    fn read(provider: &ProviderArgs, environment: &Environment, folder: &SessionFolder) -> Setup {
        let mut setup = Setup::default();
        // If nothing else names a model, it is that of the session that Pi would continue.
        let continued = store::continued_session(folder, &environment.cwd).and_then(Session::open).ok();
        let recorded = continued.as_ref().and_then(|session| Some((session, session.active_leaf()?)));
        match provider.targets(environment, recorded) {
            Ok(targets) => setup.targets = targets,
            Err(failure) => setup.failed_checks.push(failed_check("settings", failure)),
        }
        for target in &setup.targets {
            setup.settings.extend_from_slice(&target.settings);
        }
        match environment.system_prompt_file() {
            Ok(Some(file)) => setup.settings.push(path_setting("prompt", &file, "agent.config")),
            Ok(None) => {}
            Err(error) => setup.failed_checks.push(failed_check("settings", error.into())),
        }
        setup.settings.push(path_setting("sessions", &folder.path, &folder.source));
        setup
    }
}

fn path_setting(name: &'static str, path: &Path, source: &str) -> Setting {
    Setting { name, value: path.display().to_string(), source: source.to_owned() }
}

fn failed_check(name: &'static str, failure: Failure) -> Probe {
    Probe { name, passed: Some(false), message: failure.to_string(), cure: None }
}

fn write_plan(ui: &Ui, setup: &Setup, args: &DoctorArgs) -> Outcome {
    let requests = if args.offline { 0 } else { PROBE_NAMES.len() * setup.targets.len() };
    let plan = terminal::plan::for_doctor(ui.screen(), &setup.settings, requests);
    match args.format {
        DoctorFormat::Human => {
            writeln!(ui.stdout(), "{plan}")?;
            // The user must see the plan before being asked about it.
            ui.stdout().flush()?;
        }
        // The JSON holds the settings, so the plan is needed only if something is about to be sent.
        DoctorFormat::Json => {
            if !args.offline {
                ui.note(&plan);
            }
        }
    }
    Ok(())
}

fn check_model(target: &Target, args: &DoctorArgs) -> Vec<Probe> {
    if let Err(error) = target.check_key() {
        return vec![failed_check("key", error.into())];
    }
    if args.offline {
        return PROBE_NAMES
            .map(|name| Probe { name, passed: None, message: "skipped: --offline".to_owned(), cure: None })
            .into();
    }
    match probe(target, args.provider.retries) {
        Ok(checks) => checks.into(),
        Err(error) => vec![failed_check("key", error.into())],
    }
}

/// Checks that Pi would restore each session in the folder whole.
fn check_sessions(ui: &Ui, folder: &Path) -> Probe {
    let files = if folder.is_dir() { store::find(&[folder.to_owned()]) } else { Vec::new() };
    let visits = visit::with_progress(ui, files, |file, reading| {
        let report = check::validate(&file.open(reading)?, &check::Options::default())?;
        Ok(report.has_errors())
    });
    let mut total = 0;
    let mut broken = Vec::new();
    for (path, visit) in visits {
        let is_broken = match visit {
            Visit::Done(has_errors) => has_errors,
            Visit::Failed(_) => true,
            Visit::Skipped(_) => continue,
        };
        total += 1;
        if is_broken {
            broken.push(path);
        }
    }

    let name = "sessions";
    if total == 0 {
        return Probe { name, passed: None, message: "there are none yet".to_owned(), cure: None };
    }
    let message = match broken.first() {
        None => format!("{} checked, and each restores", count(total, "session")),
        Some(first) => format!(
            "{} of {total} would not restore whole, such as {}. Run: pisess validate {}",
            broken.len(),
            first.display(),
            shell_path(folder)
        ),
    };
    Probe { name, passed: Some(broken.is_empty()), message, cure: None }
}
