//! Times pisess beside Pi, jq and ripgrep. `scripts/bench --help` has the options.

mod clock;
#[allow(dead_code)]
#[path = "../../tests/suite/support/grow.rs"]
mod grow;
mod inputs;
#[allow(dead_code)]
#[path = "../../tests/suite/support/mock.rs"]
mod mock;
#[path = "../../tests/suite/support/pi.rs"]
mod pi;
mod replay;
mod strain;
#[path = "../../tests/suite/support/strict.rs"]
mod strict;

use std::fs;
use std::path::{Path, PathBuf};

use clap::Parser;
use clock::Race;
use pisess::{Session, check, words};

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
    let mut options = Options::parse();
    let scratch = tempfile::tempdir().unwrap();
    let random = &mut fastrand::Rng::with_seed(options.seed);
    let generates = options.paths.is_empty();
    if generates && !options.hard {
        for shape in inputs::SHAPES {
            let path = scratch.path().join(format!("{shape}.jsonl"));
            inputs::write_session(&path, shape, options.mb * 1_000_000, random);
            options.paths.push(path);
        }
        options.paths.push(scratch.path().join("store"));
        inputs::write_store(&scratch.path().join("store"), options.mb * 1_000_000, random);
    }
    for path in &options.paths {
        if path.is_dir() { folder(path, scratch.path()) } else { file(path, scratch.path()) }
    }
    if generates {
        strain::run(scratch.path(), random);
        replay::run(scratch.path(), random);
    }
}

fn title(path: &Path, bytes: u64) -> String {
    format!("{}, {}", path.file_name().unwrap_or_default().to_string_lossy(), words::size(bytes))
}

fn file(path: &Path, scratch: &Path) {
    let (output, torn) =
        (scratch.join("written.jsonl"), inputs::tear(path, scratch.join("torn.jsonl"), |line, of| line == of / 2));
    let mut race = Race::default();
    race.pi("load", path);
    race.peer("jq", "empty {}", path);
    for words in
        ["validate", "inspect", "context --format json", "diff", "tree", "show", "ls", "stats", "search zqxjkv"]
    {
        race.reader(&format!("{words} {{}}"), path);
    }
    for command in ["fork", "convert", "slim"] {
        race.writer(&format!("{command} {{}} -o={}", output.display()), path, || drop(fs::remove_file(&output)));
    }
    race.writer("repair {}", &torn, || drop(pisess::edit::undo(&torn)));
    race.call("a synced copy", || {
        let mut copy = tempfile::tempfile_in(scratch).unwrap();
        std::io::copy(&mut fs::File::open(&torn).unwrap(), &mut copy).and_then(|_| copy.sync_all()).unwrap();
    });
    let open = || Session::open(path).unwrap();
    race.call("library: validate", || drop(check::validate(&open(), &check::Options::default()).unwrap()));
    race.call("library: context", || drop(Some(open()).map(|session| session.context(session.active_leaf()))));
    let time = race.run(&title(path, path.metadata().unwrap().len()), &["Pi", "jq", "validate"]);
    let [repair, validate, copy] = ["repair", "validate", "a synced copy"].map(|name| time(name).unwrap());
    println!(
        "  repairing one break takes {:.2} times two validations and a synced copy",
        repair / (2.0 * validate + copy)
    );
    fs::remove_file(torn).unwrap();
}

fn folder(path: &Path, scratch: &Path) {
    // Pi lists one flat folder.
    let flat = tempfile::tempdir_in(scratch).unwrap();
    let files = pisess::store::find(&[path.to_owned()]);
    for (number, file) in files.iter().enumerate() {
        let name = flat.path().join(format!("{number}.jsonl"));
        fs::hard_link(&file.path, &name).or_else(|_| fs::copy(&file.path, &name).map(drop)).unwrap();
    }
    let mut race = Race::default();
    race.pi("list", flat.path());
    race.peer("rg", "-uu zqxjkv {}", path);
    for words in
        ["validate", "ls", "stats", "search zqxjkv", "search -i zqxjkv", r"search -E \w+_zqx\d", "search return"]
    {
        race.reader(&format!("{words} {{}}"), path);
    }
    drop(race.run(&title(path, files.iter().map(|file| file.size).sum()), &["Pi", "rg"]));
}
