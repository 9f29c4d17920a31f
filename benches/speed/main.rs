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
use clock::{best, peer, row, time, time_with};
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

fn heading(path: &Path, bytes: u64, peers: &[(&str, Option<f64>)]) {
    println!("{}, {}", path.file_name().unwrap_or_default().to_string_lossy(), words::size(bytes));
    peers.iter().for_each(|&(name, time)| time.into_iter().for_each(|time| row(name, time, None, &[])));
}

fn file(path: &Path, scratch: &Path) {
    let peers = [("Pi's load", clock::pi("load", path)), ("jq empty", peer("jq", "empty {}", path))];
    heading(path, path.metadata().unwrap().len(), &peers);
    let validate = time("validate {}", path, &peers);
    let beside = [("validate", Some(validate)), peers[0]];
    for words in [
        "inspect {}",
        "context {} --format json",
        "diff {}",
        "tree {}",
        "show {}",
        "ls {}",
        "stats {}",
        "search zqxjkv {}",
    ] {
        time(words, path, &beside);
    }
    let output = scratch.join("written.jsonl");
    for command in ["fork", "convert", "slim"] {
        time_with(&format!("{command} {{}} -o {}", output.display()), path, &beside, || drop(fs::remove_file(&output)));
    }

    let torn = inputs::tear(path, scratch.join("torn.jsonl"), |line, of| line == of / 2);
    let copy = best(|| {
        std::io::copy(&mut fs::File::open(&torn).unwrap(), &mut fs::File::create(&output).unwrap()).unwrap();
        fs::File::open(&output).and_then(|file| file.sync_all()).unwrap();
    });
    let budget = [("two validations and a synced copy", Some(2.0 * validate + copy))];
    time_with("repair {}", &torn, &budget, || drop(pisess::edit::undo(&torn, false)));
    [torn, output].into_iter().for_each(|file| fs::remove_file(file).unwrap());

    let open = || Session::open(path).unwrap();
    let check = best(|| drop(check::validate(&open(), &check::Options::default()).unwrap()));
    row("library: open and validate", check, None, &peers[..1]);
    let context = best(|| drop(Some(open()).map(|session| session.context(session.active_leaf()))));
    row("library: open and context", context, None, &peers[..1]);
}

fn folder(path: &Path, scratch: &Path) {
    // Pi lists one flat folder.
    let flat = tempfile::tempdir_in(scratch).unwrap();
    let files = pisess::store::find(&[path.to_owned()]);
    for (number, file) in files.iter().enumerate() {
        let name = flat.path().join(format!("{number}.jsonl"));
        fs::hard_link(&file.path, &name).or_else(|_| fs::copy(&file.path, &name).map(drop)).unwrap();
    }
    let peers = [("Pi's listing", clock::pi("list", flat.path())), ("ripgrep", peer("rg", "-uu zqxjkv {}", path))];
    heading(path, files.iter().map(|file| file.size).sum(), &peers);
    for words in ["validate {}", "ls {}", "stats {}"] {
        time(words, path, &peers[..1]);
    }
    for words in ["search zqxjkv {}", "search -i zqxjkv {}", "search -E \\w+_zqx\\d {}", "search return {}"] {
        time(words, path, &peers);
    }
}
