//! The commands that work on many sessions.

use super::inputs::{varied, with_sessions};
use super::transcript::Transcript;
use crate::support::grow::Log;

/// Four sessions, of which one is a fork, and a file that is none.
pub fn with_folder() -> Transcript {
    let mut transcript = with_sessions();
    let mut fork = varied().user("=One more thing.").says("The total is right.");
    fork.lines[0]["id"] = "0199-fork".into();
    fork.lines[0]["timestamp"] = "2026-01-01T00:00:16.500Z".into();
    fork.lines[0]["parentSession"] = transcript.sandbox.path("varied.jsonl").to_str().into();
    // The padding keeps the size of the file the same wherever the sandbox lies.
    fork.lines[0]["padding"] = " ".repeat(400 - fork.lines[0].to_string().len()).into();
    transcript.write("fork.jsonl", fork.text());
    transcript.write("other.jsonl", "{\"rows\":1}\n");
    transcript
}

#[test]
fn ls() {
    let mut transcript = with_folder();
    transcript.run("ls .");
    transcript.run("ls . --format json");
    for key in ["created", "cost", "size", "messages", "name", "project"] {
        transcript.run(&format!("ls . --sort {key}"));
    }
    for options in ["-r -n 1", "--project shop", "--since 2026-02-01", "--until 2026-01-01", "--since 1s"] {
        transcript.run(&format!("ls . {options}"));
    }
    transcript.export("TZ", "JST-9");
    transcript.run("ls .");
    transcript.check("ls");
}

#[test]
fn search() {
    let mut transcript = with_folder();
    for options in [
        "'total is'",
        "'total is' --format json",
        "-i 'FIX IT' --role user",
        "-E 'E[0-9]{4}|修.'",
        "passed --tool bash --project shop",
        "twice --role summary --until 2026-01-02",
        "nowhere",
    ] {
        transcript.run(&format!("search {options} ."));
    }
    transcript.check("search");
}

#[test]
fn stats() {
    let mut transcript = with_folder();
    for group in ["day", "model", "project", "tool"] {
        for format in ["human", "json", "csv"] {
            transcript.run(&format!("stats . --by {group} --format {format}"));
        }
    }
    transcript.run("stats . --since 2026-03-02T09:01 --project /home/you");
    transcript.run("stats . --project nowhere");
    transcript.check("stats");
}

#[test]
fn move_a_project() {
    let mut transcript = Transcript::new();
    // A fork names its parent by a path in the sandbox, so the hash in the name of its backup varies.
    transcript.filter(r"(fork\.jsonl\.pisess-\d+-)[0-9a-f]{16}", "$1[HASH]");
    let old_folder = "home/.pi/agent/sessions/--projects-old--";
    let mut log = Log::new().user("Hello.");
    log.lines[0]["cwd"] = "/projects/old".into();
    let original = log.text();
    transcript.write(&format!("{old_folder}/s.jsonl"), &original);
    log.lines[0]["id"] = "0199-fork".into();
    log.lines[0]["parentSession"] = transcript.sandbox.path(&format!("{old_folder}/s.jsonl")).to_str().into();
    transcript.write(&format!("{old_folder}/fork.jsonl"), log.text());
    transcript.run("move /projects/old /projects/new --dry-run");
    transcript.run("move /projects/old /projects/new --dry-run --format json");
    transcript.run("move /projects/old /projects/new");
    transcript.show_names();
    for name in ["s.jsonl", "fork.jsonl"] {
        transcript.show_file(&format!("home/.pi/agent/sessions/--projects-new--/{name}"), original.as_bytes());
    }
    transcript.run("move /projects/old /projects/new");
    transcript.run("move /projects/new /projects/new");
    transcript.run("move /projects/new /projects/newer --format json");
    transcript.show_names();
    transcript.check("move");
}
