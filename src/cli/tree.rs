use std::io::Write;
use std::path::PathBuf;

use pisess::words::{count, gist};
use pisess::{Node, Session};
use rayon::prelude::*;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::app::{App, Format, Outcome, formats};
use super::render::transcript::{stream, style_of};
use super::render::{self, DIM, GREEN, PLAIN, RED, YELLOW, fit, paint};

/// Draw the branches, with straight runs collapsed
#[derive(clap::Args)]
#[command(after_help = "● is on the active path, ○ is not, and ◆ is the leaf that Pi resumes from.

Examples:
  pisess tree session.jsonl
  pisess tree session.jsonl --format dot | dot -Tsvg > tree.svg")]
pub struct Args {
    /// The session [default: the one that `pi --continue` would open]
    session: Option<PathBuf>,
    /// Show every entry
    #[arg(long)]
    all: bool,
    /// How to draw it
    #[arg(long, default_value = "human", value_parser = formats(&[Format::Dot, Format::Mermaid]))]
    format: Format,
}

const DEEPEST_INDENT: usize = 8;

pub fn run(app: &mut App, args: Args) -> Outcome {
    let session = app.open(args.session.as_deref())?;
    let nodes = session.layout(if args.all { pisess::Detail::Everything } else { pisess::Detail::Landmarks });
    let numbered: Vec<(usize, &Node)> = nodes.iter().enumerate().collect();
    let out = &mut app.out;
    match args.format {
        Format::Json => return as_json(app, &session, &nodes),
        Format::Dot => {
            writeln!(out, "digraph session {{\n  node [shape=box, style=rounded, fontname=\"sans-serif\"];")?;
            stream(out, &numbered, |&(place, node)| dot(&session, place, node))?;
            writeln!(out, "}}")?;
        }
        Format::Mermaid => {
            writeln!(out, "flowchart TD\n  classDef active stroke:#2da44e,stroke-width:3px")?;
            stream(out, &numbered, |&(place, node)| mermaid(&session, place, node))?;
        }
        _ if nodes.is_empty() => writeln!(out, "The session has no entries.")?,
        _ => stream(out, &numbered, |&(place, node)| row(&session, place, node))?,
    }
    Ok(())
}

fn skipped(node: &Node) -> String {
    let prompts =
        if node.skipped_prompts > 0 { format!(", {}", count(node.skipped_prompts, "prompt")) } else { String::new() };
    count(node.skipped, "entry") + &prompts
}

fn row(session: &Session, place: usize, node: &Node) -> String {
    let level = node.level.min(DEEPEST_INDENT);
    let rails = "│ ".repeat(level);
    let mut out = String::new();
    if session.is_cut_off(node.entry) {
        out += &paint(RED, "✂ break: the link to the parent is broken\n");
    } else if node.parent.is_none() && place > 0 {
        out += &paint(DIM, "─ another root\n");
    }
    if node.skipped > 0 {
        out += &paint(DIM, format!("{rails}┊ {}\n", skipped(node)));
    }
    let margin = if node.opens_branch { "│ ".repeat(level - 1) + "├─" } else { rails };
    let (style, mark) = match node.is_active {
        true if Some(node.entry) == session.active_leaf() => (GREEN.bold(), "◆"),
        true => (GREEN, "●"),
        false => (PLAIN, "○"),
    };
    let view = session.view(node.entry);
    let id = fit(&view.id, 36);
    let label = node.label.as_ref().map(|label| format!("<{}> ", fit(label, 24))).unwrap_or_default();
    let text = fit(&view.headline(), render::width().saturating_sub(margin.width() + id.width() + label.width() + 3));
    let text = paint(if view.failure.is_some() { RED } else { style_of(view.kind) }, text);
    out + &format!("{}{} {} {}{text}\n", paint(DIM, margin), paint(style, mark), paint(DIM, id), paint(YELLOW, label))
}

fn caption(session: &Session, node: &Node) -> String {
    let view = session.view(node.entry);
    let label = node.label.as_ref().map(|label| format!(" <{}>", gist(label, 24))).unwrap_or_default();
    let cut = if session.is_cut_off(node.entry) { "✂ " } else { "" };
    fit(&format!("{cut}{}{label} {}", view.id, view.headline()), 70)
}

fn dot(session: &Session, place: usize, node: &Node) -> String {
    let caption = caption(session, node).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    let active = if node.is_active { ", color=\"#2da44e\", penwidth=2" } else { "" };
    let run = if node.skipped > 0 { format!(" [style=dashed, label=\" {}\"]", skipped(node)) } else { String::new() };
    let edge = node.parent.map(|parent| format!("  n{parent} -> n{place}{run};\n")).unwrap_or_default();
    format!("  n{place} [label=\"{caption}\"{active}];\n{edge}")
}

fn mermaid(session: &Session, place: usize, node: &Node) -> String {
    let escape = |c: char| {
        if c.is_ascii_punctuation() && !".,-_/".contains(c) { format!("#{};", u32::from(c)) } else { c.to_string() }
    };
    let caption: String = caption(session, node).chars().map(escape).collect();
    let arrow = if node.skipped > 0 { format!("-. \"{}\" .->", skipped(node)) } else { "-->".to_owned() };
    let edge = node.parent.map(|parent| format!("  n{parent} {arrow} n{place}\n")).unwrap_or_default();
    format!("  n{place}[\"{caption}\"]{}\n{edge}", if node.is_active { ":::active" } else { "" })
}

fn as_json(app: &mut App, session: &Session, nodes: &[Node]) -> Outcome {
    #[derive(Serialize)]
    struct Row<'a> {
        id: String,
        parent: Option<String>,
        skipped: usize,
        line: u32,
        kind: pisess::Kind,
        label: Option<&'a str>,
        active: bool,
        leaf: bool,
        broken: bool,
        text: String,
    }
    #[derive(Serialize)]
    struct Tree<'a> {
        leaf: Option<String>,
        nodes: Vec<Row<'a>>,
    }
    let rows = nodes.par_iter().map(|node| Row {
        id: session.id(node.entry),
        parent: node.parent.map(|parent| session.id(nodes[parent].entry)),
        skipped: node.skipped,
        line: session.line(node.entry),
        kind: session.kind(node.entry),
        label: node.label.as_deref(),
        active: node.is_active,
        leaf: node.is_tip,
        broken: session.is_cut_off(node.entry),
        text: session.view(node.entry).headline(),
    });
    app.json(Tree { leaf: session.active_leaf().map(|row| session.id(row)), nodes: rows.collect() })
}
