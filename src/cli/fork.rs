use std::io::Write;
use std::path::{Path, PathBuf};

use pisess::edit::{self, Export};
use pisess::words::count;
use pisess::{Session, check};
use serde_json::json;

use super::app::{App, Format, Outcome, formats};
use super::render::{self, health, quoted};

/// Write one path as a new Pi session
#[derive(clap::Args)]
#[command(after_help = "Example:
  pisess fork session.jsonl --at quick-fix -o quick-fix.jsonl")]
pub struct Args {
    /// The session
    session: PathBuf,
    /// The last entry to keep [default: the active leaf]
    #[arg(long, value_name = "REF")]
    at: Option<String>,
    /// The file to write, which must not exist
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// How to print the report
    #[arg(long, default_value = "human", value_parser = formats(&[]))]
    format: Format,
}

pub fn run(app: &mut App, args: Args) -> Outcome {
    let (source, _) = app.open_quietly(Some(&args.session), pisess::Totals::None)?;
    save(app, &source, &edit::fork(&source, args.at.as_deref())?, &args.output, args.format)
}

/// Writes a new session, and says what is in it and how to open it.
pub fn save(app: &mut App, source: &Session, export: &Export, output: &Path, format: Format) -> Outcome {
    let session = &export.session;
    edit::write_new(session, output)?;
    health::warn_if_damaged(output, &check::validate(session, &check::Options::default())?);
    let (entries, command) = (session.entries().count(), open_in_pi(output));
    if format == Format::Json {
        let (path, id) = (output.to_string_lossy(), &session.header().id);
        let (dialect, set_aside, fixes) = (source.dialect(), &export.set_aside, &export.fixes);
        return app.json(json!({ "output": path, "id": id, "entries": entries, "dialect": dialect, "setAside": set_aside, "fixes": fixes, "command": command }));
    }
    writeln!(
        app.out,
        "Wrote {}: {}, from {} version {}.",
        render::path(output),
        count(entries, "entry"),
        source.dialect(),
        source.header().version
    )?;
    for (name, how_many) in &export.set_aside {
        writeln!(
            app.out,
            "  {} of type {} kept as `custom`: Pi has no counterpart",
            count(*how_many, "entry"),
            render::fit(name, 40)
        )?;
    }
    health::write_fixes(&mut app.out, &export.fixes, &Default::default())?;
    Ok(writeln!(app.out, "Open it with: {command}")?)
}

/// Pi takes a bare word for a session id, so the path is given whole.
pub fn open_in_pi(path: &Path) -> String {
    format!("pi --session {}", quoted(&std::path::absolute(path).unwrap_or_else(|_| path.to_owned())))
}
