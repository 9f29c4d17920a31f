//! History that is hidden by accident is reported, and history that was left on purpose is not.

use pisess::check::Severity::{Error, Warning};
use serde_json::json;

use crate::support::grow::Log;
use crate::support::{Sandbox, findings, marks, repaired};

/// Two windows on one file. Each letter is a turn in that window.
fn windows(turns: &str) -> Log {
    let mut log = Log::new().user("[start]").says("a");
    let mut tips = [log.leaf.clone(), log.leaf.clone()];
    for (turn, window) in turns.chars().enumerate() {
        let tip = &mut tips[usize::from(window == 'y')];
        log.leaf = tip.clone();
        log = log.user(&format!("[{window}{turn}]")).says("a");
        *tip = log.leaf.clone();
    }
    log
}

#[test]
fn two_windows_are_told_from_going_back() {
    for turns in ["xyxy", "xxyxyy", "xyyyx"] {
        assert_eq!(findings(windows(turns).text()), [("two_writers", Warning)], "{turns}");
    }
    for turns in ["xy", "xxxy", "xyx", "xxyxx"] {
        assert_eq!(findings(windows(turns).text()), [], "{turns}");
    }
    let summary = json!({ "type": "branch_summary", "fromId": "e8", "summary": "tried x" });
    assert_eq!(findings(windows("xyx").at("e6").entry(summary).user("q").text()), []);

    // A retry in the window that wrote last changes nothing. A jump into the other branch is made with `/tree`.
    assert_eq!(findings(windows("xyxy").at("e6").user("retry").text()), [("two_writers", Warning)]);
    assert_eq!(findings(windows("xyxy").at("e4").user("chosen").text()), []);
    let mut explored = windows("xyyy");
    for _ in 0..4 {
        explored = explored.at("e2").user("another way").says("a").user("go on").says("a").user("and on").says("a");
    }
    assert_eq!(findings(explored.at("e4").user("back to the first").text()), []);

    let sandbox = Sandbox::new();
    sandbox.write("s.jsonl", windows("xyxy").text());
    sandbox.run("validate s.jsonl").ends(0, "hides 4 messages").ends(0, "○ e8");
    sandbox.run("repair s.jsonl --leaf e8").ends(0, "");
    sandbox.run("validate s.jsonl --strict").ends(0, "no problems");
    assert_eq!(marks(&sandbox.open("s.jsonl")), "start x0 x2");
}

#[test]
fn a_line_out_of_order_is_reported_with_or_without_times() {
    let mut log = windows("xxx");
    let early = log.lines.remove(2);
    log.lines.push(early);
    assert_eq!(findings(log.text()), [("stale_leaf", Warning)]);
    for line in &mut log.lines {
        line["timestamp"] = "2026-01-01T00:00:00.000Z".into();
    }
    assert_eq!(findings(log.text()), [("stale_leaf", Warning)]);
}

#[test]
fn a_merge_is_reported_by_its_times_or_by_its_seam() {
    let merged = |turns: &str| {
        let log = windows(turns);
        let side = |window: &str| {
            let turns = log.lines[3..].chunks(2).filter(|turn| turn[0].to_string().contains(&format!("[{window}")));
            turns.flatten().map(|line| format!("{line}\n")).collect::<String>()
        };
        [Log::new().user("[start]").says("a").text(), side("x"), side("y")]
    };
    assert_eq!(findings(merged("yxx").concat()), [("stale_leaf", Warning)]);
    assert_eq!(findings(merged("xyxy").concat()), [("two_writers", Warning)]);
    let [start, ours, theirs] = merged("xxy");
    let conflict = format!("{start}<<<<<<< HEAD\n{ours}=======\n{theirs}>>>>>>> other\n");
    assert!(findings(conflict).contains(&("two_writers", Warning)));
    assert_eq!(
        findings(format!("{start}{ours}{start}{theirs}")),
        [("repeated_header", Error), ("two_writers", Warning)]
    );
}

#[test]
fn a_lost_parent_is_guessed_from_call_ids_times_and_tips() {
    use crate::support::grow::call;
    let without = |mut log: Log, line: usize| {
        log.lines.remove(line);
        log.text()
    };
    // The line before the lost one is another window's, which has its own child.
    assert_eq!(marks(&repaired(without(windows("xyxyxyx"), 11))), "start x0 x2 x6");

    let batch = Log::new().user("[1]").reply(&[call("a"), call("b")]).at("e1").says("[other]");
    assert_eq!(marks(&repaired(without(batch.at("e2").result("a", "[lost]").result("b", "[2]"), 4))), "1 2");

    // The other window has come to rest, and this one waits for the result that is lost.
    let working = windows("xy").at("e4").user("[x2]").reply(&[call("a")]).at("e6").user("[y3]").says("a");
    let working = working.at("e8").result("a", "lost").says("[done]");
    assert_eq!(marks(&repaired(without(working, 11))), "start x0 x2 done");

    let mut from_the_future = windows("xyx");
    from_the_future.lines[6]["timestamp"] = "2027-01-01T00:00:00.000Z".into();
    assert_eq!(marks(&repaired(without(from_the_future, 7))), "start x0");
}

#[test]
fn other_damage_on_one_chain_leaves_no_choice_to_make() {
    let mut log = windows("xxxx");
    log.lines[4].as_object_mut().unwrap().remove("parentId");
    log.lines.remove(8);
    let sandbox = Sandbox::new();
    sandbox.write("s.jsonl", log.text());
    assert!(!sandbox.run("repair s.jsonl").ends(0, "under e7 (a guess)").out.contains("To choose"));
    assert_eq!(marks(&sandbox.open("s.jsonl")), "start x0 x1 x2 x3");
}

#[test]
fn the_other_candidates_come_with_a_command_that_works_before_and_after_the_repair() {
    let mut log = windows("xyx");
    log.lines.remove(7);
    let command = "repair --parent e7=e4 s.jsonl";
    for repairs_first in [false, true] {
        let sandbox = Sandbox::new();
        sandbox.write("s.jsonl", log.text());
        sandbox.run("validate s.jsonl").ends(1, "under e6 (a guess)").ends(1, "[x0]").ends(1, command);
        if repairs_first {
            sandbox.run("repair s.jsonl").ends(0, command);
            assert_eq!(marks(&sandbox.open("s.jsonl")), "start y1");
        }
        assert!(!sandbox.run(command).ends(0, "Put e7 under e4").out.contains("To choose"));
        assert_eq!(marks(&sandbox.open("s.jsonl")), "start x0");
        sandbox.run("repair s.jsonl --parent e1=e4").ends(2, "its own ancestor");
    }
}
