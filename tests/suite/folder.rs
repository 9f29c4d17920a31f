//! `ls`, `search`, `stats` and `move`.

use fastrand::Rng;
use pisess::json::{items, text as text_of};
use pisess::store::project_folder_name;
use serde_json::{Value, json};

use crate::support::grow::{Branches, Log, call, grow, image, text, thinking, usage};
use crate::support::{Sandbox, pi};

const SESSIONS: &str = "home/.pi/agent/sessions";

fn in_project(mut log: Log, id: &str, cwd: &str) -> Log {
    log.lines[0]["id"] = id.into();
    log.lines[0]["cwd"] = cwd.into();
    log
}

/// One field of each row, as text.
fn column(list: &Value, key: &str) -> Vec<String> {
    let mut column = Vec::new();
    for row in items(list) {
        match row[key].as_str() {
            Some(text) => column.push(text.to_owned()),
            None => column.push(row[key].to_string()),
        }
    }
    column
}

#[test]
fn ls_nests_forks_filters_and_names_what_is_damaged() {
    let sandbox = Sandbox::new();
    let late = Log::new().user("修复 it").says("ok").with(json!({ "timestamp": 1_769_904_000_000_u64 }));
    let parent = sandbox.write(
        "s/--wrong--/a.jsonl",
        in_project(Log::new().user("first").says("a").at("e1").says("b"), "a", "/work/shop").text(),
    );
    sandbox.write(
        "s/b.jsonl",
        in_project(late.entry(json!({ "type": "session_info", "name": "Named" })), "b", "/work/blog").text()
            + "{\"torn",
    );
    let mut fork = in_project(Log::new().user("first"), "c", "/work/shop/api");
    fork.lines[0]["parentSession"] = parent.to_str().into();
    sandbox.write("s/0.jsonl", fork.text());
    let listed = |flags: &str| sandbox.run(&format!("ls s --format json {flags}")).json()["sessions"].clone();
    let all = listed("");
    assert_eq!(
        ["id", "depth", "name", "messages", "branches", "errors"].map(|key| column(&all, key).join(" ")),
        ["b a c", "0 0 1", "Named null null", "2 3 1", "1 2 1", "1 0 0"]
    );
    for (flags, ids) in [
        ("--project /work/shop", "a c"),
        ("--project blog", "b"),
        ("--since 2026-02-01", "b"),
        ("--until 2026-01-01", "a c"),
        ("--sort messages -r -n 2", "c b"),
        ("--since 1d", ""),
    ] {
        assert_eq!(column(&listed(flags), "id").join(" "), ids, "{flags}");
    }
    sandbox.run("ls s").ends(0, "↳ first").ends(0, "Has errors: s/b.jsonl");
}

/// The tokens of each kind and the cost in some logs, added up apart from the product.
fn plain_sums(logs: &[Log]) -> [f64; 5] {
    let mut usages = Vec::new();
    for line in logs.iter().flat_map(|log| &log.lines) {
        usages.push(line.get("usage").unwrap_or(&line["message"]["usage"]));
    }
    let fields = ["/input", "/output", "/cacheRead", "/cacheWrite", "/cost/total"];
    fields.map(|field| usages.iter().filter_map(|usage| usage.pointer(field)?.as_f64()).sum())
}

/// The same five numbers, added up over rows of a report.
fn reported_sums(rows: &[Value]) -> [f64; 5] {
    ["input", "output", "cacheRead", "cacheWrite", "cost"].map(|key| {
        let sum: f64 = rows.iter().map(|row| row[key].as_f64().unwrap()).sum();
        // Every true cost is a multiple of 1/1024, so this undoes any rounding in the report.
        (sum * 1024.0).round() / 1024.0
    })
}

/// However they are grouped, the stats of the folder `s` count what is in `logs` once, and nothing else.
#[track_caller]
fn assert_stats_count(sandbox: &Sandbox, logs: &[Log]) {
    let expected = plain_sums(logs);
    for by in ["day", "model", "project", "tool"] {
        let stats = sandbox.run(&format!("stats s --by {by} --format json")).ends(0, "").json();
        assert_eq!(reported_sums(&[stats["total"].clone()]), expected, "{by}");
        assert_eq!(reported_sums(items(&stats["groups"])), expected, "{by}");
    }
}

/// A random session that also has usage outside its replies. That of seed 0 is in version 1.
fn with_usage_everywhere(seed: u64) -> Log {
    let branches = if seed == 0 { Branches::Never } else { Branches::Allowed };
    let mut log = grow(&mut Rng::with_seed(seed), 6, branches)
        .entry(json!({ "type": "usage", "kind": "cache_warm", "usage": usage(5) }))
        .entry(json!({ "type": "branch_summary", "summary": "s", "usage": usage(6) }))
        .reply(&[call("z")])
        .result("z", "")
        .with(json!({ "usage": usage(7) }));
    if seed == 0 {
        log = log.version_1();
    }
    in_project(log, &format!("id{seed}"), &format!("/p{}", seed % 2))
}

#[test]
fn stats_equal_a_plain_sum_however_much_is_forked() {
    let sandbox = Sandbox::new();
    let mut logs: Vec<Log> = (0..5).map(with_usage_everywhere).collect();
    for (number, log) in logs.iter().enumerate() {
        sandbox.write(&format!("s/{number}.jsonl"), log.text());
    }
    assert_stats_count(&sandbox, &logs);

    // Forks, a copy, and numbers that are written as strings change nothing.
    for line in ["fork s/0.jsonl -o s/f0.jsonl", "fork s/1.jsonl -o s/f1.jsonl", "fork s/f1.jsonl -o s/a.jsonl"] {
        sandbox.run(line).ends(0, "");
    }
    // Pi gives a version 1 session random ids when it opens it.
    sandbox.write("s/f0.jsonl", String::from_utf8(sandbox.read("s/f0.jsonl")).unwrap().replace("\"000000", "\"abcdef"));
    sandbox.write("s/copy.jsonl", sandbox.read("s/2.jsonl"));
    sandbox.write("s/3.jsonl", logs[3].text().replace("\"output\":7", "\"output\":\"7\""));
    assert_stats_count(&sandbox, &logs);

    // Nor do a fork of standard input, a repeated line, and a log of the same session's events.
    let piped = std::fs::File::open(sandbox.path("s/4.jsonl")).unwrap();
    crate::support::finish(sandbox.command(["fork", "-", "-o", "s/piped.jsonl"]).stdin(piped)).ends(0, "");
    sandbox.write("s/4.jsonl", format!("{}{}\n", logs[4].text(), logs[4].lines.last().unwrap()));
    let mut events = logs[3].clone();
    for line in &mut events.lines[1..] {
        *line = json!({ "type": "message_end", "message": line["message"] });
    }
    sandbox.write("s/0-log.jsonl", events.text());
    assert_stats_count(&sandbox, &logs);

    // A reply that only a fork has is counted.
    let mut more = Log::new().says("only in the fork");
    more.lines[1]["id"] = "new".into();
    sandbox.write("s/a.jsonl", [sandbox.read("s/a.jsonl"), format!("{}\n", more.lines[1]).into()].concat());
    logs.push(more);
    assert_stats_count(&sandbox, &logs);
}

#[test]
fn stats_go_by_the_local_day_and_keep_formulas_out_of_a_sheet() {
    let mut sandbox = Sandbox::new();
    sandbox.write(
        "s.jsonl",
        in_project(Log::new().user("hi").says("ok"), "a", "=cmd|' /C calc'!A1,\"x\"").text() + "oops\n",
    );
    sandbox.run("stats s.jsonl").ends(0, "2026-01-01").ends(0, "█").ends(0, "line 4 is damaged");
    let sheet = sandbox.run("stats s.jsonl --by project --format csv").out;
    assert_eq!(sheet.lines().nth(1).unwrap(), "\"'=cmd|' /C calc'!A1,\"\"x\"\"\",1,2,7,30,2,0.8824,0.251953");
    sandbox.variables.push(("TZ".into(), "EST5".into()));
    sandbox.run("stats s.jsonl --until 2025-12-31").ends(0, "2025-12-31");
}

fn hits(sandbox: &Sandbox, words: &[&str]) -> String {
    let ran =
        crate::support::finish(&mut sandbox.command([&["search", "--format", "json"], words, &["s.jsonl"]].concat()));
    assert_eq!(ran.status, i32::from(items(&ran.json()["matches"]).is_empty()));
    column(&ran.json()["matches"], "entry").join(" ")
}

#[test]
fn search_reads_decoded_text_on_every_branch_and_nothing_else() {
    let sandbox = Sandbox::new();
    let log = Log::new()
        .user("cargo first")
        .with(json!({ "content": [text("cargo first"), image(0)] }))
        .reply(&[thinking("c2VjcmV0"), call("a")]);
    let log = log
        .result("a", "Cargo: data:image/png;base64,c2VjcmV0 done")
        .at("e1")
        .says("other cargo")
        .compaction("folded", "e4");
    sandbox.write("s.jsonl", log.text());
    let cases: [(&[&str], &str); 10] = [
        (&["cargo"], "e1 e2 e4"),
        (&["-i", "cargo", "--tool", "bash"], "e2 e3"),
        (&["cargo", "--role", "assistant"], "e2 e4"),
        (&["-E", r"^\w+ (first|test)$"], "e1 e2"),
        (&["-E", r"\w{6}$"], "e5"),
        (&["c.rgo"], ""),
        (&["c2Vj"], ""),
        (&["iVBOR"], ""),
        (&["parentId"], ""),
        (&["done"], "e3"),
    ];
    for (words, found) in cases {
        assert_eq!(hits(&sandbox, words), found, "{words:?}");
    }
    assert_eq!(column(&sandbox.run("search folded s.jsonl --format json").json()["matches"], "line"), ["6"]);
    sandbox.write("s.jsonl", Log::new().user("a").says("old").version_1().text() + "{\"torn");
    assert_eq!(hits(&sandbox, &["old"]), "00000002");
    sandbox.run("search nothing s.jsonl").ends(1, "line 4 is damaged");
    sandbox.run("search -E '(' s.jsonl").ends(2, "unclosed group");
}

/// The inside of a JSON string for this text, with each character in one of its spellings, chosen at random.
fn escape_at_random(text: &str, random: &mut Rng) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        let units: Vec<u16> = character.to_string().encode_utf16().collect();
        match random.u8(..8) {
            0 => escaped.extend(units.iter().map(|unit| format!("\\u{unit:04x}"))),
            1 => escaped.extend(units.iter().map(|unit| format!("\\u{unit:04X}"))),
            2 if character == '/' => escaped += "\\/",
            _ => {
                let quoted = json!(character).to_string();
                escaped += &quoted[1..quoted.len() - 1];
            }
        }
    }
    escaped
}

#[test]
fn search_reads_a_file_that_ends_in_a_line_of_spaces() {
    let sandbox = Sandbox::new();
    sandbox.write("s.jsonl", Log::new().user("two words").text() + "   \n");
    sandbox.run("search ' ' s.jsonl").ends(0, "two words");
}

#[test]
fn search_finds_text_however_it_is_escaped() {
    let sandbox = Sandbox::new();
    let random = &mut Rng::with_seed(1);
    let phrase = "a/b \"Q\"\n\\修😀\t\x1b<é";
    let log = (0..200).fold(Log::new(), |log, _| log.user("PHRASE").says(&"filler ".repeat(4000)));
    let mut file = String::new();
    for line in log.text().lines() {
        file += &line.replace("PHRASE", &escape_at_random(phrase, random));
        file += "\n";
    }
    sandbox.write("s.jsonl", file);
    let all = (0..200).map(|turn| format!("e{}", 2 * turn + 1)).collect::<Vec<_>>().join(" ");
    for words in [&[phrase][..], &["/"], &["😀"], &["-i", "\"q\"\n"], &["-E", r"\w+ .Q.\s"], &["-i", "É"]] {
        assert_eq!(hits(&sandbox, words), all, "{words:?}");
    }
}

/// A project `old` with a session, its side files and a session of a subfolder; and a fork in another project.
///
/// The function gives the place in the sandbox where Pi keeps a named file of a project.
fn renamed_project() -> (Sandbox, impl Fn(&str, &str) -> String) {
    let sandbox = Sandbox::new();
    let root = sandbox.path("");
    let place =
        move |project: &str, name: &str| format!("{SESSIONS}/{}/{name}", project_folder_name(&root.join(project)));
    let write = |project: &str, id: &str, parent: Option<&str>| {
        let mut log = in_project(Log::new().user("hi").says("ok"), id, sandbox.path(project).to_str().unwrap());
        if let Some(parent) = parent {
            log.lines[0]["parentSession"] = sandbox.path(parent).to_str().into();
        }
        sandbox.write(&place(project, &format!("{id}.jsonl")), log.text());
    };
    write("old", "a", None);
    write("old/sub", "b", None);
    write("older", "c", Some(&place("old", "a.jsonl")));
    sandbox.write(&place("old", "a.jsonl.note"), "side");
    sandbox.write(&place("old", "a/artifact.txt"), "side");
    sandbox.write("new/sub/file", "");
    (sandbox, place)
}

fn assert_moved(sandbox: &Sandbox, place: &dyn Fn(&str, &str) -> String) {
    assert_eq!(sandbox.names(SESSIONS).len(), 3);
    for (project, name) in [("new", "a.jsonl"), ("new/sub", "b.jsonl"), ("older", "c.jsonl")] {
        let session = sandbox.open(&place(project, name));
        assert_eq!((Some(&*session.header().cwd), session.entries().count()), (sandbox.path(project).to_str(), 2));
    }
    assert_eq!(
        sandbox.open(&place("older", "c.jsonl")).header().parent_session.as_deref(),
        sandbox.path(&place("new", "a.jsonl")).to_str()
    );
    assert_eq!(
        [sandbox.read(&place("new", "a.jsonl.note")), sandbox.read(&place("new", "a/artifact.txt"))],
        [b"side"; 2]
    );
}

#[test]
fn move_rehomes_sessions_side_files_and_forks() {
    let (sandbox, place) = renamed_project();
    sandbox.write(
        &place("old/old", "d.jsonl"),
        in_project(Log::new(), "d", sandbox.path("old/old").to_str().unwrap()).text(),
    );
    sandbox.run("move old .").ends(2, "two steps");
    std::fs::remove_dir_all(sandbox.path(&place("old/old", ""))).unwrap();
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(".", sandbox.path("link")).unwrap();
        sandbox.run("move link/old link/new -n").ends(0, "Would move 2 sessions");
    }
    sandbox.run("move old/ new --dry-run").ends(0, "Would move 2 sessions, and relink 1 fork");
    assert_eq!(sandbox.names(&place("old", "")), ["a", "a.jsonl", "a.jsonl.note"]);
    sandbox.run("move old/ new").ends(0, "Moved 2 sessions");
    assert_moved(&sandbox, &place);
    sandbox.run("move old new").ends(0, "Nothing to do");
    sandbox.run("move typo elsewhere").ends(2, "no session");
}

#[test]
fn move_overwrites_nothing_and_finishes_when_it_is_run_again() {
    for name in ["a.jsonl", "a.jsonl.note"] {
        let (sandbox, place) = renamed_project();
        let obstacle = sandbox.write(&place("new", name), "mine");
        sandbox.run("move old new").ends(1, "never overwritten");
        assert_eq!(sandbox.read(&place("new", name)), b"mine".to_vec());
        assert_eq!(sandbox.open(&place("old", "a.jsonl")).entries().count(), 2);
        assert_eq!(sandbox.names(&place("old", "")).len(), 3);
        std::fs::remove_file(&obstacle).unwrap();
        if name != "a.jsonl" && cfg!(unix) {
            // As if an earlier run had rewritten the header, and been killed between linking this file and unlinking
            // it.
            let [old, new] = ["old", "new"].map(|project| json!(sandbox.path(project)).to_string());
            sandbox.write(
                &place("old", "a.jsonl"),
                String::from_utf8(sandbox.read(&place("old", "a.jsonl"))).unwrap().replace(&old, &new),
            );
            std::fs::hard_link(sandbox.path(&place("old", name)), &obstacle).unwrap();
        }
        sandbox.run("move old new").ends(0, "Moved 1 session");
        assert_moved(&sandbox, &place);
    }
}

#[test]
#[ignore = "needs Pi"]
fn pi_lists_and_resumes_a_moved_session_as_ls_lists_it() {
    let (sandbox, _) = renamed_project();
    sandbox.run("move old new").ends(0, "");
    let seen =
        pi::ask_with(pi::node().env("HOME", sandbox.path("home")), json!([["project", sandbox.path("new")]])).remove(0);
    let ours = sandbox.run("ls --project new --sort project -n 1 --format json").json()["sessions"].clone();
    assert_eq!(seen["resumed"], "a");
    for (pis, own) in [
        ("id", "id"),
        ("cwd", "cwd"),
        ("messageCount", "messages"),
        ("firstMessage", "firstPrompt"),
        ("modified", "lastActivity"),
    ] {
        assert_eq!(column(&seen["listed"], pis), column(&ours, own));
    }
    assert_eq!(text_of(&ours[0]["id"]), "a");
}

#[cfg(unix)]
#[test]
fn a_folder_needs_only_a_few_open_files() {
    let sandbox = Sandbox::new();
    for number in 0..400 {
        sandbox.write(&format!("s/{number}.jsonl"), Log::new().user("hi").says("ok").text());
    }
    for words in ["ls", "stats", "search hi", "validate", "slim"] {
        let script = format!("ulimit -n 32 && RAYON_NUM_THREADS=4 {} {words} s", env!("CARGO_BIN_EXE_pisess"));
        crate::support::finish(std::process::Command::new("sh").args(["-c", &script]).current_dir(sandbox.path("")))
            .ends(0, "");
    }
}

#[test]
fn a_long_name_is_one_group_wherever_it_falls_in_its_line() {
    let model = "model-".repeat(30);
    let tool = "tool_".repeat(40);
    let mut log = Log::new().user("q");
    for padding in 600..640 {
        let call = json!({ "type": "toolCall", "id": "c", "name": tool, "arguments": {} });
        log =
            log.reply(&[json!({ "type": "text", "text": "x".repeat(padding) }), call]).with(json!({ "model": model }));
    }
    let sandbox = Sandbox::new();
    sandbox.write("s.jsonl", log.text());
    for (by, name) in [("model", format!("anthropic/{model}")), ("tool", tool)] {
        let stats = sandbox.run(&format!("stats s.jsonl --by {by} --format json")).json();
        let keys: Vec<_> = stats["groups"].as_array().unwrap().iter().map(|group| &group["key"]).collect();
        assert_eq!(keys, [&name]);
    }
}
