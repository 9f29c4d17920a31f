//! Why there is no key or header that can be sent. No error here holds a secret.

use std::time::Duration;

/// Why a request cannot be given its key, or one of its headers.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// None of the places in which Pi looks has a key for the provider.
    #[error("there is no API key for {provider}{}", advice_to_set(usual_variable.as_deref()))]
    NoKey {
        /// The provider.
        provider: String,
        /// The variable in which its key is usually kept.
        usual_variable: Option<String>,
    },
    /// Pi has a login for the provider, which pisess cannot use, and no key.
    #[error(
        "Pi is logged in to {provider} with a subscription (OAuth), and an API key is needed{}",
        advice_to_set(usual_variable.as_deref())
    )]
    OnlySubscription {
        /// The provider.
        provider: String,
        /// The variable in which its key is usually kept.
        usual_variable: Option<String>,
    },
    /// The host is not that of the model's provider, and no variable was named for it.
    #[error("there is no key for {host}, and one that is stored for another host is never sent there")]
    NoKeyForHost {
        /// The host.
        host: String,
    },
    /// The variable that was named for the key is not set.
    #[error("{variable} is not set, and {named_by} names it as the key; export it")]
    VariableUnset {
        /// The variable.
        variable: String,
        /// Where its name comes from.
        named_by: String,
    },
    /// What was named as the key's variable is not set, and looks more like a key than like a name.
    #[error("the key variable that {named_by} names is not set; it takes a variable's name, not the key")]
    NotAVariable {
        /// Where the name comes from.
        named_by: String,
    },
    /// The key is the token of a subscription.
    #[error("{place} is a subscription token, and an API key is needed")]
    SubscriptionToken {
        /// Where it is kept.
        place: String,
    },
    /// A provider's key in `models.json` has no value.
    #[error("the apiKey of {provider} in Pi's models.json cannot be used: {why}")]
    UnusableKey {
        /// The provider.
        provider: String,
        /// What is lacking.
        why: UnusableValue,
    },
    /// A header in `models.json` has no value.
    #[error("the header {header} in Pi's models.json cannot be used: {why}")]
    UnusableHeader {
        /// The header's name.
        header: String,
        /// What is lacking.
        why: UnusableValue,
    },
    /// The command that was to print a key or a header gave none.
    #[error("the command in {place} failed, printed nothing, or took over {} seconds", timeout.as_secs())]
    CommandFailed {
        /// Where the command is kept.
        place: String,
        /// How long it was given.
        timeout: Duration,
    },
    /// A key or a header has a control character inside it.
    #[error("the value in {place} has a line break or a control character inside it")]
    ControlCharacter {
        /// Where it is kept.
        place: String,
    },
    /// The name or the value of a header cannot be sent.
    #[error("the header {header} has characters that HTTP does not allow")]
    InvalidHeader {
        /// The header's name.
        header: String,
    },
}

fn advice_to_set(variable: Option<&str>) -> String {
    variable.map(|variable| format!("; set {variable}")).unwrap_or_default()
}

/// Why a value in one of Pi's files gives no key or header.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum UnusableValue {
    /// It is the empty string.
    #[error("it is empty")]
    Empty,
    /// It refers to a variable that is not set.
    #[error("{variable} is not set")]
    Unset {
        /// The variable.
        variable: String,
    },
}
