//! Changes inside a text: by line first, then by word. In Chinese each character is a word.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use serde::Serialize;
use similar::DiffTag;
use unicode_segmentation::UnicodeSegmentation;
use xxhash_rust::xxh3::xxh3_64;

use super::align::diff_hashes;

/// Texts with less in common than this are easier to read one after the other.
const LEAST_SIMILARITY: f64 = 0.4;
/// A stretch of changed lines with more bytes than this is not compared word by word.
const LONGEST_STRETCH: usize = 64 << 10;
/// The most bytes in unchanged text that is too short to be worth showing between two changes.
const LONGEST_FILLER: usize = 2;
/// After this time, what is left of the texts is compared coarsely.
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
pub fn similarity(left: &str, right: &str) -> f64 {
    let mut unmatched_on_left: HashMap<&str, usize> = HashMap::default();
    let mut all_words = 0;
    for word in left.unicode_words() {
        all_words += 1;
        *unmatched_on_left.entry(word).or_default() += 1;
    }
    let mut matched_words = 0;
    for word in right.unicode_words() {
        all_words += 1;
        if let Some(unmatched) = unmatched_on_left.get_mut(word)
            && *unmatched > 0
        {
            *unmatched -= 1;
            // One on each side.
            matched_words += 2;
        }
    }
    if all_words == 0 {
        return if left.trim() == right.trim() { 1.0 } else { 0.0 };
    }
    f64::from(matched_words) / f64::from(all_words)
}

/// Spans that give `old` without the added ones, and `new` without the removed ones.
pub fn word_changes(old: &str, new: &str) -> Vec<Span> {
    let deadline = Instant::now() + PATIENCE;
    let old_lines: Vec<&str> = old.split_inclusive('\n').collect();
    let new_lines: Vec<&str> = new.split_inclusive('\n').collect();
    let mut spans = SpanBuilder::default();
    for lines in compare(&old_lines, &new_lines, deadline) {
        if is_worth_comparing_by_word(&lines, deadline) {
            push_by_word(&mut spans, &lines, deadline);
        } else {
            spans.push(&lines);
        }
    }
    spans.finish()
}

/// A stretch of the old text, and the stretch of the new text that takes its place.
struct TextPair {
    tag: DiffTag,
    old: String,
    new: String,
}

/// Compares two texts that are cut into lines, or into words.
fn compare(old: &[&str], new: &[&str], deadline: Instant) -> Vec<TextPair> {
    let mut pairs = Vec::new();
    // Hashes compare faster than text.
    for operation in diff_hashes(&hashes(old), &hashes(new), deadline) {
        let (tag, old_places, new_places) = operation.as_tag_tuple();
        pairs.push(TextPair { tag, old: old[old_places].concat(), new: new[new_places].concat() });
    }
    pairs
}

fn hashes(pieces: &[&str]) -> Vec<u64> {
    pieces.iter().map(|piece| xxh3_64(piece.as_bytes())).collect()
}

fn is_worth_comparing_by_word(lines: &TextPair, deadline: Instant) -> bool {
    lines.tag == DiffTag::Replace
        && lines.old.len().max(lines.new.len()) <= LONGEST_STRETCH
        && Instant::now() < deadline
        && similarity(&lines.old, &lines.new) >= LEAST_SIMILARITY
}

fn push_by_word(spans: &mut SpanBuilder, lines: &TextPair, deadline: Instant) {
    let old_words: Vec<&str> = lines.old.split_word_bounds().collect();
    let new_words: Vec<&str> = lines.new.split_word_bounds().collect();
    let pairs = compare(&old_words, &new_words, deadline);
    for (place, words) in pairs.iter().enumerate() {
        let is_between_others = place > 0 && place + 1 < pairs.len();
        let is_filler = words.old.len() <= LONGEST_FILLER && !words.old.contains('\n');
        // A lone space between two changes only makes them harder to read, so it becomes part of one larger change.
        if is_between_others && is_filler {
            spans.push_as_changed(words);
        } else {
            spans.push(words);
        }
    }
}

/// Collects spans. Changes that touch become one removed span followed by one added span.
#[derive(Default)]
struct SpanBuilder {
    spans: Vec<Span>,
    /// What has been removed since the last unchanged text.
    removed: String,
    /// What has been added since then.
    added: String,
}

impl SpanBuilder {
    fn push(&mut self, pair: &TextPair) {
        if pair.tag == DiffTag::Equal {
            self.end_change();
            self.append(Change::Same, pair.old.clone());
        } else {
            self.push_as_changed(pair);
        }
    }

    fn push_as_changed(&mut self, pair: &TextPair) {
        self.removed += &pair.old;
        self.added += &pair.new;
    }

    fn end_change(&mut self) {
        let removed = std::mem::take(&mut self.removed);
        self.append(Change::Removed, removed);
        let added = std::mem::take(&mut self.added);
        self.append(Change::Added, added);
    }

    fn append(&mut self, change: Change, text: String) {
        if text.is_empty() {
            return;
        }
        match self.spans.last_mut() {
            Some(last) if last.change == change => last.text += &text,
            _ => self.spans.push(Span { change, text }),
        }
    }

    fn finish(mut self) -> Vec<Span> {
        self.end_change();
        self.spans
    }
}
