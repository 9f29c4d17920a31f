//! What `tree` shows.

use pisess::{Kind, Node, Session};
use rayon::prelude::*;
use serde::Serialize;

use crate::cli::text::fit;
use crate::words::{count, gist};

/// The longest label that is shown whole.
pub const LABEL_LENGTH: usize = 24;
const CAPTION_COLUMNS: usize = 70;

pub struct TreeView<'s> {
    pub session: &'s Session,
    /// In the order in which they are drawn. A node names its parent by its place here.
    pub nodes: Vec<Node>,
}

impl TreeView<'_> {
    /// The safe text in a node's box, for the formats that draw a graph.
    pub fn caption(&self, node: &Node) -> String {
        let view = self.session.view(node.entry);
        let mut caption = String::new();
        if self.session.is_cut_off(node.entry) {
            caption += "✂ ";
        }
        caption += &view.id;
        if let Some(label) = &node.label {
            caption += &format!(" <{}>", gist(label, LABEL_LENGTH));
        }
        caption += " ";
        caption += &view.headline();
        fit(&caption, CAPTION_COLUMNS)
    }

    pub fn json(&self) -> impl Serialize {
        TreeJson {
            leaf: self.session.active_leaf().map(|row| self.session.id(row)),
            nodes: self.nodes.par_iter().map(|node| self.node_json(node)).collect(),
        }
    }

    fn node_json<'a>(&self, node: &'a Node) -> NodeJson<'a> {
        let session = self.session;
        NodeJson {
            id: session.id(node.entry),
            parent: node.parent.map(|parent| session.id(self.nodes[parent].entry)),
            skipped: node.skipped,
            line: session.line(node.entry),
            kind: session.kind(node.entry),
            label: node.label.as_deref(),
            active: node.is_active,
            leaf: node.is_tip,
            broken: session.is_cut_off(node.entry),
            text: session.view(node.entry).headline(),
        }
    }
}

/// What is collapsed between a node and its parent, such as `12 entries, 2 prompts`, if anything is.
pub fn collapsed_run(node: &Node) -> Option<String> {
    if node.skipped == 0 {
        return None;
    }
    let mut run = count(node.skipped, "entry");
    if node.skipped_prompts > 0 {
        run += &format!(", {}", count(node.skipped_prompts, "prompt"));
    }
    Some(run)
}

#[derive(Serialize)]
struct TreeJson<'a> {
    leaf: Option<String>,
    nodes: Vec<NodeJson<'a>>,
}

#[derive(Serialize)]
struct NodeJson<'a> {
    id: String,
    parent: Option<String>,
    skipped: usize,
    line: u32,
    kind: Kind,
    label: Option<&'a str>,
    active: bool,
    leaf: bool,
    broken: bool,
    text: String,
}
