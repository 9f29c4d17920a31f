//! The commands, one to a file, and the arguments that all of them take.
//!
//! clap turns the doc comments on argument structs, their fields and the variants of value enums into `--help`.

mod completions;
mod context;
mod convert;
mod diff;
mod doctor;
mod explain;
mod fork;
mod inspect;
mod ls;
mod man;
mod relocate;
mod repair;
mod replay;
mod search;
mod shared;
mod show;
mod slim;
mod stats;
mod tree;
mod validate;

use std::path::PathBuf;

use pisess::config::{Environment, SessionFolder};

use super::failure::Outcome;
use super::status::Status;
use super::ui::Ui;

/// What a command is given, besides its own arguments.
pub struct App<'ui> {
    pub ui: &'ui Ui,
    pub globals: GlobalArgs,
    /// A command raises this before it prints its result, since a closed pipe ends the command early.
    pub status: Status,
}

/// Check, repair, compare and replay the session files of the Pi coding agent
#[derive(clap::Parser)]
#[command(name = "pisess", version, max_term_width = 100, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub globals: GlobalArgs,
}

const AFTER_HELP: &str = "\
SESSION is a path, - for standard input, or the start of a session's id.
REF is an entry's id or the start of it, a label, @ for the active leaf or :N for line N; add ~N to go N parents up.
Exit status: 0 fine, 1 errors or differences found, 2 could not run.

Examples:
  pisess validate                  check every session
  pisess repair crashed.jsonl      fix one, keeping a backup";

#[derive(clap::Args)]
pub struct GlobalArgs {
    /// The folder that holds the sessions [default: the one that Pi uses here]
    #[arg(long, global = true, value_name = "FOLDER", help_heading = "Global options")]
    session_dir: Option<PathBuf>,
    /// An agent.config file to use in place of the one in this folder
    #[arg(long, global = true, value_name = "FILE", help_heading = "Global options")]
    config: Option<PathBuf>,
}

impl GlobalArgs {
    fn environment(&self) -> Outcome<Environment> {
        let mut environment = Environment::current()?;
        environment.config = self.config.clone();
        Ok(environment)
    }

    fn session_folder(&self, environment: &Environment) -> Outcome<SessionFolder> {
        Ok(environment.session_folder(self.session_dir.as_deref())?)
    }
}

#[derive(clap::Subcommand)]
pub enum Command {
    Validate(validate::ValidateArgs),
    Explain(explain::ExplainArgs),
    Repair(repair::RepairArgs),
    Inspect(inspect::InspectArgs),
    Tree(tree::TreeArgs),
    Show(show::ShowArgs),
    Context(context::ContextArgs),
    Diff(diff::DiffArgs),
    Fork(fork::ForkArgs),
    Replay(Box<replay::ReplayArgs>),
    Doctor(doctor::DoctorArgs),
    Ls(ls::LsArgs),
    Search(search::SearchArgs),
    Stats(stats::StatsArgs),
    Slim(slim::SlimArgs),
    Move(relocate::MoveArgs),
    Convert(convert::ConvertArgs),
    Completions(completions::CompletionsArgs),
    Man(man::ManArgs),
}

impl Command {
    pub fn run(self, app: &mut App) -> Outcome {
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
            Command::Convert(args) => convert::run(app, args),
            Command::Completions(args) => completions::run(app, args),
            Command::Man(_) => man::run(app),
        }
    }
}
