//! The real Pi, which `scripts/install-pi` puts in `$PI_HOME`.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::{Ran, Sandbox, finish};

pub fn home() -> PathBuf {
    std::env::var_os("PI_HOME").expect("set PI_HOME=$(scripts/install-pi)").into()
}

pub fn node() -> Command {
    let mut node = Command::new(home().join("node/bin/node"));
    node.arg("--max-old-space-size=8192").env("PI_OFFLINE", "1");
    node
}

/// The answers to a list of the questions in `tests/pi/ask.mjs`.
pub fn ask_with(node: &mut Command, questions: Value) -> Vec<Value> {
    let output =
        node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pi/ask.mjs")).arg(questions.to_string()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    pisess::json::items(&pisess::json::parse(&output.stdout).unwrap()).to_vec()
}

pub fn ask(questions: Value) -> Vec<Value> {
    ask_with(&mut node(), questions)
}

/// Runs Pi itself in a sandbox, with `read` as its only tool.
pub fn run(sandbox: &Sandbox, words: &str) -> Ran {
    let mut node = node();
    node.arg(home().join("node_modules/@earendil-works/pi-coding-agent/dist/cli.js"));
    node.args(["--offline", "-ne", "-ns", "-np", "-nc", "--no-mcp", "--tools", "read", "--system-prompt", "You help."]);
    node.args(shlex::split(words).unwrap());
    finish(node.current_dir(sandbox.path("")).env("HOME", sandbox.path("home")).stdin(Stdio::null()))
}
