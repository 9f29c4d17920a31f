//! One step of a diff, cut down to the lines that are worth reading.

use pisess::View;
use pisess::diff::{self, Change, Diff, Span, Step};

use super::Length;
use crate::words::count;

/// This many unchanged lines show before and after a change.
const CONTEXT_LINES: usize = 2;
const MOST_LINES_PER_SIDE: usize = 12;
/// Of a long unchanged stretch within a line, this many characters show at each end.
const CONTEXT_CHARS: usize = 80;
/// Of a long changed stretch, this many characters show at the start.
const CHANGED_CHARS: usize = 600;
/// A stretch is cut only if that leaves out more bytes than this.
const LEAST_SAVING: usize = 8;

/// The entries that one step compares. A side is `None` if only the other has the entry.
#[derive(Default)]
pub struct EntryPair {
    pub left: Option<View>,
    pub right: Option<View>,
}

impl EntryPair {
    /// A run of equal entries has neither side.
    pub fn of(diff: &Diff, step: Step) -> EntryPair {
        match step {
            Step::Same(_) => EntryPair::default(),
            Step::Left(left) => EntryPair { left: Some(diff.left.view(left)), right: None },
            Step::Right(right) => EntryPair { left: None, right: Some(diff.right.view(right)) },
            Step::Changed(left, right) => {
                EntryPair { left: Some(diff.left.view(left)), right: Some(diff.right.view(right)) }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.left.is_none() && self.right.is_none()
    }

    pub fn has_both_sides(&self) -> bool {
        self.left.is_some() && self.right.is_some()
    }

    /// The whole text of both sides, in stretches that are the same, removed or added.
    pub fn spans(&self) -> Vec<Span> {
        diff::word_changes(&body_with_line_end(self.left.as_ref()), &body_with_line_end(self.right.as_ref()))
    }
}

fn body_with_line_end(view: Option<&View>) -> String {
    let mut body = view.map(diff::body).unwrap_or_default();
    if !body.is_empty() {
        body.push('\n');
    }
    body
}

pub struct Hunk {
    pub entries: EntryPair,
    pub lines: Vec<HunkLine>,
}

pub enum HunkLine {
    Text(TextLine),
    /// Stands for what is left out, and says how much that is.
    Gap(String),
}

pub struct TextLine {
    pub spans: Vec<Span>,
}

impl TextLine {
    /// Whether only some of the line's words change.
    pub fn is_mixed(&self) -> bool {
        self.spans.iter().any(|span| span.change != self.spans[0].change)
    }

    /// `Removed` or `Added` if the whole line is on one side, and `Same` if both sides have some of it.
    pub fn side(&self) -> Change {
        match self.spans.first() {
            Some(first) if !self.is_mixed() => first.change,
            _ => Change::Same,
        }
    }

    /// Without what was added, this is the line on the left. Without what was removed, it is the one on the right.
    pub fn without(&self, absent: Change) -> impl Iterator<Item = &Span> {
        self.spans.iter().filter(move |span| span.change != absent)
    }
}

impl Hunk {
    pub fn of(diff: &Diff, step: Step, length: Length) -> Hunk {
        if let Step::Same(entries) = step {
            let gap = HunkLine::Gap(format!("{} the same", count(entries, "entry")));
            return Hunk { entries: EntryPair::default(), lines: vec![gap] };
        }
        Hunk::between(EntryPair::of(diff, step), length)
    }

    pub fn between(entries: EntryPair, length: Length) -> Hunk {
        let spans = entries.spans();
        let all_lines = split_into_lines(&spans);
        let lines = match length {
            Length::Full => all_lines.iter().map(|pieces| text_line(pieces, Length::Full)).collect(),
            Length::Short => lines_worth_reading(&all_lines),
        };
        Hunk { entries, lines }
    }
}

/// The part of a span that lies on one line.
struct Piece<'a> {
    change: Change,
    text: &'a str,
}

fn split_into_lines(spans: &[Span]) -> Vec<Vec<Piece<'_>>> {
    let mut lines = Vec::new();
    let mut line = Vec::new();
    for span in spans {
        for text in span.text.split_inclusive('\n') {
            line.push(Piece { change: span.change, text: text.trim_end_matches(['\n', '\r']) });
            if text.ends_with('\n') {
                lines.push(std::mem::take(&mut line));
            }
        }
    }
    if !line.is_empty() {
        lines.push(line);
    }
    lines
}

/// The first changed lines with a few around them, and a gap for each run of other lines.
fn lines_worth_reading(all_lines: &[Vec<Piece>]) -> Vec<HunkLine> {
    let mut lines = Vec::new();
    let mut hidden = 0;
    // Added lines have their own allowance, so that a long removal cannot crowd out what replaced it.
    let mut added_shown = 0;
    let mut others_shown = 0;
    for (at, pieces) in all_lines.iter().enumerate() {
        let has_addition = pieces.iter().any(|piece| piece.change == Change::Added);
        let shown = if has_addition { &mut added_shown } else { &mut others_shown };
        if *shown >= MOST_LINES_PER_SIDE || !is_near_a_change(all_lines, at) {
            hidden += 1;
            continue;
        }
        *shown += 1;
        if hidden > 0 {
            lines.push(gap(hidden));
            hidden = 0;
        }
        lines.push(text_line(pieces, Length::Short));
    }
    if hidden > 0 {
        lines.push(gap(hidden));
    }
    lines
}

fn is_near_a_change(all_lines: &[Vec<Piece>], at: usize) -> bool {
    let start = at.saturating_sub(CONTEXT_LINES);
    let end = all_lines.len().min(at + CONTEXT_LINES + 1);
    all_lines[start..end].iter().flatten().any(|piece| piece.change != Change::Same)
}

fn gap(hidden_lines: usize) -> HunkLine {
    HunkLine::Gap(count(hidden_lines, "more line"))
}

fn text_line(pieces: &[Piece], length: Length) -> HunkLine {
    let mut spans = Vec::with_capacity(pieces.len());
    for piece in pieces {
        let text = match (length, piece.change) {
            (Length::Full, _) => piece.text.to_owned(),
            (Length::Short, Change::Same) => cut_middle(piece.text, CONTEXT_CHARS, CONTEXT_CHARS),
            (Length::Short, Change::Removed | Change::Added) => cut_middle(piece.text, CHANGED_CHARS, 1),
        };
        spans.push(Span { change: piece.change, text });
    }
    HunkLine::Text(TextLine { spans })
}

/// Keeps the first `head` and the last `tail` characters of a long text.
fn cut_middle(text: &str, head: usize, tail: usize) -> String {
    if let Some((cut_start, _)) = text.char_indices().nth(head)
        && let Some((cut_end, _)) = text.char_indices().nth_back(tail - 1)
        && cut_start + LEAST_SAVING < cut_end
    {
        return format!("{} … {}", &text[..cut_start], &text[cut_end..]);
    }
    text.to_owned()
}
