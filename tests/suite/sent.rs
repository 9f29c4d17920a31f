//! The `provider_reject` rules where branches, APIs and edits meet.

use pisess::Session;
use pisess::check::{self, Options, Severity};
use serde_json::{Value, json};

use crate::support::grow::{Log, call, image, text, thinking};
use crate::support::{errors, errors_at, marks, marks_at, repaired, session};

fn findings(log: &Log) -> Vec<(&'static str, Severity)> {
    crate::support::findings(log.text())
}

fn context_at(session: &Session, id: &str) -> Vec<Value> {
    session.context(Some(session.resolve(id).unwrap())).messages
}

#[test]
fn another_apis_rule_is_only_a_warning() {
    let log = Log::new()
        .user("q")
        .reply(&[call("call_0")])
        .result("call_0", "a")
        .reply(&[call("call_0")])
        .result("call_0", "b");
    assert_eq!(findings(&log), [("bad_call_id", Severity::Error)]);
    assert_eq!(findings(&log.on(("local", "openai-completions"))), [("bad_call_id", Severity::Warning)]);
}

#[test]
fn another_models_ids_are_judged_as_pi_adapts_them() {
    let switch = json!({ "type": "model_change", "provider": "anthropic", "modelId": "claude-opus-5" });
    let log = |a: &str, b: &str| {
        Log::new().user("q").reply(&[call(a), call(b)]).result(a, "[1]").result(b, "[2]").entry(switch.clone())
    };
    assert_eq!(findings(&log("call|fc_1", "call|fc_2")), []);
    let colliding = log(&format!("{}1", "x".repeat(64)), &format!("{}2", "x".repeat(64)));
    assert_eq!(findings(&colliding), [("bad_call_id", Severity::Error)]);
    assert_eq!(marks(&repaired(colliding.text())), "1 2");
}

#[test]
fn a_renamed_call_keeps_its_results_on_every_branch() {
    let log = Log::new()
        .user("q")
        .reply(&[call(""), call("")])
        .result("", "[1]")
        .result("", "[2]")
        .at("e3")
        .result("", "[3]");
    let after = repaired(log.text());
    assert_eq!((marks(&after).as_str(), errors_at(&after, Some("e4".into()))), ("1 3", vec![]));
    let messages = context_at(&after, "e4");
    assert_eq!(
        [&messages[2]["toolCallId"], &messages[3]["toolCallId"]],
        [&messages[1]["content"][0]["id"], &messages[1]["content"][1]["id"]]
    );
}

#[test]
fn an_edit_on_one_branch_is_mended_on_that_branch() {
    let shared = Log::new().user("[1]").reply(&[text("[edited]"), call("c")]).result("c", "[2]").says("[other]");
    let log = shared.at("e3").entry(json!({ "type": "context_edit", "targetId": "e2", "replacement": null }));
    let after = repaired(log.text());
    assert_eq!(marks(&after), "1 2");
    assert!(after.to_bytes().starts_with(log.text().as_bytes()));
}

#[test]
fn a_branch_with_too_many_images_loses_its_oldest_and_no_other_branch_does() {
    let with_image = |log: Log| log.user("").with(json!({ "content": [text("see"), image(0)] })).says("ok");
    let log = (0..99).fold(with_image(Log::new()).user("[other]").at("e2"), |log, _| with_image(log));
    let log = log.user("").with(json!({ "content": [text("see"), image(0)] }));
    let before = session(log.text());
    let after = repaired(log.text());
    assert_eq!(errors(&before), ["request_too_large"]);
    assert_eq!(context_at(&after, "e3"), context_at(&before, "e3"));
    let prompts = context_at(&after, "@").into_iter().filter(|message| message["role"] == "user");
    let has_image: Vec<bool> = prompts.map(|prompt| prompt["content"][1]["type"] == "image").collect();
    assert_eq!(has_image, [&[false][..], &[true; 100]].concat());
}

#[test]
fn only_what_is_sent_is_judged() {
    let broken = json!({ "content": [{ "type": "image", "data": "???", "mimeType": "image/png" }] });
    let log = Log::new().user("").with(broken).result("nobody", "x").user("[1]").compaction("[0]", "e3");
    assert_eq!(findings(&log), []);
    assert_eq!(errors_at(&session(log.text()), Some("e3".into())), ["bad_image", "orphan_result"]);
}

#[test]
fn an_interruption_is_moved_unless_a_branch_starts_at_it() {
    let log = || Log::new().user("[1]").reply(&[call("a"), call("b")]).result("a", "[2]").note("[note]");
    assert_eq!(marks(&repaired(log().result("b", "[3]").text())), "1 2 3 note");
    assert_eq!(marks(&repaired(log().result("b", "[3]").version_1().text())), "1 2 3 note");
    let after = repaired(log().says("[other]").at("e4").result("b", "[3]").text());
    assert_eq!(
        (marks(&after), marks_at(&after, after.resolve("e5").ok()).join(" ")),
        ("1 2 note 3".into(), "1 2 note other".into())
    );
}

#[test]
fn a_reasoning_item_goes_with_the_item_ids_that_depend_on_it() {
    let log =
        Log::new().user("q").reply(&[thinking("{\"type\":\"reas"), call("call_1|fc_1")]).result("call_1|fc_1", "[1]");
    let messages = context_at(&repaired(log.on(("openai", "openai-responses")).text()), "@");
    assert_eq!((&messages[1]["content"][0]["id"], &messages[2]["toolCallId"]), (&json!("call_1"), &json!("call_1")));
}

#[test]
fn a_stored_error_is_quoted_and_costs_no_sound_image() {
    let mut mistyped = image(0);
    mistyped["mimeType"] = "image/jpeg".into();
    let failed = json!({ "stopReason": "error", "errorMessage": "400 Could not process image" });
    let log = Log::new().user("").with(json!({ "content": [mistyped] })).reply(&[]).with(failed);
    let report = check::validate(&session(log.text()), &Options::default()).unwrap();
    assert!(report.findings[0].message.contains("Could not process image"));
    assert_eq!(context_at(&repaired(log.text()), "@")[0]["content"][0], image(0));
}
