//! What goes into a request.

use std::path::{Path, PathBuf};

use fastrand::Rng;
use pisess::check::{RULES, Severity};
use pisess::json::items;
use serde_json::{Value, json};

use crate::conformance::grown_by_pi;
use crate::rules::fixture_of;
use crate::support::grow::{Branches, Log, call, grow, image, text, thinking};
use crate::support::protocol::{ANTHROPIC, APIS, COMPLETIONS, GOOGLE};
use crate::support::{Sandbox, marks_in, pi, strict};

/// The bodies of the requests that a replay would send.
fn bodies(sandbox: &Sandbox, api: &str, more: &str) -> Vec<Value> {
    let line = format!("replay --dry-run --format json --base-url http://127.0.0.1:9 --api {api} {more}");
    let plan = sandbox.run(&line).ends(0, "").json();
    items(&plan["requests"]).iter().map(|request| request["body"].clone()).collect()
}

/// Removes what may differ between our request and Pi's: the cache marks, and whether 1 is written as 1.0.
fn normalise(value: &mut Value) {
    match value {
        Value::Number(number) => *value = number.as_f64().into(),
        Value::Array(items) => {
            for item in items {
                normalise(item);
            }
        }
        Value::Object(fields) => {
            fields.remove("cache_control");
            for field in fields.values_mut() {
                normalise(field);
            }
        }
        _ => {}
    }
}

/// Replies of `model` on `api`, with signatures, images and ids in that protocol's own forms.
fn session_on(api: &str, provider: &str, model: &str) -> Log {
    let own = json!({ "api": api, "provider": provider, "model": model });
    let (signature, id) = match api {
        "openai-completions" => ("reasoning_content", "call_1".to_owned()),
        "openai-responses" => {
            (r#"{"type":"reasoning","id":"rs_1","summary":[]}"#, format!("call_1|fc_{}", "a".repeat(50)))
        }
        _ => ("c2lnbmVk", "toolu_1".to_owned()),
    };
    let mut first = call(&id);
    first["arguments"] = json!({ "b": 1.0, "2": [0.5], "1": "é" });
    first["thoughtSignature"] = "c2ln".into();
    let log = Log::new().user("").with(json!({ "content": [text("look"), image(0), image(1)] }));
    let log =
        log.reply(&[thinking(signature), text("one"), text(" "), first, call("two"), call("three")]).with(own.clone());
    let log = log.result(&id, "").with(json!({ "content": [image(2)] })).result("two", "");
    log.result("three", "").with(json!({ "content": [text("no"), image(3)], "isError": true })).says("done").with(own)
}

/// The active path of a session with the prompt "why" added, as Pi would store it before it sends a request.
fn with_question(file: &Path) -> Vec<u8> {
    let fork = pisess::edit::fork(&pisess::Session::open(file).unwrap(), None).unwrap().session;
    let question = json!({
        "type": "message",
        "id": "q",
        "parentId": fork.id(fork.active_leaf().unwrap()),
        "message": { "role": "user", "content": [text("why")] },
    });
    [fork.to_bytes(), format!("{question}\n").into()].concat()
}

/// Asks the same question at the end of each session, through pisess and through Pi, and compares the requests.
fn assert_requests_equal_pis(sandbox: &Sandbox, files: &[PathBuf], api: &str, provider: &str, model: &str) {
    let mut our_bodies = Vec::new();
    let mut questions = Vec::new();
    for (number, file) in files.iter().enumerate() {
        let options = format!("{} --provider {provider} --model {model} --prompt why", file.display());
        our_bodies.extend(bodies(sandbox, api, &options));
        let asked = sandbox.write(&format!("asked/{number}.jsonl"), with_question(file));
        questions.push(json!(["request", asked, api, provider, model]));
    }
    let their_bodies = pi::ask(questions.into());

    let mut compared = 0;
    for (mut ours, mut theirs) in our_bodies.into_iter().zip(their_bodies) {
        assert_eq!(strict::judge(api, &ours), Ok(()));
        // Where Pi's own request would be refused, ours differs on purpose.
        if !theirs["failure"].is_null() || strict::judge(api, &theirs).is_err() {
            continue;
        }
        normalise(&mut ours);
        normalise(&mut theirs);
        for key in ["messages", "input", "contents", "system"] {
            assert_eq!(ours[key], theirs[key], "{api} {provider}/{model}");
        }
        compared += 1;
    }
    assert!(compared >= 8, "{api} {model}: only {compared}");
}

#[test]
#[ignore = "needs Pi"]
fn the_history_equals_pis_on_each_protocol() {
    let sandbox = Sandbox::new();
    let grown = grown_by_pi(&sandbox, 25);
    for (api, provider) in APIS.into_iter().zip(["anthropic", "openai", "openai", "google"]) {
        let made = APIS.map(|from| sandbox.write(&format!("{from}.jsonl"), session_on(from, provider, "own").text()));
        let files = [&grown[..], &made].concat();
        for (provider, model) in [("custom", "new"), (provider, "own"), (provider, "claude-a")] {
            assert_requests_equal_pis(&sandbox, &files, api, provider, model);
        }
    }
}

#[test]
fn every_step_has_its_own_context_and_passes_a_strict_judge() {
    let sandbox = Sandbox::new();
    for seed in 0..12 {
        sandbox.write("s.jsonl", grow(&mut Rng::with_seed(seed), 6, Branches::Allowed).text());
        let session = sandbox.open("s.jsonl");
        let api = APIS[seed as usize % 4];
        let path = session.path_to(session.active_leaf().unwrap());
        let replies = path
            .iter()
            .filter(|&&row| session.kind(row) == pisess::Kind::Assistant && session.view(row).failure.is_none());
        let expected: Vec<_> =
            replies.map(|&reply| crate::support::marks_at(&session, session.parent(reply))).collect();
        let sent = bodies(&sandbox, api, "s.jsonl --model new --thinking high");
        for body in &sent {
            assert_eq!(strict::judge(api, body), Ok(()), "seed {seed}");
        }
        assert_eq!(sent.iter().map(|body| marks_in(&body.to_string())).collect::<Vec<_>>(), expected, "seed {seed}");
    }
}

#[test]
fn a_history_that_would_be_rejected_is_mended_in_memory() {
    let sandbox = Sandbox::new();
    for rule in RULES.iter().filter(|rule| rule.severity == Severity::Error && rule.name() != "no_entries") {
        sandbox.write("s.jsonl", std::fs::read(fixture_of(rule)).unwrap());
        for api in APIS {
            assert_eq!(
                strict::judge(api, &bodies(&sandbox, api, "s.jsonl --model new --prompt why")[0]),
                Ok(()),
                "{} on {api}",
                rule.code
            );
        }
    }
    let long = "x".repeat(70);
    let longer = "x".repeat(71);
    let log = Log::new()
        .user("go")
        .says("first")
        .reply(&[call(&long), call(&longer)])
        .result(&long, "")
        .with(json!({ "isError": true }));
    sandbox.write("s.jsonl", log.result(&longer, "ok").text());
    for api in APIS {
        assert_eq!(
            strict::judge(api, &bodies(&sandbox, api, "s.jsonl --model gemini-3-pro --prompt why")[0]),
            Ok(()),
            "{api}"
        );
    }
}

#[test]
fn the_prompt_and_tools_are_the_sessions_own_or_are_inferred() {
    let sandbox = Sandbox::new();
    let tool = |name: &str| json!({ "name": name, "description": "Does it.", "parameters": { "type": "object", "properties": { "a": { "const": "x" } } } });
    let log = Log::new().message(json!({ "role": "system", "content": "Base.", "sections": { "a": "One.", "b": "Two." }, "toolsAdded": [tool("old"), tool("kept")] }));
    let log = log.user("hi").says("hello").message(json!({ "role": "system", "content": "", "sections": { "a": "New.", "b": null }, "toolsRemoved": [{ "name": "old" }] }));
    sandbox.write("s.jsonl", log.user("again").says("hello").text());
    let sent = bodies(&sandbox, GOOGLE, "s.jsonl --model new");
    assert_eq!(
        sent.iter().map(|body| &body["systemInstruction"]["parts"][0]["text"]).collect::<Vec<_>>(),
        ["Base.\n\nOne.\n\nTwo.", "Base.\n\nNew."]
    );
    let schema = json!({ "type": "object", "properties": { "a": { "enum": ["x"] } } });
    assert_eq!(
        sent[1]["tools"][0]["functionDeclarations"],
        json!([{ "name": "kept", "description": "Does it.", "parametersJsonSchema": schema }])
    );

    let mut timed = call("b");
    timed["arguments"] = json!({ "command": "ls", "timeout": 5, "env": ["A"] });
    sandbox.write("old.jsonl", Log::new().user("hi").reply(&[call("a"), timed]).version_1().text());
    sandbox.run("replay old.jsonl --dry-run").ends(0, "no system prompt is sent");
    sandbox.write("prompt.md", "\u{FEFF}Be brief.\r\n");
    let body = bodies(&sandbox, COMPLETIONS, "old.jsonl --model new --system-file prompt.md").remove(0);
    let properties = json!({ "command": { "type": "string" }, "timeout": { "type": "number" }, "env": { "type": "array", "items": { "type": "string" } } });
    assert_eq!(
        body["tools"][0]["function"]["parameters"],
        json!({ "type": "object", "properties": properties, "required": ["command"] })
    );
    assert_eq!(body["messages"][0], json!({ "role": "system", "content": "Be brief.\n" }));
}

#[test]
fn a_model_found_nowhere_takes_images_and_reasons_only_when_asked() {
    let sandbox = Sandbox::new();
    sandbox.write("s.jsonl", Log::new().user("").with(json!({ "content": [image(0)] })).says("a dot").text());
    let places = [
        "/thinking/budget_tokens",
        "/reasoning_effort",
        "/reasoning/effort",
        "/generationConfig/thinkingConfig/includeThoughts",
    ];
    for ((api, place), expected) in
        APIS.into_iter().zip(places).zip([json!(16_384), json!("high"), json!("high"), json!(true)])
    {
        let plain = bodies(&sandbox, api, "s.jsonl --model new").remove(0);
        assert!(
            plain.to_string().contains("iVBOR")
                && !plain.to_string().contains("think")
                && !plain.to_string().contains("reason")
        );
        assert_eq!(bodies(&sandbox, api, "s.jsonl --model new:high")[0].pointer(place), Some(&expected));
    }
}

#[test]
fn a_step_marks_what_the_step_before_it_has_cached() {
    let sandbox = Sandbox::new();
    sandbox.write("s.jsonl", (0..6).fold(Log::new(), |log, turn| log.user(&format!("p{turn}")).says("ok")).text());
    let last = bodies(&sandbox, ANTHROPIC, "s.jsonl --model new --jobs 3").pop().unwrap();
    let marked = items(&last["messages"])
        .iter()
        .map(|message| &message["content"][0])
        .filter(|block| block["cache_control"].is_object());
    assert_eq!(marked.map(|block| &block["text"]).collect::<Vec<_>>(), ["p2", "p5"]);
}
