//! The inputs that would show up work that is worse than linear.

use std::fs;
use std::path::Path;

use fastrand::Rng;

use crate::clock::Race;
use crate::grow::{Log, call};
use crate::inputs::{Shape, code, write_session, write_torn_copy};

pub fn run(scratch: &Path, random: &mut Rng) {
    let path = scratch.join("hard.jsonl");
    time_junk(&path);
    time_many_breaks(&path, &scratch.join("breaks.jsonl"), random);
    time_unrelated_branches(&path, random);
    time_large_outputs(&path, random);
}

fn time(title: &str, commands: &[&str], path: &Path) {
    let mut race = Race::default();
    for words in commands {
        race.reader(words, path);
    }
    race.run(title, &[]);
}

/// One line in which an entry seems to start again and again.
fn time_junk(path: &Path) {
    for megabytes in [10, 100] {
        let junk = "{\"type\":\"message\",\"id\":[\"x".repeat(megabytes * 1_000_000 / 26);
        fs::write(path, format!("{}{junk}\n", Log::new().user("hi").text())).unwrap();
        time(&format!("a line of {megabytes} MB of junk"), &["repair {} --dry-run"], path);
    }
}

/// A session in which every third line is torn.
fn time_many_breaks(healthy: &Path, torn: &Path, random: &mut Rng) {
    for breaks in [10_000, 100_000] {
        write_session(healthy, Shape::Chatty, breaks * 1500, random);
        write_torn_copy(healthy, torn, |line, _| line % 3 == 2 && line < 3 * breaks);
        time(&format!("{breaks} breaks"), &["repair {} --dry-run"], torn);
    }
}

fn time_unrelated_branches(path: &Path, random: &mut Rng) {
    let mut log = Log::new().user("start");
    for _branch in 0..2 {
        log = log.at("e1");
        for _turn in 0..2500 {
            log = log.user(&code(random, 200)).says(&code(random, 600));
        }
    }
    fs::write(path, log.text()).unwrap();
    time("two unrelated branches of 5,000 messages", &["diff {}", "diff {} --format html"], path);
}

fn time_large_outputs(path: &Path, random: &mut Rng) {
    let log = Log::new().user("start").reply(&[call("a")]).result("a", &code(random, 5_000_000));
    let log = log.at("e2").result("a", &code(random, 5_000_000));
    fs::write(path, log.text()).unwrap();
    time("two tool outputs of 5 MB", &["diff {}"], path);
}
