//! Reads a line that is whole but for a few tokens, as an editor or a secret scanner leaves it.

use crate::json;

/// The line as JSON: a word that is no value becomes `null`, a last comma goes, and a quote that
/// cannot end its string is escaped. `None` if its brackets do not match, as in any line that is torn.
pub(super) fn retokenise(line: &[u8]) -> Option<Vec<u8>> {
    let (mut out, mut open, mut at) = (Vec::with_capacity(line.len()), Vec::new(), 0);
    let next = |from: usize| line[from..].trim_ascii_start();
    let mut previous = b' ';
    while let Some(&byte) = line.get(at) {
        let start = at;
        at += 1;
        match byte {
            0 => return None,
            b'{' | b'[' if open.len() < json::MAX_DEPTH => open.push(byte + 2),
            b'}' | b']' if open.pop() == Some(byte) => {}
            b'{' | b'[' | b'}' | b']' => return None,
            b',' if matches!(next(at).first(), Some(b'}' | b']')) => continue,
            b',' | b':' => {}
            _ if byte.is_ascii_whitespace() => continue,
            b'"' => {
                let in_object = *open.last()? == b'}';
                let can_end = |after: &[u8]| match after {
                    _ if in_object && previous != b':' => after.starts_with(b":"),
                    [b',', rest @ ..] => !in_object || matches!(rest.trim_ascii_start().first(), Some(b'"' | b'}')),
                    [b'}' | b']', rest @ ..] => {
                        matches!(rest.trim_ascii_start().first(), None | Some(b',' | b'}' | b']'))
                    }
                    _ => false,
                };
                let mut copied = start;
                at = json::end_of_string(line, at);
                while !can_end(next(at)) {
                    // `{"` inside a string is where another entry was written over a torn one.
                    if at == line.len() || line[..at - 1].trim_ascii_end().ends_with(b"{") {
                        return None;
                    }
                    out.extend([&line[copied..at - 1], b"\\"].concat());
                    (copied, at) = (at - 1, json::end_of_string(line, at));
                }
                out.extend(&line[copied..at]);
                previous = byte;
                continue;
            }
            _ => {
                at += line[at..].iter().take_while(|byte| !b",:{}[]\"\0".contains(byte)).count();
                out.extend(if json::is_valid(&json::decode(&line[start..at])) { &line[start..at] } else { b"null" });
                previous = byte;
                continue;
            }
        }
        out.push(byte);
        previous = byte;
    }
    open.is_empty().then_some(out)
}
