use std::io::Write;
use std::path::{Path, PathBuf};

use pisess::check::{self, RULES, Report, Severity};
use pisess::words::count;
use serde_json::{Value, json};

use super::app::{App, Format, Outcome, Visited, formats};
use super::render::{GREEN, RED, YELLOW, ci, health, paint};

/// Check sessions, and say what each fault costs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess validate crashed.jsonl
  pisess validate .pi/sessions --strict --format github")]
pub struct Args {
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
    #[arg(long, default_value = "human", value_parser = formats(&[Format::Github, Format::Junit, Format::Sarif]))]
    format: Format,
}

pub fn known_code(code: &str) -> Result<String, String> {
    let is_known = RULES.iter().any(|rule| rule.matches(code));
    is_known.then(|| code.to_owned()).ok_or("there is no such rule or class; `pisess explain` lists them".into())
}

pub fn run(app: &mut App, args: Args) -> Outcome {
    let options = check::Options { leaf: args.at, ..Default::default() };
    let visited = app.visit(app.find(&args.paths)?, |file, reading| {
        let mut report = check::validate(&file.open(reading)?, &options)?;
        args.ignore.iter().for_each(|code| report.ignore(code));
        Ok(report)
    });
    let failing = if args.strict { Severity::Warning } else { Severity::Error };
    app.fail_if(visited.done.iter().any(|(_, report)| report.worst() >= Some(failing)));
    match args.format {
        Format::Json => {
            let files: Vec<Value> = visited.done.iter().map(|(path, report)| file_json(path, report)).collect();
            app.json(json!({ "files": files, "skipped": visited.skipped, "unreadable": visited.unreadable }))
        }
        Format::Github => Ok(ci::github(&mut app.out, &visited)?),
        Format::Junit => Ok(ci::junit(&mut app.out, &visited, failing)?),
        Format::Sarif => Ok(ci::sarif(&mut app.out, &visited)?),
        _ => human(app, &visited),
    }
}

fn file_json(path: &Path, report: &Report) -> Value {
    let mut file = json!(report);
    file["path"] = path.to_string_lossy().into();
    for (place, finding) in report.findings.iter().enumerate() {
        file["findings"][place]["cost"] = health::cost(report, finding).into();
        file["findings"][place]["next"] = health::next_step(path, finding).into();
    }
    health::add_commands(path, &report.findings, &mut file["findings"]);
    file
}

fn human(app: &mut App, visited: &Visited<Report>) -> Outcome {
    for (path, report) in &visited.done {
        health::write_findings(&mut app.out, path, report)?;
    }
    let reports = || visited.done.iter().map(|(_, report)| report);
    let total = |severity| reports().map(|report| report.count(severity)).sum::<usize>();
    let (errors, warnings) = (total(Severity::Error), total(Severity::Warning));
    let mut dialects: Vec<&str> = reports().map(|report| report.dialect).collect();
    dialects.sort_unstable();
    dialects.dedup();
    let affected = reports().filter(|report| report.worst() >= Some(Severity::Warning)).count();
    let verdict = match health::tally(errors, warnings) {
        _ if visited.done.is_empty() => return Ok(()),
        tally if tally.is_empty() => paint(GREEN, "no problems"),
        tally if visited.done.len() == 1 => paint(if errors > 0 { RED } else { YELLOW }, tally),
        tally => paint(if errors > 0 { RED } else { YELLOW }, format!("{tally} in {affected} of them")),
    };
    let unread =
        visited.unreadable.first().map(|_| format!("; {} could not be read", count(visited.unreadable.len(), "file")));
    let unopened = reports().filter(|report| !report.unchecked.is_empty()).count();
    if unopened > 0 {
        let sessions = count(unopened, "session");
        writeln!(
            app.out,
            "The pi_crash rules were skipped for {sessions} that Pi cannot open without `pisess convert`."
        )?;
    }
    let checked = count(visited.done.len(), "session");
    Ok(writeln!(app.out, "Checked {checked} ({}): {verdict}{}.", dialects.join(", "), unread.unwrap_or_default())?)
}
