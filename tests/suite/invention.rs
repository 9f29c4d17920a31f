//! Seeded properties of salvage: a repair may leave a marked gap, and may never state what did not happen.

use std::sync::LazyLock;

use fastrand::Rng;
use pisess::check::{self, Options};
use pisess::json;
use regex::Regex;
use serde_json::{Value, json};

use crate::damage::seeds;
use crate::support::grow::{Log, grow};
use crate::support::{repaired_with, session};

/// A session in which every word says which line it is on, and results have their fields in either order.
fn wordy(random: &mut Rng, has_ids: bool) -> Log {
    let mut log = grow(random, 5, has_ids);
    for (line, entry) in log.lines.iter_mut().enumerate() {
        let mut word = 0;
        for text in prose_of(entry) {
            text.clear();
            let length = [2, 30, 400][random.usize(..3)];
            for _ in 0..random.usize(1..=length) {
                word += 1;
                *text += &format!(
                    "L{line}w{word}{}",
                    [" ", " ", " ", "\n", " \"", "\\", " 修 ", "\x1b["][random.usize(..8)]
                );
            }
        }
        if entry["message"]["role"] == "toolResult" && random.bool() {
            let fields = entry["message"].as_object_mut().unwrap();
            let content = fields.shift_remove("content").unwrap();
            fields.shift_insert(1, "content".into(), content);
        }
    }
    if has_ids { log } else { log.version_1() }
}

/// The strings of an entry that a model reads as text.
fn prose_of(entry: &mut Value) -> Vec<&mut String> {
    let mut prose = Vec::new();
    let mut pending = vec![("", entry)];
    while let Some((key, value)) = pending.pop() {
        match value {
            _ if key == "data" || key == "details" => {}
            Value::String(text) if ["text", "thinking", "summary", "content", "command"].contains(&key) => {
                prose.push(text)
            }
            Value::Array(items) => pending.extend(items.iter_mut().map(|item| ("", item))),
            Value::Object(fields) => pending.extend(fields.iter_mut().map(|(key, field)| (key.as_str(), field))),
            _ => {}
        }
    }
    prose
}

fn texts_of(entry: &Value) -> Vec<String> {
    prose_of(&mut entry.clone()).into_iter().map(|text| text.clone()).collect()
}

/// The runs of text between the marks of a repaired entry, and whether it has a mark.
fn runs_of(entry: &Value) -> (Vec<String>, bool) {
    static NOTE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\n?\[pisess: [^\]]*\]\n?|^(Output|Error) from the \w+ tool:$").unwrap());
    let texts = texts_of(entry);
    let runs = texts.iter().flat_map(|text| NOTE.split(text)).filter(|run| !run.is_empty()).map(str::to_owned);
    (runs.collect(), texts.iter().any(|text| text.contains("[pisess: ")))
}

fn assert_nothing_is_invented(log: &Log, damaged: &[u8], seed: u64) {
    let originals: Vec<Vec<String>> = log.lines.iter().map(texts_of).collect();
    let repaired = session(repaired_with(damaged, &Options::default()));
    for entry in repaired.entries().map(|row| repaired.entry(row)) {
        let (runs, is_marked) = runs_of(&entry);
        let has_every_run = |texts: &&Vec<String>| runs.iter().all(|run| texts.iter().any(|text| text.contains(run)));
        let is_whole = |texts: &&Vec<String>| texts.iter().all(|text| runs.contains(text));
        // An entry whose id was lost with its start gets the id that its children name, or a new one.
        let own = log.lines.iter().position(|line| line["id"].is_string() && line["id"] == entry["id"]);
        let keeps_its_start = !entry.to_string().contains("the start of this entry");
        let sources = own.filter(|_| keeps_its_start).map_or(&originals[..], |line| &originals[line..=line]);
        let mut sources = sources.iter().filter(has_every_run).peekable();
        assert!(sources.peek().is_some(), "seed {seed}: no one entry has the text of {entry}");
        assert!(
            runs.is_empty() || is_marked || sources.any(|texts| is_whole(&texts)),
            "seed {seed}: shortened with no mark: {entry}"
        );
    }
}

fn wrap(text: &[u8], width: usize, ending: &[u8]) -> Vec<u8> {
    let pieces = text.split(|&byte| byte == b'\n').flat_map(|line| line.chunks(width));
    pieces.flat_map(|piece| [piece, ending].concat()).collect()
}

/// As `fold -s` does, but counting characters.
fn wrap_at_spaces(text: &str, width: usize) -> String {
    let mut wrapped = String::new();
    for mut line in text.lines() {
        while let Some((end, _)) = line.char_indices().nth(width) {
            let end = line[..end].rfind(' ').map_or(end, |space| space + 1);
            wrapped += &format!("{}\n", &line[..end]);
            line = &line[end..];
        }
        wrapped += &format!("{line}\n");
    }
    wrapped
}

#[test]
fn zeroed_pages_never_join_two_entries_or_shorten_one_unmarked() {
    for seed in seeds(600) {
        let random = &mut Rng::with_seed(seed);
        let log = wordy(random, seed % 4 != 0);
        let mut bytes = log.text().into_bytes();
        if seed % 3 == 0 {
            bytes = wrap(&bytes, random.usize(40..200), b"\n");
        }
        for _ in 0..random.usize(1..4) {
            let (start, length) = (random.usize(200..bytes.len()), [2, 40, 512, 4096][random.usize(..4)]);
            let end = bytes.len().min(start + length);
            bytes[start..end].fill(0);
        }
        assert_nothing_is_invented(&log, &bytes, seed);
    }
}

#[test]
fn cut_lines_come_back_marked_whether_or_not_the_file_is_then_wrapped() {
    for seed in seeds(400) {
        let random = &mut Rng::with_seed(seed);
        let log = wordy(random, seed % 4 != 0);
        let mut lines: Vec<Vec<u8>> = log.lines.iter().map(|line| format!("{line}\n").into_bytes()).collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(1..lines.len());
            let length = random.usize(1..=lines[at].len());
            lines[at].truncate(length);
            lines[at].extend(&b"\n"[..random.usize(..2)]);
        }
        let mut bytes = lines.concat();
        if seed % 3 == 0 {
            bytes = wrap(&bytes, random.usize(40..200), b"\n");
        }
        assert_nothing_is_invented(&log, &bytes, seed);
    }
}

#[test]
fn wrapping_is_undone_exactly() {
    for seed in seeds(300) {
        let random = &mut Rng::with_seed(seed);
        // One break alone can be text. A long last prompt gives each width a second.
        let mut log = wordy(random, true).user(&"long ".repeat(1000));
        if seed % 4 == 0 {
            log = wordy(random, false);
            log.lines.push(Log::new().user(&"long ".repeat(1000)).version_1().lines.remove(1));
        }
        let (text, width) = (log.text(), random.usize(40..=[200, 2000][seed as usize % 2]));
        let crlf = text.replace('\n', "\r\n");
        for (wrapped, expected) in [
            (wrap(text.as_bytes(), width, b"\n"), &text),
            (wrap_at_spaces(&text, width).into_bytes(), &text),
            (wrap(text.as_bytes(), width, b"\r\n"), &crlf),
        ] {
            let report = check::validate(&session(wrapped.clone()), &Options::default()).unwrap();
            assert_eq!(report.count(check::Severity::Error), 1, "seed {seed}");
            assert!(repaired_with(&wrapped, &Options::default()) == expected.as_bytes(), "seed {seed}, width {width}");
        }
    }
}

#[test]
fn a_file_that_was_wrapped_twice_comes_back_exactly() {
    for seed in seeds(40) {
        let text = wordy(&mut Rng::with_seed(seed), true).user(&"long".repeat(1000)).text();
        let wrapped = wrap(&wrap(text.as_bytes(), 200, b"\n"), 76, b"\n");
        assert!(repaired_with(&wrapped, &Options::default()) == text.as_bytes(), "seed {seed}");
    }
}

#[test]
fn one_break_anywhere_is_taken_out_or_is_part_of_the_text() {
    let log = Log::new().user(&"x".repeat(900)).says("say \"é\"\x1b").with(json!({ "responseId": "r1" })).user("next");
    let text = log.text().into_bytes();
    let line = text.iter().position(|&byte| byte == b'x').unwrap() + 950..text.len() - 1;
    let mut kept = 0;
    for at in line.filter(|&at| text[at] != b'\n' && text[at - 1] != b'\n') {
        let after = repaired_with(&[&text[..at], b"\n", &text[at..]].concat(), &Options::default());
        if after != text {
            assert_eq!(after, [&text[..at], br"\n", &text[at..]].concat(), "at {at}");
            let mut prose = session(after).context(session(text.clone()).active_leaf()).messages.into();
            assert!(
                prose_of(&mut prose).iter().any(|text| text.contains('\n')),
                "at {at}: {}",
                json::to_string(&prose)
            );
            kept += 1;
        }
    }
    assert!((10..30).contains(&kept), "{kept}");
}
