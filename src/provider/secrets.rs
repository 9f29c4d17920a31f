//! Keeps keys out of whatever a server sends back.

use crate::config::Credentials;

const BLANK: &str = "[key]";
/// A shorter key is a placeholder such as `ollama`, which a reply may well mention.
const SHORTEST_REAL_KEY: usize = 12;

pub(super) struct Secrets(Vec<String>);

impl Secrets {
    pub fn of(credentials: &Credentials) -> Secrets {
        let is_credential = |name: &str| {
            ["auth", "key", "token", "secret", "cookie"].iter().any(|word| name.to_lowercase().contains(word))
        };
        let headers = credentials.headers.iter().filter(|(name, _)| is_credential(name));
        let values = headers.filter_map(|(_, value)| value.split(' ').next_back()).chain(credentials.key.as_deref());
        Secrets(values.filter(|secret| secret.len() > 3).map(str::to_owned).collect())
    }

    fn real(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|secret| secret.len() >= SHORTEST_REAL_KEY)
    }

    pub fn hide_in_error(&self, text: String) -> String {
        self.0.iter().fold(text, hide)
    }

    pub fn hide_in_reply(&self, text: String) -> String {
        self.real().fold(text, hide)
    }

    /// Takes from a text that is still arriving all that can be shown. What could be the start of a key stays.
    pub fn release(&self, arriving: &mut String) -> String {
        let mut shown = self.hide_in_reply(std::mem::take(arriving));
        let held = |secret: &String| {
            (1..secret.len()).rfind(|&end| secret.get(..end).is_some_and(|start| shown.ends_with(start)))
        };
        *arriving = shown.split_off(shown.len() - self.real().filter_map(held).max().unwrap_or(0));
        shown
    }
}

fn hide(text: String, secret: &String) -> String {
    if text.contains(secret) { text.replace(secret, BLANK) } else { text }
}
