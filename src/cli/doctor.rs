use std::io::Write;

use pisess::check;
use pisess::config::{Setting, Target};
use pisess::replay::{Probe, probe};
use pisess::store::{self, Visit};
use pisess::words::count;
use serde_json::json;

use super::app::{App, Format, Outcome, Progress, formats};
use super::provider::{ProviderArgs, fact, settings_text};
use super::render::{self, DIM, GREEN, RED, hang, pad, paint};

/// Show the provider set-up, and check that it works and that the sessions restore
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess doctor --offline
  pisess doctor --model openai/gpt-5.5")]
pub struct Args {
    /// Send no request
    #[arg(long)]
    offline: bool,
    /// How to print the report
    #[arg(long, default_value = "human", value_parser = formats(&[]))]
    format: Format,
    #[command(flatten)]
    provider: ProviderArgs,
}

pub fn run(app: &mut App, args: Args) -> Outcome {
    let (environment, folder) = (app.environment()?, app.session_folder()?);
    let continued = store::continued_session(&folder, &environment.cwd).and_then(pisess::Session::open).ok();
    let recorded = continued.as_ref().and_then(|session| Some((session, session.active_leaf()?)));
    let failure = |name, error: pisess::Error| Probe { name, passed: Some(false), message: error.to_string() };
    let (targets, mut checks) = match args.provider.targets(&environment, recorded) {
        Ok(targets) => (targets, Vec::new()),
        Err(error) => (Vec::new(), vec![failure("settings", error)]),
    };
    let mut settings: Vec<Setting> = targets.iter().flat_map(|target| target.settings.clone()).collect();
    match environment.system_prompt_file() {
        Ok(file) => settings.extend(file.map(|file| Setting {
            name: "prompt",
            value: file.display().to_string(),
            source: "agent.config".into(),
        })),
        Err(error) => checks.push(failure("settings", error)),
    }
    settings.push(Setting {
        name: "sessions",
        value: folder.path.display().to_string(),
        source: folder.source.clone(),
    });
    let mut plan = settings_text(&settings);
    if !args.offline && !targets.is_empty() {
        plan += &fact("requests", &format!("{}, of about 50 tokens each; no session is sent", 2 * targets.len()));
    }
    let cautions: Vec<&str> = targets.iter().filter_map(Target::caution).collect();
    if args.format == Format::Human {
        writeln!(app.out, "{plan}")?;
        app.out.flush()?;
    } else if !args.offline {
        render::note(&plan);
    }
    cautions.iter().for_each(|caution| render::warn(caution));

    if !args.offline {
        args.provider.confirm(targets.iter().filter(|target| target.check_key().is_ok()), None)?;
    }
    for target in &targets {
        let outcome = target.check_key().and_then(|()| match args.offline {
            true => Ok(["request", "context"].map(|name| Probe {
                name,
                passed: None,
                message: "skipped: --offline".into(),
            })),
            false => probe(target, args.provider.retries),
        });
        let whose = if targets.len() > 1 { format!("{}: ", target.name()) } else { String::new() };
        let own = outcome.map_or_else(|error| vec![failure("key", error)], Vec::from);
        checks.extend(own.into_iter().map(|check| Probe { message: format!("{whose}{}", check.message), ..check }));
    }
    checks.push(sessions_restore(&folder.path));
    app.fail_if(checks.iter().any(|check| check.passed == Some(false)));
    if args.format == Format::Json {
        return app.json(json!({ "settings": settings, "warnings": cautions, "checks": checks }));
    }
    for Probe { name, passed, message } in &checks {
        let mark = passed.map_or(paint(DIM, "–"), |passed| if passed { paint(GREEN, "✓") } else { paint(RED, "✗") });
        writeln!(app.out, "{}", hang(&format!("{mark} {}", pad(name, 10)), message))?;
    }
    Ok(())
}

fn sessions_restore(folder: &std::path::Path) -> Probe {
    let files = if folder.is_dir() { store::find(&[folder.to_owned()]) } else { Vec::new() };
    let progress = Progress::of_bytes(files.iter().map(|file| file.size).sum());
    let visits = store::visit(files, |file| {
        let session = file
            .open(pisess::ReadOptions { totals: pisess::Totals::None, progress: &|bytes| progress.advance(bytes) })?;
        Ok(check::validate(&session, &check::Options::default())?.has_errors())
    });
    let total = visits.iter().filter(|(_, visit)| !matches!(visit, Visit::Skipped(_))).count();
    let broken: Vec<_> =
        visits.iter().filter(|(_, visit)| matches!(visit, Visit::Done(true) | Visit::Failed(_))).collect();
    let (passed, message) = match broken.first() {
        _ if total == 0 => (None, "there are none yet".to_owned()),
        None => (Some(true), format!("{} checked, and each restores", count(total, "session"))),
        Some((first, _)) => {
            let (how_many, first, folder) = (broken.len(), first.display(), render::quoted(folder));
            (
                Some(false),
                format!(
                    "{how_many} of {total} would not restore whole, such as {first}. Run: pisess validate {folder}"
                ),
            )
        }
    };
    Probe { name: "sessions", passed, message }
}
