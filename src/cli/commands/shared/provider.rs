//! What `replay` and `doctor` share: the flags that choose a model, and asking before anything is sent.

use std::collections::BTreeSet;
use std::time::Duration;

use pisess::config::{Environment, Flags, Target, Thinking};
use pisess::{Api, RowId, Session};

use super::values::positive;
use crate::cli::failure::{Outcome, Refusal};
use crate::cli::ui::Ui;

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

impl ProviderArgs {
    /// One target for each `--model`, or the default one. `recorded` is the entry whose model is the last resort.
    pub fn targets(&self, environment: &Environment, recorded: Option<(&Session, RowId)>) -> Outcome<Vec<Target>> {
        let mut targets = Vec::new();
        if self.model.is_empty() {
            targets.push(self.target(None, environment, recorded)?);
        }
        for model in &self.model {
            targets.push(self.target(Some(model.clone()), environment, recorded)?);
        }
        if self.api_key_env.is_some() && targets.iter().any(|target| target.host() != targets[0].host()) {
            return Err(Refusal::OneKeyForSeveralHosts.into());
        }
        Ok(targets)
    }

    fn target(
        &self,
        model: Option<String>,
        environment: &Environment,
        recorded: Option<(&Session, RowId)>,
    ) -> pisess::Result<Target> {
        let flags = Flags {
            provider: self.provider.clone(),
            model,
            api: self.api,
            base_url: self.base_url.clone(),
            api_key_env: self.api_key_env.clone(),
            thinking: self.thinking,
            max_tokens: self.max_tokens,
        };
        let mut target = environment.target(&flags, recorded)?;
        if let Some(seconds) = self.timeout {
            target.patience = Duration::from_secs_f64(seconds);
        }
        Ok(target)
    }

    /// Fails unless the user agrees to send to these targets.
    ///
    /// `prompt_named_by` is the `agent.config` that chose a file to send, if the user did not name that config.
    pub fn confirm(&self, ui: &Ui, targets: &[&Target], prompt_named_by: Option<&str>) -> Outcome {
        let mut hosts = BTreeSet::new();
        // A config that merely lies in this folder may be a stranger's, so `--yes` does not cover what it decides.
        let mut unnamed_config = None;
        for target in targets {
            // A server on this machine that the user chose needs no consent.
            if target.is_users_loopback && target.steered_by.is_none() {
                continue;
            }
            hosts.insert(target.host());
            if unnamed_config.is_none() {
                unnamed_config = target.steered_by.as_deref().or(prompt_named_by);
            }
        }
        if hosts.is_empty() || (self.yes && unnamed_config.is_none()) {
            return Ok(());
        }
        ask(ui, hosts.into_iter().map(str::to_owned).collect(), unnamed_config)
    }
}

fn ask(ui: &Ui, hosts: Vec<String>, unnamed_config: Option<&str>) -> Outcome {
    if !ui.can_ask() {
        let refusal = match unnamed_config {
            Some(config) => Refusal::ConfigNeedsConsent { config: config.to_owned(), hosts },
            None => Refusal::SendingNeedsConsent { hosts },
        };
        return Err(refusal.into());
    }
    if let Some(config) = unnamed_config {
        ui.note(&format!("Part of this plan comes from {config}, which lies in this folder."));
    }
    let is_agreed = ui.user_agrees(&format!("Send to {}?", hosts.join(" and ")))?;
    if !is_agreed {
        return Err(Refusal::SendingDeclined.into());
    }
    Ok(())
}
