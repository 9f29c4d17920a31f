//! Help, the manual, completions and `explain`.

use super::transcript::Transcript;
use crate::support::{Sandbox, fixture};

const COMMANDS: &str = "validate explain repair inspect tree show context diff fork replay doctor ls search stats \
                        slim move convert completions man";

#[test]
fn help() {
    let mut transcript = Transcript::new();
    for line in ["--help", "--version", "", "help fork"] {
        transcript.run(line);
    }
    for command in COMMANDS.split(' ') {
        transcript.run(&format!("{command} --help"));
    }
    transcript.check("help");
}

#[test]
fn generated_pages() {
    let mut transcript = Transcript::new();
    transcript.run_abridged("man");
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        transcript.run_abridged(&format!("completions {shell}"));
    }
    transcript.check("generated_pages");
}

#[test]
fn explain() {
    let mut transcript = Transcript::new();
    transcript.run("explain");
    transcript.run_abridged("explain --format json");
    transcript.run_abridged("explain --format markdown");
    for format in ["human", "json", "markdown"] {
        transcript.run(&format!("explain torn_line --format {format}"));
    }
    transcript.run("explain pi_crash");
    transcript.run("explain advice::stale_leaf");
    transcript.run("explain typo");
    transcript.check("explain");
}

#[test]
fn each_format_of_each_command_is_in_a_transcript() {
    let mut command_lines = Vec::new();
    for file in fixture("../tests/suite/snapshots/expected").read_dir().unwrap() {
        let transcript = std::fs::read_to_string(file.unwrap().path()).unwrap();
        command_lines.extend(transcript.lines().filter(|line| line.starts_with("$ ")).map(str::to_owned));
    }
    let sandbox = Sandbox::new();
    let mut formats_seen = 0;
    for command in COMMANDS.split(' ') {
        let refusal = sandbox.run(&format!("{command} --format none")).err;
        let Some((_, rest)) = refusal.split_once("[possible values: ") else { continue };
        let (formats, _) = rest.split_once(']').unwrap();
        for format in formats.split(", ").filter(|&format| format != "human") {
            let runs_it = |line: &String| {
                line.contains(&format!("pisess {command} ")) && line.contains(&format!("--format {format}"))
            };
            assert!(command_lines.iter().any(runs_it), "no transcript runs `{command} --format {format}`");
            formats_seen += 1;
        }
    }
    assert!(formats_seen > 20, "the help no longer lists the formats in the expected way");
}
