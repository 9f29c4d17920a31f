//! The commands that write a session.

use serde_json::json;

use super::inputs::{numbered_lines, varied, with_sessions};
use super::transcript::Transcript;
use crate::support::grow::{Log, call, image, text, thinking};

/// Runs a command on a fresh `s.jsonl`, and shows what it made of the file.
fn rewrite(transcript: &mut Transcript, original: &str, line: &str) {
    transcript.write("s.jsonl", original);
    transcript.run(line);
    transcript.show_file("s.jsonl", original.as_bytes());
}

#[test]
fn repair_and_undo() {
    let mut transcript = with_sessions();
    let original = transcript.sandbox.read("crashed.jsonl");
    transcript.run("repair . --dry-run");
    transcript.run("repair crashed.jsonl --dry-run --format json");
    transcript.run("repair crashed.jsonl -o copy.jsonl");
    transcript.show_file("copy.jsonl", &original);
    transcript.show_names();
    for format in ["human", "json"] {
        transcript.run(&format!("repair crashed.jsonl --format {format}"));
        transcript.show_file("crashed.jsonl", &original);
        transcript.run(&format!("repair crashed.jsonl --format {format}"));
        transcript.show_names();
        transcript.run(&format!("repair crashed.jsonl --undo --format {format}"));
        transcript.show_file("crashed.jsonl", &original);
    }
    transcript.run("repair crashed.jsonl");
    transcript.comment("The session changes after its repair");
    transcript.copy("crashed.jsonl", "branched.jsonl");
    transcript.run("repair crashed.jsonl --undo --dry-run");
    transcript.run("repair crashed.jsonl --undo");
    transcript.show_names();
    transcript.check("repair_and_undo");
}

#[test]
fn repair_choices() {
    let mut transcript = Transcript::new();
    let batch = Log::new().user("Go.").reply(&[thinking("c2ln"), call("a"), call("b")]).result("a", "Done.");
    let torn = batch.text() + "{\"type\":\"message\",\"id\":\"e4\",\"par";
    rewrite(&mut transcript, &torn, "repair s.jsonl");
    rewrite(&mut transcript, &torn, "repair s.jsonl --keep-partial");
    let whole = batch.result("b", "Done too.").says("Both ran.").user("More.").says("No more.").text();
    for options in ["--leaf e5", "--leaf @", "--leaf e5 --format json", "--portable", "--omit e2 --omit e3"] {
        rewrite(&mut transcript, &whole, &format!("repair s.jsonl {options}"));
    }
    let orphan = Log::new().user("Go.").says("Left.").at("e1").says("Right.").at("gone").user("Where?").text();
    rewrite(&mut transcript, &orphan, "repair s.jsonl");
    rewrite(&mut transcript, &orphan, "repair s.jsonl --parent e4=e2");
    let version_1 = Log::new().user("One.").says("Two.").user("Three.").version_1().text();
    rewrite(&mut transcript, &version_1, "repair s.jsonl --leaf :3");
    transcript.show_names();
    transcript.check("repair_choices");
}

#[test]
fn fork_and_convert() {
    let mut transcript = with_sessions();
    for (command, source, output) in [
        ("fork", "branched.jsonl", "active.jsonl"),
        ("fork --at quick-fix --format json", "branched.jsonl", "labelled.jsonl"),
        ("fork", "crashed.jsonl", "mended.jsonl"),
        ("fork", "varied.jsonl", "folded.jsonl"),
        ("convert", "branched.jsonl", "same.jsonl"),
        ("convert --format json", "crashed.jsonl", "converted.jsonl"),
    ] {
        transcript.run(&format!("{command} {source} -o {output}"));
        transcript.show_file(output, &transcript.sandbox.read(source));
    }
    transcript.show_names();
    transcript.check("fork_and_convert");
}

#[test]
fn slim() {
    let mut transcript = Transcript::new();
    let picture = json!({ "content": [text("See."), image(300)] });
    let log = Log::new().user("").with(picture.clone()).reply(&[call("c")]).result("c", &numbered_lines("line", 400));
    let log = log.says("Seen.").user("").with(picture.clone()).compaction("Earlier.", "e5").user("").with(picture);
    let heavy = log.text();
    for options in ["--dry-run", "--format json", "--images", "--images --keep-images 0"] {
        rewrite(&mut transcript, &heavy, &format!("slim s.jsonl {options}"));
    }
    for options in ["", "--branches", "--details --custom todo", "--details -o out.jsonl"] {
        rewrite(&mut transcript, &varied().text(), &format!("slim s.jsonl {options}"));
    }
    transcript.show_file("out.jsonl", varied().text().as_bytes());
    transcript.show_names();
    transcript.check("slim");
}
