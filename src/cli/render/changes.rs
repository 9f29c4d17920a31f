//! One step of a diff, cut down to the lines worth reading. Every format draws these.

use pisess::View;
use pisess::diff::{self, Change, Diff, Span, Step};
use pisess::words::count;

const CONTEXT_LINES: usize = 2;
const MOST_LINES: usize = 12;
/// Of a long unchanged stretch within a line, this many characters show at each end.
const CONTEXT_CHARS: usize = 80;
const MOST_CHARS: usize = 600;

pub enum Line {
    Text(Vec<Span>),
    /// Stands for lines that are left out.
    Gap(String),
}

pub struct Hunk {
    pub left: Option<View>,
    pub right: Option<View>,
    pub lines: Vec<Line>,
}

impl Line {
    /// The side that the whole line is on, or `Same` if it is on both.
    pub fn side(spans: &[Span]) -> Change {
        spans
            .first()
            .map(|first| first.change)
            .filter(|&side| spans.iter().all(|span| span.change == side))
            .unwrap_or(Change::Same)
    }
}

/// The two sides of a step.
pub fn sides(diff: &Diff, step: Step) -> (Option<View>, Option<View>) {
    match step {
        Step::Same(_) => (None, None),
        Step::Left(left) => (Some(diff.left.view(left)), None),
        Step::Right(right) => (None, Some(diff.right.view(right))),
        Step::Changed(left, right) => (Some(diff.left.view(left)), Some(diff.right.view(right))),
    }
}

/// All that changes between two sides.
pub fn changes(left: &Option<View>, right: &Option<View>) -> Vec<Span> {
    let body = |view: &Option<View>| {
        view.as_ref().map(diff::body).filter(|body| !body.is_empty()).map(|body| body + "\n").unwrap_or_default()
    };
    diff::word_changes(&body(left), &body(right))
}

impl Hunk {
    pub fn of(diff: &Diff, step: Step, full: bool) -> Hunk {
        if let Step::Same(same) = step {
            return Hunk {
                left: None,
                right: None,
                lines: vec![Line::Gap(format!("{} the same", count(same, "entry")))],
            };
        }
        let (left, right) = sides(diff, step);
        Hunk::between(left, right, full)
    }

    pub fn between(left: Option<View>, right: Option<View>, full: bool) -> Hunk {
        let spans = changes(&left, &right);
        let mut rows: Vec<Vec<(Change, &str)>> = vec![Vec::new()];
        for span in &spans {
            for piece in span.text.split_inclusive('\n') {
                rows.last_mut()
                    .into_iter()
                    .for_each(|row| row.push((span.change, piece.trim_end_matches(['\n', '\r']))));
                rows.extend(piece.ends_with('\n').then(Vec::new));
            }
        }
        rows.pop_if(|row| row.is_empty());
        Hunk { left, right, lines: select(&rows, full) }
    }
}

fn select(rows: &[Vec<(Change, &str)>], full: bool) -> Vec<Line> {
    let has = |row: &[(Change, &str)], side: Change| row.iter().any(|&(change, _)| change == side);
    let is_changed = |row: &Vec<(Change, &str)>| has(row, Change::Removed) || has(row, Change::Added);
    let (mut lines, mut hidden) = (Vec::new(), 0);
    // Each side has its own allowance, so that a long removal cannot crowd out what replaced it.
    let mut shown = [0, 0];
    let close_gap = |lines: &mut Vec<Line>, hidden: &mut usize| {
        lines.extend((*hidden > 0).then(|| Line::Gap(count(std::mem::take(hidden), "more line"))));
    };
    for (at, row) in rows.iter().enumerate() {
        let is_near =
            rows[at.saturating_sub(CONTEXT_LINES)..rows.len().min(at + CONTEXT_LINES + 1)].iter().any(is_changed);
        let allowance = &mut shown[usize::from(has(row, Change::Added))];
        if !full && (!is_near || *allowance >= MOST_LINES) {
            hidden += 1;
            continue;
        }
        *allowance += 1;
        close_gap(&mut lines, &mut hidden);
        let span = |&(change, text): &(Change, &str)| Span {
            change,
            text: if full { text.to_owned() } else { trim(text, change) },
        };
        lines.push(Line::Text(row.iter().map(span).collect()));
    }
    close_gap(&mut lines, &mut hidden);
    lines
}

fn trim(text: &str, change: Change) -> String {
    let (head, tail) = if change == Change::Same { (CONTEXT_CHARS, CONTEXT_CHARS) } else { (MOST_CHARS, 1) };
    match (text.char_indices().nth(head), text.char_indices().nth_back(tail - 1)) {
        (Some((from, _)), Some((to, _))) if from + 8 < to => format!("{} … {}", &text[..from], &text[to..]),
        _ => text.to_owned(),
    }
}
