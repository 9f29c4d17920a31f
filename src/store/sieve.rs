//! Finds the lines that could match a pattern, in the raw bytes and however their text is escaped.

use std::collections::BTreeSet;
use std::ops::Range;

use memchr::{memchr, memrchr};
use rayon::prelude::*;
use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::hir::literal::Extractor;
use regex_syntax::hir::{Hir, HirKind};

use crate::read::scan::OnProgress;

const PIECE_BYTES: usize = 4 << 20;

pub(super) struct Sieve(Regex);

impl Sieve {
    /// `None` if the pattern has no text that every match must hold.
    pub fn for_pattern(pattern: &Hir) -> Option<Sieve> {
        // A line holds a match's text either in JSON's usual spelling, or with one of its characters escaped.
        let (mut usual, mut escaped) = (BTreeSet::new(), BTreeSet::new());
        for text in required_texts(pattern)? {
            let quoted = serde_json::to_string(&text).ok()?;
            usual.insert(regex::escape(&quoted[1..quoted.len() - 1]));
            usual.extend(text.contains('/').then(|| r"\\/".to_owned()));
            escaped.extend(text.chars().map(|c| format!("{:04x}", c.encode_utf16(&mut [0; 2])[0])));
        }
        let join = |parts: BTreeSet<String>| parts.into_iter().collect::<Vec<_>>().join("|");
        RegexBuilder::new(&format!(r"{}|\\u(?i:{})", join(usual), join(escaped))).build().ok().map(Sieve)
    }

    pub fn passes(&self, line: &[u8]) -> bool {
        self.0.is_match(line)
    }

    /// The span of each line that passes, with its line feed.
    pub fn lines(&self, text: &[u8], progress: OnProgress) -> Vec<Range<usize>> {
        let line_end = |at: usize| memchr(b'\n', &text[at..]).map_or(text.len(), |end| at + end + 1);
        let piece = |index: usize| {
            let edge = |index: usize| (index * PIECE_BYTES).min(text.len());
            progress((edge(index + 1) - edge(index)) as u64);
            // A line belongs to the piece in which it starts.
            let first = if index == 0 {
                Some(0)
            } else {
                memchr(b'\n', &text[edge(index) - 1..edge(index + 1) - 1]).map(|at| edge(index) + at)
            };
            let (mut from, end) = first.map_or((0, 0), |first| (first, line_end(edge(index + 1) - 1)));
            std::iter::from_fn(move || {
                let found = from + self.0.find(&text[from..end])?.start();
                let start = memrchr(b'\n', &text[from..found]).map_or(from, |at| from + at + 1);
                from = line_end(found);
                Some(start..from)
            })
        };
        (0..text.len().div_ceil(PIECE_BYTES)).into_par_iter().flat_map_iter(piece).collect()
    }
}

/// Texts of which every match holds at least one; of the sets that can be found, the most telling.
fn required_texts(pattern: &Hir) -> Option<Vec<String>> {
    let parts = match pattern.kind() {
        HirKind::Concat(parts) => &parts[..],
        HirKind::Capture(group) => return required_texts(&group.sub),
        _ => std::slice::from_ref(pattern),
    };
    let starting_at = |place: usize| {
        let prefixes = Extractor::new().limit_total(64).extract(&Hir::concat(parts[place..].to_vec()));
        let whole = |bytes: &[u8]| bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()).to_owned();
        // What the reader puts in the place of a bad byte or a lone surrogate is not in the file.
        let plain =
            |text: String| text.split(|c| c == '\u{FFFD}' || c >= '\u{10F800}').next().unwrap_or_default().to_owned();
        Some(prefixes.literals()?.iter().map(|literal| plain(whole(literal.as_bytes()))).collect::<Vec<_>>())
    };
    let shortest = |texts: &Vec<String>| texts.iter().map(String::len).min().unwrap_or(0);
    (0..parts.len().min(32)).rev().filter_map(starting_at).max_by_key(shortest).filter(|texts| shortest(texts) > 0)
}
