//! Times commands and calls, and prints each beside what it is compared with.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

/// The best of the runs that fit in two seconds, at most 30; of three, if they fit in four.
pub fn best(mut run: impl FnMut()) -> f64 {
    let (began, mut best) = (Instant::now(), f64::MAX);
    for round in 1..=30 {
        let start = Instant::now();
        run();
        best = best.min(start.elapsed().as_secs_f64());
        if began.elapsed() > Duration::from_secs(if round < 3 { 4 } else { 2 }) {
            break;
        }
    }
    best
}

pub fn command(program: &str, words: &str, path: &Path) -> Command {
    let mut command = Command::new(if program == "pisess" { env!("CARGO_BIN_EXE_pisess") } else { program });
    for word in words.split(' ') {
        command.arg(word.replace("{}", &path.to_string_lossy()));
    }
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// Runs to the end. Status 1 is a verdict; anything higher would make the time meaningless.
pub fn finish(command: &mut Command) {
    assert!(matches!(command.status().unwrap().code(), Some(0 | 1)), "{command:?} failed");
}

/// `None` if the program is not installed.
pub fn peer(program: &str, words: &str, path: &Path) -> Option<f64> {
    command(program, "--version", path).status().ok()?;
    Some(best(|| finish(&mut command(program, words, path))))
}

/// Pi's own time for a question, without Node's start-up. `None` if there is no Pi, or it cannot answer.
pub fn pi(question: &str, path: &Path) -> Option<f64> {
    std::env::var_os("PI_HOME").filter(|_| path.metadata().is_ok_and(|file| file.len() < 1 << 30))?;
    // Each run is a new process, as it is for a user.
    (0..2).filter_map(|_| crate::pi::ask(json!([[question, path]]))[0].as_f64()).reduce(f64::min)
}

/// The most memory that a command holds besides mapped files, in MB. Linux only.
pub fn heap(command: &mut Command) -> Option<f64> {
    let mut child = command.spawn().unwrap();
    let mut most = None;
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let field = status.lines().find_map(|line| line.strip_prefix("RssAnon:"));
        most = most.max(field.and_then(|field| field.trim_end_matches("kB").trim().parse::<u64>().ok()));
        std::thread::sleep(Duration::from_micros(500));
    }
    most.map(|kilobytes| kilobytes as f64 * 1024.0 / 1e6)
}

/// Prints a time, the heap, and how many times as long each of `others` takes.
pub fn row(name: &str, seconds: f64, heap: Option<f64>, others: &[(&str, Option<f64>)]) {
    let ratio = |&(other, time): &(&str, Option<f64>)| match time? / seconds {
        ahead if ahead >= 2.0 => Some(format!("{ahead:.1}x as fast as {other}")),
        ahead => Some(format!("{:.2} times {other}", 1.0 / ahead)),
    };
    let heap = heap.map(|heap| format!("{heap:.0} MB")).unwrap_or_default();
    let ratios: Vec<String> = others.iter().filter_map(ratio).collect();
    println!("  {name:<44}{:>9.1} ms{heap:>9}  {}", seconds * 1e3, ratios.join(", "));
}

/// Times `pisess WORDS`, in which `{}` is `path`, and prints its row. `reset` undoes what a run wrote.
pub fn time_with(words: &str, path: &Path, others: &[(&str, Option<f64>)], reset: impl Fn()) -> f64 {
    let heap = heap(&mut command("pisess", words, path));
    let mut seconds = f64::MAX;
    best(|| {
        reset();
        let start = Instant::now();
        finish(&mut command("pisess", words, path));
        seconds = seconds.min(start.elapsed().as_secs_f64());
    });
    reset();
    let name: Vec<&str> = words.split(' ').filter(|word| !word.contains(['{', '/'])).collect();
    row(&name.join(" "), seconds, heap, others);
    seconds
}

pub fn time(words: &str, path: &Path, others: &[(&str, Option<f64>)]) -> f64 {
    time_with(words, path, others, || {})
}
