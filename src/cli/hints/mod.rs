//! Puts a library error into words for the command line. The library says what is wrong, and this adds what to type.

mod config;
mod edit;
mod key;
mod reference;
mod repair;
pub mod replay;
mod store;

use pisess::Error;

pub fn describe(error: &Error) -> String {
    match error {
        Error::Config(error) => config::describe(error),
        Error::Edit(error) => edit::describe(error),
        Error::Key(error) => key::describe(error),
        Error::Reference(error) => reference::describe(error),
        Error::Repair(error) => repair::describe(error),
        Error::Replay(error) => replay::describe(error),
        Error::Store(error) => store::describe(error),
        _ => error.to_string(),
    }
}
