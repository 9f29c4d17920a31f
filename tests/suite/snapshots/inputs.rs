//! Sessions that several transcripts start from.

use serde_json::{Value, json};

use super::transcript::Transcript;
use crate::support::grow::{Log, call, image, text, thinking};

pub const KEY: &str = "sk-test-0123456789abcdef";

/// A sandbox with `branched.jsonl`, `crashed.jsonl` and `varied.jsonl`.
pub fn with_sessions() -> Transcript {
    let mut transcript = Transcript::new();
    transcript.copy("branched.jsonl", "branched.jsonl");
    transcript.copy("crashed.jsonl", "crashed.jsonl");
    transcript.write("varied.jsonl", varied().text());
    transcript
}

/// A sandbox with a key in `$KEY`, and `s.jsonl`: two prompts and three replies.
pub fn with_recording() -> Transcript {
    let log = Log::new().user("Run the tests.").reply(&[thinking("c2ln"), call("c1")]).result("c1", "4 passed");
    let log = log.says("All tests pass.").user("Thanks.").says("You are welcome.");
    let mut transcript = Transcript::new();
    transcript.write("s.jsonl", log.text());
    transcript.export("KEY", KEY);
    transcript
}

pub fn numbered_lines(word: &str, count: usize) -> String {
    let mut lines = String::new();
    for number in 1..=count {
        lines += &format!("{word} {number}\n");
    }
    lines
}

pub fn json_lines(lines: &[Value]) -> String {
    let mut file = String::new();
    for line in lines {
        file += &format!("{line}\n");
    }
    file
}

/// Every kind of entry, with long output, markup and control characters, on two branches.
pub fn varied() -> Log {
    let shell = json!({ "role": "bashExecution", "command": "ls", "output": "a.rs\n", "exitCode": 1, "cancelled": false, "truncated": false });
    Log::new()
        .user("")
        .with(json!({ "content": [text("Look at <b>this</b> & \x1b[2J 修复."), image(0)] }))
        .reply(&[thinking("c2ln"), text("# Plan\n\n- run `cargo test`"), call("c1")])
        .result("c1", &numbered_lines("old", 30))
        .with(json!({ "details": { "diff": "-a\n+b" } }))
        .says("It fails.")
        .at("e2")
        .result("c1", &numbered_lines("new", 30))
        .entry(json!({ "type": "branch_summary", "fromId": "e4", "summary": "The first try failed." }))
        .entry(json!({ "type": "thinking_level_change", "thinkingLevel": "high" }))
        .entry(json!({ "type": "custom", "customType": "todo", "data": { "open": 2 } }))
        .message(shell)
        .note("Remember the changelog.")
        .refused("529 overloaded")
        .compaction("The tests were run twice.", "e9")
        .entry(json!({ "type": "label", "targetId": "e4", "label": "first-try" }))
        .entry(json!({ "type": "session_info", "name": "A \"varied\" session" }))
        .user("Go on.")
        .says("It **passes** now.")
}
