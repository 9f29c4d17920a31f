//! What to type when there is no key to send.

use pisess::error::KeyError;

pub fn describe(error: &KeyError) -> String {
    match error {
        // The error itself ends by saying to set the usual variable.
        KeyError::NoKey { usual_variable: Some(_), .. }
        | KeyError::OnlySubscription { usual_variable: Some(_), .. } => {
            format!("{error}, or name another variable with --api-key-env")
        }
        KeyError::NoKey { .. } | KeyError::OnlySubscription { .. } | KeyError::NoKeyForHost { .. } => {
            format!("{error}; name its variable with --api-key-env")
        }
        KeyError::SubscriptionToken { .. } => format!("{error}; name one with --api-key-env"),
        _ => error.to_string(),
    }
}
