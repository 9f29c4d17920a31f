//! Seeded properties of repair, over random sessions and random mixes of damage.

use fastrand::Rng;
use pisess::check::{self, Options};
use pisess::{Session, edit, json};
use serde_json::{Value, json};

use crate::support::grow::{Log, grow};
use crate::support::{Sandbox, errors_at, marks_at, marks_in, repaired_with, session};

/// `PISESS_SEEDS=20000 cargo test damage` runs more.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("PISESS_SEEDS").map_or(usual, |seeds| seeds.parse().unwrap())
}

/// How many of the lines are left once the last reply's batch, if it is waiting, has gone.
fn save_point(lines: &[Value]) -> usize {
    let role = |line: &Value| json::text(&line["message"]["role"]).to_owned();
    let Some(last) = lines.iter().rposition(|line| role(line) != "toolResult") else { return lines.len() };
    let calls =
        json::items(&lines[last]["message"]["content"]).iter().filter(|block| block["type"] == "toolCall").count();
    let is_waiting = lines[last]["message"]["stopReason"] == "toolUse" && lines.len() - last - 1 < calls;
    if is_waiting { last } else { lines.len() }
}

#[test]
fn a_cut_at_any_byte_is_closed_or_repaired_to_the_last_save_point() {
    let nested = |log: &Log| log.text().contains("nested");
    let with_nested_entry = (0..).map(|seed| grow(&mut Rng::with_seed(seed), 3, true)).find(nested).unwrap();
    for log in [with_nested_entry, grow(&mut Rng::with_seed(2), 2, false).version_1()] {
        let bytes = log.text().into_bytes();
        let ends: Vec<usize> = (0..bytes.len()).filter(|&at| bytes[at] == b'\n').map(|at| at + 1).collect();
        for (whole, line) in ends.windows(2).enumerate() {
            let saved = &bytes[..ends[save_point(&log.lines[..=whole]) - 1]];
            let brackets = if log.lines[whole + 1]["type"] == "message" { 2 } else { 1 };
            let ends_in_a_number = brackets == 1 && bytes[line[1] - 3].is_ascii_digit();
            for cut in line[0] + 1..line[1] - 1 {
                let lacks_only_brackets = cut >= line[1] - 1 - brackets && !ends_in_a_number;
                let expected = if lacks_only_brackets { &bytes[..line[1]] } else { saved };
                let torn = [&bytes[..cut], &b"\n"[..cut % 2]].concat();
                assert!(repaired_with(&torn, &Options::default()) == expected, "{}", String::from_utf8_lossy(&torn));
            }
        }
    }
}

/// A file with some of its lines damaged, and the marks whose bytes went with that.
struct Damaged {
    bytes: Vec<u8>,
    lost: Vec<String>,
}

/// Damage to what an entry says. The entry's marks survive it.
fn misshape(entry: &mut Value, random: &mut Rng) {
    let message = &mut entry["message"];
    let has_call = message["content"][2]["type"] == "toolCall";
    match (json::text(&message["role"]), random.u8(..6)) {
        ("assistant", 0) => message["usage"] = Value::Null,
        ("assistant", 1) if has_call => {
            message["content"][2]["arguments"] = [Value::Null, json!("ls"), json!([1])][random.usize(..3)].clone()
        }
        ("assistant", 2) if has_call => message["content"][2]["name"] = ["", "ls -la /tmp"][random.usize(..2)].into(),
        ("assistant", 3) if has_call => message["content"][0]["thinkingSignature"] = "c2ln***".into(),
        ("assistant", _) => message["content"].as_array_mut().unwrap().push(Value::Null),
        ("toolResult", 0..3) => message["content"] = message["content"][0]["text"].clone(),
        ("toolResult", _) => message["usage"] = json!({ "input": 1 }),
        _ => message["content"]
            .as_array_mut()
            .unwrap()
            .push(json!({ "type": "image", "data": "%%", "mimeType": "image/png" })),
    }
}

fn damage(log: &Log, random: &mut Rng, judges_content: bool) -> Damaged {
    let mut entries = log.lines.clone();
    let header = entries.iter().position(|line| line["type"] == "session").unwrap();
    let has_ids = entries[header].get("version").is_some();
    let follows = |at: usize| {
        at > header + 1
            && log
                .lines
                .get(at)
                .is_some_and(|line| line["parentId"] == log.lines[at - 1]["id"] && line["type"] != "leaf")
    };
    let mut lines: Vec<Option<Vec<u8>>> = vec![None; entries.len()];
    let (mut lost, mut touched) = (Vec::new(), Vec::new());
    for _ in 0..random.usize(1..6) {
        let at = random.usize(header + 1..entries.len());
        // Two faults side by side can destroy the only evidence of each other.
        if touched.iter().any(|&other: &usize| other.abs_diff(at) < 2) {
            continue;
        }
        touched.push(at);
        let line = format!("{}\n", entries[at]).into_bytes();
        let cut = random.usize(2..line.len() - 2);
        // In version 1, a line that Pi cannot read shifts what a later compaction keeps.
        let can_be_unread = has_ids || !log.text().contains("compaction");
        // The place of a line that is wholly lost can only be guessed from its neighbours.
        // In a harness file, the loss of a compaction also moves the summary of the one before it.
        let moves_a_summary = entries[at]["type"] == "compaction" && log.text().contains("active_tools_change");
        let can_be_lost = follows(at) && follows(at + 1) && can_be_unread && !moves_a_summary;
        let in_mark =
            |insert: &str| String::from_utf8_lossy(&line).replacen("] ", &format!("] {insert}"), 1).into_bytes();
        let kind = random.u8(..17);
        if kind < 4 && can_be_lost {
            lost.extend(marks_in(&entries[at].to_string()));
        }
        lines[at] = match kind {
            0 if can_be_lost => Some([&line[..cut], b"\n"].concat()),
            1 if can_be_lost => Some(line[..cut].to_vec()),
            2 if can_be_lost => Some(vec![0; line.len()]),
            3 if can_be_lost => Some(Vec::new()),
            4 if can_be_unread => Some(line[..line.len() - 1].to_vec()),
            5 if can_be_unread => Some([&[0; 9][..], &line].concat()),
            6 if can_be_unread => Some([&line[..cut.min(60)], &line].concat()),
            7 if can_be_unread => Some(in_mark(["\n", "\\*", "\x1b", "\r\n"][random.usize(..4)])),
            8 if can_be_unread => Some(format!("{:#}\n", entries[at]).into_bytes()),
            9 => Some([&line, [&b"oops\n"[..], b"<<<<<<< HEAD\n", b"null\n", b"\n"][random.usize(..4)]].concat()),
            10 if has_ids => Some(line.repeat(2)),
            11 if has_ids && follows(at) && follows(at + 1) => {
                Some(String::from_utf8_lossy(&line).replacen("\"id\":", "\"was\":", 1).into_bytes())
            }
            12 if has_ids && follows(at) && follows(at + 1) => {
                entries[at]["parentId"] = entries[at + random.usize(..2)]["id"].clone();
                None
            }
            13 if has_ids => Some([&line[..], b"42\n"].concat()),
            _ => {
                if judges_content && entries[at]["type"] == "message" {
                    misshape(&mut entries[at], random);
                }
                None
            }
        };
    }
    let whole_header = format!("{}\n", entries[header]).into_bytes();
    lines[header] = match random.u8(..20) {
        0 if has_ids => Some(Vec::new()),
        1 if has_ids => Some([&whole_header[..random.usize(2..whole_header.len() - 2)], b"\n"].concat()),
        2 if has_ids => Some(whole_header.repeat(2)),
        3 if header == 0 => Some([b"\xEF\xBB\xBF", &whole_header[..]].concat()),
        _ => None,
    };
    let bytes = lines
        .into_iter()
        .zip(&entries)
        .flat_map(|(line, entry)| line.unwrap_or_else(|| format!("{entry}\n").into_bytes()));
    Damaged { bytes: bytes.collect(), lost }
}

/// Damages `log` and checks everything that a repair promises.
pub fn holds_under_damage(log: &Log, seed: u64, judges_content: bool) {
    let healthy = session(log.text());
    assert!(
        check::plan_repair(&healthy, &Options::default()).unwrap().repaired.is_none(),
        "seed {seed}: a healthy file is changed"
    );
    let Damaged { bytes, lost } = damage(log, &mut Rng::with_seed(seed), judges_content);
    let (before, mut after) = (session(bytes.clone()), session(repaired_with(&bytes, &Options::default())));
    // Where the file leaves a parent open, the right one must be among those that are offered.
    let mut choices = check::Choices::default();
    for remedy in check::validate(&before, &Options::default()).unwrap().findings.iter().flat_map(|f| &f.remedies) {
        if let check::Remedy::Parent(entry, parent) = remedy
            && log.lines.iter().any(|line| line["id"] == **entry && line["parentId"] == **parent)
        {
            choices.parents.push((entry.clone(), parent.clone()));
        }
    }
    if !choices.parents.is_empty() {
        after = check::plan_repair_with(&before, &Options::default(), &choices).unwrap().repaired.unwrap();
    }
    let story = || {
        format!(
            "seed {seed}:\n{}\nbecame\n{}",
            String::from_utf8_lossy(&bytes),
            String::from_utf8_lossy(&after.to_bytes())
        )
    };
    let tips = healthy
        .leaves()
        .into_iter()
        .filter(|&leaf| Some(leaf) != healthy.active_leaf())
        .map(|leaf| (Some(leaf), after.resolve(&healthy.id(leaf)).ok()));
    for (was, is) in tips.chain([(healthy.active_leaf(), after.active_leaf())]) {
        let mut reached = marks_at(&after, is).into_iter();
        for mark in marks_at(&healthy, was).into_iter().filter(|mark| !lost.contains(mark)) {
            assert!(
                reached.any(|other| other == mark),
                "[{mark}] no longer reaches the model in its place; {}",
                story()
            );
        }
        assert!(!marks_at(&after, is).contains(&"nested".to_owned()), "{}", story());
        let id = is.map(|leaf| after.id(leaf)).filter(|id| before.resolve(id).is_ok() && is != after.active_leaf());
        // A lost call leaves orphans on its branch, which only a repair at that leaf mends.
        let is_new = |error: &&str| !errors_at(&before, id.clone()).contains(error) && lost.is_empty();
        assert_eq!(errors_at(&after, id.clone()).into_iter().find(is_new), None, "another leaf got worse; {}", story());
    }
}

#[test]
fn random_damage_loses_nothing_that_survived_it() {
    for seed in seeds(400) {
        let mut random = Rng::with_seed(seed);
        let log = if seed % 4 == 0 { grow(&mut random, 5, false).version_1() } else { grow(&mut random, 6, true) };
        holds_under_damage(&log, seed, true);
    }
}

#[test]
fn undo_gives_back_the_exact_bytes() {
    let sandbox = Sandbox::new();
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let bytes = damage(&grow(random, 4, true), random, true).bytes;
        let path = sandbox.write("s.jsonl", &bytes);
        if let Some(repaired) =
            check::plan_repair(&Session::open(&path).unwrap(), &Options::default()).unwrap().repaired
        {
            edit::replace(&repaired).unwrap();
            assert_ne!(sandbox.read("s.jsonl"), bytes);
            assert!(edit::undo(&path).unwrap().saved.is_none());
        }
        assert_eq!((sandbox.read("s.jsonl"), sandbox.names("").len()), (bytes, 1));
    }
}

#[test]
fn bytes_changed_anywhere_still_give_a_stable_result() {
    for seed in seeds(1500) {
        let random = &mut Rng::with_seed(seed);
        let mut bytes = grow(random, 3, true).text().into_bytes();
        for _ in 0..random.usize(1..8) {
            let at = random.usize(..bytes.len() - 1);
            let span = at..bytes.len().min(at + random.usize(1..400));
            match random.u8(..4) {
                0 => bytes[at] = b"\0\n\"\\{}[],:e1\xff"[random.usize(..13)],
                1 => bytes[span].fill(0),
                2 if bytes.len() > 900 => drop(bytes.drain(span)),
                _ => {
                    let (copy, to) = (bytes[span].to_vec(), random.usize(..bytes.len()));
                    bytes.splice(to..to, copy);
                }
            }
        }
        let repair = check::plan_repair(&session(bytes.clone()), &Options::default());
        let repair = repair.unwrap_or_else(|error| panic!("seed {seed}: {error}\n{}", String::from_utf8_lossy(&bytes)));
        if repair.remaining.is_empty() {
            repaired_with(&bytes, &Options::default());
        }
    }
}
