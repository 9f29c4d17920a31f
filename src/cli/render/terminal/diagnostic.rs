//! One finding in the manner of a compiler's error, with an excerpt of its line. `miette` does the drawing.

use std::fmt::Display;
use std::io;
use std::path::Path;

use miette::{
    Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents, SourceCode,
    SourceSpan, SpanContents,
};
use pisess::check::{Excerpt, Finding, Severity};
use textwrap::{WordSeparator, WordSplitter};

use crate::cli::text::{fit, fit_end, safe_line, safe_path};
use crate::cli::ui::Screen;

/// The columns to leave for what `miette` draws to the left of an excerpt or of the help.
pub const MARGIN: usize = 12;
/// An excerpt does not grow with the screen beyond this.
const WIDEST_EXCERPT: usize = 140;
/// `miette` always wraps, so it is given this width when there is none to wrap to.
const UNWRAPPED_WIDTH: usize = 10_000;

/// `help` must be safe text.
pub fn draw(screen: &Screen, path: &Path, finding: &Finding, help: &str) -> io::Result<String> {
    let room = screen.width().min(WIDEST_EXCERPT) - MARGIN;
    let snippet = finding.excerpt.as_ref().map(|excerpt| Snippet::new(path, finding.line, excerpt, room));
    // A snippet is headed by its file and line. Without one, the message has to give them.
    let message = match snippet {
        Some(_) => safe_line(&finding.message),
        None => format!("{}:{}: {}", safe_path(path), finding.line, safe_line(&finding.message)),
    };

    let theme = if screen.has_colour() { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let handler = GraphicalReportHandler::new_themed(theme)
        .with_width(screen.known_width().unwrap_or(UNWRAPPED_WIDTH))
        .with_context_lines(0)
        .with_break_words(false)
        .with_word_separator(WordSeparator::AsciiSpace)
        .with_word_splitter(WordSplitter::NoHyphenation);
    let mut text = String::new();
    let diagnostic = FindingDiagnostic { finding, message, help, snippet };
    handler.render_report(&mut text, &diagnostic).map_err(io::Error::other)?;
    Ok(text)
}

/// An excerpt that knows its place in the file, so that `miette` need not be given the file.
#[derive(Debug)]
struct Snippet {
    file_name: String,
    text: String,
    /// The part of `text` to point at.
    marked: SourceSpan,
    line: usize,
    column: usize,
}

impl Snippet {
    /// The marked text and what comes before it get a third of the room each, and what follows gets the rest.
    fn new(path: &Path, line: u32, excerpt: &Excerpt, room: usize) -> Snippet {
        let mut marked = fit(&excerpt.marked, room / 3);
        let room_before = if excerpt.after.is_empty() { room * 2 / 3 } else { room / 3 };
        let before = fit_end(&excerpt.before, room_before);
        let used = textwrap::core::display_width(&format!("{before}{marked}"));
        let after = fit(&excerpt.after, room - used);
        if marked.is_empty() {
            // The pointer needs something to point at.
            marked.push(' ');
        }
        Snippet {
            file_name: safe_path(path),
            text: format!("{before}{marked}{after}"),
            marked: SourceSpan::new(before.len().into(), marked.len()),
            line: line as usize,
            column: excerpt.offset,
        }
    }
}

impl SourceCode for Snippet {
    /// Whatever is asked for, the answer is the whole snippet.
    fn read_span<'a>(
        &'a self,
        _span: &SourceSpan,
        _lines_before: usize,
        _lines_after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let whole = SourceSpan::from(0..self.text.len());
        let line_from_zero = self.line - 1;
        let line_count = 1;
        let name = self.file_name.clone();
        let bytes = self.text.as_bytes();
        Ok(Box::new(MietteSpanContents::new_named(name, bytes, whole, line_from_zero, self.column, line_count)))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct FindingDiagnostic<'a> {
    finding: &'a Finding,
    message: String,
    help: &'a str,
    snippet: Option<Snippet>,
}

impl Diagnostic for FindingDiagnostic<'_> {
    fn code(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(self.finding.rule.code))
    }

    fn severity(&self) -> Option<miette::Severity> {
        Some(match self.finding.severity {
            Severity::Error => miette::Severity::Error,
            Severity::Warning => miette::Severity::Warning,
            Severity::Note => miette::Severity::Advice,
        })
    }

    fn help(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(self.help))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        let snippet = self.snippet.as_ref()?;
        Some(snippet)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let snippet = self.snippet.as_ref()?;
        let label = LabeledSpan::new_with_span(Some("here".to_owned()), snippet.marked);
        Some(Box::new(std::iter::once(label)))
    }
}
