//! What to type when the settings do not lead to a model.

use pisess::error::ConfigError;

pub fn describe(error: &ConfigError) -> String {
    let hint = match error {
        ConfigError::PromptOutsideProject { .. } => "to send it all the same, use --system-file",
        ConfigError::NoModel => "name one with --model",
        ConfigError::AmbiguousModel { .. } => "choose one with --provider",
        ConfigError::UnknownModel { .. } | ConfigError::UnknownProvider { .. } => {
            "give --provider, or --base-url and --api"
        }
        ConfigError::UrlWithLogin { .. } => "give the key with --api-key-env",
        _ => return error.to_string(),
    };
    format!("{error}; {hint}")
}
