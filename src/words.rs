//! Counts, sizes and quotations for messages.
//!
//! This is no part of the library's interface, so the library and the binary each include it as a module of their own.

/// `1234567` as `1,234,567`.
pub fn number(value: impl ToString) -> String {
    let digits = value.to_string();
    let mut out = String::new();
    for (at, digit) in digits.char_indices() {
        if at > 0 && (digits.len() - at).is_multiple_of(3) {
            out.push(',');
        }
        out.push(digit);
    }
    out
}

/// `1 entry`, `2 entries`.
pub fn count(how_many: usize, noun: &str) -> String {
    let noun = if how_many == 1 { noun.to_owned() } else { plural(noun) };
    format!("{} {noun}", number(how_many))
}

/// Only the endings of the nouns that pisess counts are known.
fn plural(noun: &str) -> String {
    if noun == "leaf" {
        "leaves".to_owned()
    } else if noun.ends_with("ry") || noun.ends_with("ly") {
        format!("{}ies", &noun[..noun.len() - 1])
    } else if noun.ends_with('x') || noun.ends_with("ch") {
        format!("{noun}es")
    } else {
        format!("{noun}s")
    }
}

/// A size in decimal units, such as `2.4 MB`.
pub fn size(bytes: u64) -> String {
    // A size that would be rounded up to 1000.0 takes the next unit.
    match bytes {
        ..1_000 => format!("{bytes} B"),
        1_000..999_950 => format!("{:.1} kB", bytes as f64 / 1e3),
        999_950..999_950_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}

/// The start of `text` on one line, at most `limit` characters and an ellipsis.
pub fn gist(text: &str, limit: usize) -> String {
    let mut out = String::new();
    let mut length = 0;
    let mut needs_a_space = false;
    for character in text.trim_start().chars() {
        if character.is_whitespace() {
            needs_a_space = true;
            continue;
        }
        if needs_a_space && length < limit {
            out.push(' ');
            length += 1;
        }
        if length == limit {
            out.push('…');
            break;
        }
        out.push(character);
        length += 1;
        needs_a_space = false;
    }
    out
}
