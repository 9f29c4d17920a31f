//! Finding the lines that could match a pattern, in the raw bytes and however their text is escaped.

use std::collections::BTreeSet;
use std::ops::Range;

use memchr::{memchr, memrchr};
use rayon::prelude::*;
use regex::bytes::Regex;
use regex_syntax::hir::literal::Extractor;
use regex_syntax::hir::{Hir, HirKind};

use crate::json;
use crate::read::scan::{OnProgress, first_line_start};

/// How much of a file one task searches.
const CHUNK_BYTES: usize = 4 << 20;
/// The most texts that a sieve looks for at once.
const MOST_TEXTS: usize = 64;
/// How many of a pattern's first parts are tried as the start of the required text.
const MOST_STARTS: usize = 32;

/// A quick test that every line with a match passes, and most others fail.
pub(super) struct Sieve {
    regex: Regex,
}

impl Sieve {
    /// `None` if the pattern has no text that every match must hold.
    pub fn for_pattern(pattern: &Hir) -> Option<Sieve> {
        // A line holds a match's text either in JSON's usual spelling, or with one of its characters escaped.
        let mut usual_spellings = BTreeSet::new();
        let mut escape_codes = BTreeSet::new();
        for text in required_texts(pattern)? {
            let quoted = serde_json::to_string(&text).ok()?;
            usual_spellings.insert(regex::escape(&quoted[1..quoted.len() - 1]));
            if text.contains('/') {
                // JSON also allows `\/` for a slash.
                usual_spellings.insert(r"\\/".to_owned());
            }
            for character in text.chars() {
                let first_unit = character.encode_utf16(&mut [0; 2])[0];
                escape_codes.insert(format!("{first_unit:04x}"));
            }
        }
        let source = format!(r"{}|\\u(?i:{})", any_of(usual_spellings), any_of(escape_codes));
        Some(Sieve { regex: Regex::new(&source).ok()? })
    }

    pub fn passes(&self, line: &[u8]) -> bool {
        self.regex.is_match(line)
    }

    /// The span of each line that passes, with its line feed.
    pub fn lines(&self, text: &[u8], progress: OnProgress) -> Vec<Range<usize>> {
        let chunk_starts = (0..text.len()).into_par_iter().step_by(CHUNK_BYTES);
        chunk_starts.flat_map_iter(|start| self.lines_in_chunk(text, start, progress)).collect()
    }

    /// A line belongs to the chunk in which it starts.
    fn lines_in_chunk(&self, text: &[u8], chunk_start: usize, progress: OnProgress) -> Vec<Range<usize>> {
        let chunk = chunk_start..text.len().min(chunk_start + CHUNK_BYTES);
        progress(chunk.len() as u64);
        let mut spans = Vec::new();
        let Some(mut from) = first_line_start(text, &chunk) else { return spans };
        let end = line_end(text, chunk.end - 1);
        while let Some(found) = self.regex.find(&text[from..end]) {
            let at = from + found.start();
            let start = memrchr(b'\n', &text[from..at]).map_or(from, |feed| from + feed + 1);
            from = line_end(text, at);
            spans.push(start..from);
        }
        spans
    }
}

/// The end of the line that holds the byte at `at`, after its line feed.
pub(super) fn line_end(text: &[u8], at: usize) -> usize {
    memchr(b'\n', &text[at..]).map_or(text.len(), |feed| at + feed + 1)
}

fn any_of(alternatives: BTreeSet<String>) -> String {
    Vec::from_iter(alternatives).join("|")
}

/// Texts of which every match holds at least one.
///
/// A pattern may have several such sets. The one whose shortest text is longest lets the fewest lines through.
fn required_texts(pattern: &Hir) -> Option<Vec<String>> {
    let parts = match pattern.kind() {
        HirKind::Concat(parts) => parts.as_slice(),
        HirKind::Capture(group) => return required_texts(&group.sub),
        _ => std::slice::from_ref(pattern),
    };
    let mut best = None;
    let mut best_length = 0;
    for start in 0..parts.len().min(MOST_STARTS) {
        let Some(texts) = starting_texts(&parts[start..]) else { continue };
        let shortest = texts.iter().map(String::len).min().unwrap_or(0);
        if shortest > best_length {
            best = Some(texts);
            best_length = shortest;
        }
    }
    best
}

/// Texts with one of which every match of `parts` starts. `None` if there are too many.
fn starting_texts(parts: &[Hir]) -> Option<Vec<String>> {
    let prefixes = Extractor::new().limit_total(MOST_TEXTS).extract(&Hir::concat(parts.to_vec()));
    let literals = prefixes.literals()?;
    Some(literals.iter().map(|literal| part_in_file(literal.as_bytes()).to_owned()).collect())
}

/// As much of a literal's start as a file with a match is sure to hold.
fn part_in_file(literal: &[u8]) -> &str {
    // A long literal may have been cut in the middle of a character.
    let whole_characters = literal.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    whole_characters.split(is_made_by_reading).next().unwrap_or_default()
}

/// Whether it is what the reader puts in the place of a bad byte or a lone surrogate, and so is not in the file.
fn is_made_by_reading(character: char) -> bool {
    character == char::REPLACEMENT_CHARACTER || json::is_substitute(character)
}
