pub mod grow;
pub mod mock;
pub mod pi;
pub mod strict;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pisess::check::{self, Options, Severity};
use pisess::{RowId, Session, json};
use serde_json::Value;

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}

pub fn session(bytes: impl Into<Vec<u8>>) -> Session {
    Session::from_bytes("test.jsonl", bytes.into()).unwrap()
}

/// The names of the rules that report an error.
pub fn errors_at(session: &Session, leaf: Option<String>) -> Vec<&'static str> {
    let report = check::validate(session, &Options { leaf, ..Options::default() }).unwrap();
    report
        .findings
        .iter()
        .filter(|finding| finding.severity == Severity::Error)
        .map(|finding| finding.rule.name())
        .collect()
}

/// The rule and the severity of each finding.
pub fn findings(bytes: impl Into<Vec<u8>>) -> Vec<(&'static str, Severity)> {
    let report = check::validate(&session(bytes), &Options::default()).unwrap();
    report.findings.iter().map(|finding| (finding.rule.name(), finding.severity)).collect()
}

pub fn errors(session: &Session) -> Vec<&'static str> {
    errors_at(session, None)
}

/// The bytes that a repair writes, which must pass a fresh check and need no second repair.
pub fn repaired_with(bytes: &[u8], options: &Options) -> Vec<u8> {
    let repair = check::plan_repair(&session(bytes), options).unwrap();
    let after = repair.repaired.map_or_else(|| bytes.to_vec(), |repaired| repaired.to_bytes());
    let again = check::plan_repair(&session(after.clone()), &Options::default()).unwrap();
    assert!(
        again.repaired.is_none() && again.remaining.is_empty(),
        "{:#?}\n{}",
        again.fixes,
        String::from_utf8_lossy(&after)
    );
    after
}

pub fn repaired(bytes: impl AsRef<[u8]>) -> Session {
    session(repaired_with(bytes.as_ref(), &Options::default()))
}

/// Every `[word]` in a text, in order.
pub fn marks_in(text: &str) -> Vec<String> {
    let inside = text.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
    inside
        .filter(|mark| !mark.is_empty() && mark.chars().all(|c| c.is_ascii_alphanumeric()))
        .map(str::to_owned)
        .collect()
}

/// The marks that the model reads at an entry.
pub fn marks_at(session: &Session, leaf: Option<RowId>) -> Vec<String> {
    let messages = session.context(leaf).messages;
    let sent = messages.iter().filter(|message| !matches!(json::text(&message["stopReason"]), "error" | "aborted"));
    sent.flat_map(|message| marks_in(&json::to_string(&[&message["content"], &message["summary"]]))).collect()
}

pub fn marks(session: &Session) -> String {
    marks_at(session, session.active_leaf()).join(" ")
}

/// A folder to run the binary in, cut off from the user's own settings.
pub struct Sandbox {
    folder: tempfile::TempDir,
    pub variables: Vec<(String, String)>,
}

pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn json(&self) -> Value {
        let value = json::parse(self.out.as_bytes()).unwrap_or_else(|| panic!("not JSON: {}{}", self.out, self.err));
        assert_eq!(value["schema"], 1);
        value
    }

    /// Requires an exit status, and some words in the output.
    #[track_caller]
    pub fn ends(self, status: i32, words: &str) -> Ran {
        let all = format!("{}{}", self.out, self.err);
        assert!(
            self.status == status && all.contains(words),
            "wanted {status} and {words:?}, got {}:\n{all}",
            self.status
        );
        self
    }
}

impl Sandbox {
    pub fn new() -> Sandbox {
        Sandbox { folder: tempfile::tempdir().unwrap(), variables: Vec::new() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name).components().collect()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }

    pub fn copy(&self, name: &str, from_fixture: &str) -> PathBuf {
        self.write(name, std::fs::read(fixture(from_fixture)).unwrap())
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn open(&self, name: &str) -> Session {
        Session::open(self.path(name)).unwrap()
    }

    pub fn names(&self, folder: &str) -> Vec<String> {
        let mut names: Vec<_> = self
            .path(folder)
            .read_dir()
            .unwrap()
            .map(|file| file.unwrap().file_name().to_string_lossy().into_owned())
            .collect();
        names.sort();
        names
    }

    pub fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pisess"));
        command.args(args).current_dir(self.path("")).stdin(Stdio::null()).env_clear();
        // With no PATH, the catalogue of a Pi that is installed here is not found.
        command.envs(std::env::vars().filter(|(name, _)| name.eq_ignore_ascii_case("SYSTEMROOT")));
        command
            .env("HOME", self.path("home"))
            .env("USERPROFILE", self.path("home"))
            .env("TZ", "UTC")
            .envs(self.variables.clone());
        command
    }

    /// Runs pisess with arguments as a shell would split them.
    pub fn run(&self, line: &str) -> Ran {
        finish(&mut self.command(shlex::split(line).unwrap()))
    }

    /// Runs Pi itself, with `read` as its only tool.
    pub fn pi(&self, words: &str) -> Ran {
        let mut node = pi::node();
        node.arg(pi::home().join("node_modules/@earendil-works/pi-coding-agent/dist/cli.js"));
        node.args(["--offline", "-ne", "-ns", "-np", "-nc", "--no-mcp"]);
        node.args(["--tools", "read", "--system-prompt", "You help."]);
        node.args(shlex::split(words).unwrap());
        finish(node.current_dir(self.path("")).env("HOME", self.path("home")).stdin(Stdio::null()))
    }
}

pub fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
    Ran {
        status: output.status.code().expect("killed by a signal"),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}
