//! Cuts the middle out of long strings, so that the parser sees less of a line that is no more
//! and no less valid than before.
//!
//! Most of a session is file contents and base64, which no row needs, and unescaping them is most
//! of what parsing costs. A block is *plain* if it holds no control character, no bare quote and no
//! escape but `\n`, `\t` and `\"`. A run of plain blocks cannot open or close a string, and is valid
//! inside one. Its start is kept, and must hold a byte that is legal only inside a string: so either
//! the whole run is valid string text, or the line is invalid with or without the cut.

use wide::i8x16;

const BLOCK: usize = 32;
/// The length below which a string is never changed.
const KEPT: usize = 3 * BLOCK;
/// Shorter lines have too little to cut.
const SHORTEST_LINE: usize = 640;

/// Appends `line` to `out`, abridged where it can be. Returns whether anything was left out.
pub(super) fn abridge(line: &[u8], out: &mut Vec<u8>) -> bool {
    let mut copied = 0;
    if line.len() >= SHORTEST_LINE && simdutf8::basic::from_utf8(line).is_ok() {
        let mut at = 1;
        while at + BLOCK < line.len() {
            let run_start = at;
            while at + BLOCK < line.len() && is_plain(&line[at - 1..at + BLOCK]) {
                at += BLOCK;
            }
            // The first byte may be a closing quote after `\\`, so it proves nothing.
            if at - run_start > KEPT + BLOCK && line[run_start + 1..run_start + KEPT].iter().any(only_in_strings) {
                let can_cut = |&at: &usize| line[at - 1] != b'\\' && line[at] & 0xC0 != 0x80;
                if let (Some(from), Some(to)) =
                    ((run_start + KEPT + 1..at).find(can_cut), (run_start..=at).rfind(can_cut))
                {
                    out.extend_from_slice(&line[copied..from]);
                    copied = to;
                }
            }
            at += BLOCK;
        }
    }
    out.extend_from_slice(&line[copied..]);
    copied > 0
}

/// Whether a string, as parsed from an abridged line, was long enough to be cut.
pub(super) fn may_have_cut(text: &str) -> bool {
    let escapes = || text.bytes().filter(|byte| matches!(byte, b'\n' | b'\t' | b'"')).count();
    text.len() >= KEPT / 2 && text.len() + escapes() >= KEPT
}

fn only_in_strings(byte: &u8) -> bool {
    !byte.is_ascii() || (byte.is_ascii_alphabetic() && !b"truefalsnE".contains(byte))
}

/// `window` is a block and the byte before it.
#[inline(always)]
fn is_plain(window: &[u8]) -> bool {
    let load = |at: usize| i8x16::new(std::array::from_fn(|lane| window[at + lane] as i8));
    let trouble = |at: usize| {
        let bytes = load(at + 1);
        let is = |byte: u8| bytes.simd_eq(i8x16::splat(byte as i8));
        let escaped = load(at).simd_eq(i8x16::splat(b'\\' as i8));
        let control = (bytes & i8x16::splat(0xE0_u8 as i8)).simd_eq(i8x16::splat(0));
        control | ((escaped & !(is(b'n') | is(b't'))) ^ is(b'"'))
    };
    (trouble(0) | trouble(16)).to_bitmask() == 0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json;

    #[test]
    fn a_line_is_as_valid_as_its_abridgement() {
        let pieces = ["\\n", "\\\"", "\\\\", "\\u00e9", "\\", "\"", "\",\"", "\t", "é修😀", "\\x", "\\u1", " ", "1"];
        let mut random = fastrand::Rng::with_seed(1);
        let (mut valid, mut cut) = (0, 0);
        for _ in 0..20_000 {
            let mut line = String::from("[\"");
            for _ in 0..random.usize(1..6) {
                line += &["word ", "1", "\\n", "修", " "][random.usize(..5)].repeat(random.usize(..400));
                line += pieces[random.usize(..pieces.len())];
            }
            line += ["\"]", "]"][usize::from(random.u8(..8) == 0)];
            let mut out = Vec::new();
            cut += usize::from(abridge(line.as_bytes(), &mut out));
            valid += usize::from(json::is_valid(&line));
            assert_eq!(json::is_valid(str::from_utf8(&out).unwrap()), json::is_valid(&line), "{line}");
        }
        assert!(valid > 2_000 && cut > 2_000, "{valid} valid, {cut} cut");
    }
}
