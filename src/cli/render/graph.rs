//! A session's tree for programs that draw graphs: Graphviz and Mermaid.

use std::io::{self, Write};

use super::parallel::write_places;
use crate::cli::ui::Ui;
use crate::cli::views::tree::{TreeView, collapsed_run};

const ACTIVE_COLOUR: &str = "#2da44e";

pub fn write_dot(ui: &Ui, tree: &TreeView) -> io::Result<()> {
    let mut out = ui.stdout();
    writeln!(out, "digraph session {{")?;
    writeln!(out, "  node [shape=box, style=rounded, fontname=\"sans-serif\"];")?;
    write_places(ui, tree.nodes.len(), |place| dot_node(tree, place))?;
    writeln!(out, "}}")
}

/// A node, and the edge from its parent.
fn dot_node(tree: &TreeView, place: usize) -> String {
    let node = &tree.nodes[place];
    let caption = tree.caption(node).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    let highlight = if node.is_active { format!(", color=\"{ACTIVE_COLOUR}\", penwidth=2") } else { String::new() };
    let mut text = format!("  n{place} [label=\"{caption}\"{highlight}];\n");
    if let Some(parent) = node.parent {
        text += &match collapsed_run(node) {
            Some(run) => format!("  n{parent} -> n{place} [style=dashed, label=\" {run}\"];\n"),
            None => format!("  n{parent} -> n{place};\n"),
        };
    }
    text
}

pub fn write_mermaid(ui: &Ui, tree: &TreeView) -> io::Result<()> {
    let mut out = ui.stdout();
    writeln!(out, "flowchart TD")?;
    writeln!(out, "  classDef active stroke:{ACTIVE_COLOUR},stroke-width:3px")?;
    write_places(ui, tree.nodes.len(), |place| mermaid_node(tree, place))
}

/// A node, and the edge from its parent.
fn mermaid_node(tree: &TreeView, place: usize) -> String {
    let node = &tree.nodes[place];
    let caption = escape_for_mermaid(&tree.caption(node));
    let class = if node.is_active { ":::active" } else { "" };
    let mut text = format!("  n{place}[\"{caption}\"]{class}\n");
    if let Some(parent) = node.parent {
        text += &match collapsed_run(node) {
            Some(run) => format!("  n{parent} -. \"{run}\" .-> n{place}\n"),
            None => format!("  n{parent} --> n{place}\n"),
        };
    }
    text
}

/// Writes all punctuation but the most harmless as a character code, such as `#34;`.
fn escape_for_mermaid(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_ascii_punctuation() && !".,-_/".contains(c) {
            escaped += &format!("#{};", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}
