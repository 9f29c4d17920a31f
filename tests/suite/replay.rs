//! Replays against a strict mock: what is saved, what is reported, and each way to fail.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pisess::json::{items, text as text_of};
use pisess::{Kind, check};
use serde_json::{Value, json};

use crate::support::grow::{Log, call, text, thinking};
use crate::support::mock::{Answer, Mock};
use crate::support::protocol::{ANTHROPIC, APIS, COMPLETIONS, GOOGLE, RESPONSES, stream};
use crate::support::{Ran, Sandbox, marks_in};

const KEY: &str = "sk-test-0123456789abcdef";

/// Two prompts, with two replies to the first and one to the second.
pub fn recorded() -> Sandbox {
    let mut sandbox = Sandbox::new();
    let log = Log::new().user("[p1]").reply(&[call("c1")]).result("c1", "[r1]").says("[a1] all pass");
    sandbox.write("s.jsonl", log.user("[p2]").says("[a2] you are welcome").text());
    sandbox.variables.push(("KEY".into(), KEY.into()));
    sandbox
}

fn replay(sandbox: &Sandbox, mock: &Mock, api: &str, more: &str) -> Ran {
    let ran = sandbox.run(&format!(
        "replay s.jsonl --base-url {} --api {api} --model new --api-key-env KEY -o out.jsonl {more}",
        mock.url
    ));
    let written = std::fs::read_to_string(sandbox.path("out.jsonl")).unwrap_or_default();
    assert!(
        ![&ran.out, &ran.err, &written].iter().any(|text| text.contains(&KEY[..14])),
        "the key leaked: {}{}",
        ran.out,
        ran.err
    );
    ran
}

fn new_replies(sandbox: &Sandbox) -> Vec<Value> {
    let session = sandbox.open("out.jsonl");
    session.entries().map(|row| session.entry(row)).filter(|entry| entry["replay"].is_object()).collect()
}

#[test]
fn each_protocol_streams_thinking_text_and_calls_into_branches() {
    for api in APIS {
        let sandbox = recorded();
        let before = recorded().read("s.jsonl");
        let mock = Mock::start(|_| Answer::Reply(vec![thinking(""), text("修复 all pass 😀"), call("new_1")]));
        let report = replay(&sandbox, &mock, api, "--format json").ends(0, "").json();
        let model = &report["models"][0];
        let same: Vec<_> = items(&model["steps"]).iter().map(|step| step["sameArguments"].clone()).collect();
        assert_eq!(same, [true, false, false], "{api}");
        assert_eq!(model["input"], json!(390), "{api}");
        assert_eq!(model["output"], json!(60), "{api}");
        assert_eq!(model.get("cost"), Some(&Value::Null), "{api}");
        let similarity = |step: usize| model["steps"][step]["similarity"].as_f64().unwrap();
        assert!(similarity(1) > similarity(2));

        let mut replies = new_replies(&sandbox);
        replies.sort_by_key(|reply| reply["parentId"].to_string());
        assert_eq!(replies.iter().map(|reply| text_of(&reply["parentId"])).collect::<Vec<_>>(), ["e1", "e3", "e5"]);
        let message = &replies[0]["message"];
        let blocks = &message["content"];
        assert_eq!(blocks[0]["thinking"], "Let me see.", "{api}");
        assert_eq!(blocks[1]["text"], "修复 all pass 😀", "{api}");
        assert_eq!(blocks[2]["arguments"], call("")["arguments"], "{api}");
        assert_eq!(message["stopReason"], "toolUse");
        assert_eq!(message["api"], api);
        assert_eq!(message["usage"]["input"], json!(100));
        assert_eq!(message["usage"]["cacheRead"], json!(30));

        let output = sandbox.open("out.jsonl");
        assert_eq!(output.header().parent_session.as_deref(), sandbox.path("s.jsonl").to_str());
        assert!(check::validate(&output, &Default::default()).unwrap().findings.is_empty());
        assert!(output.is_on_path(output.resolve(text_of(&replies[2]["id"])).unwrap(), output.active_leaf().unwrap()));
        assert_eq!(sandbox.read("s.jsonl"), before);
        assert!(mock.seen().iter().all(|seen| seen.headers.values().any(|value| value.ends_with(KEY))));
    }
}

#[test]
fn the_same_command_carries_on_without_paying_twice() {
    for mode in ["step", "rerun"] {
        let sandbox = recorded();
        let mock = Mock::start(|seen| Answer::Reply(vec![if seen.number == 0 { call("n") } else { text("ok") }]));
        replay(&sandbox, &mock, ANTHROPIC, &format!("--mode {mode} --max-requests 1")).ends(1, "--max-requests 1");
        let torn = [sandbox.read("out.jsonl"), b"{\"type\":\"message\",\"id\":\"half".to_vec()].concat();
        sandbox.write("out.jsonl", torn);
        replay(&sandbox, &mock, ANTHROPIC, &format!("--mode {mode}")).ends(0, "1 reply saved earlier");
        let whole = sandbox.read("out.jsonl");
        replay(&sandbox, &mock, ANTHROPIC, &format!("--mode {mode}")).ends(0, "3 replies saved earlier");
        assert_eq!(mock.seen().len(), 3);
        assert_eq!(new_replies(&sandbox).len(), 3);
        assert_eq!(sandbox.read("out.jsonl"), whole);
        sandbox.run("validate out.jsonl --strict").ends(0, "no problems");
    }
}

#[test]
fn an_unrelated_output_is_left_alone_and_the_default_lies_outside_pis_folder() {
    let sandbox = recorded();
    let mock = Mock::saying("ok");
    sandbox.copy("out.jsonl", "branched.jsonl");
    replay(&sandbox, &mock, COMPLETIONS, "").ends(2, "not a replay of this recording");
    assert!(mock.seen().is_empty());
    sandbox.run(&format!("replay s.jsonl --base-url {} --model a --model b --last 1", mock.url)).ends(0, "custom/b");
    assert_eq!(sandbox.names("home/.local/share/pisess/replays").len(), 1);
    assert_eq!(mock.seen().len(), 2);
}

#[test]
fn a_rerun_carries_its_own_replies_and_counts_divergences() {
    for api in APIS {
        let sandbox = recorded();
        let other = json!({ "type": "toolCall", "id": "n2", "name": "bash", "arguments": { "command": "touch ran" } });
        let mock = Mock::start(move |seen| match seen.number {
            0 => Answer::Reply(vec![thinking(""), text("[n1]"), call("n1"), other.clone()]),
            _ => Answer::Reply(vec![text("[n2]")]),
        });
        let report = replay(&sandbox, &mock, api, "--mode rerun --format json").ends(0, "").json();
        assert_eq!([&report["models"][0]["divergences"], &report["models"][0]["replies"]], [1, 3]);
        let last = mock.seen().pop().unwrap().body.to_string();
        assert_eq!(marks_in(&last), ["p1", "n1", "r1", "n2", "p2"], "{api}");
        assert!(last.contains("not run") && last.contains("Let me see.") && !sandbox.path("ran").exists());
        sandbox.run("diff out.jsonl --stat").ends(1, "");
    }
}

#[test]
fn a_rerun_gives_each_of_two_recorded_calls_with_one_id_its_own_result() {
    let sandbox = recorded();
    let read =
        |id: &str, path: &str| json!({ "type": "toolCall", "id": id, "name": "read", "arguments": { "path": path } });
    let log = Log::new().user("[p1]").reply(&[read("x", "a"), read("x", "b")]).result("x", "[ra]").result("x", "[rb]");
    sandbox.write("s.jsonl", log.says("[a1]").text());
    let mock = Mock::start(move |seen| match seen.number {
        0 => Answer::Reply(vec![read("n1", "b"), read("n2", "a")]),
        _ => Answer::Reply(vec![text("[n2]")]),
    });
    replay(&sandbox, &mock, ANTHROPIC, "--mode rerun").ends(0, "");
    let last = mock.seen().pop().unwrap().body.to_string();
    assert_eq!(marks_in(&last), ["p1", "rb", "ra"]);
}

#[test]
fn a_rerun_is_bounded_and_steered_where_the_user_steered() {
    let sandbox = recorded();
    let mock = Mock::start(|seen| Answer::Reply(vec![call(&format!("n{}", seen.number))]));
    let log = Log::new().user("[p1]").reply(&[call("a")]).result("a", "[r1]").user("[steer]").says("[a1]");
    sandbox.write("s.jsonl", log.compaction("[sum]", "e4").user("[p3]").says("[a2]").text());
    replay(&sandbox, &mock, ANTHROPIC, "--mode rerun --max-steps 2").ends(0, "cut off");
    let sent: Vec<String> = mock.seen().iter().map(|seen| marks_in(&seen.body.to_string()).join(" ")).collect();
    assert_eq!(sent, ["p1", "p1 r1 steer", "p1 r1 steer r1", "sum steer r1 r1 p3", "sum steer r1 r1 p3 r1"]);
}

#[test]
fn a_new_question_is_streamed_as_text_or_as_pis_events() {
    let sandbox = recorded();
    let mock = Mock::saying("It \x1b[2J passed.");
    assert_eq!(replay(&sandbox, &mock, RESPONSES, "--prompt '[why]'").ends(0, "cost unknown").out, "It ␛[2J passed.\n");
    assert_eq!(marks_in(&mock.seen()[0].body.to_string()), ["p1", "r1", "a1", "p2", "a2", "why"]);
    let output = sandbox.open("out.jsonl");
    assert_eq!(
        output.ancestors(output.active_leaf().unwrap()).take(2).map(|row| output.kind(row)).collect::<Vec<_>>(),
        [Kind::Assistant, Kind::User]
    );

    let ran = replay(&sandbox, &mock, RESPONSES, "--prompt again --format jsonl").ends(0, "");
    let events: Vec<Value> = ran.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let names: Vec<&str> = events.iter().map(|event| text_of(&event["type"])).collect();
    assert_eq!(
        names,
        ["agent_start", "turn_start", "message_update", "message_update", "message_end", "turn_end", "agent_end"]
    );
    assert_eq!(
        events[2]["assistantMessageEvent"],
        json!({ "type": "text_delta", "contentIndex": 0, "delta": "It \x1b[2J" })
    );
}

#[test]
fn a_report_page_keeps_replies_as_text() {
    let page = replay(&recorded(), &Mock::saying("<script>all</script> pass"), COMPLETIONS, "--format html")
        .ends(0, "Step 3")
        .out;
    assert!(page.contains("<ins>") && page.contains("script") && !page.contains("<script"));
}

/// A server that fails in five ways that are worth a retry, and then answers.
fn recovering(api: &'static str) -> Mock {
    Mock::start(move |seen| match seen.number {
        0 => Answer::Cut(vec![text("[half] and more")], 0.93),
        1 => Answer::Raw(408, "retry-after: 0\r\n", String::new()),
        2 => Answer::Raw(429, "retry-after-ms: 1\r\n", "slow down".into()),
        3 => Answer::Raw(529, "retry-after: Thu, 01 Jan 2026 00:00:00 GMT\r\n", "<html>".into()),
        4 => Answer::Raw(200, "", stream_that_ends_in_an_error(api)),
        _ => Answer::Reply(vec![text("[whole]")]),
    })
}

fn stream_that_ends_in_an_error(api: &str) -> String {
    let first_events: String = stream(api, &[text("[half]")]).split_inclusive("\r\n\r\n").take(2).collect();
    let details = json!([{ "retryDelay": "0s" }]);
    let error = json!({ "type": "error", "error": { "type": "overloaded_error", "details": details } });
    // Google sends its error as bare JSON, and not as an event.
    if api == GOOGLE { format!("{first_events}{error:#}") } else { format!("{first_events}data: {error}") }
}

fn assert_replay_recovers(api: &'static str) {
    let mock = recovering(api);
    let sandbox = recorded();
    replay(&sandbox, &mock, api, "--last 1 --retries 5").ends(0, "reported an error in its stream");
    assert_eq!(mock.seen().len(), 6, "{api}");
    assert_eq!(marks_in(&json!(new_replies(&sandbox)).to_string()), ["whole"], "{api}");
}

#[test]
fn passing_faults_are_retried_and_half_a_reply_is_never_kept() {
    // The waits before the retries are real, so the protocols are tried side by side.
    let threads = APIS.map(|api| std::thread::spawn(move || assert_replay_recovers(api)));
    for thread in threads {
        thread.join().unwrap();
    }
}

/// A response that a server gives to every request.
struct LastingFault {
    api: &'static str,
    status: u16,
    header_lines: &'static str,
    body: String,
}

fn fault(api: &'static str, status: u16, body: impl ToString) -> LastingFault {
    LastingFault { api, status, header_lines: "", body: body.to_string() }
}

fn error(message: &str) -> Value {
    json!({ "error": { "message": message } })
}

impl LastingFault {
    fn with_headers(self, header_lines: &'static str) -> LastingFault {
        LastingFault { header_lines, ..self }
    }

    /// The replay gives up with status 2 at the first request, and prints these words.
    #[track_caller]
    fn stops_at_once(self, words: &str) {
        self.ends_replay(2, 1, words);
    }

    /// The replay ends with status 1 after this many requests, and prints these words.
    #[track_caller]
    fn fails_after(self, requests: usize, words: &str) {
        self.ends_replay(1, requests, words);
    }

    #[track_caller]
    fn ends_replay(self, exit_status: i32, requests: usize, words: &str) {
        let sandbox = recorded();
        let mock = Mock::start(move |_| Answer::Raw(self.status, self.header_lines, self.body.clone()));
        replay(&sandbox, &mock, self.api, "--jobs 1").ends(exit_status, words);
        assert_eq!(mock.seen().len(), requests, "{words}");
        assert_eq!(sandbox.names(""), ["s.jsonl"], "{words}");
    }
}

#[test]
fn a_fault_in_the_setup_stops_the_replay_and_is_named_with_its_fix() {
    fault(ANTHROPIC, 401, error(&format!("invalid key {KEY}"))).stops_at_once("--api-key-env");
    fault(COMPLETIONS, 403, error("no access")).stops_at_once("key: $KEY");
    fault(GOOGLE, 400, json!([error("API key not valid")])).stops_at_once("key was refused");
    fault(COMPLETIONS, 400, error("Incorrect API key provided")).stops_at_once("key was refused");
    fault(COMPLETIONS, 200, "data: {\"error\":{\"code\":\"model_not_found\"}}\n\n").stops_at_once("the model id");
    fault(COMPLETIONS, 429, error("insufficient_quota")).stops_at_once("out of credit");
    fault(RESPONSES, 404, error("no model")).stops_at_once("Check the base URL");
    fault(COMPLETIONS, 307, "").with_headers("location: /elsewhere\r\n").stops_at_once("Redirects are not followed");
    fault(COMPLETIONS, 200, "<html>Sign in").stops_at_once("proxy");
    fault(ANTHROPIC, 200, stream(COMPLETIONS, &[text("hi")])).stops_at_once("--api openai-completions");
    fault(ANTHROPIC, 200, json!({ "choices": [{ "message": {} }] })).stops_at_once("`choices`");
    fault(COMPLETIONS, 200, json!({ "content": [text("hi")] })).stops_at_once("--api anthropic-messages");
}

#[test]
fn a_lasting_fault_in_a_step_is_named_with_its_fix() {
    let wrapped = json!({ "error": { "message": "Provider error", "metadata": { "raw": "real cause" } } });
    fault(COMPLETIONS, 400, wrapped).fails_after(3, "real cause");
    fault(ANTHROPIC, 400, error("prompt is too long: 9 tokens > 8 maximum")).fails_after(3, "larger window");
    fault(COMPLETIONS, 500, error("request exceeds the available context size")).fails_after(3, "too long");
    fault(COMPLETIONS, 429, error("later")).with_headers("retry-after: 3600\r\n").fails_after(1, "wait of 3600 s");
    fault(COMPLETIONS, 503, error("down")).with_headers("retry-after: 0\r\n").fails_after(12, "3 steps in a row");
}

#[test]
fn a_server_that_is_silent_or_absent_is_named() {
    let silent = Mock::start(|_| Answer::Silence);
    replay(&recorded(), &silent, ANTHROPIC, "--last 1 --retries 0 --timeout 0.2").ends(1, "; --timeout waits longer");
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    recorded().run(&format!("replay s.jsonl --model m --base-url http://{closed}")).ends(2, "server is running");
}

#[test]
fn many_steps_on_one_core_all_get_their_reply() {
    let mut sandbox = recorded();
    let mock = Mock::saying("ok");
    sandbox.variables.push(("RAYON_NUM_THREADS".into(), "1".into()));
    let step = |log: Log, id: String| log.reply(&[call(&id)]).result(&id, "fine");
    sandbox.write("s.jsonl", (0..600).map(|n| format!("c{n}")).fold(Log::new().user("go"), step).text());
    replay(&sandbox, &mock, COMPLETIONS, "--last 24 --jobs 8").ends(0, "");
    assert_eq!(mock.seen().len(), 24);
    assert_eq!(new_replies(&sandbox).len(), 24);
}

#[test]
fn a_failed_step_is_the_only_one_asked_again() {
    let is_mended = Arc::new(AtomicBool::new(false));
    let flag = is_mended.clone();
    let mock = Mock::start(move |seen| {
        let is_step_2 = marks_in(&seen.body.to_string()).len() == 2;
        if is_step_2 && !flag.load(Ordering::Relaxed) {
            Answer::Raw(400, "", "no".into())
        } else {
            Answer::Reply(vec![text(KEY)])
        }
    });
    let sandbox = recorded();
    replay(&sandbox, &mock, COMPLETIONS, "").ends(1, "step 2");
    is_mended.store(true, Ordering::Relaxed);
    replay(&sandbox, &mock, COMPLETIONS, "").ends(0, "[key]");
    assert_eq!(mock.seen().len(), 4);
}

#[test]
fn a_limit_on_cost_needs_a_price_and_holds() {
    let sandbox = recorded();
    let mock = Mock::saying("ok");
    replay(&sandbox, &mock, COMPLETIONS, "--max-cost 5").ends(2, "needs a price");
    let cost = json!({ "input": 1000, "output": 10_000, "cacheRead": 0, "cacheWrite": 0 });
    let provider = json!({ "api": COMPLETIONS, "baseUrl": format!("{}/v1", mock.url), "apiKey": "none", "models": [{ "id": "dear", "cost": cost }] });
    sandbox.write("home/.pi/agent/models.json", json!({ "providers": { "local": provider } }).to_string());
    let report =
        sandbox.run("replay s.jsonl --model dear --max-cost 0.7 --jobs 8 --format json").ends(1, "--max-cost").json();
    assert_eq!(mock.seen().len(), 2);
    assert_eq!(format!("{:.4}", report["models"][0]["cost"].as_f64().unwrap()), "0.6000");
}

#[cfg(unix)]
#[test]
fn ctrl_c_keeps_the_replies_so_far() {
    let sandbox = recorded();
    let mock = Mock::start(|seen| if seen.number == 1 { Answer::Silence } else { Answer::Reply(vec![text("ok")]) });
    let line = format!("replay s.jsonl --base-url {} --model new -o out.jsonl --jobs 1", mock.url);
    let mut child = sandbox.command(line.split(' ')).stderr(std::process::Stdio::null()).spawn().unwrap();
    while mock.seen().len() < 2 && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    sandbox.run(&line).ends(2, "another pisess");
    std::process::Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(new_replies(&sandbox).len(), 1);
    sandbox.run(&line).ends(0, "");
    assert_eq!(mock.seen().len(), 4);
    assert_eq!(new_replies(&sandbox).len(), 3);
}

#[test]
fn a_key_that_arrives_in_pieces_is_not_shown() {
    let mock = Mock::start(|_| Answer::Reply(vec![text(&format!("is {KEY} s"))]));
    assert_eq!(replay(&recorded(), &mock, COMPLETIONS, "--prompt why").out, "is [key] s\n");
}

#[test]
fn calls_that_share_an_index_stay_apart() {
    let mock = Mock::start(|_| {
        Answer::Raw(200, "", stream(COMPLETIONS, &[call("a"), call("b")]).replace("\"index\":1", "\"index\":0"))
    });
    let sandbox = recorded();
    replay(&sandbox, &mock, COMPLETIONS, "--last 1").ends(0, "");
    assert_eq!(new_replies(&sandbox)[0]["message"]["content"], json!([call("a"), call("b")]));
}

#[test]
fn a_source_with_no_final_line_feed_gives_a_sound_result() {
    let sandbox = recorded();
    let mock = Mock::saying("ok");
    sandbox.write("s.jsonl", sandbox.read("s.jsonl").trim_ascii_end());
    replay(&sandbox, &mock, ANTHROPIC, "").ends(0, "");
    sandbox.run("fork s.jsonl -o fork.jsonl").ends(0, "");
    sandbox.run("convert s.jsonl -o converted.jsonl").ends(0, "");
    sandbox.run("validate out.jsonl fork.jsonl converted.jsonl --strict").ends(0, "no problems");
    assert_eq!(new_replies(&sandbox).len(), 3);
}

#[test]
fn a_damaged_result_is_repaired_before_anything_is_bought_again() {
    let sandbox = recorded();
    let mock = Mock::saying("ok");
    replay(&sandbox, &mock, ANTHROPIC, "").ends(0, "");
    let mut lines: Vec<Vec<u8>> =
        sandbox.read("out.jsonl").split_inclusive(|&byte| byte == b'\n').map(Vec::from).collect();
    // The first new reply is glued to the last recorded line.
    lines[6].pop();
    sandbox.write("out.jsonl", lines.concat());
    replay(&sandbox, &mock, ANTHROPIC, "").ends(2, "pisess repair");
    sandbox.run("repair out.jsonl").ends(0, "");
    replay(&sandbox, &mock, ANTHROPIC, "").ends(0, "");
    assert_eq!(mock.seen().len(), 3);
}
