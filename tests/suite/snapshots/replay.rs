//! Replays against the mock: the reports, the requests and the written sessions.

use std::net::TcpStream;

use serde_json::json;

use super::inputs::{KEY, varied, with_recording};
use crate::support::grow::{call, text, thinking};
use crate::support::mock::{Answer, Mock};
use crate::support::protocol::{ANTHROPIC, APIS, COMPLETIONS, GOOGLE, RESPONSES, stream};

/// One step at a time, so that requests and replies have a fixed order.
fn replay_line(mock: &Mock, api: &str, options: &str) -> String {
    format!("replay s.jsonl --base-url {} --api {api} --model new --api-key-env KEY --jobs 1 {options}", mock.url)
}

/// Answers the first request with a call, and the others with text.
fn calling_once() -> Mock {
    Mock::start(|seen| match seen.number {
        0 => Answer::Reply(vec![thinking(""), text("I will run them."), call("new_1")]),
        _ => Answer::Reply(vec![text("All 4 tests pass. 好")]),
    })
}

#[test]
fn each_protocol() {
    for api in APIS {
        let mut transcript = with_recording();
        let original = transcript.sandbox.read("s.jsonl");
        let mock = calling_once();
        transcript.run(&replay_line(&mock, api, "-o step.jsonl"));
        transcript.show_first_headers(&mock);
        transcript.show_requests(&mock);
        transcript.show_file("step.jsonl", &original);

        let mock = calling_once();
        transcript.run(&replay_line(&mock, api, "--mode rerun --thinking low --format json -o rerun.jsonl"));
        transcript.show_requests(&mock);
        transcript.show_file("rerun.jsonl", &original);

        transcript.comment("With an image, summaries, a shell command and a note");
        transcript.write("s.jsonl", varied().text().replace("old ", "").replace("new ", ""));
        transcript.run(&replay_line(&mock, api, "--at e10 --prompt Why? --dry-run --format json"));
        transcript.show_names();
        transcript.check(&format!("replay_{api}"));
    }
}

#[test]
fn formats() {
    let mut transcript = with_recording();
    for format in ["json", "jsonl", "html"] {
        let options = format!("--at e4 --format {format} -o {format}.jsonl");
        transcript.run(&replay_line(&calling_once(), ANTHROPIC, &options));
    }
    transcript.check("replay_formats");
}

#[test]
fn choosing_steps() {
    let mut transcript = with_recording();
    transcript.write("system.md", "Be brief.\n");
    for (number, options) in [
        "--dry-run",
        "--from e4",
        "--from e5 --mode rerun",
        "--from e3 --at e4 --system-file system.md --max-tokens 99",
        "--last 1 --model other:high",
        "--mode rerun --max-steps 1",
        "--prompt Why?",
        "--from nope",
        "--from e6 --at e2",
        "--max-cost 5",
    ]
    .iter()
    .enumerate()
    {
        let mock = calling_once();
        transcript.run(&replay_line(&mock, COMPLETIONS, &format!("{options} -o {number}.jsonl")));
        transcript.show_requests(&mock);
    }
    transcript.show_names();
    transcript.check("replay_steps");
}

#[test]
fn carrying_on() {
    let mut transcript = with_recording();
    let original = transcript.sandbox.read("s.jsonl");
    let mock = calling_once();
    for options in ["--max-requests 1", "", "--prompt Why?", "--prompt Why?"] {
        transcript.run(&replay_line(&mock, COMPLETIONS, &format!("{options} -o out.jsonl")));
        transcript.show_request_count(&mock);
    }
    transcript.show_file("out.jsonl", &original);
    transcript.run(&replay_line(&mock, COMPLETIONS, "-o s.jsonl"));
    transcript.run(&replay_line(&mock, COMPLETIONS, "--last 1"));
    transcript.show_names();
    transcript.check("replay_carrying_on");
}

#[test]
fn faults() {
    let mut transcript = with_recording();
    let error = |message: &str| json!({ "error": { "message": message } }).to_string();
    for (api, status, headers, body) in [
        (ANTHROPIC, 401, "", error(&format!("invalid key {KEY}"))),
        (COMPLETIONS, 403, "", error("no access")),
        (GOOGLE, 400, "", error("API key not valid")),
        (RESPONSES, 404, "", error("no model")),
        (COMPLETIONS, 429, "", error("insufficient_quota")),
        (COMPLETIONS, 429, "retry-after: 3600\r\n", error("later")),
        (COMPLETIONS, 503, "retry-after: 0\r\n", error("down")),
        (ANTHROPIC, 400, "", error("prompt is too long: 9 tokens > 8 maximum")),
        (RESPONSES, 400, "", error("something else")),
        (COMPLETIONS, 307, "location: /elsewhere\r\n", String::new()),
        (COMPLETIONS, 200, "", "<html>Sign in".to_owned()),
        (ANTHROPIC, 200, "", stream(COMPLETIONS, &[text("Another protocol.")])),
    ] {
        let mock = Mock::start(move |_| Answer::Raw(status, headers, body.clone()));
        transcript.comment(&format!("The server answers {status}"));
        transcript.run(&replay_line(&mock, api, "--retries 1 -o out.jsonl"));
        transcript.show_request_count(&mock);
    }
    let cut = Mock::start(|_| Answer::Cut(vec![text("Half a reply.")], 0.5));
    transcript.run(&replay_line(&cut, ANTHROPIC, "--last 1 --retries 0 --format json -o out.jsonl"));

    transcript.comment("Nothing listens on the port of a connection's near end");
    let connection = TcpStream::connect(cut.url.trim_start_matches("http://")).unwrap();
    let closed = connection.local_addr().unwrap();
    transcript.run(&format!("replay s.jsonl --base-url http://{closed} --model new --retries 0 -o out.jsonl"));
    transcript.show_names();
    transcript.check("replay_faults");
}
