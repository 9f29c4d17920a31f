//! Cuts the middle out of long strings before a line is parsed, without changing whether the line is valid JSON.
//!
//! Most of a session is file contents and base64. No row needs those, and unescaping them is most of what parsing
//! costs.
//!
//! The line is read in blocks of 32 bytes. A block is *plain* if it holds no control character, no bare quote and no
//! escape but `\n`, `\t` and `\"`. A run of plain blocks cannot open or close a string, and is valid inside one.
//!
//! The start of a run is kept, and the run is cut only if that start holds a byte that JSON allows nowhere but in a
//! string. So if the run is inside a string, the line stays valid without its middle. If it is not, the line is invalid
//! both with and without the cut.

use std::ops::Range;

use wide::i8x16;

use crate::json;

const BLOCK: usize = 32;
/// The length below which a string is never changed.
const KEPT: usize = 3 * BLOCK;
/// Shorter lines have too little to cut.
const SHORTEST_LINE: usize = 640;

/// How much of a line the parser is given.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Whole,
    Abridged,
}

/// Appends `line` to `out`, abridged where it can be.
pub(super) fn abridge(line: &[u8], out: &mut Vec<u8>) -> Extent {
    let mut copied = 0;
    // A cut could remove the only invalid UTF-8 of a line, which must be noticed.
    if line.len() >= SHORTEST_LINE && simdutf8::basic::from_utf8(line).is_ok() {
        let mut at = 1;
        while at + BLOCK < line.len() {
            let run_start = at;
            while at + BLOCK < line.len() && is_plain(&line[at - 1..at + BLOCK]) {
                at += BLOCK;
            }
            if let Some(middle) = middle_of_run(line, run_start..at) {
                out.extend_from_slice(&line[copied..middle.start]);
                copied = middle.end;
            }
            at += BLOCK;
        }
    }
    out.extend_from_slice(&line[copied..]);
    if copied > 0 { Extent::Abridged } else { Extent::Whole }
}

/// The part of a run of plain blocks that can be left out.
#[inline(always)]
fn middle_of_run(line: &[u8], run: Range<usize>) -> Option<Range<usize>> {
    if run.len() <= KEPT + BLOCK {
        return None;
    }
    // The run's first byte proves nothing: it may be a closing quote that follows `\\`.
    if !line[run.start + 1..run.start + KEPT].iter().any(is_only_in_strings) {
        return None;
    }
    // A cut must not split an escape or a character.
    let can_cut = |&at: &usize| line[at - 1] != b'\\' && !json::is_continuation(line[at]);
    let start = (run.start + KEPT + 1..run.end).find(can_cut)?;
    let end = (run.start..=run.end).rfind(can_cut)?;
    Some(start..end)
}

/// Whether a string, as parsed from an abridged line, was long enough to be cut.
pub(super) fn may_have_cut(text: &str) -> bool {
    if text.len() < KEPT / 2 {
        return false;
    }
    // Each of these took two bytes in the line.
    let escapes = text.bytes().filter(|byte| matches!(byte, b'\n' | b'\t' | b'"')).count();
    text.len() + escapes >= KEPT
}

/// Outside strings, the only letters are those of `true`, `false`, `null` and an exponent.
fn is_only_in_strings(byte: &u8) -> bool {
    !byte.is_ascii() || (byte.is_ascii_alphabetic() && !b"truefalsnE".contains(byte))
}

/// `window` is a block and the byte before it.
#[inline(always)]
fn is_plain(window: &[u8]) -> bool {
    (troubles(window, 0) | troubles(window, 16)).to_bitmask() == 0
}

/// Marks each of the 16 bytes after `window[at]` that keeps its block from being plain.
#[inline(always)]
fn troubles(window: &[u8], at: usize) -> i8x16 {
    let load = |from: usize| i8x16::new(std::array::from_fn(|lane| window[from + lane] as i8));
    let equals = |bytes: i8x16, byte: u8| bytes.simd_eq(i8x16::splat(byte as i8));
    let bytes = load(at + 1);
    let is_control = equals(bytes & i8x16::splat(0xE0_u8 as i8), 0);
    let follows_a_backslash = equals(load(at), b'\\');
    let is_other_escape = follows_a_backslash & !(equals(bytes, b'n') | equals(bytes, b't'));
    // The two sides cancel for an escaped quote, which leaves bare quotes and every other escape.
    is_control | (is_other_escape ^ equals(bytes, b'"'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_as_valid_as_its_abridgement() {
        let pieces = ["\\n", "\\\"", "\\\\", "\\u00e9", "\\", "\"", "\",\"", "\t", "é修😀", "\\x", "\\u1", " ", "1"];
        let mut random = fastrand::Rng::with_seed(1);
        let mut valid = 0;
        let mut cut = 0;
        for _ in 0..20_000 {
            let mut line = String::from("[\"");
            for _ in 0..random.usize(1..6) {
                line += &["word ", "1", "\\n", "修", " "][random.usize(..5)].repeat(random.usize(..400));
                line += pieces[random.usize(..pieces.len())];
            }
            line += ["\"]", "]"][usize::from(random.u8(..8) == 0)];
            let mut out = Vec::new();
            cut += usize::from(abridge(line.as_bytes(), &mut out) == Extent::Abridged);
            valid += usize::from(json::is_valid(&line));
            assert_eq!(json::is_valid(str::from_utf8(&out).unwrap()), json::is_valid(&line), "{line}");
        }
        assert!(valid > 2_000 && cut > 2_000, "{valid} valid, {cut} cut");
    }
}
