//! The table that sums up what happened on each side of a diff.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;
use pisess::diff::Branch;

use crate::cli::text::money;
use crate::cli::views::NO_FIGURE;
use crate::words::number;

/// One row for each figure that either side has.
pub fn rows(left: &Branch, right: &Branch) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for ((name, left), (_, right)) in figures(left).into_iter().zip(figures(right)) {
        if !left.is_empty() || !right.is_empty() {
            rows.push(vec![name.to_owned(), dash_if_empty(left), dash_if_empty(right)]);
        }
    }
    rows
}

/// Each figure of one side after its name. A figure is empty if there is nothing to say.
fn figures(branch: &Branch) -> Vec<(&'static str, String)> {
    let summary = &branch.summary;
    let models: Vec<&str> = summary.models.iter().map(String::as_str).collect();
    let cost = if summary.usage.cost > 0.0 { money(summary.usage.cost) } else { String::new() };
    vec![
        ("first prompt", summary.prompts.first().cloned().unwrap_or_default()),
        ("last reply", summary.last_reply.clone()),
        ("entries", number(branch.rows.len())),
        ("prompts", unless_zero(summary.prompts.len())),
        ("replies", unless_zero(summary.replies)),
        ("tool calls", calls_by_use(&summary.calls)),
        ("failed calls", unless_zero(summary.failed_calls)),
        ("files read", file_names(&summary.files_read)),
        ("files written", file_names(&summary.files_written)),
        ("compactions", unless_zero(summary.compactions)),
        ("models", models.join(", ")),
        ("tokens", unless_zero(summary.usage.tokens() as usize)),
        ("cost", cost),
        ("time", duration(summary.seconds)),
    ]
}

fn dash_if_empty(figure: String) -> String {
    if figure.is_empty() { NO_FIGURE.to_owned() } else { figure }
}

fn unless_zero(value: usize) -> String {
    if value == 0 { String::new() } else { number(value) }
}

/// Such as `read 12, bash 3`, the most used first.
fn calls_by_use(calls: &BTreeMap<String, usize>) -> String {
    let mut calls: Vec<_> = calls.iter().collect();
    calls.sort_by_key(|&(_, times)| Reverse(times));
    let parts: Vec<String> = calls.iter().map(|(tool, times)| format!("{tool} {times}")).collect();
    parts.join(", ")
}

/// Such as `2: lib.rs, main.rs`.
fn file_names(paths: &BTreeSet<String>) -> String {
    if paths.is_empty() {
        return String::new();
    }
    let names: Vec<&str> = paths.iter().map(|path| path.rsplit('/').next().unwrap_or(path)).collect();
    format!("{}: {}", names.len(), names.join(", "))
}

/// Such as `1h 5m 3s`.
fn duration(seconds: u64) -> String {
    if seconds == 0 { String::new() } else { format!("{:#}", SignedDuration::from_secs(seconds as i64)) }
}
