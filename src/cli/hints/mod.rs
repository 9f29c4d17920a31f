//! Puts a library error into words for the command line. The library says what is wrong, and this adds what to type.

mod reference;

use pisess::Error;

pub fn describe(error: &Error) -> String {
    match error {
        Error::Reference(error) => reference::describe(error),
        _ => error.to_string(),
    }
}
