//! A request that gave no reply, and the kinds of reason for that.

use std::time::Duration;

use serde::Serialize;

use crate::session::limits::Api;

/// The kind of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Cause {
    /// The key was refused, or has no credit.
    Key,
    /// The URL, the model or the protocol is wrong, or the host cannot be reached.
    Endpoint,
    /// The context does not fit the model.
    TooLong,
    /// The provider refused this request, or ended its reply with a refusal.
    Refused,
    /// A passing fault, which outlasted the retries.
    Unavailable,
    /// The run reached a limit, such as one that the user set.
    Limit,
}

/// The setting that could cure a fault. The caller knows what that setting is called, and can add it to the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cure {
    /// A key from another variable.
    OtherKey,
    /// Steps from earlier in the session, whose context is shorter.
    EarlierSteps,
    /// A longer time limit.
    MorePatience,
    /// The protocol that the server answered in.
    Protocol(Api),
}

/// A request that gave no reply.
#[derive(Clone, Debug, Serialize)]
pub struct Fault {
    /// Its kind.
    pub cause: Cause,
    /// What happened and what to do. It never holds a key.
    pub message: String,
    /// What else could be tried.
    #[serde(skip)]
    pub cure: Option<Cure>,
    /// How long the provider asks us to wait.
    #[serde(skip)]
    pub(super) wait: Option<Duration>,
}

impl Fault {
    pub(crate) fn new(cause: Cause, message: String) -> Fault {
        Fault { cause, message, cure: None, wait: None }
    }

    pub(crate) fn cured_by(self, cure: Cure) -> Fault {
        Fault { cure: Some(cure), ..self }
    }

    /// Whether every other request to this model would fail too.
    pub fn ends_the_run(&self) -> bool {
        matches!(self.cause, Cause::Key | Cause::Endpoint | Cause::Limit)
    }
}
