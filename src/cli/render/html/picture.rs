//! The paths of a page as a small drawing. Pages are shared, so it shows no other entry of the session.

use std::collections::HashMap;

use pisess::{Detail, Node, RowId, Session};

use crate::cli::text::fit;

/// Up to this many entries are all drawn. Beyond that, straight runs are collapsed.
const MOST_UNCOLLAPSED: usize = 40;
const DEEPEST_LEVEL: usize = 8;
/// The room for a caption at the outermost level, and how much of it each further level takes.
const CAPTION_COLUMNS: usize = 44;
const COLUMNS_PER_LEVEL: usize = 2;

// These are in pixels.
const LEFT_MARGIN: usize = 8;
const INDENT: usize = 14;
const ROW_HEIGHT: usize = 22;
/// An edge runs straight down from the parent, and turns towards the child this far above it.
const BEND_HEIGHT: usize = ROW_HEIGHT * 2 / 3;

/// A stretch of entries that is drawn in one colour.
pub struct Stretch<'a> {
    pub rows: &'a [RowId],
    /// The CSS class of its dots.
    pub class: &'static str,
    /// What comes before an entry's id in its anchor. It is `None` if the entries are not on the page.
    pub anchor_prefix: Option<&'static str>,
}

pub struct Picture {
    pub height: usize,
    pub dots: Vec<Dot>,
}

pub struct Dot {
    pub x: usize,
    pub y: usize,
    /// SVG path data for the line from its parent.
    pub edge: String,
    /// Whether entries are collapsed between it and its parent.
    pub is_after_a_run: bool,
    pub class: &'static str,
    /// The id of its place on the page, if it has one.
    pub anchor: Option<String>,
    pub caption: String,
}

impl Picture {
    /// An entry that is in several stretches is drawn as part of the last.
    pub fn of(session: &Session, stretches: &[Stretch]) -> Picture {
        let mut stretch_of: HashMap<RowId, &Stretch> = HashMap::new();
        for stretch in stretches {
            stretch_of.extend(stretch.rows.iter().map(|&row| (row, stretch)));
        }
        let labels = session.labels_among(session.entries().filter(|row| stretch_of.contains_key(row)));
        let detail = if stretch_of.len() <= MOST_UNCOLLAPSED { Detail::Everything } else { Detail::Landmarks };
        let nodes = session.layout_of(detail, labels, |row| stretch_of.contains_key(&row));

        let mut dots = Vec::new();
        for node in &nodes {
            let dot = Dot::below(&dots, session, node, stretch_of[&node.entry]);
            dots.push(dot);
        }
        Picture { height: ROW_HEIGHT * dots.len(), dots }
    }
}

impl Dot {
    /// The dot for `node`, on the row under the `earlier` dots.
    fn below(earlier: &[Dot], session: &Session, node: &Node, stretch: &Stretch) -> Dot {
        let level = node.level.min(DEEPEST_LEVEL);
        let x = LEFT_MARGIN + INDENT * level;
        let y = ROW_HEIGHT / 2 + ROW_HEIGHT * earlier.len();
        let edge = match node.parent.and_then(|place| earlier.get(place)) {
            Some(parent) => format!("M{} {}V{}L{x} {y}", parent.x, parent.y, y - BEND_HEIGHT),
            None => String::new(),
        };
        let view = session.view(node.entry);
        let caption = match &node.label {
            Some(label) => format!("<{label}> {}", view.headline()),
            None => view.headline(),
        };
        Dot {
            x,
            y,
            edge,
            is_after_a_run: node.skipped > 0,
            class: stretch.class,
            anchor: stretch.anchor_prefix.map(|prefix| format!("{prefix}{}", view.id)),
            caption: fit(&caption, CAPTION_COLUMNS - COLUMNS_PER_LEVEL * level),
        }
    }
}
