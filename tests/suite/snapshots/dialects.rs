//! The files of other programs, and of older versions of Pi.

use serde_json::json;

use super::inputs::json_lines;
use super::transcript::Transcript;
use crate::dialects::{Example, examples, sandbox_with_blob};
use crate::support::grow::Log;

fn check_dialect(dialect: &str, file: &str) {
    let mut transcript = Transcript::inside(sandbox_with_blob());
    transcript.write("s.jsonl", file);
    for command in ["validate", "inspect", "tree --all", "context", "context --format json", "ls", "slim --dry-run"] {
        transcript.run(&format!("{command} s.jsonl"));
    }
    transcript.run("move /tmp /elsewhere --session-dir . --dry-run");
    transcript.run("convert s.jsonl -o converted.jsonl");
    transcript.show_file("converted.jsonl", file.as_bytes());
    transcript.run("fork s.jsonl -o fork.jsonl");
    transcript.show_file("fork.jsonl", &transcript.sandbox.read("converted.jsonl"));
    transcript.comment("With half a line at the end");
    transcript.write("torn.jsonl", format!("{file}{{\"type\":\"mess"));
    transcript.run("repair torn.jsonl");
    transcript.show_file("torn.jsonl", file.as_bytes());
    transcript.show_names();
    transcript.check(&format!("dialect_{dialect}"));
}

#[test]
fn each_dialect() {
    for Example { dialect, file, .. } in examples() {
        check_dialect(dialect, &file);
    }
}

#[test]
fn version_1() {
    let log = Log::new().user("One.").says("Two.").compaction("So far.", "e2").user("Three.");
    check_dialect("pi-version-1", &log.version_1().text());
}

#[test]
fn relatives_and_archives() {
    let mut transcript = Transcript::new();
    transcript.write("lanes.jsonl", json_lines(&[json!({ "kind": "header", "version": 4 })]));
    transcript.write("durable.jsonl", json_lines(&[json!({ "type": "commit", "format": 1 })]));
    transcript.write("pico.jsonl", json_lines(&[json!({ "seq": 1, "maxId": 1, "writes": [] })]));
    transcript.write("trace.jsonl", json_lines(&[json!({ "traceSchema": "openclaw-trajectory" })]));
    let session = Log::new().user("Packed.").text();
    transcript.write("s.jsonl.zst", zstd::encode_all(session.as_bytes(), 1).unwrap());
    for line in ["validate .", "repair lanes.jsonl", "tree s.jsonl.zst", "slim s.jsonl.zst"] {
        transcript.run(line);
    }
    transcript.check("relatives_and_archives");
}
