//! `pisess replay`: asks a model again from a recorded session.

use std::io::Write;
use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use pisess::Session;
use pisess::provider::Cause;
use pisess::replay::{Mode, ModelReport, Options, Recording, Replay, Report};

use super::App;
use super::shared::provider::ProviderArgs;
use super::shared::sessions;
use super::shared::values::positive;
use crate::cli::failure::{Outcome, Refusal};
use crate::cli::hints;
use crate::cli::render::terminal::live::LiveDisplay;
use crate::cli::render::{html, json, terminal};
use crate::cli::status::Status;
use crate::cli::ui::Ui;
use crate::cli::views::replay::plan::ReplayPlan;
use crate::cli::views::replay::results::{ReplayResults, faults};

const MOST_JOBS: usize = 64;

/// Ask a model again from the recording; no tool is ever run
#[derive(clap::Args)]
#[command(after_help = "The plan is shown before anything is sent. Each reply is saved as it arrives, and the same
command carries on where it stopped.

Examples:
  pisess replay session.jsonl --model openai/gpt-5.5 --last 10
  pisess replay session.jsonl --model gemini-2.5-pro --mode rerun --max-cost 2
  pisess replay session.jsonl --base-url http://localhost:8080 --model smol --prompt 'Sum this up'")]
pub struct ReplayArgs {
    /// The session [default: the one that `pi --continue` would open]
    session: Option<PathBuf>,
    /// step asks for each recorded reply again; rerun sends the prompts and carries the new replies forward
    #[arg(long, default_value = "step")]
    mode: ModeName,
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
    #[arg(long, value_name = "N", value_parser = from_one_to(usize::MAX))]
    last: Option<usize>,
    /// Send this system prompt [default: the session's own, or agent.systemPromptFile]
    #[arg(long, value_name = "FILE")]
    system_file: Option<PathBuf>,
    /// How many steps run at once
    #[arg(long, short, value_name = "N", default_value_t = 4, value_parser = from_one_to(MOST_JOBS))]
    jobs: usize,
    /// In a rerun, the most replies to one prompt [default: twice the recorded number, and at least 10]
    #[arg(long, value_name = "N", value_parser = from_one_to(usize::MAX))]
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
    #[arg(long, default_value = "human")]
    format: ReplayFormat,
    #[command(flatten)]
    provider: ProviderArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ReplayFormat {
    Human,
    Json,
    Jsonl,
    Html,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ModeName {
    Step,
    Rerun,
}

fn from_one_to(most: usize) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most as u64)
}

impl ReplayArgs {
    fn mode(&self) -> Outcome<Mode> {
        if let Some(question) = &self.prompt {
            if question.trim().is_empty() {
                return Err(Refusal::EmptyPrompt.into());
            }
            return Ok(Mode::Prompt(question.clone()));
        }
        Ok(match self.mode {
            ModeName::Step => Mode::Step,
            ModeName::Rerun => Mode::Rerun,
        })
    }

    fn options(&self) -> Outcome<Options> {
        Ok(Options {
            mode: self.mode()?,
            at: self.at.clone(),
            from: self.from.clone(),
            last: self.last,
            system_file: self.system_file.clone(),
            jobs: self.jobs,
            retries: self.provider.retries,
            max_steps: self.max_steps,
            max_requests: self.max_requests,
            max_cost: self.max_cost,
        })
    }
}

pub fn run(app: &mut App, args: ReplayArgs) -> Outcome {
    let ui = app.ui;
    let options = args.options()?;
    let environment = app.globals.environment()?;
    let source = sessions::open(app, args.session.as_deref())?;
    let recording = Recording::of(&source, &options, &environment)?;
    let output = match &args.output {
        Some(output) => output.clone(),
        None => environment.replay_folder().join(recording.file_name()),
    };
    let targets = args.provider.targets(&environment, Some(recording.end()))?;
    let replay = Replay::new(&recording, targets, output);
    let estimates = replay.estimates()?;
    let plan = ReplayPlan { source: source.path(), replay: &replay, estimates: &estimates, options: &options };
    if args.dry_run {
        return write_dry_run(ui, &plan, args.format);
    }

    note_plan(ui, &plan);
    get_consent(ui, &plan, &args.provider)?;
    if args.output.is_none() {
        pisess::edit::create_private_folder(&environment.replay_folder())?;
    }
    let report = run_live(ui, &plan, args.format)?;
    app.status.raise_to(status_of(&report));
    write_report(ui, &plan, &report, args.format)
}

/// Shows the plan on standard error, where it does not mix with the output.
fn note_plan(ui: &Ui, plan: &ReplayPlan) {
    ui.note(&terminal::plan::for_replay(ui.screen(), plan));
    warn_of_targets(ui, plan.replay);
}

fn warn_of_targets(ui: &Ui, replay: &Replay) {
    for target in &replay.targets {
        if let Some(caution) = target.caution() {
            ui.warn(caution);
        }
    }
}

fn write_dry_run(ui: &Ui, plan: &ReplayPlan, format: ReplayFormat) -> Outcome {
    match format {
        ReplayFormat::Human => {
            warn_of_targets(ui, plan.replay);
            let text = terminal::plan::for_replay(ui.screen(), plan);
            writeln!(ui.stdout(), "{text}This was a dry run: nothing was sent.")?;
        }
        ReplayFormat::Json | ReplayFormat::Jsonl | ReplayFormat::Html => {
            note_plan(ui, plan);
            // Each request holds a whole context, so they are made and printed one at a time.
            let mut requests = json::StreamedList::start(ui, &plan.head_json(), "requests")?;
            for request in plan.replay.requests() {
                requests.push(&request?)?;
            }
            requests.finish()?;
        }
    }
    Ok(())
}

/// Fails unless every model has a key, and the user agrees to send to those that have requests left.
fn get_consent(ui: &Ui, plan: &ReplayPlan, provider: &ProviderArgs) -> Outcome {
    let mut recipients = Vec::new();
    for (target, estimate) in plan.models() {
        target.check_key()?;
        // A rerun may need more requests than its estimate says, so only the other modes can be known to be done.
        if estimate.requests > 0 || plan.options.mode == Mode::Rerun {
            recipients.push(target);
        }
    }
    provider.confirm(ui, &recipients, plan.replay.recording.prompt_named_by.as_deref())
}

fn run_live(ui: &Ui, plan: &ReplayPlan, format: ReplayFormat) -> pisess::Result<Report> {
    let steps = plan.estimates.iter().map(|estimate| estimate.requests + estimate.saved).sum();
    let is_one_question = matches!(plan.options.mode, Mode::Prompt(_));
    let display = match format {
        ReplayFormat::Jsonl => LiveDisplay::Events,
        ReplayFormat::Human if is_one_question => LiveDisplay::Answer { names_the_model: steps > 1 },
        ReplayFormat::Human | ReplayFormat::Json | ReplayFormat::Html => LiveDisplay::progress(ui, steps),
    };
    let mut report = plan.replay.run(&|event| display.show(ui, event))?;
    hints::replay::name_flags(&mut report);
    Ok(report)
}

fn status_of(report: &Report) -> Status {
    if report.models.iter().all(was_unreachable) {
        Status::CouldNotRun
    } else if report.models.iter().any(|model| model.failed > 0 || model.stopped.is_some()) {
        Status::Negative
    } else {
        Status::Fine
    }
}

/// Whether a wrong key or address kept the model from giving any reply.
fn was_unreachable(model: &ModelReport) -> bool {
    let Some(fault) = &model.stopped else { return false };
    model.replies == 0 && matches!(fault.cause, Cause::Key | Cause::Endpoint)
}

fn write_report(ui: &Ui, plan: &ReplayPlan, report: &Report, format: ReplayFormat) -> Outcome {
    for model in &report.models {
        for message in faults(model) {
            ui.error(&message);
        }
    }
    match format {
        ReplayFormat::Human => {
            let (recorded, end) = plan.replay.recording.end();
            let results = ReplayResults { report, mode: &plan.options.mode, recorded_end: recorded.id(end) };
            terminal::replay::write(ui, &results)?;
        }
        ReplayFormat::Json => json::write(ui, report)?,
        // The last event held the report.
        ReplayFormat::Jsonl => {}
        ReplayFormat::Html => {
            let replies = report.output.as_ref().map(Session::open).transpose()?;
            html::replay::write(ui, report, replies.as_ref())?;
        }
    }
    Ok(())
}
