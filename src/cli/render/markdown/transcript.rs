//! A transcript as Markdown.

use std::io::{self, Write};

use pisess::{Kind, Part, View};

use super::escape::{fenced, inline, quoted};
use crate::cli::render::parallel::write_each;
use crate::cli::ui::Ui;
use crate::cli::views::Length;
use crate::cli::views::entry::{arguments_text, is_verbatim, shorten, title};
use crate::cli::views::transcript::Transcript;

pub fn write(ui: &Ui, transcript: &Transcript, length: Length) -> io::Result<()> {
    writeln!(ui.stdout(), "# {}\n", inline(&transcript.title()))?;
    write_each(ui, &transcript.path, |&row| entry(&transcript.session.view(row), &transcript.remark(row), length))
}

fn entry(view: &View, remark: &str, length: Length) -> String {
    let mut heading = format!("{} · {}", title(view), view.id);
    if !remark.is_empty() {
        heading += &format!(" · {remark}");
    }
    let mut out = match view.kind {
        Kind::User | Kind::Compaction => format!("## {}\n\n", inline(&heading)),
        _ => format!("**{}**\n\n", inline(&heading)),
    };
    for part in &view.parts {
        out += &match part {
            Part::Text { text } if is_verbatim(view.kind) => fenced(&shorten(text, length), ""),
            Part::Text { text } => quoted(text),
            Part::Thinking { text } => format!("*thinking*\n\n{}", quoted(&shorten(text, length))),
            Part::Call { name, arguments, .. } => {
                format!("→ {}\n\n{}", inline(name), fenced(&arguments_text(arguments, length), ""))
            }
            Part::Image { .. } => format!("{}\n\n", inline(&part.gist())),
        };
    }
    out
}
