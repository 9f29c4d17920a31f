//! Runs the binary in a sandbox, and writes down all that a user could see.

use std::fs::File;
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use jiff::Timestamp;
use regex::Regex;
use xxhash_rust::xxh3::xxh3_64;

use super::labels::{FILTERS, label_clock_values, label_replay_ids, visible};
use crate::support::mock::Mock;
use crate::support::{Sandbox, fixture};

/// 2026-04-01, in seconds. Each input is modified one second after the one before it.
const FIRST_MODIFIED: u64 = 1_775_001_600;
/// A longer line of a file is shown as its start and a hash.
const LONGEST_LINE: usize = 2000;

pub struct Transcript {
    pub sandbox: Sandbox,
    text: String,
    start: Timestamp,
    inputs_written: u64,
    filters: Vec<(&'static str, &'static str)>,
}

impl Transcript {
    pub fn new() -> Transcript {
        Transcript::inside(Sandbox::new())
    }

    pub fn inside(sandbox: Sandbox) -> Transcript {
        Transcript { sandbox, text: String::new(), start: Timestamp::now(), inputs_written: 0, filters: FILTERS.into() }
    }

    /// Writes an input, with a fixed modification time.
    pub fn write(&mut self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.sandbox.write(name, bytes);
        let modified = UNIX_EPOCH + Duration::from_secs(FIRST_MODIFIED + self.inputs_written);
        File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
        self.inputs_written += 1;
    }

    pub fn copy(&mut self, name: &str, from_fixture: &str) {
        self.write(name, std::fs::read(fixture(from_fixture)).unwrap());
    }

    /// Sets a variable for all later runs.
    pub fn export(&mut self, name: &str, value: &str) {
        self.sandbox.variables.push((name.to_owned(), value.to_owned()));
        self.record(&format!("$ export {name}={value}\n\n"));
    }

    /// Labels one more value that differs from run to run.
    pub fn filter(&mut self, pattern: &'static str, label: &'static str) {
        self.filters.push((pattern, label));
    }

    pub fn record(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub fn comment(&mut self, words: &str) {
        self.record(&format!("# {words}\n"));
    }

    pub fn command(&self, line: &str) -> Command {
        self.sandbox.command(shlex::split(line).unwrap())
    }

    pub fn run(&mut self, line: &str) {
        self.record_run(line, self.command(line), without_style_sheet);
    }

    /// For output that is long, and whose like is shown whole elsewhere.
    pub fn run_abridged(&mut self, line: &str) {
        self.record_run(line, self.command(line), abridged);
    }

    pub fn run_with_input(&mut self, line: &str, input_name: &str) {
        let mut command = self.command(line);
        command.stdin(File::open(self.sandbox.path(input_name)).unwrap());
        self.record_run(&format!("{line} < {input_name}"), command, without_style_sheet);
    }

    fn record_run(&mut self, line: &str, mut command: Command, shorten: fn(&str) -> String) {
        let output = command.output().unwrap();
        self.record(&format!("$ pisess {line}\n"));
        self.section("stdout", &shorten(&visible(&output.stdout)));
        self.section("stderr", &visible(&output.stderr));
        self.record(&format!("[exit {}]\n\n", output.status.code().unwrap()));
    }

    fn section(&mut self, title: &str, text: &str) {
        if text.is_empty() {
            return;
        }
        self.record(&format!("--- {title}\n{text}"));
        if !text.ends_with('\n') {
            self.record("[no line feed]\n");
        }
    }

    /// Shows a file. A run of lines that are in `original` byte for byte is shown as their numbers there.
    pub fn show_file(&mut self, name: &str, original: &[u8]) {
        let Ok(bytes) = std::fs::read(self.sandbox.path(name)) else {
            self.record(&format!("--- no file {name}\n\n"));
            return;
        };
        let original_lines = lines_of(original);
        let lines = lines_of(&bytes);
        let mut shown = String::new();
        let mut rest = &lines[..];
        while let Some(line) = rest.first() {
            if let Some(first) = original_lines.iter().position(|original_line| original_line == line) {
                let shared = rest.iter().zip(&original_lines[first..]).take_while(|(new, old)| new == old).count();
                shown += &format!("[lines {} to {} of the original]\n", first + 1, first + shared);
                rest = &rest[shared..];
            } else {
                shown += &shortened_line(line);
                rest = &rest[1..];
            }
        }
        if shown.is_empty() {
            shown += "[empty]\n";
        }
        self.section(&format!("file {name}"), &shown);
        self.record("\n");
    }

    /// Lists every file in the sandbox.
    pub fn show_names(&mut self) {
        let root = self.sandbox.path("");
        self.record("--- files\n");
        for entry in walkdir::WalkDir::new(&root).sort_by_file_name() {
            let entry = entry.unwrap();
            if !entry.file_type().is_dir() {
                self.record(&format!("{}\n", entry.path().strip_prefix(&root).unwrap().display()));
            }
        }
        self.record("\n");
    }

    pub fn show_requests(&mut self, mock: &Mock) {
        for seen in mock.seen() {
            self.record(&format!("--- request {} to {}\n{}\n", seen.number + 1, seen.path, seen.body));
        }
        self.show_request_count(mock);
    }

    pub fn show_request_count(&mut self, mock: &Mock) {
        self.record(&format!("[requests so far: {}]\n\n", mock.seen().len()));
    }

    pub fn show_first_headers(&mut self, mock: &Mock) {
        let mut headers = Vec::from_iter(mock.seen().remove(0).headers);
        headers.sort();
        self.record("--- headers of request 1\n");
        for (name, value) in headers {
            self.record(&format!("{name}: {value}\n"));
        }
        self.record("\n");
    }

    /// Compares the transcript with `expected/NAME.snap`.
    pub fn check(self, name: &str) {
        let root = self.sandbox.path("");
        let text = self.text.replace(root.to_str().unwrap(), "[SANDBOX]");
        let text = text.replace(&project_folder_name(root.to_str().unwrap()), "--[SANDBOX]--");
        let text = label_clock_values(&text, self.start);
        let text = label_replay_ids(&text);
        let mut settings = insta::Settings::clone_current();
        settings.set_snapshot_path("expected");
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.set_filters(self.filters);
        settings.bind(|| insta::assert_snapshot!(name, text));
    }
}

/// The name of the folder in which Pi keeps the sessions of a project.
pub fn project_folder_name(project: &str) -> String {
    format!("--{}--", project.trim_start_matches('/').replace('/', "-"))
}

fn lines_of(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n').collect()
}

fn shortened_line(line: &[u8]) -> String {
    if line.len() <= LONGEST_LINE {
        return visible(line);
    }
    format!("{}[{} bytes in all, XXH3 {:016x}]\n", visible(&line[..200]), line.len(), xxh3_64(line))
}

fn without_style_sheet(text: &str) -> String {
    if !text.starts_with("<!doctype html>") {
        return text.to_owned();
    }
    Regex::new("(?s)<style>.*?</style>").unwrap().replace(text, "<style>[STYLE SHEET]</style>").into_owned()
}

fn abridged(text: &str) -> String {
    let start: String = text.chars().take(160).collect();
    format!("{start}[{} bytes in all, XXH3 {:016x}]\n", text.len(), xxh3_64(text.as_bytes()))
}
