//! Small facts about JSON text, and about the keys of an entry, that the readers of damaged bytes share.

/// The keys under which an entry may hold arbitrary JSON, which is called a payload here.
pub(super) const PAYLOAD_KEYS: [&str; 3] = ["data", "details", "arguments"];

/// Whether a field of an entry holds prose, as opposed to an id, a name or encoded data.
pub(super) fn is_text_key(key: &str) -> bool {
    const CODE_SUFFIXES: [&str; 6] = ["Id", "Signature", "Type", "Reason", "Level", "Model"];
    const CODE_KEYS: [&str; 11] =
        ["type", "id", "timestamp", "role", "api", "provider", "model", "cwd", "name", "toolName", "data"];
    let is_a_code = CODE_KEYS.contains(&key) || CODE_SUFFIXES.iter().any(|suffix| key.ends_with(suffix));
    !is_a_code
}

/// The bracket that closes `{` or `[`.
pub(super) fn closer_of(opener: u8) -> u8 {
    if opener == b'{' { b'}' } else { b']' }
}

/// Whether a byte is one of those that come after a value inside an object or a list.
pub(super) fn follows_a_value(byte: u8) -> bool {
    matches!(byte, b',' | b'}' | b']')
}

/// The first byte that is not white space.
pub(super) fn first_visible(bytes: &[u8]) -> Option<u8> {
    bytes.trim_ascii_start().first().copied()
}

/// How many of the first bytes can be part of a number, or of a word such as `true`.
pub(super) fn word_length(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count()
}

/// Whether an odd number of backslashes comes just before `at`.
pub(super) fn is_escaped(bytes: &[u8], at: usize) -> bool {
    let backslashes = bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
    backslashes % 2 == 1
}

/// Whether a backslash and this byte make a whole escape, as in `\n`.
pub(super) fn is_short_escape(byte: u8) -> bool {
    br#""\/bfnrt"#.contains(&byte)
}

/// The number of digits in an escape such as `\u001b`.
pub(super) const UNICODE_ESCAPE_DIGITS: usize = 4;

/// Whether the bytes start with what follows the backslash in an escape such as `\u001b`.
pub(super) fn starts_with_unicode_escape(bytes: &[u8]) -> bool {
    let [b'u', rest @ ..] = bytes else { return false };
    rest.get(..UNICODE_ESCAPE_DIGITS).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
}

/// The most bytes that one character has in UTF-8.
pub(super) const LONGEST_CHARACTER: usize = 4;
