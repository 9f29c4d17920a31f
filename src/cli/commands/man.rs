//! `pisess man`: prints a man page that is made from the same definitions as `--help`.
//!
//! `clap_mangen` would make a page for each command, so its roff is edited here into one page. In roff, `.SH` starts a
//! section and `.SS` a subsection, and between `.nf` and `.fi` lines are kept as they are, which the examples need.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_mangen::Man;

use super::{App, Cli};
use crate::cli::failure::Outcome;

/// Print the man page
#[derive(clap::Args)]
#[command(after_help = "Example:
  pisess man > ~/.local/share/man/man1/pisess.1")]
pub struct ManArgs {}

pub fn run(app: &mut App) -> Outcome {
    let root = Cli::command();
    let mut out = app.ui.stdout();
    write!(out, "{}", opening_sections(&root)?)?;
    for command in root.get_subcommands() {
        write!(out, "{}", command_section(command)?)?;
    }
    Ok(())
}

fn opening_sections(root: &clap::Command) -> io::Result<String> {
    let man = Man::new(root.clone());
    let mut roff = Vec::new();
    man.render_title(&mut roff)?;
    man.render_name_section(&mut roff)?;
    man.render_synopsis_section(&mut roff)?;
    man.render_options_section(&mut roff)?;
    man.render_extra_section(&mut roff)?;
    Ok(String::from_utf8_lossy(&roff).replace(".SH EXTRA", ".SH NOTES\n.nf"))
}

fn command_section(command: &clap::Command) -> io::Result<String> {
    let name = command.get_name();
    let man = Man::new(command.clone().bin_name(format!("pisess {name}")).disable_help_flag(true));
    let mut roff = Vec::new();
    man.render_description_section(&mut roff)?;
    man.render_synopsis_section(&mut roff)?;
    man.render_options_section(&mut roff)?;
    man.render_extra_section(&mut roff)?;
    let body = String::from_utf8_lossy(&roff)
        .replace(".SH EXTRA", ".PP\n.nf")
        .replace(".SH DESCRIPTION\n", "")
        .replace(".SH ", ".SS ");
    Ok(format!(".fi\n.SH \"PISESS {}\"\n{body}", name.to_uppercase()))
}
