//! Where two paths part, and how they differ from there.

mod summary;
mod words;

use std::time::{Duration, Instant};

use rayon::prelude::*;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};
use xxhash_rust::xxh3::xxh3_64;

pub use summary::Summary;
pub use words::{Change, Span, similarity, word_changes};

use crate::json;
use crate::read::row::{Kind, RowId};
use crate::session::context::ContextItem;
use crate::session::{Part, Session, View};

/// After this, an alignment is finished coarsely. It is still a true one.
const PATIENCE: Duration = Duration::from_millis(500);

/// One of the two paths.
pub struct Branch<'s> {
    /// Its session.
    pub session: &'s Session,
    /// Its last entry.
    pub leaf: Option<RowId>,
    /// The last entry that it shares with the other.
    pub base: Option<RowId>,
    /// Its entries after the base.
    pub rows: Vec<RowId>,
    /// What happened in those.
    pub summary: Summary,
    items: Vec<Compared>,
}

enum Compared {
    Entry(RowId),
    Message(ContextItem),
}

/// One step of the alignment. The numbers are for [`Branch::view`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// This many say the same on both sides.
    Same(usize),
    /// Only the left side has it.
    Left(usize),
    /// Only the right side has it.
    Right(usize),
    /// The same role and tool, saying something else.
    Changed(usize, usize),
}

/// Two paths, aligned by role, tool and content.
pub struct Diff<'s> {
    /// The first path.
    pub left: Branch<'s>,
    /// The second path.
    pub right: Branch<'s>,
    /// The entries up to the base, which they share.
    pub shared: usize,
    /// The alignment of the rest.
    pub steps: Vec<Step>,
}

impl Branch<'_> {
    /// The entry or message that a [`Step`] names.
    pub fn view(&self, place: usize) -> View {
        match &self.items[place] {
            Compared::Entry(row) => view_of(self.session, *row),
            Compared::Message(item) => self.session.view_message(item.row, self.session.message(item).into_json()),
        }
    }

    /// For each item, a hash of all it says and a hash of its role and tools.
    fn keys(&self) -> (Vec<u64>, Vec<u64>) {
        (0..self.items.len()).into_par_iter().map(|place| keys_of(&self.view(place))).unzip()
    }
}

impl<'s> Diff<'s> {
    /// Compares two paths of one session or of two; with `context`, what the model receives at their ends.
    pub fn new(left: (&'s Session, Option<RowId>), right: (&'s Session, Option<RowId>), context: bool) -> Diff<'s> {
        let is_one_session = std::ptr::eq(left.0, right.0);
        // A fork leaves label lines behind, so between two files they do not count.
        let counts = |session: &Session, row: RowId| is_one_session || session.kind(row) != Kind::Label;
        let path =
            |(session, leaf): (&Session, Option<RowId>)| leaf.map(|leaf| session.path_to(leaf)).unwrap_or_default();
        let (left_path, right_path) = (path(left), path(right));
        let is_same = |a: RowId, b: RowId| match is_one_session {
            true => a == b,
            false if left.0.id(a) != right.0.id(b) => false,
            false => {
                left.0.lines().bytes(a) == right.0.lines().bytes(b)
                    || keys_of(&view_of(left.0, a)) == keys_of(&view_of(right.0, b))
            }
        };
        let lefts = left_path.iter().enumerate().filter(|(_, row)| counts(left.0, **row));
        let rights = right_path.iter().enumerate().filter(|(_, row)| counts(right.0, **row));
        let last_shared = lefts.zip(rights).take_while(|((_, a), (_, b))| is_same(**a, **b)).last();
        let (left_shared, right_shared) = last_shared.map_or((0, 0), |((a, _), (b, _))| (a + 1, b + 1));
        let branch = |(session, leaf): (&'s Session, Option<RowId>), path: &[RowId], shared: usize| {
            let rows = path[shared..].to_vec();
            let items = match context {
                true => session.items(leaf).into_iter().map(Compared::Message).collect(),
                false => rows.iter().copied().filter(|&row| counts(session, row)).map(Compared::Entry).collect(),
            };
            Branch {
                session,
                leaf,
                base: path[..shared].last().copied(),
                summary: Summary::of(session, &rows),
                rows,
                items,
            }
        };
        let (left, right) = (branch(left, &left_path, left_shared), branch(right, &right_path, right_shared));
        Diff { steps: align(&left.keys(), &right.keys()), left, right, shared: left_shared }
    }

    /// Whether both say the same.
    pub fn is_equal(&self) -> bool {
        self.steps.iter().all(|step| matches!(step, Step::Same(_)))
    }
}

/// An entry, with what a transcript leaves out and a comparison needs.
fn view_of(session: &Session, row: RowId) -> View {
    let mut view = session.view(row);
    let text = match session.kind(row) {
        Kind::Compaction | Kind::Reset => {
            let kept =
                session.context_rows(row).into_iter().skip(1).filter(|&kept| session.kind(kept).is_spoken()).count();
            Some(format!("(keeps {})", crate::words::count(kept, "message")))
        }
        Kind::Custom => session.load_entry(row).get("data").map(json::to_string_pretty),
        _ => None,
    };
    view.parts.extend(text.map(|text| Part::Text { text }));
    view
}

/// All that a view says, as the text that is compared word by word.
pub fn body(view: &View) -> String {
    let part = |part: &Part| match part {
        Part::Text { text } => text.clone(),
        Part::Thinking { text } => format!("(thinking) {text}"),
        Part::Call { name, arguments, .. } => {
            // Key order means nothing, so one is fixed: what says most about a call comes first.
            let mut arguments = arguments.clone();
            arguments.sort_all_objects();
            if let Some(fields) = arguments.as_object_mut() {
                let mut sorted: Vec<_> = std::mem::take(fields).into_iter().collect();
                sorted.sort_by_key(|(key, _)| (!Part::MAIN_ARGUMENTS.contains(&key.as_str()), !key.starts_with("old")));
                fields.extend(sorted);
                // Unquoted, `"1"` would look like `1`.
                for value in fields
                    .values_mut()
                    .filter(|value| value.as_str().is_some_and(|text| text.len() < 200 && json::is_valid(text)))
                {
                    *value = json::to_string(value).into();
                }
            }
            format!("→ {name}\n  {}", Part::arguments_text(&arguments, str::to_owned).replace('\n', "\n  "))
        }
        Part::Image { data, .. } => format!("{} {:08x}", part.gist(), xxh3_64(data.as_bytes()) as u32),
    };
    view.parts.iter().map(part).collect::<Vec<_>>().join("\n")
}

fn keys_of(view: &View) -> (u64, u64) {
    let tools: Vec<&str> = view.calls().map(|(name, _)| name).collect();
    // Which model gave a reply is not part of what the reply says.
    let subject = if view.kind == Kind::Assistant { "" } else { &view.subject };
    let tool = if view.kind == Kind::ToolResult { subject } else { tools.first().copied().unwrap_or_default() };
    let role = xxh3_64(format!("{:?} {tool}", view.kind).as_bytes());
    (xxh3_64(format!("{role} {subject:?} {:?} {:?} {}", view.failure, view.remark, body(view)).as_bytes()), role)
}

/// Pins what is equal, then pairs what is left between the pins by role and tool.
fn align((left, left_roles): &(Vec<u64>, Vec<u64>), (right, right_roles): &(Vec<u64>, Vec<u64>)) -> Vec<Step> {
    let ops =
        |old: &[u64], new: &[u64], deadline| capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(deadline));
    let mut steps = Vec::new();
    let pins = ops(left, right, Instant::now() + PATIENCE);
    let deadline = Instant::now() + PATIENCE;
    for (tag, old, new) in pins.iter().map(similar::DiffOp::as_tag_tuple) {
        if tag == DiffTag::Equal {
            steps.push(Step::Same(old.len()));
            continue;
        }
        let pairs = ops(&left_roles[old.clone()], &right_roles[new.clone()], deadline);
        for (tag, lefts, rights) in pairs.iter().map(similar::DiffOp::as_tag_tuple) {
            let (lefts, rights) = (lefts.map(|at| old.start + at), rights.map(|at| new.start + at));
            match tag {
                DiffTag::Equal => steps.extend(
                    lefts
                        .zip(rights)
                        .map(|(a, b)| if left[a] == right[b] { Step::Same(1) } else { Step::Changed(a, b) }),
                ),
                _ => steps.extend(lefts.map(Step::Left).chain(rights.map(Step::Right))),
            }
        }
    }
    steps
}
