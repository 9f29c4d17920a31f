//! The reasons for which a command could not run, and the words that the user reads for each.

use std::io;
use std::path::PathBuf;

use super::hints;
use super::text::shell_path;

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{}", hints::describe(.0))]
    Library(#[from] pisess::Error),
    #[error("cannot write the output: {0}")]
    Output(io::Error),
    #[error(transparent)]
    Refused(#[from] Refusal),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        // Standard output fails with the library's error inside when a session that it watches has been rewritten.
        match error.downcast::<pisess::Error>() {
            Ok(changed) => Failure::Library(changed),
            Err(error) => Failure::Output(error),
        }
    }
}

/// A request that the command line itself turns down.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{} is a folder; name one session, or see `pisess ls {}`", .folder.display(), shell_path(.folder))]
    FolderForSession { folder: PathBuf },

    #[error("{}: {finding}", .path.display())]
    NoEntries { path: PathBuf, finding: String },

    #[error("no session found: {} ({chosen_by}) does not exist; name a file or a folder", .folder.display())]
    NoSessionFolder { folder: PathBuf, chosen_by: String },

    #[error("no session found in {}", list(.paths))]
    NoSessionIn { paths: Vec<PathBuf> },

    #[error(
        "no session in {} belongs to {}; `pisess stats --by project` lists the projects",
        .folder.display(),
        .project.display()
    )]
    NoSessionOfProject { folder: PathBuf, project: PathBuf },

    #[error("a session was cut short while it was being read, so the output may be incomplete; run this again")]
    SessionShrank,

    #[error("-o takes one session, not a folder or several")]
    OutputForSeveralSessions,

    #[error("--leaf, --omit and --parent take one session, not a folder or several")]
    EntryForSeveralSessions,

    #[error("no session there has a backup to go back to")]
    NoBackup,

    #[error("the left leaf is named twice")]
    LeftLeafNamedTwice,

    #[error("--prompt is empty")]
    EmptyPrompt,

    #[error("--api-key-env would send one key to several hosts; ask each host in a run of its own")]
    OneKeyForSeveralHosts,

    #[error("nothing was sent: sending to {} needs a yes at the terminal, or --yes", .hosts.join(" and "))]
    SendingNeedsConsent { hosts: Vec<String> },

    #[error(
        "nothing was sent: {config} lies in this folder and decides what goes to {}. \
         Read it, then say yes at the terminal, or add --config {config} --yes",
        .hosts.join(" and ")
    )]
    ConfigNeedsConsent { config: String, hosts: Vec<String> },

    #[error("nothing was sent")]
    SendingDeclined,
}

fn list(paths: &[PathBuf]) -> String {
    let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    names.join(", ")
}
