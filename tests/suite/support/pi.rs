//! The real Pi, which `scripts/install-pi` puts in `$PI_HOME`.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

pub fn home() -> PathBuf {
    std::env::var_os("PI_HOME").expect("set PI_HOME=$(scripts/install-pi)").into()
}

/// The Node that was installed with Pi.
pub fn node() -> Command {
    let mut node = Command::new(home().join("node/bin/node"));
    node.arg("--max-old-space-size=8192").env("PI_OFFLINE", "1");
    node
}

/// Pi's answers to a list of the questions that `tests/pi/ask.mjs` knows.
pub fn ask(questions: Value) -> Vec<Value> {
    ask_with(&mut node(), questions)
}

/// The same, from a Node that the caller has set up.
pub fn ask_with(node: &mut Command, questions: Value) -> Vec<Value> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pi/ask.mjs");
    let output = node.arg(script).arg(questions.to_string()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let answers = pisess::json::parse(&output.stdout).unwrap();
    pisess::json::items(&answers).to_vec()
}
