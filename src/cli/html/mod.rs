//! Pages that stand alone: no script, no request, and nothing from a session that is not escaped.

mod picture;
mod prose;

use std::io::{self, Write};

use askama::Template;
use pisess::diff::{Branch, Change, Diff, Step};
use pisess::words::count;
use pisess::{Kind, Part, View};

use super::diff::{figures, name_with_labels, parting};
use super::render::changes::{Hunk, Line};
use super::render::transcript::{arguments_text, stream, title};
use super::render::{safe, when};
use super::show::Transcript;
use picture::Picture;

/// Longer output is cut unless `--full` is given.
const MOST_BYTES: usize = 100_000;

/// The start of a page, up to its body.
#[derive(Template, Default)]
#[template(path = "page.html")]
pub struct Page {
    pub title: String,
    pub lead: String,
    /// Each starts with its row of titles.
    pub tables: Vec<Vec<Vec<String>>>,
    pub pictures: Vec<Picture>,
}

const END: &str = "</main></div></body></html>\n";

impl Page {
    pub fn write<W: Write>(&self, out: &mut W, body: impl FnOnce(&mut W) -> io::Result<()>) -> io::Result<()> {
        out.write_all(safe(&self.render()?).as_bytes())?;
        body(out)?;
        out.write_all(END.as_bytes())
    }
}

enum Block {
    /// HTML from `prose::render`.
    Prose(String),
    Output(String),
    Collapsed {
        summary: String,
        text: String,
    },
    Image(String),
}

#[derive(Template)]
#[template(path = "entry.html")]
struct Entry<'a> {
    view: &'a View,
    remark: String,
    blocks: Vec<Block>,
}

/// The class that gives an entry its colour.
fn class_of(view: &View) -> &'static str {
    match view.kind {
        _ if view.failure.is_some() => "failed",
        Kind::User => "user",
        Kind::Assistant => "assistant",
        Kind::ToolResult | Kind::Bash => "tool",
        Kind::Compaction | Kind::Reset | Kind::BranchSummary => "summary",
        _ => "minor",
    }
}

/// Only the four types that providers take, which cannot hold a script as SVG can.
fn image_source(part: &Part) -> Option<String> {
    let Part::Image { mime_type, data } = part else { return None };
    let is_raster = ["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&mime_type.as_str());
    let is_base64 = data.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
    (is_raster && is_base64).then(|| format!("data:{mime_type};base64,{data}"))
}

fn blocks_of(view: &View, full: bool) -> Vec<Block> {
    let cut = |text: &str| match (MOST_BYTES..text.len()).find(|&at| text.is_char_boundary(at)).filter(|_| !full) {
        Some(end) => {
            format!("{}\n… {} more; --full keeps it all", &text[..end], pisess::words::size((text.len() - end) as u64))
        }
        None => text.to_owned(),
    };
    let block = |part: &Part| match part {
        Part::Text { text } if !matches!(view.kind, Kind::ToolResult | Kind::Bash | Kind::System) => {
            Block::Prose(prose::render(text))
        }
        Part::Text { text } if text.len() < 400 && text.lines().count() < 5 => Block::Output(text.clone()),
        Part::Text { text } => Block::Collapsed {
            summary: format!("{}: {}", count(text.lines().count(), "line"), part.gist()),
            text: cut(text),
        },
        Part::Thinking { text } => Block::Collapsed { summary: format!("thinking: {}", part.gist()), text: cut(text) },
        Part::Call { arguments, .. } => {
            Block::Collapsed { summary: part.gist(), text: cut(&arguments_text(arguments, true)) }
        }
        Part::Image { .. } => image_source(part).map_or_else(|| Block::Output(part.gist()), Block::Image),
    };
    view.parts.iter().map(block).collect()
}

/// A template can only fail to write, and a string takes any write.
fn rendered(template: &impl Template) -> String {
    safe(&template.render().unwrap_or_default()).into_owned()
}

pub fn transcript(out: &mut impl Write, shown: &Transcript, full: bool) -> io::Result<()> {
    let (session, header) = (shown.session, shown.session.header());
    let lead = [when(header.created), header.cwd.clone(), count(shown.path.len(), "entry")].join(" · ");
    let pictures = vec![Picture::of(session, &[("right", "", &shown.path)], &[])];
    let entry = |&row: &_| {
        let view = session.view(row);
        rendered(&Entry { remark: shown.remark(row), blocks: blocks_of(&view, full), view: &view })
    };
    let (folded, rest) = shown.path.split_at(
        shown.path.iter().position(|&row| session.kind(row).is_spoken() && !shown.is_folded(row)).unwrap_or(0),
    );
    Page { title: shown.title(), lead, pictures, ..Page::default() }.write(out, |out| {
        let is_fold = folded.iter().any(|&row| shown.is_folded(row));
        if is_fold {
            write!(
                out,
                "<details class=\"fold\"><summary>{} folded: the model gets a summary in their place</summary>",
                count(folded.len(), "entry")
            )?;
        }
        stream(out, folded, entry)?;
        out.write_all(if is_fold { b"</details>" } else { b"" })?;
        stream(out, rest, entry)
    })
}

#[derive(Template)]
#[template(path = "hunk.html")]
struct Sides<'a> {
    hunk: &'a Hunk,
}

impl Sides<'_> {
    /// Each side's class, its view, and the text that it does not have.
    fn sides(&self) -> [(&'static str, Option<&View>, Change); 2] {
        [("left", self.hunk.left.as_ref(), Change::Added), ("right", self.hunk.right.as_ref(), Change::Removed)]
    }

    /// With nothing to compare it to, a side is shown as a transcript would show it.
    fn blocks(&self, view: &View) -> Vec<Block> {
        let mut blocks = blocks_of(view, false);
        blocks.retain(|block| !self.is_pair() || matches!(block, Block::Image(_)));
        blocks
    }

    fn is_pair(&self) -> bool {
        self.hunk.left.is_some() && self.hunk.right.is_some()
    }
}

#[derive(Template)]
#[template(source = "<h2>{{ text }}</h2>", ext = "html")]
struct Heading<'a> {
    text: &'a str,
}

pub fn heading(text: &str) -> String {
    rendered(&Heading { text })
}

pub fn hunk(hunk: &Hunk) -> String {
    rendered(&Sides { hunk })
}

pub fn diff(out: &mut impl Write, diff: &Diff, steps: &[Step], full: bool) -> io::Result<()> {
    let (left, right) = (&diff.left, &diff.right);
    let shared = |branch: &Branch| branch.base.map(|base| branch.session.path_to(base)).unwrap_or_default();
    let whole_path = |branch: &Branch| [shared(branch), branch.rows.clone()].concat().into_iter();
    let name_of = |branch: &Branch| name_with_labels(diff, branch, &branch.session.labels_among(whole_path(branch)));
    let titles = vec![String::new(), name_of(left), name_of(right)];
    let table = [titles].into_iter().chain(figures(diff).into_iter().map(Vec::from)).collect();
    let paths = [("left", "left-", &left.rows[..]), ("right", "right-", &right.rows[..])];
    let pictures = match std::ptr::eq(left.session, right.session) {
        true => vec![Picture::of(left.session, &paths, &shared(left))],
        false => vec![
            Picture::of(left.session, &paths[..1], &shared(left)),
            Picture::of(right.session, &paths[1..], &shared(right)),
        ],
    };
    let title = right.session.name_among(whole_path(right)).unwrap_or_else(|| "Two branches".to_owned());
    Page { title, lead: parting(diff), tables: vec![table], pictures }
        .write(out, |out| stream(out, steps, |&step| hunk(&Hunk::of(diff, step, full))))
}
