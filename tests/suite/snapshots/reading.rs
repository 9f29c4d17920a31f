//! The commands that read one session.

use super::inputs::{varied, with_sessions};
use super::transcript::{Transcript, project_folder_name};
use crate::support::grow::Log;

#[test]
fn validate() {
    let mut transcript = with_sessions();
    transcript.copy("stale leaf.jsonl", "rules/stale_leaf.jsonl");
    transcript.write("other.jsonl", "{\"rows\":1}\n");
    for format in ["human", "json", "github", "junit", "sarif"] {
        transcript.run(&format!("validate . --format {format}"));
    }
    transcript.run("validate branched.jsonl");
    transcript.run("validate branched.jsonl --at quick-fix");
    transcript.run("validate 'stale leaf.jsonl' --strict");
    transcript.run("validate 'stale leaf.jsonl' --strict --ignore advice::stale_leaf");
    transcript.run("validate crashed.jsonl --ignore session_corrupt");
    transcript.check("validate");
}

#[test]
fn inspect() {
    let mut transcript = with_sessions();
    for name in ["branched.jsonl", "crashed.jsonl", "varied.jsonl"] {
        transcript.run(&format!("inspect {name}"));
        transcript.run(&format!("inspect {name} --format json"));
    }
    let mut many_leaves = Log::new().user("Pick a number.");
    for number in 1..=14 {
        many_leaves = many_leaves.at("e1").says(&number.to_string());
    }
    transcript.write("leaves.jsonl", many_leaves.text());
    transcript.run("inspect leaves.jsonl");
    transcript.run("inspect leaves.jsonl --all");
    transcript.check("inspect");
}

#[test]
fn tree() {
    let mut transcript = with_sessions();
    for format in ["human", "json", "dot", "mermaid"] {
        transcript.run(&format!("tree branched.jsonl --format {format}"));
        transcript.run(&format!("tree varied.jsonl --all --format {format}"));
    }
    transcript.run("tree crashed.jsonl");
    transcript.check("tree");
}

#[test]
fn show() {
    let mut transcript = with_sessions();
    for format in ["human", "json", "markdown", "html"] {
        transcript.run(&format!("show varied.jsonl --format {format}"));
    }
    transcript.run("show varied.jsonl --at first-try --full");
    transcript.run("show varied.jsonl --at first-try --full --format markdown");
    transcript.run("show branched.jsonl");
    transcript.run("show branched.jsonl --at quick-fix --format markdown");
    transcript.run("show crashed.jsonl");
    transcript.check("show");
}

#[test]
fn context() {
    let mut transcript = with_sessions();
    transcript.run("context varied.jsonl");
    transcript.run("context varied.jsonl --format json");
    transcript.run("context varied.jsonl --at e6");
    transcript.run("context varied.jsonl --at e6 --full");
    transcript.run("context branched.jsonl --at :5");
    transcript.run("context branched.jsonl --at :5 --format json");
    transcript.run("context crashed.jsonl");
    transcript.check("context");
}

#[test]
fn diff() {
    let mut transcript = with_sessions();
    for format in ["human", "json", "markdown", "html"] {
        transcript.run(&format!("diff branched.jsonl --format {format}"));
    }
    transcript.run("diff branched.jsonl --side-by-side");
    transcript.run("diff branched.jsonl quick-fix @~2 --stat");
    transcript.run("diff branched.jsonl @ @");
    transcript.run("diff branched.jsonl crashed.jsonl --left 7151 --right :6 --stat");
    transcript.run("diff varied.jsonl");
    transcript.run("diff varied.jsonl e3 e5 --full");
    transcript.run("diff varied.jsonl --context");
    transcript.write("copy.jsonl", varied().text().replace("**passes** now", "**fails** again"));
    transcript.run("diff varied.jsonl copy.jsonl");
    transcript.check("diff");
}

#[test]
fn standard_input() {
    let mut transcript = Transcript::new();
    transcript.copy("s.jsonl", "rules/junk_line.jsonl");
    let original = transcript.sandbox.read("s.jsonl");
    for command in ["validate", "inspect", "tree", "show", "context", "stats", "search 2", "repair", "slim"] {
        transcript.run_with_input(&format!("{command} -"), "s.jsonl");
    }
    transcript.run_with_input("diff - s.jsonl", "s.jsonl");
    for command in ["repair", "fork", "convert"] {
        transcript.run_with_input(&format!("{command} - -o {command}.jsonl"), "s.jsonl");
        transcript.show_file(&format!("{command}.jsonl"), &original);
    }
    transcript.run("validate -");
    transcript.show_names();
    transcript.check("standard_input");
}

#[test]
fn finding_a_session() {
    let mut transcript = Transcript::new();
    let project = project_folder_name(transcript.sandbox.path("").to_str().unwrap());
    let session = |word: &str| Log::new().user(word).text().replace("0199-test", &format!("0199-{word}"));
    transcript.write(&format!("home/.pi/agent/sessions/{project}/z.jsonl"), session("older"));
    transcript.write(&format!("home/.pi/agent/sessions/{project}/a.jsonl"), session("newer"));
    for line in ["tree", "tree 0199-o", "tree 0199", "tree 0200"] {
        transcript.run(line);
    }
    for folder in ["configured", "named", "exported", "flagged"] {
        transcript.write(&format!("{folder}/s.jsonl"), session(folder));
    }
    transcript.write("agent.config.toml", "[session]\ndir = \"./configured\"\n");
    transcript.write("other.json", r#"{"session":{"dir":"./named"}}"#);
    transcript.run("tree 0199");
    transcript.run("tree 0199 --config other.json");
    transcript.export("PI_CODING_AGENT_SESSION_DIR", "exported");
    transcript.run("tree 0199");
    transcript.run("tree 0199 --session-dir flagged");
    transcript.check("finding_a_session");
}
