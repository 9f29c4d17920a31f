//! The real Pi, which `scripts/install-pi` puts in `$PI_HOME`.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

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
