//! Text in messages, tool arguments and results, on every branch.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memrchr};
use rayon::prelude::*;
use regex::Regex;
use serde::Serialize;
use serde_json::Value;

use super::sieve::Sieve;
use super::{Found, Scope};
use crate::error::{Error, Result};
use crate::json::{self, text};
use crate::read::row::{Flags, Kind, RowId};
use crate::read::source::Source;
use crate::session::{Part, ReadOptions, Session};

const CHARS_BEFORE: usize = 60;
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
    sieve: Option<Sieve>,
}

impl Search {
    /// Fails if the pattern is empty, or is not a regular expression though it should be.
    pub fn new(query: Query) -> Result<Search> {
        let bad = |why: &dyn std::fmt::Display| Error::Refused(format!("the pattern cannot be used: {why}"));
        if query.pattern.is_empty() {
            return Err(bad(&"it is empty"));
        }
        let own = if query.is_regex { query.pattern.clone() } else { regex::escape(&query.pattern) };
        let regex =
            regex::RegexBuilder::new(&own).multi_line(true).crlf(true).case_insensitive(query.ignores_case).build();
        let syntax = regex_syntax::ParserBuilder::new().case_insensitive(query.ignores_case).build().parse(&own);
        Ok(Search {
            regex: regex.map_err(|why| bad(&why))?,
            sieve: syntax.ok().and_then(|syntax| Sieve::for_pattern(&syntax)),
            query,
        })
    }

    /// Searches one file. Lines that cannot match are not parsed.
    pub fn in_file(&self, file: &Found, reading: ReadOptions) -> Result<Hits> {
        let source = Arc::new(file.source()?);
        let session =
            match self.sieve.as_ref().map(|sieve| excerpt(&source, sieve.lines(source.text(), reading.progress))) {
                Some(Some(excerpt)) => excerpt,
                Some(None) => Session::read(source.clone(), ReadOptions::default())?,
                None => Session::read(source.clone(), reading)?,
            };
        session.require_content()?;
        let is_wanted = |&row: &RowId| {
            let kind = session.kind(row);
            (kind.is_spoken() || kind == Kind::ContextEdit)
                && (self.query.kinds.is_empty() || self.query.kinds.contains(&kind))
        };
        let rows: Vec<RowId> = session.entries().filter(is_wanted).collect();
        let rows = if self.query.scope.has_project(&session.header().cwd) { &rows[..] } else { &[] };
        let could_match =
            |&&row: &&RowId| self.sieve.as_ref().is_none_or(|sieve| sieve.passes(session.lines().bytes(row)));
        let hits = rows.par_iter().filter(could_match).filter_map(|&row| self.in_entry(&session, row)).collect();
        source.verify()?;
        Ok(Hits { session: session.header().id.clone(), hits, damaged_line: session.first_damaged_line() })
    }

    fn in_entry(&self, session: &Session, row: RowId) -> Option<Hit> {
        let view = Some(session.view(row)).filter(|view| self.query.scope.has_time(view.time))?;
        let own_tool = (view.kind == Kind::ToolResult).then_some(view.subject.as_str());
        let mut texts: Vec<(Option<&str>, Cow<str>)> = Vec::new();
        texts.extend((view.kind == Kind::Bash).then(|| (None, view.subject.as_str().into())));
        for part in &view.parts {
            match part {
                Part::Text { text } | Part::Thinking { text } => texts.push((own_tool, text.into())),
                Part::Call { name, arguments, .. } => {
                    each_text(arguments, false, &mut |text| texts.push((Some(name), text)))
                }
                Part::Image { .. } => {}
            }
        }
        texts.extend(view.failure.as_ref().filter(|_| view.kind == Kind::Assistant).map(|why| (None, why.into())));
        let tools = &self.query.tools;
        texts.retain(|(tool, _)| {
            tools.is_empty() || tools.iter().any(|wanted| tool.is_some_and(|tool| tool.eq_ignore_ascii_case(wanted)))
        });
        let (tool, text, span) = texts.iter().find_map(|(tool, text)| Some((tool, text, self.first_match(text)?)))?;
        let start = text[..span.start].char_indices().nth_back(CHARS_BEFORE - 1).map_or(0, |(at, _)| at);
        let head = |text: &str| text.chars().take(CHARS_AFTER).collect::<String>();
        Some(Hit {
            line: view.line,
            entry: view.id.clone(),
            kind: view.kind,
            tool: tool.map(str::to_owned),
            before: text[start..span.start].to_owned(),
            matched: head(&text[span.clone()]),
            after: head(&text[span.end..]),
        })
    }

    /// The first match that is not in the payload of a `data:` URL.
    fn first_match(&self, text: &str) -> Option<Range<usize>> {
        let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
        let mut payloads = text.match_indices(";base64,").map(|(at, mark)| {
            let start = at + mark.len();
            start..start + text[start..].bytes().take_while(is_base64).count()
        });
        let mut found = self.regex.find(text)?.range();
        while let Some(payload) =
            payloads.find(|payload| payload.end > found.start).filter(|payload| payload.start <= found.start)
        {
            found = self.regex.find_at(text, payload.end)?.range();
        }
        Some(found)
    }
}

/// Each string and number in a call's arguments, but for the bytes of an image and the parameters' own names.
fn each_text<'v>(value: &'v Value, is_nested: bool, take: &mut dyn FnMut(Cow<'v, str>)) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| each_text(item, true, take)),
        Value::Object(fields) => {
            let is_payload =
                |key: &str| key == "data" && (fields.contains_key("mimeType") || value["type"] == "base64");
            fields.iter().filter(|(key, _)| !is_payload(key)).for_each(|(_, field)| each_text(field, true, take));
            fields.keys().filter(|_| is_nested).for_each(|key| take(key.into()));
        }
        Value::String(_) | Value::Number(_) => take(json::as_prose(value)),
        _ => {}
    }
}

/// A session of only the first line, these lines and the last. `None` unless each can be read apart from the rest.
fn excerpt(source: &Arc<Source>, mut spans: Vec<Range<usize>>) -> Option<Session> {
    let (all, last_candidate) = (source.text(), spans.last().map_or(0, |span| span.start));
    spans.insert(0, 0..memchr(b'\n', all)? + 1);
    let last = memrchr(b'\n', all.trim_ascii_end()).map_or(0, |at| at + 1);
    spans.push(last..memchr(b'\n', &all[last..]).map_or(all.len(), |at| last + at + 1));
    spans.dedup();
    let (mut counted, mut line) = (0, 1);
    let numbered = spans.iter().map(|span| {
        // Counting lines is a pass over the file, so it stops at the last candidate.
        line += memchr_iter(b'\n', &all[counted.min(last_candidate)..span.start.min(last_candidate)]).count();
        counted = span.start;
        (span.clone(), line as u32)
    });
    let session = Session::of_lines(source.clone(), numbered)
        .filter(|session| session.dialect_traits().is_read_as_written() && !session.is_linear())?;
    let is_pis_block = |block: &Value| matches!(text(&block["type"]), "text" | "thinking" | "toolCall" | "image");
    let stands_alone = |(at, row): (RowId, &crate::read::row::Row)| {
        let has_foreign_block = || {
            row.has(Flags::NEEDS_READING)
                && !json::items(&session.load_entry(at)["message"]["content"]).iter().all(is_pis_block)
        };
        if at.index() == 0 {
            row.kind == Kind::Header
        } else {
            row.kind.is_node() && row.id.is_id() && !has_foreign_block()
        }
    };
    let is_enough = session.table().iter().all(stands_alone);
    is_enough.then_some(session)
}
