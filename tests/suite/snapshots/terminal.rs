//! What depends on the terminal: its width, colour, and the question before anything is sent.

use std::process::Stdio;

use rexpect::process::WaitStatus;

use super::folders::with_folder;
use super::inputs::with_recording;
use super::labels::visible;
use super::setup::config_for;
use super::transcript::Transcript;
use crate::support::mock::Mock;

const PATIENCE_MS: u64 = 60_000;

fn run_layouts(transcript: &mut Transcript) {
    for line in [
        "ls .",
        "stats . --by model",
        "search 'total is' .",
        "validate crashed.jsonl",
        "repair crashed.jsonl --dry-run",
        "inspect branched.jsonl",
        "tree branched.jsonl",
        "show branched.jsonl --at :9",
        "diff branched.jsonl --side-by-side",
        "explain torn_line",
    ] {
        transcript.run(line);
    }
    let mock = Mock::saying("The total is right now, and every one of the four tests passes, as far as I can tell.");
    transcript.run(&format!("replay branched.jsonl --base-url {} -m new --last 2 --jobs 1 -o out.jsonl", mock.url));
}

#[test]
fn widths() {
    for columns in ["50", "200"] {
        let mut transcript = with_folder();
        transcript.export("COLUMNS", columns);
        run_layouts(&mut transcript);
        transcript.check(&format!("width_{columns}"));
    }
}

#[test]
fn colour() {
    let mut transcript = with_folder();
    transcript.export("CLICOLOR_FORCE", "1");
    run_layouts(&mut transcript);
    for line in ["show varied.jsonl", "diff branched.jsonl", "tree crashed.jsonl", "show ./missing", "man --help"] {
        transcript.run(line);
    }
    transcript.run("validate branched.jsonl --format json");
    transcript.export("NO_COLOR", "1");
    transcript.run("validate branched.jsonl");
    transcript.check("colour");
}

/// Runs a command on a pseudo-terminal, and types an answer to its question.
fn answer_question(transcript: &mut Transcript, line: &str, answer: &str) {
    let mut command = transcript.command(line);
    command.stdin(Stdio::inherit()).env("COLUMNS", "1000").env("NO_COLOR", "1");
    let mut terminal = rexpect::session::spawn_command(command, Some(PATIENCE_MS)).unwrap();
    let (before, question) = terminal.exp_regex(r"\[y/N\] ").unwrap();
    terminal.send_line(answer).unwrap();
    let after = terminal.exp_eof().unwrap();
    let WaitStatus::Exited(_, status) = terminal.process().wait().unwrap() else {
        panic!("killed by a signal");
    };
    let screen = format!("{before}{question}[typed {answer:?}]\n{after}").replace("\r\n", "\n");
    transcript.record(&format!("$ pisess {line}\n--- terminal\n{}[exit {status}]\n", visible(screen.as_bytes())));
}

#[test]
fn question_before_sending() {
    let mut transcript = with_recording();
    let mock = Mock::saying("Because.");
    transcript.write("agent.config.json", config_for(&mock));
    for (line, answer) in [
        ("replay s.jsonl --prompt Why? -o no.jsonl", "n"),
        ("replay s.jsonl --prompt Why? -o default.jsonl --yes", ""),
        ("doctor", "no"),
        ("replay s.jsonl --prompt Why? -o yes.jsonl", "y"),
        ("replay s.jsonl --prompt Why? -o named.jsonl --config agent.config.json", "YES"),
    ] {
        answer_question(&mut transcript, line, answer);
        transcript.show_request_count(&mock);
    }
    transcript.show_names();
    transcript.check("question_before_sending");
}
