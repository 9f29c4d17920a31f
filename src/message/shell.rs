//! Shell commands that the user ran.

use serde_json::Value;

use super::json_view;
use crate::json::{self, text};

json_view! {
    /// A message that records a shell command which the user ran with `!`.
    ShellRun
}

impl ShellRun {
    pub fn command(&self) -> &str {
        text(&self.0["command"])
    }

    pub fn output(&self) -> &str {
        text(&self.0["output"])
    }

    /// Removes the output, and returns it.
    pub fn take_output(&mut self) -> Value {
        json::take(&mut self.0, "output")
    }

    pub fn set_output(&mut self, output: String) {
        self.0["output"] = output.into();
    }

    /// The exit status, if the command failed.
    pub fn failure_status(&self) -> Option<&Value> {
        Some(&self.0["exitCode"]).filter(|status| json::is_truthy(status))
    }

    pub fn was_cancelled(&self) -> bool {
        json::is_truthy(&self.0["cancelled"])
    }

    pub fn is_truncated(&self) -> bool {
        json::is_truthy(&self.0["truncated"])
    }

    /// Where Pi saved all of an output that it truncated.
    pub fn full_output_path(&self) -> &str {
        text(&self.0["fullOutputPath"])
    }

    /// Why Pi could not save all of an output that it truncated.
    pub fn full_output_error(&self) -> &str {
        text(&self.0["fullOutputError"])
    }

    /// Whether the user ran it with `!!`, which keeps it from the model.
    pub fn is_excluded(&self) -> bool {
        json::is_truthy(&self.0["excludeFromContext"])
    }
}
