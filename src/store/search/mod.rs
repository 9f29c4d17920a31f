//! Searching the text of messages, tool arguments and results, on every branch.

mod excerpt;
mod sieve;
mod texts;

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use regex::{Regex, RegexBuilder};
use serde::Serialize;

use super::{Found, Scope};
use crate::error::{Result, StoreError};
use crate::read::row::{Kind, RowId};
use crate::read::source::Source;
use crate::session::{ReadOptions, Session, View};
use sieve::Sieve;
use texts::{SearchedText, base64_payloads, searched_texts};

/// How much of the text before a match a hit holds.
const CHARS_BEFORE: usize = 60;
/// How much it holds of the match, and again of the text after it.
const CHARS_AFTER: usize = 160;

/// What to look for, and where.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// The text, or a regular expression.
    pub pattern: String,
    /// Whether it is a regular expression.
    pub is_regex: bool,
    /// Whether case is ignored.
    pub ignores_case: bool,
    /// Only entries of these kinds; all if it is empty.
    pub kinds: Vec<Kind>,
    /// Only the calls and results of these tools; everything if it is empty.
    pub tools: Vec<String>,
    /// The project and the time.
    pub scope: Scope,
}

impl Query {
    fn wants_kind(&self, kind: Kind) -> bool {
        let has_text = kind.is_spoken() || kind == Kind::ContextEdit;
        has_text && (self.kinds.is_empty() || self.kinds.contains(&kind))
    }

    fn wants_tool(&self, tool: Option<&str>) -> bool {
        if self.tools.is_empty() {
            return true;
        }
        let Some(tool) = tool else { return false };
        self.tools.iter().any(|wanted| tool.eq_ignore_ascii_case(wanted))
    }
}

/// An entry that matches, with its first match.
#[derive(Clone, Debug, Serialize)]
pub struct Hit {
    /// The entry's line.
    pub line: u32,
    /// The entry's id.
    pub entry: String,
    /// What it is.
    pub kind: Kind,
    /// The tool, if the match is in a call or a result.
    pub tool: Option<String>,
    /// Some text before the match.
    pub before: String,
    /// The match.
    #[serde(rename = "match")]
    pub matched: String,
    /// Some text after it.
    pub after: String,
}

impl Hit {
    fn new(view: &View, searched: &SearchedText, span: Range<usize>) -> Hit {
        let text = &searched.text;
        Hit {
            line: view.line,
            entry: view.id.clone(),
            kind: view.kind,
            tool: searched.tool.map(str::to_owned),
            before: last_chars(&text[..span.start], CHARS_BEFORE).to_owned(),
            matched: text[span.clone()].chars().take(CHARS_AFTER).collect(),
            after: text[span.end..].chars().take(CHARS_AFTER).collect(),
        }
    }
}

fn last_chars(text: &str, count: usize) -> &str {
    match text.char_indices().nth_back(count - 1) {
        Some((start, _)) => &text[start..],
        None => text,
    }
}

/// What was found in one file.
#[derive(Clone, Debug, Default)]
pub struct Hits {
    /// The session's id.
    pub session: String,
    /// In file order.
    pub hits: Vec<Hit>,
    /// The first damaged line that was met. Such a line is not searched.
    pub damaged_line: Option<u32>,
}

/// A query, ready to be run on many files.
pub struct Search {
    query: Query,
    regex: Regex,
    /// `None` if the pattern gives nothing to sift by, so that every entry has to be parsed.
    sieve: Option<Sieve>,
}

impl Search {
    /// Fails if the pattern is empty, or is not a regular expression though it should be.
    pub fn new(query: Query) -> Result<Search> {
        if query.pattern.is_empty() {
            return Err(StoreError::EmptyPattern.into());
        }
        let pattern = if query.is_regex { query.pattern.clone() } else { regex::escape(&query.pattern) };
        let regex =
            RegexBuilder::new(&pattern).multi_line(true).crlf(true).case_insensitive(query.ignores_case).build();
        let regex = regex.map_err(|error| StoreError::BadPattern { problem: error.to_string() })?;
        let mut parser = regex_syntax::ParserBuilder::new().case_insensitive(query.ignores_case).build();
        let sieve = parser.parse(&pattern).ok().and_then(|syntax| Sieve::for_pattern(&syntax));
        Ok(Search { query, regex, sieve })
    }

    /// Searches one file. Lines that cannot match are not parsed.
    pub fn in_file(&self, file: &Found, options: ReadOptions) -> Result<Hits> {
        let source = Arc::new(file.source()?);
        let session = self.read_what_may_match(&source, options)?;
        session.require_content()?;
        let mut hits = Vec::new();
        if self.query.scope.has_project(&session.header().cwd) {
            let rows: Vec<RowId> = session.entries().filter(|&row| self.query.wants_kind(session.kind(row))).collect();
            hits = rows.par_iter().filter_map(|&row| self.in_entry(&session, row)).collect();
        }
        source.verify()?;
        Ok(Hits { session: session.header().id.clone(), hits, damaged_line: session.first_damaged_line() })
    }

    /// A session of just the lines that pass the sieve, where those can be read alone. Otherwise, the whole session.
    fn read_what_may_match(&self, source: &Arc<Source>, options: ReadOptions) -> Result<Session> {
        let Some(sieve) = &self.sieve else { return Session::read(source.clone(), options) };
        let candidates = sieve.lines(source.text(), options.progress);
        match excerpt::of_lines(source, candidates) {
            Some(excerpt) => Ok(excerpt),
            // The sieve has reported the progress through this file already.
            None => Session::read(source.clone(), ReadOptions::default()),
        }
    }

    fn in_entry(&self, session: &Session, row: RowId) -> Option<Hit> {
        if let Some(sieve) = &self.sieve
            && !sieve.passes(session.lines().bytes(row))
        {
            return None;
        }
        let view = session.view(row);
        if !self.query.scope.has_time(view.time) {
            return None;
        }
        for searched in searched_texts(&view) {
            if self.query.wants_tool(searched.tool)
                && let Some(span) = self.first_match(&searched.text)
            {
                return Some(Hit::new(&view, &searched, span));
            }
        }
        None
    }

    /// The first match that does not start in the payload of a `data:` URL.
    fn first_match(&self, text: &str) -> Option<Range<usize>> {
        let mut found = self.regex.find(text)?.range();
        for payload in base64_payloads(text) {
            if found.start < payload.start {
                break;
            }
            if found.start < payload.end {
                found = self.regex.find_at(text, payload.end)?.range();
            }
        }
        Some(found)
    }
}
