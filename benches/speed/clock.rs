//! Times commands and calls in turns, so that a machine whose speed drifts treats them alike.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

const ROUNDS: usize = 15;
/// An entrant that has run twice and has taken this many seconds sits out the other rounds.
const ALLOWANCE: f64 = 6.0;

pub struct Entrant<'a> {
    name: String,
    /// Does one run, and gives its seconds.
    run: Box<dyn FnMut() -> f64 + 'a>,
    times: Vec<f64>,
    heap: Option<f64>,
}

#[derive(Default)]
pub struct Race<'a>(Vec<Entrant<'a>>);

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

/// Status 1 is a verdict; anything higher would make the time meaningless.
fn finish(command: &mut Command) -> f64 {
    seconds(|| assert!(matches!(command.status().unwrap().code(), Some(0 | 1)), "{command:?} failed"))
}

/// The most memory that a command holds besides mapped files, in MB. Linux only.
fn heap(command: &mut Command) -> Option<f64> {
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

impl<'a> Race<'a> {
    fn enter(&mut self, name: &str, heap: Option<f64>, run: impl FnMut() -> f64 + 'a) {
        self.0.push(Entrant { name: name.to_owned(), run: Box::new(run), times: Vec::new(), heap });
    }

    pub fn call(&mut self, name: &str, mut work: impl FnMut() + 'a) {
        self.enter(name, None, move || seconds(&mut work));
    }

    /// A time that is known without running anything.
    pub fn given(&mut self, name: &str, seconds: f64) {
        self.enter(name, None, move || seconds);
    }

    /// Another program, if it is installed.
    pub fn peer(&mut self, program: &'a str, words: &'a str, path: &'a Path) {
        if command(program, "--version", path).status().is_ok() {
            self.enter(program, None, move || finish(&mut command(program, words, path)));
        }
    }

    /// Pi's own time for a question, in a new process and without Node's start-up; if there is a Pi that can answer.
    pub fn pi(&mut self, question: &'a str, path: &'a Path) {
        if std::env::var_os("PI_HOME").is_some() && path.metadata().is_ok_and(|file| file.len() < 1 << 30) {
            self.enter("Pi", None, move || crate::pi::ask(json!([[question, path]]))[0].as_f64().unwrap());
        }
    }

    /// `pisess WORDS`, in which `{}` is `path`. `reset` undoes what a run wrote.
    pub fn writer(&mut self, words: &str, path: &Path, reset: impl Fn() + 'a) {
        let mut pisess = command(env!("CARGO_BIN_EXE_pisess"), words, path);
        let name: Vec<&str> = words.split(' ').filter(|word| !word.contains(['{', '='])).collect();
        let heap = heap(&mut pisess);
        reset();
        self.enter(&name.join(" "), heap, move || (finish(&mut pisess), reset()).0);
    }

    pub fn reader(&mut self, words: &str, path: &Path) {
        self.writer(words, path, || {});
    }

    /// Runs the rounds and prints each best time, beside those of the entrants named.
    pub fn run(mut self, title: &str, yardsticks: &[&str]) -> impl Fn(&str) -> Option<f64> + use<> {
        for _ in 0..ROUNDS {
            let is_in =
                |entrant: &&mut Entrant| entrant.times.len() < 2 || entrant.times.iter().sum::<f64>() < ALLOWANCE;
            self.0.iter_mut().filter(is_in).for_each(|entrant| entrant.times.push((entrant.run)()));
        }
        let best = |entrant: &Entrant| entrant.times.iter().copied().fold(f64::MAX, f64::min);
        let times: Vec<(String, f64)> = self.0.iter().map(|entrant| (entrant.name.clone(), best(entrant))).collect();
        let time_of = move |name: &str| times.iter().find(|(own, _)| own == name).map(|&(_, time)| time);
        println!("{title}");
        for entrant in &self.0 {
            let ratio = |&other: &&str| match time_of(other).filter(|_| other != entrant.name)? / best(entrant) {
                ahead if ahead >= 2.0 => Some(format!("{ahead:.1}x as fast as {other}")),
                ahead => Some(format!("{:.2} times {other}", 1.0 / ahead)),
            };
            let heap = entrant.heap.map(|heap| format!("{heap:.0} MB")).unwrap_or_default();
            let ratios: Vec<String> = yardsticks.iter().filter_map(ratio).collect();
            println!("  {:<30}{:>9.1} ms{heap:>9}  {}", entrant.name, best(entrant) * 1e3, ratios.join(", "));
        }
        time_of
    }
}
