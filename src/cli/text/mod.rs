//! Helpers for strings that need no knowledge of the user's screen.
//!
//! Whatever comes from a session goes through [`safe`], or a function here that calls it, before it is printed. That is
//! enough for a terminal. A spreadsheet, Markdown and HTML each need more, which their renderers add.

mod columns;
mod figures;
mod inert;
mod shell;

pub use columns::{fit, fit_end, pad};
pub use figures::{money, percent, rounded_count};
pub use inert::{inert_json, safe, safe_line, safe_path};
pub use shell::{open_in_pi, shell_path, shell_word};
