//! Parsers for values that the options of several commands take.

use pisess::check::RULES;

/// This keeps out infinity, and any number of seconds that would overflow a `Duration`.
const UPPER_BOUND: f64 = 1e9;

/// The name of a rule or of a class of rules.
pub fn known_code(code: &str) -> Result<String, &'static str> {
    if RULES.iter().any(|rule| rule.matches(code)) {
        Ok(code.to_owned())
    } else {
        Err("there is no such rule or class; `pisess explain` lists them")
    }
}

/// A number above 0, which may follow a dollar sign.
pub fn positive(text: &str) -> Result<f64, &'static str> {
    match text.trim_start_matches('$').parse() {
        Ok(number) if number > 0.0 && number < UPPER_BOUND => Ok(number),
        _ => Err("give a number above 0"),
    }
}
