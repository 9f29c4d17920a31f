//! Where a key comes from, and reading it. Pi's credentials are never written or refreshed.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use regex::{Captures, Regex};
use serde_json::Value;

use super::Environment;
use super::catalogue::{MODELS_FILE, Provider};
use crate::error::{Result, refuse};
use crate::json::text;

const COMMAND_PATIENCE: Duration = Duration::from_secs(10);

/// The place of a key. Finding it runs no command and shows no secret.
#[derive(Clone, Default)]
pub(super) struct KeySource {
    /// For people, such as `$OPENAI_API_KEY`.
    pub name: String,
    pub state: KeyState,
    pub is_bearer: bool,
    /// A login of Pi's that stands in front of this key.
    pub caution: Option<String>,
}

#[derive(Clone, Default)]
pub(super) enum KeyState {
    /// None is sent.
    #[default]
    Unneeded,
    /// Why there is none, and what to do.
    Missing(String),
    Literal(String),
    Command(String),
}

fn is_subscription(key: &str) -> bool {
    key.contains("sk-ant-oat")
}

impl KeySource {
    pub const NONE: &str = "none found";

    pub fn new(name: impl Into<String>, state: KeyState) -> KeySource {
        KeySource { name: name.into(), state, ..KeySource::default() }
    }

    pub fn is_found(&self) -> bool {
        matches!(self.state, KeyState::Literal(_) | KeyState::Command(_))
    }

    /// The variable that a flag or `agent.config` names.
    pub fn named(environment: &Environment, variable: &str, named_by: &str) -> KeySource {
        let variable = variable.trim_start_matches('$');
        // What does not look like a variable's name may be the key itself, put there by mistake.
        let looks_like_a_name = variable.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_');
        match environment.variable(variable) {
            Some(key) => KeySource::new(format!("${variable}, named by {named_by}"), KeyState::Literal(key.to_owned())),
            None if looks_like_a_name => KeySource::new(
                format!("${variable}, which is not set"),
                KeyState::Missing(format!("{variable} is not set, and {named_by} names it as the key; export it")),
            ),
            None => KeySource::new(
                "a variable that is not set",
                KeyState::Missing(format!(
                    "the key variable that {named_by} names is not set; it takes a variable's name, not the key"
                )),
            ),
        }
    }

    /// A provider's own key, in Pi's order: `auth.json`, `models.json`, then the usual variables.
    pub fn of_provider(environment: &Environment, name: &str, provider: &Provider, stored: &Value) -> KeySource {
        let in_auth = expand(environment, text(&stored["key"]), &stored["env"]).ok();
        let in_models = provider.configured["apiKey"].as_str().filter(|_| stored["type"] != "api_key");
        let set =
            provider.key_variables.iter().filter_map(|variable| Some((variable, environment.variable(variable)?)));
        let mut source = match (in_auth, in_models, set.min_by_key(|(_, key)| is_subscription(key))) {
            (Some(state), ..) => KeySource::new("Pi's auth.json", state),
            (_, Some(value), _) => KeySource::new(
                MODELS_FILE,
                expand(environment, value, &Value::Null).unwrap_or_else(|why| {
                    KeyState::Missing(format!("the apiKey of {name} in {MODELS_FILE} cannot be used: {why}"))
                }),
            ),
            (.., Some((variable, key))) => KeySource {
                is_bearer: variable.ends_with("AUTH_TOKEN"),
                ..KeySource::new(format!("${variable}"), KeyState::Literal(key.to_owned()))
            },
            _ => {
                let fix = match provider.key_variables.last() {
                    Some(variable) => format!("set {variable}, or name another variable with --api-key-env"),
                    None => "name its variable with --api-key-env".to_owned(),
                };
                let why = match stored["type"] == "oauth" {
                    true => format!("Pi is logged in to {name} with a subscription (OAuth), and an API key is needed"),
                    false => format!("there is no API key for {name}"),
                };
                KeySource::new(Self::NONE, KeyState::Missing(format!("{why}; {fix}")))
            }
        };
        if stored["type"] == "oauth" && source.is_found() {
            let has_expired = stored["expires"].as_f64().is_some_and(|end| end < crate::time::now() as f64);
            let login = if has_expired { "an expired OAuth login" } else { "a subscription (OAuth) login" };
            source.caution = Some(format!(
                "Pi's auth.json has {login} for {name}, which hides {} from Pi. pisess uses the API key; \
                 for Pi to use it too, run /logout there",
                source.name
            ));
        }
        source.is_bearer |= provider.configured["authHeader"] == true;
        source
    }

    pub fn read(&self) -> Result<Option<String>> {
        let key = self.state.read(&self.name)?;
        if key.as_deref().is_some_and(is_subscription) {
            refuse!("{} is a subscription token, and an API key is needed; name one with --api-key-env", self.name);
        }
        Ok(key)
    }
}

impl KeyState {
    pub fn read(&self, name: &str) -> Result<Option<String>> {
        let value = match self {
            KeyState::Unneeded => return Ok(None),
            KeyState::Missing(why) => refuse!("{why}"),
            KeyState::Literal(value) => value.clone(),
            KeyState::Command(command) => match output_of(command) {
                Some(value) => value,
                None => refuse!("the command in {name} failed, printed nothing, or took over 10 seconds"),
            },
        };
        if value.trim().contains(char::is_control) {
            refuse!("the value in {name} has a line break or a control character inside it");
        }
        Ok(Some(value.trim().to_owned()))
    }
}

/// A value from Pi's files: `!command`, or text with `$NAME` and `${NAME}` in it. The error says what is lacking.
pub(super) fn expand(environment: &Environment, value: &str, own_variables: &Value) -> Result<KeyState, String> {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$(?:([$!])|\{([A-Za-z_][A-Za-z0-9_]*)\}|([A-Za-z_][A-Za-z0-9_]*))").expect("a fixed pattern")
    });
    if let Some(command) = value.strip_prefix('!') {
        return Ok(KeyState::Command(command.to_owned()));
    }
    let mut lacking = value.is_empty().then(|| "it is empty".to_owned());
    let expanded = REFERENCE.replace_all(value, |found: &Captures| {
        let Some(name) = found.get(2).or(found.get(3)).map(|name| name.as_str()) else { return found[1].to_owned() };
        let value = own_variables[name].as_str().filter(|value| !value.is_empty()).or(environment.variable(name));
        if value.is_none() {
            lacking = Some(format!("{name} is not set"));
        }
        value.unwrap_or_default().to_owned()
    });
    lacking.map_or(Ok(KeyState::Literal(expanded.into_owned())), Err)
}

fn output_of(command: &str) -> Option<String> {
    let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
    let mut shell = Command::new(shell);
    shell.args([flag, command]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = shell.spawn().ok()?;
    let (stdout, (sender, receiver)) = (child.stdout.take()?, std::sync::mpsc::channel());
    std::thread::spawn(move || sender.send(std::io::read_to_string(stdout.take(1 << 16))));
    let output = receiver.recv_timeout(COMMAND_PATIENCE).inspect_err(|_| drop(child.kill()));
    let has_worked = child.wait().is_ok_and(|status| status.success());
    output.ok()?.ok().filter(|output| has_worked && !output.trim().is_empty())
}
