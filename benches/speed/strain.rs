//! The inputs that would show up work that is worse than linear.

use std::fs;
use std::path::Path;

use fastrand::Rng;

use crate::clock::time;
use crate::grow::{Log, call};
use crate::inputs::{code, tear, write_session};

pub fn run(scratch: &Path, random: &mut Rng) {
    let path = scratch.join("hard.jsonl");
    for megabytes in [10, 100] {
        println!("a line of {megabytes} MB of junk");
        let junk = "{\"type\":\"message\",\"id\":[\"x".repeat(megabytes * 1_000_000 / 26);
        fs::write(&path, format!("{}{junk}\n", Log::new().user("hi").text())).unwrap();
        time("repair {} --dry-run", &path, &[]);
    }
    for breaks in [10_000, 100_000] {
        println!("{breaks} breaks");
        write_session(&path, "chatty", breaks * 1500, random);
        let torn = tear(&path, scratch.join("breaks.jsonl"), |line, _| line % 3 == 2 && line < 3 * breaks);
        time("repair {} --dry-run", &torn, &[]);
    }

    println!("two unrelated branches of 5,000 messages");
    let mut branch = |log: Log| (0..2500).fold(log, |log, _| log.user(&code(random, 200)).says(&code(random, 600)));
    let first = branch(Log::new().user("start"));
    fs::write(&path, branch(first.at("e1")).text()).unwrap();
    time("diff {}", &path, &[]);
    time("diff {} --format html", &path, &[]);

    println!("two tool outputs of 5 MB");
    let log = Log::new().user("start").reply(&[call("a")]).result("a", &code(random, 5_000_000));
    fs::write(&path, log.at("e2").result("a", &code(random, 5_000_000)).text()).unwrap();
    time("diff {}", &path, &[]);
}
