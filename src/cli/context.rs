use std::io::Write;
use std::path::PathBuf;

use pisess::json::text;
use pisess::words::count;

use super::app::{App, Format, Outcome, formats};
use super::render::{BOLD, line, paint, transcript};

/// Print what the model receives, with compactions and edits applied
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess context session.jsonl
  pisess context session.jsonl --at @~2 --format json")]
pub struct Args {
    /// The session [default: the one that `pi --continue` would open]
    session: Option<PathBuf>,
    /// The context at this entry [default: the active leaf]
    #[arg(long, value_name = "REF")]
    at: Option<String>,
    /// Do not shorten long output
    #[arg(long)]
    full: bool,
    /// How to print it; json equals Pi's buildSessionContext()
    #[arg(long, default_value = "human", value_parser = formats(&[]))]
    format: Format,
}

pub fn run(app: &mut App, args: Args) -> Outcome {
    let session = app.open(args.session.as_deref())?;
    let context = session.context(session.resolve_or_active(args.at.as_deref())?);
    if args.format == Format::Json {
        return app.json(&context);
    }
    let model = if context.model.is_null() {
        "no model yet".to_owned()
    } else {
        format!("{}/{}", text(&context.model["provider"]), text(&context.model["modelId"]))
    };
    let heading =
        format!("{} · {model} · thinking {}", count(context.messages.len(), "message"), text(&context.thinking_level));
    writeln!(app.out, "{}", paint(BOLD, line(&heading)))?;
    let messages: Vec<_> = context.sources.iter().zip(&context.messages).collect();
    let render = |&(&row, message): &(&_, &serde_json::Value)| {
        transcript::entry(&session.view_message(row, message.clone()), "", args.full)
    };
    Ok(transcript::stream(&mut app.out, &messages, render)?)
}
