//! Reads what an error requires of a call's id or a tool's name, and tests values against that.

use super::numbers::limit_in;

/// The characters that every server takes.
const PLAIN_PATTERN: &str = "[a-zA-Z0-9_-]+";
/// The length that every server takes.
const SAFE_LENGTH: usize = 40;
/// A smaller number in an error is a position or a count, and not a length that any server would ask for.
const LEAST_LENGTH_LIMIT: usize = 8;
/// A pattern comes from a session, so the memory that it may take is bounded.
const MOST_PATTERN_BYTES: usize = 1 << 20;

/// What an error requires of an id or a name.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct StatedRequirements {
    pub must_be_unique: bool,
    pub longest: Option<usize>,
    /// A regular expression that the whole value must match.
    pub pattern: Option<String>,
}

impl StatedRequirements {
    pub(super) fn read(error: &str, lower: &str) -> StatedRequirements {
        let repetition = pattern!(r"duplicat | unique | twice | already | more.than.once | repeated | reused");
        let length = pattern!(r"long | length | char");
        // "must be at least 9 characters long"
        let minimum = pattern!(r"(?: at.least | minimum.length \D{0,4} ) \s (\d{1,2}) \b");

        let must_be_unique = repetition.is_match(lower);
        let mut pattern = quoted_pattern(error).or_else(|| described_pattern(lower));
        let mut longest = None;
        if length.is_match(lower) {
            match minimum.captures(lower) {
                Some(shortest) => pattern = pattern.or(Some(format!(".{{{},}}", &shortest[1]))),
                None => longest = limit_in(lower, LEAST_LENGTH_LIMIT),
            }
        }
        if !must_be_unique && longest.is_none() && pattern.is_none() {
            // The error only calls the value invalid, so it is held to what every server takes.
            return StatedRequirements {
                must_be_unique: true,
                longest: Some(SAFE_LENGTH),
                pattern: Some(PLAIN_PATTERN.to_owned()),
            };
        }
        StatedRequirements { must_be_unique, longest, pattern }
    }

    pub fn compile(&self) -> CompiledRequirements {
        let source = self.pattern.as_deref();
        let literal_start = source.and_then(|source| source.split(['[', '.']).next());
        CompiledRequirements {
            must_be_unique: self.must_be_unique,
            longest: self.longest.unwrap_or(usize::MAX),
            prefix: literal_start.unwrap_or_default().to_owned(),
            pattern: source.and_then(compile_for_whole_value),
        }
    }
}

/// [`StatedRequirements`], made ready to test many values.
pub(crate) struct CompiledRequirements {
    pub must_be_unique: bool,
    pub longest: usize,
    /// What the pattern says that a value must start with.
    pub prefix: String,
    pattern: Option<regex::bytes::Regex>,
}

impl CompiledRequirements {
    /// Whether a value has an allowed length and allowed characters.
    pub fn allows(&self, value: &str) -> bool {
        value.len() <= self.longest && self.pattern.as_ref().is_none_or(|pattern| pattern.is_match(value.as_bytes()))
    }
}

fn compile_for_whole_value(pattern: &str) -> Option<regex::bytes::Regex> {
    let anchored = format!("^(?:{pattern})$");
    regex::bytes::RegexBuilder::new(&anchored).unicode(false).size_limit(MOST_PATTERN_BYTES).build().ok()
}

/// A regular expression that the error spells out, such as `^[a-zA-Z0-9_-]{1,64}$`.
fn quoted_pattern(error: &str) -> Option<String> {
    let repeated_class = pattern!(r"( [a-z_]* ( \[ [[:graph:]&&[^\]]]{2,40} \] ) + ( [+*] | \{ \d+ ,? \d* \} ) )");
    let backslashes = pattern!(r"\\+");
    let quoted = repeated_class.find(error)?.as_str();
    // Each layer of JSON around the message has doubled its backslashes.
    let unescaped = backslashes.replace_all(quoted, r"\");
    let is_valid = compile_for_whole_value(&unescaped).is_some();
    is_valid.then_some(unescaped.into_owned())
}

/// A regular expression for what the error says in words.
fn described_pattern(lower: &str) -> Option<String> {
    // "must start with a letter", "begins with 'toolu_'"
    let start = pattern!(r#"(?: start | begin ) s? \s with \s (?: a \s letter | [\\'"`]+ ([a-z_]{1,12}) [\\'"`] )"#);
    if let Some(start) = start.captures(lower) {
        let first = start.get(1).map_or("[a-zA-Z]", |prefix| prefix.as_str());
        return Some(format!("{first}[a-zA-Z0-9_-]*"));
    }
    let characters = pattern!(r"a-z | alphanumeric | letters | pattern | regex | (invalid|illegal|special).char");
    if !characters.is_match(lower) {
        return None;
    }
    // "must be a-z, A-Z, 0-9, with a length of 9", "alphanumeric strings with length 9"
    let exact_length =
        pattern!(r"(?: with.a.length.of | exactly | alphanumeric [a-z\s]{0,12} (?:with|of).length ) \s (\d{1,2}) \b");
    match exact_length.captures(lower) {
        Some(length) => Some(format!("[a-zA-Z0-9]{{{}}}", &length[1])),
        None => Some(PLAIN_PATTERN.to_owned()),
    }
}
