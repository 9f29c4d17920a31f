//! What every command needs: its output, its exit status, and the sessions that it was pointed at.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use pisess::check::{self, Report};
use pisess::config::{Environment, SessionFolder};
use pisess::store::{self, Found, Visit};
use pisess::{ReadOptions, Session, Totals, json};
use serde::Serialize;

use super::output::Output;
use super::render::{self, health};

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{}", super::hints::describe(.0))]
    Library(#[from] pisess::Error),
    #[error("cannot write the output: {0}")]
    Output(io::Error),
    #[error("{0}")]
    Refused(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        match error.downcast::<pisess::Error>() {
            Ok(changed) => Failure::Library(changed),
            Err(error) => Failure::Output(error),
        }
    }
}

pub type Outcome<T = ()> = Result<T, Failure>;

pub fn refuse<T>(message: impl Into<String>) -> Outcome<T> {
    Err(Failure::Refused(message.into()))
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Human,
    Json,
    Jsonl,
    Github,
    Junit,
    Sarif,
    Dot,
    Mermaid,
    Markdown,
    Html,
    Csv,
}

/// A parser for `--format` that takes `human`, `json` and these.
pub fn formats(more: &[Format]) -> impl TypedValueParser<Value = Format> {
    let names = [Format::Human, Format::Json].iter().chain(more).filter_map(Format::to_possible_value);
    PossibleValuesParser::new(names).try_map(|name| Format::from_str(&name, false))
}

pub struct App {
    pub out: BufWriter<Output>,
    /// Set before printing.
    pub status: u8,
    session_dir: Option<PathBuf>,
    config: Option<PathBuf>,
}

/// The files of a folder-wide command, by what came of them.
#[derive(Serialize)]
#[serde(bound = "")]
pub struct Visited<T> {
    #[serde(skip)]
    pub done: Vec<(PathBuf, T)>,
    pub skipped: Vec<Passed>,
    pub unreadable: Vec<Passed>,
}

/// A file that was passed over, and why.
#[derive(Serialize)]
pub struct Passed {
    pub path: String,
    pub message: String,
}

impl App {
    pub fn new(session_dir: Option<PathBuf>, config: Option<PathBuf>) -> App {
        App { out: BufWriter::with_capacity(1 << 16, Output::new()), status: 0, session_dir, config }
    }

    pub fn finish(&mut self) -> Outcome {
        self.out.flush()?;
        if pisess::a_mapped_file_shrank() {
            return refuse(
                "a session was cut short while it was being read, so the output may be incomplete; run this again",
            );
        }
        Ok(())
    }

    pub fn fail_if(&mut self, has_failed: bool) {
        self.status = self.status.max(has_failed.into());
    }

    /// Prints one JSON object: `schema`, then the fields of `fields`.
    pub fn json(&mut self, fields: impl Serialize) -> Outcome {
        #[derive(Serialize)]
        struct Versioned<T> {
            schema: u8,
            #[serde(flatten)]
            fields: T,
        }
        Ok(writeln!(self.out, "{}", render::inert_json(&json::to_string(&Versioned { schema: 1, fields })))?)
    }

    pub fn environment(&self) -> Outcome<Environment> {
        Ok(Environment { config: self.config.clone(), ..Environment::current()? })
    }

    pub fn session_folder(&self) -> Outcome<SessionFolder> {
        Ok(self.environment()?.session_folder(self.session_dir.as_deref())?)
    }

    /// A path stays as it is; anything else that could be an id is looked up.
    pub fn locate(&self, name: &Path) -> Outcome<PathBuf> {
        let could_be_an_id = |text: &&str| *text != "-" && !text.contains(['/', '\\']) && !text.contains(".json");
        match name.to_str().filter(could_be_an_id) {
            Some(id) if name.symlink_metadata().is_err() => Ok(store::session_by_id(&self.session_folder()?.path, id)?),
            _ => Ok(name.to_owned()),
        }
    }

    /// Opens a SESSION argument, or the session that `pi --continue` would, without a word on its health.
    pub fn open_quietly(&self, name: Option<&Path>, totals: Totals) -> Outcome<(Session, Report)> {
        let file = Found::named(match name {
            Some(name) => self.locate(name)?,
            None => store::continued_session(&self.session_folder()?, &self.environment()?.cwd)?,
        });
        if file.path.is_dir() {
            return refuse(format!(
                "{} is a folder; name one session, or see `pisess ls {}`",
                file.path.display(),
                render::quoted(&file.path)
            ));
        }
        let progress = Progress::of_bytes(file.size);
        let session = file.open(ReadOptions { totals, progress: &|bytes| progress.advance(bytes) })?;
        self.out.get_ref().watch(&session);
        let report = check::validate(&session, &check::Options::default())?;
        match report.findings.iter().find(|finding| finding.rule.name() == "no_entries") {
            Some(nothing) => refuse(format!("{}: {}", file.path.display(), nothing.message)),
            None => Ok((session, report)),
        }
    }

    /// Like `open_quietly`, with a warning if the session has errors.
    pub fn open(&self, name: Option<&Path>) -> Outcome<Session> {
        let (session, report) = self.open_quietly(name, Totals::None)?;
        health::warn_if_damaged(session.path(), &report);
        Ok(session)
    }

    /// The files under PATH arguments, or in the session folder if there are none.
    pub fn find(&self, paths: &[PathBuf]) -> Outcome<Vec<Found>> {
        let paths: Vec<PathBuf> = match paths {
            [] => match self.session_folder()? {
                SessionFolder { path, source, .. } if path.try_exists().is_ok_and(|exists| !exists) => {
                    let folder = path.display();
                    return refuse(format!(
                        "no session found: {folder} ({source}) does not exist; name a file or a folder"
                    ));
                }
                folder => vec![folder.path],
            },
            // What is neither a file nor an id is left to fail as a file, among the others.
            [_, _, ..] => paths.iter().map(|path| self.locate(path).unwrap_or_else(|_| path.clone())).collect(),
            [path] => vec![self.locate(path)?],
        };
        let files = store::find(&paths);
        if files.is_empty() {
            let names: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
            return refuse(format!("no session found in {}", names.join(", ")));
        }
        Ok(files)
    }

    /// Does `work` for each file, names those that it could not, and sets the status for them.
    pub fn visit<T: Send>(
        &mut self,
        files: Vec<Found>,
        work: impl Fn(&Found, ReadOptions) -> pisess::Result<T> + Sync,
    ) -> Visited<T> {
        let progress = Progress::of_bytes(files.iter().map(|file| file.size).sum());
        let outcomes = store::visit(files, |file| {
            work(file, ReadOptions { totals: Totals::None, progress: &|bytes| progress.advance(bytes) })
        });
        drop(progress);
        let mut visited = Visited { done: Vec::new(), skipped: Vec::new(), unreadable: Vec::new() };
        for (path, outcome) in outcomes {
            let passed = |message| Passed { path: path.display().to_string(), message };
            match outcome {
                Visit::Done(done) => visited.done.push((path, done)),
                Visit::Skipped(what) => {
                    visited.skipped.push(passed(format!("skipped {}: it is {what}", path.display())))
                }
                Visit::Failed(error) => visited.unreadable.push(passed(super::hints::describe(&error))),
            }
        }
        visited.skipped.iter().for_each(|file| render::note(&format!("note: {}", file.message)));
        visited.unreadable.iter().for_each(|file| render::complain(&file.message));
        if visited.done.is_empty() && visited.unreadable.is_empty() {
            render::complain("no session found");
        }
        if visited.done.is_empty() || !visited.unreadable.is_empty() {
            self.status = 2;
        }
        visited
    }
}

/// A bar on standard error that appears only on a terminal, once the work has taken a moment.
pub struct Progress {
    bar: ProgressBar,
    started: Instant,
    shown: std::sync::Once,
}

impl Progress {
    const PATIENCE: Duration = Duration::from_millis(300);

    pub fn new(total: u64, template: &str) -> Progress {
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::hidden()).with_style(style);
        Progress { bar, started: Instant::now(), shown: std::sync::Once::new() }
    }

    pub fn of_bytes(total: u64) -> Progress {
        Progress::new(
            total,
            if total == 0 { "{decimal_bytes} read" } else { "{bar:30} {decimal_bytes} of {decimal_total_bytes}" },
        )
    }

    pub fn show(&self) {
        self.shown.call_once(|| {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
            self.bar.tick();
        });
    }

    /// Takes the bar away while something is printed.
    pub fn suspend(&self, print: impl FnOnce()) {
        self.bar.suspend(print);
    }

    pub fn advance(&self, by: u64) {
        if self.started.elapsed() > Self::PATIENCE {
            self.show();
        }
        self.bar.inc(by);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
