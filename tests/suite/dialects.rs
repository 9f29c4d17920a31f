//! The files of other programs: read as their owners read them, repaired, and converted for Pi.

use std::io::Write;

use base64::prelude::*;
use fastrand::Rng;
use pisess::json::text as text_of;
use pisess::{Session, edit};
use serde_json::{Value, json};

use crate::conformance::ask_of;
use crate::damage::{holds_under_damage, seeds};
use crate::support::faults::Faults;
use crate::support::grow::{Branches, Log, call, grow, image, text, usage};
use crate::support::{Sandbox, errors, marks, marks_in, pi, repaired, session, strict};

const BLOB: &str = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff";

/// A `leaf` line, after which the log goes on from its target.
fn leaf(log: Log, target: &str) -> Log {
    log.entry(json!({ "type": "leaf", "targetId": target })).at(target)
}

/// oh-my-pi's first line, which is 256 bytes with its line feed.
fn with_title_slot(mut log: Log) -> Log {
    let mut slot =
        json!({ "type": "title", "v": 1, "title": "Slot title", "updatedAt": "2026-01-01T00:00:00.000Z", "pad": "" });
    slot["pad"] = " ".repeat(255 - slot.to_string().len()).into();
    log.lines.insert(0, slot);
    log
}

fn in_short_spelling(mut log: Log) -> Log {
    for message in log.lines.iter_mut().filter_map(|line| line.get_mut("message")?.as_object_mut()) {
        message.retain(|key, _| key != "api" && key != "usage" && key != "toolCallId");
        for block in message["content"].as_array_mut().unwrap().iter_mut().filter(|block| block["type"] == "toolCall") {
            *block = json!({ "type": "tool_use", "name": block["name"], "input": block["arguments"] });
        }
    }
    log
}

/// The log as harness version 4 writes it: each line adds an entry and moves the branch's tip to it.
fn as_transactions(log: &Log) -> String {
    let header = json!({ "kind": "header", "v": 4, "id": "v4", "createdAt": 1_767_225_600_000_u64, "cwd": "/tmp" });
    let mut file = format!("{header}\n");
    for (number, entry) in log.lines.iter().enumerate().skip(1) {
        let mut add_entry = entry.clone();
        add_entry["kind"] = "entry".into();
        add_entry["seq"] = (2 * number).into();
        add_entry["timestamp"] = 1_767_225_600_000_u64.into();
        let move_tip = json!({
            "kind": "value",
            "op": "set",
            "seq": 2 * number + 1,
            "namespace": "pi.branch.tip",
            "key": "main",
            "value": entry["id"],
        });
        file += &format!("{}\n", json!([add_entry, move_tip]));
    }
    file
}

/// The log as the events that Pi prints in its JSON mode.
fn as_events(mut log: Log) -> String {
    for line in &mut log.lines {
        if line["type"] == "message" {
            *line = json!({ "type": "message_end", "message": line["message"] });
        }
    }
    log.text()
}

fn chat() -> Log {
    Log::new().user("[1]").says("[2]").user("[3]").says("[4]")
}

fn harness_v3_file() -> String {
    let tail = json!([{ "role": "user", "content": [text("[kept]")], "timestamp": 1 }]);
    let log = chat()
        .entry(json!({ "type": "compaction", "summary": "[sum]", "tokensBefore": 9, "retainedTail": tail }))
        .entry(json!({ "type": "active_tools_change", "activeToolNames": [] }))
        .says("[5]")
        .user("[left]");
    leaf(log, "e7").text()
}

fn oh_my_pi_file() -> String {
    let picture = json!({ "type": "image", "mimeType": "image/png", "data": format!("blob:sha256:{BLOB}") });
    let log = chat()
        .entry(json!({ "type": "reset_boundary" }))
        .entry(json!({ "type": "model_change", "model": "anthropic/claude-x" }))
        .user("")
        .with(json!({ "content": [text("[5]"), picture] }))
        .message(json!({ "role": "developer", "content": [text("[6]")] }))
        .reply(&[text("[7]"), call("unanswered")])
        .entry(json!({ "type": "mode_change", "mode": "plan" }));
    with_title_slot(log).text()
}

fn openclaw_file() -> String {
    let mut log = Log::new()
        .user("[1]")
        .reply(&[call("old")])
        .result("old", "[2]")
        .user("[3]")
        .note("[aside]")
        .says("[4]")
        .entry(json!({ "type": "reset", "reason": "new", "firstKeptEntryId": "e3" }))
        .reply(&[json!({ "type": "functionCall", "id": "c", "name": "bash", "input": {} })])
        .message(json!({ "role": "toolResult", "tool_call_id": "c", "toolName": "bash", "content": "[5]" }))
        .user("[side]");
    log.lines[10]["appendMode"] = "side".into();
    log.says("[6]").text()
}

/// A file in one dialect.
pub struct Example {
    pub dialect: &'static str,
    pub file: String,
    /// The marks that the program which owns the file sends to the model.
    pub sent: &'static str,
}

pub fn examples() -> Vec<Example> {
    let tools = chat().reply(&[call("a"), call("b")]).result("a", "[5]").result("b", "[6]");
    let deferred = tools.clone().says("[no]").with(json!({ "stopReason": "deferred" }));
    vec![
        Example { dialect: "harness-v3", file: harness_v3_file(), sent: "sum kept 5" },
        Example { dialect: "oh-my-pi", file: oh_my_pi_file(), sent: "5 6 7" },
        Example { dialect: "openclaw", file: openclaw_file(), sent: "3 4 5 6" },
        Example { dialect: "pi-short", file: in_short_spelling(tools).text(), sent: "1 2 3 4 5 6" },
        Example { dialect: "harness-v4", file: as_transactions(&deferred), sent: "1 2 3 4 5 6" },
        Example { dialect: "pi-json-log", file: as_events(chat()), sent: "1 2 3 4" },
    ]
}

pub fn sandbox_with_blob() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(&format!("blobs/{BLOB}"), BASE64_STANDARD.decode(text_of(&image(0)["data"])).unwrap());
    sandbox
}

#[test]
fn each_dialect_is_named_read_by_every_command_and_converted() {
    for Example { dialect, file, sent } in examples() {
        let sandbox = sandbox_with_blob();
        sandbox.write("s.jsonl", &file);
        assert_eq!(marks(&sandbox.open("s.jsonl")), sent, "{dialect}");
        for line in ["validate s.jsonl", "inspect s.jsonl", "ls s.jsonl --format json", "convert s.jsonl -o pi.jsonl"] {
            sandbox.run(line).ends(0, dialect);
        }
        for line in [
            "tree s.jsonl",
            "show s.jsonl",
            "stats s.jsonl",
            "search [4] s.jsonl",
            "repair s.jsonl",
            "fork s.jsonl -o fork.jsonl",
        ] {
            sandbox.run(line).ends(0, "");
        }
        sandbox.run("diff s.jsonl s.jsonl").ends(0, "same path");
        let asked =
            sandbox.run("replay s.jsonl --dry-run --format json --model anthropic/new --prompt why").ends(0, "").json();
        assert_eq!(marks_in(&asked["requests"][0]["body"].to_string()).join(" "), sent, "{dialect}");
        for name in ["pi.jsonl", "fork.jsonl"] {
            let converted = sandbox.open(name);
            assert_eq!(converted.dialect(), "pi", "{dialect}");
            assert_eq!(marks(&converted).as_str(), sent, "{dialect}");
            assert_eq!(errors(&converted), [""; 0], "{dialect}");
            assert_eq!(String::from_utf8(converted.to_bytes()).unwrap().contains("iVBOR"), dialect == "oh-my-pi");
        }
        assert_eq!(sandbox.read("s.jsonl"), file.into_bytes());
        assert_eq!(sandbox.open("pi.jsonl").usage(), sandbox.open("s.jsonl").usage());
    }
}

#[test]
#[ignore = "needs Pi"]
fn pi_sends_the_owners_conversation_from_a_converted_file() {
    let sandbox = sandbox_with_blob();
    for Example { dialect, file, sent } in examples() {
        let converted = edit::convert(&Session::open(sandbox.write("s.jsonl", file)).unwrap()).unwrap().session;
        let file = sandbox.write("pi.jsonl", converted.to_bytes());
        let body =
            pi::ask(json!([["request", file, "anthropic-messages", "anthropic", "claude-sonnet-4-5"]])).remove(0);
        assert_eq!(marks_in(&body.to_string()).join(" "), sent.to_owned(), "{dialect}");
        assert_eq!(strict::judge("anthropic-messages", &body), Ok(()), "{dialect}");
        assert_eq!(ask_of("contexts", &[file])[0]["@"], json!(converted.context(converted.active_leaf())));
    }
}

#[test]
fn random_damage_to_a_dialect_loses_nothing_that_survived_it() {
    for seed in seeds(400) {
        let log = grow(&mut Rng::with_seed(seed), 6, Branches::Allowed);
        // Two marks of the dialect, since damage may take one.
        let marked = |mark: Value| log.clone().entry(mark.clone()).says("[y]").user("[z]").entry(mark);
        let (log, dialect) = match seed % 4 {
            0 => {
                let log = marked(json!({ "type": "active_tools_change", "activeToolNames": [] }));
                let tip = text_of(&log.leaf).to_owned();
                (leaf(log.user("[left]"), &tip).says("[right]").user("[end]"), "harness-v3")
            }
            1 => (
                with_title_slot(
                    marked(json!({ "type": "model_change", "model": "anthropic/claude-sonnet-4-5" })).says("[end]"),
                ),
                "oh-my-pi",
            ),
            2 => (
                marked(json!({ "type": "custom", "customType": "model-snapshot", "data": {} })).says("[end]"),
                "openclaw",
            ),
            _ => (in_short_spelling(log), "pi-short"),
        };
        assert_eq!(session(log.text()).dialect(), dialect);
        let faults = if seed % 4 < 2 { Faults::StructureAndContent } else { Faults::Structure };
        holds_under_damage(&log, seed, faults);
    }
}

#[test]
fn a_rewrite_keeps_the_title_slot_and_the_blob_references() {
    let sandbox = sandbox_with_blob();
    let file = oh_my_pi_file();
    sandbox.write("s.jsonl", file.replacen("\"e2\",\"parentId", "\"e2\",\"par", 1) + "{\"type\":\"mess");
    for line in
        ["repair s.jsonl", "slim s.jsonl --images --keep-images 0 --branches", "move /tmp /elsewhere --session-dir ."]
    {
        sandbox.run(line).ends(0, "");
        let after = String::from_utf8(sandbox.read("s.jsonl")).unwrap();
        assert!(after[..256] == file[..256], "{line}");
        assert!(after.contains(BLOB), "{line}");
    }
    assert_eq!(sandbox.open("s.jsonl").name().as_deref(), Some("Slot title"));
}

#[test]
fn transactions_cut_at_any_byte_go_back_to_the_last_whole_one() {
    let file =
        as_transactions(&Log::new().user("[1]").says("[2]").entry(json!({ "type": "custom", "usage": usage(1) })));
    for cut in file.find('\n').unwrap() + 2..file.len() {
        let kept = if file[cut..].starts_with('\n') { cut } else { file[..cut].rfind('\n').unwrap() };
        assert_eq!(repaired(&file[..cut]).to_bytes(), file.as_bytes()[..=kept], "{cut}");
    }
}

#[test]
fn a_harness_fork_may_start_below_its_first_parent() {
    let mut log = Log::new().at("in-the-parent").user("[1]").says("[2]").compaction("[sum]", "e1");
    log.lines[0]["metadata"] = json!({});
    assert_eq!(errors(&session(log.text())), ["dangling_parent"]);
    log.lines[0]["parentSession"] = "/tmp/parent.jsonl".into();
    assert_eq!(errors(&session(log.text())), [""; 0]);
}

#[test]
fn relatives_are_named_and_never_written_to() {
    let firsts = [
        (json!({ "kind": "header", "version": 4 }), "lanes"),
        (json!({ "type": "commit", "format": 1 }), "pi-durable"),
        (json!({ "seq": 1, "maxId": 1, "writes": [] }), "pico3"),
        (json!({ "traceSchema": "openclaw-trajectory" }), "OpenClaw trajectory"),
    ];
    for (first, name) in firsts {
        let sandbox = Sandbox::new();
        let file = format!("{first}\n{{\"torn");
        sandbox.write("s.jsonl", &file);
        for command in ["validate", "repair", "slim", "convert -o out.jsonl"] {
            sandbox.run(&format!("{command} s.jsonl")).ends(2, name);
        }
        assert_eq!(sandbox.read("s.jsonl"), file.into_bytes());
        assert_eq!(sandbox.names("").len(), 1);
    }
}

#[test]
fn archives_are_read_and_not_rewritten() {
    let sandbox = Sandbox::new();
    let file = Log::new().user("[1]").text() + "{\"torn";
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(file.as_bytes()).unwrap();
    for (name, bytes) in
        [("s.jsonl.gz", gzip.finish().unwrap()), ("s.jsonl.zst", zstd::encode_all(file.as_bytes(), 1).unwrap())]
    {
        sandbox.write(name, &bytes);
        assert_eq!(marks(&sandbox.open(name)), "1");
        sandbox.run(&format!("repair {name}")).ends(2, "-o FILE");
        sandbox.write("cut.jsonl.gz", &bytes[..bytes.len() - 9]);
        sandbox.run("validate cut.jsonl.gz").ends(1, "the archive is cut short");
    }
}

#[test]
fn another_programs_jsonl_is_never_taken_for_a_session() {
    let chat = |id: &str| json!({ "type": "message", "id": id, "parentId": "s-1", "timestamp": "2026-01-01T00:00:00Z", "message": { "role": "user", "content": "hi" } });
    let visit = |id: &str| json!({ "type": "session", "id": id, "timestamp": "2026-01-01T00:00:00Z", "cwd": "/home" });
    for lines in [
        vec![json!({ "type": "session_start", "id": "s-1", "cwd": "/x" }), chat("m-1"), chat("m-2")],
        vec![chat("m-1"), chat("m-2")],
        vec![visit("a"), visit("b")],
        vec![visit("a"), json!({ "type": "message", "text": "hi" })],
        vec![json!({ "type": "session", "id": "a", "version": 2, "country": "NZ", "seconds": 4 })],
        vec![json!({ "type": "message", "message": { "role": "user", "content": "hi" } })],
        vec![json!({ "type": "label", "id": "a", "parentId": null, "name": "bug" })],
    ] {
        let whole: String = lines.iter().map(|line| format!("{line}\n")).collect();
        // A log that is still being written is no more ours for having half a line.
        for file in [format!("{whole}{{\"type\":\"mess"), format!("{whole}{}", &chat("m-3").to_string()[..60]), whole] {
            let sandbox = Sandbox::new();
            sandbox.write("logs/other.jsonl", &file);
            sandbox.copy("logs/ours.jsonl", "branched.jsonl");
            sandbox.run("validate logs/other.jsonl").ends(2, "not a session");
            sandbox.run("repair logs").ends(0, "skipped logs/other.jsonl");
            assert_eq!((sandbox.read("logs/other.jsonl"), sandbox.names("logs").len()), (file.into_bytes(), 2));
        }
    }
}

#[test]
fn a_call_in_pis_spelling_makes_a_missing_usage_an_error() {
    let mut log = Log::new().user("q").reply(&[call("c")]);
    log.lines[2]["message"].as_object_mut().unwrap().retain(|key, _| key != "api" && key != "usage");
    assert_eq!(errors(&session(log.text())), ["missing_usage"]);
}
