//! Times commands and calls in turns, so that a machine whose speed drifts treats them alike.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

const ROUNDS: usize = 15;
/// An entrant that has run twice and has taken this many seconds sits out the other rounds.
const ALLOWANCE: f64 = 6.0;
/// Pi is not asked about a file of this size or more.
const TOO_LARGE_FOR_PI: u64 = 1 << 30;

/// Things to time against each other.
#[derive(Default)]
pub struct Race<'a> {
    entrants: Vec<Entrant<'a>>,
}

struct Entrant<'a> {
    name: String,
    /// Does one run, and gives its seconds.
    run: Box<dyn FnMut() -> f64 + 'a>,
    times: Vec<f64>,
    heap_megabytes: Option<f64>,
}

impl Entrant<'_> {
    fn has_run_enough(&self) -> bool {
        self.times.len() >= 2 && self.times.iter().sum::<f64>() >= ALLOWANCE
    }

    fn best_time(&self) -> f64 {
        self.times.iter().copied().fold(f64::MAX, f64::min)
    }
}

impl<'a> Race<'a> {
    fn enter(&mut self, name: &str, heap_megabytes: Option<f64>, run: impl FnMut() -> f64 + 'a) {
        self.entrants.push(Entrant { name: name.to_owned(), run: Box::new(run), times: Vec::new(), heap_megabytes });
    }

    /// Enters some work that is done in this process.
    pub fn call(&mut self, name: &str, mut work: impl FnMut() + 'a) {
        self.enter(name, None, move || seconds(&mut work));
    }

    /// Enters a time that is known without running anything.
    pub fn given(&mut self, name: &str, seconds: f64) {
        self.enter(name, None, move || seconds);
    }

    /// Enters another program, if it is installed.
    pub fn peer(&mut self, program: &'a str, words: &'a str, path: &'a Path) {
        let is_installed = command(program, "--version", path).status().is_ok();
        if is_installed {
            self.enter(program, None, move || time_command(&mut command(program, words, path)));
        }
    }

    /// Enters Pi, if there is one that can answer. It times itself, in a new process and without Node's start-up.
    pub fn pi(&mut self, question: &'a str, path: &'a Path) {
        let is_installed = std::env::var_os("PI_HOME").is_some();
        if is_installed && path.metadata().is_ok_and(|file| file.len() < TOO_LARGE_FOR_PI) {
            self.enter("Pi", None, move || crate::pi::ask(json!([[question, path]]))[0].as_f64().unwrap());
        }
    }

    /// Enters `pisess WORDS`, in which `{}` is `path`. `reset` undoes what a run wrote.
    pub fn writer(&mut self, words: &str, path: &Path, reset: impl Fn() + 'a) {
        let mut pisess = command(env!("CARGO_BIN_EXE_pisess"), words, path);
        // Paths and addresses are left out of the name.
        let name: Vec<&str> = words.split(' ').filter(|word| !word.contains(['{', '='])).collect();
        let heap_megabytes = peak_heap_megabytes(&mut pisess);
        reset();
        self.enter(&name.join(" "), heap_megabytes, move || {
            let time = time_command(&mut pisess);
            reset();
            time
        });
    }

    /// The same, for a command that writes nothing.
    pub fn reader(&mut self, words: &str, path: &Path) {
        self.writer(words, path, || {});
    }

    /// Runs the rounds and prints each best time, beside those of the entrants that `yardsticks` names.
    pub fn run(&mut self, title: &str, yardsticks: &[&str]) {
        for _ in 0..ROUNDS {
            for entrant in &mut self.entrants {
                if !entrant.has_run_enough() {
                    let time = (entrant.run)();
                    entrant.times.push(time);
                }
            }
        }
        println!("{title}");
        for entrant in &self.entrants {
            let milliseconds = entrant.best_time() * 1e3;
            let heap = entrant.heap_megabytes.map(|heap| format!("{heap:.0} MB")).unwrap_or_default();
            let comparisons = self.compare(entrant, yardsticks).join(", ");
            println!("  {:<30}{milliseconds:>9.1} ms{heap:>9}  {comparisons}", entrant.name);
        }
    }

    /// An entrant's best time in seconds, once the race has been run.
    pub fn best_time_of(&self, name: &str) -> Option<f64> {
        self.entrants.iter().find(|entrant| entrant.name == name).map(Entrant::best_time)
    }

    fn compare(&self, entrant: &Entrant, yardsticks: &[&str]) -> Vec<String> {
        let mut comparisons = Vec::new();
        for &yardstick in yardsticks {
            if yardstick == entrant.name {
                continue;
            }
            let Some(their_time) = self.best_time_of(yardstick) else { continue };
            let speedup = their_time / entrant.best_time();
            if speedup >= 2.0 {
                comparisons.push(format!("{speedup:.1}x as fast as {yardstick}"));
            } else {
                comparisons.push(format!("{:.2} times {yardstick}", 1.0 / speedup));
            }
        }
        comparisons
    }
}

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn command(program: &str, words: &str, path: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(words.split(' ').map(|word| word.replace("{}", &path.to_string_lossy())));
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn time_command(command: &mut Command) -> f64 {
    seconds(|| {
        let status = command.status().unwrap();
        // Status 1 is a verdict. Anything higher would make the time meaningless.
        assert!(matches!(status.code(), Some(0 | 1)), "{command:?} failed");
    })
}

/// Runs a command, and gives the most memory that it holds besides mapped files. Linux only.
fn peak_heap_megabytes(command: &mut Command) -> Option<f64> {
    let mut child = command.spawn().unwrap();
    let mut peak = None;
    while child.try_wait().unwrap().is_none() {
        peak = peak.max(heap_kilobytes(child.id()));
        std::thread::sleep(Duration::from_micros(500));
    }
    peak.map(|kilobytes| kilobytes as f64 * 1024.0 / 1e6)
}

fn heap_kilobytes(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let field = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    field.trim_end_matches("kB").trim().parse().ok()
}
