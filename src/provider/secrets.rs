//! Keeps keys out of whatever a server sends back.

use crate::config::Credentials;

const PLACEHOLDER: &str = "[key]";
/// Anything shorter would be found by chance in any text.
const SHORTEST_SECRET: usize = 4;
/// A shorter key is a dummy such as `ollama`, which a reply may well mention.
const SHORTEST_REAL_KEY: usize = 12;
/// A header with one of these in its name is taken to hold a secret.
const CREDENTIAL_WORDS: [&str; 5] = ["auth", "key", "token", "secret", "cookie"];

/// The secrets that go out with a request.
pub(super) struct SentSecrets(Vec<String>);

impl SentSecrets {
    pub fn of(credentials: &Credentials) -> SentSecrets {
        let mut secrets = Vec::new();
        for (name, value) in &credentials.headers {
            let name = name.to_lowercase();
            if CREDENTIAL_WORDS.iter().any(|word| name.contains(word)) {
                // The secret follows any scheme, such as `Bearer`.
                let last_word = value.rsplit(' ').next().unwrap_or_default();
                secrets.push(last_word.to_owned());
            }
        }
        if let Some(key) = &credentials.key {
            secrets.push(key.clone());
        }
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
        SentSecrets(secrets)
    }

    fn real_keys(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|secret| secret.len() >= SHORTEST_REAL_KEY)
    }

    pub fn hide_in_error(&self, text: String) -> String {
        hide(text, &self.0)
    }

    pub fn hide_in_reply(&self, text: String) -> String {
        hide(text, self.real_keys())
    }

    /// Takes from a text that is still arriving all that can be shown. What could be the start of a key stays.
    pub fn take_safe_part(&self, arriving: &mut String) -> String {
        let mut shown = self.hide_in_reply(std::mem::take(arriving));
        let held_length = self.real_keys().map(|key| begun_at_end(&shown, key)).max().unwrap_or(0);
        *arriving = shown.split_off(shown.len() - held_length);
        shown
    }
}

fn hide<'a>(mut text: String, secrets: impl IntoIterator<Item = &'a String>) -> String {
    for secret in secrets {
        if text.contains(secret) {
            text = text.replace(secret, PLACEHOLDER);
        }
    }
    text
}

/// The length of the longest start of `key` that `text` ends with, short of the whole key.
fn begun_at_end(text: &str, key: &str) -> usize {
    let mut starts = (1..key.len()).rev().filter_map(|length| key.get(..length));
    starts.find(|start| text.ends_with(start)).map_or(0, str::len)
}
