//! The paths of a page as a small drawing. Pages are shared, so it shows no other entry.

use std::collections::HashMap;

use pisess::{RowId, Session};

use crate::cli::render::fit;

/// Paths of up to this many entries are drawn whole.
const MOST_UNCOLLAPSED: usize = 40;
const ROW: usize = 22;
const INDENT: usize = 14;

pub struct Picture {
    pub height: usize,
    pub dots: Vec<Dot>,
}

pub struct Dot {
    pub x: usize,
    pub y: usize,
    /// SVG path data for the line from its parent.
    pub edge: String,
    pub is_after_a_run: bool,
    pub class: &'static str,
    /// The id of its place on the page, if it has one.
    pub anchor: Option<String>,
    pub caption: String,
}

impl Picture {
    /// Each path comes with its class and the prefix of its anchors. `shared` leads to all of them.
    pub fn of(session: &Session, paths: &[(&'static str, &'static str, &[RowId])], shared: &[RowId]) -> Picture {
        let mut picked: HashMap<RowId, (&str, Option<&str>)> =
            shared.iter().map(|&row| (row, ("shared", None))).collect();
        for &(class, prefix, rows) in paths {
            picked.extend(rows.iter().map(|&row| (row, (class, Some(prefix)))));
        }
        let is_picked = |row: RowId| picked.contains_key(&row);
        let labels = session.labels_among(session.entries().filter(|&row| is_picked(row)));
        let nodes = session.layout_of(
            if picked.len() <= MOST_UNCOLLAPSED { pisess::Detail::Everything } else { pisess::Detail::Landmarks },
            labels,
            is_picked,
        );
        let mut drawn: HashMap<usize, (usize, usize)> = HashMap::new();
        let mut dots = Vec::new();
        for (place, node) in nodes.iter().enumerate() {
            let (x, y) = (8 + INDENT * node.level.min(8), ROW / 2 + ROW * dots.len());
            drawn.insert(place, (x, y));
            let edge = node
                .parent
                .and_then(|parent| drawn.get(&parent))
                .map(|(from_x, from_y)| format!("M{from_x} {from_y}V{}L{x} {y}", y - ROW * 2 / 3));
            let (class, prefix) = picked[&node.entry];
            let view = session.view(node.entry);
            let label = node.label.as_ref().map(|label| format!("<{label}> ")).unwrap_or_default();
            let (anchor, caption) = (
                prefix.map(|prefix| format!("{prefix}{}", view.id)),
                fit(&(label + &view.headline()), 44 - 2 * node.level.min(8)),
            );
            dots.push(Dot {
                x,
                y,
                edge: edge.unwrap_or_default(),
                is_after_a_run: node.skipped > 0,
                class,
                anchor,
                caption,
            });
        }
        Picture { height: ROW * dots.len(), dots }
    }
}
