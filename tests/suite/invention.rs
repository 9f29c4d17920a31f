//! Seeded properties of salvage: a repair may leave a marked gap, and may never state what did not happen.

use std::ops::Range;
use std::sync::LazyLock;

use fastrand::Rng;
use pisess::check::{self, Options};
use pisess::json;
use regex::Regex;
use serde_json::{Value, json};

use crate::damage::seeds;
use crate::support::grow::{Branches, Log, grow, pick};
use crate::support::{repaired_with, session};

/// A session in which every word says which line it is on, and results have their fields in either order.
fn wordy(random: &mut Rng, branches: Branches) -> Log {
    let mut log = grow(random, 5, branches);
    for (line, entry) in log.lines.iter_mut().enumerate() {
        let mut word = 0;
        for text in prose_of(entry) {
            text.clear();
            let most_words = pick(random, &[2, 30, 400]);
            for _ in 0..random.usize(1..=most_words) {
                word += 1;
                let separator = pick(random, &[" ", " ", " ", "\n", " \"", "\\", " 修 ", "\x1b["]);
                *text += &format!("L{line}w{word}{separator}");
            }
        }
        let has_content_first = entry["message"]["role"] == "toolResult" && random.bool();
        if has_content_first {
            let fields = entry["message"].as_object_mut().unwrap();
            let content = fields.shift_remove("content").unwrap();
            fields.shift_insert(1, "content".into(), content);
        }
    }
    log
}

/// A wordy session, which for every fourth seed is in version 1.
fn wordy_in_either_version(random: &mut Rng, seed: u64) -> Log {
    if seed.is_multiple_of(4) { wordy(random, Branches::Never).version_1() } else { wordy(random, Branches::Allowed) }
}

/// The strings of an entry that a model reads as text.
fn prose_of(entry: &mut Value) -> Vec<&mut String> {
    let mut prose = Vec::new();
    let mut pending = vec![("", entry)];
    while let Some((key, value)) = pending.pop() {
        if key == "data" || key == "details" {
            continue;
        }
        match value {
            Value::String(text) if ["text", "thinking", "summary", "content", "command"].contains(&key) => {
                prose.push(text);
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

/// The runs of text between the notes that a repair has put in.
fn runs_between_notes(texts: &[String]) -> Vec<&str> {
    static NOTE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\n?\[pisess: [^\]]*\]\n?|^(Output|Error) from the \w+ tool:$").unwrap());
    texts.iter().flat_map(|text| NOTE.split(text)).filter(|run| !run.is_empty()).collect()
}

/// The indexes of the lines of `log` that a repaired entry may have come from.
fn possible_sources(log: &Log, entry: &Value) -> Range<usize> {
    // An entry whose id was lost with its start gets the id that its children name, or a new one.
    let keeps_its_start = !entry.to_string().contains("the start of this entry");
    let same_id = log.lines.iter().position(|line| line["id"].is_string() && line["id"] == entry["id"]);
    match same_id {
        Some(line) if keeps_its_start => line..line + 1,
        _ => 0..log.lines.len(),
    }
}

fn has_every_run(original: &[String], runs: &[&str]) -> bool {
    runs.iter().all(|run| original.iter().any(|text| text.contains(run)))
}

fn is_kept_whole(original: &[String], runs: &[&str]) -> bool {
    original.iter().all(|text| runs.contains(&text.as_str()))
}

/// Each repaired entry has its text from one original entry, and has either all of it or a note that marks the gap.
fn assert_nothing_is_invented(log: &Log, damaged: &[u8], seed: u64) {
    let originals: Vec<Vec<String>> = log.lines.iter().map(texts_of).collect();
    let repaired = session(repaired_with(damaged, &Options::default()));
    for row in repaired.entries() {
        let entry = repaired.entry(row);
        let texts = texts_of(&entry);
        let runs = runs_between_notes(&texts);
        let candidates = &originals[possible_sources(log, &entry)];
        let sources: Vec<_> = candidates.iter().filter(|original| has_every_run(original, &runs)).collect();
        assert!(!sources.is_empty(), "seed {seed}: no one entry has the text of {entry}");

        let is_marked = texts.iter().any(|text| text.contains("[pisess: "));
        let is_whole = sources.iter().any(|original| is_kept_whole(original, &runs));
        assert!(runs.is_empty() || is_marked || is_whole, "seed {seed}: shortened with no mark: {entry}");
    }
}

/// Breaks each line after every `width` bytes.
fn wrap(text: &[u8], width: usize, line_ending: &[u8]) -> Vec<u8> {
    let mut wrapped = Vec::new();
    for line in text.split(|&byte| byte == b'\n') {
        for piece in line.chunks(width) {
            wrapped.extend(piece);
            wrapped.extend(line_ending);
        }
    }
    wrapped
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
        let log = wordy_in_either_version(random, seed);
        let mut bytes = log.text().into_bytes();
        if seed % 3 == 0 {
            bytes = wrap(&bytes, random.usize(40..200), b"\n");
        }
        for _ in 0..random.usize(1..4) {
            let start = random.usize(200..bytes.len());
            let length = pick(random, &[2, 40, 512, 4096]);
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
        let log = wordy_in_either_version(random, seed);
        let mut lines: Vec<Vec<u8>> = log.lines.iter().map(|line| format!("{line}\n").into_bytes()).collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(1..lines.len());
            let length = random.usize(1..=lines[at].len());
            lines[at].truncate(length);
            let ending = pick(random, &["", "\n"]);
            lines[at].extend(ending.as_bytes());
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
        // A single break could be part of the text. A long last prompt makes sure that there are more, at any width.
        let mut log = wordy(random, Branches::Allowed).user(&"long ".repeat(1000));
        if seed % 4 == 0 {
            log = wordy(random, Branches::Never).version_1();
            log.lines.push(Log::new().user(&"long ".repeat(1000)).version_1().lines.remove(1));
        }
        let text = log.text();
        let widest = if seed % 2 == 0 { 200 } else { 2000 };
        let width = random.usize(40..=widest);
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
        let text = wordy(&mut Rng::with_seed(seed), Branches::Allowed).user(&"long".repeat(1000)).text();
        let wrapped = wrap(&wrap(text.as_bytes(), 200, b"\n"), 76, b"\n");
        assert!(repaired_with(&wrapped, &Options::default()) == text.as_bytes(), "seed {seed}");
    }
}

#[test]
fn one_break_anywhere_is_taken_out_or_is_part_of_the_text() {
    let log = Log::new().user(&"x".repeat(900)).says("say \"é\"\x1b").with(json!({ "responseId": "r1" })).user("next");
    let text = log.text().into_bytes();
    // The breaks go in the entries after the long prompt.
    let start = text.iter().position(|&byte| byte == b'x').unwrap() + 950;
    let mut kept = 0;
    for at in start..text.len() - 1 {
        if text[at] == b'\n' || text[at - 1] == b'\n' {
            continue;
        }
        let after = repaired_with(&[&text[..at], b"\n", &text[at..]].concat(), &Options::default());
        if after == text {
            continue;
        }
        // A break that stays must have been escaped, and must be in text that the model reads.
        assert_eq!(after, [&text[..at], br"\n", &text[at..]].concat(), "at {at}");
        let leaf = session(text.clone()).active_leaf();
        let messages: Value = session(after).context(leaf).messages.into();
        let is_in_prose = texts_of(&messages).iter().any(|text| text.contains('\n'));
        assert!(is_in_prose, "at {at}: {}", json::to_string(&messages));
        kept += 1;
    }
    assert!((10..30).contains(&kept), "{kept}");
}
