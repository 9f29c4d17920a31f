//! Damages a session at random, in ways that a repair must be able to mend.

use fastrand::Rng;
use pisess::json;
use serde_json::{Value, json};

use crate::support::grow::{Log, pick};
use crate::support::marks_in;

/// Which kinds of fault to make.
#[derive(Clone, Copy, PartialEq)]
pub enum Faults {
    /// Faults in the bytes and in the links between entries.
    Structure,
    /// Those, and messages of the wrong shape.
    StructureAndContent,
}

/// A file with some of its lines damaged.
pub struct Damaged {
    pub bytes: Vec<u8>,
    /// The marks whose bytes went with the damage.
    pub lost: Vec<String>,
}

/// Damages up to five entries, and sometimes the header.
pub fn damage(log: &Log, random: &mut Rng, faults: Faults) -> Damaged {
    let header = log.lines.iter().position(|line| line["type"] == "session").unwrap();
    let has_ids = log.lines[header].get("version").is_some();
    let mut damager = Damager { log, header, has_ids, faults, lost: Vec::new() };

    let mut lines: Vec<Vec<u8>> = log.lines.iter().map(line_of).collect();
    let mut touched: Vec<usize> = Vec::new();
    for _ in 0..random.usize(1..6) {
        let at = random.usize(header + 1..lines.len());
        // Two faults side by side can destroy the only evidence of each other.
        if touched.iter().any(|other| other.abs_diff(at) < 2) {
            continue;
        }
        touched.push(at);
        lines[at] = damager.damage_entry(at, random);
    }
    lines[header] = damager.damage_header(random);
    Damaged { bytes: lines.concat(), lost: damager.lost }
}

struct Damager<'a> {
    log: &'a Log,
    /// The index of the header, which is not the first line in every dialect.
    header: usize,
    /// False in version 1.
    has_ids: bool,
    faults: Faults,
    lost: Vec<String>,
}

impl Damager<'_> {
    /// The bytes that take the place of the line at this index.
    fn damage_entry(&mut self, at: usize, random: &mut Rng) -> Vec<u8> {
        let mut entry = self.log.lines[at].clone();
        let line = line_of(&entry);
        let cut = random.usize(2..line.len() - 2);
        let can_be_unread = self.tolerates_unread_lines();
        let can_be_lost = self.can_be_lost(at);
        let can_lose_links = self.has_ids && self.is_inside_chain(at);

        let kind = random.u8(..17);
        if kind < 4 && can_be_lost {
            self.lost.extend(marks_in(&entry.to_string()));
        }
        match kind {
            // The entry is lost: it is torn, torn with the next line glued to it, zeroed, or gone.
            0 if can_be_lost => [&line[..cut], b"\n"].concat(),
            1 if can_be_lost => line[..cut].to_vec(),
            2 if can_be_lost => vec![0; line.len()],
            3 if can_be_lost => Vec::new(),

            // The entry is all there, but Pi cannot read it: it has no line feed, follows zeros, follows a false
            // start, has something in a string that JSON forbids, or is pretty-printed.
            4 if can_be_unread => line[..line.len() - 1].to_vec(),
            5 if can_be_unread => [&[0; 9][..], &line].concat(),
            6 if can_be_unread => [&line[..cut.min(60)], &line].concat(),
            7 if can_be_unread => {
                let forbidden = pick(random, &["\n", "\\*", "\x1b", "\r\n"]);
                replace_first(&line, "] ", &format!("] {forbidden}"))
            }
            8 if can_be_unread => format!("{entry:#}\n").into_bytes(),

            // The entry is followed by a line that does not belong.
            9 => {
                let junk = pick(random, &["oops\n", "<<<<<<< HEAD\n", "null\n", "\n"]);
                [&line, junk.as_bytes()].concat()
            }
            10 if self.has_ids => line.repeat(2),
            13 if self.has_ids => [&line[..], b"42\n"].concat(),

            // The entry has no id, or has itself or its child as its parent.
            11 if can_lose_links => replace_first(&line, "\"id\":", "\"was\":"),
            12 if can_lose_links => {
                entry["parentId"] = self.log.lines[at + random.usize(..2)]["id"].clone();
                line_of(&entry)
            }

            _ => {
                if self.faults == Faults::StructureAndContent && entry["type"] == "message" {
                    misshape(&mut entry["message"], random);
                }
                line_of(&entry)
            }
        }
    }

    /// The header is gone, torn, repeated or behind a byte order mark; most often it is left alone.
    fn damage_header(&self, random: &mut Rng) -> Vec<u8> {
        let line = line_of(&self.log.lines[self.header]);
        match random.u8(..20) {
            0 if self.has_ids => Vec::new(),
            1 if self.has_ids => {
                let cut = random.usize(2..line.len() - 2);
                [&line[..cut], b"\n"].concat()
            }
            2 if self.has_ids => line.repeat(2),
            3 if self.header == 0 => [b"\xEF\xBB\xBF", &line[..]].concat(),
            _ => line,
        }
    }

    /// In version 1, a line that Pi cannot read shifts what a later compaction keeps.
    fn tolerates_unread_lines(&self) -> bool {
        self.has_ids || !self.log.text().contains("compaction")
    }

    fn can_be_lost(&self, at: usize) -> bool {
        // In a harness file, the loss of a compaction also moves the summary of the one before it.
        let moves_a_summary =
            self.log.lines[at]["type"] == "compaction" && self.log.text().contains("active_tools_change");
        // The place of a line that is wholly lost can only be guessed from its neighbours.
        self.is_inside_chain(at) && self.tolerates_unread_lines() && !moves_a_summary
    }

    /// Whether the line before this entry is its parent, and the line after it is its child.
    fn is_inside_chain(&self, at: usize) -> bool {
        self.follows_its_parent(at) && self.follows_its_parent(at + 1)
    }

    fn follows_its_parent(&self, at: usize) -> bool {
        let Some(entry) = self.log.lines.get(at) else { return false };
        at > self.header + 1 && entry["parentId"] == self.log.lines[at - 1]["id"] && entry["type"] != "leaf"
    }
}

fn line_of(entry: &Value) -> Vec<u8> {
    format!("{entry}\n").into_bytes()
}

fn replace_first(line: &[u8], old: &str, new: &str) -> Vec<u8> {
    String::from_utf8_lossy(line).replacen(old, new, 1).into_bytes()
}

/// Gives a message a shape that Pi or a provider cannot take. Its marks survive.
fn misshape(message: &mut Value, random: &mut Rng) {
    // A reply that `grow` gives calls has thinking first, then text, and then the calls.
    let has_call = message["content"][2]["type"] == "toolCall";
    match (json::text(&message["role"]), random.u8(..6)) {
        ("assistant", 0) => message["usage"] = Value::Null,
        ("assistant", 1) if has_call => {
            message["content"][2]["arguments"] = pick(random, &[Value::Null, json!("ls"), json!([1])]);
        }
        ("assistant", 2) if has_call => message["content"][2]["name"] = pick(random, &["", "ls -la /tmp"]).into(),
        ("assistant", 3) if has_call => message["content"][0]["thinkingSignature"] = "c2ln***".into(),
        ("assistant", _) => message["content"].as_array_mut().unwrap().push(Value::Null),
        ("toolResult", 0..3) => message["content"] = message["content"][0]["text"].clone(),
        ("toolResult", _) => message["usage"] = json!({ "input": 1 }),
        _ => {
            let not_base64 = json!({ "type": "image", "data": "%%", "mimeType": "image/png" });
            message["content"].as_array_mut().unwrap().push(not_base64);
        }
    }
}
