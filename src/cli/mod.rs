//! The command line: one file per command, and `render` for what they share.

mod app;
mod context;
mod convert;
mod diff;
mod doctor;
mod explain;
mod fork;
mod hints;
mod html;
mod inspect;
mod ls;
mod manual;
mod output;
mod provider;
mod relocate;
mod render;
mod repair;
mod replay;
mod rewrite;
mod scope;
mod search;
mod show;
mod signals;
mod slim;
mod stats;
mod tree;
mod validate;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use app::{App, Failure, Outcome};

/// Check, repair, compare and replay the session files of the Pi coding agent
#[derive(Parser)]
#[command(name = "pisess", version, max_term_width = 100, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The folder that holds the sessions [default: the one that Pi uses here]
    #[arg(long, global = true, value_name = "FOLDER", help_heading = "Global options")]
    session_dir: Option<PathBuf>,
    /// An agent.config file to use in place of the one in this folder
    #[arg(long, global = true, value_name = "FILE", help_heading = "Global options")]
    config: Option<PathBuf>,
}

const AFTER_HELP: &str = "\
SESSION is a path, - for standard input, or the start of a session's id.
REF is an entry's id or the start of it, a label, @ for the active leaf or :N for line N; add ~N to go N parents up.
Exit status: 0 fine, 1 errors or differences found, 2 could not run.

Examples:
  pisess validate                  check every session
  pisess repair crashed.jsonl      fix one, keeping a backup";

#[derive(Subcommand)]
enum Command {
    Validate(validate::Args),
    Explain(explain::Args),
    Repair(repair::Args),
    Inspect(inspect::Args),
    Tree(tree::Args),
    Show(show::Args),
    Context(context::Args),
    Diff(diff::Args),
    Fork(fork::Args),
    Replay(Box<replay::Args>),
    Doctor(doctor::Args),
    Ls(ls::Args),
    Search(search::Args),
    Stats(stats::Args),
    Slim(slim::Args),
    Move(relocate::Args),
    Convert(convert::Args),
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
}

impl Command {
    fn run(self, app: &mut App) -> Outcome {
        match self {
            Command::Validate(args) => validate::run(app, args),
            Command::Explain(args) => explain::run(app, args),
            Command::Repair(args) => repair::run(app, args),
            Command::Inspect(args) => inspect::run(app, args),
            Command::Tree(args) => tree::run(app, args),
            Command::Show(args) => show::run(app, args),
            Command::Context(args) => context::run(app, args),
            Command::Diff(args) => diff::run(app, args),
            Command::Fork(args) => fork::run(app, args),
            Command::Replay(args) => replay::run(app, *args),
            Command::Doctor(args) => doctor::run(app, args),
            Command::Ls(args) => ls::run(app, args),
            Command::Search(args) => search::run(app, args),
            Command::Stats(args) => stats::run(app, args),
            Command::Slim(args) => slim::run(app, args),
            Command::Move(args) => relocate::run(app, args),
            Command::Completions(args) => manual::completions(app, args),
            Command::Man(_) => manual::man(app),
            Command::Convert(args) => convert::run(app, args),
        }
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    signals::take_over();
    let mut app = App::new(cli.session_dir, cli.config);
    let outcome = cli.command.run(&mut app).and_then(|()| app.finish());
    match outcome {
        Ok(()) => {}
        // The verdict is set before anything is printed, so a closed pipe cannot change it.
        Err(Failure::Output(error)) if error.kind() == std::io::ErrorKind::BrokenPipe => {}
        Err(failure) => {
            drop(app.finish());
            render::complain(&failure.to_string());
            app.status = 2;
        }
    }
    ExitCode::from(app.status)
}
