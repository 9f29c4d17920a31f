mod live;
mod report;

use std::io::Write;
use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use pisess::json;
use pisess::provider::Cause;
use pisess::replay::{Estimate, Mode, Options, Recording, Replay};
use pisess::words::{count, number};
use serde_json::{Value, json};

use super::app::{App, Format, Outcome, formats, refuse};
use super::provider::{ProviderArgs, fact, positive, settings_text};
use super::render::{self, money};

/// Ask a model again from the recording; no tool is ever run
#[derive(clap::Args)]
#[command(after_help = "The plan is shown before anything is sent. Each reply is saved as it arrives, and the same
command carries on where it stopped.

Examples:
  pisess replay session.jsonl --model openai/gpt-5.5 --last 10
  pisess replay session.jsonl --model gemini-2.5-pro --mode rerun --max-cost 2
  pisess replay session.jsonl --base-url http://localhost:8080 --model smol --prompt 'Sum this up'")]
pub struct Args {
    /// The session [default: the one that `pi --continue` would open]
    session: Option<PathBuf>,
    /// step asks for each recorded reply again; rerun sends the prompts and carries the new replies forward
    #[arg(long, default_value = "step", value_parser = ["step", "rerun"])]
    mode: String,
    /// Ask one new question at the end of the path
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["mode", "from", "last"])]
    prompt: Option<String>,
    /// The end of the path [default: the active leaf]
    #[arg(long, value_name = "REF")]
    at: Option<String>,
    /// Start from this entry
    #[arg(long, value_name = "REF")]
    from: Option<String>,
    /// Only the last N replies; in a rerun, the last N prompts
    #[arg(long, value_name = "N", value_parser = at_most(usize::MAX))]
    last: Option<usize>,
    /// Send this system prompt [default: the session's own, or agent.systemPromptFile]
    #[arg(long, value_name = "FILE")]
    system_file: Option<PathBuf>,
    /// How many steps run at once
    #[arg(long, short, value_name = "N", default_value_t = 4, value_parser = at_most(64))]
    jobs: usize,
    /// In a rerun, the most replies to one prompt [default: twice the recorded number, and at least 10]
    #[arg(long, value_name = "N", value_parser = at_most(usize::MAX))]
    max_steps: Option<usize>,
    /// Stop after this many requests, retries included
    #[arg(long, value_name = "N")]
    max_requests: Option<usize>,
    /// Stop before the cost would pass this
    #[arg(long, value_name = "DOLLARS", value_parser = positive)]
    max_cost: Option<f64>,
    /// Show the plan, and send nothing; with --format json, print the requests
    #[arg(long, short = 'n')]
    dry_run: bool,
    /// The session to write [default: one in ~/.local/share/pisess/replays]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How to print the report; jsonl streams events
    #[arg(long, default_value = "human", value_parser = formats(&[Format::Jsonl, Format::Html]))]
    format: Format,
    #[command(flatten)]
    provider: ProviderArgs,
}

fn at_most(most: usize) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most as u64)
}

pub fn run(app: &mut App, args: Args) -> Outcome {
    let mode = match args.prompt.clone() {
        Some(question) if question.trim().is_empty() => return refuse("--prompt is empty"),
        Some(question) => Mode::Prompt(question),
        None if args.mode == "rerun" => Mode::Rerun,
        None => Mode::Step,
    };
    let Args { at, from, last, system_file, jobs, max_steps, max_requests, max_cost, provider, .. } = args;
    let options = Options {
        mode,
        at,
        from,
        last,
        system_file,
        jobs,
        retries: provider.retries,
        max_steps,
        max_requests,
        max_cost,
    };
    let (environment, source) = (app.environment()?, app.open(args.session.as_deref())?);
    let recording = Recording::of(&source, &options, &environment)?;
    let output = args.output.clone().unwrap_or_else(|| environment.replay_folder().join(recording.file_name()));
    let replay = Replay::new(&recording, provider.targets(&environment, Some(recording.end()))?, output);
    let estimates = replay.estimates()?;
    let plan = fact("session", &source.path().to_string_lossy()) + &plan_text(&replay, &estimates, &options);
    let is_plan_the_output = args.dry_run && args.format == Format::Human;
    if !is_plan_the_output {
        render::note(&plan);
    }
    replay.targets.iter().filter_map(|target| target.caution()).for_each(render::warn);
    if is_plan_the_output {
        return Ok(writeln!(app.out, "{plan}This was a dry run: nothing was sent.")?);
    }
    if args.dry_run {
        return requests_as_json(app, &replay, &estimates);
    }
    replay.targets.iter().try_for_each(|target| target.check_key())?;
    // A rerun may need more requests than its estimate says, so only the other modes can be known to be done.
    let sends = |&(_, estimate): &(&_, &Estimate)| estimate.requests > 0 || options.mode == Mode::Rerun;
    let asked = replay.targets.iter().zip(&estimates).filter(sends).map(|(target, _)| target);
    provider.confirm(asked, recording.prompt_named_by.as_deref())?;
    if args.output.is_none() {
        pisess::edit::create_private_folder(&environment.replay_folder())?;
    }

    let is_streamed = matches!(options.mode, Mode::Prompt(_)) && args.format == Format::Human;
    let live = live::Live::new(args.format, is_streamed, estimates.iter().map(|plan| plan.requests + plan.saved).sum());
    let report = replay.run(&|event| live.show(event))?;
    drop(live);
    let could_not_run = |model: &pisess::replay::ModelReport| {
        model.replies == 0
            && model.stopped.as_ref().is_some_and(|fault| matches!(fault.cause, Cause::Key | Cause::Endpoint))
    };
    app.fail_if(report.models.iter().any(|model| model.failed > 0 || model.stopped.is_some()));
    app.status += u8::from(report.models.iter().all(could_not_run));
    report::complain(&report);
    match args.format {
        Format::Jsonl => Ok(()),
        Format::Json => app.json(&report),
        Format::Html => report::page(app, &report),
        _ => report::terminal(app, &report, &options.mode, &recording.end().0.id(recording.end().1)),
    }
}

fn plan_text(replay: &Replay, estimates: &[Estimate], options: &Options) -> String {
    let mut text = String::new();
    for (target, estimate) in replay.targets.iter().zip(estimates) {
        let about = if options.mode == Mode::Rerun { "about " } else { "" };
        let saved = if estimate.saved > 0 {
            format!("; {} saved earlier", count(estimate.saved, "reply"))
        } else {
            String::new()
        };
        let limit = options.max_requests.map(|most| format!("; at most {most} in all")).unwrap_or_default();
        let cost = estimate
            .cost
            .map_or("unknown".to_owned(), |cost| format!("about {}, or less with the provider's cache", money(cost)));
        let most = options.max_cost.map(|most| format!("; at most {} in all", money(most))).unwrap_or_default();
        text += &settings_text(&target.settings);
        text += &fact("requests", &format!("{about}{} to {}{saved}{limit}", number(estimate.requests), target.host()));
        text += &fact("tokens", &format!("about {} in and {} out", number(estimate.input), number(estimate.output)));
        text += &fact("cost", &(cost + &most));
        text += if replay.targets.len() > 1 { "\n" } else { "" };
    }
    text + &fact("prompt", &replay.recording.prompt_source) + &fact("output", &replay.output.to_string_lossy())
}

/// Each request holds a whole context, so they are printed one at a time.
fn requests_as_json(app: &mut App, replay: &Replay, estimates: &[Estimate]) -> Outcome {
    let plan = |(target, estimate): (&pisess::config::Target, &Estimate)| json!({ "model": target.name(), "host": target.host(), "settings": target.settings, "estimate": estimate });
    let plans: Value = replay.targets.iter().zip(estimates).map(plan).collect();
    let head = json::to_string(
        &json!({ "schema": 1, "dryRun": true, "prompt": replay.recording.prompt_source, "models": plans }),
    );
    write!(app.out, "{},\"requests\":[", render::inert_json(&head[..head.len() - 1]))?;
    for (place, request) in replay.requests().enumerate() {
        write!(app.out, "{}{}", if place == 0 { "" } else { "," }, render::inert_json(&json::to_string(&request?)))?;
    }
    Ok(writeln!(app.out, "]}}")?)
}
