//! Drawing views, with one module for each output format.
//!
//! A function named `write…` prints through the `Ui`. The others return text, so they can run on any thread. Each
//! format makes text from a session harmless in its own way, on top of `text::safe`.

pub mod ci;
pub mod csv;
pub mod graph;
pub mod html;
pub mod json;
pub mod markdown;
mod parallel;
pub mod terminal;
