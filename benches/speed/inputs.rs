//! Healthy sessions of any size and shape, and damaged ones, from a seed.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::grow::{Log, call, image, text};

/// A new branch starts at the end of one of the latest turns, of which this many are candidates.
const BRANCH_REACH: usize = 8;

#[derive(Clone, Copy)]
pub enum Shape {
    /// Turns with many tool calls.
    Long,
    /// Short prompts and answers on one chain.
    Chatty,
    /// Turns with one large image each.
    Images,
    /// Short prompts and answers on many branches.
    Bushy,
}

impl Shape {
    pub const ALL: [Shape; 4] = [Shape::Long, Shape::Chatty, Shape::Images, Shape::Bushy];

    pub fn name(self) -> &'static str {
        match self {
            Shape::Long => "long",
            Shape::Chatty => "chatty",
            Shape::Images => "images",
            Shape::Bushy => "bushy",
        }
    }

    fn compacts_after(self, turn_number: usize) -> bool {
        match self {
            Shape::Long | Shape::Images => turn_number.is_multiple_of(12),
            Shape::Chatty | Shape::Bushy => false,
        }
    }

    fn may_branch_at(self, turn_number: usize) -> bool {
        match self {
            Shape::Long | Shape::Images => turn_number.is_multiple_of(40),
            Shape::Bushy => turn_number.is_multiple_of(2),
            Shape::Chatty => false,
        }
    }
}

/// Something like source code, with the escapes that it needs in JSON.
pub fn code(random: &mut Rng, bytes: usize) -> String {
    let words = ["let", "entry", "=", "parse(line);", "\"id\"", "if", "{", "}", "return", "\n    ", "\n", "修复", "//"];
    let suffixes = ["", "s", "_2", "_of"];
    let mut code = String::new();
    while code.len() < bytes {
        code += words[random.usize(..words.len())];
        code += suffixes[random.usize(..suffixes.len())];
        code += " ";
    }
    code
}

/// One prompt and all that answers it, as a session of its own.
fn turn(shape: Shape, turn_number: usize, random: &mut Rng) -> Log {
    let mut log = Log::new().user(&code(random, 60));
    match shape {
        Shape::Long => {
            for step in 0..random.usize(1..12) {
                let id = format!("call_{turn_number}_{step}");
                let output_bytes = 100 << random.usize(..8);
                log = log.reply(&[text(&code(random, 150)), call(&id)]);
                log = log.result(&id, &code(random, output_bytes));
            }
        }
        Shape::Images => {
            let id = format!("call_{turn_number}_0");
            let picture = image(random.usize(200_000..900_000));
            log = log.reply(&[call(&id)]).result(&id, "").with(json!({ "content": [picture] }));
        }
        Shape::Chatty | Shape::Bushy => {}
    }
    log.says(&code(random, 80))
}

fn entry_id(number: usize) -> String {
    format!("{number:08x}")
}

/// Writes a session of about `bytes`, a turn at a time.
pub fn write_session(path: &Path, shape: Shape, bytes: usize, random: &mut Rng) {
    let mut out = BufWriter::new(File::create(path).unwrap());
    let mut header = Log::new().lines.remove(0);
    header["id"] = format!("{:032x}", random.u128(..)).into();
    writeln!(out, "{header}").unwrap();

    let mut bytes_written = 0;
    let mut entries_written = 0;
    // The id of each turn's last entry, after the null that is the first turn's parent.
    let mut turn_ends = vec![Value::Null];
    while bytes_written < bytes {
        let turn_number = turn_ends.len();
        let mut log = turn(shape, turn_number, random);
        if shape.compacts_after(turn_number) {
            let prompt_id = entry_id(entries_written + 1);
            log = log.compaction(&code(random, 2000), &prompt_id);
        }
        let turns_back =
            if shape.may_branch_at(turn_number) { random.usize(..turn_ends.len().min(BRANCH_REACH)) } else { 0 };
        let mut parent = turn_ends[turn_ends.len() - 1 - turns_back].clone();
        for mut entry in log.lines.drain(1..) {
            entries_written += 1;
            entry["id"] = entry_id(entries_written).into();
            entry["parentId"] = parent;
            parent = entry["id"].clone();
            let line = format!("{entry}\n");
            out.write_all(line.as_bytes()).unwrap();
            bytes_written += line.len();
        }
        turn_ends.push(parent);
    }
}

/// Writes a folder of sessions of widely varying size.
pub fn write_store(folder: &Path, bytes: usize, random: &mut Rng) {
    fs::create_dir(folder).unwrap();
    let mut written = 0;
    while written < bytes {
        let size = 8000 << random.usize(..9);
        write_session(&folder.join(format!("{written}.jsonl")), Shape::Long, size, random);
        written += size;
    }
}

/// Copies a session, and cuts some lines in half. `is_picked` is given a line's index and the number of lines.
pub fn write_torn_copy(source: &Path, target: &Path, is_picked: impl Fn(usize, usize) -> bool) {
    let bytes = fs::read(source).unwrap();
    let lines: Vec<&[u8]> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
    let mut out = BufWriter::new(File::create(target).unwrap());
    for (index, line) in lines.iter().enumerate() {
        let kept = if is_picked(index, lines.len()) { line.len() / 2 } else { line.len() - 1 };
        out.write_all(&line[..kept]).unwrap();
        out.write_all(b"\n").unwrap();
    }
}
