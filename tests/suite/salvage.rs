//! Particular kinds of damage to the bytes and the graph.

use pisess::check::{self, Options};
use serde_json::json;

use crate::support::grow::{Log, call, text};
use crate::support::{errors, marks, repaired, repaired_with, session};

fn chat() -> Log {
    Log::new().user("[1]").says("[2]").user("[3]").says("[4]").user("[5]")
}

fn lines(log: &Log) -> Vec<String> {
    log.text().split_inclusive('\n').map(str::to_owned).collect()
}

#[test]
fn a_tear_at_any_byte_with_the_next_entry_glued_to_it_loses_only_the_torn_entry() {
    let inner = json!({ "type": "message", "id": "x", "parentId": "y", "timestamp": "2026-01-01T00:00:00Z", "message": { "role": "user", "content": "[nested]" } });
    let log = Log::new()
        .user("[1]")
        .reply(&[call("c")])
        .result("c", "a\\b \"é\" {")
        .with(json!({ "details": [inner] }))
        .says("[2]");
    let lines = lines(&log);
    for cut in 1..lines[3].len() - 1 {
        let bytes = [lines[..3].concat().as_bytes(), &lines[3].as_bytes()[..cut], lines[4].as_bytes()].concat();
        assert_eq!(errors(&session(bytes.clone())), ["glued_line"], "cut at {cut}");
        assert_eq!(marks(&repaired(bytes)), "1 2", "cut at {cut}");
    }
}

#[test]
fn one_cause_gives_one_finding_with_its_cost() {
    let mut lines =
        lines(&Log::new().user("[1]").reply(&[call("a"), call("b")]).result("a", "[2]").result("b", "[3]").says("[4]"));
    lines[2].replace_range(100.., "\n");
    let report = check::validate(&session(lines.concat()), &Options::default()).unwrap();
    assert_eq!(
        report.findings.iter().map(|finding| (finding.rule.name(), finding.line)).collect::<Vec<_>>(),
        [("torn_line", 3)]
    );
    assert_eq!(report.resume.unwrap().cost(), "Pi will resume with 3 of 5 messages; after the repair it has 4");
    assert_eq!(marks(&repaired(lines.concat())), "1 2 3 4");
}

#[test]
fn a_stand_in_takes_the_parent_in_the_fragment_and_otherwise_guesses() {
    let mut lines = lines(&Log::new().user("[1]").says("[other]").at("e1").says("[lost]").user("[2]"));
    for (kept, expected, is_guess) in [(60, "1 2", false), (30, "1 other 2", true)] {
        lines[3].replace_range(kept.., "\n");
        let repair = check::plan_repair(&session(lines.concat()), &Options::default()).unwrap();
        assert_eq!(repair.fixes.iter().any(|fix| fix.guess), is_guess);
        assert_eq!(marks(&repair.repaired.unwrap()), expected);
    }
}

#[test]
fn a_file_that_was_pretty_printed_or_saved_as_utf16_comes_back_byte_for_byte() {
    let pretty: String = chat().lines.iter().map(|line| format!("{line:#}\n")).collect();
    assert_eq!(errors(&session(pretty.clone())), ["split_entry"]);
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        ("\u{FEFF}".to_owned() + &chat().text()).encode_utf16().flat_map(order).collect::<Vec<u8>>()
    };
    for bytes in [pretty.into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(repaired(bytes).to_bytes(), chat().text().into_bytes());
    }
}

#[test]
fn an_edited_line_keeps_its_order_its_unknown_fields_and_its_line_ending() {
    let odd = r#"{"z":123456789012345678901234567890,"type":"message","cut":"\ud83d","id":"e1","parentId":null,"message":{"role":"user","content":null,"a":1e400}}"#;
    let file = format!("{}\r\n\r\n{odd}\r\n", Log::new().lines[0]);
    assert_eq!(
        String::from_utf8(repaired(&file).to_bytes()).unwrap(),
        file.replace("\"content\":null", "\"content\":[]")
    );
}

#[test]
fn a_version_1_boundary_goes_on_naming_the_entry_that_pi_resolved() {
    let mut lines = lines(&chat().compaction("[0]", "e3").version_1());
    lines[1].pop();
    assert_eq!(marks(&session(lines.concat())), "0 5");
    assert_eq!(marks(&repaired(lines.concat())), "0 5");
}

#[test]
fn ids_are_chained_under_a_version_3_header_and_the_boundary_follows() {
    let mut log = chat().compaction("[0]", "e3").version_1();
    log.lines[0]["version"] = 3.into();
    assert_eq!(errors(&session(log.text())), ["wrong_version"]);
    assert_eq!(marks(&repaired(log.text())), "0 3 4 5");
}

#[test]
fn a_header_is_rebuilt_from_the_name_and_the_neighbours() {
    let sandbox = crate::support::Sandbox::new();
    sandbox.write("p/other.jsonl", chat().text().replace("/tmp", "/home/you/shop"));
    let name = "p/2026-01-31T09-15-00-250Z_0199-abc.jsonl";
    sandbox.write(name, lines(&chat())[1..].concat());
    sandbox.run(&format!("repair {name}")).ends(0, "(a guess)");
    let header = sandbox.open(name).header().clone();
    assert_eq!(
        (header.id.as_str(), header.cwd.as_str(), header.created),
        ("0199-abc", "/home/you/shop", Some(1_769_850_900_250))
    );
}

#[test]
fn a_torn_tail_never_takes_another_branch_and_can_keep_the_batch() {
    let batch = || Log::new().user("[1]").reply(&[text("[2]"), call("a"), call("b")]).result("a", "[3]");
    let torn = |log: Log| log.text() + "{\"type\":\"mess";
    assert_eq!(marks(&repaired(torn(batch()))), "1");
    let shared = batch().at("e1").says("[other]").at("e3").entry(json!({ "type": "custom", "customType": "x" }));
    assert_eq!(repaired(torn(shared.clone())).to_bytes(), shared.text().into_bytes());

    let kept = session(repaired_with(torn(batch()).as_bytes(), &Options { keep_partial: true, leaf: None }));
    let last = kept.context(kept.active_leaf()).messages.pop().unwrap();
    assert_eq!((marks(&kept).as_str(), &last["toolCallId"], &last["isError"]), ("1 2 3", &json!("b"), &json!(true)));
}

#[test]
fn a_system_message_is_not_the_result_of_a_waiting_call_with_no_id() {
    let nameless = json!({ "type": "toolCall", "name": "read", "arguments": {} });
    let log = Log::new().user("go").reply(&[nameless]).message(json!({ "role": "system", "content": "Be brief." }));
    let options = Options { keep_partial: true, leaf: None };
    let repair = check::plan_repair(&session(log.text() + "{\"ty"), &options).unwrap();
    let fixes: Vec<&str> = repair.fixes.iter().filter_map(|finding| finding.fix.as_deref()).collect();
    assert!(fixes.contains(&"close 1 waiting call with an error result"), "{fixes:?}");
}

#[test]
fn a_second_repair_reconnects_a_pi_that_went_on_from_a_dropped_entry() {
    let lines = lines(&Log::new().user("[1]").reply(&[call("a")]).result("a", "[2]").says("[3]"));
    let first = repaired(lines[..3].concat() + "{\"ty").to_bytes();
    assert_eq!(marks(&repaired([first, lines[3..].concat().into_bytes()].concat())), "1 2 3");
}

#[test]
fn the_leaf_can_be_moved_in_any_version_and_only_once() {
    for (log, reference) in [(chat(), "e2"), (chat().version_1(), ":3")] {
        let options = Options { leaf: Some(reference.into()), ..Options::default() };
        let moved = repaired_with(log.text().as_bytes(), &options);
        assert_eq!((marks(&session(moved.clone())).as_str(), session(moved.clone()).leaves().len()), ("1 2", 2));
        assert!(check::validate(&session(moved.clone()), &Options::default()).unwrap().findings.is_empty());
        assert_eq!(repaired_with(&moved, &options), moved);
    }
}

#[test]
fn what_holds_no_entry_is_never_rewritten() {
    for bytes in ["", "\0\0\0", "{\"type\":\"sess", "\u{FEFF}", "hello\n"] {
        let repair = check::plan_repair(&session(bytes), &Options::default()).unwrap();
        assert!(repair.repaired.is_none() && repair.remaining[0].rule.name() == "no_entries", "{bytes:?}");
    }
}

#[test]
fn a_deep_chain_with_very_many_breaks_is_mended_and_summed_up() {
    let entry = |n: usize| format!("{{\"type\":\"custom\",\"id\":\"i{n}\",\"parentId\":\"i{}\"}}\n", n - 1);
    let file: String = [Log::new().text()].into_iter().chain((1..=50_000).map(|n| entry(2 * n))).collect();
    let report = check::validate(&session(file.clone()), &Options::default()).unwrap();
    assert_eq!((report.findings.len(), report.count(check::Severity::Error)), (1000, 50_000));
    let after = repaired(file);
    assert_eq!(after.path_to(after.active_leaf().unwrap()).len(), 100_000);
}

#[test]
fn a_fix_that_changes_what_the_file_is_taken_for_is_followed_through() {
    let torn = |log: Log| log.text() + "{\"type\":\"mess";
    // The only sign of OpenClaw goes with the half-finished batch, and Pi's rules apply to what is left.
    let log = Log::new().user("[1]").with(json!({ "content": null })).reply(&[call("a")]);
    assert_eq!(repaired(torn(log.with(json!({ "provider": "openclaw" })))).dialect(), "pi");

    // Most entries have no id until the batch goes.
    let mut log = Log::new().user("[1]").reply(&[call("a")]).version_1();
    log.lines[1]["id"] = "e1".into();
    log.lines[1]["parentId"] = json!(null);
    assert_eq!(repaired(torn(log)).header().version, 3);

    let log = Log::new().user("[1]").reply(&[call("a")]).entry(json!({ "type": "message", "message": "text" }));
    let kept = repaired_with(torn(log).as_bytes(), &Options { keep_partial: true, leaf: None });
    assert_eq!(marks(&session(kept)), "1");
}

#[test]
fn a_line_with_one_bad_token_keeps_its_message() {
    let file = chat().says("[6] hi").text();
    let tokens = [
        ("\"output\":7", "\"output\":***"),
        ("\"output\":7", "\"output\":NaN"),
        ("\"output\":7", "\"output\":nil"),
        ("\"}]", "\",},]"),
        ("] hi", "] \"hi\", and \"you\" there"),
    ];
    for (good, bad) in tokens {
        let damaged = file.replace(good, bad);
        assert_eq!(
            (errors(&session(damaged.clone()))[0], marks(&repaired(&damaged)).as_str()),
            ("bad_escape", "1 2 3 4 5 6"),
            "{bad}"
        );
    }
}

#[test]
fn entries_in_another_encoding_are_never_taken_for_junk() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let start = Log::new().text();
    let rest = chat().text().split_off(start.len());
    for parts in [
        [start.clone().into(), utf16(&rest)],
        [utf16(&format!("\u{FEFF}{start}")), rest.clone().into()],
        [utf16(&start), utf16(&rest)],
    ] {
        let repair = check::plan_repair(&session(parts.concat()), &Options::default()).unwrap();
        assert!(repair.repaired.is_none());
        assert!(repair.remaining[0].message.contains("UTF-16"));
    }
}

fn texts(session: &pisess::Session) -> Vec<String> {
    let messages = session.context(session.active_leaf()).messages;
    let blocks = messages.iter().flat_map(|message| pisess::json::items(&message["content"]));
    blocks.filter_map(|block| block["text"].as_str().map(str::to_owned)).collect()
}

/// Overwrites with NULs from the first `from` up to the first `to` after it.
fn zeroed(file: &str, from: &str, to: &str) -> String {
    let start = file.find(from).unwrap();
    let end = start + file[start..].find(to).unwrap();
    format!("{}{}{}", &file[..start], "\0".repeat(end - start), &file[end..])
}

#[test]
fn the_two_sides_of_a_gap_stay_in_one_entry_only_if_they_are_shown_to_belong_there() {
    let long = ".".repeat(200);
    let log = Log::new().user(&format!("do not{long}deploy")).reply(&[call("a")]).result("a", &format!("FAILED{long}"));
    let file = log.reply(&[call("b")]).result("b", &format!("{long}all passed")).says("done").text();

    let inside = repaired(zeroed(&file, "not", "deploy"));
    assert_eq!(
        texts(&inside)[0],
        "do \n[pisess: part of this entry was lost here to damage in the session file.]\ndeploy"
    );

    let across = zeroed(&file, &format!("{long}\"}}],\"isError"), "all passed");
    assert_eq!(errors(&session(across.clone())), ["torn_line"]);
    let across = repaired(across);
    assert_eq!(
        texts(&across)[1..5],
        [
            "FAILED\n[pisess: the rest of this entry was lost to damage in the session file.]",
            "Output from the unknown tool:",
            "[pisess: the start of this entry was lost to damage in the session file.]",
            "all passed"
        ]
    );
    assert!(across.entry(across.resolve("e5").unwrap()).to_string().contains("all passed"));
}

#[test]
fn a_cut_line_and_one_that_lost_its_start_are_not_taken_for_one_entry() {
    let log =
        Log::new().user("q").reply(&[call("a"), call("b")]).result("a", "FAILED here").result("b", "so all passed");
    for log in [log.clone().says("done"), log.says("done").version_1()] {
        let file = log.text();
        let spliced =
            format!("{}\n{}", &file[..file.find(" here").unwrap()], &file[file.find("all passed").unwrap()..]);
        let after = texts(&repaired(spliced));
        assert!(after[1].starts_with("FAILED\n[pisess: the rest") && after.contains(&"all passed".into()), "{after:?}");
    }
}

#[test]
fn what_is_left_of_an_entry_with_no_start_or_of_a_call_stays_as_text() {
    let command = json!({ "type": "toolCall", "id": "a", "name": "bash", "arguments": { "command": "make test" } });
    let file = Log::new().user("please check").reply(&[command]).result("a", "ok").says("done").text();
    let line_two = file.find('\n').unwrap() + 1;
    let headless = format!("{}{}", &file[..line_two], &file[file.find("check").unwrap()..]);
    assert_eq!(
        texts(&repaired(headless))[..2],
        ["[pisess: the start of this entry was lost to damage in the session file.]", "check"]
    );
    let after = texts(&repaired(zeroed(&file, "toolCall", "bash")));
    assert_eq!(after[2..4], ["[pisess: what follows is left of the arguments of a tool call.]", "make test"]);
}

#[test]
fn what_a_repair_leaves_is_still_a_session() {
    let file = Log::new().user("please check").version_1().text();
    let (header, prompt) = file.split_once('\n').unwrap();
    let end_of_prompt = &prompt[prompt.find("check").unwrap()..];
    let only_a_block = format!("{header}\n{{\"type\":\"toolCall\",\0\0{end_of_prompt}");
    assert_eq!(texts(&repaired(only_a_block))[1], "check");
    let unusable = json!({ "type": "custom", "customType": "pisess.unusable", "timestamp": "2026-01-01", "data": {} });
    assert_eq!(errors(&session(format!("{header}\n{unusable}\n"))), [""; 0]);
}

#[test]
fn the_id_after_a_gap_is_kept() {
    let mut log = Log::new().user("q").says("a long answer").user("[next]");
    let fields = log.lines[2].as_object_mut().unwrap();
    for key in ["id", "parentId"] {
        let value = fields.shift_remove(key).unwrap();
        fields.insert(key.into(), value);
    }
    let repair = check::plan_repair(&session(zeroed(&log.text(), " answer", "api")), &Options::default()).unwrap();
    assert_eq!((repair.fixes.len(), repair.resume.after_repair), (1, 3), "{:?}", repair.fixes);
}

#[test]
fn a_torn_entry_comes_back_only_if_the_conversation_went_on_from_it() {
    let torn = |log: Log| log.text().replacen(" work\"}],\"timestamp\":1767225603000}}", "", 1);
    let start = || Log::new().user("[1]").says("[2]").user("[3] an hour's work");
    for log in [start().says("[4]"), start().says("[4]").version_1()] {
        assert_eq!(marks(&repaired(torn(log))), "1 2 3 4");
    }
    for log in [start().at("e2").user("[5]"), start().user("[5]").version_1(), start()] {
        let file = torn(log);
        assert!(!marks(&repaired(&file)).contains('3'));
        let report = check::validate(&session(file), &Options::default()).unwrap();
        assert!(report.findings[0].message.ends_with("holds the prompt “[3] an hour's”"), "{:?}", report.findings);
    }
}

#[test]
fn half_of_a_summary_does_not_fold_the_history() {
    let file = chat().compaction("[0] and more", "e5").says("[6]").text();
    let cut = |from: &str| {
        let start = file.find(from).unwrap();
        format!("{}{}", &file[..start], &file[start + file[start..].find('\n').unwrap()..])
    };
    assert_eq!(marks(&repaired(cut(" more"))), "1 2 3 4 5 0 6");
    assert_eq!(marks(&repaired(cut(",\"tokensBefore"))), "0 5 6");
}

#[test]
fn a_version_1_boundary_is_not_moved_for_damage_that_came_later() {
    let log = chat().compaction("[0]", "e3").version_1();
    let mut pretty = lines(&log);
    pretty[1] = format!("{:#}\n", log.lines[1]);
    for file in [pretty.concat(), log.text().replace("[2]", "[2] \\*"), log.text().replacen("role", "ro\nle", 1)] {
        assert_eq!(marks(&repaired(file)), "0 3 4 5");
    }
}

#[test]
fn a_compaction_that_comes_back_keeps_the_last_prompt_and_the_count_is_announced() {
    let mut lines = lines(&chat().says("[6]").compaction("[0]", "e99").user("[7]").version_1());
    assert_eq!(marks(&repaired(lines.concat() + "junk\n")), "0 7");
    lines[7].pop();
    let report = check::validate(&session(lines.concat()), &Options::default()).unwrap();
    assert_eq!(report.resume.unwrap().cost(), "Pi will resume with 6 messages; after the repair it has 4");
    assert_eq!(marks(&repaired(lines.concat())), "0 5 6 7");
}

#[test]
fn a_file_with_no_header_is_said_to_have_what_it_has() {
    for line in &lines(&chat())[1..3] {
        let report = check::validate(&session(line.clone()), &Options::default()).unwrap();
        assert_eq!(report.resume.unwrap().cost(), "Pi will refuse this file of 1 message");
    }
}
