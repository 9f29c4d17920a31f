//! Markdown documents.

pub mod diff;
mod escape;
pub mod explain;
pub mod transcript;
