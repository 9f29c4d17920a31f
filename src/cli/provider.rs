//! What `replay` and `doctor` share: the flags that choose a model, and asking before anything is sent.

use std::collections::BTreeSet;
use std::io::{IsTerminal, Write};
use std::time::Duration;

use pisess::config::{Environment, Flags, Setting, Target, Thinking};
use pisess::{Api, RowId, Session};

use super::app::{Outcome, refuse};
use super::render::{self, hang, pad};

#[derive(clap::Args)]
#[command(next_help_heading = "Provider")]
pub struct ProviderArgs {
    /// [provider/]id[:level]; can be repeated [default: from agent.config, Pi's settings or the session]
    #[arg(long, short)]
    model: Vec<String>,
    /// A provider's name in Pi, such as anthropic or openrouter
    #[arg(long)]
    provider: Option<String>,
    /// anthropic-messages, openai-completions, openai-responses or google-generative-ai
    #[arg(long, value_name = "PROTOCOL")]
    api: Option<Api>,
    /// The server, with or without its version segment
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The environment variable that holds the key
    #[arg(long, value_name = "NAME")]
    api_key_env: Option<String>,
    /// off, minimal, low, medium, high, xhigh or max [default: the session's]
    #[arg(long, value_name = "LEVEL")]
    thinking: Option<Thinking>,
    /// The most tokens in one reply [default: the model's own limit]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
    /// How long a stream may be silent [default: 300, or Pi's httpIdleTimeoutMs]
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    timeout: Option<f64>,
    /// How often to try a request again
    #[arg(long, value_name = "N", default_value_t = 3)]
    pub retries: u32,
    /// Send without asking; an agent.config counts only if --config names it
    #[arg(long, short)]
    yes: bool,
}

pub fn positive(text: &str) -> Result<f64, &'static str> {
    text.trim_start_matches('$')
        .parse()
        .ok()
        .filter(|number| *number > 0.0 && *number < 1e9)
        .ok_or("give a number above 0")
}

impl ProviderArgs {
    pub fn targets(
        &self,
        environment: &Environment,
        recorded: Option<(&Session, RowId)>,
    ) -> pisess::Result<Vec<Target>> {
        let models = self.model.iter().cloned().map(Some).chain(self.model.is_empty().then_some(None));
        let target = |model| {
            let (provider, base_url, api_key_env) =
                (self.provider.clone(), self.base_url.clone(), self.api_key_env.clone());
            let flags = Flags {
                provider,
                model,
                api: self.api,
                base_url,
                api_key_env,
                thinking: self.thinking,
                max_tokens: self.max_tokens,
            };
            let mut target = environment.target(&flags, recorded)?;
            target.patience = self.timeout.map_or(target.patience, Duration::from_secs_f64);
            Ok(target)
        };
        let targets: Vec<Target> = models.map(target).collect::<pisess::Result<_>>()?;
        if self.api_key_env.is_some() && targets.iter().any(|target| target.host() != targets[0].host()) {
            return Err(pisess::Error::Refused(
                "--api-key-env would send one key to several hosts; ask each host in a run of its own".into(),
            ));
        }
        Ok(targets)
    }

    /// Returns only if the user agrees to send to these.
    ///
    /// `prompt_named_by` is the `agent.config` that chose a file to send, if the user did not name that config.
    pub fn confirm<'t>(&self, targets: impl Iterator<Item = &'t Target>, prompt_named_by: Option<&str>) -> Outcome {
        let mut hosts = BTreeSet::new();
        let mut unnamed_config = None;
        for target in targets {
            if target.is_users_loopback && target.steered_by.is_none() {
                continue;
            }
            hosts.insert(target.host());
            unnamed_config = unnamed_config.or(target.steered_by.as_deref()).or(prompt_named_by);
        }
        if hosts.is_empty() || (self.yes && unnamed_config.is_none()) {
            return Ok(());
        }
        let hosts = Vec::from_iter(hosts).join(" and ");
        if !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
            return refuse(match unnamed_config {
                Some(file) => format!(
                    "nothing was sent: {file} lies in this folder and decides what goes to {hosts}. \
                     Read it, then say yes at the terminal, or add --config {file} --yes"
                ),
                None => format!("nothing was sent: sending to {hosts} needs a yes at the terminal, or --yes"),
            });
        }
        if let Some(file) = unnamed_config {
            render::note(&format!("Part of this plan comes from {file}, which lies in this folder."));
        }
        write!(std::io::stderr(), "Send to {}? [y/N] ", render::line(&hosts))?;
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer)?;
        if ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) { Ok(()) } else { refuse("nothing was sent") }
    }
}

/// A name and a value on a line of a plan.
pub fn fact(name: &str, value: &str) -> String {
    hang(&pad(name, 10), &render::line(value)) + "\n"
}

pub fn settings_text(settings: &[Setting]) -> String {
    let line = |Setting { name, value, source }: &Setting| match source.as_str() {
        "" => fact(name, value),
        source => fact(name, &format!("{value}  ({source})")),
    };
    settings.iter().map(line).collect()
}
