//! The command line: runs one command and turns its outcome into an exit status.
//!
//! The code is in three layers, and each imports only from those below it.
//!
//! - [`commands`] has the arguments, help and `run` function of each command.
//! - [`render`] draws results, with one module for each output format.
//! - [`views`] says what is shown, as plain data that does not depend on the format.
//!
//! Commands and renderers reach the user only through [`ui::Ui`]. All three layers use the helpers in [`text`].
//!
//! To add an output format to a command:
//!
//! 1. Add a variant to the format enum in the command's file. The compiler then points at each `match` that needs an
//!    arm.
//! 2. In that arm, call a new function under `render`. It takes what it shows from the command's view, and the view's
//!    file says what every format must remember. If you need words or figures that another renderer has, move them
//!    there.
//! 3. Run the format in a transcript under `tests/suite/snapshots`, and then run `scripts/update-generated`. A test
//!    fails for a format that no transcript has.
//! 4. Name it in `docs/commands.md`, or for `validate` in `docs/ci.md`.

mod commands;
mod failure;
mod hints;
mod render;
mod signals;
mod status;
mod text;
mod ui;
mod views;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;

use commands::{App, Cli, Command};
use failure::{Failure, Outcome, Refusal};
use status::Status;
use ui::Ui;

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let ui = Arc::new(Ui::new());
    signals::take_over(Arc::clone(&ui));

    let mut app = App { ui: &ui, globals: cli.globals, status: Status::Fine };
    match run(&mut app, cli.command) {
        Ok(()) => {}
        // A command sets its status before it prints anything, so a closed pipe cannot change the verdict.
        Err(Failure::Output(error)) if error.kind() == ErrorKind::BrokenPipe => {}
        Err(failure) => {
            // What was printed so far comes before the error. If that fails too, the first failure matters more.
            let _ = ui.stdout().flush();
            ui.error(&failure.to_string());
            app.status.raise_to(Status::CouldNotRun);
        }
    }
    ExitCode::from(app.status.code())
}

fn run(app: &mut App, command: Command) -> Outcome {
    command.run(app)?;
    app.ui.stdout().flush()?;
    if pisess::a_mapped_file_shrank() {
        return Err(Refusal::SessionShrank.into());
    }
    Ok(())
}
