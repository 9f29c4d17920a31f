//! Doing the same work on many files, where one that fails does not stop the rest.

use std::path::PathBuf;

use pisess::store::{self, Found, Visit};
use pisess::{ReadOptions, Totals};

use crate::cli::commands::App;
use crate::cli::hints::describe;
use crate::cli::status::Status;
use crate::cli::ui::Ui;
use crate::cli::views::files::{PassedFile, PassedOver, Visited};

/// Does `work` for each file, tells the user of the files that it could not be done for, and sets the status for them.
pub fn each<T: Send>(
    app: &mut App,
    files: Vec<Found>,
    work: impl Fn(&Found, ReadOptions) -> pisess::Result<T> + Sync,
) -> Visited<T> {
    let mut done = Vec::new();
    let mut skipped = Vec::new();
    let mut unreadable = Vec::new();
    for (path, visit) in with_progress(app.ui, files, work) {
        match visit {
            Visit::Done(result) => done.push((path, result)),
            Visit::Skipped(what) => {
                let message = format!("skipped {}: it is {what}", path.display());
                skipped.push(PassedFile { path: path.display().to_string(), message });
            }
            Visit::Failed(error) => {
                unreadable.push(PassedFile { path: path.display().to_string(), message: describe(&error) });
            }
        }
    }

    for file in &skipped {
        app.ui.note(&format!("note: {}", file.message));
    }
    for file in &unreadable {
        app.ui.error(&file.message);
    }
    if done.is_empty() && unreadable.is_empty() {
        app.ui.error("no session found");
    }
    if done.is_empty() || !unreadable.is_empty() {
        app.status.raise_to(Status::CouldNotRun);
    }
    Visited { done, passed_over: PassedOver { skipped, unreadable } }
}

/// Does `work` for each file, and says nothing. The options that `work` is given move a progress bar as it reads.
pub fn with_progress<T: Send>(
    ui: &Ui,
    files: Vec<Found>,
    work: impl Fn(&Found, ReadOptions) -> pisess::Result<T> + Sync,
) -> Vec<(PathBuf, Visit<T>)> {
    let progress = ui.reading_progress(files.iter().map(|file| file.size).sum());
    store::visit(files, |file| {
        let reading = ReadOptions { totals: Totals::None, progress: &|bytes| progress.advance(bytes) };
        work(file, reading)
    })
}
