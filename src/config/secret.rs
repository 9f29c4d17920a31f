//! The value of a key or of a header, which may have to be fetched by running a command.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use regex::Regex;
use serde_json::Value;

use super::Environment;
use crate::error::{KeyError, Result, UnusableValue};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_COMMAND_OUTPUT: u64 = 64 << 10;

/// `$NAME` and `${NAME}`, and the escapes `$$` and `$!`.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"\$(?:(?<escaped>[$!])|\{(?<braced>[A-Za-z_][A-Za-z0-9_]*)\}|(?<bare>[A-Za-z_][A-Za-z0-9_]*))";
    Regex::new(pattern).expect("a fixed pattern")
});

/// Nothing is run and nothing fails until [`SecretValue::read`], so a dry run needs no key.
#[derive(Clone)]
pub(super) enum SecretValue {
    /// None is sent.
    Unneeded,
    /// One is needed, and this is why there is none.
    Missing(KeyError),
    Literal(String),
    /// A shell command that prints it.
    Command(String),
}

impl SecretValue {
    /// Reads a value from Pi's files: `!command`, or text with `$NAME` and `${NAME}` in it.
    /// The object `own_variables` is searched before the environment.
    pub fn parse(written: &str, own_variables: &Value, environment: &Environment) -> Result<Self, UnusableValue> {
        if written.is_empty() {
            return Err(UnusableValue::Empty);
        }
        if let Some(command) = written.strip_prefix('!') {
            return Ok(SecretValue::Command(command.to_owned()));
        }
        let mut expanded = String::new();
        let mut copied = 0;
        let mut last_unset = None;
        for reference in REFERENCE.captures_iter(written) {
            let whole = reference.get_match();
            expanded.push_str(&written[copied..whole.start()]);
            copied = whole.end();
            let Some(name) = reference.name("braced").or(reference.name("bare")) else {
                expanded.push_str(&reference["escaped"]);
                continue;
            };
            let name = name.as_str();
            let own = own_variables[name].as_str().filter(|value| !value.is_empty());
            match own.or(environment.variable(name)) {
                Some(value) => expanded.push_str(value),
                None => last_unset = Some(name),
            }
        }
        expanded.push_str(&written[copied..]);
        match last_unset {
            Some(name) => Err(UnusableValue::Unset { variable: name.to_owned() }),
            None => Ok(SecretValue::Literal(expanded)),
        }
    }

    /// Runs the command, if it is one. `place` says in an error which secret this is.
    pub fn read(&self, place: &str) -> Result<Option<String>> {
        let value = match self {
            SecretValue::Unneeded => return Ok(None),
            SecretValue::Missing(why) => return Err(why.clone().into()),
            SecretValue::Literal(value) => value.clone(),
            SecretValue::Command(command) => output_of(command)
                .ok_or_else(|| KeyError::CommandFailed { place: place.to_owned(), timeout: COMMAND_TIMEOUT })?,
        };
        let value = value.trim();
        if value.contains(char::is_control) {
            return Err(KeyError::ControlCharacter { place: place.to_owned() }.into());
        }
        Ok(Some(value.to_owned()))
    }
}

/// What a shell command prints. `None` if it fails, prints nothing or takes too long.
fn output_of(command: &str) -> Option<String> {
    let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
    let mut shell = Command::new(shell);
    shell.args([flag, command]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = shell.spawn().ok()?;
    let stdout = child.stdout.take()?;

    // A read from a pipe cannot be given a time limit, so another thread does the reading.
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(std::io::read_to_string(stdout.take(MAX_COMMAND_OUTPUT))));
    let received = receiver.recv_timeout(COMMAND_TIMEOUT);
    if received.is_err() {
        // There is nothing more to do about a command that cannot be stopped.
        let _ = child.kill();
    }
    let status = child.wait().ok()?;
    let Ok(Ok(output)) = received else { return None };
    if !status.success() || output.trim().is_empty() {
        return None;
    }
    Some(output)
}
