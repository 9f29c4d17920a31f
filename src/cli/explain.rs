use std::io::Write;

use pisess::check::{RULES, Rule};
use serde_json::{Value, json};

use super::app::{App, Format, Outcome, formats};
use super::render::{BOLD, DIM, hang, pad, paint};
use super::validate::known_code;

/// Explain a rule: its symptom, cause and repair
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess explain
  pisess explain dangling_parent")]
pub struct Args {
    /// A rule or a class [default: list every rule]
    #[arg(value_parser = known_code)]
    code: Option<String>,
    /// How to print it
    #[arg(long, default_value = "human", value_parser = formats(&[Format::Markdown]))]
    format: Format,
}

const CLASSES: [(&str, &str); 4] = [
    ("session_corrupt", "The bytes or the graph are broken. Looked for in the whole file."),
    ("pi_crash", "The shape of a field makes Pi exit. Looked for in the whole file."),
    (
        "provider_reject",
        "Every next request will fail. Looked for in what would be sent from the active leaf, or from `--at`. \
         A warning, and not an error, where the limit is that of another API than the one the session is on.",
    ),
    ("advice", "Legal, but probably not what you want. `repair` leaves these alone."),
];

pub fn run(app: &mut App, args: Args) -> Outcome {
    let rules: Vec<&Rule> =
        RULES.iter().copied().filter(|rule| args.code.as_ref().is_none_or(|code| rule.matches(code))).collect();
    let classes = CLASSES
        .iter()
        .map(|&(class, about)| (class, about, rules.iter().filter(move |rule| rule.class().name() == class)));
    let classes = classes.filter(|(.., rules)| rules.clone().next().is_some());
    match (args.format, &rules[..]) {
        (Format::Json, _) => {
            let describe = |rule: &&Rule| {
                let Rule { code, severity, summary, symptom, cause, repair } = rule;
                json!({ "code": code, "severity": severity, "summary": summary, "symptom": symptom, "cause": cause, "repair": repair })
            };
            app.json(json!({ "rules": rules.iter().map(describe).collect::<Value>() }))?;
        }
        (Format::Markdown, _) => {
            writeln!(app.out, "# Rules\n\nThis page is the output of `pisess explain --format markdown`.")?;
            for (class, about, rules) in classes {
                writeln!(app.out, "\n## {class}\n\n{about}")?;
                for rule in rules {
                    writeln!(
                        app.out,
                        "\n### {}\n\n`{}`, {}: {}.\n",
                        rule.name(),
                        rule.code,
                        rule.severity.name(),
                        rule.summary
                    )?;
                    writeln!(
                        app.out,
                        "- **Symptom.** {}\n- **Cause.** {}\n- **Repair.** {}",
                        rule.symptom, rule.cause, rule.repair
                    )?;
                }
            }
        }
        (_, [rule]) => {
            writeln!(app.out, "{} ({})\n{}\n", paint(BOLD, rule.code), rule.severity.name(), hang("", rule.summary))?;
            for (heading, text) in [("Symptom", rule.symptom), ("Cause", rule.cause), ("Repair", rule.repair)] {
                writeln!(app.out, "{}", hang(&paint(BOLD, pad(heading, 9)), text))?;
            }
        }
        _ => {
            for (class, about, rules) in classes {
                writeln!(app.out, "{}\n{}", paint(BOLD, class), paint(DIM, hang("", about)))?;
                for rule in rules {
                    writeln!(app.out, "{}", hang(&format!("  {}", pad(rule.name(), 19)), rule.summary))?;
                }
                writeln!(app.out)?;
            }
            writeln!(app.out, "Run `pisess explain RULE` for its symptom, cause and repair.")?;
        }
    }
    Ok(())
}
