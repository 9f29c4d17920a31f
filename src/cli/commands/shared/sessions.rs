//! Finding and opening the sessions that a command was pointed at.

use std::path::{Path, PathBuf};

use pisess::check::{self, Report};
use pisess::store::{self, Found};
use pisess::{ReadOptions, Session, Totals};

use crate::cli::commands::App;
use crate::cli::failure::{Outcome, Refusal};
use crate::cli::render::terminal::findings::warn_if_damaged;

pub const STANDARD_INPUT: &str = "-";

/// The path for a SESSION argument. A name that could be a session's id, and is not that of a file, is looked up.
pub fn locate(app: &App, name: &Path) -> Outcome<PathBuf> {
    if let Some(id) = name.to_str()
        && could_be_an_id(id)
        && name.symlink_metadata().is_err()
    {
        let folder = app.globals.session_folder(&app.globals.environment()?)?;
        return Ok(store::session_by_id(&folder.path, id)?);
    }
    Ok(name.to_owned())
}

fn could_be_an_id(text: &str) -> bool {
    text != STANDARD_INPUT && !text.contains(['/', '\\']) && !text.contains(".json")
}

/// Opens a SESSION argument, or else the session that `pi --continue` would open, and warns if it has errors.
pub fn open(app: &App, name: Option<&Path>) -> Outcome<Session> {
    let (session, report) = open_with_report(app, name, Totals::None)?;
    warn_if_damaged(app.ui, session.path(), &report);
    Ok(session)
}

/// Like `open`, but what to say about the session's health is left to the caller.
pub fn open_with_report(app: &App, name: Option<&Path>, totals: Totals) -> Outcome<(Session, Report)> {
    let path = match name {
        Some(name) => locate(app, name)?,
        None => {
            let environment = app.globals.environment()?;
            store::continued_session(&app.globals.session_folder(&environment)?, &environment.cwd)?
        }
    };
    if path.is_dir() {
        return Err(Refusal::FolderForSession { folder: path }.into());
    }

    let mut file = Found::named(path);
    connect_standard_input(&mut file);
    let progress = app.ui.reading_progress(file.size);
    let session = file.open(ReadOptions { totals, progress: &|bytes| progress.advance(bytes) })?;
    app.ui.watch(&session);
    let report = check::validate(&session, &check::Options::default())?;
    if let Some(finding) = report.findings.iter().find(|finding| finding.rule == &check::NO_ENTRIES) {
        return Err(Refusal::NoEntries { path: file.path, finding: finding.message.clone() }.into());
    }
    Ok((session, report))
}

/// The files under the PATH arguments, or in the session folder if there are no arguments.
pub fn find(app: &App, names: &[PathBuf]) -> Outcome<Vec<Found>> {
    let paths = match names {
        [] => vec![existing_session_folder(app)?],
        [name] => vec![locate(app, name)?],
        // Among several, a name that is neither a file nor an id is left to fail as a file, and the others go on.
        _ => names.iter().map(|name| locate(app, name).unwrap_or_else(|_| name.clone())).collect(),
    };
    let mut files = store::find(&paths);
    if files.is_empty() {
        return Err(Refusal::NoSessionIn { paths }.into());
    }
    for file in &mut files {
        connect_standard_input(file);
    }
    Ok(files)
}

/// Makes the file named `-` read standard input. Any other file stays as it is.
fn connect_standard_input(file: &mut Found) {
    if file.path.as_os_str() == STANDARD_INPUT {
        file.read_from(std::io::stdin());
    }
}

fn existing_session_folder(app: &App) -> Outcome<PathBuf> {
    let folder = app.globals.session_folder(&app.globals.environment()?)?;
    // If it cannot be told whether the folder exists, reading it will give the better message.
    if let Ok(false) = folder.path.try_exists() {
        return Err(Refusal::NoSessionFolder { folder: folder.path, chosen_by: folder.source }.into());
    }
    Ok(folder.path)
}
