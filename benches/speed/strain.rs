//! The inputs that would show up work that is worse than linear.

use std::fs;
use std::path::Path;

use fastrand::Rng;

use crate::clock::Race;
use crate::grow::{Log, call};
use crate::inputs::{code, tear, write_session};

fn time(title: &str, commands: &[&str], path: &Path) {
    let mut race = Race::default();
    commands.iter().for_each(|words| race.reader(words, path));
    drop(race.run(title, &[]));
}

pub fn run(scratch: &Path, random: &mut Rng) {
    let path = scratch.join("hard.jsonl");
    for megabytes in [10, 100] {
        let junk = "{\"type\":\"message\",\"id\":[\"x".repeat(megabytes * 1_000_000 / 26);
        fs::write(&path, format!("{}{junk}\n", Log::new().user("hi").text())).unwrap();
        time(&format!("a line of {megabytes} MB of junk"), &["repair {} --dry-run"], &path);
    }
    for breaks in [10_000, 100_000] {
        write_session(&path, "chatty", breaks * 1500, random);
        let torn = tear(&path, scratch.join("breaks.jsonl"), |line, _| line % 3 == 2 && line < 3 * breaks);
        time(&format!("{breaks} breaks"), &["repair {} --dry-run"], &torn);
    }

    let mut branch = |log: Log| (0..2500).fold(log, |log, _| log.user(&code(random, 200)).says(&code(random, 600)));
    let first = branch(Log::new().user("start"));
    fs::write(&path, branch(first.at("e1")).text()).unwrap();
    time("two unrelated branches of 5,000 messages", &["diff {}", "diff {} --format html"], &path);

    let log = Log::new().user("start").reply(&[call("a")]).result("a", &code(random, 5_000_000));
    fs::write(&path, log.at("e2").result("a", &code(random, 5_000_000)).text()).unwrap();
    time("two tool outputs of 5 MB", &["diff {}"], &path);
}
