//! pisess beside the real Pi. Run with `PI_HOME=$(scripts/install-pi) cargo test -- --ignored conformance`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use pisess::check::{RULES, Severity};
use pisess::{Kind, Session, json};
use serde_json::{Value, json};

use crate::rules::{expected_marks, fixture_of};
use crate::support::grow::{text, thinking};
use crate::support::mock::{Answer, Mock};
use crate::support::{Sandbox, errors_at, marks_in, pi, strict};

pub fn grown_by_pi(sandbox: &Sandbox, count: u32) -> Vec<PathBuf> {
    let paths = pi::ask((0..count).map(|seed| json!(["grow", sandbox.path(""), seed])).collect());
    paths.iter().map(|path| json::text(path).into()).collect()
}

pub fn ask_of(question: &str, files: &[PathBuf]) -> Vec<Value> {
    pi::ask(files.iter().map(|file| json!([question, file])).collect())
}

#[test]
#[ignore = "needs Pi"]
fn contexts_and_totals_equal_pis_on_sessions_that_pi_wrote() {
    let sandbox = Sandbox::new();
    let files = grown_by_pi(&sandbox, 60);
    for ((file, contexts), totals) in files.iter().zip(ask_of("contexts", &files)).zip(ask_of("totals", &files)) {
        let session = Session::open(file).unwrap();
        for (id, expected) in contexts.as_object().unwrap() {
            assert_eq!(&json!(session.context(session.resolve(id).ok())), expected, "{id}");
            assert_eq!(errors_at(&session, Some(id.clone())), [""; 0], "{id}");
        }
        let sum = |key: &str| json::items(&totals).iter().map(|model| model[key].as_f64().unwrap()).sum::<f64>();
        assert_eq!((session.usage().tokens() as f64, session.usage().cost), (sum("tokens"), sum("cost")));
    }
}

#[test]
#[ignore = "needs Pi"]
fn a_damaged_file_has_the_context_that_pi_gives_it() {
    let names = [
        "torn_tail",
        "torn_line",
        "glued_line",
        "junk_line",
        "wrong_version",
        "repeated_line",
        "lost_boundary",
        "keeps_nothing",
        "invalid_utf8",
    ];
    let files = names.map(|name| crate::support::fixture(&format!("rules/{name}.jsonl")));
    for (file, contexts) in files.iter().zip(ask_of("contexts", &files)) {
        let session = Session::open(file).unwrap();
        assert_eq!(json!(session.context(session.active_leaf())), contexts["@"], "{}", file.display());
    }
}

#[test]
#[ignore = "needs Pi"]
fn pi_sends_a_sound_request_for_each_repaired_fixture() {
    let sandbox = Sandbox::new();
    for rule in RULES.iter().filter(|rule| rule.severity == Severity::Error) {
        // Neither of these is repaired in place.
        if ["no_entries", "cut_archive"].contains(&rule.name()) {
            continue;
        }
        let file = sandbox.write("s.jsonl", std::fs::read(fixture_of(rule)).unwrap());
        let request = |file: &Path| {
            pi::ask(json!([["request", file, "anthropic-messages", "anthropic", "claude-opus-4-5"]])).remove(0)
        };
        // The provider's stored errors are the only evidence for these two.
        if rule.class() == pisess::check::Class::ProviderReject
            && !["refused_image", "stale_signature"].contains(&rule.name())
        {
            assert!(strict::judge("anthropic-messages", &request(&file)).is_err(), "{} is no fault", rule.code);
        }
        sandbox.run("repair s.jsonl").ends(0, "will resume");
        let body = request(&file);
        assert_eq!(strict::judge("anthropic-messages", &body), Ok(()), "{}", rule.code);
        assert_eq!(
            marks_in(&body["messages"].to_string()),
            expected_marks(&Session::open(fixture_of(rule)).unwrap()),
            "{}",
            rule.code
        );
    }
}

/// Whether Pi's interface is still running after it has resumed the session and drawn `/tree`.
fn interface_survives(sandbox: &Sandbox, file: &Path) -> bool {
    let tmux = |args: &[&str]| Command::new("tmux").arg("-S").arg(sandbox.path("tmux")).args(args).output().unwrap();
    let cli = pi::home().join("node_modules/@earendil-works/pi-coding-agent/dist/cli.js");
    let home = sandbox.path("home");
    let node = pi::home().join("node/bin/node");
    let start = format!("HOME={home:?} PI_OFFLINE=1 {node:?} {cli:?} --offline --session {file:?}");
    assert!(tmux(&["new-session", "-d", "-x", "120", "-y", "50", &start]).status.success());
    for _ in 0..100 {
        // Keys that arrive while Pi is starting are lost, so they are typed until they take effect.
        tmux(&["send-keys", "C-u", "/tree", "Enter"]);
        std::thread::sleep(Duration::from_millis(500));
        let screen = tmux(&["capture-pane", "-p"]);
        let is_running = screen.status.success();
        if !is_running || String::from_utf8_lossy(&screen.stdout).contains("Session Tree") {
            tmux(&["kill-server"]);
            return is_running;
        }
    }
    panic!("Pi neither exits nor draws the tree");
}

#[test]
#[ignore = "needs Pi and tmux"]
fn pis_interface_exits_on_each_crash_fixture_until_it_is_repaired() {
    for rule in RULES.iter().filter(|rule| rule.class() == pisess::check::Class::PiCrash) {
        let text = std::fs::read_to_string(fixture_of(rule)).unwrap().replace("/home/you/shop", "/");
        for is_repaired in [false, true] {
            let sandbox = Sandbox::new();
            let file = sandbox.write("s.jsonl", &text);
            sandbox
                .run(if is_repaired { "repair s.jsonl" } else { "repair s.jsonl --dry-run" })
                .ends(0, "made it exit");
            assert_eq!(interface_survives(&sandbox, &file), is_repaired, "{}", rule.code);
        }
    }
}

#[test]
#[ignore = "needs Pi"]
fn pis_context_for_a_fork_is_its_context_at_that_leaf() {
    let sandbox = Sandbox::new();
    let files = grown_by_pi(&sandbox, 20);
    let mut forks = Vec::new();
    let mut expected = Vec::new();
    for (file, contexts) in files.iter().zip(ask_of("contexts", &files)) {
        let session = Session::open(file).unwrap();
        for id in session.leaves().into_iter().map(|leaf| session.id(leaf)) {
            let fork = pisess::edit::fork(&session, Some(&id)).unwrap().session;
            forks.push(sandbox.write(&format!("forks/{}.jsonl", forks.len()), fork.to_bytes()));
            expected.push(contexts[&id].clone());
        }
    }
    assert!(forks.len() > files.len());
    for (contexts, expected) in ask_of("contexts", &forks).iter().zip(expected) {
        assert_eq!(contexts["@"], expected);
    }
}

/// A sandbox whose Pi has one model, `mock/m`, on this server.
fn pi_on(mock: &Mock, api: &str) -> Sandbox {
    let version = match api {
        "anthropic-messages" => "",
        "google-generative-ai" => "/v1beta",
        _ => "/v1",
    };
    let model = json!({ "id": "m", "reasoning": true });
    let provider =
        json!({ "api": api, "baseUrl": format!("{}{version}", mock.url), "apiKey": "none", "models": [model] });
    let sandbox = Sandbox::new();
    sandbox.write("home/.pi/agent/models.json", json!({ "providers": { "mock": provider } }).to_string());
    sandbox.write("notes.txt", "[notes]");
    sandbox
}

fn reads_notes() -> Answer {
    let read = json!({ "type": "toolCall", "id": "call_1", "name": "read", "arguments": { "path": "notes.txt" } });
    Answer::Reply(vec![thinking(""), read])
}

fn refusal(why: &str) -> Answer {
    Answer::Raw(400, "", json!({ "error": { "type": "invalid_request_error", "message": why } }).to_string())
}

#[test]
#[ignore = "needs Pi"]
fn pi_answers_again_after_stale_reasoning_is_repaired() {
    for (api, why) in [
        ("openai-responses", "The encrypted content of an item could not be verified."),
        ("anthropic-messages", "messages.1.content.0: Invalid `signature` in `thinking` block"),
        ("google-generative-ai", "Corrupted thought signature."),
    ] {
        // After two requests the server no longer knows what it has signed.
        let mock = Mock::start(move |seen| match seen.number {
            0 => reads_notes(),
            1 => Answer::Reply(vec![thinking(""), text("[first]")]),
            _ if ["rs_1", "fc_1", "msg_1", "c2ln"].iter().any(|state| seen.body.to_string().contains(state)) => {
                refusal(why)
            }
            _ => Answer::Reply(vec![text("[again]")]),
        });
        let sandbox = pi_on(&mock, api);
        sandbox.pi("--model mock/m --session ./s.jsonl -p [one]").ends(0, "[first]");
        sandbox.pi("--session ./s.jsonl -p [two]").ends(1, why);
        sandbox.run("validate s.jsonl").ends(1, "stale_signature").ends(1, why);
        sandbox.run("repair s.jsonl").ends(0, "with every request rejected");
        sandbox.run("validate s.jsonl --strict").ends(0, "no problems");
        sandbox.pi("--session ./s.jsonl -p [three]").ends(0, "[again]");
        let sent = mock.seen().pop().unwrap().body.to_string();
        assert_eq!(marks_in(&sent), ["one", "notes", "first", "two", "three"], "{api}");
    }
}

#[test]
#[ignore = "needs Pi"]
fn pi_answers_again_once_the_entry_that_is_refused_is_omitted() {
    let mock = Mock::start(|seen| match seen.number {
        0 => reads_notes(),
        _ if seen.body.to_string().contains("[notes]") => refusal("This server has a rule of its own."),
        _ => Answer::Reply(vec![text("[again]")]),
    });
    let sandbox = pi_on(&mock, "openai-responses");
    sandbox.pi("--model mock/m --session ./s.jsonl -p [one]").ends(1, "rule of its own");
    let session = sandbox.open("s.jsonl");
    let batch = session.entries().filter(|&row| matches!(session.kind(row), Kind::Assistant | Kind::ToolResult));
    let omissions: String = batch.take(2).map(|row| format!(" --omit {}", session.id(row))).collect();
    sandbox.run(&format!("repair s.jsonl{omissions}")).ends(0, "Send a note");
    sandbox.pi("--session ./s.jsonl -p [two]").ends(0, "[again]");
    let sent = mock.seen().pop().unwrap().body.to_string();
    assert!(sent.matches("[pisess: ").count() == 2 && sent.contains("call_1") && !sent.contains("fc_1"), "{sent}");
}
