//! Puts into words what happened to a run of damaged lines, with one finding for each cause.
//!
//! Fragments at the end of the file are a torn tail, and those at its start may be a torn header. The other segments
//! are grouped by the line that they are on, and what a group is made of decides its rule.

use std::ops::Range;

use serde::de::IgnoredAny;

use super::{BAD_ESCAPE, GLUED_LINE, JUNK_LINE, SPLIT_ENTRY, TORN_LINE};
use crate::check::Rule;
use crate::check::pass::Pass;
use crate::check::remains::restore;
use crate::check::remains::stretch::DamagedStretch;
use crate::check::report::{Excerpt, Finding};
use crate::check::rules::header::BAD_HEADER;
use crate::check::rules::tail::TORN_TAIL;
use crate::json;
use crate::read::parser::parse_line;
use crate::read::row::Kind;
use crate::read::salvage::{EntryStart, Recovery, Segment, SegmentKind};
use crate::words::{count, gist, size};

/// The most characters of a lost prompt that a finding quotes.
const LONGEST_PROMPT_QUOTE: usize = 20_000;
/// The most characters of junk that a finding quotes.
const LONGEST_JUNK_QUOTE: usize = 30;
/// How many bytes of junk are decoded for that quote.
const JUNK_BYTES_READ: usize = 200;

pub(super) fn report(pass: &mut Pass, stretch: &DamagedStretch) {
    let mut segments = &stretch.segments[..];
    if stretch.next_row.is_none() {
        let unfinished = segments.iter().rev().take_while(|segment| is_unfinished(segment)).count();
        let (before, torn_tail) = segments.split_at(segments.len() - unfinished);
        if !torn_tail.is_empty() {
            report_torn_tail(pass, &SegmentGroup { stretch, segments: torn_tail });
        }
        segments = before;
    }
    if stretch.is_at_start && pass.session.header_row().is_none() && !stretch.segments.iter().any(is_header) {
        let fragments = segments.iter().take_while(|segment| segment.is_fragment()).count();
        let (torn_header, after) = segments.split_at(fragments);
        if !torn_header.is_empty() {
            report_torn_header(pass, &SegmentGroup { stretch, segments: torn_header });
        }
        segments = after;
    }
    for group in segments.chunk_by(|first, second| have_one_cause(stretch.text, first, second)) {
        report_damaged_line(pass, &SegmentGroup { stretch, segments: group });
    }
}

/// A line that has its end was finished, whatever became of it later.
fn is_unfinished(segment: &Segment) -> bool {
    matches!(segment.kind, SegmentKind::Start { .. } | SegmentKind::Gap)
}

fn is_header(segment: &Segment) -> bool {
    let SegmentKind::Entry(entry) = &segment.kind else { return false };
    parse_line(&entry.line).rows[0].kind == Kind::Header
}

/// Neighbours have one cause if they share a line, or if both were spread over lines, as by a formatter.
fn have_one_cause(text: &[u8], first: &Segment, second: &Segment) -> bool {
    let share_a_line = !text[first.span.end - 1..second.span.start].contains(&b'\n');
    share_a_line || (is_joined(first) && is_joined(second))
}

fn is_joined(segment: &Segment) -> bool {
    segment.recovery() == Some(Recovery::Joined)
}

fn report_torn_tail(pass: &mut Pass, group: &SegmentGroup) {
    let what = match group.segments[0].kind {
        SegmentKind::Gap => "the file ends in NULs",
        _ => "the last line is half-written",
    };
    let message = format!("{what}{}", group.lost_prompts());
    let follows_from_a_cut_archive = pass.session.source().is_cut_archive;
    let diagnosis = Diagnosis { rule: &TORN_TAIL, place: group.span().end, message, fix: group.removal_fix() };
    let finding = group.report(pass, diagnosis);
    if follows_from_a_cut_archive {
        finding.mark_as_consequence();
    }
}

fn report_torn_header(pass: &mut Pass, group: &SegmentGroup) {
    let diagnosis = Diagnosis::new(&BAD_HEADER, group.span().end, "the header is torn", "remove the fragment");
    group.report(pass, diagnosis);
}

fn report_damaged_line(pass: &mut Pass, group: &SegmentGroup) {
    let mut diagnosis = group.diagnose();
    diagnosis.message += &group.lost_prompts();
    let finding = group.report(pass, diagnosis);
    if group.recoveries().any(|recovery| recovery == Recovery::Retokenised) {
        finding.mark_as_guess();
    }
}

/// What to report about a [`SegmentGroup`].
struct Diagnosis {
    rule: &'static Rule,
    /// The offset in the stretch that the excerpt points at.
    place: usize,
    message: String,
    fix: String,
}

impl Diagnosis {
    fn new(rule: &'static Rule, place: usize, message: impl Into<String>, fix: impl Into<String>) -> Diagnosis {
        Diagnosis { rule, place, message: message.into(), fix: fix.into() }
    }
}

/// One or more neighbouring segments that get one finding.
struct SegmentGroup<'a> {
    stretch: &'a DamagedStretch<'a>,
    segments: &'a [Segment],
}

impl SegmentGroup<'_> {
    fn diagnose(&self) -> Diagnosis {
        if let [only] = self.segments
            && let Some(diagnosis) = self.diagnose_single(only)
        {
            return diagnosis;
        }
        let whole = self.recoveries().filter(|recovery| !recovery.is_lossy()).count();
        if whole == 0 {
            return self.diagnose_torn();
        }
        let entries = count(whole, "entry");
        if self.segments.iter().all(is_joined) {
            let verb = if whole == 1 { "is" } else { "are" };
            let message = format!("{entries} {verb} spread over {}", self.lines_in_words());
            return Diagnosis::new(&SPLIT_ENTRY, self.span().start, message, "put each on one line");
        }
        let seam = self.segments.get(1).map_or(self.span().end, |second| second.span.start);
        if whole == self.segments.len() && whole > 1 {
            let message = format!("{entries} are on one line");
            return Diagnosis::new(&GLUED_LINE, seam, message, "give each entry its own line");
        }
        let for_the_rest = self.put_back_fix().unwrap_or_else(|| "remove the rest".to_owned());
        let fix = format!("keep {entries} and {for_the_rest}");
        Diagnosis::new(&GLUED_LINE, seam, "a whole entry shares its line with a fragment", fix)
    }

    /// For a segment that has its line to itself, if it is junk or an entry with a small fault.
    fn diagnose_single(&self, segment: &Segment) -> Option<Diagnosis> {
        let span = self.span();
        let bytes = self.bytes();
        if matches!(segment.kind, SegmentKind::Junk) {
            let junk = gist(&json::decode(&bytes[..bytes.len().min(JUNK_BYTES_READ)]), LONGEST_JUNK_QUOTE);
            let fix = format!("remove {}", self.lines_in_words());
            return Some(Diagnosis::new(&JUNK_LINE, span.start, format!("`{junk}` is not an entry"), fix));
        }
        match segment.recovery()? {
            Recovery::Closed => {
                Some(Diagnosis::new(&TORN_LINE, span.end, "this entry lacks its closing brackets", "close it"))
            }
            Recovery::Escaped => {
                let message = "a string here is not properly escaped";
                Some(Diagnosis::new(&BAD_ESCAPE, span.start + first_error(bytes), message, "escape it"))
            }
            Recovery::Retokenised => {
                let message = "this entry has a word, a quote or a comma that JSON does not allow";
                let fix = "make it JSON, with null for such a word";
                Some(Diagnosis::new(&BAD_ESCAPE, span.start + first_error(bytes), message, fix))
            }
            Recovery::Intact | Recovery::Joined | Recovery::GapMarked | Recovery::Partial => None,
        }
    }

    /// For a group with no whole entry.
    fn diagnose_torn(&self) -> Diagnosis {
        let span = self.span();
        let Some(first_nul) = memchr::memchr(0, self.bytes()) else {
            let fix = self.put_back_fix().unwrap_or_else(|| self.removal_fix());
            return Diagnosis::new(&TORN_LINE, span.end, "this line is cut short", fix);
        };
        let nuls = memchr::memchr_iter(0, self.bytes()).count();
        let message = format!("{} were overwritten with NULs", size(nuls as u64));
        let fix = self.put_back_fix().unwrap_or_else(|| "remove what is left".to_owned());
        Diagnosis::new(&TORN_LINE, span.start + first_nul, message, fix)
    }

    /// Reports on the line where the group starts.
    fn report<'p>(&self, pass: &'p mut Pass, diagnosis: Diagnosis) -> &'p mut Finding {
        let session = pass.session;
        let row = self.stretch.row_at(self.span().start);
        let column = diagnosis.place - self.stretch.offset_of(row);
        let finding = pass.report_line(diagnosis.rule, session.line(row), diagnosis.message);
        finding.excerpt = Some(Excerpt::of(session.lines().bytes(row), column..column + 1));
        finding.fix(diagnosis.fix)
    }

    fn span(&self) -> Range<usize> {
        self.segments[0].span.start..self.segments[self.segments.len() - 1].span.end
    }

    fn bytes(&self) -> &[u8] {
        &self.stretch.text[self.span()]
    }

    /// How each of its entries was recovered.
    fn recoveries(&self) -> impl Iterator<Item = Recovery> {
        self.segments.iter().filter_map(Segment::recovery)
    }

    /// Such as `3 lines`.
    fn lines_in_words(&self) -> String {
        let first = self.stretch.row_at(self.span().start);
        let last = self.stretch.row_at(self.span().end - 1);
        count(last.index() - first.index() + 1, "line")
    }

    fn removal_fix(&self) -> String {
        format!("remove the fragment ({})", size(self.span().len() as u64))
    }

    /// The fix for the entries that come back only in part, if there are any.
    fn put_back_fix(&self) -> Option<String> {
        let partial = self.recoveries().filter(|recovery| recovery.is_lossy()).count();
        if partial == 0 {
            return None;
        }
        Some(format!("put back what can be read of {}, with the loss marked", count(partial, "entry")))
    }

    /// Words for the end of a message that quote each prompt which is about to be removed, so that the user still has
    /// it.
    fn lost_prompts(&self) -> String {
        let mut words = String::new();
        for segment in self.segments {
            if let SegmentKind::Start { own, .. } = &segment.kind
                && let Some(start) = EntryStart::read(&self.stretch.text[own.clone()])
                && let Some(prompt) = restore::prompt_in(&start)
            {
                words += &format!(", and holds the prompt “{}”", gist(&prompt, LONGEST_PROMPT_QUOTE));
            }
        }
        words
    }
}

/// The offset at which a line stops being JSON.
fn first_error(line: &[u8]) -> usize {
    match serde_json::from_slice::<IgnoredAny>(line) {
        Ok(_) => 0,
        Err(error) => error.column().saturating_sub(1),
    }
}
