//! Pages that stand alone: no script, no request, and nothing from a session that is not escaped.
//!
//! The markup is in `templates/`, at the root of the repository.

mod blocks;
pub mod diff;
mod picture;
mod prose;
pub mod replay;
pub mod transcript;

use std::io::{self, Write};

use askama::Template;

use crate::cli::text::safe;
use crate::cli::ui::Ui;
use picture::Picture;

/// The frame of a page. Its body can be huge, so the caller writes that between `write_start` and `write_end`.
#[derive(Template)]
#[template(path = "page.html")]
struct Page {
    title: String,
    /// The sentence under the title.
    lead: String,
    /// Each table starts with its row of titles.
    tables: Vec<Vec<Vec<String>>>,
    pictures: Vec<Picture>,
}

impl Page {
    fn write_start(&self, ui: &Ui) -> io::Result<()> {
        write!(ui.stdout(), "{}", fill(self))
    }

    fn write_end(&self, ui: &Ui) -> io::Result<()> {
        writeln!(ui.stdout(), "</main></div></body></html>")
    }
}

/// The safe text of a template.
fn fill(template: &impl Template) -> String {
    // A template can only fail to write, and a string takes any write.
    let html = template.render().unwrap_or_default();
    safe(&html).into_owned()
}
