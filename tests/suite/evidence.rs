//! Verdicts on what is sent rest on what the server accepted and refused.

use pisess::Session;
use pisess::check::Severity::{Error, Note, Warning};
use pisess::check::{self, Choices, Options};
use serde_json::{Value, json};

use crate::support::grow::{Log, call, image, sized_image, text, thinking};
use crate::support::{Sandbox, findings, marks, repaired, session};

const GATEWAY: (&str, &str) = ("gateway", "openai-completions");
const RESPONSES: (&str, &str) = ("openai", "openai-responses");

fn shows(log: Log, picture: Value) -> Log {
    log.user("").with(json!({ "content": [picture] }))
}

/// One prompt with each picture; all but the last are answered.
fn album(pictures: impl IntoIterator<Item = Value>) -> Log {
    let mut log = Log::new();
    for picture in pictures {
        log = shows(log.says("seen"), picture);
    }
    log
}

fn messages(session: &Session) -> Vec<Value> {
    session.context(session.active_leaf()).messages
}

/// For each prompt, whether it still has its image.
fn kept_images(session: &Session) -> Vec<bool> {
    let prompts = messages(session).into_iter().filter(|message| message["role"] == "user");
    prompts.map(|prompt| prompt["content"][0]["type"] == "image").collect()
}

/// Requires one error that quotes the refusal, and nothing at all once it is repaired.
#[track_caller]
fn cured(log: &Log, rule: &'static str) -> Session {
    assert_eq!(findings(log.text()), [(rule, Error)]);
    let report = check::validate(&session(log.text()), &Options::default()).unwrap();
    assert!(report.findings[0].message.contains("was refused with"), "{}", report.findings[0].message);
    let after = repaired(log.text());
    assert_eq!(findings(after.to_bytes()), []);
    after
}

#[test]
fn a_size_or_a_count_that_was_accepted_is_no_error() {
    let crowd = |side| album((0..21).map(|_| sized_image(side, 0)));
    for (log, rule) in [
        (album([sized_image(8001, 0)]), "image_too_large"),
        (crowd(3001), "image_too_large"),
        (album((0..101).map(image)), "request_too_large"),
    ] {
        assert_eq!(findings(log.text()), [(rule, Error)]);
        assert_eq!(findings(log.clone().on(("gateway", "anthropic-messages")).text()), [(rule, Warning)]);
        assert_eq!(findings(log.clone().on(GATEWAY).text()), []);
        let last_picture = log.lines.last().unwrap()["message"]["content"][0].clone();
        // Once the table has been shown wrong, it says nothing about the next image either.
        assert_eq!(findings(shows(log.clone().says("seen"), last_picture).text()), []);
        let other_model = log.says("seen").with(json!({ "model": "claude-opus-5" }));
        let back = json!({ "type": "model_change", "provider": "anthropic", "modelId": "claude-sonnet-4-5" });
        assert_eq!(findings(other_model.entry(back).text()), [(rule, Error)]);
    }
    assert_eq!(findings(crowd(3000).text()), []);
    assert_eq!(findings(album([image(6_000_000)]).text()), []);
    assert_eq!(kept_images(&repaired(crowd(3001).text())), [&[false][..], &[true; 20]].concat());
}

#[test]
fn a_makers_rule_binds_only_its_own_server_and_a_broken_structure_binds_all() {
    let calls = |call: Value, id: &str| Log::new().user("q").reply(&[call]).result(id, "out");
    let mut odd_name = call("c");
    odd_name["name"] = "ls -la".into();
    let mut mistyped = image(0);
    mistyped["mimeType"] = "image/jpeg".into();
    for (log, rule) in [(calls(odd_name, "c"), "bad_tool_name"), (album([mistyped]), "bad_image")] {
        assert_eq!(findings(log.clone().says("fine").text()), [(rule, Error)]);
        assert_eq!(findings(log.clone().says("fine").on(GATEWAY).text()), []);
        let unproven = check::validate(&session(log.on(GATEWAY).text()), &Options::default()).unwrap().findings;
        assert!(unproven[0].severity == Warning && unproven[0].message.ends_with("which some servers reject"));
    }
    let not_base64 = json!({ "type": "image", "data": "%%", "mimeType": "image/png" });
    for (log, rule) in [(calls(call(""), ""), "bad_call_id"), (album([not_base64]), "bad_image")] {
        assert_eq!(findings(log.says("fine").on(GATEWAY).text()), [(rule, Error)]);
    }
    let copilot = format!("call_1|{}", "x".repeat(400));
    assert_eq!(findings(calls(call(&copilot), &copilot).on(RESPONSES).text()), []);
}

#[test]
fn the_limit_that_a_refusal_states_is_met_by_the_oldest_images() {
    let four =
        || album([sized_image(500, 3000), sized_image(900, 3000), sized_image(500, 3000), sized_image(900, 9000)]);
    for (error, rule, kept) in [
        ("400 At most 2 images may be provided", "request_too_large", [false, false, true, true]),
        ("400 too many images", "request_too_large", [false, true, true, true]),
        ("400 this model does not support image input", "request_too_large", [false; 4]),
        ("413 request body exceeds 20 KB", "request_too_large", [false, false, true, true]),
        ("413 status code (no body)", "request_too_large", [false, false, false, true]),
        ("400 image exceeds the maximum of 10 KB", "image_too_large", [true, true, true, false]),
        ("400 image width must be at most 800 pixels", "image_too_large", [true, true, true, false]),
        ("400 could not decode the image", "refused_image", [true, true, true, false]),
    ] {
        assert_eq!(kept_images(&cured(&four().refused(error).on(GATEWAY), rule)), kept, "{error}");
    }
    let wide = album([image(0), sized_image(200_000, 0)]).refused("400 image has more than 150000 pixels").on(GATEWAY);
    assert_eq!(kept_images(&cured(&wide, "image_too_large")), [true, false]);
    let pair = four().says("seen").user("").with(json!({ "content": [image(0), image(1)] }));
    let after = cured(&pair.refused("400 At most 1 image per message").on(GATEWAY), "request_too_large");
    assert_eq!(kept_images(&after), [true, true, true, true, false]);
    assert_eq!(messages(&after)[9]["content"][1], image(1));
    // The history is within this limit, so nothing in it is the cause.
    assert_eq!(findings(four().refused("400 At most 9 images").text()), [("refused_request", Warning)]);
}

#[test]
fn the_ids_and_names_that_a_refusal_asks_for_are_given() {
    let turn = |log: Log, id: &str, name: &str| {
        log.reply(&[json!({ "type": "toolCall", "id": id, "name": name, "arguments": {} })]).result(id, "[r]")
    };
    let two = |ids: [&str; 2], name: &str| {
        turn(turn(Log::new().user("q"), ids[0], "bash"), ids[1], name).says("ok").user("q")
    };
    let long = "c".repeat(30);
    for (log, error, key, wanted) in [
        (two(["abcdefghi", "abcdefghi"], "bash"), "400 duplicate tool_call id", "id", "c[0-9a-f]{8}"),
        (two(["read:1", "read:1"], "bash"), "400 duplicate tool_call id", "id", "call_[0-9a-f]{8}"),
        (two(["toolu_1", "x"], "bash"), "400 tool_use ids must start with 'toolu_'", "id", "toolu_[0-9a-f]{8}"),
        (two(["a", "b"], "1password"), "400 a function name must start with a letter", "name", "password"),
        (two(["abcdefghi", &long], "bash"), "400 tool_calls[0].id is too long: max 20, got 30", "id", "call_.{8}"),
        (
            two(["abcdefghi", "a_b"], "bash"),
            "400 Tool call id must be a-z, A-Z, 0-9, with a length of 9",
            "id",
            "c.{8}",
        ),
        (two(["a", "b"], "fs.read"), "400 toolUse.name must match [a-zA-Z0-9_-]+", "name", "fs_read"),
        (two(["a", "b"], &long), "400 function name is longer than 16 characters", "name", "c{16}"),
    ] {
        let log = log.refused(error).on(GATEWAY);
        let after = messages(&cured(&log, if key == "id" { "bad_call_id" } else { "bad_tool_name" }));
        let value = after[3]["content"][0][key].as_str().unwrap();
        assert!(regex::Regex::new(&format!("^{wanted}$")).unwrap().is_match(value), "{error}: {value}");
        assert_eq!((&after[1], &after[4]["toolCallId"]), (&log.lines[2]["message"], &after[3]["content"][0]["id"]));
    }
}

fn stateful() -> Log {
    let item = |id: &str| thinking(&json!({ "type": "reasoning", "id": id, "encrypted_content": "STATE" }).to_string());
    let signed = json!({ "type": "text", "text": "[3]", "textSignature": "{\"v\":1,\"id\":\"msg_STATE\"}" });
    let log = Log::new().user("[1]").reply(&[item("rs_first"), call("c|fc_STATE1"), call("c|fc_STATE2")]);
    log.result("c|fc_STATE1", "[2]").result("c|fc_STATE2", "[2b]").reply(&[item("rs_second"), signed])
}

#[test]
fn stale_state_goes_from_the_active_branch_and_its_text_stays() {
    for error in ["401 item ID does not belong to this connection", "400 we cannot do anything with rs_second"] {
        let log = stateful().user("[other]").at("e5").user("[4]").refused(error).on(RESPONSES);
        let after = cured(&log, "stale_signature");
        let sent = json!(messages(&after)).to_string();
        assert_eq!((marks(&after).as_str(), sent.matches("Let me see.").count()), ("1 2 2b 3 4", 2));
        let blocks =
            json!(messages(&after).iter().map(|message| &message["toolCallId"]).collect::<Vec<_>>()).to_string();
        assert!(!sent.contains("Signature") && !blocks.contains("STATE"), "{sent}");
        // The other branch keeps what it can: only the reply whose call ids changed is without its reasoning.
        let other = json!(after.context(after.resolve("e6").ok()).messages).to_string();
        assert!(other.contains("rs_second") && !other.contains("rs_first"));
        assert_eq!(crate::support::errors_at(&after, Some("e6".into())), [""; 0]);
    }
}

#[test]
fn a_signature_that_only_names_a_field_is_not_state() {
    let opaque = thinking(r#"{"field":"reasoning_text","reasoning_opaque":"STATE"}"#);
    let redacted = json!({ "type": "thinking", "thinking": "[Reasoning redacted]", "redacted": true, "thinkingSignature": "c2ln" });
    let log = Log::new().user("q").reply(&[thinking("reasoning_content"), opaque, redacted, text("a")]).on(GATEWAY);
    let choices = Choices { portable: true, ..Choices::default() };
    let after = check::plan_repair_with(&session(log.text()), &Options::default(), &choices).unwrap().repaired.unwrap();
    assert_eq!(
        messages(&after)[1]["content"],
        json!([thinking("reasoning_content"), thinking("reasoning_text"), text("a")])
    );
    assert!(check::plan_repair_with(&after, &Options::default(), &choices).unwrap().repaired.is_none());
}

#[test]
fn a_key_a_quota_or_an_outage_never_changes_the_file() {
    for error in ["401 invalid signature", "429 too many images per minute", "500 error in the thinking block service"]
    {
        let log = shows(stateful(), image(0)).refused(error).on(RESPONSES);
        assert_eq!(findings(log.text()), [("failed_replies", Note)], "{error}");
        let after_a_refusal = stateful().user("q").refused("400 Invalid signature").refused(error).on(RESPONSES);
        assert_eq!(findings(after_a_refusal.text()), [("refused_request", Warning)], "{error}");
    }
}

#[test]
fn a_refusal_counts_until_the_model_answers_or_another_is_chosen() {
    let broke_off = Log::new().user("q").says("half an").with(json!({ "stopReason": "error" }));
    assert_eq!(findings(broke_off.text()), []);
    let refused = || Log::new().user("q").refused("400 no");
    let model = |id: &str| json!({ "type": "model_change", "provider": "anthropic", "modelId": id });
    let edited_out = json!({ "type": "context_edit", "targetId": "e2", "replacement": null });
    let aborted = |log: Log| log.reply(&[]).with(json!({ "stopReason": "aborted" }));
    for log in [
        refused().entry(edited_out),
        aborted(refused().user("q")),
        refused().entry(model("a")).entry(model("claude-sonnet-4-5")),
    ] {
        assert_eq!(findings(log.text()), [("refused_request", Warning)]);
    }
    for log in [refused().says("fine"), refused().entry(model("other")), refused().compaction("summary", "e1")] {
        assert_eq!(findings(log.text()), []);
    }
    // A cure for something else leaves an overflow as it is.
    let both = Log::new().user("q").result("nobody", "x").refused("400 prompt is too long");
    assert_eq!(findings(repaired(both.text()).to_bytes()), [("context_overflow", Warning)]);
}

#[test]
fn an_unknown_refusal_is_quoted_whole_and_each_command_that_it_prints_settles_it() {
    let error = format!("400 {}the end", "something new ".repeat(100));
    let log = stateful().user(&"[4] ".repeat(50)).refused(&error).on(RESPONSES);
    let sandbox = Sandbox::new();
    sandbox.write("s.jsonl", log.text());
    sandbox.run("validate s.jsonl").ends(0, &error).ends(0, "or: pisess repair --omit e6 s.jsonl");
    sandbox.run("validate s.jsonl --format github").ends(0, "or `pisess repair --leaf e5 s.jsonl`");
    sandbox.run("repair s.jsonl").ends(0, "To try: pisess repair --portable s.jsonl");
    let commands = sandbox.run("validate s.jsonl --format json").json()["files"][0]["findings"][0]["commands"].take();
    assert_eq!(commands.as_array().unwrap().len(), 3);
    for command in commands.as_array().unwrap() {
        sandbox.write("s.jsonl", log.text());
        sandbox.run(command.as_str().unwrap().strip_prefix("pisess ").unwrap()).ends(0, "will resume");
        sandbox.run("validate s.jsonl --strict").ends(0, "no problems");
    }
}

#[test]
fn an_omitted_entry_leaves_a_note_and_its_calls_on_this_branch_only() {
    let shell = json!({ "role": "bashExecution", "command": "ls", "output": "x" });
    let shared = || Log::new().user("[1]").reply(&[text("[2]"), call("c")]).result("c", "[3]").message(shell.clone());
    for (reference, expected) in [(":2", "2 3 4"), (":3", "1 3 4"), (":4", "1 2 4"), (":5", "1 2 3 4")] {
        for log in [shared().says("[other]").at("e4").says("[4]"), shared().says("[4]").version_1()] {
            let sandbox = Sandbox::new();
            sandbox.write("s.jsonl", log.text());
            sandbox.run(&format!("repair s.jsonl --omit {reference}")).ends(0, "Send a note in place of");
            let after = sandbox.open("s.jsonl");
            let sent = json!(messages(&after)).to_string();
            assert_eq!((marks(&after).as_str(), sent.matches("[pisess: ").count()), (expected, 1));
            assert_eq!(sent.contains("bashExecution"), reference != ":5");
            assert_eq!(findings(after.to_bytes()), []);
            if let Ok(other) = after.resolve("e5") {
                assert_eq!(after.context(Some(other)), session(log.text()).context(Some(other)));
            }
        }
    }
    let sandbox = Sandbox::new();
    sandbox.write("s.jsonl", shared().says("[other]").at("e4").says("[4]").text());
    sandbox.run("repair s.jsonl --omit e5").ends(2, "not a message that the model receives");
    sandbox.run("repair s.jsonl --omit e3").ends(0, "");
    sandbox.run("repair s.jsonl --omit e3").ends(0, "Nothing to repair");
}

#[test]
fn a_sign_of_openclaw_turns_findings_into_warnings_that_convert_cures() {
    let faulty = || Log::new().user("q").says("a").with(json!({ "usage": null })).result("nobody", "x");
    let mut version_4 = faulty();
    version_4.lines[0]["version"] = 4.into();
    for log in [
        faulty().says("sent").with(json!({ "provider": "openclaw", "model": "delivery-mirror" })),
        faulty().entry(json!({ "type": "custom", "customType": "model-snapshot" })),
        version_4,
    ] {
        assert_eq!(findings(log.text()), [("missing_usage", Warning), ("orphan_result", Warning)]);
        let sandbox = Sandbox::new();
        sandbox.write("s.jsonl", log.text());
        sandbox.run("validate s.jsonl").ends(0, "next: pisess convert s.jsonl -o NEW.jsonl");
        sandbox.run("repair s.jsonl").ends(0, "Nothing to repair");
        sandbox.run("repair s.jsonl --portable").ends(2, "pisess convert");
        sandbox.run("convert s.jsonl -o NEW.jsonl").ends(0, "");
        sandbox.run("validate NEW.jsonl --strict").ends(0, "no problems");
    }
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.jsonl",
        format!("{}\n{}", json!({ "type": "title", "v": 1, "title": "t" }), Log::new().user("q").text()),
    );
    sandbox.run("validate s.jsonl").ends(0, "The pi_crash rules were skipped for 1 session");
}

#[test]
fn a_summary_of_nothing_but_pis_own_words_is_empty() {
    let files = "\n\n<read-files>\na.rs\n</read-files>\n\n<modified-files>\nb.rs\n</modified-files>";
    let split = "No prior history.\n\n---\n\n**Turn Context (split turn):**\n\n";
    for (summary, is_empty) in
        [(files.to_owned(), true), (format!("{split}{files}"), true), (format!("## Goal\nShip{files}"), false)]
    {
        let found = findings(Log::new().user("q").compaction(&summary, "e1").text());
        assert_eq!(found == [("empty_summary", Warning)], is_empty, "{summary}");
    }
}
