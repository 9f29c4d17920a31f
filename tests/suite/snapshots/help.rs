//! Help, the manual, completions and `explain`.

use super::transcript::Transcript;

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
