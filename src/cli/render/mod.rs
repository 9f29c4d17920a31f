//! Drawing views, with one module for each kind of output.
//!
//! A function named `write…` prints through the `Ui`. The others return text, so they can run on any thread. Each
//! format makes text from a session harmless in its own way, on top of `text::safe`: `sheet` guards against
//! formulas, `markdown::escape` against markup, and the HTML templates escape by themselves.

pub mod ci;
pub mod graph;
pub mod html;
pub mod json;
pub mod markdown;
mod parallel;
pub mod sheet;
pub mod terminal;
