//! The reading commands, and the contract that every command keeps.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;
use unicode_width::UnicodeWidthStr;

use crate::support::grow::{Log, call};
use crate::support::{Sandbox, finish, session};

const READERS: [&str; 5] = ["validate", "inspect", "tree", "show", "context"];

#[test]
fn a_finding_has_its_line_its_cost_and_the_next_command() {
    let sandbox = Sandbox::new();
    sandbox.copy("my file.jsonl", "crashed.jsonl");
    let validate = |format: &str| sandbox.run(&format!("validate . --format {format}"));
    validate("human").ends(1, "Pi will resume with 9 of 17 messages").ends(1, "pisess repair './my file.jsonl'");
    validate("github")
        .ends(1, "::error file=my file.jsonl,line=10,title=session_corrupt%3A%3Atorn_line::this line is cut short.");
    validate("junit").ends(1, "failures=\"1\"");
    validate("sarif").ends(1, r#"{"uri":"my%20file.jsonl"},"region":{"startLine":10}"#);
    let file = &validate("json").json()["files"][0];
    assert_eq!(
        (&file["dialect"], &file["findings"][0]["line"], &file["findings"][0]["severity"]),
        (&json!("pi"), &json!(10), &json!("error"))
    );
    for reader in &READERS[1..] {
        sandbox.run(&format!("{reader} 'my file.jsonl'")).ends(0, "9 of 17");
    }
}

#[test]
fn strict_and_ignore_move_the_verdict() {
    let sandbox = Sandbox::new();
    sandbox.copy("s.jsonl", "rules/stale_leaf.jsonl");
    sandbox.run("validate s.jsonl").ends(0, "○ e4");
    sandbox.run("validate s.jsonl --strict").ends(1, "1 warning");
    sandbox.run("validate s.jsonl --strict --ignore advice::stale_leaf").ends(0, "no problems");
    sandbox.run("validate s.jsonl --ignore typo").ends(2, "no such rule");
}

#[test]
fn other_jsonl_is_skipped_in_a_folder_and_an_error_when_named() {
    let sandbox = Sandbox::new();
    sandbox.write("data/rows.jsonl", "{\"type\":\"user\",\"id\":\"1\"}\n[2]\n");
    sandbox.run("validate data").ends(2, "no session found");
    sandbox.copy("data/.hidden/s.jsonl", "branched.jsonl");
    sandbox.run("validate data").ends(0, "skipped");
    sandbox.run("validate data/rows.jsonl").ends(2, "not a session");
    sandbox.write("data/binary.jsonl", b"\x7fELF\xff\0\x01");
    sandbox.run("validate data").ends(1, "no_entries");
    sandbox.run("validate").ends(2, "sessions");
}

#[cfg(unix)]
#[test]
fn odd_names_and_links_do_not_stop_a_folder() {
    let sandbox = Sandbox::new();
    sandbox.copy("d/s.jsonl", "branched.jsonl");
    std::os::unix::fs::symlink(".", sandbox.path("d/up")).unwrap();
    std::os::unix::fs::symlink("s.jsonl", sandbox.path("d/again.jsonl")).unwrap();
    sandbox.run("validate d").ends(0, "Checked 1 session");
    std::os::unix::fs::symlink("loop.jsonl", sandbox.path("d/loop.jsonl")).unwrap();
    sandbox.run("validate d").ends(2, "1 file could not be read");
    // macOS does not allow such a name.
    if cfg!(target_os = "linux") {
        let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xe9.jsonl");
        std::fs::copy(crate::support::fixture("crashed.jsonl"), sandbox.path("").join(name)).unwrap();
        assert_eq!(
            finish(sandbox.command(["repair", "--format", "json"]).arg(name)).json()["files"][0]["changed"],
            true
        );
    }
}

#[test]
fn a_session_is_found_by_id_by_project_and_on_standard_input() {
    let sandbox = Sandbox::new();
    let folder = format!("home/.pi/agent/sessions/{}", pisess::store::project_folder_name(&sandbox.path("")));
    let older =
        sandbox.write(&format!("{folder}/z.jsonl"), Log::new().user("older").text().replace("0199-test", "0199-old"));
    std::fs::File::options().write(true).open(&older).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    sandbox.write(&format!("{folder}/a.jsonl"), Log::new().user("newer").text());
    sandbox.run("show").ends(0, "newer");
    sandbox.run("show 0199-o").ends(0, "older");
    sandbox.run("show 0199").ends(2, "matches 2 sessions");
    finish(sandbox.command(["show", "-"]).stdin(std::fs::File::open(older).unwrap())).ends(0, "older");
    sandbox.write("agent.config.toml", "[session]\ndir = \"./logs\"\n");
    sandbox.write("logs/s.jsonl", Log::new().user("configured").text());
    sandbox.run("show").ends(0, "configured");
}

#[test]
fn every_kind_of_reference_resolves() {
    let label = json!({ "type": "label", "targetId": "e2", "label": "v~1" });
    let log = (0..8).fold(Log::new().user("q").says("a").entry(label), |log, _| log.user("more"));
    let session = session(log.text());
    for (reference, id) in
        [("@", "e11"), ("@~2", "e9"), ("e1", "e1"), (":3", "e2"), ("v~1", "e2"), ("v~1~1", "e1"), ("e4~~", "e2")]
    {
        assert_eq!(session.id(session.resolve(reference).unwrap()), id, "{reference}");
    }
    for (reference, complaint) in
        [("e", "matches 11 entries"), ("@~11", "above the root"), (":1", "no entry"), ("", "no entry")]
    {
        assert!(session.resolve(reference).unwrap_err().to_string().contains(complaint), "{reference}");
    }
}

#[test]
fn inspect_counts_leaves_folds_and_cost() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.jsonl",
        Log::new()
            .user("a")
            .says("b")
            .user("c")
            .says("d")
            .compaction("s", "e3")
            .at("e2")
            .user("x")
            .reply(&[call("c")])
            .text(),
    );
    let found = sandbox.run("inspect s.jsonl --format json").json();
    let leaves: Vec<_> = found["leaves"]
        .as_array()
        .unwrap()
        .iter()
        .map(|leaf| json!([leaf["id"], leaf["active"], leaf["lastPrompt"], leaf["cost"]]))
        .collect();
    assert_eq!(leaves, [json!(["e7", true, "x", 0.5 + 9.0 / 1024.0]), json!(["e5", false, "c", 0.5 + 6.0 / 1024.0])]);
    assert_eq!(
        json!([found["folds"][0]["folded"], found["folds"][0]["kept"], found["savePoint"], found["usage"]["input"]]),
        json!([2, 2, "e6", 13])
    );
}

#[test]
fn session_text_stays_text_and_fits_the_terminal() {
    let mut sandbox = Sandbox::new();
    let nasty = format!("\x1b]0;title\x07\u{9b}2J\n::error::x {}", "修复测试，".repeat(60));
    let log = Log::new().user(&nasty).reply(&[call(&nasty)]).result(&nasty, &nasty).at("e1").says(&nasty);
    sandbox.write(
        "s.jsonl",
        log.entry(json!({ "type": "session_info", "name": nasty })).text() + "\x1b[2J" + &"修".repeat(500),
    );
    for columns in [80, 200] {
        sandbox.variables = vec![("COLUMNS".into(), columns.to_string())];
        for reader in READERS {
            let ran = sandbox.run(&format!("{reader} s.jsonl"));
            assert!(!(ran.out.clone() + &ran.err).contains(['\x1b', '\x07', '\u{9b}']), "{reader}");
            assert!(ran.out.lines().all(|line| line.width() <= columns), "{reader} at {columns}:\n{}", ran.out);
            let json = sandbox.run(&format!("{reader} s.jsonl --format json"));
            assert_eq!(json.json()["schema"], 1, "{reader}");
            assert!(!json.out.trim_end().contains(char::is_control), "{reader}");
        }
    }
    assert_eq!(sandbox.run("validate s.jsonl --format github").out.lines().count(), 1);
}

#[test]
fn the_tree_is_indented_only_at_forks_and_collapses_runs() {
    let sandbox = Sandbox::new();
    let log = Log::new().user("go").reply(&[call("c")]).at("e1");
    sandbox.write("s.jsonl", (0..9).fold(log, |log, _| log.says("on")).text());
    let expected =
        "● e1 user: go\n├─○ e2 assistant: [bash: cargo test]\n● e3 assistant: on\n┊ 7 entries\n◆ e11 assistant: on\n";
    assert_eq!(sandbox.run("tree s.jsonl").out, expected);
    assert_eq!(sandbox.run("tree s.jsonl --all").out.lines().count(), 11);
    sandbox.run("tree s.jsonl --format dot").ends(0, "n2 -> n3 [style=dashed, label=\" 7 entries\"]");
    sandbox.run("tree s.jsonl --format mermaid").ends(0, "n0 --> n1");
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdict() {
    let sandbox = Sandbox::new();
    for (command, status) in [("validate", 1), ("show", 0)] {
        let mut child = sandbox
            .command([command, "-"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        drop(child.stdout.take());
        child.stdin.take().unwrap().write_all((Log::new().user("q").text() + "junk\n").as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(status));
        assert!(!String::from_utf8_lossy(&output.stderr).contains("error:"));
    }
}

#[test]
fn files_as_people_save_them_give_the_same_context() {
    let log = Log::new().user("q").says("a").compaction("s", "e2").note("n");
    let context = |text: String| session(text.clone()).context(session(text).active_leaf());
    let sorted = |line: &serde_json::Value| {
        let mut line = line.clone();
        line.sort_all_objects();
        format!("  {line}\t\n")
    };
    let variants = [
        log.text().replace('\n', "\r\n\r\n"),
        format!("\u{FEFF}{}", log.text().trim_end()),
        log.lines.iter().map(sorted).collect(),
        log.text().replace("T00:00:03.000Z", "T01:00:03+01:00").replace("T00:00:04.000Z", " 00:00:04Z"),
    ];
    for variant in variants {
        assert_eq!(context(variant).messages, context(log.text()).messages);
    }
}

#[test]
fn every_command_has_an_example_a_completion_and_a_part_of_the_manual() {
    let sandbox = Sandbox::new();
    let help = sandbox.run("--help").out;
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let names: Vec<&str> = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .collect();
    let manual = sandbox.run("man").out;
    let completions = sandbox.run("completions zsh").out;
    assert!(names.len() >= 19);
    assert!(manual.contains("max\\-cost"));
    for name in names {
        let example = format!("\n  pisess {name}");
        sandbox.run(&format!("{name} --help")).ends(0, &example);
        assert!(manual.contains(&format!(".SH \"PISESS {}\"", name.to_uppercase())), "{name}");
        assert!(completions.contains(&format!("({name})")), "{name}");
    }
}

#[test]
fn an_install_from_git_finds_one_package() {
    let is_searched = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "target")
    };
    let files = walkdir::WalkDir::new(env!("CARGO_MANIFEST_DIR")).into_iter().filter_entry(is_searched).flatten();
    assert_eq!(files.filter(|file| file.file_name() == "Cargo.toml").count(), 1);
}

#[test]
fn a_session_folder_that_does_not_exist_is_named_with_its_source() {
    Sandbox::new().run("validate").ends(2, "sessions (Pi's default) does not exist; name a file");
}

#[test]
fn junit_holds_no_character_that_xml_forbids() {
    let sandbox = Sandbox::new();
    sandbox.write("s\u{FFFE}.jsonl", Log::new().user("hi").text() + "junk \u{FFFF}\u{FFFE}\x01\n");
    let report = sandbox.run("validate . --format junit").ends(1, "junk \u{FFFD}\u{FFFD}␁").out;
    assert!(!report.contains(['\u{FFFE}', '\u{FFFF}', '\x01']));
}

#[test]
fn show_names_only_the_boundary_that_is_in_force() {
    let sandbox = Sandbox::new();
    let start = || Log::new().user("1").says("other").at("e1").says("2").user("3");
    for (log, expected) in [
        (start().compaction("s", "e4"), vec!["folds all before e4"]),
        (start().compaction("s", "e2"), vec!["folds all before it"]),
        (start().compaction("s", "e4").compaction("t", "e3"), vec!["folds all before e3"]),
    ] {
        sandbox.write("s.jsonl", log.text());
        let out = sandbox.run("show s.jsonl").out;
        let named: Vec<&str> = out.match_indices("folds all").map(|(at, _)| &out[at..at + 19]).collect();
        assert_eq!(named, expected, "{out}");
    }
}
