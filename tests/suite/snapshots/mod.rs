//! Transcripts of what the binary prints and writes, compared with those in `expected`.
//!
//! These tests drive only the binary, so they hold however the library is arranged.
//! After a change that is meant, run `INSTA_UPDATE=always cargo test --test suite snapshots::` and read the diff.

mod dialects;
mod errors;
mod folders;
mod help;
mod inputs;
mod labels;
mod reading;
mod replay;
mod rules;
mod setup;
mod terminal;
mod transcript;
mod writing;
