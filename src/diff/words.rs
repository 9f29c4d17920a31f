//! Changes inside a text: by line first, then by word. In Chinese each character is a word.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use serde::Serialize;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline};
use unicode_segmentation::UnicodeSegmentation;

/// Texts with less in common than this are easier to read one after the other.
const LEAST_SIMILARITY: f64 = 0.4;
/// A longer stretch of changed lines is not compared word by word.
const LONGEST_STRETCH: usize = 64 << 10;
const PATIENCE: Duration = Duration::from_millis(400);

/// Which side a stretch of text is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    /// Both.
    Same,
    /// The left only.
    Removed,
    /// The right only.
    Added,
}

/// A stretch of text, and which side it is on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Span {
    /// The side.
    pub change: Change,
    /// The text.
    pub text: String,
}

/// How much of their words two texts share, from 0 to 1, whatever the order.
pub fn similarity(a: &str, b: &str) -> f64 {
    let mut unmatched: HashMap<&str, usize> = HashMap::default();
    let (mut shared, mut total) = (0, 0);
    for word in a.unicode_words() {
        *unmatched.entry(word).or_default() += 1;
        total += 1;
    }
    for word in b.unicode_words() {
        total += 1;
        if let Some(left @ 1..) = unmatched.get_mut(word) {
            (*left, shared) = (*left - 1, shared + 2);
        }
    }
    if total == 0 { f64::from(a.trim() == b.trim()) } else { f64::from(shared) / f64::from(total) }
}

/// Spans that give `old` without the added ones, and `new` without the removed ones.
pub fn word_changes(old: &str, new: &str) -> Vec<Span> {
    let mut spans =
        Spans { list: Vec::new(), removed: String::new(), added: String::new(), deadline: Instant::now() + PATIENCE };
    let lines = |text| str::split_inclusive(text, '\n').collect::<Vec<_>>();
    for (tag, old, new) in spans.compare(&lines(old), &lines(new)) {
        let is_worth_it = || {
            old.len().max(new.len()) <= LONGEST_STRETCH
                && Instant::now() < spans.deadline
                && similarity(&old, &new) >= LEAST_SIMILARITY
        };
        if tag != DiffTag::Replace || !is_worth_it() {
            spans.push(tag, &old, &new);
            continue;
        }
        let words = |text| str::split_word_bounds(text).collect::<Vec<_>>();
        let changes = spans.compare(&words(&old), &words(&new));
        for (place, (tag, old, new)) in changes.iter().enumerate() {
            // A lone space between two changes only makes them harder to read.
            let is_filler = old.len() < 3 && !old.contains('\n') && place > 0 && place + 1 < changes.len();
            spans.push(if is_filler { DiffTag::Replace } else { *tag }, old, new);
        }
    }
    spans.push(DiffTag::Equal, "", "");
    spans.list
}

struct Spans {
    list: Vec<Span>,
    removed: String,
    added: String,
    deadline: Instant,
}

impl Spans {
    fn compare(&self, old: &[&str], new: &[&str]) -> Vec<(DiffTag, String, String)> {
        // Hashes compare faster than text.
        let hashes = |pieces: &[&str]| {
            pieces.iter().map(|piece| xxhash_rust::xxh3::xxh3_64(piece.as_bytes())).collect::<Vec<_>>()
        };
        let ops = capture_diff_slices_deadline(Algorithm::Myers, &hashes(old), &hashes(new), Some(self.deadline));
        ops.iter()
            .map(DiffOp::as_tag_tuple)
            .map(|(tag, from, to)| (tag, old[from].concat(), new[to].concat()))
            .collect()
    }

    fn push(&mut self, tag: DiffTag, old: &str, new: &str) {
        if tag != DiffTag::Equal {
            self.removed += old;
            self.added += new;
            return;
        }
        let pending =
            [(Change::Removed, std::mem::take(&mut self.removed)), (Change::Added, std::mem::take(&mut self.added))];
        for (change, text) in
            pending.into_iter().chain([(Change::Same, old.to_owned())]).filter(|(_, text)| !text.is_empty())
        {
            match self.list.last_mut().filter(|last| last.change == change) {
                Some(last) => last.text += &text,
                None => self.list.push(Span { change, text }),
            }
        }
    }
}
