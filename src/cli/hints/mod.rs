//! Puts a library error into words for the command line. The library says what is wrong, and this adds what to type.

mod reference;
mod repair;

use pisess::Error;

pub fn describe(error: &Error) -> String {
    match error {
        Error::Reference(error) => reference::describe(error),
        Error::Repair(error) => repair::describe(error),
        _ => error.to_string(),
    }
}
