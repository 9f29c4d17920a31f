//! The manual of rules as Markdown.

use std::io::{self, Write};

use crate::cli::ui::Ui;
use crate::cli::views::explain::RuleList;

pub fn write(ui: &Ui, list: &RuleList) -> io::Result<()> {
    let mut out = ui.stdout();
    writeln!(out, "# Rules\n\nThis page is the output of `pisess explain --format markdown`.")?;
    for group in list.groups() {
        writeln!(out, "\n## {}\n\n{}", group.class, group.about)?;
        for rule in group.rules {
            writeln!(out, "\n### {}\n", rule.name())?;
            writeln!(out, "`{}`, {}: {}.\n", rule.code, rule.severity.name(), rule.summary)?;
            writeln!(out, "- **Symptom.** {}", rule.symptom)?;
            writeln!(out, "- **Cause.** {}", rule.cause)?;
            writeln!(out, "- **Repair.** {}", rule.repair)?;
        }
    }
    Ok(())
}
