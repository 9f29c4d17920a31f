//! Times pisess beside Pi, jq and ripgrep. `scripts/bench --help` has the options.

mod clock;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/suite/support/grow.rs"]
mod grow;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/suite/support/http.rs"]
mod http;
mod inputs;
#[path = "../../tests/suite/support/pi.rs"]
mod pi;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/suite/support/protocol.rs"]
mod protocol;
mod replay;
mod strain;

use std::fs;
use std::path::{Path, PathBuf};

use clap::Parser;
use clock::Race;
use fastrand::Rng;
use inputs::Shape;
use pisess::{Session, check};

/// Time every command and the main library calls, each beside its peers in the same run
#[derive(Parser)]
struct Options {
    /// Session files and folders to time [default: one generated input of each shape, then the hard cases]
    paths: Vec<PathBuf>,
    /// The size of each generated input
    #[arg(long, default_value_t = 50)]
    mb: usize,
    /// The seed for generated inputs
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Time only the hard cases
    #[arg(long)]
    hard: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let options = Options::parse();
    let scratch_folder = tempfile::tempdir().unwrap();
    let scratch = scratch_folder.path();
    if !options.paths.is_empty() {
        time_paths(&options.paths, scratch);
        return;
    }
    let random = &mut Rng::with_seed(options.seed);
    if !options.hard {
        let paths = generate_inputs(scratch, options.mb * 1_000_000, random);
        time_paths(&paths, scratch);
    }
    strain::run(scratch, random);
    replay::run(scratch, random);
}

/// Writes one session of each shape and a folder of sessions, each of about `bytes`.
fn generate_inputs(scratch: &Path, bytes: usize, random: &mut Rng) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for shape in Shape::ALL {
        let path = scratch.join(format!("{}.jsonl", shape.name()));
        inputs::write_session(&path, shape, bytes, random);
        paths.push(path);
    }
    let store = scratch.join("store");
    inputs::write_store(&store, bytes, random);
    paths.push(store);
    paths
}

fn time_paths(paths: &[PathBuf], scratch: &Path) {
    for path in paths {
        if path.is_dir() {
            time_folder(path, scratch);
        } else {
            time_file(path, scratch);
        }
    }
}

fn title(path: &Path, bytes: u64) -> String {
    format!("{}, {:.1} MB", path.file_name().unwrap_or_default().to_string_lossy(), bytes as f64 / 1e6)
}

fn time_file(path: &Path, scratch: &Path) {
    let output = scratch.join("written.jsonl");
    let torn = scratch.join("torn.jsonl");
    inputs::write_torn_copy(path, &torn, |line, line_count| line == line_count / 2);

    let mut race = Race::default();
    race.pi("load", path);
    race.peer("jq", "empty {}", path);
    let readers =
        ["validate", "inspect", "context --format json", "diff", "tree", "show", "ls", "stats", "search zqxjkv"];
    for words in readers {
        race.reader(&format!("{words} {{}}"), path);
    }
    // A command may have had nothing to write, so a failure to undo it is ignored.
    for command in ["fork", "convert", "slim"] {
        race.writer(&format!("{command} {{}} -o={}", output.display()), path, || {
            let _ = fs::remove_file(&output);
        });
    }
    race.writer("repair {}", &torn, || {
        let _ = pisess::edit::undo(&torn);
    });
    race.call("a synced copy", || {
        let mut copy = tempfile::tempfile_in(scratch).unwrap();
        std::io::copy(&mut fs::File::open(&torn).unwrap(), &mut copy).unwrap();
        copy.sync_all().unwrap();
    });
    race.call("library: validate", || {
        let session = Session::open(path).unwrap();
        check::validate(&session, &check::Options::default()).unwrap();
    });
    race.call("library: context", || {
        let session = Session::open(path).unwrap();
        session.context(session.active_leaf());
    });
    race.run(&title(path, path.metadata().unwrap().len()), &["Pi", "jq", "validate"]);

    let repair = race.best_time_of("repair").unwrap();
    let validate = race.best_time_of("validate").unwrap();
    let copy = race.best_time_of("a synced copy").unwrap();
    let ratio = repair / (2.0 * validate + copy);
    println!("  repairing one break takes {ratio:.2} times two validations and a synced copy");
    fs::remove_file(&torn).unwrap();
}

fn time_folder(path: &Path, scratch: &Path) {
    // Pi lists one flat folder.
    let flat = tempfile::tempdir_in(scratch).unwrap();
    let files = pisess::store::find(&[path.to_owned()]);
    for (number, file) in files.iter().enumerate() {
        let target = flat.path().join(format!("{number}.jsonl"));
        let linked = fs::hard_link(&file.path, &target);
        if linked.is_err() {
            fs::copy(&file.path, &target).unwrap();
        }
    }
    let mut race = Race::default();
    race.pi("list", flat.path());
    race.peer("rg", "-uu zqxjkv {}", path);
    let readers =
        ["validate", "ls", "stats", "search zqxjkv", "search -i zqxjkv", r"search -E \w+_zqx\d", "search return"];
    for words in readers {
        race.reader(&format!("{words} {{}}"), path);
    }
    let bytes = files.iter().map(|file| file.size).sum();
    race.run(&title(path, bytes), &["Pi", "rg"]);
}
