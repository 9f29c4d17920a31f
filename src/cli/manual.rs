//! Shell completions and the man page, both made from the same definitions as `--help`.

use std::io::Write;

use clap::CommandFactory;
use clap_mangen::Man;

use super::Cli;
use super::app::{App, Outcome};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:
  pisess completions bash > ~/.local/share/bash-completion/completions/pisess")]
pub struct CompletionsArgs {
    /// The shell
    shell: clap_complete::Shell,
}

/// Print the man page
#[derive(clap::Args)]
#[command(after_help = "Example:
  pisess man > ~/.local/share/man/man1/pisess.1")]
pub struct ManArgs {}

pub fn completions(app: &mut App, args: CompletionsArgs) -> Outcome {
    // The generator panics if a write fails, so it is not given the real output.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "pisess", &mut script);
    Ok(app.out.write_all(&script)?)
}

/// One page, with a section for each command.
pub fn man(app: &mut App) -> Outcome {
    let root = Cli::command();
    let whole = Man::new(root.clone());
    let mut page = Vec::new();
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    whole.render_options_section(&mut page)?;
    whole.render_extra_section(&mut page)?;
    app.out.write_all(String::from_utf8_lossy(&page).replace(".SH EXTRA", ".SH NOTES\n.nf").as_bytes())?;
    for command in root.get_subcommands() {
        let name = command.get_name();
        let (part, mut section) =
            (Man::new(command.clone().bin_name(format!("pisess {name}")).disable_help_flag(true)), Vec::new());
        part.render_description_section(&mut section)?;
        part.render_synopsis_section(&mut section)?;
        part.render_options_section(&mut section)?;
        part.render_extra_section(&mut section)?;
        let body = String::from_utf8_lossy(&section).replace(".SH EXTRA", ".PP\n.nf").replace(".SH DESCRIPTION\n", "");
        write!(app.out, ".fi\n.SH \"PISESS {}\"\n{}", name.to_uppercase(), body.replace(".SH ", ".SS "))?;
    }
    Ok(())
}
