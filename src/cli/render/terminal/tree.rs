//! A session's tree, drawn with one row for each node.

use std::io::{self, Write};

use pisess::Node;
use unicode_width::UnicodeWidthStr;

use super::entry_style;
use crate::cli::render::parallel::write_places;
use crate::cli::text::fit;
use crate::cli::ui::style::{DIM, GREEN, PLAIN, RED, YELLOW};
use crate::cli::ui::{Screen, Ui};
use crate::cli::views::transcript::ID_COLUMNS;
use crate::cli::views::tree::{LABEL_LENGTH, TreeView, collapsed_run};

const DEEPEST_LEVEL: usize = 8;
const RAIL: &str = "│ ";
/// The node's mark, and the spaces on each side of its id.
const MARK_AND_GAPS: usize = 3;

pub fn write(ui: &Ui, tree: &TreeView) -> io::Result<()> {
    if tree.nodes.is_empty() {
        return writeln!(ui.stdout(), "The session has no entries.");
    }
    let screen = ui.screen();
    write_places(ui, tree.nodes.len(), |place| {
        lines_above(screen, tree, place) + &row(screen, tree, &tree.nodes[place])
    })
}

/// What lies between a node and its parent, if that is worth a line.
fn lines_above(screen: &Screen, tree: &TreeView, place: usize) -> String {
    let node = &tree.nodes[place];
    let mut lines = String::new();
    if tree.session.is_cut_off(node.entry) {
        lines += &screen.paint(RED, "✂ break: the link to the parent is broken\n");
    } else if node.parent.is_none() && place > 0 {
        lines += &screen.paint(DIM, "─ another root\n");
    }
    if let Some(run) = collapsed_run(node) {
        let rails = RAIL.repeat(node.level.min(DEEPEST_LEVEL));
        lines += &screen.paint(DIM, format!("{rails}┊ {run}\n"));
    }
    lines
}

fn row(screen: &Screen, tree: &TreeView, node: &Node) -> String {
    let level = node.level.min(DEEPEST_LEVEL);
    let rails = if node.opens_branch { RAIL.repeat(level - 1) + "├─" } else { RAIL.repeat(level) };
    let mark = if !node.is_active {
        screen.paint(PLAIN, "○")
    } else if Some(node.entry) == tree.session.active_leaf() {
        screen.paint(GREEN.bold(), "◆")
    } else {
        screen.paint(GREEN, "●")
    };
    let view = tree.session.view(node.entry);
    let id = fit(&view.id, ID_COLUMNS);
    let label = match &node.label {
        Some(label) => format!("<{}> ", fit(label, LABEL_LENGTH)),
        None => String::new(),
    };
    let room = screen.width().saturating_sub(rails.width() + id.width() + label.width() + MARK_AND_GAPS);
    let headline = screen.paint(entry_style(&view), fit(&view.headline(), room));
    format!("{}{mark} {} {}{headline}\n", screen.paint(DIM, rails), screen.paint(DIM, id), screen.paint(YELLOW, label))
}
