//! Why the settings cannot be read, or do not lead to a model.

use std::path::PathBuf;

/// Why the settings cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// The `agent.config` that was named does not exist.
    #[error("there is no file {}", path.display())]
    NoSuchConfig {
        /// The file, as it was named.
        path: PathBuf,
    },
    /// A file of settings cannot be parsed.
    #[error("{} cannot be read: {why}", path.display())]
    Malformed {
        /// The file.
        path: PathBuf,
        /// What the parser said.
        why: String,
    },
    /// An `agent.config` names a system prompt that is not a file in its own folder.
    #[error("the systemPromptFile of {} is not a file inside the project", config.display())]
    PromptOutsideProject {
        /// The `agent.config`.
        config: PathBuf,
    },
    /// Nothing names a model.
    #[error("no model is set")]
    NoModel,
    /// Several providers have the model, and none is more likely to be meant than the others.
    #[error("several providers have `{model}`: {}", providers.join(", "))]
    AmbiguousModel {
        /// The name that was looked up.
        model: String,
        /// The providers' names, in alphabetical order.
        providers: Vec<String>,
    },
    /// No URL was given, and the model's name leads to no provider.
    #[error("cannot ask `{model}`: no provider is known to have that model")]
    UnknownModel {
        /// The model, as it was named.
        model: String,
    },
    /// No URL was given, and none is known for the provider.
    #[error("cannot ask `{model}`: no provider `{provider}` is known")]
    UnknownProvider {
        /// The model, as it was named.
        model: String,
        /// The provider.
        provider: String,
    },
    /// The protocol is not one that pisess speaks.
    #[error("{named_by}: {why}")]
    UnknownProtocol {
        /// The file or the provider that has it.
        named_by: String,
        /// Its name, and those that could be used.
        why: String,
    },
    /// The base URL is no HTTP or HTTPS URL.
    #[error("the base URL from {named_by} is not a URL that starts with http:// or https://")]
    UrlNotHttp {
        /// Where the URL comes from.
        named_by: String,
    },
    /// The base URL has a query or a fragment.
    #[error("the base URL from {named_by} has a query string; leave out the `?` or `#` and all that follows")]
    UrlWithQuery {
        /// Where the URL comes from.
        named_by: String,
    },
    /// The base URL has credentials in it.
    #[error("the base URL from {named_by} has a user name or password in it")]
    UrlWithLogin {
        /// Where the URL comes from.
        named_by: String,
    },
    /// A setting restricts where a gateway may pass a request on, and the protocol has no place for it.
    #[error(
        "this model has `{setting}` in Pi's models.json, which can be sent only on openai-completions, not on \
         {protocol}; set the model's `api` and `baseUrl` there to the gateway's Chat Completions endpoint"
    )]
    RoutingUnsupported {
        /// The setting's name.
        setting: &'static str,
        /// Pi's name for the protocol.
        protocol: &'static str,
    },
    /// The HTTP client cannot be made, for example because the proxy's URL is wrong.
    #[error("cannot set up a connection to {host}{}", after_colon(cause.as_deref()))]
    ConnectionSetup {
        /// The model's host.
        host: String,
        /// What the client said, if anything.
        cause: Option<String>,
    },
}

fn after_colon(detail: Option<&str>) -> String {
    detail.map(|detail| format!(": {detail}")).unwrap_or_default()
}
