//! Healthy sessions of any size and shape, and damaged ones, from a seed.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::grow::{Log, call, image, text};

pub const SHAPES: [&str; 4] = ["long", "chatty", "images", "bushy"];

/// Something like source code, with the escapes that it needs in JSON.
pub fn code(random: &mut Rng, bytes: usize) -> String {
    let words = ["let", "entry", "=", "parse(line);", "\"id\"", "if", "{", "}", "return", "\n    ", "\n", "修复", "//"];
    let mut out = String::new();
    while out.len() < bytes {
        out += &format!("{}{} ", words[random.usize(..words.len())], ["", "s", "_2", "_of"][random.usize(..4)]);
    }
    out
}

fn turn(shape: &str, number: usize, random: &mut Rng) -> Log {
    let log = Log::new().user(&code(random, 60));
    let id = |step: usize| format!("call_{number}_{step}");
    let log = match shape {
        "long" => (0..random.usize(1..12)).fold(log, |log, step| {
            let length = 100 << random.usize(..8);
            log.reply(&[text(&code(random, 150)), call(&id(step))]).result(&id(step), &code(random, length))
        }),
        "images" => {
            let picture = image(random.usize(200_000..900_000));
            log.reply(&[call(&id(0))]).result(&id(0), "").with(json!({ "content": [picture] }))
        }
        _ => log,
    };
    log.says(&code(random, 80))
}

/// Writes a session of about `bytes`, a turn at a time.
pub fn write_session(path: &Path, shape: &str, bytes: usize, random: &mut Rng) {
    let mut out = BufWriter::new(File::create(path).unwrap());
    let mut header = Log::new().lines.remove(0);
    header["id"] = format!("{:032x}", random.u128(..)).into();
    writeln!(out, "{header}").unwrap();
    let (mut written, mut entries, mut ends) = (0, 0, vec![Value::Null]);
    let (fold_every, branch_every) = match shape {
        "bushy" => (usize::MAX, 2),
        "chatty" => (usize::MAX, usize::MAX),
        _ => (12, 40),
    };
    for number in 1.. {
        if written >= bytes {
            break;
        }
        let mut log = turn(shape, number, random);
        if number % fold_every == 0 {
            log = log.compaction(&code(random, 2000), &format!("{:08x}", entries + 1));
        }
        let back = if number % branch_every == 0 { random.usize(..ends.len().min(8)) } else { 0 };
        let mut parent = ends[ends.len() - 1 - back].clone();
        for mut entry in log.lines.drain(1..) {
            entries += 1;
            entry["id"] = format!("{entries:08x}").into();
            entry["parentId"] = std::mem::replace(&mut parent, entry["id"].clone());
            let line = format!("{entry}\n");
            written += line.len();
            out.write_all(line.as_bytes()).unwrap();
        }
        ends.push(parent);
    }
}

/// A folder of sessions of widely varying size.
pub fn write_store(folder: &Path, bytes: usize, random: &mut Rng) {
    fs::create_dir(folder).unwrap();
    let mut written = 0;
    while written < bytes {
        let size = 8000 << random.usize(..9);
        write_session(&folder.join(format!("{written}.jsonl")), "long", size, random);
        written += size;
    }
}

/// A copy of `source` in which each of the lines picked is cut in half.
pub fn tear(source: &Path, target: PathBuf, is_picked: impl Fn(usize, usize) -> bool) -> PathBuf {
    let bytes = fs::read(source).unwrap();
    let lines: Vec<&[u8]> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
    let mut out = BufWriter::new(File::create(&target).unwrap());
    for (number, line) in lines.iter().enumerate() {
        let kept = if is_picked(number, lines.len()) { line.len() / 2 } else { line.len() - 1 };
        out.write_all(&[&line[..kept], b"\n"].concat()).unwrap();
    }
    target
}
