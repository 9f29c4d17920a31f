//! A diff as a page.

use std::io;

use askama::Template;
use pisess::diff::Change;
use pisess::{RowId, View};

use super::blocks::{HtmlBlock, blocks_of, class_of, images_of};
use super::picture::{Picture, Stretch};
use super::{Page, fill};
use crate::cli::render::parallel::write_each;
use crate::cli::ui::Ui;
use crate::cli::views::Length;
use crate::cli::views::diff::{DiffView, shared_path};
use crate::cli::views::entry::title;
use crate::cli::views::hunk::{Hunk, HunkLine};

pub fn write(ui: &Ui, view: &DiffView) -> io::Result<()> {
    let titles = vec![String::new(), view.public_name_of(&view.diff.left), view.public_name_of(&view.diff.right)];
    let mut table = vec![titles];
    table.extend(view.figures());
    let page = Page { title: view.public_title(), lead: view.parting(), tables: vec![table], pictures: pictures(view) };
    page.write_start(ui)?;
    write_each(ui, view.steps, |&step| section(&view.hunk(step)))?;
    page.write_end(ui)
}

/// One picture for each session.
fn pictures(view: &DiffView) -> Vec<Picture> {
    let left = &view.diff.left;
    let right = &view.diff.right;
    let left_own = Stretch { rows: &left.rows, class: "left", anchor_prefix: Some("left-") };
    let right_own = Stretch { rows: &right.rows, class: "right", anchor_prefix: Some("right-") };
    let left_shared = shared_path(left);
    if view.is_within_one_session() {
        return vec![Picture::of(left.session, &[shared_stretch(&left_shared), left_own, right_own])];
    }
    let right_shared = shared_path(right);
    vec![
        Picture::of(left.session, &[shared_stretch(&left_shared), left_own]),
        Picture::of(right.session, &[shared_stretch(&right_shared), right_own]),
    ]
}

fn shared_stretch(rows: &[RowId]) -> Stretch<'_> {
    Stretch { rows, class: "shared", anchor_prefix: None }
}

/// The two sides of a hunk next to each other.
pub(super) fn section(hunk: &Hunk) -> String {
    fill(&HunkTemplate { hunk })
}

#[derive(Template)]
#[template(path = "hunk.html")]
struct HunkTemplate<'a> {
    hunk: &'a Hunk,
}

struct HunkSide<'a> {
    /// Its CSS class, and the start of its anchor.
    name: &'static str,
    view: Option<&'a View>,
    /// The text that only the other side has.
    absent: Change,
}

impl HunkTemplate<'_> {
    fn sides(&self) -> [HunkSide<'_>; 2] {
        let entries = &self.hunk.entries;
        [
            HunkSide { name: "left", view: entries.left.as_ref(), absent: Change::Added },
            HunkSide { name: "right", view: entries.right.as_ref(), absent: Change::Removed },
        ]
    }

    /// A side with nothing to compare it to is shown as in a transcript. Otherwise the lines show all but its images.
    fn blocks(&self, view: &View) -> Vec<HtmlBlock> {
        if self.hunk.entries.has_both_sides() { images_of(view) } else { blocks_of(view, Length::Short) }
    }
}
