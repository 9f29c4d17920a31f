//! What `context` shows.

use pisess::json::text;
use pisess::{Context, Session, View};

use crate::words::count;

pub struct ContextView<'a> {
    pub session: &'a Session,
    pub context: &'a Context,
}

impl ContextView<'_> {
    /// Such as `12 messages · openai/gpt-5.5 · thinking high`.
    pub fn heading(&self) -> String {
        let model = self.context.model_name().unwrap_or_else(|| "no model yet".to_owned());
        let messages = count(self.message_count(), "message");
        format!("{messages} · {model} · thinking {}", text(&self.context.thinking_level))
    }

    pub fn message_count(&self) -> usize {
        self.context.messages.len()
    }

    pub fn message(&self, place: usize) -> View {
        self.session.view_message(self.context.sources[place], self.context.messages[place].clone())
    }
}
