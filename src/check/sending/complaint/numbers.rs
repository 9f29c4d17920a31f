//! Picks the limit that an error states from among the other numbers in it.

/// How many bytes before a number are searched for a word such as "maximum".
const LOOK_BACK: usize = 60;

/// The limit in bytes that the error states.
pub(super) fn byte_limit_in(lower: &str) -> Option<usize> {
    smallest_size_with_unit(lower).or_else(|| size_without_unit(lower))
}

/// An error may give both the size that was sent and the limit. The limit is then the smaller.
fn smallest_size_with_unit(lower: &str) -> Option<usize> {
    // "5,242,880 bytes", "3.2MB", "20 MiB"
    let size_with_unit = pattern!(r"\b (\d[\d,]* (?:\.\d+)?) \s? (bytes | [kmg]i?b \b | (?:kilo|mega)bytes)");
    let mut sizes = Vec::new();
    let mut rounded_sizes = Vec::new();
    for size in size_with_unit.captures_iter(lower) {
        let number: f64 = size[1].replace(',', "").parse().unwrap_or_default();
        let unit = &size[2];
        let base: f64 = if unit.contains("ib") { 1024.0 } else { 1000.0 };
        match unit.as_bytes()[0] {
            b'b' => sizes.push(number as usize),
            b'k' => rounded_sizes.push((number * base) as usize),
            b'm' => rounded_sizes.push((number * base.powi(2)) as usize),
            _ => rounded_sizes.push((number * base.powi(3)) as usize),
        }
    }
    // With two exact figures, one is the limit, and "5 MB" beside them only rounds it.
    if sizes.len() < 2 {
        sizes.extend(rounded_sizes);
    }
    sizes.into_iter().filter(|&bytes| bytes > 0).min()
}

/// The figure in words such as "maximum length 1048576". One so large counts bytes, unless it counts pixels.
fn size_without_unit(lower: &str) -> Option<usize> {
    let size = pattern!(r"size | length");
    let pixels = pattern!(r"pixel | dimension | resolution");
    let large_limit = pattern!(r"(?: max | limit ) [a-z\s:]{0,24} (\d{6,}) \b");
    if !size.is_match(lower) || pixels.is_match(lower) {
        return None;
    }
    large_limit.captures(lower)?[1].parse().ok()
}

/// The limit that the error states. Numbers below `least` are passed over.
///
/// It is the smallest number that a word such as "maximum" leads up to or follows, or else the smallest of all.
pub(super) fn limit_in(lower: &str, least: usize) -> Option<usize> {
    // A number inside a longer word is part of a name, an id or a path, as in "llama-3.2-11b" or "messages.3".
    let whole_word = pattern!(r"[\w-]+ (?: [.:] [\w-]+ )*");
    // "maximum of 8", "<= 8"
    let ends_in_a_limit_word =
        pattern!(r"(max|limit|at.most|up.to|exceed|than|only|allow|under|below|equal.to|[<>]) \D{0,40} $");
    // "8 allowed", "8 images (max"
    let starts_with_a_limit_word = pattern!(r"^ \s? [a-z]{0,10} \s? \(? (max|limit|allowed)");

    let text = with_plain_quantities(lower);
    let mut limits = Vec::new();
    let mut other_numbers = Vec::new();
    for word in whole_word.find_iter(&text) {
        // "max:8" is one word.
        let labelled = word.as_str().rsplit_once(':').filter(|(label, _)| ends_in_a_limit_word.is_match(label));
        let digits = labelled.map_or(word.as_str(), |(_, digits)| digits);
        let Ok(number) = digits.parse::<usize>() else { continue };
        if number < least {
            continue;
        }
        let before = &text[word.start().saturating_sub(LOOK_BACK)..word.start()];
        let after = &text[word.end()..];
        if labelled.is_some() || ends_in_a_limit_word.is_match(before) || starts_with_a_limit_word.is_match(after) {
            limits.push(number);
        } else {
            other_numbers.push(number);
        }
    }
    let candidates = if limits.is_empty() { other_numbers } else { limits };
    candidates.into_iter().min()
}

/// The error without the numbers that measure nothing, and with each quantity as a word of digits alone.
fn with_plain_quantities(lower: &str) -> String {
    // "status 400", "[3]", "{1,64}", "line 2", "1 validation error"
    let not_a_quantity = pattern!(
        r#"(?: ^ \s* | (?: status | code | error | http ) [\s"':=\\(]{1,6} ) [45]\d\d \b
           | \[ [^\]\s]* \] | \{ \d+ ,? \d* \} | \b (message|index|position|line|column) \s \d+ | \d \s validation"#
    );
    // "9000x400", "4096px"
    let attached_unit = pattern!(r"(\d) (x|px)");
    let thousands_separator = pattern!(r"(\d) , (\d{3}) \b");

    let text = not_a_quantity.replace_all(lower, " ");
    let text = attached_unit.replace_all(&text, "$1 $2 ");
    thousands_separator.replace_all(&text, "$1$2").into_owned()
}
