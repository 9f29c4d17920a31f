//! The usual mistakes, and the hints that they get.

use super::inputs::with_sessions;

#[test]
fn bad_files() {
    let mut transcript = with_sessions();
    transcript.write("rows.jsonl", "{\"type\":\"user\",\"id\":\"1\"}\n[2]\n");
    transcript.write("folder/notes.txt", "No session.\n");
    transcript.write("empty.jsonl", "");
    let writers = ["repair", "slim", "fork -o out.jsonl", "convert -o out.jsonl"];
    let readers = ["validate", "inspect", "tree", "show", "context", "diff", "ls", "stats", "search word"];
    for name in ["missing.jsonl", "rows.jsonl", "folder", "empty.jsonl"] {
        for command in readers.iter().chain(&writers) {
            transcript.run(&format!("{command} {name}"));
        }
    }
    transcript.run("validate branched.jsonl missing.jsonl rows.jsonl --format json");
    for command in ["validate", "inspect", "ls"] {
        transcript.run(command);
    }
    transcript.show_names();
    transcript.check("bad_files");
}

#[test]
fn bad_references() {
    let mut transcript = with_sessions();
    for reference in ["nope", "0", "@~99", ":1", ":999", "''"] {
        transcript.run(&format!("show branched.jsonl --at {reference}"));
    }
    for command in ["validate --at", "context --at", "diff --left", "fork -o out.jsonl --at", "repair --leaf"] {
        transcript.run(&format!("{command} nope branched.jsonl"));
    }
    transcript.run("diff branched.jsonl nope");
    transcript.run("repair branched.jsonl --omit nope");
    transcript.run("repair branched.jsonl --parent nope");
    transcript.show_names();
    transcript.check("bad_references");
}

#[test]
fn bad_arguments() {
    let mut transcript = with_sessions();
    for line in [
        "valdate",
        "tree branched.jsonl --format html",
        "fork branched.jsonl",
        "validate branched.jsonl --ignore typo",
        "repair crashed.jsonl branched.jsonl -o out.jsonl",
        "repair crashed.jsonl --undo --keep-partial",
        "repair crashed.jsonl --undo",
        "repair crashed.jsonl -o branched.jsonl",
        "fork branched.jsonl -o branched.jsonl",
        "fork branched.jsonl -o missing/out.jsonl",
        "convert branched.jsonl -o crashed.jsonl",
        "slim branched.jsonl --branches -o crashed.jsonl",
        "slim crashed.jsonl",
        "search -E '(' .",
        "ls . --since soon",
        "completions tcsh",
    ] {
        transcript.run(line);
    }
    transcript.show_names();
    transcript.check("bad_arguments");
}
