//! Findings for people.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};
use std::path::Path;

use miette::{
    Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents, SourceCode,
    SourceSpan, SpanContents,
};
use pisess::check::{Finding, Remedy, Report, Severity};
use pisess::words::count;
use serde_json::Value;

use super::{CYAN, DIM, fit, fit_end, hang, has_colour, line, pad, paint, quoted, when, width};

/// More of one rule would bury the others.
pub const MOST_PER_RULE: usize = 10;

/// The command that deals with a finding.
pub fn next_step(path: &Path, finding: &Finding) -> String {
    match finding.rule.name() {
        "cut_archive" => format!("pisess repair {} -o NEW.jsonl", quoted(path)),
        _ if finding.fix.is_some() => format!("pisess repair {}", quoted(path)),
        "needs_convert" => command_for(path, &Remedy::Convert),
        name => commands(path, finding).into_iter().next().unwrap_or_else(|| format!("pisess explain {name}")),
    }
}

/// The commands for what only the user can decide, the likeliest first.
pub fn commands(path: &Path, finding: &Finding) -> Vec<String> {
    if finding.remedies.is_empty() && !finding.candidates.is_empty() {
        return vec![format!("pisess repair {} --leaf ID", quoted(path))];
    }
    finding.remedies.iter().map(|remedy| command_for(path, remedy)).collect()
}

/// Those of `commands` that `next_step` does not give.
pub fn other_commands(path: &Path, finding: &Finding) -> Vec<String> {
    let next = next_step(path, finding);
    commands(path, finding).into_iter().filter(|command| *command != next).collect()
}

/// Adds `commands` to each finding in a JSON list that has any.
pub fn add_commands(path: &Path, findings: &[Finding], list: &mut Value) {
    for (place, finding) in findings.iter().enumerate() {
        let commands = commands(path, finding);
        if !commands.is_empty() {
            list[place]["commands"] = commands.into();
        }
    }
}

fn command_for(path: &Path, remedy: &Remedy) -> String {
    let file = quoted(path);
    // An id is the session's text, so it is quoted, and joined on with `=` if it could pass for an option.
    let word = |id: &str| shlex::try_quote(&line(id)).unwrap_or_default().into_owned();
    let option = |name: &str, value: String| {
        let joint = if value.trim_start_matches(['"', '\'']).starts_with('-') { '=' } else { ' ' };
        format!("pisess repair --{name}{joint}{value} {file}")
    };
    match remedy {
        Remedy::Portable => format!("pisess repair --portable {file}"),
        Remedy::Omit(entry) => option("omit", word(entry)),
        Remedy::Leaf(entry) => option("leaf", word(entry)),
        Remedy::Parent(entry, parent) => option("parent", format!("{}={}", word(entry), word(parent))),
        Remedy::Convert => format!("pisess convert {file} -o NEW.jsonl"),
    }
}

/// What a finding costs.
pub fn cost(report: &Report, finding: &Finding) -> String {
    let counted = report.resume.as_ref().filter(|_| finding.severity == Severity::Error);
    counted.map_or_else(|| finding.rule.symptom.trim_end_matches('.').to_owned(), |resume| resume.cost())
}

/// Such as "2 errors, 1 warning"; empty if there are neither.
pub fn tally(errors: usize, warnings: usize) -> String {
    let parts = [(errors, "error"), (warnings, "warning")].into_iter().filter(|(how_many, _)| *how_many > 0);
    parts.map(|(how_many, noun)| count(how_many, noun)).collect::<Vec<_>>().join(", ")
}

/// The first error, what the errors cost and what to run; `None` if there are none.
pub fn damage(path: &Path, report: &Report) -> Option<String> {
    let first = report.findings.iter().find(|finding| finding.severity == Severity::Error)?;
    let errors = report.count(Severity::Error);
    let place =
        if errors == 1 { "1 error, on".to_owned() } else { format!("{}, the first on", count(errors, "error")) };
    Some(format!(
        "{place} line {}: {}. {}. Run `{}`.",
        first.line,
        first.message,
        cost(report, first),
        next_step(path, first)
    ))
}

/// For a command that goes on past a damaged line. `consequence` completes "the line …".
pub fn warn_of_line(path: &Path, line: Option<u32>, consequence: &str) {
    if let Some(line) = line {
        super::warn(&format!("line {line} is damaged, and {consequence}. Run: pisess validate {}", quoted(path)));
    }
}

pub fn warn_if_damaged(path: &Path, report: &Report) {
    damage(path, report).iter().for_each(|damage| super::warn(&format!("{} has {damage}", path.display())));
}

/// The findings to list, and for each rule how many are left out.
pub fn shortlist<'f>(
    findings: &'f [Finding],
    omitted: &BTreeMap<&'static str, usize>,
) -> (Vec<&'f Finding>, BTreeMap<&'static str, usize>) {
    let (mut seen, mut more) = (BTreeMap::new(), omitted.clone());
    let is_listed = |finding: &&Finding| {
        let so_far = seen.entry((finding.rule.code, finding.severity)).or_insert(0);
        *so_far += 1;
        if *so_far > MOST_PER_RULE {
            *more.entry(finding.rule.code).or_default() += 1;
        }
        *so_far <= MOST_PER_RULE
    };
    (findings.iter().filter(is_listed).collect(), more)
}

pub fn write_findings(out: &mut impl Write, path: &Path, report: &Report) -> io::Result<()> {
    let (listed, more) = shortlist(&report.findings, &report.omitted);
    for finding in listed {
        let mut help = format!("{}.", cost(report, finding));
        if let Some(fix) = &finding.fix {
            help += &format!("\nThe repair is to {}{}.", line(fix), if finding.guess { " (a guess)" } else { "" });
        }
        help += &candidates(finding, width() - 12);
        write_finding(out, path, finding, &help)?;
        // Outside the wrapped text, so that it can be copied.
        writeln!(out, "  {} {}", paint(CYAN, "next:"), next_step(path, finding))?;
        for command in other_commands(path, finding) {
            writeln!(out, "    {} {command}", paint(CYAN, "or:"))?;
        }
        writeln!(out)?;
    }
    more.iter().try_for_each(|(code, more)| {
        writeln!(out, "{}\n", paint(DIM, format!("… and {} of {code}", count(*more, "more finding"))))
    })
}

pub fn at_line(number: u32) -> String {
    paint(DIM, pad(&format!("  line {number} "), 14))
}

pub fn write_fixes(out: &mut impl Write, fixes: &[Finding], omitted: &BTreeMap<&'static str, usize>) -> io::Result<()> {
    let (listed, more) = shortlist(fixes, omitted);
    for fix in listed {
        let guess = if fix.guess { " (a guess)" } else { "" };
        let text = format!("{}: {}{guess}", fix.message, fix.fix.as_deref().unwrap_or_default());
        writeln!(out, "{}", hang(&at_line(fix.line), &line(&text)))?;
    }
    more.iter().try_for_each(|(code, more)| writeln!(out, "  … and {} for {code}", count(*more, "more fix")))
}

/// The tips to choose between, each on a new line.
pub fn candidates(finding: &Finding, columns: usize) -> String {
    let tips = finding
        .candidates
        .iter()
        .map(|tip| format!("{} {}  {}  {}", if tip.active { "●" } else { "○" }, tip.id, when(tip.time), tip.prompt));
    tips.map(|tip| format!("\n{}", fit(&tip, columns))).collect()
}

fn write_finding(out: &mut impl Write, path: &Path, finding: &Finding, help: &str) -> io::Result<()> {
    let room = width().min(140) - 12;
    let snippet = finding.excerpt.as_ref().map(|excerpt| {
        let marked = fit(&excerpt.marked, room / 3);
        let before = fit_end(&excerpt.before, if excerpt.after.is_empty() { room * 2 / 3 } else { room / 3 });
        let after = fit(&excerpt.after, room - textwrap::core::display_width(&format!("{before}{marked}")));
        let marked = if marked.is_empty() { " ".to_owned() } else { marked };
        let span = (before.len(), marked.len()).into();
        Snippet {
            name: super::path(path),
            text: before + &marked + &after,
            span,
            line: finding.line as usize,
            column: excerpt.offset,
        }
    });
    let place = if snippet.is_some() { String::new() } else { format!("{}:{}: ", super::path(path), finding.line) };
    let rendered = Rendered { finding, message: place + &line(&finding.message), help, snippet };
    let theme = if has_colour() { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let handler = GraphicalReportHandler::new_themed(theme)
        .with_width(super::known_width().unwrap_or(10_000))
        .with_context_lines(0);
    let handler = handler.with_break_words(false).with_word_separator(textwrap::WordSeparator::AsciiSpace);
    let mut text = String::new();
    handler
        .with_word_splitter(textwrap::WordSplitter::NoHyphenation)
        .render_report(&mut text, &rendered)
        .map_err(io::Error::other)?;
    write!(out, "{text}")
}

/// An excerpt that knows its place in the file, so that miette need not be given the file.
#[derive(Debug)]
struct Snippet {
    name: String,
    text: String,
    span: SourceSpan,
    line: usize,
    column: usize,
}

impl SourceCode for Snippet {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let whole = (0, self.text.len()).into();
        Ok(Box::new(MietteSpanContents::new_named(
            self.name.clone(),
            self.text.as_bytes(),
            whole,
            self.line - 1,
            self.column,
            1,
        )))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Rendered<'a> {
    finding: &'a Finding,
    message: String,
    help: &'a str,
    snippet: Option<Snippet>,
}

impl Diagnostic for Rendered<'_> {
    fn code(&self) -> Option<Box<dyn fmt::Display + '_>> {
        Some(Box::new(self.finding.rule.code))
    }

    fn severity(&self) -> Option<miette::Severity> {
        Some(match self.finding.severity {
            Severity::Error => miette::Severity::Error,
            Severity::Warning => miette::Severity::Warning,
            Severity::Note => miette::Severity::Advice,
        })
    }

    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        Some(Box::new(self.help))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.snippet.as_ref().map(|snippet| snippet as _)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.snippet.iter().map(|snippet| LabeledSpan::new_with_span(Some("here".into()), snippet.span))))
    }
}
