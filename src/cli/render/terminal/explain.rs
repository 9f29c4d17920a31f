//! One rule in full, or a list of several.

use std::io::{self, Write};

use pisess::check::Rule;

use crate::cli::text::pad;
use crate::cli::ui::Ui;
use crate::cli::ui::style::{BOLD, DIM};
use crate::cli::views::explain::RuleList;

const HEADING_WIDTH: usize = 9;
const RULE_NAME_WIDTH: usize = 19;

pub fn write(ui: &Ui, list: &RuleList) -> io::Result<()> {
    match list.rules.as_slice() {
        [rule] => write_rule(ui, rule),
        _ => write_list(ui, list),
    }
}

fn write_rule(ui: &Ui, rule: &Rule) -> io::Result<()> {
    let screen = ui.screen();
    let mut out = ui.stdout();
    writeln!(out, "{} ({})", screen.paint(BOLD, rule.code), rule.severity.name())?;
    writeln!(out, "{}\n", screen.wrap(rule.summary))?;
    for (heading, text) in [("Symptom", rule.symptom), ("Cause", rule.cause), ("Repair", rule.repair)] {
        let label = screen.paint(BOLD, pad(heading, HEADING_WIDTH));
        writeln!(out, "{}", screen.wrap_after(&label, text))?;
    }
    Ok(())
}

fn write_list(ui: &Ui, list: &RuleList) -> io::Result<()> {
    let screen = ui.screen();
    let mut out = ui.stdout();
    for group in list.groups() {
        writeln!(out, "{}", screen.paint(BOLD, group.class))?;
        writeln!(out, "{}", screen.paint(DIM, screen.wrap(group.about)))?;
        for rule in group.rules {
            let label = format!("  {}", pad(rule.name(), RULE_NAME_WIDTH));
            writeln!(out, "{}", screen.wrap_after(&label, rule.summary))?;
        }
        writeln!(out)?;
    }
    writeln!(out, "Run `pisess explain RULE` for its symptom, cause and repair.")
}
