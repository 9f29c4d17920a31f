//! `pisess completions`: prints a script that is made from the same definitions as `--help`.

use std::io::Write;

use clap::CommandFactory;

use super::{App, Cli};
use crate::cli::failure::Outcome;

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:
  pisess completions bash > ~/.local/share/bash-completion/completions/pisess")]
pub struct CompletionsArgs {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(app: &mut App, args: CompletionsArgs) -> Outcome {
    // The generator panics if a write fails, so it is not given the real output.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "pisess", &mut script);
    app.ui.stdout().write_all(&script)?;
    Ok(())
}
