//! `diff` and `fork`.

use fastrand::Rng;
use pisess::diff::{Change, Diff, Step, word_changes};
use pisess::{edit, json};
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::support::grow::{Branches, Log, call, grow, pick};
use crate::support::{Sandbox, errors, marks, session};

/// The ids from the root to `id`, by following `parentId` in the plain JSON.
fn walk(log: &Log, id: &str) -> Vec<String> {
    let mut path = Vec::new();
    let mut next = Some(id);
    while let Some(id) = next {
        path.push(id.to_owned());
        let entry = log.lines.iter().find(|line| line["id"] == id).unwrap();
        next = entry["parentId"].as_str();
    }
    path.reverse();
    path
}

#[test]
fn base_and_counts_agree_with_a_plain_walk() {
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        let log = grow(random, 10, Branches::Allowed);
        let session = session(log.text());
        let [a, b] = [0, 1].map(|_| format!("e{}", random.usize(1..log.lines.len())));
        let left = walk(&log, &a);
        let right = walk(&log, &b);
        let shared = left.iter().zip(&right).take_while(|(a, b)| a == b).count();
        let diff = Diff::new((&session, session.resolve(&a).ok()), (&session, session.resolve(&b).ok()), false);
        assert_eq!(diff.left.base.map(|base| session.id(base)).as_ref(), left[..shared].last());
        assert_eq!(diff.left.rows.len(), left.len() - shared);
        assert_eq!(diff.right.rows.len(), right.len() - shared);

        let mut covered_left = 0;
        let mut covered_right = 0;
        for step in &diff.steps {
            let (on_left, on_right) = match *step {
                Step::Same(same) => (same, same),
                Step::Left(_) => (1, 0),
                Step::Right(_) => (0, 1),
                Step::Changed(..) => (1, 1),
            };
            covered_left += on_left;
            covered_right += on_right;
        }
        assert_eq!(covered_left, left.len() - shared);
        assert_eq!(covered_right, right.len() - shared);
        assert_eq!(diff.is_equal(), a == b);
    }
}

fn random_text(random: &mut Rng) -> String {
    let mut text = String::new();
    for _ in 0..random.usize(..40) {
        text += pick(random, &["the ", "cart", "\n", "价格", "整", ", ", "😀"]);
    }
    text
}

#[test]
fn word_changes_give_back_both_texts() {
    let random = &mut Rng::with_seed(7);
    for _ in 0..500 {
        let old = random_text(random);
        let new = random_text(random);
        let spans = word_changes(&old, &new);
        let without =
            |side| spans.iter().filter(|span| span.change != side).map(|span| span.text.as_str()).collect::<String>();
        assert_eq!(without(Change::Added), old);
        assert_eq!(without(Change::Removed), new);
    }
}

#[test]
fn a_change_in_chinese_is_as_small_as_it_is() {
    let spans = word_changes("请把价格改成浮点数再运行测试", "请把价格改成整数再运行测试");
    let changed: Vec<_> =
        spans.iter().filter(|span| span.change != Change::Same).map(|span| span.text.as_str()).collect();
    assert_eq!(changed, ["浮点", "整"]);
}

#[test]
fn the_last_two_branches_are_compared_by_default() {
    let mut sandbox = Sandbox::new();
    sandbox.copy("s.jsonl", "branched.jsonl");
    let found = sandbox.run("diff s.jsonl --format json").ends(1, "").json();
    assert_eq!(json!([found["shared"], found["left"]["entries"], found["right"]["entries"]]), json!([8, 7, 11]));
    let right = &found["right"]["summary"];
    assert_eq!(
        json!([right["calls"], right["failedCalls"], right["filesWritten"]]),
        json!([{ "bash": 2, "edit": 2 }, 1, ["src/cart.rs", "src/item.rs"]])
    );
    sandbox
        .run("diff s.jsonl")
        .ends(1, "I will [-round-]{+store+} each price")
        .ends(1, "+ model: anthropic/claude-sonnet-4-6");
    assert!(!sandbox.run("diff s.jsonl quick-fix --stat").ends(1, "bash 2, edit 2").out.contains("I will"));
    sandbox.run("diff s.jsonl --format markdown").ends(1, "```diff\n- Fix it with");
    sandbox.run("diff s.jsonl @ @").ends(0, "the same path");
    sandbox.run("diff s.jsonl nowhere").ends(2, "no entry matches");
    for columns in [80, 200] {
        sandbox.variables = vec![("COLUMNS".into(), columns.to_string())];
        for command in ["diff s.jsonl", "diff s.jsonl -y"] {
            let shown = sandbox.run(command).ends(1, "").out;
            assert!(shown.lines().all(|line| line.width() <= columns), "{command} at {columns}");
        }
    }
    sandbox.write("alone.jsonl", Log::new().user("q").text());
    sandbox.run("diff alone.jsonl").ends(0, "no other leaf");
}

#[test]
fn two_runs_with_no_id_in_common_are_aligned_by_content() {
    let sandbox = Sandbox::new();
    let run = |id: &str, answer: &str| Log::new().user("go").reply(&[call(id)]).result(id, "ok").says(answer).text();
    sandbox.write("a.jsonl", run("a", "it is done"));
    sandbox.write("b.jsonl", run("b", "it is done").replace("\"e", "\"x"));
    sandbox.write("c.jsonl", run("c", "it is not done").replace("\"e", "\"x"));
    assert_eq!(sandbox.run("diff a.jsonl b.jsonl --format json").ends(0, "").json().get("base"), Some(&Value::Null));
    sandbox.run("diff a.jsonl c.jsonl").ends(1, "3 entries the same").ends(1, "it is {+not +}done");
    sandbox.run("diff a.jsonl c.jsonl --left e3 --right x3").ends(0, "They say the same");
}

#[test]
fn contexts_can_be_equal_where_paths_are_not() {
    let sandbox = Sandbox::new();
    let omit = json!({ "type": "context_edit", "targetId": "e3", "replacement": null });
    sandbox.write("s.jsonl", Log::new().user("q").says("a").user("oops").entry(omit).text());
    sandbox.run("diff s.jsonl e2").ends(1, "context edit: omits e3");
    sandbox.run("diff s.jsonl e2 --context").ends(0, "They say the same");
}

#[test]
fn a_fork_has_the_context_and_the_labels_of_its_path() {
    for seed in 0..60 {
        let random = &mut Rng::with_seed(seed);
        let log = if seed % 3 == 0 {
            grow(random, 8, Branches::Never).version_1()
        } else {
            grow(random, 8, Branches::Allowed)
        };
        let source = session(log.text());
        for leaf in source.leaves() {
            let fork = session(edit::fork(&source, Some(&source.id(leaf))).unwrap().session.to_bytes());
            assert_eq!(json!(fork.context(fork.active_leaf())), json!(source.context(Some(leaf))));
            let labels = source.labels().into_iter().filter(|&(row, _)| source.is_on_path(row, leaf));
            assert!(labels.map(|(_, label)| label).eq(fork.labels().into_values()));
            assert!(errors(&fork).is_empty());
            assert_eq!(fork.leaves().len(), 1);
            assert_eq!(fork.header().version, 3);
            assert!(Diff::new((&source, Some(leaf)), (&fork, fork.active_leaf()), false).is_equal());
        }
    }
}

#[test]
fn a_boundary_on_a_label_moves_to_the_entry_after_it() {
    let log = Log::new()
        .user("[1]")
        .entry(json!({ "type": "label", "targetId": "e1", "label": "x" }))
        .says("[2]")
        .compaction("[0]", "e2");
    let fork = edit::fork(&session(log.text()), None).unwrap().session;
    assert_eq!((marks(&fork).as_str(), errors(&fork).len()), ("0 2", 0));
}

#[test]
fn a_fork_names_its_parent_and_overwrites_nothing() {
    let sandbox = Sandbox::new();
    let source = sandbox.copy("s.jsonl", "rules/needs_convert.jsonl");
    sandbox.run("fork s.jsonl -o f.jsonl").ends(0, "pi --session");
    let fork = sandbox.open("f.jsonl");
    assert_eq!((fork.header().parent_session.as_deref(), fork.dialect()), (source.to_str(), "pi"));
    assert_ne!(fork.header().id, sandbox.open("s.jsonl").header().id);
    let messages = fork.context(fork.active_leaf()).messages;
    assert_eq!([&messages[1]["content"][0]["id"], &messages[2]["toolCallId"]].map(json::text), ["call_1", "call_1"]);
    sandbox.run("validate f.jsonl --strict").ends(0, "no problems");
    sandbox.run("fork s.jsonl -o s.jsonl").ends(2, "already exists");
}

#[test]
fn what_a_transcript_leaves_out_still_counts_as_a_difference() {
    let sandbox = Sandbox::new();
    let chat = || Log::new().user("a").says("b");
    let shell = |excluded: bool| {
        chat()
            .message(json!({ "role": "bashExecution", "command": "ls", "output": "", "excludeFromContext": excluded }))
    };
    let custom = |data: u8| chat().entry(json!({ "type": "custom", "customType": "state", "data": data }));
    let calls = |n: serde_json::Value| {
        chat().reply(&[json!({ "type": "toolCall", "id": "c", "name": "t", "arguments": { "n": n } })])
    };
    for (left, right, words) in [
        (shell(false), shell(true), "not sent"),
        (chat().compaction("s", "e1"), chat().compaction("s", "e2"), "keeps"),
        (chat(), chat().with(json!({ "stopReason": "length" })), "token limit"),
        (custom(1), custom(2), "+   2"),
        (calls(json!(1)), calls(json!("1")), "\""),
    ] {
        sandbox.write("left.jsonl", left.text());
        sandbox.write("right.jsonl", right.text());
        sandbox.run("diff left.jsonl right.jsonl").ends(1, words);
    }
}
