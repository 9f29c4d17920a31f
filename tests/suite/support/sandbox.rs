//! Runs the binary, and Pi, in a temporary folder.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use pisess::{Session, json};
use serde_json::Value;

use crate::support::{fixture, pi};

/// A folder to run the binary in, cut off from the user's own settings.
pub struct Sandbox {
    folder: tempfile::TempDir,
    /// Environment variables for each run of the binary.
    pub variables: Vec<(String, String)>,
}

/// How a command ended, and what it printed.
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    /// The standard output, which must be one of our JSON reports.
    pub fn json(&self) -> Value {
        let value = json::parse(self.out.as_bytes()).unwrap_or_else(|| panic!("not JSON: {}{}", self.out, self.err));
        assert_eq!(value["schema"], 1);
        value
    }

    /// Requires an exit status, and some words in the output.
    #[track_caller]
    pub fn ends(self, status: i32, words: &str) -> Ran {
        let all = format!("{}{}", self.out, self.err);
        assert_eq!(self.status, status, "wanted {words:?} in:\n{all}");
        assert!(all.contains(words), "wanted {words:?} in:\n{all}");
        self
    }
}

impl Sandbox {
    pub fn new() -> Sandbox {
        Sandbox { folder: tempfile::tempdir().unwrap(), variables: Vec::new() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        let path = self.folder.path().canonicalize().unwrap().join(name);
        // Rebuilding the path drops a trailing slash, and gives it the platform's own separators.
        path.components().collect()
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

    /// The sorted names of what is in a folder.
    pub fn names(&self, folder: &str) -> Vec<String> {
        let mut names = Vec::new();
        for file in self.path(folder).read_dir().unwrap() {
            names.push(file.unwrap().file_name().to_string_lossy().into_owned());
        }
        names.sort();
        names
    }

    pub fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pisess"));
        command.args(args).current_dir(self.path("")).stdin(Stdio::null());
        // With no PATH, the catalogue of a Pi that is installed here is not found. Windows needs SYSTEMROOT.
        command.env_clear();
        command.envs(std::env::vars().filter(|(name, _)| name.eq_ignore_ascii_case("SYSTEMROOT")));
        command.env("HOME", self.path("home")).env("USERPROFILE", self.path("home")).env("TZ", "UTC");
        command.envs(self.variables.clone());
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

/// Runs a command to its end.
pub fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    Ran {
        status: output.status.code().expect("killed by a signal"),
        out: String::from_utf8(output.stdout).unwrap(),
        err: String::from_utf8(output.stderr).unwrap(),
    }
}
